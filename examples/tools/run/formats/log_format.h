/* The log: a version line, a header, and a tab-separated record for each attempt. */
#ifndef RUN_FORMATS_LOG_FORMAT_H
#define RUN_FORMATS_LOG_FORMAT_H

#include "formats/task.h"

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
    uint32_t index; /* In its array, or NO_INDEX. */
    const char *name;
    const char *command;
    int64_t peak_memory_bytes; /* 0 if it was not measured, and likewise the next. */
    int64_t cpu_time_ns;
};

void log_print_preamble(FILE *out);

/* `has_measures` says whether the log has the columns for them. */
void log_print_record(FILE *out, const struct log_record *record, bool has_measures);

/* A record's command: the task's, after a setting of its index if it has one. Free it. */
char *log_command(const char *command, uint32_t index);

enum column {
    COLUMN_TASK,
    COLUMN_ATTEMPT,
    COLUMN_OUTCOME,
    COLUMN_EXIT,
    COLUMN_SIGNAL,
    COLUMN_START,
    COLUMN_SECONDS,
    COLUMN_CORES,
    COLUMN_MEMORY,
    COLUMN_DISK,
    COLUMN_GPUS,
    COLUMN_QOS,
    COLUMN_JOB,
    COLUMN_LINE,
    COLUMN_NAME,
    COLUMN_COMMAND,
    COLUMN_PEAK_MEMORY, /* The logs that 0.1.0 began end before this. */
    COLUMN_CPU_SECONDS,
    COLUMN_COUNT
};

/* A record as it lies in the log. Only what resuming needs has been checked. */
struct log_entry {
    struct task_key key;
    uint32_t attempt;
    bool succeeded;
    bool has_measures;
    const char *start;
    size_t length;
};

/* A field with its escapes undone, or "" if the record lacks it. Free it. */
char *log_entry_text(const struct log_entry *entry, enum column column);

/* `otherwise` if the field is no number. */
double log_entry_number(const struct log_entry *entry, enum column column, double otherwise);

/* The index that a record's command sets, or NO_INDEX. `command` is moved past that. */
uint32_t log_take_index(const char **command);

typedef void log_visitor(void *context, const struct log_entry *entry);

struct log_shape {
    size_t sound_length; /* Up to a torn last record; 0 if not even the header is whole. */
    bool has_measures;
};

/* Shows each record to `visit`. */
bool log_parse(const char *bytes, size_t length, log_visitor *visit, void *context,
               struct log_shape *shape, struct problem *problem);

#endif
