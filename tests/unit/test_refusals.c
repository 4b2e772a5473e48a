/* Calls that are well formed but do not apply: each has its own status, and changes nothing. */
#include "support/story.h"

#include <stdio.h>

static void unknown_ids_and_names_are_quoted(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    const uint64_t unknown[] = {77};
    lsched_usage usage = {.size = sizeof usage};
    lsched_load load;
    uint32_t resource;
    size_t count;
    char text[8];

    submit(s, .id = 1);
    add_account(s, .name = "ana");
#define assert_no_task(call) assert_refused(s, call, NOT_FOUND, "task 77")
    assert_no_task(lsched_task_get(s, 77, SIZED(lsched_task_info, .id = 0)));
    assert_no_task(lsched_task_why(s, 77, NULL, 0, 0, &count));
    assert_no_task(lsched_task_explain(s, 77, text, sizeof text));
    assert_no_task(
        lsched_task_submit(s, TASK(.id = 77, .dependencies = unknown, .dependency_count = 1)));

#define assert_no_worker(call) assert_refused(s, call, NOT_FOUND, "no worker 77")
    assert_no_worker(lsched_worker_update(s, WORKER(.id = 77), LSCHED_WORKER_SET_END));
    assert_no_worker(lsched_worker_drain(s, 77));
    assert_no_worker(lsched_worker_resume(s, 77));
    assert_no_worker(lsched_worker_remove(s, 77));
    assert_no_worker(lsched_worker_get(s, 77, SIZED(lsched_worker_info, .id = 0)));
    assert_no_worker(lsched_task_list(s, FILTER(.worker = 77), NULL, 0, &count));

#define assert_no_qos(call) assert_refused(s, call, UNKNOWN_QOS, "no QOS \"typo\"")
    assert_no_qos(lsched_task_submit(s, TASK(.id = 2, .qos = "typo")));
    assert_no_qos(lsched_task_update(s, TASK(.id = 1, .qos = "typo"), LSCHED_TASK_SET_QOS));
    assert_no_qos(lsched_task_list(s, FILTER(.qos = "typo"), NULL, 0, &count));
    assert_no_qos(lsched_qos_update(s, QOS(.name = "typo"), LSCHED_QOS_SET_LIMIT));
    assert_no_qos(lsched_qos_remove(s, "typo"));
    assert_no_qos(lsched_qos_set_defaults(s, "typo", NULL));
    assert_no_qos(lsched_qos_set_defaults(s, NULL, "typo"));
    assert_no_qos(lsched_qos_get(s, "typo", SIZED(lsched_qos_info, .flags = 0)));
    assert_no_qos(lsched_qos_get_account_load(s, "typo", NULL, &load));
    assert_no_qos(lsched_qos_get_usage(s, "typo", &usage));
    assert_no_qos(lsched_qos_set_usage(s, "typo", &usage));

#define assert_no_account(call) assert_refused(s, call, UNKNOWN_ACCOUNT, "no account \"Ana\"")
    assert_no_account(lsched_task_submit(s, TASK(.id = 2, .account = "Ana")));
    assert_no_account(
        lsched_task_update(s, TASK(.id = 1, .account = "Ana"), LSCHED_TASK_SET_ACCOUNT));
    assert_no_account(lsched_task_list(s, FILTER(.account = "Ana"), NULL, 0, &count));
    assert_no_account(lsched_account_add(s, ACCOUNT(.name = "ben", .parent = "Ana")));
    assert_no_account(lsched_account_update(s, ACCOUNT(.name = "Ana"), LSCHED_ACCOUNT_SET_SHARES));
    assert_no_account(lsched_account_update(s, ACCOUNT(.name = "ana", .parent = "Ana"),
                                            LSCHED_ACCOUNT_SET_PARENT));
    assert_no_account(lsched_account_remove(s, "Ana"));
    assert_no_account(lsched_account_get(s, "Ana", SIZED(lsched_account_info, .shares = 0)));
    assert_no_account(lsched_qos_get_account_load(s, NULL, "Ana", &load));
    assert_no_account(lsched_account_get_usage(s, "Ana", &usage));
    assert_no_account(lsched_account_set_usage(s, "Ana", &usage));

    assert_refused(s, lsched_resource_find(s, "typo", &resource), NOT_FOUND, "\"typo\"");
    assert_refused(s, lsched_resource_set_total(s, 77, 1), NOT_FOUND, "77");
    assert_refused(s, lsched_resource_set_weight(s, 77, 1, 1), NOT_FOUND, "77");
}

static void an_id_or_name_is_taken_once(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    submit(s, .id = 7);
    add_worker(s, .id = 7);
    add_qos(s, .name = "lab");
    add_account(s, .name = "lab");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 7, .priority = 1)), EXISTS, "task 7");
    assert_refused(s, lsched_worker_add(s, WORKER(.id = 7, .end_ns = 1)), EXISTS, "worker 7");
    assert_refused(s, lsched_qos_add(s, QOS(.name = "lab")), EXISTS, "QOS \"lab\"");
    assert_refused(s, lsched_account_add(s, ACCOUNT(.name = "lab", .parent = "lab")), EXISTS,
                   "account \"lab\"");
    assert_refused(s, lsched_resource_define(s, "cores", 0, NULL), EXISTS, "\"cores\"");
}

enum call {
    UPDATE,
    HOLD,
    RELEASE,
    CANCEL,
    FORGET,
    START,
    FINISH,
    RETRIEVE,
    UNDO,
    REQUEUE,
    FAIL,
    STOP,
    CALLS
};

static lsched_status make_call(lsched *s, enum call call, uint64_t id, uint64_t token)
{
    switch (call) {
    case UPDATE:
        return lsched_task_update(s, TASK(.id = id), LSCHED_TASK_SET_REQUEST);
    case HOLD:
        return lsched_task_hold(s, id);
    case RELEASE:
        return lsched_task_release(s, id);
    case CANCEL:
        return lsched_task_cancel(s, id);
    case FORGET:
        return lsched_task_forget(s, id);
    case START:
        return lsched_task_started(s, id, token);
    case FINISH:
        return lsched_task_finished(s, id, token, 0);
    case RETRIEVE:
        return lsched_task_retrieved(s, id, token);
    case UNDO:
        return lsched_task_undo(s, id, token);
    case REQUEUE:
        return lsched_task_requeue(s, id, token, NULL);
    case FAIL:
        return lsched_task_failed(s, id, token);
    default:
        return lsched_task_stopped(s, id, token);
    }
}

/* A state, the calls that lead there from ASSIGNED, and what each call then gives: `+` success,
 * `-` the wrong state, `s` a stale token. */
static const struct row {
    uint32_t state;
    size_t steps;
    enum call path[2];
    const char *outcomes;
} rows[] = {
    {LSCHED_TASK_QUEUED, 1, {UNDO}, "++++-sssssss"},
    {LSCHED_TASK_ASSIGNED, 0, {CALLS}, "---+-++-+++-"},
    {LSCHED_TASK_RUNNING, 1, {START}, "---+-s+--++-"},
    {LSCHED_TASK_WAITING_RETRIEVAL, 1, {FINISH}, "---+-ss+-++-"},
    {LSCHED_TASK_CANCELLING, 1, {CANCEL}, "---+-s+-++++"},
    {LSCHED_TASK_DONE, 2, {FINISH, RETRIEVE}, "----+sssssss"},
    {LSCHED_TASK_FAILED, 1, {FAIL}, "----+sssssss"},
    {LSCHED_TASK_CANCELLED, 2, {CANCEL, STOP}, "----+sssssss"},
};

static void try_call(void **state, const struct row *row, enum call call)
{
    lsched *s = open_scheduler(state, NULL);
    char part[64];

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    submit(s, .id = 7);
    uint64_t token = start_next(s).token;
    for (size_t i = 0; i < row->steps; i++)
        assert_ok(make_call(s, row->path[i], 7, token));
    snprintf(part, sizeof part, "task 7 is %s", lsched_state_name(row->state));

    assert_refused(s, make_call(s, call, 77, 77), NOT_FOUND, "no task 77");
    if (call >= START) {
        assert_refused(s, make_call(s, call, 77, token), STALE, "no task 77");
        assert_refused(s, make_call(s, call, 7, 77), STALE, "token 77");
    }
    if (row->outcomes[call] == '-')
        assert_refused(s, make_call(s, call, 7, token), STATE, part);
    else if (row->outcomes[call] == 's')
        assert_refused(s, make_call(s, call, 7, token), STALE, part);
    else
        assert_ok(make_call(s, call, 7, token));
}

static void each_state_allows_only_its_own_calls(void **state)
{
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        for (enum call call = UPDATE; call < CALLS; call++)
            try_call(state, &rows[row], call);
    }
}

static void a_full_queue_means_try_later_and_a_closed_one_never(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    add_account(s, .name = "ana", .limit.max_queued = 1);
    add_qos(s, .name = "closed", .limit.flags = LSCHED_LIMIT_NO_QUEUED);
    submit(s, .id = 1, .account = "ana");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 2, .account = "ana")), QUEUE_FULL,
                   "task 2 cannot join the queue: account \"ana\" has 1 queued and allows 1");
    assert_refused(s, lsched_task_submit(s, TASK(.id = 2, .account = "ana", .qos = "closed")),
                   NEVER, "QOS \"closed\"");
    assert_true(lsched_status_is_temporary(LSCHED_E_QUEUE_FULL));
    assert_false(lsched_status_is_temporary(LSCHED_E_NEVER));

    assert_starts(s, 1);
    submit(s, .id = 2, .account = "ana");
    assert_ok(lsched_task_requeue(s, 1, token_of(s, 1), NULL));
    assert_int_equal(account_info(s, "ana").load.queued, 2);
}

static void a_qos_that_denies_refuses_what_could_never_run(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    const lsched_resources large = {.millicores = CORES(4)};
    const char *why = "needs 4 cores; QOS \"small\" allows at most 2";

    add_worker(s, .id = 1, .total.millicores = CORES(1));
    add_qos(s, .name = "small", .flags = LSCHED_QOS_DENY_ON_LIMIT,
            .limit.resources.millicores = CORES(2));
    submit_copies(s, 2, TASK(.id = 1, .qos = "small"));
    assert_starts(s, 1);
    assert_refused(s, lsched_task_submit(s, TASK(.id = 3, .qos = "small", .request = large)), NEVER,
                   why);
    assert_refused(s,
                   lsched_task_update(s, TASK(.id = 2, .request = large), LSCHED_TASK_SET_REQUEST),
                   NEVER, why);
    assert_refused(s, lsched_task_requeue(s, 1, token_of(s, 1), REQUEUE(.request = large)), NEVER,
                   why);

    assert_ok(lsched_qos_update(s, QOS(.name = "small"), LSCHED_QOS_SET_DENY_ON_LIMIT));
    submit(s, .id = 3, .qos = "small", .request = large);
    assert_int_equal(reasons_of(s, 3), BY(TOO_LARGE));
}

static void an_account_cannot_go_under_itself(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_account(s, .name = "lab");
    add_account(s, .name = "ana", .parent = "lab");
    assert_refused(
        s, lsched_account_update(s, ACCOUNT(.name = "lab", .parent = "ana", .shares = 2), 0x7),
        CYCLE, "under \"ana\", account \"lab\"");
    assert_refused(s, lsched_account_update(s, ACCOUNT(.name = "lab", .parent = "lab"), 0x7), CYCLE,
                   "its own ancestor");
}

static void what_is_in_use_is_removed_only_later(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    add_qos(s, .name = "gpu");
    add_account(s, .name = "lab");
    add_account(s, .name = "ana", .parent = "lab");
    submit(s, .id = 1, .qos = "gpu", .account = "ana");
    assert_refused(s, lsched_qos_remove(s, "gpu"), IN_USE, "\"gpu\" has tasks");
    assert_refused(s, lsched_account_remove(s, "ana"), IN_USE, "\"ana\" has tasks");
    assert_refused(s, lsched_account_remove(s, "lab"), IN_USE, "\"lab\" has accounts");
    assert_true(lsched_status_is_temporary(LSCHED_E_IN_USE));

    assert_ok(lsched_task_cancel(s, 1));
    assert_ok(lsched_qos_set_defaults(s, NULL, "gpu"));
    assert_refused(s, lsched_qos_remove(s, "gpu"), IN_USE, "\"gpu\" is a default");
    assert_ok(lsched_qos_set_defaults(s, NULL, NULL));
    assert_ok(lsched_qos_remove(s, "gpu"));
    assert_ok(lsched_account_remove(s, "ana"));
    assert_ok(lsched_account_remove(s, "lab"));
}

static void what_is_built_in_stays(void **state)
{
    lsched *s = open_scheduler(state, NULL);

    assert_refused(s, lsched_qos_remove(s, NULL), INVALID, "built-in QOS");
    assert_refused(s, lsched_account_remove(s, ""), INVALID, "root account");
    assert_refused(s, lsched_account_update(s, ACCOUNT(.shares = 2), LSCHED_ACCOUNT_SET_SHARES),
                   INVALID, "root account");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(unknown_ids_and_names_are_quoted),
        story(an_id_or_name_is_taken_once),
        story(each_state_allows_only_its_own_calls),
        story(a_full_queue_means_try_later_and_a_closed_one_never),
        story(a_qos_that_denies_refuses_what_could_never_run),
        story(an_account_cannot_go_under_itself),
        story(what_is_in_use_is_removed_only_later),
        story(what_is_built_in_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
