/* The reader of snapshots, behind a checksum that is always mended. Whatever it accepts passes the
 * audit, saves as it restores, and can be run until nothing is left. */
#include "fuzz.h"

#include "snapshot/checksum.h"
#include "snapshot/format.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t count, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t count, size_t capacity, unsigned seed);

enum {
    MOST_LISTED = 256,
    /* What a snapshot that is refused may ask for: an empty scheduler, and then for each byte. */
    FIXED_MEMORY = 64 * 1024,
    MEMORY_PER_BYTE = 400
};

/* Changes what one section holds and puts its length right, so that the records are reached. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t count, size_t capacity, unsigned seed)
{
    size_t start = PREAMBLE_BYTES, length = 0;

    for (unsigned left = seed % 24 + 1; left > 0; left--) {
        start += length + SECTION_HEADER_BYTES;
        if (start > count || (length = load_little_endian(bytes + start - LENGTH_BYTES,
                                                          LENGTH_BYTES)) > count - start)
            return LLVMFuzzerMutate(bytes, count, capacity);
    }

    size_t rest = count - start - length;
    char *after = copy_of(bytes + start + length, rest);

    if (capacity > start + rest)
        length = LLVMFuzzerMutate(bytes + start, length, capacity - start - rest);
    store_little_endian(bytes + start - LENGTH_BYTES, length, LENGTH_BYTES);
    memcpy(bytes + start + length, after, rest);
    free(after);
    return start + length + rest;
}

static void mend_checksum(uint8_t *bytes, size_t count)
{
    struct checksum checksum;

    if (count < CHECKSUM_BYTES)
        return;
    lsched__checksum_init(&checksum);
    lsched__checksum_add(&checksum, bytes, count - CHECKSUM_BYTES);
    store_little_endian(bytes + count - CHECKSUM_BYTES, checksum.value, CHECKSUM_BYTES);
}

static void *allocate(void *total, size_t bytes)
{
    *(size_t *)total += bytes;
    return malloc(bytes);
}

static void release(void *total, void *memory)
{
    (void)total;
    free(memory);
}

static void audit(lsched *s)
{
    if (lsched_audit(s) != LSCHED_OK)
        violated(lsched_last_error(s), __FILE__, __LINE__);
}

static char *save(lsched *s, size_t *count)
{
    char *bytes;

    REQUIRE(lsched_save_to_buffer(s, NULL, NULL, 0, count) == LSCHED_OK);
    REQUIRE((bytes = malloc(*count)) != NULL);
    REQUIRE(lsched_save_to_buffer(s, NULL, bytes, *count, count) == LSCHED_OK);
    return bytes;
}

static void check_that_it_restores(lsched *s)
{
    const lsched_restore_options same = {.size = sizeof same, .flags = LSCHED_RESTORE_NO_TOKEN_GAP};
    size_t count, count_again;
    char *saved = save(s, &count);
    lsched_error error;
    lsched *copy;

    if (lsched_restore(saved, count, &same, &copy, &error) != LSCHED_OK)
        violated(error.message, __FILE__, __LINE__);

    char *again = save(copy, &count_again);
    REQUIRE(count == count_again && memcmp(saved, again, count) == 0);
    lsched_destroy(copy);
    free(saved);
    free(again);
}

/* Moves each task on by one step, of a kind that its id and the round choose. */
static void move_tasks_on(lsched *s, uint64_t round)
{
    lsched_assignment attempt = {.size = sizeof attempt};
    char text[LSCHED_MESSAGE_SIZE];
    uint64_t ids[MOST_LISTED];
    size_t count;

    REQUIRE(lsched_task_list(s, NULL, ids, MOST_LISTED, &count) == LSCHED_OK);
    for (size_t i = 0; i < count && i < MOST_LISTED; i++) {
        lsched_task_explain(s, ids[i], text, sizeof text);
        if (lsched_task_get_assignment(s, ids[i], &attempt) != LSCHED_OK)
            continue;
        if ((ids[i] + round) % 5 == 0)
            lsched_task_decline(s, ids[i], attempt.token, LSCHED_SECOND);
        else if ((ids[i] + round) % 5 == 1)
            lsched_task_requeue(s, ids[i], attempt.token, NULL);
        else if ((ids[i] + round) % 5 == 2)
            lsched_task_started(s, ids[i], attempt.token);
        else if (lsched_task_retrieved(s, ids[i], attempt.token) != LSCHED_OK)
            lsched_task_finished(s, ids[i], attempt.token, LSCHED_DISK_AS_GRANTED);
    }
}

static void run_down(lsched *s)
{
    lsched_assignment assignment = {.size = sizeof assignment};
    uint64_t worker;
    size_t workers;

    for (uint64_t round = 0; round < 3; round++) {
        while (lsched_next(s, &assignment) == LSCHED_OK)
            continue;
        audit(s);
        move_tasks_on(s, round);
        lsched_set_time(s, lsched_next_deadline(s));
    }
    check_that_it_restores(s);
    while (lsched_worker_list(s, &worker, 1, &workers) == LSCHED_OK && workers > 0)
        REQUIRE(lsched_worker_remove(s, worker) == LSCHED_OK);
    audit(s);
}

/* The time of day is of no account to the reader, so it chooses how the clock changes. */
static lsched_restore_options choose_options(const uint8_t *bytes, size_t count)
{
    static const int64_t times[] = {0, 1, LSCHED_HOUR, LSCHED_NEVER - 1};
    lsched_snapshot_info info = {.size = sizeof info};

    lsched_snapshot_get_info(bytes, count, &info, NULL);
    return (lsched_restore_options){.size = sizeof(lsched_restore_options),
                                    .flags = (uint32_t)info.wall_time_ns >> 4 & 7,
                                    .elapsed_ns = times[info.wall_time_ns & 3] / 2,
                                    .now_ns = times[(uint64_t)info.wall_time_ns >> 2 & 3]};
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    uint8_t *mended = (uint8_t *)copy_of(bytes, count);
    size_t memory = 0;
    const lsched_allocator allocator = {
        .size = sizeof allocator, .allocate = allocate, .release = release, .context = &memory};
    lsched_error error;
    lsched *s;

    mend_checksum(mended, count);

    lsched_restore_options options = choose_options(mended, count);
    options.allocator = &allocator;

    lsched_status status = lsched_restore(mended, count, &options, &s, &error);
    free(mended);
    if (status != LSCHED_OK) {
        REQUIRE(s == NULL && status != LSCHED_E_NO_MEMORY && is_one_line(error.message));
        REQUIRE(memory <= FIXED_MEMORY + MEMORY_PER_BYTE * count);
        return 0;
    }
    audit(s);
    check_that_it_restores(s);
    run_down(s);
    lsched_destroy(s);
    return 0;
}
