#include "snapshot/checksum.h"

#define CRC_POLYNOMIAL 0xedb88320u

void lsched__checksum_init(struct checksum *checksum)
{
    uint32_t(*table)[256] = checksum->table;

    checksum->value = 0;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t rest = byte;

        for (int bit = 0; bit < 8; bit++)
            rest = rest >> 1 ^ ((rest & 1) != 0 ? CRC_POLYNOMIAL : 0);
        table[0][byte] = rest;
    }
    for (size_t row = 1; row < 8; row++) {
        for (size_t byte = 0; byte < 256; byte++)
            table[row][byte] = table[row - 1][byte] >> 8 ^ table[0][table[row - 1][byte] & 0xff];
    }
}

void lsched__checksum_add(struct checksum *checksum, const uint8_t *bytes, size_t count)
{
    uint32_t(*table)[256] = checksum->table;
    uint32_t rest = ~checksum->value;

    for (; count >= 8; count -= 8, bytes += 8) {
        rest ^= bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 |
                (uint32_t)bytes[3] << 24;
        rest = table[7][rest & 0xff] ^ table[6][rest >> 8 & 0xff] ^ table[5][rest >> 16 & 0xff] ^
               table[4][rest >> 24] ^ table[3][bytes[4]] ^ table[2][bytes[5]] ^ table[1][bytes[6]] ^
               table[0][bytes[7]];
    }
    for (; count > 0; count--)
        rest = rest >> 8 ^ table[0][(rest ^ *bytes++) & 0xff];
    checksum->value = ~rest;
}
