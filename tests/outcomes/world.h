/* A made-up cluster with made-up work, run on a made-up clock. It knows nothing of the scheduler's
 * rule, and only notes what each kind of work got. Times are in hours, and memory in GiB. Each
 * array ends at its first element that is all zero. */
#ifndef OUTCOMES_WORLD_H
#define OUTCOMES_WORLD_H

#include <libsched/libsched.h>

#include <stdbool.h>
#include <stdio.h>

enum {
    MOST = 12 /* Of each thing in a world. */
};

struct machines {
    int count, cores, memory, gpus;
    const char *label;
};

/* A QOS or an account. A limit of 0 is none. */
struct group {
    const char *name, *parent;
    int priority, shares;
    int cores, gpus, running;
};

/* Spread evenly between the two, or if `skewed` so that each doubling is as likely. */
struct run_time {
    double least, most;
    bool skewed;
};

/* One kind of task. From hour `from` on there come `count` of them at once, or one every `every`
 * hours on average, or as many as keep `depth` queued. */
struct stream {
    int cores, memory;
    double gpus;
    bool exclusive;
    const char *label, *qos, *account;
    int priority;
    struct run_time run;
    bool dated; /* Its tasks have time limits, in round figures, of 1.5 times their run or more. */
    int count, depth;
    double every, from;
};

struct world {
    double hours;
    enum lsched_order order;
    enum lsched_placement placement;
    bool short_first;
    struct machines machines[MOST];
    struct group qoses[MOST], accounts[MOST];
    struct stream streams[MOST];
};

struct outcome {
    double busy; /* Per cent of the cores' time. */
    struct {
        int started;
        double longest_wait; /* That of a task which is still queued counts, as far as it went. */
        double core_hours;
        char why[LSCHED_MESSAGE_SIZE]; /* Of its oldest task that is still queued. */
    } of[MOST];
};

/* It ends the program if the scheduler refuses a call or fails its audit. */
struct outcome run_world(const struct world *world, uint64_t seed);

/* The core-hours of one account's own streams. */
double work_of(const struct world *world, const struct outcome *outcome, const char *account);

/* How far, in points, the account that is furthest from its part of the work is from it. Only
 * accounts that have streams count, and all of those must have had a backlog throughout. */
double error_of_shares(const struct world *world, const struct outcome *outcome);

void print_world(const struct world *world, const struct outcome *outcome);

struct tally {
    const char *only; /* Skip checks whose names lack this; NULL for none. */
    int checks, failures;
};

bool is_wanted(const struct tally *tally, const char *name);

/* Counts a check, and prints it if it failed or was asked for by name. Returns `holds`. */
bool record(struct tally *tally, bool holds, const char *name, uint64_t seed, const char *format,
            ...) __attribute__((format(printf, 5, 6)));

void check_cases(struct tally *tally, uint64_t seed);
void check_drawn(struct tally *tally, uint64_t seed);

#endif
