/* CRC-32, as zlib and PNG have it. */
#ifndef LSCHED_SNAPSHOT_CHECKSUM_H
#define LSCHED_SNAPSHOT_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

struct checksum {
    uint32_t value; /* Of the bytes so far. */
    /* What a byte adds to the remainder when 0 to 7 bytes follow it, so eight are taken at once. */
    uint32_t table[8][256];
};

void lsched__checksum_init(struct checksum *checksum);
void lsched__checksum_add(struct checksum *checksum, const uint8_t *bytes, size_t count);

#endif
