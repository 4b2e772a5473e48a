/* One run of a file: what all parts of the tool share. */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include "files.h"
#include "formats/task_file.h"
#include "options.h"

/* What has become of a task. */
enum fate {
    FATE_OPEN,
    FATE_DONE_BEFORE, /* In an earlier run. */
    FATE_SUCCEEDED,
    FATE_FAILED,
    FATE_CANCELLED,
    FATE_SKIPPED,    /* A task that it depends on did not succeed. */
    FATE_NOT_NEEDED, /* It was to run after a failure, and there was none. */
    FATE_COUNT
};

/* Where an attempt is that has been handed over and not concluded. */
enum phase {
    PHASE_PENDING,
    PHASE_IN_LINE, /* Its bundle runs, and has not come to it. */
    PHASE_RUNNING,
    PHASE_MOVING,
    PHASE_COUNT
};

struct task_state {
    struct flight *flight; /* Its attempt under way, or NULL. */
    int64_t more_memory;   /* What it gets, if it is resized. */
    uint32_t attempts;     /* That have ended, in this run and in those in the log. */
    uint32_t last_record;  /* Its place in the log as the run began, from 1; or 0. */
    uint16_t retries;      /* In this run. */
    uint8_t fate;
    bool left_on_slurm : 1;        /* Its next attempt was submitted by an earlier run. */
    bool is_adopted_in_bundle : 1; /* Until that bundle is followed again. */
    bool is_resized : 1;           /* It has run out of memory. */
    bool leads_bundle : 1;         /* To the scheduler it stands for a whole bundle. */
};

/* An attempt that has ended. */
struct attempt {
    const struct task *task;
    lsched_assignment assignment; /* Its own, or its bundle's. */
    lsched_job_update end;        /* Its message says what went wrong, be it in the job or later. */
    const char *outcome;          /* For the log: the job's, unless something went wrong later. */
    int64_t ended_ns;             /* Since 1970. */
    bool holds_grant;             /* The scheduler waits to be told of it. */
    bool was_stopped;             /* We asked for its end. */
    bool gave_way;                /* To a task of a higher QOS of ours. */
};

enum {
    FAILURES_LISTED = 10
};

struct node {
    char name[LSCHED_NAME_SIZE];
    lsched_resources capacity;
};

struct run {
    struct options options;
    struct task_file file;
    struct task_state *states;  /* In step with file.tasks. */
    size_t fates[FATE_COUNT];   /* Tasks, counted. */
    size_t phases[PHASE_COUNT]; /* Likewise. */
    struct request request;     /* Of the task last read. */
    struct stages *stages;

    lsched *scheduler;
    struct node *nodes; /* The workers, whose ids count from 1. With --slurm, the cluster is one. */
    size_t node_count;
    bool uses_steps; /* The nodes are those of a Slurm allocation. */
    lsched_backend *backend;
    lsched_driver *driver;
    lsched_backend *helpers;                   /* Local, for work of our own. */
    struct update *first_update, *last_update; /* Put by; see updates.h. */

    /* Absolute. */
    struct path origin;
    struct path shell;
    struct path redirector; /* The shell that opens a line's own --output. */
    struct path scratch;
    struct path results;
    struct path output_folder;
    char user[LSCHED_NAME_SIZE];

    struct log *log; /* NULL if it is not in use, and likewise the next four. */
    struct timeline *timeline;
    struct mover *mover;
    struct bundles *bundles;
    struct snapshot *snapshot;

    struct advice *advice; /* NULL until there is any. */
    void *peaks_in_log;    /* A tree, for tsearch(). */
    char category[24];     /* Of the task last asked about. */

    /* See workspace.h. */
    struct path workspace;
    char name[32];
    bool adopts;
    bool is_holding; /* Until the adopted jobs count against the limits, nothing else starts. */

    int64_t started_ns; /* Monotonic. */
    bool draining;      /* Nothing more starts. */
    bool stopping;      /* What runs is being ended. */
    bool is_broken;     /* Something other than a task has failed. */
    size_t retries;
    double held[LSCHED_RESOURCE_NAMED]; /* Each grant times its seconds. */
    char *failures[FAILURES_LISTED];
};

static inline struct task_state *state_of(const struct run *run, const struct task *task)
{
    return &run->states[task - run->file.tasks];
}

static inline uint64_t id_of(const struct run *run, const struct task *task)
{
    return id_of_task(&run->file, task);
}

static inline void set_fate(struct run *run, const struct task *task, enum fate fate)
{
    struct task_state *state = state_of(run, task);

    run->fates[state->fate]--;
    run->fates[fate]++;
    state->fate = (uint8_t)fate;
}

/* Whether tasks run elsewhere, and so see only the folders that the nodes share. */
static inline bool is_remote(const struct run *run)
{
    return run->options.slurm || run->uses_steps;
}

/* Names the task's attempt that is under way or next: its key, a dot and the attempt's number. */
static inline struct path attempt_name(const struct run *run, const struct task *task)
{
    return path_of("%s.%u", key_to_text(task->key).text,
                   (unsigned)state_of(run, task)->attempts + 1);
}

#endif
