/* Snapshots that releases have written. No file here is ever replaced: a new version of the format
 * gets a new one, which `test_stored_snapshots PATH` writes. */
#include "snapshot/busy.h"

#include <stdio.h>
#include <stdlib.h>

#define WALL_TIME (INT64_C(1798500000) * LSCHED_SECOND)
#define NOTE "the host's own"

static struct saved read_stored(const char *path)
{
    const size_t most = 8192;
    struct saved saved = {malloc(most), 0};
    FILE *file = fopen(path, "rb");

    assert_non_null(file);
    saved.count = fread(saved.bytes, 1, most, file);
    fclose(file);
    return saved;
}

static lsched *open_version_1(void **state)
{
    struct saved saved = read_stored(FOLDER "/version-1.snapshot");

    *state = restore(saved, RESTORE(.flags = LSCHED_RESTORE_NO_TOKEN_GAP));
    free(saved.bytes);
    return *state;
}

static void version_1_has_its_times_and_note(void **state)
{
    struct saved saved = read_stored(FOLDER "/version-1.snapshot");
    lsched_snapshot_info info = {.size = sizeof info};

    (void)state;
    assert_ok(lsched_snapshot_get_info(saved.bytes, saved.count, &info, NULL));
    assert_int_equal(info.version, 1);
    assert_int_equal(info.now_ns, BUSY_SAVED_AT);
    assert_int_equal(info.wall_time_ns, WALL_TIME);
    assert_int_equal(info.note_bytes, sizeof NOTE);
    assert_string_equal(info.note, NOTE);
    free(saved.bytes);
}

static void version_1_reads_as_the_scheduler_that_wrote_it(void **state)
{
    lsched *s = open_version_1(state), *original = make_busy_scheduler(NULL);

    assert_int_equal(fingerprint(s), fingerprint(original));
    lsched_destroy(original);
}

static void version_1_has_its_tasks_and_reservations(void **state)
{
    lsched *s = open_version_1(state);

    assert_state(s, DONE_TASK, DONE);
    assert_state(s, FAILED_TASK, FAILED);
    assert_state(s, CANCELLED_TASK, CANCELLED);
    assert_state(s, RUNNING_TASK, RUNNING);
    assert_state(s, UNRETRIEVED_TASK, WAITING_RETRIEVAL);
    assert_state(s, CANCELLING_TASK, CANCELLING);
    assert_state(s, PENDING_TASK, ASSIGNED);
    assert_int_equal(token_of(s, RUNNING_TASK), 503);
    assert_int_equal(task_info(s, RETRIED_TASK).failures, 1);
    assert_int_equal(task_info(s, RETRIED_TASK).needs.memory_bytes, GIB(2));
    assert_int_equal(task_info(s, HELD_TASK).priority, -7);
    assert_int_equal(task_info(s, WIDE_TASK).reserved_worker, LARGE_WORKER);
    assert_int_equal(task_info(s, URGENT_TASK).reserved_worker, SPOT_WORKER);
    assert_int_equal(worker_info(s, GPU_WORKER).replica_bytes, GIB(11));
    assert_string_equal(account_info(s, "ana").parent, "lab");

    /* One core for 100 s, and four for 100 s. */
    lsched_usage usage = account_usage(s, "lab");
    assert_true(lsched_tally_seconds(&usage.used[LSCHED_RESOURCE_CORES], LSCHED_CORE) == 500);
}

static void version_1_has_its_events_and_timers(void **state)
{
    static const uint32_t kinds[] = {LSCHED_EVENT_WORKER_DRAINED, LSCHED_EVENT_TOO_MANY_FAILURES,
                                     LSCHED_EVENT_PREEMPT, LSCHED_EVENT_DATA_WANTED, 0};
    lsched *s = open_version_1(state);

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        assert_int_equal(take_event(s).kind, kinds[i]);
    assert_nothing_starts(s);
    assert_ok(lsched_task_stopped(s, VICTIM, token_of(s, VICTIM)));
    assert_starts(s, URGENT_TASK);
    at_second(s, 1230);
    assert_starts(s, RETRIED_TASK);
    assert_nothing_starts(s);
    at_second(s, 1260);
    assert_starts(s, DECLINED_TASK);
    assert_int_equal(account_info(s, "").load.reserved_for, GREEDY_TASK);
    at_second(s, 1301);
    assert_state(s, STARVED_TASK, FAILED);
}

static int write_to_file(void *file, const void *bytes, size_t count)
{
    return fwrite(bytes, 1, count, file) != count;
}

static int write_new_snapshot(const char *path)
{
    FILE *file = fopen(path, "wbx");
    lsched *s = make_busy_scheduler(NULL);

    assert_non_null(file);
    assert_ok(lsched_save(s, SAVE(.write = write_to_file, .context = file, .note = NOTE,
                                  .note_bytes = sizeof NOTE, .wall_time_ns = WALL_TIME)));
    lsched_destroy(s);
    return fclose(file) != 0;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_has_its_times_and_note),
        story(version_1_reads_as_the_scheduler_that_wrote_it),
        story(version_1_has_its_tasks_and_reservations),
        story(version_1_has_its_events_and_timers),
    };

    return argc > 1 ? write_new_snapshot(argv[1]) : cmocka_run_group_tests(tests, NULL, NULL);
}
