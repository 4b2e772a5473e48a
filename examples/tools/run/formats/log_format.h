/* The log: a version line, a header, and a tab-separated record for each attempt. */
#ifndef RUN_FORMATS_LOG_FORMAT_H
#define RUN_FORMATS_LOG_FORMAT_H

#include "formats/task_key.h"

#include <stdio.h>

#define LOG_VERSION 1
#define LOG_SUCCESS "succeeded"

struct log_record {
    struct task_key key;
    uint32_t attempt;
    const char *outcome;
    int exit_code;
    int signal;
    int64_t start_ns; /* Since 1970. */
    int64_t run_time_ns;
    const lsched_resources *grant;
    const char *qos;
    const char *job;
    uint32_t line;
    const char *name;
    const char *command;
};

void log_print_preamble(FILE *out);
void log_print_record(FILE *out, const struct log_record *record);

typedef void log_visitor(void *context, struct task_key key, uint32_t attempt, bool succeeded);

/* Shows each record to `visit`. `sound_length` receives where a torn last record begins, or else
 * `length`; it is 0 if not even the header is whole. */
bool log_parse(const char *bytes, size_t length, log_visitor *visit, void *context,
               size_t *sound_length, struct problem *problem);

#endif
