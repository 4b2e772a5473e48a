/**
 * @file base.h
 * @brief Version, statuses, error messages and the allocator.
 */
#ifndef LIBSCHED_BASE_H
#define LIBSCHED_BASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup base Conventions, statuses and errors
 *
 * These hold for every call in the library.
 *
 * - **A call that fails changes nothing.** It returns a status, and a message that names the
 *   cause is kept in the handle or, where there is none, written to an ::lsched_error.
 * - **Structs start with `size`.** Zero the struct and set `size` to its `sizeof`, whether the
 *   library reads it or fills it: `lsched_task_spec task = {.size = sizeof task};`. Zero always
 *   means the default. Arrays of structs travel with their element size instead.
 * - **Inputs are copied**, so they may be freed as soon as the call returns. Outputs go into the
 *   caller's memory unless the call says otherwise.
 * - **Lists** take `capacity` and `count`. They fill at most `capacity` elements and set `count`
 *   to the number that exist, so a capacity of 0 only counts.
 * - **One thread uses a handle at a time.** Different handles share nothing.
 * @{
 */

/** Marks what the shared library exports. */
#if defined(__GNUC__)
#define LSCHED_API __attribute__((visibility("default")))
#else
#define LSCHED_API
#endif

#define LSCHED_VERSION_MAJOR 0 /**< Major version of these headers. */
#define LSCHED_VERSION_MINOR 2 /**< Minor version of these headers. */
#define LSCHED_VERSION_PATCH 0 /**< Patch level of these headers. */

/** The version of these headers as one number that only grows: 1.2.3 is 1002003. */
#define LSCHED_VERSION                                                                             \
    (LSCHED_VERSION_MAJOR * 1000000 + LSCHED_VERSION_MINOR * 1000 + LSCHED_VERSION_PATCH)

/** @brief The version of the library in use, in the form of ::LSCHED_VERSION. */
LSCHED_API uint32_t lsched_version(void);

/** @brief The version of the library in use, such as "1.2.3". */
LSCHED_API const char *lsched_version_string(void);

/** What came of a call. Errors are negative, and later versions may add more. */
typedef enum lsched_status {
    LSCHED_OK = 0,                 /**< Done. */
    LSCHED_NONE = 1,               /**< No error, but there is nothing to hand over now. */
    LSCHED_E_INVALID = -1,         /**< An argument is NULL, out of range or malformed. */
    LSCHED_E_NO_MEMORY = -2,       /**< The allocator failed. Try later. */
    LSCHED_E_UNSUPPORTED = -3,     /**< A flag or field that this version does not know is set. */
    LSCHED_E_NOT_FOUND = -4,       /**< No such task, worker, job or resource. */
    LSCHED_E_EXISTS = -5,          /**< The id or name is taken. */
    LSCHED_E_STATE = -6,           /**< The call does not apply in the present state. */
    LSCHED_E_STALE = -7,           /**< The token belongs to an attempt that is over. */
    LSCHED_E_UNKNOWN_QOS = -8,     /**< No such QOS. */
    LSCHED_E_UNKNOWN_ACCOUNT = -9, /**< No such account. */
    LSCHED_E_QUEUE_FULL = -10,     /**< A limit on queued tasks is reached. Try later. */
    LSCHED_E_NEVER = -11,          /**< The request alone breaks a limit, so it could never run. */
    LSCHED_E_CYCLE = -12,          /**< An account would become its own ancestor. */
    LSCHED_E_IN_USE = -13,         /**< Something still refers to it. Try later. */
    LSCHED_E_SYSTEM = -14,         /**< The operating system refused; the message says why. */
    LSCHED_E_CORRUPT = -15,        /**< The audit found a fault in the library's own books. */
    LSCHED_E_NO_ROOM = -16,        /**< It does not fit there now. Try later. */
    LSCHED_E_NOT_SNAPSHOT = -17,   /**< The bytes are not a snapshot. */
    LSCHED_E_TRUNCATED = -18,      /**< The snapshot is cut short. */
    LSCHED_E_DAMAGED = -19         /**< The snapshot is not as it was written. */
} lsched_status;

/** @brief The constant's name, such as "LSCHED_E_STALE"; never NULL. */
LSCHED_API const char *lsched_status_name(lsched_status status);

/** @brief 1 if the same call may succeed later with no change to its arguments, else 0. */
LSCHED_API int lsched_status_is_temporary(lsched_status status);

#define LSCHED_NAME_SIZE 128    /**< Bytes in the longest name or label, with its final NUL. */
#define LSCHED_MESSAGE_SIZE 512 /**< Bytes in the longest message, with its final NUL. */

/** Receives the message of a call that has no handle to keep it in. Pass NULL to do without. */
typedef struct lsched_error {
    char message[LSCHED_MESSAGE_SIZE]; /**< One line that names the cause. */
} lsched_error;

/** Where a handle gets its memory, if not from `malloc`. */
typedef struct lsched_allocator {
    uint32_t size;  /**< `sizeof(lsched_allocator)` */
    uint32_t flags; /**< None yet. */
    /** Returns memory aligned as `malloc` does, or NULL. @p bytes is never 0. */
    void *(*allocate)(void *context, size_t bytes);
    /** Takes back what `allocate` returned. @p memory is never NULL. */
    void (*release)(void *context, void *memory);
    void *context; /**< Passed to both. */
} lsched_allocator;

/** @} */

#ifdef __cplusplus
}
#endif

#endif
