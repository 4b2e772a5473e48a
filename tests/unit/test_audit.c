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

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_wrong_sum_is_noticed_in_every_book),
        story(a_wrong_grant_or_deadline_is_noticed),
        story(a_wrong_index_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
