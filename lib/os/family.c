#define _GNU_SOURCE

#include "os/family.h"

#include "os/clock.h"
#include "os/proc.h"

#include <libsched/units.h>

#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

/* A mark has the leader's id in its low bits, and above them a count of milliseconds that runs
 * down, because a hard limit can only be lowered. No real limit is as high. */
#define PID_BITS 22
#define LEAST_MARK (UINT64_C(1) << 62)
#define LAST_MILLISECOND ((UINT64_C(1) << (62 - PID_BITS)) - 1)

enum {
    MOST_PROBES = 512, /* Beyond this many ids, listing /proc is quicker than trying each. */
    MOST_ROUNDS = 8
};

struct sweep {
    void (*visit)(pid_t, struct family, void *);
    void *context;
};

static bool is_mark(uint64_t limit)
{
    return limit / LEAST_MARK == 1;
}

static struct family family_marked(uint64_t mark)
{
    return (struct family){(pid_t)(mark % (1u << PID_BITS)), mark};
}

void lsched__family_found(void)
{
    uint64_t countdown = LAST_MILLISECOND - (uint64_t)(lsched__now_ns() / LSCHED_MILLISECOND);
    uint64_t mark = LEAST_MARK | countdown << PID_BITS | (uint64_t)getpid();
    struct rlimit limit;

    if (prlimit(0, RLIMIT_LOCKS, NULL, &limit) != 0 || limit.rlim_max < mark)
        return;
    limit = (struct rlimit){mark, is_mark(limit.rlim_max) ? limit.rlim_max : mark};
    prlimit(0, RLIMIT_LOCKS, &limit, NULL);
}

struct family lsched__family_of(pid_t leader)
{
    struct rlimit limit;

    if (prlimit(leader, RLIMIT_LOCKS, NULL, &limit) == 0 && is_mark(limit.rlim_cur) &&
        family_marked(limit.rlim_cur).leader == leader)
        return family_marked(limit.rlim_cur);
    return (struct family){leader, 0};
}

static void probe(pid_t pid, const struct sweep *sweep)
{
    struct rlimit limit;

    if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) != 0)
        return;
    if (is_mark(limit.rlim_cur))
        sweep->visit(pid, family_marked(limit.rlim_cur), sweep->context);
    if (is_mark(limit.rlim_max) && limit.rlim_max != limit.rlim_cur)
        sweep->visit(pid, family_marked(limit.rlim_max), sweep->context);
}

static bool probe_entry(struct span name, const void *sweep)
{
    pid_t pid = lsched__to_pid(name);

    if (pid != 0)
        probe(pid, sweep);
    return pid != 0;
}

static bool are_near(pid_t earlier, pid_t later)
{
    return earlier > 0 && later >= earlier && later - earlier <= MOST_PROBES;
}

int lsched__visit_families(pid_t oldest, void (*visit)(pid_t, struct family, void *context),
                           void *context)
{
    struct sweep sweep = {visit, context};
    pid_t newest = lsched__newest_pid(), next = oldest;
    int probes = 0;

    if (!are_near(oldest, newest)) {
        probes = lsched__count_entries("/proc", INT_MAX, probe_entry, &sweep);
        next = newest + 1;
        newest = lsched__newest_pid();
    }
    /* A process that had gone when its turn came may have forked first, as a daemon does. */
    for (int round = 0; round < MOST_ROUNDS && are_near(next, newest); round++) {
        for (; next <= newest; next++, probes++)
            probe(next, &sweep);
        newest = lsched__newest_pid();
    }
    return probes;
}
