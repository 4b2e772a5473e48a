/* Job logs of both formats: neither where the bytes are cut nor how lines end changes what is read.
 */
#include "fuzz.h"

#include "job_log.h"

static bool read_log(struct job_log *log, const char *bytes, size_t count, size_t piece)
{
    memset(log, 0, offsetof(struct job_log, line));
    for (size_t done = 0; done < count; done += piece) {
        if (!log_feed(log, bytes + done, count - done < piece ? count - done : piece))
            return false;
    }
    return log_end(log);
}

static void check_same(const struct job_log *log, bool is_sound, const char *bytes, size_t count,
                       size_t piece)
{
    static struct job_log other;

    REQUIRE(read_log(&other, bytes, count, piece) == is_sound);
    REQUIRE(other.error_line == log->error_line && same_text(other.rows.error, log->rows.error));
    REQUIRE(other.max_procs == log->max_procs && other.max_nodes == log->max_nodes);
    REQUIRE(other.rows.count == log->rows.count);
    for (size_t i = 0; i < log->rows.count; i++)
        REQUIRE(log->rows.all != NULL &&
                memcmp(&other.rows.all[i], &log->rows.all[i], sizeof *log->rows.all) == 0);
    rows_free(&other.rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    static struct job_log log;
    bool is_sound = read_log(&log, (const char *)bytes, count, count);
    size_t saved_count;
    char *saved = as_saved_on_windows(bytes, count, &saved_count);

    REQUIRE(is_sound || (log.error_line > 0 && is_one_line(log.rows.error)));
    REQUIRE(!is_sound || (log.max_procs >= 0 && log.max_procs <= LOG_MAX_PROCESSORS));
    for (const struct row *row = log.rows.all; row != NULL && row < log.rows.all + log.rows.count;
         row++)
        REQUIRE(row->submit <= LOG_MAX_SECONDS && row->run <= LOG_MAX_SECONDS &&
                row->requested_time <= LOG_MAX_SECONDS);

    check_same(&log, is_sound, (const char *)bytes, count, 1 + count % 7);
    if (saved != NULL)
        check_same(&log, is_sound, saved, saved_count, saved_count);
    free(saved);
    rows_free(&log.rows);
    return 0;
}
