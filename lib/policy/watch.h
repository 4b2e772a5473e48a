/* Tasks that the index's offers do not describe.
 *
 * An offer is the same for all tasks of a tag, but three things set one task apart on one worker.
 * Each is dealt with by trying it first, and watching the workers after that has failed.
 *
 * - The host has declined it there, or its inputs do not fit. When no worker that the index shows
 *   will do, the task is *parked*, where it hides nothing. Each worker that changes is shown the
 *   parked tasks, and the best that it could take comes back.
 * - It outranks the owner of a worker's reservation, as one of its peers. A task that arrives with
 *   a priority above some peer's that has reserved gets a *pass*, with which it sees all workers
 *   reserved at its QOS priority. It loses that if none will do, and a reserved worker that changes
 *   gives it back.
 * - It has reserved the worker itself. Such an owner is looked at whenever its worker changes.
 *
 * Limits have no passes. In an account in which some task outranks an owner, which is *contested*,
 * such tasks are searched for at every turn. */
#ifndef LSCHED_POLICY_WATCH_H
#define LSCHED_POLICY_WATCH_H

#include "policy/policy.h"

/* Brings back or gives a pass to the best such task for each watched worker. False if memory ran
 * out. */
bool lsched__watch_workers(struct policy *policy);

/* The first of `best`, which may be NULL, and the tasks that can start or preempt only because of
 * their own reservation or of a claim that they outrank. */
struct task *lsched__first_exception(struct policy *policy, struct task *best);

/* After the index showed the task a worker that it cannot use. */
void lsched__disappoint(struct policy *policy, struct task *task);

#endif
