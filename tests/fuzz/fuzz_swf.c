/* Job logs: neither where the bytes are cut nor how lines end changes what is read. */
#include "fuzz.h"

#include "swf.h"

static bool read_log(struct swf_log *log, const char *bytes, size_t count, size_t piece)
{
    memset(log, 0, offsetof(struct swf_log, line));
    for (size_t done = 0; done < count; done += piece) {
        if (!swf_feed(log, bytes + done, count - done < piece ? count - done : piece))
            return false;
    }
    return swf_end(log);
}

static void check_same(const struct swf_log *log, bool is_sound, const char *bytes, size_t count,
                       size_t piece)
{
    static struct swf_log other;

    REQUIRE(read_log(&other, bytes, count, piece) == is_sound);
    REQUIRE(other.error_line == log->error_line && same_text(other.error, log->error));
    REQUIRE(other.max_procs == log->max_procs && other.max_nodes == log->max_nodes);
    REQUIRE(other.row_count == log->row_count);
    for (size_t i = 0; i < log->row_count; i++)
        REQUIRE(log->rows != NULL && memcmp(&other.rows[i], &log->rows[i], sizeof *log->rows) == 0);
    swf_free(&other);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    static struct swf_log log;
    bool is_sound = read_log(&log, (const char *)bytes, count, count);
    size_t saved_count;
    char *saved = as_saved_on_windows(bytes, count, &saved_count);

    REQUIRE(is_sound || (log.error_line > 0 && is_one_line(log.error)));
    REQUIRE(!is_sound || (log.max_procs >= 0 && log.max_procs <= SWF_MAX_PROCESSORS));
    for (const struct swf_row *row = log.rows; row != NULL && row < log.rows + log.row_count; row++)
        REQUIRE(row->submit <= SWF_MAX_SECONDS && row->run <= SWF_MAX_SECONDS &&
                row->requested_time <= SWF_MAX_SECONDS);

    check_same(&log, is_sound, (const char *)bytes, count, 1 + count % 7);
    if (saved != NULL)
        check_same(&log, is_sound, saved, saved_count, saved_count);
    free(saved);
    swf_free(&log);
    return 0;
}
