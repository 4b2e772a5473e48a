/* The rows of a job log, whatever its format. */
#ifndef REPLAY_ROWS_H
#define REPLAY_ROWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LOG_MAX_ROWS 100000000
#define LOG_MAX_PROCESSORS 1000000000
/* About 142 years: two such times add up within 64 bits of nanoseconds. */
#define LOG_MAX_SECONDS INT64_C(4500000000)

#define QUOTED_SIZE 41

/* What a replay needs of a job: -1 is unknown. In a log that has names, `job`, `user` and `group`
 * are places in rows.names. */
struct row {
    int64_t job, submit, run, allocated_processors, requested_processors, requested_time;
    int64_t user, group;
    int64_t recorded_start;
};

/* Why a row is not replayed. */
enum skip {
    SKIP_STEP,
    SKIP_NEVER_RAN,
    SKIP_NOT_ENDED,
    SKIP_REPEATED,
    SKIP_NO_RUN_TIME,
    SKIP_NO_SUBMIT_TIME,
    SKIP_NO_PROCESSORS,
    SKIP_ABOVE_POOL,
    SKIP_ABOVE_USER_LIMIT,
    SKIP_KINDS
};

/* Zero it to start. */
struct rows {
    struct row *all;
    size_t count, capacity;
    size_t skipped[SKIP_KINDS]; /* Rows that were read and not kept. */
    char *names;                /* One string after another; NULL if the log has only numbers. */
    size_t names_length, names_capacity;
    char error[400];
};

/* These return false after writing rows.error. */
bool rows_add(struct rows *rows, const struct row *row);
bool rows_add_name(struct rows *rows, const char *name, int64_t *place);
bool rows_fail(struct rows *rows, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The start of some text, fit for a terminal, in `quoted` of QUOTED_SIZE bytes. */
const char *quote(const char *text, size_t length, char *quoted);

void rows_free(struct rows *rows);

/* Control-Z is how DOS ends a file. */
#define BLANKS " \t\f\v\x1a"

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\x1a';
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

#endif
