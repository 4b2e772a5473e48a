/* The Slurm allocation that the host is in, and its nodes. */
#ifndef LSCHED_BACKEND_SRUN_ALLOCATION_H
#define LSCHED_BACKEND_SRUN_ALLOCATION_H

#include "backend/slurm/command.h"

#include <libsched/srun.h>

struct allocation {
    int64_t job_id;
    int64_t node_count;
    int64_t mib_per_node, mib_per_cpu, mib_per_gpu; /* 0 for those that were not asked for. */
    lsched_srun_node *nodes;                        /* NULL until they are known. */
};

/* From the host's environment. */
lsched_status lsched__allocation_read(struct allocation *allocation, lsched_error *error);

/* Adds the words of an srun command that runs bash with a script on its standard input: on the
 * node of that name, or on all for NULL. */
void lsched__allocation_add_srun(const struct allocation *allocation, const char *node,
                                 const char *job_name, struct text *words);

/* Fills in `nodes`, and waits for that. */
lsched_status lsched__allocation_probe(struct allocation *allocation,
                                       const struct command_setting *setting, lsched_error *error);

#endif
