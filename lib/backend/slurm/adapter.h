/* The Slurm backend's state, shared by the files that each do one part of its work. */
#ifndef LSCHED_BACKEND_SLURM_ADAPTER_H
#define LSCHED_BACKEND_SLURM_ADAPTER_H

#include "backend/backend.h"
#include "backend/slurm/command.h"
#include "backend/slurm/output.h"
#include "backend/slurm/plan.h"
#include "backend/slurm/token.h"
#include "backend/spec.h"

#include <libsched/units.h>

#define MOST_COMMANDS 16

/* A controller that comes back answers squeue before it has worked off the sbatch calls that timed
 * out. So a token counts as absent only when two snapshots this far apart both lack it. */
#define SEARCH_TIME_NS (3 * LSCHED_SECOND)

/* Why a job waits, until Slurm gives a reason. */
#define REASON_SUBMITTED "submitted"

enum phase {
    PHASE_FRESH,     /* Yet to be planned. */
    PHASE_READY,     /* In a group, waiting for sbatch. */
    PHASE_SENDING,   /* In an sbatch that runs. */
    PHASE_SEARCHING, /* Slurm may have it; we look for its token. */
    PHASE_FOLLOWED   /* It has an id. */
};

struct slurm_job {
    struct job job;
    uint64_t token;
    uint64_t sequence;
    enum phase phase;
    bool may_exist;          /* It has a key, and we have not yet looked for it. */
    struct slurm_job **list; /* The one that it is on, which its phase decides. */
    struct slurm_job *prev, *next;
    UT_hash_handle hh;

    struct group *group; /* While it is ready. */
    struct gate *gate;
    int64_t own_nice; /* From its options. What we add comes on top. */
    bool was_reniced;

    uint64_t known_since; /* Snapshots up to this one began before Slurm could have had it. */
    int64_t missed_at_ns; /* When a snapshot first lacked it; 0 if the last had it. */
    uint64_t known_boots; /* slurm->boots when Slurm last had it. */
    struct row row;
    int row_rank; /* While a snapshot is applied: 0, or how well `row` fits it. */
    bool wants_lookup;
    bool is_in_lookup;
    bool is_listed;
    lsched_slurm_job listing; /* What the last snapshot showed. */

    int64_t restarts;       /* Slurm's count of requeues, as last seen. */
    uint32_t requeued_runs; /* Of those, the ones that cut a run short. */
    bool is_over_budget;    /* Requeued too often, and so being cancelled. */
    bool was_sent_cancel;
    bool was_called_stuck;
    uint32_t releases;
    int64_t next_release_ns;
    struct slurm_job *next_in_order;
};

/* A delay that doubles. */
struct backoff {
    int64_t until_ns;
    int64_t delay_ns;
};

/* Submit limits go by QOS, so the jobs of one QOS back off together. */
struct gate {
    struct backoff backoff;
    size_t array_size; /* The most to try next. */
    size_t sending;
    bool has_refused; /* From then on it gets one sbatch at a time. */
    struct gate *next;
    char qos[LSCHED_NAME_SIZE];
};

/* Ready jobs with equal options. It goes when it is empty. */
struct group {
    struct slurm_job *jobs;
    bool is_sorted;
    struct gate *gate;
    UT_hash_handle hh;
    size_t length;
    char words[];
};

struct slurm;
struct slot;

/* One kind of command. */
struct activity {
    /* When it next wants to start one; LSCHED_NEVER if it has nothing to do. */
    int64_t (*due)(const struct slurm *slurm);
    /* Writes slurm->words and, if the command reads any, slurm->input. */
    void (*prepare)(struct slurm *slurm, struct slot *slot);
    /* Called once for each that was prepared, whatever its result. */
    void (*finish)(struct slurm *slurm, struct slot *slot);
};

extern const struct activity lsched__discovery, lsched__submission, lsched__poll, lsched__lookup,
    lsched__cancellation, lsched__adjustment;

struct slot {
    const struct activity *activity; /* NULL while the slot is free. */
    struct command command;
    struct slurm_job *batch;
    size_t batch_size;
    enum report report; /* Of a discovery; REPORT_COUNT once another of its round has failed. */
};

struct slurm {
    lsched_backend backend;
    lsched_slurm_options options; /* With the defaults filled in. Its text is not kept here. */
    const char *state_directory;  /* NULL if there is none. */
    char state_path[PATH_SIZE];
    char command_path[PATH_SIZE];
    struct command_setting setting;
    struct planner planner;
    lsched_slurm_stats stats;
    bool has_name;

    bool lacked_memory; /* In the present step. */
    int64_t now_ns;     /* Likewise. */
    struct slot slots[MOST_COMMANDS];
    lsched_error last_complaint;
    struct plan plan; /* These three are scratch space. */
    struct text words;
    struct text input;

    struct slurm_job *by_token;
    struct slurm_job *fresh;
    struct slurm_job *followed; /* Searching ones too. */
    struct group *groups;
    struct gate *gates;
    uint64_t first_token;
    uint64_t submitted;
    int64_t plan_at_ns;   /* When to look at the fresh jobs again. */
    size_t largest_array; /* Lowered when the site refuses a size. */
    bool is_unreachable;  /* Nothing is submitted until a poll succeeds. */

    struct cluster cluster;
    int64_t discovered_at_ns; /* When its reports were asked for; 0 until there are any. */
    uint64_t boots;           /* How often they have shown a new start of the controller. */
    int64_t round_begun_ns;
    struct cluster next_cluster;
    enum report next_report;
    bool wants_discovery;
    bool has_untold_failure;
    struct backoff discovery_backoff;
    lsched_status discovery_status;
    lsched_error discovery_error;

    uint64_t begun_snapshot; /* Snapshots are numbered from 1. */
    uint64_t complete_snapshot;
    uint64_t wanted_snapshot;
    int64_t snapshot_begun_ns;
    int64_t first_snapshot_ns;
    int64_t rest_since_ns;
    int64_t rest_ns;
    int64_t hurry_at_ns;   /* When someone needs a poll, however long the rest. */
    struct token_set seen; /* In the last snapshot. */
    bool knows_old_jobs;   /* `seen` has every job that an earlier host left in the queue. */
    bool wants_lookup;

    bool has_old_nice_range;
    struct text to_cancel;   /* Ids, as words. Each snapshot makes these two anew. */
    struct text to_adjust;   /* Lines for scontrol. */
    int64_t cancelled_at_ns; /* When a job was last cancelled for the first time. */
};

/* jobs.c */

/* Moves a job to a phase, and to the end of that phase's list. */
void lsched__slurm_move(struct slurm *slurm, struct slurm_job *job, enum phase phase,
                        struct slurm_job **list);

/* Gives a job its id, or with NULL starts a search for it. */
void lsched__slurm_follow(struct slurm *slurm, struct slurm_job *job, const char *id);

void lsched__slurm_end(struct slurm *slurm, struct slurm_job *job, const struct job_end *end);
void lsched__slurm_end_as(struct slurm *slurm, struct slurm_job *job,
                          enum lsched_job_outcome outcome, const char *detail);

/* Negative if `a` should start first. */
int lsched__slurm_compare(const struct slurm_job *a, const struct slurm_job *b);

/* steps.c */

lsched_status lsched__slurm_step(lsched_backend *backend, int64_t now_ns);
int64_t lsched__slurm_deadline(const lsched_backend *backend, int64_t now_ns);
bool lsched__slurm_is_running(const struct slurm *slurm, const struct activity *activity);

/* Adds words, which single blanks part, to slurm->words. */
void lsched__slurm_add_words(struct slurm *slurm, const char *words);

/* Warns that a command failed, unless the last warning said the same. */
void lsched__slurm_complain(struct slurm *slurm, const struct command *command);

void lsched__slurm_back_off(const struct slurm *slurm, struct backoff *backoff);

/* discovery.c: asks for the cluster's reports if they are missing or old. */
void lsched__slurm_want_cluster(struct slurm *slurm, int64_t now_ns);

/* intake.c: moves fresh jobs on, to be adopted, refused or grouped. */
void lsched__slurm_plan_fresh_jobs(struct slurm *slurm);

/* poll.c: has a snapshot begun at that time or soon after. */
void lsched__slurm_hurry(struct slurm *slurm, int64_t at_ns);

/* progress.c */

/* Acts on job->row. Gives whether anything changed. */
bool lsched__slurm_saw(struct slurm *slurm, struct slurm_job *job);

/* Acts on a snapshot that should have had the job. */
void lsched__slurm_missed(struct slurm *slurm, struct slurm_job *job, bool id_is_in_use);

/* Decides about a missed job, given its row in sacct or NULL. */
void lsched__slurm_looked_up(struct slurm *slurm, struct slurm_job *job, const struct row *row,
                             bool sacct_failed);

/* control.c */

void lsched__slurm_cancel_id(struct slurm *slurm, const char *id);

/* Decides what to cancel, release and renice, from a snapshot that has just been applied. */
void lsched__slurm_plan_control(struct slurm *slurm);

#endif
