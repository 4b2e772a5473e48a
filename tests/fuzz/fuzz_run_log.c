/* lsched-run's log: what it keeps of any file reads the same again, and no text in a record can
 * forge or hide another. */
#include "fuzz.h"

#include "formats/log_format.h"

struct reading {
    size_t records, successes;
    struct log_shape shape;
    struct log_entry last;
    struct problem problem;
};

static void count_record(void *context, const struct log_entry *entry)
{
    struct reading *reading = context;

    for (int column = 0; column < COLUMN_COUNT; column++) {
        free(log_entry_text(entry, (enum column)column));
        REQUIRE(log_entry_number(entry, (enum column)column, 0) >= -1);
    }
    reading->records++;
    reading->successes += entry->succeeded;
    reading->last = *entry;
}

static bool read_log(const void *bytes, size_t count, struct reading *reading)
{
    *reading = (struct reading){0};
    return log_parse(bytes, count, count_record, reading, &reading->shape, &reading->problem);
}

static void check_reading(const uint8_t *bytes, size_t count)
{
    struct reading first, again;

    if (!read_log(bytes, count, &first)) {
        REQUIRE(first.problem.line > 0 && is_one_line(first.problem.message));
        return;
    }
    REQUIRE(first.shape.sound_length <= count && read_log(bytes, first.shape.sound_length, &again));
    REQUIRE(again.shape.sound_length == first.shape.sound_length);
    REQUIRE(again.records == first.records && again.successes == first.successes);
}

static void check_writing(const char *text, size_t seed)
{
    struct log_record record = {.key = {task_hash(text, text), 1},
                                .attempt = 1,
                                .outcome = "failed",
                                .grant = &(lsched_resources){0},
                                .index = NO_INDEX,
                                .peak_memory_bytes = 1,
                                .qos = text,
                                .job = text,
                                .name = text,
                                .command = text[strspn(text, " ")] != '\0' ? text : "true"};
    struct reading reading;
    size_t length;
    char *log;
    FILE *out = open_memstream(&log, &length);

    REQUIRE(out != NULL);
    log_print_preamble(out);
    log_print_record(out, &record, true);
    fclose(out);
    REQUIRE(read_log(log, length, &reading) && reading.shape.sound_length == length);
    REQUIRE(reading.records == 1 && reading.successes == 0);
    REQUIRE(reading.last.key.hash == record.key.hash);
    REQUIRE(log_entry_number(&reading.last, COLUMN_PEAK_MEMORY, 0) == 1);

    /* A kill may cut it anywhere. */
    REQUIRE(read_log(log, (record.key.hash + seed) % length, &reading) && reading.successes == 0);
    free(log);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    char *text = copy_of(bytes, count);

    check_reading(bytes, count);
    check_writing(text, count);
    free(text);
    return 0;
}
