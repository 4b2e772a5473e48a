/* What the parts of lsched-replay share. Times are whole seconds on the log's clock. */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "swf.h"

#include <libsched/libsched.h>

#include <stdio.h>

struct policy {
    enum lsched_order order;
    int64_t processors;
    bool fair_share;
    int64_t half_life_ns; /* 0 for the library's default. */
    int64_t user_limit;   /* In processors; 0 for none. */
};

struct job {
    int64_t number, user, group, processors;
    int64_t submit, run, estimate, start;
    size_t row; /* Its place in the log. */
};

enum skip {
    SKIP_NO_RUN_TIME,
    SKIP_NO_SUBMIT_TIME,
    SKIP_NO_PROCESSORS,
    SKIP_ABOVE_POOL,
    SKIP_ABOVE_USER_LIMIT,
    SKIP_KINDS
};

struct replay {
    struct policy policy;
    struct job *jobs; /* In submit order. */
    size_t job_count;
    size_t skipped[SKIP_KINDS];
    double processor_seconds; /* From the scheduler's ledger. */
};

/* die.c: both end the program with a message, the second if memory has run out. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *allocate(size_t count, size_t element_size);

/* input.c: reads a log, gzipped or not. `name` is for messages. */
void read_log(int descriptor, const char *name, struct swf_log *log);

/* jobs.c: turns rows into jobs, and counts those that cannot be replayed. */
void choose_jobs(struct replay *replay, const struct swf_log *log);

/* simulate.c: gives every job its start. */
void simulate(struct replay *replay);

/* report.c */
void print_summary(const struct replay *replay);
void print_users(const struct replay *replay);
void print_starts(const struct replay *replay);
void print_csv(const struct replay *replay, FILE *file);

static inline int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

#endif
