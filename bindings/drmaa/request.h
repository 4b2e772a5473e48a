/* One job as a template describes it, in terms that do not depend on where it will run. */
#ifndef DRMAA_REQUEST_H
#define DRMAA_REQUEST_H

#include "list.h"

#include <libsched/libsched.h>

#include <time.h>

/* No backend opens a job's input, and Slurm's --input must be the same for a whole array. So a
 * shell opens it, and dies of this real-time signal if it cannot: any exit status could be the
 * command's. Slurm marks its own failed launches in the same way, with 53. */
#define SIGNAL_OF_NO_INPUT 63

struct output {
    const char *path; /* NULL for standard error that goes with standard output. */
    bool is_pattern;  /* It has sbatch's % patterns, and so %% for a real one. */
    bool has_index;   /* It differs among the jobs of a bulk submission even before Slurm has it. */
};

/* Text that was not given is NULL. */
struct request {
    struct list argv;
    struct list environment;
    const char *directory; /* Absolute. */
    const char *input;
    struct output out, err;
    bool appends;
    const char *name;

    const char *options;        /* For sbatch: those that no other field stands for. */
    lsched_resources resources; /* What they ask for. */
    const char *unknown;        /* The names of those that sbatch is not known to have. */
    int64_t priority;
    int64_t time_limit_ns;
    time_t start, deadline; /* Or 0. */
    bool is_held;
    bool may_requeue;
    bool is_bulk;
    const char *dependency;
    const char *comment;

    struct list scraps; /* Owns the text above. */
};

/* The indexes of a bulk submission. For a single job all are 0. */
struct indexes {
    int first, last, step;
};

/* `*request` is to be freed whatever the result. */
int request_read(const drmaa_job_template_t *template, struct indexes indexes, int index,
                 struct request **request, struct diagnosis why);

/* Adds "--name=value" to the options, where it wins over an earlier one. `value` may be NULL. */
void request_add_option(struct request *request, const char *name, const char *value);

bool request_lacked_memory(const struct request *request);

void request_free(struct request *request);

#endif
