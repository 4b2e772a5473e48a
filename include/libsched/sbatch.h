/**
 * @file sbatch.h
 * @brief Reading strings of sbatch options, and spelling generic resources.
 */
#ifndef LIBSCHED_SBATCH_H
#define LIBSCHED_SBATCH_H

#include <libsched/base.h>
#include <libsched/resources.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup sbatch sbatch options
 *
 * These calls work on text alone. They need neither Slurm nor memory.
 * @{
 */

#define LSCHED_SBATCH_MAX_BYTES 8192     /**< Most bytes in a string of options. */
#define LSCHED_SBATCH_MAX_OPTIONS 128    /**< Most different options in it. */
#define LSCHED_SBATCH_STORAGE_SIZE 65536 /**< Storage that is enough for any such string. */

#define LSCHED_SBATCH_EXCLUSIVE 0x1u /**< `--exclusive`, or `--mem=0`: it wants a whole node. */
/** It asks for a `shard` or `mps`. That is no amount of GPUs, but makes it a GPU job on Slurm. */
#define LSCHED_SBATCH_SHARES_GPU 0x2u

/** What a string of options asks for. Text that was not given is NULL. */
typedef struct lsched_sbatch_request {
    uint32_t size;  /**< `sizeof(lsched_sbatch_request)` */
    uint32_t flags; /**< `LSCHED_SBATCH_EXCLUSIVE` and the bit after it. */
    /**
     * Cores, memory, disk (`--tmp`) and GPUs, each summed over the job's tasks and nodes. Parts
     * of a core or a GPU are kept; on Slurm the first round up and the second are refused.
     */
    lsched_resources resources;
    int64_t time_limit_ns; /**< `--time`, not rounded; ::LSCHED_NEVER for none, 0 if not given. */
    int64_t priority;      /**< `--priority`, or else minus `--nice`. */
    uint64_t nodes;        /**< The fewest nodes that it can get. */
    uint64_t dependency_count;       /**< How many `dependencies` there are. */
    const char *const *dependencies; /**< The names in `--dependency=afterok:a:b`. */
    const char *job_name;            /**< `--job-name` */
    const char *qos;                 /**< `--qos` */
    const char *partition;           /**< `--partition` */
    const char *account;             /**< `--account` */
    const char *directory;           /**< `--chdir` */
    const char *gres;                /**< `--gres`, in the bare spelling. */
    /**
     * The options again, for lsched_job_spec::sbatch_options: in long form, quoted where needed,
     * and without `--job-name`, `--dependency`, `--priority` or a negative `--nice`. Never NULL.
     */
    const char *options;
    /** The options that only Slurm can honour, such as "--partition --account". */
    const char *slurm_only;
    /** What follows the word `--` and its blanks. It points into the text that was parsed. */
    const char *command;
    /** Those of `slurm_only` that sbatch is not known to have: typing errors, or a site's own. */
    const char *unknown;
} lsched_sbatch_request;

/**
 * @brief Read options as sbatch would (DRMAA's native specification).
 *
 * Words are split at blanks and may be quoted as in a shell; nothing is expanded. Long,
 * abbreviated, short and glued forms are read, and the last repeat of an option wins. Options
 * that the library does not model pass through. Those that would stop it from following the job
 * are refused by name: `--array`, `--wrap`, `--wait`, `--quiet`, `--test-only`, `--comment`,
 * `--clusters`, `--external`, `--autocomplete`, `--help`, `--usage` and `--version`. Reading stops
 * at a word `--`.
 * @param text          The options.
 * @param request       The result.
 * @param storage       Holds what @p request points to. It can be used again for the next string.
 * @param storage_size  Its size; see ::LSCHED_SBATCH_STORAGE_SIZE.
 * @param error         The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_sbatch_parse(const char *text, lsched_sbatch_request *request,
                                             void *storage, size_t storage_size,
                                             lsched_error *error);

/**
 * @brief lsched_sbatch_parse(), for a host that acts on some options itself.
 *
 * Those options are neither checked nor refused, and @p request is as if they were not there.
 * @param text          The options.
 * @param names         The host's own, in full and without dashes, such as "array".
 * @param values        Receives the last value of each: NULL if it is not given, and "" if it
 *                      takes none. They lie in @p storage.
 * @param count         Elements in @p names and in @p values; at most ::LSCHED_SBATCH_MAX_OPTIONS.
 * @param request       The result.
 * @param storage       Holds what @p request and @p values point to.
 * @param storage_size  Its size; see ::LSCHED_SBATCH_STORAGE_SIZE.
 * @param error         The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_sbatch_parse_own(const char *text, const char *const *names,
                                                 const char **values, size_t count,
                                                 lsched_sbatch_request *request, void *storage,
                                                 size_t storage_size, lsched_error *error);

/**
 * @brief Spell generic resources for the `tres_per_node` field of libslurm.
 *
 * sbatch takes `gpu:1` in every version, but libslurm wants `gres:gpu:1` from 21.08 and
 * `gres/gpu:1` from 23.11, and otherwise says "Invalid Trackable RESource (TRES) specification".
 * @param gres       A list in any of the three spellings, such as "gpu:a100:2,gres:fpga".
 * @param major      Slurm's major version: 22 for 22.05.
 * @param minor      Its minor version: 5 for 22.05.
 * @param text       The result. Eight times the length of @p gres is always enough.
 * @param text_size  Its size.
 * @param error      The cause of a failure; may be NULL.
 */
LSCHED_API lsched_status lsched_sbatch_tres_per_node(const char *gres, uint32_t major,
                                                     uint32_t minor, char *text, size_t text_size,
                                                     lsched_error *error);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
