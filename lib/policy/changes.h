/* What the policy does about changes to settings, and its own beginning and end. None of it can
 * fail: what needs memory is left to the next refresh. */
#ifndef LSCHED_POLICY_CHANGES_H
#define LSCHED_POLICY_CHANGES_H

#include "policy/policy.h"

/* `policy` is zeroed, apart from its books and options. */
void lsched__policy_init(struct policy *policy);

/* Before the books are closed. */
void lsched__policy_free(struct policy *policy);

/* Takes a task out of the index, and ends its reservations. */
void lsched__task_withdraw(struct policy *policy, struct task *task);

/* Around a change to what makes a queued task eligible, or to its size or time limit. It keeps its
 * reservations while they stand. */
void lsched__task_resizing(struct policy *policy, struct task *task);
void lsched__task_refile(struct policy *policy, struct task *task);

/* Gives up one task's use of a class. */
void lsched__class_release(struct policy *policy, struct task_class *task_class);

/* After a new worker has got its settings, or an old one new labels. */
void lsched__worker_relabel(struct policy *policy, struct worker *worker);

/* After a change to its end. */
void lsched__worker_note_end(struct policy *policy, const struct worker *worker);

/* After it gained or lost a pool or some data that selectors may name. */
void lsched__worker_readmit(struct policy *policy, struct worker *worker, enum anchor_kind kind,
                            uint64_t id);

/* Before a worker is destroyed. The first ends its reservations; the second follows its tasks. */
void lsched__worker_unreserve(struct policy *policy, struct worker *worker);
void lsched__worker_forget(struct policy *policy, struct worker *worker);

/* After a quota's limit, which was `before`, has been set. */
void lsched__limit_changed(struct policy *policy, struct quota *quota, const struct limit *before);

/* After a QOS was added, or with NULL after one was removed or got a new priority. */
void lsched__qoses_changed(struct policy *policy, const struct qos *added);
/* After its settings, which were `before`, have been set. */
void lsched__qos_changed(struct policy *policy, struct qos *qos, const struct qos_settings *before);

/* Moves an account with its tasks. The new parent is not within it. */
void lsched__move_account(struct policy *policy, struct account *account, struct account *parent);

#endif
