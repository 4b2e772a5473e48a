#include "support/tour.h"

/* Looks at the scheduler without counting or failing the allocations that this takes. */
static uint64_t inspect(struct tour *tour)
{
    long calls = tour->faulty.calls, fail_at = tour->faulty.fail_at;

    tour->faulty.fail_at = 0;
    assert_ok(lsched_audit(tour->s));
    uint64_t books = fingerprint(tour->s);
    tour->faulty.calls = calls;
    tour->faulty.fail_at = fail_at;
    return books;
}

enum {
    MOST_CALLS = 400
};

void before_call(struct tour *tour)
{
    assert_true(++tour->calls < MOST_CALLS);
    if (tour->fail_at == 0)
        tour->books[tour->calls] = inspect(tour);
    tour->faulty.fail_at = tour->fail_at;
}

/* After a failure, the call is let through once, so that the tour can go on. */
bool must_repeat(struct tour *tour, lsched_status status, bool may_make_holds)
{
    if (status != LSCHED_E_NO_MEMORY) {
        assert_true(status >= LSCHED_OK);
        return false;
    }
    assert_true(tour->faulty.fail_at != 0);
    assert_contains(lsched_last_error(tour->s), "memory");
    /* With every later allocation failing too, a look at each failure would take too long. */
    if (tour->faulty.failures == 1 && !may_make_holds)
        assert_int_equal(inspect(tour), tour->books[tour->calls]);
    tour->faulty.fail_at = 0;
    return true;
}

void schedule(struct tour *tour, lsched *s)
{
    lsched_assignment assignment = {.size = sizeof assignment};
    lsched_status status;

    do {
        before_call(tour);
        while (must_repeat(tour, status = lsched_next(s, &assignment), true))
            continue;
    } while (status == LSCHED_OK);
}

/* Returns a hash of the final books and of every event. */
static uint64_t take_tour(struct tour *tour, void (*route)(struct tour *, lsched *))
{
    const lsched_options *options = OPTIONS(.allocator = &tour->faulty.allocator);
    lsched_error error;

    tour->faulty.fail_at = tour->fail_at;
    while (lsched_create(options, &tour->s, &error) != LSCHED_OK) {
        assert_true(tour->s == NULL && tour->faulty.live == 0 && tour->faulty.fail_at != 0);
        assert_contains(error.message, "memory");
        tour->faulty.fail_at = 0;
    }
    route(tour, tour->s);

    uint64_t hash = inspect(tour);
    for (lsched_event event = take_event(tour->s); event.kind != 0; event = take_event(tour->s))
        hash += event.kind * (event.task + 1000 * event.worker);
    lsched_destroy(tour->s);
    assert_int_equal(tour->faulty.live, 0);
    return hash;
}

void fail_each_allocation(void (*route)(struct tour *tour, lsched *s), bool keep_failing)
{
    uint64_t books[MOST_CALLS];
    struct tour clean = {.books = books};

    faulty_allocator_init(&clean.faulty);
    uint64_t expected = take_tour(&clean, route);
    assert_true(clean.faulty.calls > 100);

    for (long fail_at = 1; fail_at <= clean.faulty.calls; fail_at++) {
        struct tour tour = {.fail_at = fail_at, .books = books};
        faulty_allocator_init(&tour.faulty);
        tour.faulty.keep_failing = keep_failing;
        assert_int_equal(take_tour(&tour, route), expected);
        assert_true(tour.faulty.failures > 0);
    }
}
