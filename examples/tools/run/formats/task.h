/* The tasks of a file, as they are kept. */
#ifndef RUN_FORMATS_TASK_H
#define RUN_FORMATS_TASK_H

#include "formats/task_key.h"

#define MAX_LINE_BYTES 100000 /* Linux passes no argument over 128 KiB to a shell. */
#define MAX_FILE_BYTES (1 << 30)
#define MAX_TASKS 10000000
#define MAX_DEPENDENCIES 10000000 /* Pairs of tasks, in the whole file. */

/* A million of these may be held, so the options are kept as text and read again when needed. */
struct task {
    const char *text; /* The line, trimmed. */
    char *name;       /* NULL if it has none. */
    struct task_key key;
    uint32_t line;
    uint32_t first_dependency; /* In task_file.dependencies. */
    uint32_t dependency_count;
    bool shares_name;
};

struct task_file {
    struct task *tasks; /* In the order of their lines. */
    size_t count;
    struct task **by_key;
    uint32_t *dependencies; /* Indexes of tasks. */
    uint32_t *order;        /* Indexes of all tasks, each after those that it depends on. */
};

/* One line, read. */
struct request {
    lsched_sbatch_request sbatch;
    char storage[LSCHED_SBATCH_STORAGE_SIZE];
};

/* Reads the options and command of a trimmed line. */
bool request_read(const char *text, struct request *request, lsched_error *error);

/* Reads a parsed task's options and command. The result lives in `request`. */
const lsched_sbatch_request *task_read(const struct task *task, struct request *request);

#endif
