/* A made-up cluster, file server and clock for the real Slurm adapter to run against.
 *
 * The adapter's promise is about rare orders of events: a request that arrives after it was given
 * up, a controller that forgets what it said, a host that dies between two steps. A real cluster
 * takes seconds for one such history, and cannot repeat it. Here one takes milliseconds and follows
 * from its seed alone. The linker puts network.c in place of the adapter's command.c, folder.c in
 * place of the links in the state folder, and this file in place of the clock.
 *
 * A history is a storm of faults and then a calm, in which every job must come to its end. */
#ifndef TESTS_SLURM_SIMULATION_WORLD_H
#define TESTS_SLURM_SIMULATION_WORLD_H

#include <libsched/libsched.h>

#include <stdbool.h>
#include <stdio.h>

#define TICK_NS (250 * LSCHED_MILLISECOND)
#define RUN_NAME "run"

/* Counted, to show that the histories reach what they are meant to. */
enum rarity {
    RARE_TIME_OUT,
    RARE_LATE_COPY,
    RARE_COPY_STOOD_BACK,
    RARE_FORGOTTEN_JOB,
    RARE_REUSED_ID,
    RARE_MISSED_END,
    RARE_REQUEUE,
    RARE_FAILED_LAUNCH,
    RARE_SUBMIT_LIMIT,
    RARE_HIDDEN_LINK,
    RARE_HOST_RESTART,
    RARE_NO_MEMORY,
    RARE_TRUE_RESULT,
    RARE_EXCUSED_RESULT,
    RARITY_COUNT
};

/* Drawn once for each history. */
struct site {
    bool has_state_folder;
    bool has_accounting;
    bool stores_comments;
    int64_t poll_interval_ns;
    int64_t link_lag_ns;    /* The longest that the host may take to see a node's link. */
    int64_t min_job_age_ns; /* How long squeue shows a job that has ended. */
    uint32_t submit_limit;  /* 0 for none. */
    uint32_t max_array_size;
    uint32_t cores;
    uint32_t calmness; /* Divides the rates of all faults. */
};

struct world {
    struct site site;
    int64_t now_ns;
    bool is_stormy;
    uint64_t random;
    FILE *trace;       /* May be NULL. */
    char failure[256]; /* The first; empty if there is none. */
    uint64_t rare[RARITY_COUNT];
};

extern struct world world;

/* Keeps only the counts of earlier histories. `file` gets the trace, and may be NULL. */
void world_begin(uint64_t seed, FILE *file);

uint32_t below(uint32_t bound);
bool one_in(uint32_t count);

/* The time at most that long from now. */
int64_t within(int64_t ns);

/* Chances of something going wrong, which are nil in the calm. `mean_seconds` is for what is asked
 * at every tick. */
bool fault_one_in(uint32_t count);
bool fault_every(uint32_t mean_seconds);

__attribute__((format(printf, 1, 2))) void trace(const char *format, ...);
__attribute__((format(printf, 2, 3))) void require(bool holds, const char *format, ...);

#endif
