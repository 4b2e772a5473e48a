/* The options that sbatch has, and how each takes its value. */
#ifndef LSCHED_BACKEND_SBATCH_CATALOG_H
#define LSCHED_BACKEND_SBATCH_CATALOG_H

#include <libsched/base.h>

enum value_type {
    VALUE_NONE,
    VALUE_OPTIONAL, /* Only after "=" or glued on. */
    VALUE_NICE,     /* Likewise. */
    VALUE_TEXT,
    VALUE_INTEGER,
    VALUE_COUNT,
    VALUE_NODES,
    VALUE_CORES,
    VALUE_SIZE,
    VALUE_TIME,
    VALUE_GRES,
    VALUE_GPUS,
    VALUE_REFUSED,
    VALUE_REFUSED_FLAG /* Likewise, and it takes no value. */
};

/* The options that the library acts on. */
enum option_id {
    OPTION_OTHER,
    OPTION_ACCOUNT,
    OPTION_CHDIR,
    OPTION_CPUS_PER_GPU,
    OPTION_CPUS_PER_TASK,
    OPTION_DEPENDENCY,
    OPTION_ERROR,
    OPTION_EXCLUSIVE,
    OPTION_GPUS,
    OPTION_GPUS_PER_NODE,
    OPTION_GPUS_PER_SOCKET,
    OPTION_GPUS_PER_TASK,
    OPTION_GRES,
    OPTION_HOLD,
    OPTION_INPUT,
    OPTION_JOB_NAME,
    OPTION_MEM,
    OPTION_MEM_PER_CPU,
    OPTION_MEM_PER_GPU,
    OPTION_MINCPUS,
    OPTION_NICE,
    OPTION_NODES,
    OPTION_NO_REQUEUE,
    OPTION_NTASKS,
    OPTION_NTASKS_PER_GPU,
    OPTION_NTASKS_PER_NODE,
    OPTION_OUTPUT,
    OPTION_OVERCOMMIT,
    OPTION_PARTITION,
    OPTION_PRIORITY,
    OPTION_QOS,
    OPTION_REQUEUE,
    OPTION_RESERVATION,
    OPTION_TIME,
    OPTION_TIME_MIN,
    OPTION_TMP,
    OPTION_TRES_PER_TASK
};

struct option_kind {
    char name[24];
    char letter;
    enum value_type type;
    enum option_id id;
};

/* Finds an option by its name or an abbreviation. One that we have never heard of is no error,
 * since sites and later versions add their own; `kind` is then NULL. */
lsched_status lsched__option_by_name(const char *name, const struct option_kind **kind,
                                     lsched_error *error);

/* NULL if there is none. */
const struct option_kind *lsched__option_by_letter(char letter);

#endif
