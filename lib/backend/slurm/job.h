/* A job in the Slurm adapter. Any part may read it; each group of fields names who writes it. */
#ifndef LSCHED_BACKEND_SLURM_JOB_H
#define LSCHED_BACKEND_SLURM_JOB_H

#include "backend/backend.h"
#include "backend/slurm/output.h"
#include "backend/slurm/phase.h"

#include <libsched/slurm.h>

#define REASON_HELD "JobHeldUser" /* As Slurm will say at the next poll. */

/* What one verdict on a job leaves for the next. */
struct job_history {
    /* Of the id that it is followed under. */
    uint64_t known_boots;    /* The count of the controller's starts when Slurm last had it. */
    int64_t missed_at_ns;    /* When a snapshot first lacked it; 0 if the last had it. */
    bool has_left_its_array; /* It is missed, and the rest of its array was not. */
    int64_t restarts;        /* Slurm's count of requeues, as last seen. */

    /* Of the job, under whatever id. */
    uint32_t claims;        /* As last seen. */
    uint32_t requeued_runs; /* The requeues that cut a run short. */
    bool is_over_budget;    /* Requeued too often, and so being cancelled. */
    uint32_t false_starts;  /* For which it was sent again. */
};

static inline void history_take_new_id(struct job_history *history, uint64_t boots)
{
    history->known_boots = boots;
    history->missed_at_ns = 0;
    history->restarts = 0;
    history->has_left_its_array = false;
}

struct slurm_job {
    struct job job;
    uint64_t tag; /* For an adopted job, only once `has_tag`. */
    bool has_tag;
    bool is_adopted;  /* By its id. It has no command, so it cannot be submitted. */
    bool has_choices; /* A list of partitions or QOSes. */
    int64_t own_nice; /* From its options. What we add comes on top. */

    /* job_table.c, which also writes job.native_id */
    uint64_t sequence;
    enum job_phase phase;
    struct slurm_job **list; /* The one that it is on, which its phase decides. */
    struct slurm_job *prev, *next;
    uint64_t handle; /* Its tag, or for an adopted job that of its id. */
    UT_hash_handle hh;
    UT_hash_handle adopted_hh;
    struct array_batch *batch;     /* While it is ready. */
    struct qos_throttle *throttle; /* Of its queue, once it has been planned on a cluster. */
    bool may_have_copy;   /* One that we do not know of: an earlier host's, or one on its way. */
    uint64_t known_since; /* Snapshots up to this one began before Slurm could have had it. */

    /* progress.c, from the verdict */
    struct job_history history;
    lsched_slurm_job listing; /* What the last snapshot to have it showed. */
    uint64_t listed_in;       /* The number of that snapshot. */

    uint64_t
        array_mark; /* Of the row that it had there, if that was pending in an array; else 0. */

    /* snapshot.c, while one is applied */
    struct job_row row;
    int row_rank; /* 0, or how well `row` fits the job. */

    /* submission.c */
    bool was_tried_out;  /* sbatch --test-only has said where it would go by itself. */
    bool goes_elsewhere; /* It cannot run there, or sbatch has refused it there. */

    /* lookup.c */
    enum lookup_stage {
        LOOKUP_NONE,
        LOOKUP_WANTED,
        LOOKUP_ASKED
    } lookup;

    /* requests.c; a start lifts the hold */
    enum lsched_job_action hold_wish; /* The host's last word on a hold, for sbatch; or 0. */
    bool is_cleared;                  /* Its action may be sent, to the id that it has now. */

    /* control.c */
    bool was_sent_cancel;
    bool was_reniced;
    bool was_called_stuck;
    uint32_t releases;
    int64_t next_release_ns;
    struct slurm_job *next_in_order;
};

/* Negative if `a` should start first. */
static inline int compare_urgency(const struct slurm_job *a, const struct slurm_job *b)
{
    if (a->job.spec.priority != b->job.spec.priority)
        return a->job.spec.priority > b->job.spec.priority ? -1 : 1;
    for (size_t i = 0; i < RANK_KEYS; i++) {
        if (a->job.hints.rank[i] != b->job.hints.rank[i])
            return a->job.hints.rank[i] > b->job.hints.rank[i] ? -1 : 1;
    }
    return a->sequence < b->sequence ? -1 : 1;
}

#endif
