#include "snapshot/reader.h"

#include "base/error.h"

#include <string.h>

void lsched__reader_refuse(struct reader *in, const char *what)
{
    if (is_sound(in))
        in->status =
            lsched__fail(in->error, LSCHED_E_DAMAGED, "the snapshot is damaged before byte %td: %s",
                         in->at - in->snapshot, what);
    in->at = in->end;
}

void lsched__reader_lacks_memory(struct reader *in)
{
    if (is_sound(in))
        in->status =
            lsched__fail(in->error, LSCHED_E_NO_MEMORY, "no memory to restore the snapshot");
    in->at = in->end;
}

uint64_t lsched__get_long_uint(struct reader *in)
{
    const uint8_t *at = in->at;
    const uint8_t *end = in->end - at > LONGEST_NUMBER ? at + LONGEST_NUMBER : in->end;
    uint64_t value = 0;

    for (unsigned shift = 0; at != end; shift += 7) {
        uint64_t byte = *at++;

        value |= (byte & 0x7f) << shift;
        if (byte < 0x80 && (shift < 63 || byte <= 1)) {
            in->at = at;
            return value;
        }
    }
    lsched__reader_refuse(in, "a number does not end");
    return 0;
}

void lsched__get_amounts(struct reader *in, const struct catalog *catalog, struct amounts *amounts)
{
    *amounts = (struct amounts){.stated = get_flags(in, BIT(catalog->count) - 1)};
    FOR_EACH_BIT (r, amounts->stated)
        amounts_set(amounts, r, get_size(in, largest_amount(r)));
}

void lsched__get_request(struct reader *in, const struct catalog *catalog, struct amounts *request)
{
    lsched__get_amounts(in, catalog, request);
    expect(in, request->of[GPUS] <= LSCHED_GPU || request->of[GPUS] % LSCHED_GPU == 0,
           "an amount of GPUs is neither whole nor a part of one");
}

void lsched__get_resources(struct reader *in, const struct catalog *catalog,
                           lsched_resources *resources)
{
    struct amounts amounts;

    lsched__get_amounts(in, catalog, &amounts);
    lsched__amounts_write(resources, amounts.of, amounts.stated);
}

const char *lsched__get_name(struct reader *in)
{
    size_t left = (size_t)(in->end - in->at);
    const uint8_t *name = in->at;
    const uint8_t *end = memchr(name, '\0', left < LSCHED_NAME_SIZE ? left : LSCHED_NAME_SIZE);

    if (!expect(in, end != NULL, "a name does not end"))
        return "";
    in->at = end + 1;
    return (const char *)name;
}

size_t lsched__get_labels(struct reader *in, const char *labels[LSCHED_MAX_LABELS])
{
    size_t count = 0;

    for (const char *label; *(label = lsched__get_name(in)) != '\0';) {
        if (expect(in, count < LSCHED_MAX_LABELS, "a list has too many labels"))
            labels[count++] = label;
    }
    return count;
}
