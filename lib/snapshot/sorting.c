#include "snapshot/sorting.h"

enum {
    DIGIT_BITS = 8,
    DIGIT_VALUES = 1 << DIGIT_BITS
};

static void sort_by_digit(struct keyed *to, const struct keyed *from, size_t count, unsigned shift)
{
    size_t places[DIGIT_VALUES] = {0};

    for (size_t i = 0; i < count; i++)
        places[from[i].key >> shift & (DIGIT_VALUES - 1)]++;
    for (size_t digit = 0, place = 0; digit < DIGIT_VALUES; digit++) {
        place += places[digit];
        places[digit] = place - places[digit];
    }
    for (size_t i = 0; i < count; i++)
        to[places[from[i].key >> shift & (DIGIT_VALUES - 1)]++] = from[i];
}

/* A radix sort, which skips the digits that all keys share. */
const struct keyed *lsched__sort_by_key(struct keyed *records, size_t count)
{
    struct keyed *spare = records + count;
    uint64_t differing = 0;

    for (size_t i = 1; i < count; i++)
        differing |= records[i].key ^ records[0].key;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        struct keyed *sorted = spare;

        if ((differing >> shift & (DIGIT_VALUES - 1)) == 0)
            continue;
        sort_by_digit(sorted, records, count, shift);
        spare = records;
        records = sorted;
    }
    return records;
}
