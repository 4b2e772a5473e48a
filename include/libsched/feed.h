/**
 * @file feed.h
 * @brief Following the tasks' states without asking about each.
 */
#ifndef LIBSCHED_FEED_H
#define LIBSCHED_FEED_H

#include <libsched/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup feeds Feeds
 *
 * A feed lists changes of state in the order in which they happened, whoever caused them, and
 * even if the task has been forgotten since. It is for code that keeps records of its own beside
 * the scheduler's, such as a binding or a driver. Any number can be open, and none takes anything
 * from another or from lsched_next_event().
 *
 * A feed loses nothing. For that it keeps room for one change a task and three an attempt, which
 * lsched_task_submit() and lsched_next() ask for. A feed and its scheduler count as one handle.
 * @{
 */

/** A list of changes that have not been read yet. */
typedef struct lsched_feed lsched_feed;

/** One task's step from one state to another. */
typedef struct lsched_change {
    uint32_t size;      /**< `sizeof(lsched_change)` */
    uint32_t flags;     /**< None yet. */
    int64_t time_ns;    /**< When it happened. */
    uint64_t task;      /**< The task's id. */
    uint64_t worker;    /**< Of the attempt that began, went on or ended; else 0. */
    uint64_t token;     /**< Likewise. */
    uint32_t old_state; /**< The ::lsched_state that it left. */
    uint32_t state;     /**< The one that it entered. */
} lsched_change;

/**
 * @brief Start to list changes.
 * @param s       The scheduler.
 * @param states  List the steps into these states: bits `1 << ` ::lsched_state. 0 lists every end
 *                of an attempt or of a task: QUEUED, DONE, FAILED and CANCELLED. Being submitted
 *                is not a step.
 * @param feed    Receives the feed.
 */
LSCHED_API lsched_status lsched_feed_open(lsched *s, uint32_t states, lsched_feed **feed);

/** @brief Free a feed, before or after its scheduler. Accepts NULL. */
LSCHED_API void lsched_feed_close(lsched_feed *feed);

/**
 * @brief Take the oldest change. A failure leaves its message with the scheduler.
 * @retval LSCHED_NONE  There is none.
 */
LSCHED_API lsched_status lsched_feed_next(lsched_feed *feed, lsched_change *change);

/**
 * @brief Read the oldest changes and leave them in the feed.
 *
 * With lsched_feed_skip(), this lets a reader that may be interrupted act first and take after.
 */
LSCHED_API lsched_status lsched_feed_peek(lsched_feed *feed, lsched_change *changes,
                                          size_t element_size, size_t capacity, size_t *count);

/** @brief Drop the @p count oldest changes, or all if there are fewer. */
LSCHED_API lsched_status lsched_feed_skip(lsched_feed *feed, size_t count);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
