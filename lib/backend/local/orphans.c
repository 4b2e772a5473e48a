#define _POSIX_C_SOURCE 200809L

#include "backend/local/orphans.h"

#include "backend/local/census.h"
#include "base/error.h"
#include "base/wide.h"
#include "os/clock.h"
#include "os/proc.h"

#include <poll.h>
#include <signal.h>

struct orphans {
    struct census census;
    size_t count;
    struct orphan {
        struct household household;
        bool group_is_gone;
    } all[];
};

/* A group's id is not reused while it has a member, so it stays ours after its leader has gone. */
static void signal_all(struct orphans *orphans, int signal)
{
    for (struct orphan *each = orphans->all; each < orphans->all + orphans->count; each++) {
        if (!each->group_is_gone)
            kill(-each->household.family.leader, signal);
        lsched__census_signal(&orphans->census, &each->household, signal);
    }
}

/* Gives how many are alive, and the leader of one of them. */
static size_t count_alive(struct orphans *orphans, pid_t *leader)
{
    struct orphan *end = orphans->all + orphans->count;
    size_t count = 0;

    for (struct orphan *each = orphans->all; each < end; each++) {
        if (!each->group_is_gone)
            each->group_is_gone = !lsched__group_is_alive(each->household.family.leader);
        lsched__census_ask(&orphans->census, &each->household);
    }
    lsched__census_answer(&orphans->census, lsched__now_ns());
    for (struct orphan *each = orphans->all; each < end; each++) {
        if (!each->group_is_gone || each->household.is_alive) {
            *leader = each->household.family.leader;
            count++;
        }
    }
    return count;
}

static bool signal_and_wait(struct orphans *orphans, int signal, int64_t patience_ns,
                            pid_t *survivor)
{
    int64_t end = time_after(lsched__now_ns(), patience_ns);

    signal_all(orphans, signal);
    signal_all(orphans, SIGCONT);
    while (count_alive(orphans, survivor) > 0) {
        if (lsched__now_ns() >= end)
            return false;
        poll(NULL, 0, GROUP_CHECK_NS / LSCHED_MILLISECOND);
        if (signal == SIGKILL)
            signal_all(orphans, signal);
    }
    return true;
}

lsched_status lsched__end_orphans(lsched_backend *backend, const char *const *names, size_t count,
                                  int64_t grace_ns, size_t *ended)
{
    for (size_t i = 0; i < count; i++) {
        if (names == NULL || names[i] == NULL)
            return lsched__fail(&backend->error, LSCHED_E_INVALID, "native id %zu is NULL", i);
    }

    struct orphans *orphans =
        lsched__calloc(&backend->allocator, 1, sizeof *orphans + count * sizeof *orphans->all);
    if (orphans == NULL)
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY, "no memory for %zu ids", count);

    struct boot boot = lsched__this_boot();
    for (size_t i = 0; i < count; i++) {
        pid_t leader = lsched__find_process(names[i], &boot);
        if (leader != 0)
            lsched__census_add(&orphans->census, &orphans->all[orphans->count++].household,
                               lsched__family_of(leader), 0);
    }

    pid_t survivor = 0;
    size_t found = count_alive(orphans, &survivor);
    bool are_gone = found == 0 || signal_and_wait(orphans, SIGTERM, grace_ns, &survivor) ||
                    signal_and_wait(orphans, SIGKILL, max64(grace_ns, KILL_PATIENCE_NS), &survivor);
    lsched__free(&backend->allocator, orphans);
    if (!are_gone)
        return lsched__fail(&backend->error, LSCHED_E_SYSTEM,
                            "the job of process %d survives SIGKILL", (int)survivor);
    if (ended != NULL)
        *ended = found;
    return LSCHED_OK;
}
