/* Reads the Standard Workload Format from bytes. It does no I/O. */
#ifndef REPLAY_SWF_H
#define REPLAY_SWF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SWF_MAX_LINE 65536
#define SWF_MAX_ROWS 100000000
#define SWF_MAX_PROCESSORS 1000000000
/* About 142 years: two such times add up within 64 bits of nanoseconds. */
#define SWF_MAX_SECONDS INT64_C(4500000000)

/* The fields of a row that a replay needs, as the log has them: -1 is unknown. */
struct swf_row {
    int64_t job, submit, run, allocated_processors, requested_processors, requested_time;
    int64_t user, group;
};

/* Zero it to start. */
struct swf_log {
    struct swf_row *rows;
    size_t row_count;
    int64_t max_procs, max_nodes; /* From the header, or 0. */

    /* After a failure: the line, from 1, and what is wrong with it. */
    uint64_t error_line;
    char error[200];

    /* The reader's own. */
    size_t row_capacity, line_length;
    uint64_t lines_ended;
    bool after_carriage_return, utf16;
    char line[SWF_MAX_LINE + 1];
};

/* Takes the next bytes of the log, which may be cut anywhere. False means that it is damaged. */
bool swf_feed(struct swf_log *log, const char *bytes, size_t count);

/* Takes a last line that has no line end. */
bool swf_end(struct swf_log *log);

void swf_free(struct swf_log *log);

#endif
