/**
 * @file host.h
 * @brief What a host decides itself: vetoes, its own choice of worker, and new grants.
 */
#ifndef LIBSCHED_HOST_H
#define LIBSCHED_HOST_H

#include <libsched/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup host The host's word
 *
 * A host knows things that the scheduler does not. These calls let it overrule a decision, and
 * keep the books right while it does.
 * @{
 */

/**
 * @brief ASSIGNED back to QUEUED, and not to this worker for a while. It costs no attempt.
 *
 * The task tries other workers, and keeps its rank and its reservation. Tasks behind it may use the
 * worker, unless it had reserved that one and there is a delay.
 * @param s         The scheduler.
 * @param id        The task.
 * @param token     From its assignment.
 * @param delay_ns  How long, or ::LSCHED_NEVER. 0 is until the worker changes: a task on it gives
 *                  something back, or the host changes its settings, slots, pauses or replicas.
 * @retval LSCHED_E_NO_MEMORY  Nothing changed; lsched_task_undo() needs none.
 */
LSCHED_API lsched_status lsched_task_decline(lsched *s, uint64_t id, uint64_t token,
                                             int64_t delay_ns);

/**
 * @brief List workers on which a task could start now, best first, whatever its rank.
 *
 * It stops at @p capacity, so @p count is the number listed. There are none if the task is not
 * queued, or waits for anything but a worker.
 */
LSCHED_API lsched_status lsched_task_candidates(lsched *s, uint64_t id, uint64_t *workers,
                                                size_t capacity, size_t *count);

/** Assign it whatever the worker, the limits and the reservations say, even into a deficit. */
#define LSCHED_ASSIGN_FORCE 0x1u

/**
 * @brief Assign a queued task to a worker of the host's choice, whatever its rank.
 * @param s           The scheduler.
 * @param id          The task.
 * @param worker      The worker.
 * @param flags       0 or ::LSCHED_ASSIGN_FORCE.
 * @param assignment  The result.
 * @retval LSCHED_E_NO_ROOM  It could not start there now; the message says why.
 * @retval LSCHED_E_STATE    It is not queued, is held, or waits for a time, a task or an input.
 */
LSCHED_API lsched_status lsched_task_assign(lsched *s, uint64_t id, uint64_t worker, uint32_t flags,
                                            lsched_assignment *assignment);

/**
 * @brief Change what an active attempt holds. Its task's request stays as it is.
 *
 * It grows only into room that no reservation keeps from it. Shrinking needs no memory.
 * @param s           The scheduler.
 * @param id          The task.
 * @param token       From its assignment.
 * @param amounts     Those stated here replace the grant's.
 * @param assignment  Receives the attempt as it is then; may be NULL.
 * @retval LSCHED_E_NO_ROOM  The worker or a limit lacks the room, and nothing changed.
 * @retval LSCHED_E_STALE    The attempt has finished, or is over.
 */
LSCHED_API lsched_status lsched_task_regrant(lsched *s, uint64_t id, uint64_t token,
                                             const lsched_resources *amounts,
                                             lsched_assignment *assignment);

/**
 * @brief Say whether an active attempt may be preempted, whatever its QOS says.
 *
 * Only a task of a QOS with a higher priority can take its room. It does not call back an
 * ::LSCHED_EVENT_PREEMPT that has been raised.
 * @retval LSCHED_E_STALE  The attempt has finished, or is over.
 */
LSCHED_API lsched_status lsched_task_set_preemptible(lsched *s, uint64_t id, uint64_t token,
                                                     int preemptible);

/**
 * @brief Take into the books an attempt that a worker reports, such as after a restore.
 *
 * The task is RUNNING from then on, even into a deficit, and no token up to this one is given out.
 * If the books have an earlier attempt of the task, that one is dropped at no cost. If they have
 * this one, nothing is charged again.
 * @param s           The scheduler.
 * @param attempt     Its task, worker, token, grant and devices. The grant is all that it holds,
 *                    as in any assignment; one that states nothing is what the task needs.
 *                    With no devices they are chosen. Devices that the worker does not have are
 *                    accepted, as it may have shrunk since the attempt began. An `attempt` or a
 *                    time limit of 0 is the task's next number, or its own limit.
 * @param started_ns  When it started, which its time limit runs from. It may be negative.
 * @retval LSCHED_E_STALE  The task has ended, or has a later attempt.
 */
LSCHED_API lsched_status lsched_task_adopt(lsched *s, const lsched_assignment *attempt,
                                           int64_t started_ns);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
