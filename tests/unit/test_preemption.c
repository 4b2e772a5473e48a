/* Tasks that give way to those of a higher QOS. */
#include "support/story.h"

#define VICTIM(id) (UINT64_C(1) << (id))

static lsched *open_with_workers(void **state, uint64_t count, int64_t cores)
{
    lsched *s = open_scheduler(state, NULL);

    for (uint64_t id = 1; id <= count; id++)
        add_worker(s, .id = id, .total = {.millicores = CORES(cores), .memory_bytes = GIB(64)});
    add_qos(s, .name = "scavenger", .priority = -10, .flags = LSCHED_QOS_PREEMPTIBLE);
    return s;
}

/* Starts at the second of its id, so a higher id has done less work. */
#define scavenge(s, task, ...)                                                                     \
    do {                                                                                           \
        at_second(s, (int64_t)(task));                                                             \
        submit(s, .id = task, .qos = "scavenger", __VA_ARGS__);                                    \
        assert_starts(s, task);                                                                    \
    } while (0)

/* Those that the next round preempts for a task, as bits by id. */
static uint64_t victims_for(lsched *s, uint64_t id)
{
    uint64_t victims = 0;

    assert_nothing_starts(s);
    for (lsched_event event; (event = take_event(s)).kind != 0; victims |= VICTIM(event.task)) {
        lsched_task_info victim = task_info(s, event.task);
        assert_int_equal(event.kind, LSCHED_EVENT_PREEMPT);
        assert_true(event.other_task == id && event.token == victim.token &&
                    event.worker == victim.worker);
        assert_true(victim.flags & LSCHED_TASK_FLAG_PREEMPTED);
    }
    return victims;
}

static void stop(lsched *s, uint64_t id)
{
    assert_ok(lsched_task_stopped(s, id, token_of(s, id)));
}

static void nothing_is_preempted_unless_asked_for(void **state)
{
    lsched *s = open_with_workers(state, 1, 1);

    add_qos(s, .name = "urgent", .priority = 10);
    submit(s, .id = 1);
    assert_starts(s, 1);
    submit(s, .id = 2, .qos = "urgent");
    assert_int_equal(victims_for(s, 2), 0);
}

static void the_room_goes_to_the_task_once_the_host_reports(void **state)
{
    lsched *s = open_with_workers(state, 1, 2);

    scavenge(s, 1, .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES);
    scavenge(s, 2, .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES);
    submit(s, .id = 9, .request.millicores = CORES(2));
    assert_int_equal(victims_for(s, 9), VICTIM(1) | VICTIM(2));
    assert_int_equal(worker_info(s, 1).used.millicores, CORES(2));
    assert_says(s, 9, "task 9 waits for preempted tasks to stop, and then starts on worker 1");

    stop(s, 1);
    submit(s, .id = 10, .priority = 5);
    assert_int_equal(victims_for(s, 9), 0);
    assert_ok(lsched_task_requeue(s, 2, token_of(s, 2), NULL));
    assert_starts(s, 9);
    for (uint64_t id = 1; id <= 2; id++) {
        assert_state(s, id, QUEUED);
        assert_true(task_info(s, id).failures + task_info(s, id).losses + task_info(s, id).flags ==
                    0);
    }
}

static void the_fewest_victims_are_taken_and_then_the_least_work(void **state)
{
    lsched *s = open_with_workers(state, 1, 6);

    scavenge(s, 1, .request.millicores = CORES(2));
    scavenge(s, 2, .request.millicores = CORES(2));
    scavenge(s, 3, .request.millicores = CORES(1));
    scavenge(s, 4, .request.millicores = CORES(1));
    submit(s, .id = 8, .request.millicores = CORES(2));
    assert_int_equal(victims_for(s, 8), VICTIM(2));
    submit(s, .id = 9);
    assert_int_equal(victims_for(s, 9), VICTIM(4));
}

/* Taking the one that makes up most first, 3, needs three in all. */
static void up_to_16_candidates_are_searched_exactly(void **state)
{
    for (uint64_t count = 16; count <= 17; count++) {
        lsched *s = open_with_workers(state, 0, 0);

        add_worker(s, .id = 1, .total = {.millicores = CORES(20), .memory_bytes = GIB(20)});
        scavenge(s, 1, .request = {.millicores = CORES(9), .memory_bytes = GIB(1)});
        scavenge(s, 2, .request = {.millicores = CORES(1), .memory_bytes = GIB(9)});
        scavenge(s, 3, .request = {.millicores = CORES(6), .memory_bytes = GIB(6)});
        scavenge(s, 4, .request = {.millicores = CORES(4), .memory_bytes = GIB(2)});
        scavenge(s, 5, .request = {.stated = LSCHED_STATED_CORES, .memory_bytes = GIB(2)});
        for (uint64_t id = 6; id <= count; id++)
            scavenge(s, id, .request.stated = LSCHED_STATED_CORES);
        submit(s, .id = 50, .request = {.millicores = CORES(10), .memory_bytes = GIB(10)});
        assert_int_equal(victims_for(s, 50),
                         count == 16 ? VICTIM(1) | VICTIM(2) : VICTIM(3) | VICTIM(4) | VICTIM(5));
    }
}

static void the_cheapest_of_the_16_latest_workers_is_chosen(void **state)
{
    for (uint64_t count = 16; count <= 17; count++) {
        lsched *s = open_with_workers(state, count, 2);

        scavenge(s, 1, .worker = 1, .request.millicores = CORES(2));
        for (uint64_t id = 4; id < 2 * count + 2; id++)
            scavenge(s, id, .worker = id / 2);
        submit(s, .id = 50, .request.millicores = CORES(2));
        assert_int_equal(victims_for(s, 50), count == 16 ? VICTIM(1) : VICTIM(34) | VICTIM(35));
    }
}

static void none_is_preempted_for_a_task_that_still_could_not_start(void **state)
{
    lsched *s = open_with_workers(state, 1, 3);

    add_account(s, .name = "ana", .limit.max_running = 1);
    add_data(s, .id = 1, .flags = 0, .bytes = 1);
    scavenge(s, 1, .request.millicores = CORES(2));
    submit(s, .id = 2, .account = "ana");
    assert_starts(s, 2);
    submit(s, .id = 3, .request.millicores = CORES(3));
    submit(s, .id = 4, .account = "ana");
    submit(s, .id = 5, .flags = LSCHED_TASK_FLAG_HELD);
    submit(s, .id = 6, .slot = "a");
    submit(s, .id = 7, INPUTS(1));
    submit(s, .id = 8, .qos = "scavenger", .priority = 99);
    assert_int_equal(victims_for(s, 0), 0);
    assert_ok(lsched_worker_pause(s, 1, "a", 0));
    submit(s, .id = 9, .priority = 1);
    assert_int_equal(victims_for(s, 0), 0);
    assert_ok(lsched_worker_unpause(s, 1, "a"));
    assert_int_equal(victims_for(s, 9), VICTIM(1));
}

static void free_room_is_used_before_any_victim(void **state)
{
    lsched *s = open_with_workers(state, 2, 1);

    scavenge(s, 1, .worker = 1);
    submit(s, .id = 2, .preferred = IDS(1), .preferred_count = 1);
    assert_starts_on(s, 2, 2);
    assert_int_equal(victims_for(s, 0), 0);
}

static void room_in_a_limit_is_made_too(void **state)
{
    lsched *s = open_with_workers(state, 2, 4);

    add_account(s, .name = "ana", .limit.max_running = 2);
    scavenge(s, 1, .account = "ana");
    scavenge(s, 2, .account = "ana");
    scavenge(s, 3, .account = NULL);
    submit(s, .id = 9, .account = "ana", .worker = 2);
    assert_int_equal(victims_for(s, 9), VICTIM(2));
    stop(s, 2);
    assert_starts_on(s, 9, 2);
    assert_nothing_starts(s);
}

static void a_least_run_time_is_kept(void **state)
{
    lsched *s = open_with_workers(state, 1, 1);

    assert_ok(lsched_qos_update(s, QOS(.name = "scavenger", .min_run_time_ns = SECONDS(60)),
                                LSCHED_QOS_SET_MIN_RUN_TIME));
    scavenge(s, 1, .worker = 1);
    submit(s, .id = 9);
    assert_int_equal(victims_for(s, 9), 0);
    assert_int_equal(task_info(s, 1).flags, 0);
    assert_int_equal(lsched_next_deadline(s), SECONDS(61));
    at_second(s, 61);
    assert_int_equal(task_info(s, 1).flags, LSCHED_TASK_FLAG_PREEMPTIBLE);
    assert_int_equal(victims_for(s, 9), VICTIM(1));
}

static void the_host_can_mark_one_attempt_either_way(void **state)
{
    lsched *s = open_with_workers(state, 1, 2);

    add_qos(s, .name = "libraries", .priority = -1);
    scavenge(s, 1, .worker = 1);
    submit(s, .id = 2, .qos = "libraries");
    assert_starts(s, 2);
    assert_ok(lsched_task_set_preemptible(s, 1, token_of(s, 1), 0));
    submit(s, .id = 9);
    assert_int_equal(victims_for(s, 9), 0);
    assert_ok(lsched_task_set_preemptible(s, 2, token_of(s, 2), 1));
    assert_int_equal(victims_for(s, 9), VICTIM(2));

    stop(s, 2);
    assert_starts(s, 9);
    finish(s, 9);
    assert_starts(s, 2);
    assert_int_equal(task_info(s, 2).flags, 0); /* The mark went with the attempt. */
}

static void a_victim_may_finish_be_cancelled_or_be_lost(void **state)
{
    lsched *s = open_with_workers(state, 1, 3);

    for (uint64_t id = 1; id <= 3; id++)
        scavenge(s, id, .flags = LSCHED_TASK_FLAG_NO_LOSS_RETRIES);
    submit(s, .id = 9, .request.millicores = CORES(3));
    assert_int_equal(victims_for(s, 9), VICTIM(1) | VICTIM(2) | VICTIM(3));
    finish_and_retrieve(s, 1);
    assert_state(s, 1, DONE);
    assert_ok(lsched_task_cancel(s, 2));
    stop(s, 2);
    assert_state(s, 2, CANCELLED);
    assert_ok(lsched_worker_remove(s, 1));
    assert_state(s, 3, QUEUED);
    assert_int_equal(reasons_of(s, 9), BY(NO_MATCHING_WORKER));
}

static void a_victim_serves_the_next_task_if_the_first_is_cancelled(void **state)
{
    lsched *s = open_with_workers(state, 1, 2);

    scavenge(s, 1, .worker = 1);
    scavenge(s, 2, .worker = 1);
    submit(s, .id = 8);
    assert_int_equal(victims_for(s, 8), VICTIM(2));
    assert_ok(lsched_task_cancel(s, 8));
    submit(s, .id = 9);
    assert_int_equal(victims_for(s, 9), 0);
    stop(s, 2);
    assert_starts(s, 9);
}

/* Worker 3 has a core for it and no disk for its input, so it is set aside until a worker changes.
 */
static void a_task_that_loses_its_promise_preempts_elsewhere(void **state)
{
    lsched *s = open_with_workers(state, 2, 1);

    add_data(s, .id = 1, .bytes = GIB(1));
    for (uint64_t id = 1; id <= 2; id++) {
        scavenge(s, id, .worker = id);
        assert_ok(lsched_data_add_replica(s, 1, id));
    }
    submit(s, .id = 9, INPUTS(1));
    assert_int_equal(victims_for(s, 9), VICTIM(2));
    add_worker(s, .id = 3, .total.millicores = CORES(1));
    assert_int_equal(victims_for(s, 9), 0);
    assert_ok(lsched_worker_drain(s, 2));
    assert_int_equal(victims_for(s, 9), VICTIM(1));
}

static void bad_preemptions_are_refused(void **state)
{
    lsched *s = open_with_workers(state, 1, 1);

    assert_refused(s, lsched_qos_add(s, QOS(.name = "a", .min_run_time_ns = -1)), INVALID,
                   "min_run_time_ns");
    scavenge(s, 1, .worker = 1);
    uint64_t token = token_of(s, 1);
    assert_refused(s, lsched_task_stopped(s, 1, token), STATE, "ASSIGNED");
    finish_and_retrieve(s, 1);
    assert_refused(s, lsched_task_set_preemptible(s, 1, token, 1), STALE, "task 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(nothing_is_preempted_unless_asked_for),
        story(the_room_goes_to_the_task_once_the_host_reports),
        story(the_fewest_victims_are_taken_and_then_the_least_work),
        story(up_to_16_candidates_are_searched_exactly),
        story(the_cheapest_of_the_16_latest_workers_is_chosen),
        story(none_is_preempted_for_a_task_that_still_could_not_start),
        story(free_room_is_used_before_any_victim),
        story(room_in_a_limit_is_made_too),
        story(a_least_run_time_is_kept),
        story(the_host_can_mark_one_attempt_either_way),
        story(a_victim_may_finish_be_cancelled_or_be_lost),
        story(a_victim_serves_the_next_task_if_the_first_is_cancelled),
        story(a_task_that_loses_its_promise_preempts_elsewhere),
        story(bad_preemptions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
