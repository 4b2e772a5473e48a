/* Cancels, releases and renices jobs.
 *
 * Slurm takes these orders by id, and a controller that was killed gives ids out again, perhaps to
 * another job of the same user. So no order is kept. Each snapshot drops what is left of the last
 * one's and works them out anew, from ids that it has just matched with their tags. That also
 * repeats an order that was lost, for as long as the job shows that it is needed. */
#ifndef LSCHED_BACKEND_SLURM_CONTROL_H
#define LSCHED_BACKEND_SLURM_CONTROL_H

#include "backend/slurm/cluster.h"
#include "backend/slurm/job_table.h"
#include "backend/slurm/runner.h"

struct control {
    struct activity cancellation;
    struct activity adjustment;
    struct slurm_context *context;
    struct runner *runner;
    struct poll_pace *pace;
    const struct job_table *jobs;
    const struct cluster *cluster;

    struct text to_cancel;   /* Ids, as words. */
    struct text to_adjust;   /* Lines for scontrol. */
    int64_t cancelled_at_ns; /* When a job was last cancelled for the first time. */
    bool has_old_nice_range;
    bool has_jobs_to_bar;
};

void lsched__control_init(struct control *control, struct slurm_context *context,
                          struct runner *runner, struct poll_pace *pace,
                          const struct job_table *jobs, const struct cluster *cluster);
void lsched__control_free(struct control *control);

/* Drops the orders that have not been sent. */
void lsched__control_forget(struct control *control);

void lsched__control_cancel(struct control *control, const char *id);

/* A job whose id is not known yet cannot be cancelled, and could start as soon as Slurm has it.
 * With a state folder it is barred at the next step instead. */
void lsched__control_note_cancel(struct control *control, const struct slurm_job *job);
void lsched__control_bar(struct control *control);

/* Decides what to cancel, release and renice, from a snapshot that has just been completed. */
void lsched__control_plan(struct control *control);

#endif
