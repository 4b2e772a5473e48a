#include "slurm/simulation/world.h"

#include "bench/random.h"
#include "os/clock.h"

#include <stdarg.h>
#include <string.h>

struct world world;

int64_t lsched__now_ns(void)
{
    return world.now_ns;
}

int __wrap_getentropy(void *buffer, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ((unsigned char *)buffer)[i] = (unsigned char)below(256);
    return 0;
}

uint32_t below(uint32_t bound)
{
    return random_below(&world.random, bound);
}

bool one_in(uint32_t count)
{
    return below(count) == 0;
}

int64_t within(int64_t ns)
{
    return world.now_ns + below((uint32_t)(ns / TICK_NS) + 1) * TICK_NS;
}

bool fault_one_in(uint32_t count)
{
    return world.is_stormy && one_in(count * world.site.calmness);
}

bool fault_every(uint32_t mean_seconds)
{
    return fault_one_in(mean_seconds * (uint32_t)(LSCHED_SECOND / TICK_NS));
}

void world_begin(uint64_t seed, FILE *file)
{
    struct site *site = &world.site;

    world.random = seed;
    world.trace = file;
    world.now_ns = 1000 * LSCHED_SECOND;
    world.is_stormy = true;
    world.failure[0] = '\0';

    site->has_state_folder = !one_in(4);
    site->has_accounting = one_in(2);
    site->stores_comments = one_in(2);
    site->poll_interval_ns = (one_in(2) ? 2 : 10) * LSCHED_SECOND;
    site->link_lag_ns = one_in(2) ? 0 : 5 * site->poll_interval_ns;
    site->min_job_age_ns = (one_in(2) ? 10 : 300) * LSCHED_SECOND;
    site->submit_limit = one_in(4) ? 2 + below(6) : 0;
    site->max_array_size = one_in(4) ? 2 + below(3) : 1001;
    site->cores = 1 + below(12);
    site->calmness = 1u << below(4);
    trace("site: state folder %d, accounting %d, comments %d, links lag %d s",
          site->has_state_folder, site->has_accounting, site->stores_comments,
          (int)(site->link_lag_ns / LSCHED_SECOND));
}

void trace(const char *format, ...)
{
    va_list arguments;

    if (world.trace == NULL)
        return;
    fprintf(world.trace, "%8.2f ", (double)world.now_ns / LSCHED_SECOND);
    va_start(arguments, format);
    vfprintf(world.trace, format, arguments);
    va_end(arguments);
    fputc('\n', world.trace);
}

void require(bool holds, const char *format, ...)
{
    va_list arguments;

    if (holds || world.failure[0] != '\0')
        return;
    va_start(arguments, format);
    vsnprintf(world.failure, sizeof world.failure, format, arguments);
    va_end(arguments);
    trace("FAILED: %s", world.failure);
}
