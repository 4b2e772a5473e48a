/* A family is a child of ours, its leader, and every process that descends from it.
 *
 * A process group is not enough: timeout(1), mpirun and daemons all leave theirs, and a process
 * whose parent has ended belongs to init. So the leader gets a mark that is inherited through fork,
 * exec and setsid and that one system call reads: its limit on file locks, which Linux keeps but
 * has not enforced since 2.4. Control groups would need privileges, and a subreaper would need a
 * fork of the host for each job.
 *
 * The soft limit marks the innermost family and the hard limit the outermost, so a job that is
 * itself a host keeps its own jobs in its family. Where a site has set that limit low there is no
 * mark, and a family is just its process group. */
#ifndef LSCHED_OS_FAMILY_H
#define LSCHED_OS_FAMILY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct family {
    pid_t leader;  /* Also the process group. */
    uint64_t mark; /* 0 if it has none. */
};

/* Makes the caller the leader of a family. Safe between vfork and exec. */
void lsched__family_found(void);

/* The family that a process leads; it may be a zombie. */
struct family lsched__family_of(pid_t leader);

/* Calls `visit` for each marked process on the machine with each family that it is in. It may also
 * get zombies and threads. `oldest` is a leader: only processes begun since then need be visited.
 * It is 0 for all, and must be unless that leader is so young that ids cannot have come round.
 * Gives the number of ids that it tried. */
int lsched__visit_families(pid_t oldest, void (*visit)(pid_t, struct family, void *context),
                           void *context);

#endif
