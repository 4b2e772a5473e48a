/**
 * @file account.h
 * @brief Accounts: who a task belongs to.
 */
#ifndef LIBSCHED_ACCOUNT_H
#define LIBSCHED_ACCOUNT_H

#include <libsched/qos.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup accounts Accounts
 *
 * Accounts form a tree, in which a user is a leaf. The root, named by NULL or "", is built in and
 * has no settings. Names are case-sensitive and unique in the whole tree.
 * @{
 */

#define LSCHED_MAX_ACCOUNT_DEPTH 32 /**< Most levels of accounts below the root. */

/** Describes an account. */
typedef struct lsched_account_spec {
    uint32_t size;      /**< `sizeof(lsched_account_spec)` */
    uint32_t flags;     /**< None yet. */
    const char *name;   /**< Such as "ana". */
    const char *parent; /**< NULL for the root. */
    uint32_t shares;    /**< Its claim against its siblings under fair share; 0 for 1. */
    uint32_t reserved;  /**< Must be 0. */
    lsched_limit limit; /**< On its tasks and those of all accounts below it, in any QOS. */
} lsched_account_spec;

/** @brief Add an account. */
LSCHED_API lsched_status lsched_account_add(lsched *s, const lsched_account_spec *spec);

/** Move it, with what its tasks hold. Past usage stays where it was. */
#define LSCHED_ACCOUNT_SET_PARENT 0x1u
#define LSCHED_ACCOUNT_SET_SHARES 0x2u /**< Change `shares`. */
#define LSCHED_ACCOUNT_SET_LIMIT 0x4u  /**< Change `limit`. */

/**
 * @brief Change the account `spec->name`, for its queued and running tasks too.
 * @param s       The scheduler.
 * @param spec    The new values.
 * @param fields  `LSCHED_ACCOUNT_SET_*` bits. Other fields of @p spec are ignored.
 * @retval LSCHED_E_CYCLE  The new parent is the account itself, or below it.
 */
LSCHED_API lsched_status lsched_account_update(lsched *s, const lsched_account_spec *spec,
                                               uint32_t fields);

/**
 * @brief Remove an account. Its usage stays in the figures of the accounts above it.
 * @retval LSCHED_E_IN_USE  It has an account below it, or a task that has not ended.
 */
LSCHED_API lsched_status lsched_account_remove(lsched *s, const char *name);

/** An account as it is now. */
typedef struct lsched_account_info {
    uint32_t size;                 /**< `sizeof(lsched_account_info)` */
    uint32_t shares;               /**< The shares in force. */
    char name[LSCHED_NAME_SIZE];   /**< Empty for the root. */
    char parent[LSCHED_NAME_SIZE]; /**< Empty for the root and the accounts right below it. */
    lsched_limit limit;            /**< As set; for the root, the totals of shared resources. */
    lsched_load load;              /**< Of its tasks and those of all accounts below it. */
} lsched_account_info;

/** @brief Read an account. */
LSCHED_API lsched_status lsched_account_get(lsched *s, const char *name, lsched_account_info *info);

/** @brief Read every account, oldest first, starting with the root. */
LSCHED_API lsched_status lsched_account_list(lsched *s, lsched_account_info *infos,
                                             size_t element_size, size_t capacity, size_t *count);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
