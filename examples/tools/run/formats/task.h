/* The tasks of a file, as they are kept. */
#ifndef RUN_FORMATS_TASK_H
#define RUN_FORMATS_TASK_H

#include "formats/task_key.h"

#define MAX_LINE_BYTES 100000 /* Linux passes no argument over 128 KiB to a shell. */
#define MAX_FILE_BYTES (1 << 30)
#define MAX_TASKS 10000000
#define MAX_ARRAY_TASKS 1000000   /* Of one line. */
#define MAX_DEPENDENCIES 10000000 /* Of a task on a name, in the whole file. */

#define MAX_LABEL_NAME 200
#define NO_INDEX UINT32_MAX

/* A million of these may be held, so the options are kept as text and read again when needed. The
 * tasks of an array stand together, by index, and share their text and name. */
struct task {
    const char *text; /* The line, trimmed. */
    char *name;       /* NULL if it has none. */
    struct task_key key;
    uint32_t line;
    uint32_t index;            /* In its array, or NO_INDEX. */
    uint32_t first_dependency; /* In task_file.dependencies. */
    uint32_t dependency_count;
    bool shares_name; /* With another line. */
};

enum condition {
    AFTER_OK,
    AFTER_ANY,
    AFTER_NOT_OK
};

/* A node is a task, by its position, or from task_file.count on a group. Groups keep many tasks
 * that wait for many from needing a dependency for each pair. */
struct dependency {
    uint32_t node;
    enum condition condition;
};

/* All tasks of one name. */
struct group {
    uint32_t first; /* In task_file.by_name. */
    uint32_t count;
};

struct task_file {
    struct task *tasks; /* In the order of their lines. */
    size_t count;
    struct task **by_key;
    struct task **by_name; /* Those that have one. */
    struct dependency *dependencies;
    struct group *groups;
    size_t group_count;
    uint32_t *order; /* Positions of all tasks, each after those that it depends on. */

    /* The first comment that another program would act on, and how many there are. */
    const char *directive;
    uint32_t directive_line, directive_count;
};

/* The options that we act on ourselves, wherever a task runs, or that have no effect. */
enum own_option {
    OWN_ARRAY,
    OWN_DEPENDENCY,
    OWN_INPUT,
    OWN_OUTPUT,
    OWN_ERROR,
    OWN_OPEN_MODE,
    OWN_CLUSTERS,
    OWN_COMMENT,
    OWN_QUIET,
    OWN_WAIT,
    OWN_COUNT
};

/* One line, read. Start with `text` NULL. */
struct request {
    const char *text;
    lsched_sbatch_request sbatch;
    const char *own[OWN_COUNT]; /* NULL if not given. */
    char storage[LSCHED_SBATCH_STORAGE_SIZE];
};

/* Reads the options and command of a trimmed line. */
bool request_read(const char *text, struct request *request, lsched_error *error);

/* Reads a parsed task's options and command. The result lives in `request`, but for the command,
 * which is part of the task's text. */
const lsched_sbatch_request *task_read(const struct task *task, struct request *request);

/* What to call a task in one word: its name, with a colon and its line if other lines share it, or
 * else its line. An underscore and its index follow, if it has one. */
struct label {
    char text[MAX_LABEL_NAME + 32];
};

struct label task_label(const struct task *task);

/* Whether its label is its own whatever line it is on, and a plain name for a file. */
bool has_file_name(const struct task *task);

#endif
