/* All of a handle's memory comes through here, from the allocator that its creator chose. */
#ifndef LSCHED_BASE_MEMORY_H
#define LSCHED_BASE_MEMORY_H

#include <libsched/base.h>

#include <stdbool.h>

#define CONTAINER_OF(pointer, type, field)                                                         \
    ((type *)(void *)((char *)(pointer)-offsetof(type, field)))

/* Checks and copies the caller's allocator; NULL stands for malloc and free. */
lsched_status lsched__allocator_init(lsched_allocator *allocator, const lsched_allocator *chosen,
                                     lsched_error *error);

void *lsched__alloc(const lsched_allocator *allocator, size_t bytes);

/* NULL also if count * size overflows. */
void *lsched__calloc(const lsched_allocator *allocator, size_t count, size_t size);

/* Accepts NULL. */
void lsched__free(const lsched_allocator *allocator, void *memory);

/* Makes room for `wanted` elements in the array whose pointer is at `array`, keeping its content
 * and at least doubling it. On failure the array is as it was. */
bool lsched__grow(const lsched_allocator *allocator, void *array, size_t *capacity, size_t wanted,
                  size_t element_size);

#endif
