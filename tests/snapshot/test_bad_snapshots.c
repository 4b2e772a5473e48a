/* Snapshots that cannot be read, and saves and restores that cannot be finished. */
#include "snapshot/busy.h"
#include "support/faulty_allocator.h"

#include <stdlib.h>

enum {
    MAGIC_BYTES = 8,
    VERSION_BYTES = 4
};

static struct saved busy;
static lsched_error error;

/* It is copied to a block of its own size, so that a sanitizer sees a read past its end. */
static lsched_status refusal_of(const void *bytes, size_t count)
{
    lsched_snapshot_info info = {.size = sizeof info};
    void *copy = memcpy(malloc(count > 0 ? count : 1), bytes, count);
    struct faulty_allocator faulty;
    lsched *s = (lsched *)&faulty;

    faulty_allocator_init(&faulty);

    lsched_status status =
        lsched_restore(copy, count, RESTORE(.allocator = &faulty.allocator), &s, &error);
    assert_null(s);
    assert_int_equal(faulty.calls, 0);
    assert_status(lsched_snapshot_get_info(copy, count, &info, NULL), status);
    free(copy);
    return status;
}

static void one_that_is_cut_anywhere_is_truncated(void **state)
{
    (void)state;
    for (size_t count = 0; count < busy.count; count++) {
        assert_status(refusal_of(busy.bytes, count), LSCHED_E_TRUNCATED);
        assert_contains(error.message, "cut short");
    }
}

static void any_wrong_bit_is_damage(void **state)
{
    (void)state;
    for (size_t at = MAGIC_BYTES + VERSION_BYTES; at < busy.count; at++) {
        for (unsigned bit = 0; bit < 8; bit++) {
            busy.bytes[at] ^= (uint8_t)(1u << bit);
            assert_status(refusal_of(busy.bytes, busy.count), LSCHED_E_DAMAGED);
            busy.bytes[at] ^= (uint8_t)(1u << bit);
        }
    }
}

static void so_are_bytes_after_its_end_or_missing_from_its_middle(void **state)
{
    uint8_t *bytes = memcpy(calloc(1, busy.count + 1), busy.bytes, busy.count);

    (void)state;
    assert_status(refusal_of(bytes, busy.count + 1), LSCHED_E_DAMAGED);
    memmove(bytes + 100, bytes + 110, busy.count - 110);
    assert_status(refusal_of(bytes, busy.count - 10), LSCHED_E_DAMAGED);
    free(bytes);
}

static void a_later_version_is_named(void **state)
{
    (void)state;
    busy.bytes[MAGIC_BYTES] = 99;
    assert_status(refusal_of(busy.bytes, busy.count), LSCHED_E_UNSUPPORTED);
    assert_contains(error.message, "version 99");
    busy.bytes[MAGIC_BYTES] = LSCHED_SNAPSHOT_VERSION;
}

static void anything_else_is_not_a_snapshot(void **state)
{
    static const char zeros[4096], text[] = "{\"tasks\": []}\n";

    (void)state;
    assert_status(refusal_of(zeros, sizeof zeros), LSCHED_E_NOT_SNAPSHOT);
    assert_status(refusal_of(text, sizeof text), LSCHED_E_NOT_SNAPSHOT);
    assert_status(refusal_of(text, 1), LSCHED_E_NOT_SNAPSHOT);
    assert_status(refusal_of(busy.bytes + 1, busy.count - 1), LSCHED_E_NOT_SNAPSHOT);
}

static void assert_options_are_refused(const lsched_restore_options *options, lsched_status status,
                                       const char *part)
{
    lsched *s;

    assert_status(lsched_restore(busy.bytes, busy.count, options, &s, &error), status);
    assert_contains(error.message, part);
    assert_null(s);
}

static void bad_options_are_named(void **state)
{
    lsched *s;

    (void)state;
    assert_options_are_refused(RESTORE(.elapsed_ns = -1), LSCHED_E_INVALID, "elapsed_ns is -1");
    assert_options_are_refused(RESTORE(.elapsed_ns = LSCHED_NEVER), LSCHED_E_INVALID, "no clock");
    assert_options_are_refused(RESTORE(.now_ns = -1), LSCHED_E_INVALID, "now_ns is -1");
    assert_options_are_refused(RESTORE(.first_token = UINT64_MAX), LSCHED_E_INVALID, "first_token");
    assert_options_are_refused(RESTORE(.flags = 0x100), LSCHED_E_UNSUPPORTED, "flags");
    assert_options_are_refused(RESTORE(.allocator = SIZED(lsched_allocator, .flags = 0)),
                               LSCHED_E_INVALID, "allocate is NULL");
    assert_status(lsched_restore(NULL, 5, NULL, &s, NULL), LSCHED_E_INVALID);
    assert_status(lsched_restore(busy.bytes, busy.count, NULL, NULL, NULL), LSCHED_E_INVALID);
    assert_status(lsched_snapshot_get_info(busy.bytes, busy.count, NULL, NULL), LSCHED_E_INVALID);
}

static int fail_once_spent(void *pieces_left, const void *bytes, size_t count)
{
    (void)bytes, (void)count;
    assert_true(*(int *)pieces_left >= 0);
    return (*(int *)pieces_left)-- == 0;
}

static void a_save_ends_with_the_first_write_that_fails(void **state)
{
    lsched *s = *state = make_busy_scheduler(NULL);
    int pieces = 0, left = 0;
    const lsched_save_options *options = SAVE(.write = fail_once_spent, .context = &left);

    assert_refused(s, lsched_save(s, options), SYSTEM, "could not be written");
    while (left = ++pieces, lsched_save(s, options) == LSCHED_E_SYSTEM)
        assert_int_equal(left, -1);
    assert_true(pieces > 10 && left == 0);
}

static void bad_arguments_of_a_save_are_named(void **state)
{
    lsched *s = open_scheduler(state, NULL);
    size_t count;

    assert_refused(s, lsched_save(s, NULL), INVALID, "NULL");
    assert_refused(s, lsched_save(s, SAVE(.flags = 0)), INVALID, "write is NULL");
    assert_refused(s, lsched_save(s, SAVE(.flags = 1)), UNSUPPORTED, "flags");
    assert_refused(s, lsched_save(s, SAVE(.write = fail_once_spent, .note_bytes = 1)), INVALID,
                   "the note is NULL");
    assert_refused(s, lsched_save_to_buffer(s, SAVE(.write = fail_once_spent), NULL, 0, &count),
                   INVALID, "not both");
    assert_refused(s, lsched_save_to_buffer(s, NULL, NULL, 1, &count), INVALID, "buffer is NULL");
    assert_refused(s, lsched_save_to_buffer(s, NULL, NULL, 0, NULL), INVALID, "count is NULL");
    assert_status(lsched_save_to_buffer(NULL, NULL, NULL, 0, &count), LSCHED_E_INVALID);
}

/* Its record is larger than the writer's buffer, and the tasks outgrow the first table of ids. */
static void add_a_task_with_many_dependencies(lsched *s, size_t count)
{
    uint64_t *ids = malloc(count * sizeof *ids);

    for (size_t i = 0; i < count; i++) {
        ids[i] = (i + 1) << 50;
        submit(s, .id = ids[i], .flags = LSCHED_TASK_FLAG_HELD);
    }
    submit(s, .id = 99, .dependencies = ids, .dependency_count = count);
    free(ids);
}

static void every_allocation_of_a_save_fails_in_turn(void **state)
{
    struct faulty_allocator faulty;
    size_t count;

    (void)state;
    faulty_allocator_init(&faulty);

    lsched *s = make_busy_scheduler(&faulty.allocator);
    add_a_task_with_many_dependencies(s, 12000);

    long live = faulty.live, failed = 0;
    struct saved before = save(s, NULL), after;
    for (;; failed++) {
        faulty.fail_at = faulty.calls + failed + 1;
        lsched_status status = lsched_save_to_buffer(s, NULL, NULL, 0, &count);
        assert_int_equal(faulty.live, live);
        if (status == LSCHED_OK)
            break;
        assert_status(status, LSCHED_E_NO_MEMORY);
    }
    assert_true(failed >= 4 && failed == faulty.failures);
    faulty.fail_at = 0;
    after = save(s, NULL);
    assert_int_equal(after.count, before.count);
    assert_memory_equal(after.bytes, before.bytes, before.count);
    lsched_destroy(restore(after, NULL));
    lsched_destroy(s);
    free(before.bytes);
    free(after.bytes);
}

/* Gives whether an allocation failed. A table that cannot grow is no reason to give up. */
static bool restore_failing_at(struct saved saved, lsched_restore_options options, long fail_at,
                               bool keep_failing, uint64_t expected)
{
    struct faulty_allocator faulty;
    lsched *s;

    faulty_allocator_init(&faulty);
    faulty.fail_at = fail_at;
    faulty.keep_failing = keep_failing;
    options.allocator = &faulty.allocator;

    lsched_status status = lsched_restore(saved.bytes, saved.count, &options, &s, &error);
    faulty.fail_at = 0;
    if (status == LSCHED_OK) {
        assert_ok(lsched_audit(s));
        assert_int_equal(fingerprint(s), expected);
        lsched_destroy(s);
    } else {
        assert_status(status, LSCHED_E_NO_MEMORY);
        assert_contains(error.message, "no memory");
        assert_true(s == NULL && faulty.failures > 0);
    }
    assert_int_equal(faulty.live, 0);
    return faulty.failures > 0;
}

static void every_allocation_of_a_restore_fails_in_turn(void **state)
{
    const lsched_restore_options *const cases[] = {
        RESTORE(.flags = 0),
        RESTORE(.flags = LSCHED_RESTORE_AUTO_FORGET, .elapsed_ns = SECONDS(200), .now_ns = 5)};

    (void)state;
    for (size_t i = 0; i < 4; i++) {
        lsched *s = restore(busy, cases[i / 2]);
        uint64_t expected = fingerprint(s);
        long fail_at = 1;

        lsched_destroy(s);
        while (restore_failing_at(busy, *cases[i / 2], fail_at, i % 2 != 0, expected))
            fail_at++;
        print_message("%ld allocations\n", fail_at - 1);
        assert_true(fail_at > 100);
    }
}

static int save_busy(void **state)
{
    lsched *s = make_busy_scheduler(NULL);

    (void)state;
    busy = save(s, SAVE(.note = "note", .note_bytes = 4));
    lsched_destroy(s);
    return 0;
}

static int free_busy(void **state)
{
    (void)state;
    free(busy.bytes);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_that_is_cut_anywhere_is_truncated),
        cmocka_unit_test(any_wrong_bit_is_damage),
        cmocka_unit_test(so_are_bytes_after_its_end_or_missing_from_its_middle),
        cmocka_unit_test(a_later_version_is_named),
        cmocka_unit_test(anything_else_is_not_a_snapshot),
        cmocka_unit_test(bad_options_are_named),
        story(a_save_ends_with_the_first_write_that_fails),
        story(bad_arguments_of_a_save_are_named),
        cmocka_unit_test(every_allocation_of_a_save_fails_in_turn),
        cmocka_unit_test(every_allocation_of_a_restore_fails_in_turn),
    };

    return cmocka_run_group_tests(tests, save_busy, free_busy);
}
