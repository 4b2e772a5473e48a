/* One look at the machine's processes, on behalf of all the jobs that need it.
 *
 * A job's process group is reached in one system call. Its *strays*, the members of its family
 * (see os/family.h) that have left the group, can only be found by going through /proc. So jobs
 * leave their requests here, and one sweep answers them all. Nothing here needs memory. */
#ifndef LSCHED_BACKEND_LOCAL_CENSUS_H
#define LSCHED_BACKEND_LOCAL_CENSUS_H

#include "os/family.h"

#include <libsched/units.h>

/* How often to look at processes that are not our children, and so give no sign when they end. */
#define GROUP_CHECK_NS (20 * LSCHED_MILLISECOND)

/* The least time that a process is given to die of SIGKILL. */
#define KILL_PATIENCE_NS (5 * LSCHED_SECOND)

enum {
    CENSUS_BUCKETS = 512
};

/* A job's entry in the census. */
struct household {
    struct family family;
    int64_t founded_ns;
    bool is_alive;             /* The answer to lsched__census_ask(). */
    int64_t peak_memory_bytes; /* The most that any sample has found. */
    int64_t cpu_time_ns;       /* Likewise. */

    int64_t sample_memory_bytes, sample_cpu_time_ns;
    uint64_t signals; /* Bit n - 1: its strays are owed signal n. */
    bool is_asking;
    struct household *next_in_bucket, *next_asking;
};

struct census {
    struct household *buckets[CENSUS_BUCKETS]; /* By leader. */
    struct household *asking;
    int64_t sample_ns; /* When the next sample is due, if there are households. 0 once there are
                          none. */
    int64_t rest_ns;   /* None is taken before this. */
    int64_t youngest_ns;
};

void lsched__census_add(struct census *census, struct household *household, struct family family,
                        int64_t founded_ns);

/* It must have no request open. */
void lsched__census_remove(struct census *census, struct household *household);

/* Requests. They are carried out by the next lsched__census_answer(). */
void lsched__census_ask(struct census *census, struct household *household);
void lsched__census_signal(struct census *census, struct household *household, int signal);

/* Costs nothing if there is no request. */
void lsched__census_answer(struct census *census, int64_t now_ns);

/* Measures every household's memory and processor time, and sets `sample_ns`. */
void lsched__census_sample(struct census *census, int64_t now_ns);

#endif
