/* The tasks that want a worker and rank before one that is about to start there. */
#ifndef LSCHED_POLICY_LINE_H
#define LSCHED_POLICY_LINE_H

#include "policy/rooms.h"

struct line {
    struct policy *policy;
    const struct task *starting;
    struct worker *worker;
    const struct task *owner; /* If not NULL, only tasks that outrank it count. */
    bool is_cut;              /* The room is the offer, and no longer the potential. */
    struct room room;
};

static inline bool line_room_fits(const struct line *line, const struct task *task)
{
    struct claim claim;

    task_claim_on(line->policy->books, task, line->worker, &claim);
    return room_fits(&line->room, &claim);
}

/* Whether a search must look at the owner's own QOS priority. */
static inline bool owner_has_rivals(const struct policy *policy, const struct task *owner)
{
    return peers_of(policy->books, owner)->highest_priority > task_priority(owner);
}

/* The first of them under an account, or with NULL under any; NULL if there is none. */
struct task *lsched__line_first(struct line *line, const struct account *within);

/* Cuts the potential, in what the starting task does not ask for, to what is free or is held by
 * tasks that overtook someone themselves. */
void lsched__line_cut_to_offer(struct line *line);

/* The first task before `task` that has no reservation, has room in its limits and would fit the
 * worker's potential; or NULL. */
struct task *lsched__first_in_line(struct policy *policy, struct worker *worker,
                                   const struct task *task);

#endif
