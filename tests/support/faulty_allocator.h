/* An allocator that counts, and fails on request. */
#ifndef TESTS_SUPPORT_FAULTY_ALLOCATOR_H
#define TESTS_SUPPORT_FAULTY_ALLOCATOR_H

#include <libsched/libsched.h>

#include <stdbool.h>

struct faulty_allocator {
    lsched_allocator allocator; /* Hand this to the library. */
    long calls;                 /* Allocations asked for so far. */
    long failures;              /* Those refused. */
    long live;                  /* Blocks not yet released. */
    long fail_at;               /* The call to refuse, counted from 1; 0 for none. */
    bool keep_failing;          /* Refuse every later call too. */
};

void faulty_allocator_init(struct faulty_allocator *faulty);

#endif
