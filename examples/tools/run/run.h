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
    FATE_SKIPPED, /* A task that it depends on did not succeed. */
    FATE_COUNT
};

struct task_state {
    uint32_t attempts; /* That have ended, in this run and in those in the log. */
    uint8_t fate;
    bool left_on_slurm; /* Its next attempt was submitted by an earlier run. */
};

/* An attempt whose job has ended. */
struct attempt {
    const struct task *task;
    lsched_assignment assignment;
    lsched_job_update end; /* Its message says what went wrong, be it in the job or later. */
    const char *outcome;   /* For the log: the job's, unless something went wrong later. */
    int64_t ended_ns;      /* Since 1970. */
    bool is_current;       /* The scheduler waits to be told of it. */
};

enum {
    FAILURES_LISTED = 10
};

struct run {
    struct options options;
    struct task_file file;
    struct task_state *states; /* In step with file.tasks. */
    size_t fates[FATE_COUNT];  /* Tasks, counted. */
    struct request request;    /* Of the task last read. */

    /* In the scheduler, a task's id is its line. */
    lsched *scheduler;
    lsched_resources capacity; /* Of its one worker. */
    lsched_backend *backend;
    lsched_driver *driver;
    lsched_backend *helpers;                   /* Local, for work of our own. */
    struct update *first_update, *last_update; /* Put by; see updates.h. */

    /* Absolute. */
    struct path origin;
    struct path shell;
    struct path scratch;
    struct path results;

    struct log *log; /* NULL without one, and likewise the next two. */
    struct timeline *timeline;
    struct mover *mover;

    /* See workspace.h. */
    struct path workspace;
    char name[32];
    bool adopts;

    int64_t started_ns; /* Monotonic. */
    bool stopping;
    bool is_broken; /* Something other than a task has failed. */
    size_t retries;
    char *failures[FAILURES_LISTED];
};

static inline struct task_state *state_of(const struct run *run, const struct task *task)
{
    return &run->states[task - run->file.tasks];
}

static inline void set_fate(struct run *run, const struct task *task, enum fate fate)
{
    struct task_state *state = state_of(run, task);

    run->fates[state->fate]--;
    run->fates[fate]++;
    state->fate = (uint8_t)fate;
}

/* Names the task's attempt that is under way or next: its key, a dot and the attempt's number. */
static inline struct path attempt_name(const struct run *run, const struct task *task)
{
    return path_of("%s.%u", key_to_text(task->key).text,
                   (unsigned)state_of(run, task)->attempts + 1);
}

#endif
