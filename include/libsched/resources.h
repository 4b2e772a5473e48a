/**
 * @file resources.h
 * @brief Amounts of cores, memory, disk, GPUs and named resources.
 */
#ifndef LIBSCHED_RESOURCES_H
#define LIBSCHED_RESOURCES_H

#include <libsched/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup resources Resources
 * @{
 */

/** The built-in resources. lsched_resource_define() hands out the numbers after them. */
enum lsched_resource {
    LSCHED_RESOURCE_CORES = 0,  /**< In millicores. */
    LSCHED_RESOURCE_MEMORY = 1, /**< In bytes. */
    LSCHED_RESOURCE_DISK = 2,   /**< In bytes. */
    LSCHED_RESOURCE_GPUS = 3,   /**< In milligpus. */
    LSCHED_RESOURCE_NAMED = 4   /**< The first named resource. */
};

#define LSCHED_MAX_NAMED 12     /**< How many resources can be defined by name. */
#define LSCHED_MAX_RESOURCES 16 /**< Built-in and named resources together. */

#define LSCHED_MAX_AMOUNT (INT64_C(1) << 56)      /**< Most bytes, or units of a named resource. */
#define LSCHED_MAX_MILLI ((INT64_C(1) << 40) - 1) /**< Most millicores or milligpus. */

#define LSCHED_STATED_CORES 0x1u  /**< `millicores` counts even if it is 0. */
#define LSCHED_STATED_MEMORY 0x2u /**< `memory_bytes` counts even if it is 0. */
#define LSCHED_STATED_DISK 0x4u   /**< `disk_bytes` counts even if it is 0. */
#define LSCHED_STATED_GPUS 0x8u   /**< `milligpus` counts even if it is 0. */

/**
 * An amount of each resource: a request, a capacity, a limit or what is in use.
 *
 * An amount is *stated* if it is not zero or its bit in `stated` is set. The difference matters
 * in a request (unstated cores mean one) and in a limit (unstated means unlimited, so a limit of
 * no GPUs needs ::LSCHED_STATED_GPUS). Other structs embed this one, so it never grows and has no
 * `size`.
 */
typedef struct lsched_resources {
    int64_t millicores;              /**< Thousandths of a core. */
    int64_t memory_bytes;            /**< Memory. */
    int64_t disk_bytes;              /**< Disk. */
    int64_t milligpus;               /**< Whole devices (1000, 2000...) or a part of one. */
    int64_t named[LSCHED_MAX_NAMED]; /**< In the order in which they were defined. */
    uint64_t stated;                 /**< Bit `1 << resource` makes an amount of 0 count. */
} lsched_resources;

/** @brief State the amount of one resource, built-in or named, by its number. */
LSCHED_API lsched_status lsched_resources_set(lsched_resources *resources, uint32_t resource,
                                              int64_t amount);

/** @brief The amount of one resource by its number; 0 if there is no such resource. */
LSCHED_API int64_t lsched_resources_get(const lsched_resources *resources, uint32_t resource);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
