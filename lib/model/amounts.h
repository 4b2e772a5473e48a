/* The resources that exist, and vectors of them. */
#ifndef LSCHED_MODEL_AMOUNTS_H
#define LSCHED_MODEL_AMOUNTS_H

#include "base/wide.h"

#include <libsched/resources.h>
#include <libsched/units.h>

#include <stdbool.h>

enum {
    CORES = LSCHED_RESOURCE_CORES,
    MEMORY = LSCHED_RESOURCE_MEMORY,
    DISK = LSCHED_RESOURCE_DISK,
    GPUS = LSCHED_RESOURCE_GPUS,
    BUILT_IN_RESOURCES = LSCHED_RESOURCE_NAMED
};

#define BIT(n) (1u << (n))

/* The resources that fill-in may give more of. */
#define FILLED_IN (BIT(CORES) | BIT(MEMORY) | BIT(DISK))

/* Visits the numbers of the bits that are set, lowest first. */
#define FOR_EACH_BIT(n, mask)                                                                      \
    for (uint32_t n##_left = (mask), n = 0;                                                        \
         n##_left != 0 && ((n) = (uint32_t)__builtin_ctz(n##_left), true);                         \
         n##_left &= n##_left - 1)

struct amounts {
    int64_t of[LSCHED_MAX_RESOURCES];
    uint32_t nonzero; /* Bits by resource. */
    uint32_t stated;  /* Those, and any amounts of zero that count. */
};

struct weight {
    int64_t amount, millicores;
};

struct catalog {
    uint32_t count;
    uint32_t shared;   /* Bits of the scheduler-wide resources. */
    uint32_t weighted; /* Bits of those that are billed. */
    struct weight weights[LSCHED_MAX_RESOURCES];
    char names[LSCHED_MAX_RESOURCES][LSCHED_NAME_SIZE];
};

void lsched__catalog_init(struct catalog *catalog);

static inline int64_t largest_amount(uint32_t resource)
{
    return resource == CORES || resource == GPUS ? LSCHED_MAX_MILLI : LSCHED_MAX_AMOUNT;
}

static inline void amounts_set(struct amounts *amounts, uint32_t resource, int64_t amount)
{
    amounts->of[resource] = amount;
    amounts->nonzero = (amounts->nonzero & ~BIT(resource)) | (amount != 0 ? BIT(resource) : 0);
}

/* For amounts that are bounds, where one that is not stated is none. */
static inline int64_t cut_to_bound(const struct amounts *bound, uint32_t resource, int64_t amount)
{
    return (bound->stated & BIT(resource)) != 0 ? min64(amount, bound->of[resource]) : amount;
}

/* Checks and copies a caller's amounts. `field` names them in a message. */
lsched_status lsched__amounts_read(struct amounts *amounts, const lsched_resources *given,
                                   const struct catalog *catalog, const char *field,
                                   lsched_error *error);

void lsched__amounts_write(lsched_resources *out, const int64_t *of, uint32_t stated);

/* For sums over many workers or tasks, which stop at INT64_MAX. */
void lsched__amounts_write_sums(lsched_resources *out, const u128 *sums);

#endif
