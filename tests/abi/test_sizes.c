/* Callers built against older and newer headers, whose structs are smaller or larger than ours.
 * Every call that takes a struct is tried with every size, each time from the same beginning. */
#include "slurm/stand_ins.h"

#include <stdlib.h>

#define STEP 8    /* No struct ends in the middle of a pointer. */
#define GROWTH 16 /* How much larger a newer caller's struct is. */
#define JUNK 0xa5
#define NOW_NS LSCHED_SECOND

static lsched *s;
static lsched_backend *local;
static lsched_driver *driver;
static lsched_assignment running;
static const char *const program[] = {"true", NULL};

/* Worker 2 takes no task, so what is on it changes no decision. */
static void add_one_of_the_rest(void)
{
    lsched_data_spec data = {.size = sizeof data, .id = 1};
    lsched_category_spec category = {.size = sizeof category, .name = "c"};

    assert_ok(lsched_data_add(s, &data));
    assert_ok(lsched_data_add_replica(s, 1, 2));
    assert_ok(lsched_category_add(s, &category));
    assert_ok(lsched_worker_pause(s, 2, "reason", 0));
    assert_ok(lsched_worker_set_slots(s, 2, "pool", 1, 0));
}

/* Task 1 runs, task 2 waits for its QOS's limit, tasks 3 and 4 can start, and an event waits. */
static void begin(void)
{
    lsched_worker_spec worker = {.size = sizeof worker, .id = 1, .total.millicores = 8000};
    lsched_qos_spec qos = {.size = sizeof qos, .name = "q", .limit.max_running = 1};
    lsched_account_spec account = {.size = sizeof account, .name = "a"};
    lsched_task_spec task = {.size = sizeof task, .account = "a"};

    assert_ok(lsched_create(NULL, &s, NULL));
    assert_ok(lsched_qos_add(s, &qos));
    assert_ok(lsched_account_add(s, &account));
    for (; worker.id <= 2; worker.id++)
        assert_ok(lsched_worker_add(s, &worker));
    assert_ok(lsched_worker_drain(s, 2));
    for (task.id = 1; task.id <= 4; task.id++) {
        task.qos = task.id <= 2 ? "q" : NULL;
        assert_ok(lsched_task_submit(s, &task));
    }
    add_one_of_the_rest();
    running.size = sizeof running;
    assert_ok(lsched_next(s, &running));
    assert_ok(lsched_set_time(s, NOW_NS));
    assert_ok(lsched_local_create(NULL, &local, NULL));
}

static void end(void)
{
    assert_ok(lsched_audit(s));
    lsched_driver_destroy(driver);
    driver = NULL;
    lsched_backend_destroy(local);
    lsched_destroy(s);
}

static lsched_status create(const lsched_options *options)
{
    lsched *made = NULL;
    lsched_status status = lsched_create(options, &made, NULL);

    lsched_destroy(made);
    return status;
}

/* Free disk differs from one call to the next, so the node is given a folder that has none. */
static lsched_status create_srun(const lsched_srun_options *options, lsched_srun_node *nodes,
                                 size_t size)
{
    lsched_backend *made = NULL;
    size_t found;

    stand_in_for_srun("export TMPDIR=/proc; echo @node 1 2 0 1024 0 n2");
    setenv("SLURM_JOB_NUM_NODES", "2", 1);

    lsched_status status = lsched_srun_create(options, &made, NULL);
    if (status == LSCHED_OK && nodes != NULL)
        status = lsched_srun_list_nodes(made, nodes, size, 2, &found);
    lsched_backend_destroy(made);
    return status;
}

static lsched_status create_backend(const lsched_local_options *for_local,
                                    const lsched_slurm_options *for_slurm)
{
    lsched_backend *made = NULL;
    lsched_status status = for_local != NULL ? lsched_local_create(for_local, &made, NULL)
                                             : lsched_slurm_create(for_slurm, &made, NULL);

    lsched_backend_destroy(made);
    return status;
}

static lsched_status next_driver_event(lsched_driver_event *event)
{
    assert_ok(lsched_driver_create(s, local, NULL, &driver, NULL));
    return lsched_driver_next(driver, 0, event);
}

static lsched_status ask_driver_why(lsched_blocker *blocker, size_t size)
{
    size_t found;

    assert_ok(lsched_driver_create(s, local, NULL, &driver, NULL));
    return lsched_driver_why(driver, 2, blocker, size, 1, &found);
}

static lsched_status start_job(const lsched_job_spec *job)
{
    lsched_driver_event event = {.size = sizeof event};

    assert_ok(next_driver_event(&event));
    while (event.kind != LSCHED_DRIVER_ASSIGNED)
        assert_ok(lsched_driver_next(driver, 0, &event));
    /* A newer caller has only this to tell which fields it may read. */
    assert_int_equal(event.assignment->size, sizeof *event.assignment);
    return lsched_driver_start(driver, event.assignment->token, job);
}

/* Pointers differ from one run to the next, so they are made equal. */
static void blur_pointer(void *it, size_t size, size_t at)
{
    void **pointer = (void **)(void *)((char *)it + at);

    if (at < size)
        *pointer = *pointer != NULL ? &driver : NULL;
}

static lsched_status next_driver_event_alike(lsched_driver_event *event, size_t size)
{
    lsched_status status = next_driver_event(event);

    for (size_t at = offsetof(lsched_driver_event, assignment);
         at < size && at < sizeof *event && status == LSCHED_OK; at += sizeof(void *))
        blur_pointer(event, size, at);
    return status;
}

static lsched_status get_task_spec_alike(lsched_task_spec *spec, size_t size)
{
    static const size_t pointers[] = {
        offsetof(lsched_task_spec, qos),       offsetof(lsched_task_spec, account),
        offsetof(lsched_task_spec, labels),    offsetof(lsched_task_spec, any_labels),
        offsetof(lsched_task_spec, preferred), offsetof(lsched_task_spec, dependencies),
        offsetof(lsched_task_spec, inputs),    offsetof(lsched_task_spec, local_inputs)};
    lsched_status status = lsched_task_get_spec(s, 2, spec);

    for (size_t i = 0; i < COUNT(pointers) && status == LSCHED_OK; i++)
        blur_pointer(spec, size, pointers[i]);
    return status;
}

static lsched_status get_worker_spec_alike(lsched_worker_spec *spec, size_t size)
{
    lsched_status status = lsched_worker_get_spec(s, 1, spec);

    if (status == LSCHED_OK)
        blur_pointer(spec, size, offsetof(lsched_worker_spec, labels));
    return status;
}

static lsched_status next_update(lsched_job_update *update)
{
    lsched_job_spec job = {.size = sizeof job, .id = 7, .argv = program};

    assert_ok(lsched_backend_submit(local, &job));
    assert_ok(lsched_backend_cancel(local, job.id));
    assert_ok(lsched_backend_wait(local, PATIENCE_NS));
    return lsched_backend_next_update(local, update);
}

/* Reads two changes as an array, or one alone if `element_size` is 0. */
static lsched_status read_feed(lsched_change *changes, size_t element_size)
{
    lsched_feed *feed;
    size_t waiting;

    assert_ok(lsched_feed_open(s, 0, &feed));
    assert_ok(lsched_task_failed(s, running.task, running.token));
    assert_ok(lsched_task_cancel(s, 3));

    lsched_status status = element_size == 0
                               ? lsched_feed_next(feed, changes)
                               : lsched_feed_peek(feed, changes, element_size, 2, &waiting);
    lsched_feed_close(feed);
    return status;
}

static void *allocate(void *context, size_t bytes)
{
    (void)context;
    return malloc(bytes);
}

static void release(void *context, void *memory)
{
    (void)context;
    free(memory);
}

static char snapshot[1024];

static size_t save_to_snapshot(void)
{
    size_t bytes;

    assert_ok(lsched_save_to_buffer(s, NULL, snapshot, sizeof snapshot, &bytes));
    assert_true(bytes <= sizeof snapshot);
    return bytes;
}

static lsched_status restore(const lsched_restore_options *options)
{
    lsched *made = NULL;
    lsched_status status = lsched_restore(snapshot, save_to_snapshot(), options, &made, NULL);

    lsched_destroy(made);
    return status;
}

static int discard(void *context, const void *bytes, size_t byte_count)
{
    (void)context, (void)bytes, (void)byte_count;
    return 0;
}

static char storage[LSCHED_SBATCH_STORAGE_SIZE];
static const char *line;
static size_t count;
static uint64_t ids[4];

/* Defines a function that passes `it`, of `size` bytes, to the library. */
#define CALL(name, expression)                                                                     \
    static lsched_status name(void *it, size_t size)                                               \
    {                                                                                              \
        (void)size;                                                                                \
        return expression;                                                                         \
    }

CALL(with_options, create(it))
CALL(with_allocator, create(&(lsched_options){.size = sizeof(lsched_options), .allocator = it}))
CALL(worker_add, lsched_worker_add(s, it))
CALL(worker_update, lsched_worker_update(s, it, LSCHED_WORKER_SET_END))
CALL(task_submit, lsched_task_submit(s, it))
CALL(task_submit_many, lsched_task_submit_many(s, it, size, 1))
CALL(task_update, lsched_task_update(s, it, LSCHED_TASK_SET_PRIORITY))
CALL(task_requeue, lsched_task_requeue(s, running.task, running.token, it))
CALL(task_list, lsched_task_list(s, it, ids, COUNT(ids), &count))
CALL(count_reasons_of,
     lsched_count_reasons(s, it, &(lsched_reason_counts){.size = sizeof(lsched_reason_counts)}))
CALL(task_adopt, lsched_task_adopt(s, it, 0))
CALL(save, lsched_save(s, it))
CALL(save_to_buffer, lsched_save_to_buffer(s, it, NULL, 0, &count))
CALL(with_restore_options, restore(it))
CALL(data_add, lsched_data_add(s, it))
CALL(category_add, lsched_category_add(s, it))
CALL(category_update, lsched_category_update(s, it, LSCHED_CATEGORY_SET_REQUEST))
CALL(workers_needed, lsched_workers_needed(s, it, ids))
CALL(qos_add, lsched_qos_add(s, it))
CALL(qos_update, lsched_qos_update(s, it, LSCHED_QOS_SET_LIMIT))
CALL(qos_set_usage, lsched_qos_set_usage(s, "q", it))
CALL(account_add, lsched_account_add(s, it))
CALL(account_update, lsched_account_update(s, it, LSCHED_ACCOUNT_SET_LIMIT))
CALL(account_set_usage, lsched_account_set_usage(s, "a", it))
CALL(local_create, create_backend(it, NULL))
CALL(srun_create, create_srun(it, NULL, 0))
CALL(srun_list_nodes, create_srun(NULL, it, size))
CALL(slurm_create, create_backend(NULL, it))
CALL(driver_create, lsched_driver_create(s, local, it, &driver, NULL))
CALL(driver_start, start_job(it))
CALL(backend_submit, lsched_backend_submit(local, it))
CALL(slurm_check, lsched_slurm_check(host.backend, it))
CALL(slurm_command_line, lsched_slurm_command_line(host.backend, it, &line))

CALL(next, lsched_next(s, it))
CALL(next_many, lsched_next_many(s, it, size, 2, &count))
CALL(next_event, lsched_next_event(s, it))
CALL(feed_next, read_feed(it, 0))
CALL(feed_peek, read_feed(it, size))
CALL(get_stats, lsched_get_stats(s, it))
CALL(task_get, lsched_task_get(s, 1, it))
CALL(task_why, lsched_task_why(s, 2, it, size, 1, &count))
CALL(driver_why, ask_driver_why(it, size))
CALL(worker_get, lsched_worker_get(s, 1, it))
CALL(get_options, lsched_get_options(s, it))
CALL(resource_get, lsched_resource_get(s, LSCHED_RESOURCE_CORES, it))
CALL(snapshot_get_info, lsched_snapshot_get_info(snapshot, save_to_snapshot(), it, NULL))
CALL(get_demand, lsched_get_demand(s, NULL, it))
CALL(count_reasons, lsched_count_reasons(s, NULL, it))
CALL(task_get_spec, get_task_spec_alike(it, size))
CALL(task_get_assignment, lsched_task_get_assignment(s, 1, it))
CALL(task_assign, lsched_task_assign(s, 3, 1, 0, it))
CALL(task_regrant,
     lsched_task_regrant(s, 1, running.token, &(lsched_resources){.millicores = 500}, it))
CALL(worker_get_spec, get_worker_spec_alike(it, size))
CALL(worker_list_pauses, lsched_worker_list_pauses(s, 2, it, size, 1, &count))
CALL(worker_list_slots, lsched_worker_list_slots(s, 2, it, size, 1, &count))
CALL(data_get, lsched_data_get(s, 1, it))
CALL(replica_list, lsched_replica_list(s, 1, 0, it, size, 1, &count))
CALL(category_get, lsched_category_get(s, "c", it))
CALL(category_list, lsched_category_list(s, it, size, 1, &count))
CALL(qos_get, lsched_qos_get(s, "q", it))
CALL(qos_list, lsched_qos_list(s, it, size, 2, &count))
CALL(qos_get_usage, lsched_qos_get_usage(s, "q", it))
CALL(account_get, lsched_account_get(s, "a", it))
CALL(account_list, lsched_account_list(s, it, size, 2, &count))
CALL(account_get_usage, lsched_account_get_usage(s, "a", it))
CALL(sbatch_parse, lsched_sbatch_parse("-c2 -qq -- x", it, storage, sizeof storage, NULL))
CALL(backend_next_update, next_update(it))
CALL(driver_next, next_driver_event_alike(it, size))
CALL(slurm_discover, lsched_slurm_discover(host.backend, 0, it))
CALL(slurm_list_jobs, lsched_slurm_list_jobs(host.backend, it, size, 2, &count))
CALL(slurm_list_earlier, lsched_slurm_list_earlier_jobs(host.backend, it, size, 2, &count))
CALL(backend_get_job, lsched_backend_get_job(host.backend, 0, it))
CALL(slurm_get_stats, lsched_slurm_get_stats(host.backend, it))

struct use {
    const char *type;
    size_t size;
    lsched_status (*call)(void *it, size_t size);
    const void *valid; /* For an input. */
    size_t elements;   /* For an output. */
};

#define STRUCT(type) #type, sizeof(type)

static const lsched_job_spec a_job = {.id = 9, .argv = program};

static const struct use inputs[] = {
    {STRUCT(lsched_options), with_options, &(lsched_options){0}, 0},
    {STRUCT(lsched_allocator), with_allocator,
     &(lsched_allocator){.allocate = allocate, .release = release}, 0},
    {STRUCT(lsched_worker_spec), worker_add, &(lsched_worker_spec){.id = 9}, 0},
    {STRUCT(lsched_worker_spec), worker_update, &(lsched_worker_spec){.id = 1}, 0},
    {STRUCT(lsched_task_spec), task_submit, &(lsched_task_spec){.id = 9}, 0},
    {STRUCT(lsched_task_spec), task_submit_many, &(lsched_task_spec){.id = 9}, 0},
    {STRUCT(lsched_task_spec), task_update, &(lsched_task_spec){.id = 2}, 0},
    {STRUCT(lsched_requeue), task_requeue, &(lsched_requeue){0}, 0},
    {STRUCT(lsched_task_filter), task_list, &(lsched_task_filter){0}, 0},
    {STRUCT(lsched_task_filter), count_reasons_of, &(lsched_task_filter){0}, 0},
    {STRUCT(lsched_assignment), task_adopt,
     &(lsched_assignment){.task = 3, .worker = 1, .token = 9}, 0},
    {STRUCT(lsched_save_options), save, &(lsched_save_options){.write = discard}, 0},
    {STRUCT(lsched_save_options), save_to_buffer, &(lsched_save_options){0}, 0},
    {STRUCT(lsched_restore_options), with_restore_options, &(lsched_restore_options){0}, 0},
    {STRUCT(lsched_data_spec), data_add, &(lsched_data_spec){.id = 9}, 0},
    {STRUCT(lsched_category_spec), category_add, &(lsched_category_spec){.name = "new"}, 0},
    {STRUCT(lsched_category_spec), category_update, &(lsched_category_spec){.name = "c"}, 0},
    {STRUCT(lsched_worker_spec), workers_needed, &(lsched_worker_spec){0}, 0},
    {STRUCT(lsched_qos_spec), qos_add, &(lsched_qos_spec){.name = "new"}, 0},
    {STRUCT(lsched_qos_spec), qos_update, &(lsched_qos_spec){.name = "q"}, 0},
    {STRUCT(lsched_usage), qos_set_usage, &(lsched_usage){0}, 0},
    {STRUCT(lsched_account_spec), account_add, &(lsched_account_spec){.name = "new"}, 0},
    {STRUCT(lsched_account_spec), account_update, &(lsched_account_spec){.name = "a"}, 0},
    {STRUCT(lsched_usage), account_set_usage, &(lsched_usage){0}, 0},
    {STRUCT(lsched_local_options), local_create, &(lsched_local_options){0}, 0},
    {STRUCT(lsched_srun_options), srun_create, &(lsched_srun_options){0}, 0},
    {STRUCT(lsched_slurm_options), slurm_create, &(lsched_slurm_options){0}, 0},
    {STRUCT(lsched_driver_options), driver_create, &(lsched_driver_options){0}, 0},
    {STRUCT(lsched_job_spec), driver_start, &a_job, 0},
    {STRUCT(lsched_job_spec), backend_submit, &a_job, 0},
    {STRUCT(lsched_job_spec), slurm_check, &a_job, 0},
    {STRUCT(lsched_job_spec), slurm_command_line, &a_job, 0},
};

static const struct use outputs[] = {
    {STRUCT(lsched_assignment), next, NULL, 1},
    {STRUCT(lsched_assignment), next_many, NULL, 2},
    {STRUCT(lsched_event), next_event, NULL, 1},
    {STRUCT(lsched_change), feed_next, NULL, 1},
    {STRUCT(lsched_change), feed_peek, NULL, 2},
    {STRUCT(lsched_stats), get_stats, NULL, 1},
    {STRUCT(lsched_task_info), task_get, NULL, 1},
    {STRUCT(lsched_blocker), task_why, NULL, 1},
    {STRUCT(lsched_blocker), driver_why, NULL, 1},
    {STRUCT(lsched_worker_info), worker_get, NULL, 1},
    {STRUCT(lsched_options), get_options, NULL, 1},
    {STRUCT(lsched_resource_info), resource_get, NULL, 1},
    {STRUCT(lsched_snapshot_info), snapshot_get_info, NULL, 1},
    {STRUCT(lsched_demand), get_demand, NULL, 1},
    {STRUCT(lsched_reason_counts), count_reasons, NULL, 1},
    {STRUCT(lsched_task_spec), task_get_spec, NULL, 1},
    {STRUCT(lsched_assignment), task_get_assignment, NULL, 1},
    {STRUCT(lsched_assignment), task_assign, NULL, 1},
    {STRUCT(lsched_assignment), task_regrant, NULL, 1},
    {STRUCT(lsched_worker_spec), worker_get_spec, NULL, 1},
    {STRUCT(lsched_pause_info), worker_list_pauses, NULL, 1},
    {STRUCT(lsched_slots_info), worker_list_slots, NULL, 1},
    {STRUCT(lsched_data_info), data_get, NULL, 1},
    {STRUCT(lsched_replica_info), replica_list, NULL, 1},
    {STRUCT(lsched_category_info), category_get, NULL, 1},
    {STRUCT(lsched_category_info), category_list, NULL, 1},
    {STRUCT(lsched_qos_info), qos_get, NULL, 1},
    {STRUCT(lsched_qos_info), qos_list, NULL, 2},
    {STRUCT(lsched_usage), qos_get_usage, NULL, 1},
    {STRUCT(lsched_account_info), account_get, NULL, 1},
    {STRUCT(lsched_account_info), account_list, NULL, 2},
    {STRUCT(lsched_usage), account_get_usage, NULL, 1},
    {STRUCT(lsched_sbatch_request), sbatch_parse, NULL, 1},
    {STRUCT(lsched_job_update), backend_next_update, NULL, 1},
    {STRUCT(lsched_driver_event), driver_next, NULL, 1},
    {STRUCT(lsched_slurm_cluster), slurm_discover, NULL, 1},
    {STRUCT(lsched_srun_node), srun_list_nodes, NULL, 2},
    {STRUCT(lsched_slurm_job), slurm_list_jobs, NULL, 2},
    {STRUCT(lsched_slurm_earlier_job), slurm_list_earlier, NULL, 2},
    {STRUCT(lsched_job_info), backend_get_job, NULL, 1},
    {STRUCT(lsched_slurm_stats), slurm_get_stats, NULL, 1},
};

/* What the caller has: its struct or array, and whatever lies after it. */
struct memory {
    _Alignas(8) unsigned char bytes[4096];
};

static lsched_status pass(const struct use *use, struct memory *memory, size_t size)
{
    uint32_t field = (uint32_t)size;

    assert_true(2 * size < sizeof memory->bytes);
    memcpy(memory->bytes, &field, sizeof field);
    begin();

    lsched_status status = use->call(memory->bytes, size);
    end();
    return status;
}

static struct memory filled_with(int byte)
{
    struct memory memory;

    memset(memory.bytes, byte, sizeof memory.bytes);
    return memory;
}

static void expect(bool holds, const struct use *use, size_t size, const char *fault)
{
    if (!holds)
        fail_msg("a %s of %zu bytes %s", use->type, size, fault);
}

static void fields_that_an_older_caller_lacks_count_as_zero(void **state)
{
    (void)state;
    for (const struct use *use = inputs; use < inputs + COUNT(inputs); use++) {
        for (size_t size = STEP; size <= use->size; size += STEP) {
            struct memory older = filled_with(JUNK), zeroed = filled_with(0);
            memcpy(older.bytes, use->valid, size);
            memcpy(zeroed.bytes, use->valid, size);

            lsched_status status = pass(use, &older, size);
            expect(status == pass(use, &zeroed, use->size), use, size, "is read beyond its end");
            expect(status == LSCHED_OK || size < use->size, use, size, "is refused");
        }
    }
}

static void a_newer_callers_fields_must_be_zero(void **state)
{
    (void)state;
    for (const struct use *use = inputs; use < inputs + COUNT(inputs); use++) {
        struct memory newer = filled_with(JUNK);
        size_t size = use->size + GROWTH;

        memset(newer.bytes, 0, size);
        memcpy(newer.bytes, use->valid, use->size);
        expect(pass(use, &newer, size) == LSCHED_OK, use, size, "is refused");
        for (size_t at = use->size; at < size; at++) {
            newer.bytes[at] = 1;
            expect(pass(use, &newer, size) == LSCHED_E_UNSUPPORTED, use, size, "is misread");
            newer.bytes[at] = 0;
        }
    }
}

static void results_are_cut_or_padded_to_the_callers_size(void **state)
{
    (void)state;
    for (const struct use *use = outputs; use < outputs + COUNT(outputs); use++) {
        struct memory ours = filled_with(JUNK);
        expect(pass(use, &ours, use->size) == LSCHED_OK, use, use->size, "is refused");

        for (size_t size = STEP; size <= use->size + GROWTH; size += STEP) {
            struct memory theirs = filled_with(JUNK), expected = theirs;
            uint32_t field = (uint32_t)size;
            for (size_t i = 0; i < use->elements; i++) {
                unsigned char *element = memset(expected.bytes + i * size, 0, size);
                memcpy(element, ours.bytes + i * use->size, size < use->size ? size : use->size);
                memcpy(element, &field, sizeof field);
            }
            expect(pass(use, &theirs, size) == LSCHED_OK, use, size, "is refused");
            expect(memcmp(&theirs, &expected, sizeof theirs) == 0, use, size, "is filled wrongly");
        }
    }
}

static void a_size_that_was_never_set_is_refused(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(inputs) + COUNT(outputs); i++) {
        const struct use *use = i < COUNT(inputs) ? &inputs[i] : &outputs[i - COUNT(inputs)];
        struct memory memory = filled_with(0);
        expect(pass(use, &memory, 0) == LSCHED_E_INVALID, use, 0, "is taken");
    }
}

/* Slurm's backend is only read from, so one with two pending jobs serves all the tests. */
static int start_slurm(void **state)
{
    int result = host_set_up(state);

    make_stand_ins();
    write_file("jobs", "1 lsched:0000000000000001@run\n2 lsched:0000000000000002@run\n");
    start_on_stand_ins((lsched_slurm_options){.name = "run"});
    submit_with(0, "true", "");
    submit_with(1, "true", "");
    run_until(waits_for(0, "Priority") && waits_for(1, "Priority"));
    take_snapshot();
    return result;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_that_an_older_caller_lacks_count_as_zero),
        cmocka_unit_test(a_newer_callers_fields_must_be_zero),
        cmocka_unit_test(results_are_cut_or_padded_to_the_callers_size),
        cmocka_unit_test(a_size_that_was_never_set_is_refused),
    };

    return cmocka_run_group_tests(tests, start_slurm, host_tear_down);
}
