/**
 * @file units.h
 * @brief Sizes, counts and durations, to and from text.
 */
#ifndef LIBSCHED_UNITS_H
#define LIBSCHED_UNITS_H

#include <libsched/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup units Units
 *
 * The parsers ignore letter case and surrounding blanks, and do not depend on the locale. Sizes and
 * durations round up. A part of a core or a GPU rounds down, so that three thirds fit in one. No
 * fraction shrinks to nothing.
 * @{
 */

#define LSCHED_CORE INT64_C(1000)                /**< One core, in millicores. */
#define LSCHED_GPU INT64_C(1000)                 /**< One GPU, in milligpus. */
#define LSCHED_KIB INT64_C(1024)                 /**< In bytes. */
#define LSCHED_MIB (1024 * LSCHED_KIB)           /**< In bytes. */
#define LSCHED_GIB (1024 * LSCHED_MIB)           /**< In bytes. */
#define LSCHED_TIB (1024 * LSCHED_GIB)           /**< In bytes. */
#define LSCHED_MILLISECOND INT64_C(1000000)      /**< In nanoseconds. */
#define LSCHED_SECOND INT64_C(1000000000)        /**< In nanoseconds. */
#define LSCHED_MINUTE (60 * LSCHED_SECOND)       /**< In nanoseconds. */
#define LSCHED_HOUR (60 * LSCHED_MINUTE)         /**< In nanoseconds. */
#define LSCHED_DAY (24 * LSCHED_HOUR)            /**< In nanoseconds. */
#define LSCHED_NEVER INT64_C(0x7fffffffffffffff) /**< A time that does not come. */

/** Bytes that hold the result of any `lsched_format_*` call. */
#define LSCHED_FORMAT_SIZE 32

/**
 * @brief Read a size such as "512", "4G", "4gb" or "1.5 GiB".
 *
 * K, M, G, T and P are powers of 1024 however they are spelled, as in Slurm.
 * @param text       What to read.
 * @param bare_unit  Bytes meant by a number with no unit: 1, or ::LSCHED_MIB as in Slurm.
 * @param bytes      The result.
 * @param error      The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_parse_size(const char *text, int64_t bare_unit, int64_t *bytes,
                                           lsched_error *error);

/** @brief Read a number of cores or GPUs, such as "4", "0.25" or "1/3", into thousandths. */
LSCHED_API lsched_status lsched_parse_milli(const char *text, int64_t *thousandths,
                                            lsched_error *error);

/**
 * @brief Read a duration: "90s", "1.5h", "250ms", "2d", "5m", or one of Slurm's forms.
 *
 * Those are "M:S", "H:M:S", "D-H", "D-H:M" and "D-H:M:S". "unlimited" and "infinite" give
 * ::LSCHED_NEVER.
 * @param text       What to read.
 * @param bare_unit  Nanoseconds meant by a bare number: ::LSCHED_SECOND, or ::LSCHED_MINUTE as
 *                   in Slurm.
 * @param ns         The result.
 * @param error      The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_parse_duration(const char *text, int64_t bare_unit, int64_t *ns,
                                               lsched_error *error);

/** @brief Write a size for people, such as "1.5 GiB", and return @p text. */
LSCHED_API const char *lsched_format_size(int64_t bytes, char *text, size_t text_size);

/** @brief Write thousandths as a plain number, such as "4" or "0.25", and return @p text. */
LSCHED_API const char *lsched_format_milli(int64_t thousandths, char *text, size_t text_size);

/** @brief Write a duration for people, such as "1.5s", "2:30:00" or "1-12:00:00"; return @p text.
 */
LSCHED_API const char *lsched_format_duration(int64_t ns, char *text, size_t text_size);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
