/* Child processes that leave the host's signals and its other children alone.
 *
 * Each leads a process group of its own and a family (see family.h), and starts with default signal
 * handling, no blocked signals and none of the host's descriptors. Its true status is learnt even
 * if the host ignores SIGCHLD. */
#ifndef LSCHED_OS_CHILD_H
#define LSCHED_OS_CHILD_H

#include <libsched/base.h>

#include <stdbool.h>
#include <sys/types.h>

struct child_spec {
    const char *const *argv;        /* argv[0] is looked up: see program.h. */
    const char *const *environment; /* The whole of it. */
    const char *directory;          /* NULL for the host's. */
    int streams[3];                 /* Standard input, output and error; -1 for /dev/null. */
};

struct child {
    pid_t pid; /* Also its process group. */
    bool ended;
    int exit_code; /* Once ended: -1 if it did not exit. */
    int signal;    /* Once ended: 0 if none. With an exit_code of -1, the host reaped it first. */
    int64_t cpu_time_ns; /* Once ended: with that of the children that it waited for. */
    /* Once ended: of the largest of those processes. 0 if that was no larger than the host, because
     * Linux counts the memory that a child had before its exec. */
    int64_t peak_memory_bytes;
    int64_t ended_ns; /* When its end was first seen. */

    int64_t host_memory_bytes;
    int poller;
    int exit_descriptor; /* Readable once it has ended; -1 where the kernel offers none. */
    bool is_watched;
    pid_t monitor; /* Its parent, if that is not the host. */
};

/* Gives 0 or an errno, also for a missing program or directory. `poller` becomes readable when the
 * child ends, and names `child` as the owner. */
int lsched__child_start(struct child *child, const struct child_spec *spec, int poller);

/* Whether such an errno is a shortage that may pass: of memory, processes or descriptors. */
bool lsched__is_shortage(int number);

/* Never waits. Fills in `ended` and what goes with it. */
bool lsched__child_has_ended(struct child *child);

/* When to ask again even if the poller stays quiet; mostly LSCHED_NEVER. */
int64_t lsched__child_deadline(const struct child *child, int64_t now_ns);

/* Signals the whole process group. */
void lsched__child_signal(const struct child *child, int signal);

/* Kills whatever is left of the process group and reaps the child. Call it once for each child
 * that was started. If the child has not ended, it waits for SIGKILL to act. */
void lsched__child_release(struct child *child);

#endif
