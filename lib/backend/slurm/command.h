/* One of Slurm's commands, run by argv with its output captured and a deadline.
 *
 * Commands and not libslurm, whose ABI changes with every release and which exits the process over
 * a bad slurm.conf. Any of them can hang for minutes, so none is waited for. */
#ifndef LSCHED_BACKEND_SLURM_COMMAND_H
#define LSCHED_BACKEND_SLURM_COMMAND_H

#include "base/text.h"
#include "os/child.h"

#define MAX_OUTPUT_BYTES ((size_t)256 << 20)
#define MAX_ERRORS_BYTES ((size_t)1 << 20)

enum command_result {
    COMMAND_RUNNING,
    COMMAND_SUCCEEDED,
    COMMAND_REFUSED,    /* It exited with a complaint. */
    COMMAND_CUT_SHORT,  /* It hung, printed too much or was killed, so it may have done anything. */
    COMMAND_PUT_OFF,    /* It could not be started for now. */
    COMMAND_UNAVAILABLE /* It cannot be started. */
};

/* The same for every command of a backend. */
struct command_setting {
    const lsched_allocator *allocator;
    const char *const *environment; /* From lsched__scrubbed_environment(). */
    const char *directory;          /* NULL to search PATH. */
    int64_t timeout_ns;
    int poller;
};

struct command {
    enum command_result result;
    bool lacked_memory;
    struct text output;
    struct text errors;
    lsched_error complaint; /* Unless it succeeded: why not, in one line. */

    char name[16];
    struct child child;
    int pipes[2];
    int64_t deadline_ns;
    const char *abandoned; /* Why it was killed, or NULL. */
};

/* Starts the command whose NUL-ended `words` are given. `input` may be NULL. If it cannot be
 * started, as when either text has failed, it has its result at once. */
void lsched__command_start(struct command *command, const struct command_setting *setting,
                           const struct text *words, const struct text *input, int64_t now_ns);

/* Reads what has come, and sets the result if the command is over. Never waits. */
void lsched__command_advance(struct command *command, int64_t now_ns);

int64_t lsched__command_deadline(const struct command *command, int64_t now_ns);

/* Kills it if it still runs. */
void lsched__command_free(struct command *command);

/* A copy of the host's environment in one block, without what would steer Slurm's commands or
 * describes a job that the host runs in. Its first entry has times printed as numbers, and is kept
 * from sbatch, which would hand it on to the job. NULL if memory ran out. */
const char **lsched__scrubbed_environment(const lsched_allocator *allocator);

#endif
