/* Reading what squeue, sacct and sbatch print. These are pure functions of any bytes. */
#ifndef LSCHED_BACKEND_SLURM_OUTPUT_H
#define LSCHED_BACKEND_SLURM_OUTPUT_H

#include "backend/backend.h"
#include "base/text.h"

/* Nothing is escaped, so free text comes last, parted by a control character. */
#define SQUEUE_FORMAT                                                                              \
    "JobArrayID:|,State:|,exit_code:|,TimeUsed:|,PriorityLong:|,Nice:|,RestartCnt:|,Comment:|,"    \
    "Reason:\x1f,StartTime:\x1f,BatchHost:\x1f,Partition:|,QOS:|,tres-alloc:\x1f,Name:"
#define SACCT_FORMAT "JobID,State,ExitCode,Elapsed,JobName,Comment"

enum row_stage {
    ROW_PENDING,
    ROW_RUNNING,
    ROW_CHANGING, /* Such as COMPLETING, or a state that we do not know. */
    ROW_ENDED
};

/* What Slurm says of one job. The spans point into the line. */
struct job_row {
    char id[LSCHED_NATIVE_ID_SIZE];
    struct span state;
    enum row_stage stage;
    struct job_end end; /* If it has ended. */
    bool has_comment;
    bool has_tag;
    uint64_t tag;
    uint64_t array_mark; /* The same for the tasks of one submission; 0 outside arrays. */
    struct span name;
    struct span run;    /* With a tag: the name of the backend that submitted it. */
    struct span reason; /* This and the rest are from squeue only. */
    struct span node;
    struct span partitions;
    struct span qos;
    struct span tres; /* While it is pending, what it asks for: "cpu=2,node=1,gres/gpu=1". */
    int64_t start_time_ns;
    int64_t priority;
    int64_t nice;
    int64_t restarts;
};

/* Each gives false for a line that it cannot read. */
bool lsched__read_squeue_row(struct span line, struct job_row *row);
bool lsched__read_sacct_row(struct span line, struct job_row *row);

/* For a row that has not ended. */
bool lsched__row_is_suspended(const struct job_row *row);

/* Whether it is "4711" or "4711_3". */
bool lsched__is_job_id(struct span id);

/* Finds the id among whatever else a site's sbatch prints. */
bool lsched__read_sbatch_id(struct span output, int64_t *id);

/* Where sbatch --test-only says that the job would start; empty if it does not. */
struct span lsched__read_trial_partition(struct span errors);

enum refusal {
    REFUSAL_PERMANENT,
    REFUSAL_WRONG_PLACE,  /* Another partition might do. */
    REFUSAL_SUBMIT_LIMIT, /* Fewer jobs, or later. */
    REFUSAL_TOO_LARGE,    /* A smaller array might do. */
    REFUSAL_OUTAGE        /* The request may or may not have arrived. */
};

enum refusal lsched__classify_refusal(struct span errors);

enum stuck_hold {
    HOLD_NONE, /* Or a person's. */
    HOLD_LAUNCH_FAILED,
    HOLD_BAD_CONSTRAINTS
};

/* A job that `has_choices` of partition or QOS shows the reason of the last that was tried. */
enum lsched_job_wait lsched__classify_reason(struct span reason, bool has_choices);
enum stuck_hold lsched__classify_hold(struct span reason);

/* If the reason is a QOS's limit that jobs share, how the names of its resources begin: "cpu",
 * "node" or "gres/". Else empty. */
struct span lsched__shared_limit_in(struct span reason);

/* Reads one of Slurm's durations; "UNLIMITED" is LSCHED_NEVER. */
bool lsched__read_duration(struct span text, int64_t *ns);

#endif
