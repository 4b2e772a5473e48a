/* The audit notices damage. To stay clear of the library's layouts, these tests give a figure an
 * unmistakable value, find its copies in the scheduler's memory, and spoil each in turn. */
#include "support/story.h"

#include <stdbool.h>
#include <stdlib.h>

enum {
    MOST_BLOCKS = 1024
};

static struct block {
    int64_t *words; /* NULL once released. */
    size_t count;
} blocks[MOST_BLOCKS];
static size_t block_count;

static void *allocate(void *context, size_t bytes)
{
    (void)context;
    assert_true(block_count < MOST_BLOCKS);
    blocks[block_count] = (struct block){calloc(1, bytes), bytes / sizeof(int64_t)};
    return blocks[block_count++].words;
}

static void release(void *context, void *memory)
{
    (void)context;
    for (size_t i = 0; i < block_count; i++) {
        if (blocks[i].words == memory)
            blocks[i] = (struct block){0};
    }
    free(memory);
}

#define WORKER_MEMORY INT64_C(900000011)
#define IDLE_MEMORY INT64_C(70001)
#define QUOTA INT64_C(800000023)
#define HELD_MEMORY INT64_C(100000037)
#define OTHER_HELD_MEMORY INT64_C(20000003)
#define QUEUED_MEMORY INT64_C(300000017)
#define DEADLINE INT64_C(77000000029)

/* Two tasks run under ana's quota, and one more could start. */
static lsched *open_watched(void **state)
{
    const lsched_allocator *allocator =
        SIZED(lsched_allocator, .allocate = allocate, .release = release);

    block_count = 0;
    lsched *s = open_scheduler(state, OPTIONS(.allocator = allocator));
    add_worker(s, .id = 9, .total = {.millicores = CORES(2), .memory_bytes = WORKER_MEMORY});
    add_worker(s, .id = 8, .total = {.millicores = CORES(1), .memory_bytes = IDLE_MEMORY});
    add_qos(s, .name = "normal");
    add_account(s, .name = "ana", .limit.resources.memory_bytes = QUOTA);

    const int64_t requests[] = {HELD_MEMORY, OTHER_HELD_MEMORY, QUEUED_MEMORY};
    for (uint64_t i = 0; i < 3; i++)
        submit(s, .id = 1 + i, .qos = "normal", .account = "ana",
               .request.memory_bytes = requests[i], .time_limit_ns = i == 0 ? DEADLINE - 1 : 0);
    assert_ok(lsched_set_time(s, 1));
    assert_int_equal(start_all(s), 2);
    return s;
}

/* Whether the audit complains of `part` when some copy of `value` is off by `error`. */
static bool complains(lsched *s, int64_t value, int64_t error, const char *part)
{
    bool complained = false;

    for (const struct block *block = blocks; block < blocks + block_count; block++) {
        for (size_t i = 0; i < block->count; i++) {
            if (block->words[i] != value)
                continue;
            block->words[i] += error;
            complained |=
                lsched_audit(s) == LSCHED_E_CORRUPT && strstr(lsched_last_error(s), part) != NULL;
            block->words[i] = value;
            assert_ok(lsched_audit(s));
        }
    }
    return complained;
}

static void a_wrong_sum_is_noticed_in_every_book(void **state)
{
    lsched *s = open_watched(state);
    const int64_t sum = HELD_MEMORY + OTHER_HELD_MEMORY;

    for (int64_t error = -1; error <= 1; error += 2) {
        assert_true(complains(s, sum, error, "the use of worker 9 is wrong"));
        assert_true(complains(s, sum, error, "the use of QOS \"normal\" is wrong"));
        assert_true(complains(s, sum, error, "the use of account \"ana\" is wrong"));
        assert_true(complains(s, sum, error, "the use of account \"\" is wrong"));
        assert_true(
            complains(s, sum, error, "the use of account \"ana\" in QOS \"normal\" is wrong"));
        assert_true(complains(s, WORKER_MEMORY + IDLE_MEMORY, error,
                              "the sums over the workers are wrong"));
    }
}

static void a_wrong_grant_or_deadline_is_noticed(void **state)
{
    lsched *s = open_watched(state);

    assert_true(complains(s, HELD_MEMORY, -1, "task 1 holds the wrong amounts"));
    assert_true(complains(s, DEADLINE, 1, "the deadline of task 1 is not watched"));
}

static void a_wrong_index_is_noticed(void **state)
{
    lsched *s = open_watched(state);

    assert_true(complains(s, QUEUED_MEMORY, 1, "task 3 is indexed wrongly"));
    assert_true(complains(s, QUEUED_MEMORY, 1, "a frontier in a tree is wrong"));
    assert_true(complains(s, QUEUED_MEMORY, -1, "an account's frontier is wrong"));
    assert_true(complains(s, QUEUED_MEMORY, -1, "ceiling is too low"));
    assert_true(complains(s, QUOTA, 1, "a limit's filter is out of date"));
    assert_true(
        complains(s, -IDLE_MEMORY, -1, "worker 8 is indexed wrongly")); /* Room is negated. */
}

#define DATA_BYTES INT64_C(500000041)
#define OTHER_DATA_BYTES INT64_C(6000011)
#define CATEGORY_MEMORY INT64_C(40000003)
#define SLOTS_USED 13
#define READERS 11

static void wrong_data_slots_and_sizes_are_noticed(void **state)
{
    lsched *s = open_watched(state);

    add_worker(s, .id = 7, .total.disk_bytes = GIB(1));
    assert_ok(lsched_worker_set_slots(s, 7, "a", 99, 0));
    add_data(s, .id = 5, .bytes = DATA_BYTES);
    add_data(s, .id = 6, .bytes = OTHER_DATA_BYTES);
    assert_ok(lsched_data_add_replica(s, 6, 7));
    for (uint64_t i = 0; i < SLOTS_USED; i++)
        submit(s, .id = 100 + i, .request.stated = LSCHED_STATED_CORES, .slot = "a",
               .inputs = IDS(5), .input_count = i < READERS);
    assert_int_equal(start_all(s), SLOTS_USED);
    add_category(s, .name = "c", .request.memory_bytes = CATEGORY_MEMORY);
    submit_copies(s, 17, TASK(.id = 200, .category = "c"));

    assert_true(complains(s, DATA_BYTES, 1, "the replicas on worker 7 are charged wrongly"));
    assert_true(complains(s, DATA_BYTES + OTHER_DATA_BYTES, 1, "the sums over the data are wrong"));
    assert_true(complains(s, READERS, -1, "the counts of data 5 are wrong"));
    assert_true(complains(s, SLOTS_USED, -1, "the slots of worker 7 are counted wrongly"));
    assert_true(complains(s, CATEGORY_MEMORY, 1, "task 200 has the wrong size"));
    assert_true(complains(s, 17, -1, "the counts of the categories' tasks are wrong"));
}

static void an_alarm_that_was_missed_is_noticed(void **state)
{
    lsched *s = open_watched(state);

    assert_ok(lsched_task_decline(s, 2, token_of(s, 2), DEADLINE + 9));
    assert_ok(lsched_worker_pause(s, 8, "a", DEADLINE + 20));
    submit(s, .id = 4, .not_after_ns = DEADLINE + 29);
    assert_true(complains(s, DEADLINE + 10, -DEADLINE - 9, "alarms and vetoes are wrong"));
    assert_true(complains(s, DEADLINE + 20, -DEADLINE - 19, "a pause of worker 8 is out of place"));
    assert_true(complains(s, DEADLINE + 30, -DEADLINE - 29, "an alarm of task 4 is out of place"));
}

static void wrong_sums_of_demand_are_noticed(void **state)
{
    lsched *s = open_watched(state);
    lsched_demand demand = {.size = sizeof demand};

    submit(s, .id = 4, .qos = "normal", .account = "ana", .request.memory_bytes = IDLE_MEMORY);
    assert_ok(lsched_get_demand(s, NULL, &demand));
    assert_true(complains(s, QUEUED_MEMORY + IDLE_MEMORY, 1, "sums of demand are wrong"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_wrong_sum_is_noticed_in_every_book),
        story(a_wrong_grant_or_deadline_is_noticed),
        story(a_wrong_index_is_noticed),
        story(wrong_data_slots_and_sizes_are_noticed),
        story(an_alarm_that_was_missed_is_noticed),
        story(wrong_sums_of_demand_are_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
