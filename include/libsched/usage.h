/**
 * @file usage.h
 * @brief The ledger: what was used, and what is billed for it.
 */
#ifndef LIBSCHED_USAGE_H
#define LIBSCHED_USAGE_H

#include <libsched/scheduler.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup usage The ledger
 *
 * The ledger counts exactly what each task holds in each state, for as long as it holds it.
 * Beside that it keeps a billed figure, which has weights and decays; fair share ranks by it.
 * @{
 */

/** An amount multiplied by nanoseconds, as one 128-bit number. */
typedef struct lsched_tally {
    uint64_t low;  /**< The low 64 bits. */
    uint64_t high; /**< The high 64 bits. */
} lsched_tally;

/**
 * @brief A tally in seconds of some unit.
 * @param tally  Such as `&usage.used[LSCHED_RESOURCE_CORES]`.
 * @param unit   Such as ::LSCHED_CORE for core-seconds, or ::LSCHED_GIB for GiB-seconds.
 */
LSCHED_API double lsched_tally_seconds(const lsched_tally *tally, int64_t unit);

/** The usage of an account, with all accounts below it, or of a QOS, up to now. */
typedef struct lsched_usage {
    uint32_t size;                           /**< `sizeof(lsched_usage)` */
    uint32_t flags;                          /**< None yet. */
    lsched_tally used[LSCHED_MAX_RESOURCES]; /**< By resource number. It never decays. */
    lsched_tally billed;                     /**< In millicores, weighted and decayed. */
    lsched_tally own_billed; /**< The same for an account's own tasks alone; 0 for a QOS. */
} lsched_usage;

/** @brief Read an account's usage. The root's is that of all tasks. */
LSCHED_API lsched_status lsched_account_get_usage(lsched *s, const char *name, lsched_usage *usage);

/**
 * @brief Replace one account's usage, and no other's.
 *
 * To carry usage over a restart, read every account's and set every account's. Set the time
 * first: the billed figure decays from the moment of this call.
 */
LSCHED_API lsched_status lsched_account_set_usage(lsched *s, const char *name,
                                                  const lsched_usage *usage);

/** @brief Read a QOS's usage. */
LSCHED_API lsched_status lsched_qos_get_usage(lsched *s, const char *name, lsched_usage *usage);

/** @brief Replace a QOS's usage. */
LSCHED_API lsched_status lsched_qos_set_usage(lsched *s, const char *name,
                                              const lsched_usage *usage);

/**
 * @brief From now on, bill @p amount of a resource as much as @p millicores.
 *
 * At first only cores are billed. To bill a GPU as eight cores, pass ::LSCHED_RESOURCE_GPUS,
 * ::LSCHED_GPU and `8 * LSCHED_CORE`.
 */
LSCHED_API lsched_status lsched_resource_set_weight(lsched *s, uint32_t resource, int64_t amount,
                                                    int64_t millicores);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
