#include "model/amounts.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

void lsched__catalog_init(struct catalog *catalog)
{
    *catalog = (struct catalog){.count = BUILT_IN_RESOURCES,
                                .weighted = BIT(CORES),
                                .weights = {[CORES] = {1, 1}},
                                .names = {"cores", "memory", "disk", "gpus"}};
}

static lsched_status refuse_undefined(const struct amounts *amounts, uint64_t stated,
                                      const struct catalog *catalog, const char *field,
                                      lsched_error *error)
{
    uint32_t r = catalog->count;

    while (r < LSCHED_MAX_RESOURCES && amounts->of[r] == 0 && (stated >> r & 1) == 0)
        r++;
    if (r == LSCHED_MAX_RESOURCES)
        return lsched__fail(error, LSCHED_E_UNSUPPORTED, "%s.stated has unknown bits 0x%" PRIx64,
                            field, stated >> r << r);
    return lsched__fail(error, LSCHED_E_INVALID,
                        "%s states resource %" PRIu32 " (named[%" PRIu32 "]), which is not defined",
                        field, r, r - BUILT_IN_RESOURCES);
}

lsched_status lsched__amounts_read(struct amounts *amounts, const lsched_resources *given,
                                   const struct catalog *catalog, const char *field,
                                   lsched_error *error)
{
    static const int64_t zeros[LSCHED_MAX_RESOURCES];
    uint32_t count = catalog->count, nonzero = 0;

    memcpy(amounts->of, given, sizeof amounts->of);
    if (given->stated >> count != 0 ||
        memcmp(amounts->of + count, zeros, (LSCHED_MAX_RESOURCES - count) * sizeof *zeros) != 0)
        return refuse_undefined(amounts, given->stated, catalog, field, error);

    for (uint32_t r = 0; r < count; r++) {
        if (amounts->of[r] == 0)
            continue;
        if (amounts->of[r] < 0 || amounts->of[r] > largest_amount(r))
            return lsched__fail(error, LSCHED_E_INVALID,
                                "%s has %" PRId64 " for %s; it must be from 0 to %" PRId64, field,
                                amounts->of[r], catalog->names[r], largest_amount(r));
        nonzero |= BIT(r);
    }
    amounts->nonzero = nonzero;
    amounts->stated = nonzero | (uint32_t)given->stated;
    return LSCHED_OK;
}

void lsched__amounts_write(lsched_resources *out, const int64_t *of, uint32_t stated)
{
    memcpy(out, of, LSCHED_MAX_RESOURCES * sizeof *of);
    out->stated = stated;
}

void lsched__amounts_write_sums(lsched_resources *out, const u128 *sums)
{
    int64_t of[LSCHED_MAX_RESOURCES];

    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++)
        of[r] = sums[r] > INT64_MAX ? INT64_MAX : (int64_t)sums[r];
    lsched__amounts_write(out, of, 0);
}
