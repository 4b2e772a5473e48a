/* What has become of a job: a pure function of the job, its row, its record and the time.
 *
 * There are three witnesses, and none is enough alone.
 *
 *   squeue   knows why Slurm stopped a job, but forgets it minutes after its end. A controller that
 *            was killed goes back to a saved state, and forgets jobs or their ends.
 *   sacct    remembers, if the site has it. It lags, goes by ids, which a killed controller gives
 *            out again, and cuts exit statuses.
 *   record   in the state folder, if there is one. It tells which copy of a job ran and how the
 *            command ended, but not why it was stopped, and it may show late.
 *
 * So a job is never taken for done because it is absent, and absence counts only once it has
 * lasted. For example, sbatch gives the id 40, and the controller is killed before it saves that.
 * The next snapshot lacks the job, sacct has nothing, and there is no claim: VERDICT_WAIT, with a
 * request for the controller's time of start. That has changed, so at the next snapshot it is
 * VERDICT_SEARCH, and once the search has lasted, VERDICT_SEND_AGAIN. Had the start not changed, a
 * person might have cancelled the job, and it would have been given up as lost. */
#ifndef LSCHED_BACKEND_SLURM_VERDICT_H
#define LSCHED_BACKEND_SLURM_VERDICT_H

#include "backend/slurm/job.h"
#include "backend/slurm/state_folder.h"

/* What Slurm has just said of a job. */
struct testimony {
    enum witness {
        WITNESS_SQUEUE,
        WITNESS_SACCT,
        WITNESS_SACCT_FAILED,
        WITNESS_NONE /* Slurm has said nothing, but the job has announced a record. */
    } witness;
    const struct job_row *row; /* NULL if it has none. From sacct, only that of a job that ended. */
    bool id_is_in_use;         /* With no row: squeue shows its id with another tag. */
    bool array_is_known;       /* With no row: squeue shows other tasks of the same submission. */
    uint64_t boots; /* Of squeue: the controller's starts that were known when it was asked. */
};

struct evidence {
    struct testimony slurm;
    bool has_state_directory;
    struct job_record record;
    bool has_accounting;
    uint64_t boots;           /* As in struct discovery. */
    int64_t discovered_at_ns; /* Likewise. */
    int64_t last_blind_ns;    /* As in struct poll_pace. */
    int64_t snapshot_begun_ns;
    int64_t now_ns;
    uint32_t max_relaunches;
    int64_t patience_ns; /* How long a record may take to show. */
};

enum verdict_action {
    VERDICT_WAIT,       /* Ask again at the next snapshot. */
    VERDICT_LIVE,       /* It is in the queue, as its row says. */
    VERDICT_LOOK_UP,    /* Ask sacct. */
    VERDICT_SEARCH,     /* Slurm has forgotten it; make sure of that. */
    VERDICT_RELAUNCH,   /* It made a false start; make sure that no other copy is left. */
    VERDICT_SEND_AGAIN, /* The search has found nothing. */
    VERDICT_END
};

/* To be carried out in this order. */
struct verdict {
    /* It holds only if the claim after the record's last is free. Taking that claim proves it, and
     * keeps a copy that is still to come from running a job that has been reported as over. */
    bool needs_bar;
    bool has_new_id;
    char id[LSCHED_NATIVE_ID_SIZE];
    struct job_history history;
    uint32_t requeues; /* How many to report. */
    bool has_started;  /* After the last of them. */
    bool wants_discovery;
    enum verdict_action action;
    struct job_end end;
};

/* Whether Slurm shows such an end for a start that never got as far as a claim. */
bool lsched__may_be_false_start(const struct job_end *end);

/* False if the verdict is the same whatever the record says. That is so for a job that simply waits
 * or runs, which spares the file server a request for each job at each poll. */
bool lsched__verdict_needs_record(const struct slurm_job *job, const struct testimony *slurm);

struct verdict lsched__verdict(const struct slurm_job *job, const struct evidence *evidence);

#endif
