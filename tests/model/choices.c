#include "model/choices.h"

struct choices choices_from_seed(uint64_t seed)
{
    return (struct choices){.state = seed};
}

struct choices choices_from_bytes(const uint8_t *bytes, size_t count)
{
    return (struct choices){.from_bytes = true, .bytes = bytes, .bytes_left = count};
}

bool choices_are_spent(const struct choices *choices)
{
    return choices->from_bytes && choices->bytes_left == 0;
}

/* SplitMix64, which gives unrelated streams for neighbouring seeds. */
static uint64_t next_random(struct choices *choices)
{
    uint64_t mixed = choices->state += UINT64_C(0x9e3779b97f4a7c15);

    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

/* Takes no more bytes than the bound needs, so that a mutated byte changes a single choice. */
static uint64_t next_bytes(struct choices *choices, uint32_t bound)
{
    uint64_t value = 0;

    for (uint32_t range = bound - 1; range != 0 && choices->bytes_left != 0; range >>= 8) {
        value = value << 8 | *choices->bytes++;
        choices->bytes_left--;
    }
    return value;
}

uint32_t choose(struct choices *choices, uint32_t bound)
{
    uint64_t value = choices->from_bytes ? next_bytes(choices, bound) : next_random(choices);

    return (uint32_t)(value % bound);
}
