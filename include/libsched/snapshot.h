/**
 * @file snapshot.h
 * @brief Saving a scheduler, and restoring it in another process.
 */
#ifndef LIBSCHED_SNAPSHOT_H
#define LIBSCHED_SNAPSHOT_H

#include <libsched/scheduler.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup snapshots Snapshots
 *
 * A snapshot holds all that a scheduler knows, events not yet taken included. One that is restored
 * from it decides as the original would have, and its ids and tokens are as they were. Feeds are
 * not part of it. Every later release opens it, on any machine.
 *
 * For attempts that began after the last snapshot, see lsched_task_adopt().
 * @{
 */

/** The version of the format that this release writes. */
#define LSCHED_SNAPSHOT_VERSION 1

/** Where lsched_save() writes, and what it keeps for the host. */
typedef struct lsched_save_options {
    uint32_t size;  /**< `sizeof(lsched_save_options)` */
    uint32_t flags; /**< None yet. */
    /** Takes the next piece, and returns 0, or else the save ends. It may not use the scheduler. */
    int (*write)(void *context, const void *bytes, size_t count);
    void *context; /**< Passed to `write`. */
    /** The time of day, from which the host can later tell how much time has passed; or 0. */
    int64_t wall_time_ns;
    const void *note;  /**< Any bytes of the host's own, to be kept with the snapshot. */
    size_t note_bytes; /**< How many. */
} lsched_save_options;

/**
 * @brief Write a snapshot, in pieces. The scheduler stays as it is.
 *
 * It needs 32 bytes of memory a task while it works. After a failure, discard what was written.
 * @retval LSCHED_E_SYSTEM  `write` failed.
 */
LSCHED_API lsched_status lsched_save(lsched *s, const lsched_save_options *options);

/**
 * @brief Write a snapshot into the caller's memory.
 *
 * As for a list, @p count is its whole size. If that is more than @p capacity, call again.
 * @param s         The scheduler.
 * @param options   With no `write`; or NULL.
 * @param buffer    Receives at most @p capacity bytes.
 * @param capacity  40 bytes a task is enough for most.
 * @param count     Receives the size of the snapshot.
 */
LSCHED_API lsched_status lsched_save_to_buffer(lsched *s, const lsched_save_options *options,
                                               void *buffer, size_t capacity, size_t *count);

/** What a host needs to know before it restores a snapshot. */
typedef struct lsched_snapshot_info {
    uint32_t size;        /**< `sizeof(lsched_snapshot_info)` */
    uint32_t version;     /**< Of its format. */
    int64_t now_ns;       /**< The scheduler's time when it was saved. */
    int64_t wall_time_ns; /**< As given to lsched_save(). */
    const void *note;     /**< Likewise. It points into the snapshot, and is not aligned. */
    size_t note_bytes;    /**< How many. */
} lsched_snapshot_info;

/**
 * @brief Check that a snapshot is whole, and read its time and note. It needs no memory.
 * @param bytes  The snapshot.
 * @param count  Its size.
 * @param info   The result.
 * @param error  The cause of a failure; may be NULL.
 * @retval LSCHED_E_NOT_SNAPSHOT  It is something else.
 * @retval LSCHED_E_TRUNCATED     It is cut short, or empty.
 * @retval LSCHED_E_DAMAGED       It is not as it was written.
 * @retval LSCHED_E_UNSUPPORTED   It has a later version of the format.
 */
LSCHED_API lsched_status lsched_snapshot_get_info(const void *bytes, size_t count,
                                                  lsched_snapshot_info *info, lsched_error *error);

#define LSCHED_RESTORE_CLOCK_AT_ZERO 0x1u /**< `now_ns` of 0 means that the clock reads 0. */
/** Nothing was assigned after the snapshot, by any scheduler, so tokens go on from its last. */
#define LSCHED_RESTORE_NO_TOKEN_GAP 0x2u
/** Turn ::LSCHED_OPT_AUTO_FORGET on, and forget the tasks that have ended. */
#define LSCHED_RESTORE_AUTO_FORGET 0x4u

/** Options for lsched_restore(). */
typedef struct lsched_restore_options {
    uint32_t size;  /**< `sizeof(lsched_restore_options)` */
    uint32_t flags; /**< `LSCHED_RESTORE_*` bits. */
    /** Since it was saved. That much time passes, as in lsched_set_time(). */
    int64_t elapsed_ns;
    /**
     * What the host's clock reads now; 0 for the saved time plus `elapsed_ns`. If it reads anything
     * else, as after a reboot, every time in the books moves by the difference. Those in the past
     * may become negative.
     */
    int64_t now_ns;
    /**
     * The least that the next token may be; below 2^63. It is also at least 2^40 + `elapsed_ns`
     * past the snapshot's last, so it is none that was given out since, even by a scheduler that
     * was restored from the same snapshot earlier.
     */
    uint64_t first_token;
    const lsched_allocator *allocator; /**< NULL for `malloc`. */
} lsched_restore_options;

/**
 * @brief Create a scheduler from a snapshot.
 *
 * It fails as lsched_snapshot_get_info() does, before it asks for any memory.
 * @param bytes      The snapshot, which is not needed afterwards.
 * @param count      Its size.
 * @param options    NULL if no time has passed.
 * @param scheduler  Receives the handle, or NULL on failure.
 * @param error      The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_restore(const void *bytes, size_t count,
                                        const lsched_restore_options *options, lsched **scheduler,
                                        lsched_error *error);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
