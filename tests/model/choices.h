/* The only source of chance in the simulation: a seed, or the bytes that a fuzzer supplies. */
#ifndef TESTS_MODEL_CHOICES_H
#define TESTS_MODEL_CHOICES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct choices {
    bool from_bytes;
    uint64_t state;
    const uint8_t *bytes;
    size_t bytes_left;
};

struct choices choices_from_seed(uint64_t seed);

/* Once the bytes run out, every choice is 0 and the simulation ends. */
struct choices choices_from_bytes(const uint8_t *bytes, size_t count);

bool choices_are_spent(const struct choices *choices);

/* A number from 0 to `bound - 1`. */
uint32_t choose(struct choices *choices, uint32_t bound);

#endif
