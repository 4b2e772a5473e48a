#include "base/memory.h"

#include "base/error.h"
#include "base/sized.h"

#include <stdlib.h>
#include <string.h>

static void *system_allocate(void *context, size_t bytes)
{
    (void)context;
    return malloc(bytes);
}

static void system_release(void *context, void *memory)
{
    (void)context;
    free(memory);
}

lsched_status lsched__allocator_init(lsched_allocator *allocator, const lsched_allocator *chosen,
                                     lsched_error *error)
{
    if (chosen == NULL) {
        *allocator = (lsched_allocator){
            .size = sizeof *allocator, .allocate = system_allocate, .release = system_release};
        return LSCHED_OK;
    }
    LSCHED_TRY(
        lsched__read_struct(allocator, sizeof *allocator, chosen, "lsched_allocator", error));
    LSCHED_TRY(lsched__check_flags(allocator->flags, 0, "lsched_allocator.flags", error));
    if (allocator->allocate == NULL || allocator->release == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "lsched_allocator.%s is NULL",
                            allocator->allocate == NULL ? "allocate" : "release");
    return LSCHED_OK;
}

void *lsched__alloc(const lsched_allocator *allocator, size_t bytes)
{
    return allocator->allocate(allocator->context, bytes > 0 ? bytes : 1);
}

void *lsched__calloc(const lsched_allocator *allocator, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;

    void *memory = lsched__alloc(allocator, bytes);
    return memory == NULL ? NULL : memset(memory, 0, bytes);
}

void lsched__free(const lsched_allocator *allocator, void *memory)
{
    if (memory != NULL)
        allocator->release(allocator->context, memory);
}

bool lsched__grow(const lsched_allocator *allocator, void *array, size_t *capacity, size_t wanted,
                  size_t element_size)
{
    if (wanted <= *capacity)
        return true;

    size_t count = wanted > 2 * *capacity ? wanted : 2 * *capacity;
    size_t bytes;
    if (__builtin_mul_overflow(count, element_size, &bytes))
        return false;
    void *larger = lsched__alloc(allocator, bytes);
    if (larger == NULL)
        return false;

    void *old;
    memcpy(&old, array, sizeof old);
    if (old != NULL)
        memcpy(larger, old, *capacity * element_size);
    lsched__free(allocator, old);
    memcpy(array, &larger, sizeof larger);
    *capacity = count;
    return true;
}
