/* Reads a job log from bytes: the Standard Workload Format, or the output of sacct. It does no I/O.
 * job_log.c cuts lines and tells the formats apart; swf.c and sacct.c each read a line of theirs.
 */
#ifndef REPLAY_JOB_LOG_H
#define REPLAY_JOB_LOG_H

#include "rows.h"
#include "sacct.h"

#define LOG_MAX_LINE 65536

/* Zero it to start. */
struct job_log {
    struct rows rows;
    int64_t max_procs, max_nodes; /* From the header of an SWF log, or 0. */
    bool is_sacct;
    struct sacct_header sacct;

    /* After a failure, the line, from 1. rows.error says what is wrong with it. */
    uint64_t error_line;

    /* The reader's own. */
    size_t line_length;
    uint64_t lines_ended;
    bool after_carriage_return, utf16;
    char line[LOG_MAX_LINE + 1];
};

/* Takes the next bytes of the log, which may be cut anywhere. False means that it is damaged. */
bool log_feed(struct job_log *log, const char *bytes, size_t count);

/* Takes a last line that has no line end. */
bool log_end(struct job_log *log);

#endif
