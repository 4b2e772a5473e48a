/* Different handles share nothing. ThreadSanitizer gives this test its teeth. */
#include "support/story.h"

#include <pthread.h>
#include <stdio.h>

enum {
    TASKS = 2000
};

/* cmocka's assertions are for the main thread alone, so a thread only takes notes. */
struct notes {
    uint64_t first_id;
    size_t refused_calls, done;
    uint64_t order_hash;
    char last_error[LSCHED_MESSAGE_SIZE];
};

static void note(struct notes *notes, lsched_status status)
{
    notes->refused_calls += status != LSCHED_OK;
}

static void fill(lsched *s, struct notes *notes)
{
    const char *const labels[] = {"ssd"};

    note(notes, lsched_account_add(s, ACCOUNT(.name = "ana", .limit.max_running = 3)));
    note(notes, lsched_worker_add(s, WORKER(.id = 1, .total.millicores = CORES(8), .labels = labels,
                                            .label_count = 1)));
    for (uint64_t i = 0; i < TASKS; i++)
        note(notes, lsched_task_submit(s, TASK(.id = notes->first_id + i,
                                               .account = i % 2 == 0 ? "ana" : NULL,
                                               .request.millicores = CORES(1 + (int64_t)i % 4),
                                               .labels = labels, .label_count = i % 3 == 0)));
}

static void run_to_the_end(lsched *s, struct notes *notes)
{
    lsched_assignment batch[8];
    char why[LSCHED_MESSAGE_SIZE];
    size_t count;

    while (lsched_next_many(s, batch, sizeof *batch, 8, &count) == LSCHED_OK) {
        note(notes, lsched_task_explain(s, notes->first_id + TASKS - 1, why, sizeof why));
        note(notes, lsched_set_time(s, SECONDS((int64_t)notes->done)));
        for (const lsched_assignment *each = batch; each < batch + count; each++) {
            note(notes, lsched_task_finished(s, each->task, each->token, 0));
            note(notes, lsched_task_retrieved(s, each->task, each->token));
            notes->order_hash = notes->order_hash * 31 + each->task - notes->first_id;
            notes->done++;
        }
    }
}

static void *manage(void *argument)
{
    struct notes *notes = argument;
    lsched *s;

    note(notes, lsched_create(NULL, &s, NULL));
    fill(s, notes);
    run_to_the_end(s, notes);
    note(notes, lsched_audit(s));
    lsched_task_submit(s, TASK(.id = notes->first_id));
    snprintf(notes->last_error, sizeof notes->last_error, "%s", lsched_last_error(s));
    lsched_destroy(s);
    return NULL;
}

static void two_schedulers_on_two_threads_do_not_meet(void **state)
{
    struct notes alone = {.first_id = 1}, notes[2] = {{.first_id = 11111}, {.first_id = 22222}};
    pthread_t threads[2];

    (void)state;
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, manage, &notes[i]), 0);
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);

    manage(&alone);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(notes[i].refused_calls, 0);
        assert_int_equal(notes[i].done, TASKS);
        assert_int_equal(notes[i].order_hash, alone.order_hash);
        assert_contains(notes[i].last_error, i == 0 ? "11111" : "22222");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(two_schedulers_on_two_threads_do_not_meet)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
