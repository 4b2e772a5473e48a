/* The only way to include uthash, which left alone would call malloc and exit.
 *
 * Code that adds or deletes needs a `const lsched_allocator *allocator` in scope. After an add,
 * HASH_ADDED says whether there was memory for it. */
#ifndef LSCHED_BASE_HASH_H
#define LSCHED_BASE_HASH_H

#include "base/memory.h"

#define HASH_NONFATAL_OOM 1
#define uthash_malloc(bytes) lsched__alloc(allocator, bytes)
#define uthash_free(memory, bytes) lsched__free(allocator, memory)

#include <uthash.h>

#define HASH_ADDED(element) ((element)->hh.tbl != NULL)

#endif
