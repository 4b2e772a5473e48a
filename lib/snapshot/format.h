/* The frame of a snapshot. docs/snapshot-format.md is the specification, and stored snapshots rely
 * on it: a change to what any record holds needs a new version, and a reader for the old one.
 *
 *   writer.h, reader.h  numbers, text and amounts in sections;  frame.h: checking the whole
 *   records.h           what the sections hold: each file both writes and reads its records
 *   waking.h            from the books as they were saved to a scheduler at the present time */
#ifndef LSCHED_SNAPSHOT_FORMAT_H
#define LSCHED_SNAPSHOT_FORMAT_H

#include <stddef.h>
#include <stdint.h>

#define SNAPSHOT_MAGIC "\x89LSCHED\n"
#define HEAD_TAG "HEAD"
#define NOTE_TAG "NOTE"
#define END_TAG "END."

enum {
    MAGIC_BYTES = 8,
    VERSION_BYTES = 4,
    PREAMBLE_BYTES = MAGIC_BYTES + VERSION_BYTES,
    TAG_BYTES = 4,
    LENGTH_BYTES = 8,
    SECTION_HEADER_BYTES = TAG_BYTES + LENGTH_BYTES,
    CHECKSUM_BYTES = 4,
    LONGEST_NUMBER = 10
};

static inline void store_little_endian(uint8_t *at, uint64_t value, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        at[i] = (uint8_t)(value >> 8 * i);
}

static inline uint64_t load_little_endian(const uint8_t *at, size_t bytes)
{
    uint64_t value = 0;

    while (bytes-- > 0)
        value = value << 8 | at[bytes];
    return value;
}

#endif
