/* Shorthand that lets a test of the scheduler read like a story. Each helper fails the test if the
 * library refuses its call. */
#ifndef TESTS_SUPPORT_STORY_H
#define TESTS_SUPPORT_STORY_H

#include "support/testing.h"

#define CORES(count) ((count)*LSCHED_CORE)
#define GPUS(count) ((count)*LSCHED_GPU)
#define GIB(count) ((count)*LSCHED_GIB)
#define SECONDS(count) ((count)*LSCHED_SECOND)

/* A pointer to a public struct with its size and the given fields set. */
#define SIZED(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})
#define OPTIONS(...) SIZED(lsched_options, __VA_ARGS__)
#define TASK(...) SIZED(lsched_task_spec, __VA_ARGS__)
#define WORKER(...) SIZED(lsched_worker_spec, __VA_ARGS__)
#define QOS(...) SIZED(lsched_qos_spec, __VA_ARGS__)
#define ACCOUNT(...) SIZED(lsched_account_spec, __VA_ARGS__)
#define REQUEUE(...) SIZED(lsched_requeue, __VA_ARGS__)
#define FILTER(...) SIZED(lsched_task_filter, __VA_ARGS__)
#define DATA(...) SIZED(lsched_data_spec, __VA_ARGS__)
#define CATEGORY(...) SIZED(lsched_category_spec, __VA_ARGS__)
#define ATTEMPT(...) SIZED(lsched_assignment, __VA_ARGS__)
#define AMOUNTS(...) (&(lsched_resources){__VA_ARGS__})

/* Fields of a task's spec. */
#define IDS(...) ((const uint64_t[]){__VA_ARGS__})
#define ID_COUNT(...) (sizeof IDS(__VA_ARGS__) / sizeof(uint64_t))
#define INPUTS(...) .inputs = IDS(__VA_ARGS__), .input_count = ID_COUNT(__VA_ARGS__)
#define LOCAL_INPUTS(...)                                                                          \
    .local_inputs = IDS(__VA_ARGS__), .local_input_count = ID_COUNT(__VA_ARGS__)

#define add_worker(s, ...) assert_ok(lsched_worker_add(s, WORKER(__VA_ARGS__)))
#define add_qos(s, ...) assert_ok(lsched_qos_add(s, QOS(__VA_ARGS__)))
#define add_account(s, ...) assert_ok(lsched_account_add(s, ACCOUNT(__VA_ARGS__)))
#define add_data(s, ...) assert_ok(lsched_data_add(s, DATA(__VA_ARGS__)))
#define add_category(s, ...) assert_ok(lsched_category_add(s, CATEGORY(__VA_ARGS__)))
#define submit(s, ...) assert_ok(lsched_task_submit(s, TASK(__VA_ARGS__)))

#define assert_starts(s, id) assert_int_equal(start_next(s).task, id)
#define assert_nothing_starts(s) assert_starts(s, 0)
#define assert_says(s, id, expected) assert_string_equal(explanation(s, id), expected)
#define assert_starts_on(s, id, on)                                                                \
    do {                                                                                           \
        assert_starts(s, id);                                                                      \
        assert_int_equal(task_info(s, id).worker, on);                                             \
    } while (0)
#define assert_state(s, id, expected)                                                              \
    assert_string_equal(lsched_state_name(task_info(s, id).state), #expected)

/* The call gives this status, its message contains `part`, and nothing has changed. */
#define assert_refused(s, call, status, part)                                                      \
    do {                                                                                           \
        uint64_t books_before = fingerprint(s);                                                    \
        assert_status(call, LSCHED_E_##status);                                                    \
        assert_contains(lsched_last_error(s), part);                                               \
        assert_int_equal(fingerprint(s), books_before);                                            \
    } while (0)

/* A bit for reasons_of() and for filters. */
#define BY(reason) (1u << LSCHED_REASON_##reason)

/* A test whose scheduler is audited and destroyed at the end. */
#define story(test) cmocka_unit_test_teardown(test, close_scheduler)

lsched *open_scheduler(void **state, const lsched_options *options);
int close_scheduler(void **state);

/* Submits `count` copies, with ids from `spec->id` up. */
void submit_copies(lsched *s, uint64_t count, const lsched_task_spec *spec);

/* The next assignment; its task is 0 if nothing can start. */
lsched_assignment start_next(lsched *s);
size_t start_all(lsched *s);

void finish(lsched *s, uint64_t id);
void finish_with_disk(lsched *s, uint64_t id, int64_t disk_bytes);
void retrieve(lsched *s, uint64_t id);
void finish_and_retrieve(lsched *s, uint64_t id);
void decline(lsched *s, uint64_t id, int64_t delay_ns);
void at_second(lsched *s, int64_t second);

/* The oldest event; its kind is 0 if there is none. */
lsched_event take_event(lsched *s);

lsched_task_info task_info(lsched *s, uint64_t id);
uint64_t token_of(lsched *s, uint64_t id);
lsched_worker_info worker_info(lsched *s, uint64_t id);
lsched_account_info account_info(lsched *s, const char *name);
lsched_qos_info qos_info(lsched *s, const char *name);
lsched_usage account_usage(lsched *s, const char *name);
lsched_stats stats_of(lsched *s);
const char *explanation(lsched *s, uint64_t id); /* Valid until the next one. */
uint32_t reasons_of(lsched *s, uint64_t id);
size_t count_tasks(lsched *s, const lsched_task_filter *filter);

/* A hash of everything that can be read from a small scheduler, but for its counts of work done. */
uint64_t fingerprint(lsched *s);

#endif
