/* The ways of the index for large frontiers and many accounts, which the simulation seldom takes.
 */
#include "support/story.h"

#include <stdbool.h>
#include <stdio.h>

enum {
    WORKERS = 150,
    QUEUED = 900,
    ACCOUNTS = 300,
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

/* Accounts enter the index with their first task and leave with their last, in any order. */
static void new_accounts_go_by_age_however_they_came_and_went(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    bool is_queued[1 + ACCOUNTS] = {false};
    char names[1 + ACCOUNTS][8];
    uint64_t random = 1;

    for (int id = 1; id <= ACCOUNTS; id++) {
        snprintf(names[id], sizeof names[id], "a%d", id);
        add_account(s, .name = names[id]);
    }
    for (int step = 0; step < 60000; step++) {
        uint64_t id = 1 + draw(&random, ACCOUNTS);
        bool is_wanted = draw(&random, 10) < (step / 1000 % 2 == 0 ? 3 : 10);

        if (is_wanted && !is_queued[id])
            submit(s, .id = id, .account = names[id]);
        if (!is_wanted && is_queued[id]) {
            assert_ok(lsched_task_cancel(s, id));
            assert_ok(lsched_task_forget(s, id));
        }
        is_queued[id] = is_wanted;
    }

    add_worker(s, .id = 1, .total.millicores = CORES(ACCOUNTS));
    for (uint64_t id = 1; id <= ACCOUNTS; id++) {
        if (is_queued[id])
            assert_starts(s, id);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {story(no_task_that_fits_is_missed_among_opposed_offers),
                                       story(new_accounts_go_by_age_however_they_came_and_went)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
