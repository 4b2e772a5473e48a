/**
 * @file qos.h
 * @brief Limits and qualities of service.
 */
#ifndef LIBSCHED_QOS_H
#define LIBSCHED_QOS_H

#include <libsched/scheduler.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup qos QOS and limits
 *
 * Every task has one QOS (quality of service), which gives it a priority and limits. A built-in
 * QOS with no limits, named by NULL or "", serves until defaults are set; it can be updated too.
 * Names are case-sensitive.
 * @{
 */

#define LSCHED_LIMIT_NO_RUNNING 0x1u /**< `max_running` of 0 means that none may run. */
#define LSCHED_LIMIT_NO_QUEUED 0x2u  /**< `max_queued` of 0 means that none may be submitted. */

/**
 * A limit on a set of tasks. All zero is no limit. Lowering a limit stops nothing that runs.
 * Other structs embed this one, so it never grows and has no `size`.
 */
typedef struct lsched_limit {
    uint64_t flags;             /**< `LSCHED_LIMIT_*` bits. */
    uint64_t max_running;       /**< Most tasks ASSIGNED, RUNNING or CANCELLING. */
    uint64_t max_queued;        /**< Most tasks QUEUED; a requeue may pass it. */
    lsched_resources resources; /**< Most that they hold together; unstated is unlimited. */
} lsched_limit;

/** Refuse a task that alone breaks a limit, instead of keeping it as TOO_LARGE (DenyOnLimit). */
#define LSCHED_QOS_DENY_ON_LIMIT 0x1u
#define LSCHED_QOS_UNBILLED 0x2u /**< `usage_factor_milli` of 0 means that nothing is billed. */
/** Its tasks give way to those of a QOS with a higher priority; see ::LSCHED_EVENT_PREEMPT. */
#define LSCHED_QOS_PREEMPTIBLE 0x4u

/** Describes a QOS. Slurm's names for the fields are in brackets. */
typedef struct lsched_qos_spec {
    uint32_t size;               /**< `sizeof(lsched_qos_spec)` */
    uint32_t flags;              /**< `LSCHED_QOS_DENY_ON_LIMIT` and the bits after it. */
    const char *name;            /**< Such as "gpu". */
    int32_t priority;            /**< Higher goes first, before any other key (Priority). */
    uint32_t usage_factor_milli; /**< Thousandths of usage billed; 0 for 1000 (UsageFactor). */
    lsched_limit limit;          /**< On all its tasks (GrpTRES, GrpJobs, GrpSubmitJobs). */
    /** On each account's own tasks (MaxTRESPerUser, MaxJobsPerUser, MaxSubmitJobs). */
    lsched_limit per_account;
    lsched_resources max_request; /**< Of one task; unstated is unlimited (MaxTRESPerJob). */
    lsched_resources min_request; /**< Of one task (MinTRES). */
    int64_t max_time_limit_ns;    /**< Of one task, and its default; 0 for none (MaxWall). */
    int64_t min_run_time_ns;      /**< Before a task may be preempted (PreemptExemptTime). */
} lsched_qos_spec;

/** @brief Add a QOS. */
LSCHED_API lsched_status lsched_qos_add(lsched *s, const lsched_qos_spec *spec);

#define LSCHED_QOS_SET_PRIORITY 0x1u        /**< Change `priority`. */
#define LSCHED_QOS_SET_USAGE_FACTOR 0x2u    /**< Change the factor and ::LSCHED_QOS_UNBILLED. */
#define LSCHED_QOS_SET_LIMIT 0x4u           /**< Change `limit`. */
#define LSCHED_QOS_SET_PER_ACCOUNT 0x8u     /**< Change `per_account`. */
#define LSCHED_QOS_SET_MAX_REQUEST 0x10u    /**< Change `max_request`. */
#define LSCHED_QOS_SET_MIN_REQUEST 0x20u    /**< Change `min_request`. */
#define LSCHED_QOS_SET_MAX_TIME_LIMIT 0x40u /**< Change `max_time_limit_ns`. */
#define LSCHED_QOS_SET_DENY_ON_LIMIT 0x80u  /**< Change ::LSCHED_QOS_DENY_ON_LIMIT. */
#define LSCHED_QOS_SET_PREEMPTIBLE 0x100u   /**< Change ::LSCHED_QOS_PREEMPTIBLE. */
#define LSCHED_QOS_SET_MIN_RUN_TIME 0x200u  /**< Change `min_run_time_ns`. */

/**
 * @brief Change the QOS `spec->name`, for its queued and running tasks too.
 * @param s       The scheduler.
 * @param spec    The new values.
 * @param fields  `LSCHED_QOS_SET_*` bits. Other fields of @p spec are ignored.
 */
LSCHED_API lsched_status lsched_qos_update(lsched *s, const lsched_qos_spec *spec, uint32_t fields);

/**
 * @brief Remove a QOS.
 * @retval LSCHED_E_IN_USE  It is a default, or has a task that has not ended.
 */
LSCHED_API lsched_status lsched_qos_remove(lsched *s, const char *name);

/**
 * @brief Choose the QOS of tasks that name none.
 *
 * A task's QOS is settled when it is submitted, and again when its request or QOS is changed.
 * @param s        The scheduler.
 * @param general  For any task; NULL for the built-in QOS.
 * @param gpu      For tasks that ask for GPUs, and for no others; NULL to use @p general.
 */
LSCHED_API lsched_status lsched_qos_set_defaults(lsched *s, const char *general, const char *gpu);

/**
 * @brief Read what lsched_qos_set_defaults() set. The names are valid while those QOSes exist.
 * @param s        The scheduler.
 * @param general  Receives a name; "" for the built-in QOS.
 * @param gpu      Receives a name, or NULL.
 */
LSCHED_API lsched_status lsched_qos_get_defaults(lsched *s, const char **general, const char **gpu);

/** What is under a limit now. Other structs embed this one, so it never grows. */
typedef struct lsched_load {
    uint64_t running;      /**< Tasks ASSIGNED, RUNNING or CANCELLING. */
    uint64_t queued;       /**< Tasks QUEUED. */
    uint64_t reserved_for; /**< The task that lacked room in it and has reserved it, or 0. */
    lsched_resources used; /**< What its tasks hold; sums stop at `INT64_MAX`. */
} lsched_load;

/** A QOS as it is now. The settings are those of ::lsched_qos_spec. */
typedef struct lsched_qos_info {
    uint32_t size;                /**< `sizeof(lsched_qos_info)` */
    uint32_t flags;               /**< As set. */
    char name[LSCHED_NAME_SIZE];  /**< Empty for the built-in QOS. */
    int32_t priority;             /**< As set. */
    uint32_t usage_factor_milli;  /**< The factor in force. */
    lsched_limit limit;           /**< As set. */
    lsched_limit per_account;     /**< As set. */
    lsched_resources max_request; /**< As set. */
    lsched_resources min_request; /**< As set. */
    int64_t max_time_limit_ns;    /**< As set. */
    lsched_load load;             /**< Of all its tasks. */
    int64_t min_run_time_ns;      /**< As set. */
} lsched_qos_info;

/** @brief Read a QOS. */
LSCHED_API lsched_status lsched_qos_get(lsched *s, const char *name, lsched_qos_info *info);

/** @brief Read what one account's own tasks have under a QOS's `per_account` limit. */
LSCHED_API lsched_status lsched_qos_get_account_load(lsched *s, const char *qos,
                                                     const char *account, lsched_load *load);

/** @brief Read every QOS, oldest first, starting with the built-in one. */
LSCHED_API lsched_status lsched_qos_list(lsched *s, lsched_qos_info *infos, size_t element_size,
                                         size_t capacity, size_t *count);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
