/* The order of things in a tree. */
#ifndef LSCHED_MODEL_KEY_H
#define LSCHED_MODEL_KEY_H

#include <stdbool.h>
#include <stdint.h>

/* By each field in turn, lowest first. */
struct key {
    uint64_t major, minor, serial;
};

static inline bool key_before(const struct key *a, const struct key *b)
{
    if (a->major != b->major)
        return a->major < b->major;
    return a->minor != b->minor ? a->minor < b->minor : a->serial < b->serial;
}

static inline bool key_equals(const struct key *a, const struct key *b)
{
    return a->major == b->major && a->minor == b->minor && a->serial == b->serial;
}

/* Embedded in whatever the index keeps in a tree. */
struct ranked {
    struct key key;
    struct node *leaf; /* NULL while it is in none. */
};

#endif
