/* The script that runs a job on its node, and what it tells us. */
#ifndef LSCHED_BACKEND_SRUN_STEP_SCRIPT_H
#define LSCHED_BACKEND_SRUN_STEP_SCRIPT_H

#include "backend/backend.h"
#include "base/text.h"

/* Sets lsched_list to the variable that lists the step's GPUs, and lsched_gpus to its entries. */
#define FIND_GPUS                                                                                  \
    "lsched_list=CUDA_VISIBLE_DEVICES\n"                                                           \
    "[[ ! $CUDA_VISIBLE_DEVICES && $ROCR_VISIBLE_DEVICES ]] && lsched_list=ROCR_VISIBLE_DEVICES\n" \
    "IFS=, read -ra lsched_gpus <<<\"${!lsched_list#NoDevFiles}\"\n"

/* `inherited` has quoted settings, each after a blank, that the job's own may replace. */
void lsched__step_script_write(struct text *script, const struct job *job, const char *inherited);

/* What the script has printed so far. */
struct step_report {
    char step_id[LSCHED_NATIVE_ID_SIZE]; /* Such as "4711.3"; empty until the step has begun. */
    bool has_started;                    /* The command. */
    bool has_ended;
    struct job_end end; /* Its measures; once it has ended, also the outcome. */
    struct span words;  /* The shell's last, such as why it could not start the command. */
};

struct step_report lsched__step_report_read(struct span output);

#endif
