/* Requests of which none is within another. The simulation's clusters are too small for those to
 * take the index's ways for large frontiers. */
#include "support/story.h"

enum {
    WORKERS = 150,
    QUEUED = 900,
    MILLICORES = 16000
};

static uint64_t draw(uint64_t *state, uint64_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (*state >> 33) % bound;
}

static void submit_opposed(lsched *s, uint64_t id, uint64_t *random)
{
    int64_t millicores = 1 + (int64_t)draw(random, MILLICORES - 1);

    submit(s, .id = id,
           .request = {.millicores = millicores, .memory_bytes = MILLICORES - millicores});
}

static void assert_all_have_a_reason(lsched *s)
{
    lsched_reason_counts counts = {.size = sizeof counts};

    assert_ok(lsched_count_reasons(s, NULL, &counts));
    assert_int_equal(counts.tasks[0], 0);
    assert_true(counts.tasks[LSCHED_REASON_CAPACITY] > 0);
}

/* Each worker has exactly the room for a few of the requests, and many workers change at once. */
static void no_task_that_fits_is_missed_among_opposed_offers(void **state)
{
    lsched *s = open_scheduler(state, OPTIONS(.order = LSCHED_ORDER_GREEDY));
    uint64_t random = 1, started = 0;

    for (uint64_t id = 1; id <= QUEUED; id++)
        submit_opposed(s, id, &random);
    for (uint64_t turn = 0; turn < WORKERS; turn++) {
        int64_t millicores = 1 + (int64_t)draw(&random, MILLICORES - 1);

        add_worker(
            s, .id = 1 + turn,
            .total = {.millicores = millicores, .memory_bytes = MILLICORES - millicores + 10});
        if (turn % 50 == 49) {
            started += start_all(s);
            assert_all_have_a_reason(s);
        }
    }
    assert_in_range(started, WORKERS / 5, WORKERS * 4 / 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {story(no_task_that_fits_is_missed_among_opposed_offers)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
