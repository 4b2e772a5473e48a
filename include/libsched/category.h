/**
 * @file category.h
 * @brief Amounts that like tasks share, and memory learned from their peaks.
 */
#ifndef LIBSCHED_CATEGORY_H
#define LIBSCHED_CATEGORY_H

#include <libsched/scheduler.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup categories Categories
 *
 * A task takes the amounts that it does not state from its category. Names are case-sensitive.
 * @{
 */

/**
 * Size memory by the largest peak that lsched_task_measured() has given for a task that finished,
 * rounded up to 64 MiB. The stated amount, the task's or else the category's, holds until there is
 * a peak, and is the most. After ::LSCHED_CAUSE_OUT_OF_MEMORY a task gets twice as much, and
 * running out below the stated amount costs no retry.
 */
#define LSCHED_CATEGORY_LEARN 0x1u

/** Describes a category. */
typedef struct lsched_category_spec {
    uint32_t size;             /**< `sizeof(lsched_category_spec)` */
    uint32_t flags;            /**< 0 or ::LSCHED_CATEGORY_LEARN. */
    const char *name;          /**< Such as "align". */
    lsched_resources request;  /**< What its tasks ask for unless they say otherwise. */
    int64_t peak_memory_bytes; /**< The largest peak so far, such as from a log; 0 for none. */
} lsched_category_spec;

/** @brief Add a category. */
LSCHED_API lsched_status lsched_category_add(lsched *s, const lsched_category_spec *spec);

#define LSCHED_CATEGORY_SET_REQUEST 0x1u     /**< Change `request`. */
#define LSCHED_CATEGORY_SET_LEARN 0x2u       /**< Change ::LSCHED_CATEGORY_LEARN. */
#define LSCHED_CATEGORY_SET_PEAK_MEMORY 0x4u /**< Change `peak_memory_bytes`. */

/**
 * @brief Change the category `spec->name`, for all its tasks.
 *
 * Those that run keep their grant, and all keep their QOS.
 * @param s       The scheduler.
 * @param spec    The new values.
 * @param fields  `LSCHED_CATEGORY_SET_*` bits. Other fields of @p spec are ignored.
 */
LSCHED_API lsched_status lsched_category_update(lsched *s, const lsched_category_spec *spec,
                                                uint32_t fields);

/**
 * @brief Remove a category.
 * @retval LSCHED_E_IN_USE  It has a task that has not ended.
 */
LSCHED_API lsched_status lsched_category_remove(lsched *s, const char *name);

/** A category as it is now. */
typedef struct lsched_category_info {
    uint32_t size;               /**< `sizeof(lsched_category_info)` */
    uint32_t flags;              /**< As set. */
    char name[LSCHED_NAME_SIZE]; /**< Its name. */
    lsched_resources request;    /**< As set. */
    int64_t peak_memory_bytes;   /**< The largest peak so far, or 0. */
    uint64_t tasks;              /**< Those that have not ended. */
} lsched_category_info;

/** @brief Read a category. */
LSCHED_API lsched_status lsched_category_get(lsched *s, const char *name,
                                             lsched_category_info *info);

/** @brief Read every category, oldest first. */
LSCHED_API lsched_status lsched_category_list(lsched *s, lsched_category_info *infos,
                                              size_t element_size, size_t capacity, size_t *count);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
