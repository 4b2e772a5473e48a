/* Making a process: all that happens between vfork and exec. */
#ifndef LSCHED_OS_SPAWN_H
#define LSCHED_OS_SPAWN_H

#include "os/child.h"

struct spawned {
    int failure; /* An errno, or 0. */
    pid_t pid;
    int64_t host_memory_bytes; /* The host's peak, which Linux counts as the child's too. */
};

/* Safe in a fork of a host that has threads. */
struct spawned lsched__spawn(const char *program, const struct child_spec *spec);

/* Closes `first` and every higher descriptor. The lower ones must be open. */
void lsched__close_from(int first);

#endif
