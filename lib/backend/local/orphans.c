#define _POSIX_C_SOURCE 200809L

#include "backend/local/orphans.h"

#include "backend/local/system.h"
#include "base/error.h"
#include "base/wide.h"
#include "os/clock.h"

#include <poll.h>
#include <signal.h>

/* Signals the groups, waits for them, and gives how many are left; those move to the front. A
 * group's id is not reused while it has a member, so it stays ours after its leader has gone. */
static size_t signal_and_wait(pid_t *groups, size_t count, int signal, int64_t patience_ns)
{
    int64_t end = time_after(lsched__now_ns(), patience_ns);

    for (size_t i = 0; i < count; i++) {
        kill(-groups[i], signal);
        kill(-groups[i], SIGCONT);
    }
    while (count > 0 && lsched__now_ns() < end) {
        size_t left = 0;
        poll(NULL, 0, GROUP_CHECK_NS / LSCHED_MILLISECOND);
        for (size_t i = 0; i < count; i++) {
            if (lsched__group_is_alive(groups[i]))
                groups[left++] = groups[i];
        }
        count = left;
    }
    return count;
}

lsched_status lsched__end_orphans(lsched_backend *backend, const char *const *names, size_t count,
                                  int64_t grace_ns, size_t *ended)
{
    for (size_t i = 0; i < count; i++) {
        if (names == NULL || names[i] == NULL)
            return lsched__fail(&backend->error, LSCHED_E_INVALID, "native id %zu is NULL", i);
    }

    pid_t *groups = lsched__calloc(&backend->allocator, count + 1, sizeof *groups);
    if (groups == NULL)
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY, "no memory for %zu ids", count);

    struct boot boot = lsched__this_boot();
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        groups[found] = lsched__find_process(names[i], &boot);
        found += groups[found] != 0 && lsched__group_is_alive(groups[found]);
    }

    size_t left = signal_and_wait(groups, found, SIGTERM, grace_ns);
    left = signal_and_wait(groups, left, SIGKILL, max64(grace_ns, 5 * LSCHED_SECOND));
    int survivor = (int)groups[0];
    lsched__free(&backend->allocator, groups);
    if (left > 0)
        return lsched__fail(&backend->error, LSCHED_E_SYSTEM, "process group %d survives SIGKILL",
                            survivor);
    if (ended != NULL)
        *ended = found;
    return LSCHED_OK;
}
