/* lsched-run's log: what it keeps of any file reads the same again, and no text in a record can
 * forge or hide another. */
#include "fuzz.h"

#include "formats/log_format.h"

struct reading {
    size_t records, successes, sound_length;
    struct task_key last_key;
    struct problem problem;
};

static void count_record(void *context, struct task_key key, uint32_t attempt, bool succeeded)
{
    struct reading *reading = context;

    (void)attempt;
    reading->records++;
    reading->successes += succeeded;
    reading->last_key = key;
}

static bool read_log(const void *bytes, size_t count, struct reading *reading)
{
    *reading = (struct reading){0};
    return log_parse(bytes, count, count_record, reading, &reading->sound_length,
                     &reading->problem);
}

static void check_reading(const uint8_t *bytes, size_t count)
{
    struct reading first, again;

    if (!read_log(bytes, count, &first)) {
        REQUIRE(first.problem.line > 0 && is_one_line(first.problem.message));
        return;
    }
    REQUIRE(first.sound_length <= count && read_log(bytes, first.sound_length, &again));
    REQUIRE(again.sound_length == first.sound_length);
    REQUIRE(again.records == first.records && again.successes == first.successes);
}

static void check_writing(const char *text, size_t seed)
{
    struct log_record record = {.key = {task_hash(text, text), 1},
                                .attempt = 1,
                                .outcome = "failed",
                                .grant = &(lsched_resources){0},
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
    log_print_record(out, &record);
    fclose(out);
    REQUIRE(read_log(log, length, &reading) && reading.sound_length == length);
    REQUIRE(reading.records == 1 && reading.successes == 0);
    REQUIRE(reading.last_key.hash == record.key.hash);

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
