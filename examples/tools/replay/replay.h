/* What the parts of lsched-replay share. Times are whole seconds on the log's clock. */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "job_log.h"

#include <libsched/libsched.h>

#include <stdio.h>

struct policy {
    enum lsched_order order;
    int64_t processors;
    bool fair_share, short_first;
    int64_t half_life_ns; /* 0 for the library's default. */
    int64_t user_limit;   /* In processors; 0 for none. */
};

/* In a log that has names, `number` is a place in names.text, and `user` and `group` index
 * names.users and names.groups. */
struct job {
    int64_t number, user, group, processors;
    int64_t submit, run, estimate, start;
    int64_t recorded_start, recorded_end; /* Only sacct's logs have these. */
    size_t row;                           /* Its place in the log. */
};

/* All NULL for a log that has only numbers. */
struct names {
    char *text;
    const char **users, **groups; /* In alphabetical order. */
};

struct replay {
    struct policy policy;
    struct job *jobs; /* In submit order. */
    size_t job_count;
    struct names names;
    bool is_sacct, pool_is_recorded_peak;
    size_t without_time_limit;
    size_t skipped[SKIP_KINDS];
    double processor_seconds; /* From the scheduler's ledger. */
};

/* die.c: both end the program with a message, the second if memory has run out. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *allocate(size_t count, size_t element_size);

/* input.c: reads a log, gzipped or not. `name` is for messages. */
void read_log(int descriptor, const char *name, struct job_log *log);

/* names.c: takes over the log's names, and numbers its users and groups. Rows that come twice, as
 * in dumps of overlapping periods, are dropped. */
void take_names(struct names *names, struct rows *rows);
void free_names(struct names *names);

/* jobs.c: turns rows into jobs, and counts those that cannot be replayed. */
void choose_jobs(struct replay *replay, const struct rows *rows);

/* The most processors that the jobs held at once, in the replay or as the log recorded it. */
int64_t peak_processors(const struct job *jobs, size_t count, bool as_recorded);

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
