#include "snapshot/busy.h"

#define LIST(type, ...) ((const type[]){__VA_ARGS__})
#define LICENCES(count) .request.named[0] = (count)

static void set_up(lsched *s)
{
    assert_ok(lsched_resource_define(s, "licences", LSCHED_RESOURCE_FLAG_SHARED, NULL));
    assert_ok(lsched_resource_define(s, "fpga", 0, NULL));
    assert_ok(lsched_resource_set_total(s, LSCHED_RESOURCE_NAMED, 4));
    assert_ok(lsched_resource_set_weight(s, LSCHED_RESOURCE_GPUS, GPUS(1), CORES(8)));
    add_qos(s, .name = "spot", .priority = -1, .flags = LSCHED_QOS_PREEMPTIBLE,
            .min_run_time_ns = SECONDS(60), .usage_factor_milli = 250);
    add_qos(s, .name = "gpu", .limit.resources.milligpus = GPUS(3), .per_account.max_running = 2,
            .max_time_limit_ns = LSCHED_DAY, .max_request.millicores = CORES(4));
    assert_ok(lsched_qos_set_defaults(s, NULL, "gpu"));
    add_account(s, .name = "ana", .shares = 3);
    add_account(s, .name = "lab", .limit.max_queued = 100);
    assert_ok(lsched_account_update(s, ACCOUNT(.name = "ana", .parent = "lab"),
                                    LSCHED_ACCOUNT_SET_PARENT));
    assert_ok(lsched_category_add(s, SIZED(lsched_category_spec, .name = "align",
                                           .flags = LSCHED_CATEGORY_LEARN,
                                           .request.memory_bytes = GIB(8))));

    add_worker(s, .id = LARGE_WORKER, .total = {CORES(8), GIB(64), GIB(100), .named[1] = 1},
               .labels = LIST(char *, "large", "ssd"), .label_count = 2);
    add_worker(s, .id = GPU_WORKER,
               .total = {.millicores = CORES(8),
                         .memory_bytes = GIB(32),
                         .disk_bytes = GIB(100),
                         .milligpus = GPUS(2)},
               .outside.millicores = CORES(1), .end_ns = 7 * LSCHED_DAY);
    add_worker(s, .id = SPOT_WORKER, .total.millicores = CORES(2), .max_unretrieved = 3);
    add_worker(s, .id = CLUSTER, .flags = LSCHED_WORKER_BATCH_QUEUE, .total.millicores = CORES(99));
    add_worker(s, .id = DRAINED_WORKER, .flags = LSCHED_WORKER_DRAINING);
    assert_ok(lsched_worker_set_slots(s, GPU_WORKER, "model", 2, 0));
    assert_ok(lsched_data_add(s, SIZED(lsched_data_spec, .id = 1, .bytes = GIB(10))));
    assert_ok(lsched_data_add(s, SIZED(lsched_data_spec, .id = 2, .bytes = GIB(1))));
    assert_ok(lsched_data_add(s, SIZED(lsched_data_spec, .id = 3, .flags = LSCHED_DATA_TEMPORARY)));
    assert_ok(lsched_data_add_replica(s, 2, GPU_WORKER));
}

#define run(s, task, ...)                                                                          \
    do {                                                                                           \
        submit(s, .id = (task), __VA_ARGS__);                                                      \
        assert_starts(s, task);                                                                    \
    } while (0)

static void end_some_tasks(lsched *s)
{
    run(s, DONE_TASK, .category = "align", .account = "ana", .worker = LARGE_WORKER);
    run(s, FAILED_TASK, .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES, .worker = LARGE_WORKER);
    submit(s, .id = CANCELLED_TASK);
    assert_ok(lsched_task_cancel(s, CANCELLED_TASK));
    at_second(s, 1100);
    assert_ok(lsched_task_measured(s, DONE_TASK, token_of(s, DONE_TASK),
                                   &(lsched_resources){.memory_bytes = GIB(2)}));
    finish_and_retrieve(s, DONE_TASK);
    assert_ok(lsched_task_requeue(s, FAILED_TASK, token_of(s, FAILED_TASK), NULL));
}

static void start_some_tasks(lsched *s)
{
    run(s, RUNNING_TASK, .request.millicores = CORES(4), .time_limit_ns = LSCHED_HOUR,
        .labels = LIST(char *, "ssd"), .label_count = 1, .account = "ana");
    assert_ok(lsched_task_started(s, RUNNING_TASK, token_of(s, RUNNING_TASK)));
    run(s, UNRETRIEVED_TASK, .worker = LARGE_WORKER);
    finish_with_disk(s, UNRETRIEVED_TASK, GIB(5));
    submit(s, .id = WIDE_TASK, .request.millicores = CORES(8), .worker = LARGE_WORKER);
    run(s, OVERTAKER, .time_limit_ns = SECONDS(600), .worker = LARGE_WORKER);
    run(s, GPU_TASK, .request.milligpus = 500, .slot = "model", .inputs = LIST(uint64_t, 1),
        .input_count = 1, .local_inputs = LIST(uint64_t, 2), .local_input_count = 1);
    run(s, VICTIM, .qos = "spot", .request.millicores = CORES(2), .worker = SPOT_WORKER);
    at_second(s, 1200);
    submit(s, .id = URGENT_TASK, .worker = SPOT_WORKER);
    run(s, CANCELLING_TASK, .qos = "spot", .worker = CLUSTER);
    assert_ok(lsched_task_cancel(s, CANCELLING_TASK));
    run(s, PENDING_TASK, .worker = CLUSTER, .time_limit_ns = LSCHED_HOUR);
}

static void queue_some_tasks(lsched *s)
{
    run(s, RETRIED_TASK, .category = "align", .worker = GPU_WORKER, .failure_retries = 7);
    assert_ok(lsched_task_requeue(s, RETRIED_TASK, token_of(s, RETRIED_TASK),
                                  REQUEUE(.delay_ns = SECONDS(30))));
    run(s, DECLINED_TASK, .worker = GPU_WORKER, .min_memory_bytes = GIB(1));
    assert_ok(lsched_task_decline(s, DECLINED_TASK, token_of(s, DECLINED_TASK), SECONDS(45)));
    submit(s, .id = DEPENDENT_TASK, .dependencies = LIST(uint64_t, RUNNING_TASK, DONE_TASK),
           .dependency_count = 2, .preferred = LIST(uint64_t, CLUSTER), .preferred_count = 1);
    submit(s, .id = STARVED_TASK, .inputs = LIST(uint64_t, 3), .input_count = 1,
           .not_after_ns = SECONDS(1300));
    submit(s, .id = HELD_TASK, .flags = LSCHED_TASK_FLAG_HELD | LSCHED_TASK_FLAG_EXCLUSIVE,
           .priority = -7, .request.named[1] = 1, .any_labels = LIST(char *, "large", "new"),
           .any_label_count = 2, .min_worker_life_ns = LSCHED_HOUR);
    run(s, LICENSED_TASK, LICENCES(2), .worker = CLUSTER);
    submit(s, .id = GREEDY_TASK, LICENCES(3), .worker = CLUSTER);
    run(s, LATE_TASK, LICENCES(1), .worker = CLUSTER);
    assert_ok(lsched_worker_pause(s, DRAINED_WORKER, "upgrade", SECONDS(5000)));
}

lsched *make_busy_scheduler(const lsched_allocator *allocator)
{
    lsched *s;

    assert_ok(lsched_create(OPTIONS(.now_ns = SECONDS(1000), .half_life_ns = LSCHED_HOUR,
                                    .first_token = 501, .allocator = allocator),
                            &s, NULL));
    set_up(s);
    end_some_tasks(s);
    start_some_tasks(s);
    queue_some_tasks(s);
    assert_nothing_starts(s);
    return s;
}
