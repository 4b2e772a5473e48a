#define _POSIX_C_SOURCE 200809L

#include "meter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#define MALLOC_OVERHEAD 16

int64_t clock_read_ns(enum clock_kind clock)
{
    struct timespec now = {0};
    if (clock != CLOCK_KIND_NONE)
        clock_gettime(clock == CLOCK_KIND_CPU ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return now.tv_sec * LSCHED_SECOND + now.tv_nsec;
}

void meter_restart(struct meter *meter)
{
    memset(meter->histogram, 0, sizeof meter->histogram);
    meter->longest = (struct longest_call){"none", 0};
    meter->events = 0;
    meter->total_ns = meter->worst_ns = 0;
    meter->last_ns = meter->event_began_ns = clock_read_ns(meter->clock);
}

void meter_call_ended(struct meter *meter, const char *call)
{
    int64_t now_ns = clock_read_ns(meter->clock);
    if (now_ns - meter->last_ns > meter->longest.ns)
        meter->longest = (struct longest_call){call, now_ns - meter->last_ns};
    meter->last_ns = now_ns;
}

static size_t bucket_of(int64_t ns)
{
    size_t octave = 0;
    for (; ns >= 2 * BUCKETS_PER_OCTAVE; ns /= 2)
        octave++;
    return octave * BUCKETS_PER_OCTAVE + (size_t)ns;
}

void meter_event_ended(struct meter *meter)
{
    int64_t ns = meter->last_ns - meter->event_began_ns;
    meter->event_began_ns = meter->last_ns;
    meter->events++;
    meter->total_ns += ns;
    meter->histogram[bucket_of(ns)]++;
    if (ns > meter->worst_ns)
        meter->worst_ns = ns;
}

static int64_t bucket_top_ns(size_t bucket)
{
    size_t octave = bucket < BUCKETS_PER_OCTAVE ? 0 : bucket / BUCKETS_PER_OCTAVE - 1;
    return ((int64_t)(bucket - octave * BUCKETS_PER_OCTAVE + 1) << octave) - 1;
}

int64_t meter_percentile_ns(const struct meter *meter, unsigned percent)
{
    size_t bucket = 0;
    for (uint64_t seen = meter->histogram[0]; seen * 100 < meter->events * percent;)
        seen += meter->histogram[++bucket];
    int64_t ns = bucket_top_ns(bucket);
    return ns < meter->worst_ns ? ns : meter->worst_ns;
}

/* Goes before each block, because `release` is not told the size. */
union header {
    size_t counted;
    _Alignas(max_align_t) char alignment;
};

static void *counted_allocate(void *context, size_t bytes)
{
    struct meter *meter = context;
    union header *header = malloc(sizeof *header + bytes);
    if (header == NULL)
        return NULL;
    header->counted = bytes + MALLOC_OVERHEAD;
    meter->bytes += header->counted;
    if (meter->bytes > meter->peak_bytes)
        meter->peak_bytes = meter->bytes;
    return header + 1;
}

static void counted_release(void *context, void *memory)
{
    struct meter *meter = context;
    union header *header = (union header *)memory - 1;
    meter->bytes -= header->counted;
    free(header);
}

lsched_allocator meter_allocator(struct meter *meter)
{
    return (lsched_allocator){.size = sizeof(lsched_allocator),
                              .allocate = counted_allocate,
                              .release = counted_release,
                              .context = meter};
}

size_t peak_resident_bytes(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_maxrss * 1024;
}
