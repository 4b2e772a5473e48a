/* Measures time and memory, in space that does not grow with the length of a run. */
#ifndef BENCH_METER_H
#define BENCH_METER_H

#include <libsched/libsched.h>

enum clock_kind {
    CLOCK_KIND_WALL,
    CLOCK_KIND_CPU,
    CLOCK_KIND_NONE
};

/* Each power of two is cut into this many buckets, so a percentile is at most 3% too high. */
#define BUCKETS_PER_OCTAVE 32

struct longest_call {
    const char *name;
    int64_t ns;
};

struct meter {
    enum clock_kind clock;
    int64_t last_ns, event_began_ns;
    struct longest_call longest;
    uint64_t events, histogram[64 * BUCKETS_PER_OCTAVE];
    int64_t total_ns, worst_ns;
    size_t bytes, peak_bytes;
};

int64_t clock_read_ns(enum clock_kind clock);

/* Forgets all times so far. */
void meter_restart(struct meter *meter);

/* A call or event lasts from the end of the one before, so that the clock is read once a call. */
void meter_call_ended(struct meter *meter, const char *call);
void meter_event_ended(struct meter *meter);

int64_t meter_percentile_ns(const struct meter *meter, unsigned percent);

/* Counts into `bytes` what is asked for, and 16 bytes a block for malloc's own use. */
lsched_allocator meter_allocator(struct meter *meter);

size_t peak_resident_bytes(void);

#endif
