/* From a job and the backend's settings to the options that sbatch gets.
 *
 * They are laid over one another here and not left to sbatch, which takes the last of a repeated
 * option but dies of rivals: a general --mem with a job's own --mem-per-cpu. The result also tells
 * which jobs can share an array. */
#ifndef LSCHED_BACKEND_SLURM_PLAN_H
#define LSCHED_BACKEND_SLURM_PLAN_H

#include "backend/backend.h"
#include "backend/sbatch/options.h"
#include "backend/slurm/cluster.h"
#include "backend/spec.h"

/* The options that the backend gives every job, or every job with GPUs. */
struct defaults {
    struct sbatch_options options;
    struct sbatch_words words;
    char qos[LSCHED_NAME_SIZE];
    char partition[LSCHED_MESSAGE_SIZE];
};

struct planner {
    struct defaults environment; /* The weakest. */
    struct defaults general;
    struct defaults gpu;
    char name[LSCHED_NAME_SIZE];
    bool has_state_directory;
    bool leaves_to_slurm;
    char ignored[LSCHED_MESSAGE_SIZE]; /* The variables that sbatch would read, and we do not. */
};

struct plan {
    struct sbatch_options options; /* All of them. */
    struct sbatch_options own;     /* Those in the job's own string. */
    struct sbatch_words words;
    const char *dependency;          /* Or NULL. */
    char name[LSCHED_NAME_SIZE];     /* In Slurm. */
    char queue[LSCHED_MESSAGE_SIZE]; /* See qos_throttle.h. */
    bool has_assumed_core;           /* As in struct job_hints. */
    bool uses_gpus;
    bool names_partition; /* Its options do, so that we have no choice. */
    char gres[32];
    char paths[3][PATH_SIZE]; /* For --input, --output and --error. */
    char partition[LSCHED_MESSAGE_SIZE];
};

lsched_status lsched__planner_init(struct planner *planner, const lsched_slurm_options *options,
                                   lsched_error *error);

/* Fills in `own` and `words` alone. */
lsched_status lsched__plan_read(struct plan *plan, const lsched_job_spec *spec,
                                lsched_error *error);

/* Also checks the job against the cluster, and picks its partition. The plan points into the spec.
 */
lsched_status lsched__plan(struct plan *plan, const struct planner *planner,
                           const struct cluster *cluster, const lsched_job_spec *spec,
                           lsched_error *error);

/* Likewise for a job that the backend has taken, with what a driver has hinted since. */
lsched_status lsched__plan_job(struct plan *plan, const struct planner *planner,
                               const struct cluster *cluster, const struct job *job,
                               lsched_error *error);

/* Changes a plan that sbatch has refused, to another partition. False if there is none to try. */
bool lsched__plan_elsewhere(struct plan *plan, const struct planner *planner,
                            const struct cluster *cluster);

/* At a site with plugins: the partition that the job cannot run in, and is sent to unless they
 * route it. Else empty. */
struct span lsched__plan_trap(const struct plan *plan, const struct planner *planner,
                              const struct cluster *cluster);

/* Whether Slurm has a list of partitions or QOSes to choose from. */
bool lsched__plan_has_choices(const struct plan *plan);

/* Makes a plan submit its job held, or not, whatever its options say. */
lsched_status lsched__plan_hold(struct plan *plan, bool is_held, lsched_error *error);

/* Puts _ for whatever would break the lines and fields that show a text. */
void lsched__make_listable(char *text);

/* A job's name in Slurm, which must not break the lines and fields that show it. */
void lsched__name_in_slurm(const lsched_job_spec *spec, const char *run_name,
                           char name[LSCHED_NAME_SIZE]);

/* Writes the options as NUL-ended words, or else each after a blank and quoted for a shell. */
void lsched__plan_write(const struct plan *plan, bool for_shell, struct text *text);

#endif
