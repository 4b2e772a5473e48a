/* Runs a tour of calls many times over, with each of its allocations failing in turn. */
#ifndef TESTS_SUPPORT_TOUR_H
#define TESTS_SUPPORT_TOUR_H

#include "support/faulty_allocator.h"
#include "support/story.h"

struct tour {
    struct faulty_allocator faulty;
    lsched *s;
    long fail_at;
    size_t calls;
    uint64_t *books; /* The fingerprint before each call, as a tour without failures noted it. */
};

void before_call(struct tour *tour);
bool must_repeat(struct tour *tour, lsched_status status, bool may_make_holds);

#define MAY_FAIL(call)                                                                             \
    for (before_call(tour); must_repeat(tour, call, false);)                                       \
    continue

#define CANNOT_FAIL(call)                                                                          \
    do {                                                                                           \
        before_call(tour);                                                                         \
        assert_ok(call);                                                                           \
    } while (0)

/* Starts all that can start. */
void schedule(struct tour *tour, lsched *s);

/* A call that fails must change nothing, and every run must end as the one without failures did.
 * With `keep_failing`, memory never comes back for the calls that CANNOT_FAIL. */
void fail_each_allocation(void (*route)(struct tour *tour, lsched *s), bool keep_failing);

#endif
