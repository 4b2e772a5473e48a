/* Making, binding and ending reservations. Who gets one is for overtaking.h and preemption.h, and
 * which must end for review.h. One does not lapse with rank, or fair share would starve its owner.
 */
#ifndef LSCHED_POLICY_RESERVATIONS_H
#define LSCHED_POLICY_RESERVATIONS_H

#include "policy/policy.h"

/* The task's standing, made if need be; NULL if memory ran out. */
struct standing_part *lsched__task_need_standing(struct books *books, struct task *task);

/* Gets the memory for a reservation, which is then to be given or freed; NULL if that ran out. */
struct reservation *lsched__reservation_prepare(struct policy *policy, struct task *owner,
                                                enum reservation_kind kind);

/* Puts it in the books, in the place of any that its worker or quota has. The caller has set its
 * place, devices and due time. A promise ends the owner's other reservations, and takes one of
 * `slots` unless that is NULL. It binds at once if it is due. */
void lsched__reservation_give(struct policy *policy, struct reservation *reservation,
                              struct slots *slots);

void lsched__reservation_end(struct policy *policy, struct reservation *reservation);

/* Ends all of one task's. */
void lsched__reservations_end_for_task(struct policy *policy, struct task *task);

void lsched__reservation_bind(struct policy *policy, struct reservation *reservation);

/* Lists for review those that have come due, or whose worker's end has come near. */
void lsched__reservations_ring(struct policy *policy);

/* Sets when a reservation that stands must be looked at again. */
void lsched__reservation_set_timer(struct policy *policy, struct reservation_view *view);

/* Has its view worked out and counted anew, after a change to its owner's QOS or limits. */
void lsched__reservation_reconsider(struct policy *policy, struct reservation *reservation);

#endif
