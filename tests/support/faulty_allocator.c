#include "support/faulty_allocator.h"

#include <stdlib.h>

static void *allocate(void *context, size_t bytes)
{
    struct faulty_allocator *faulty = context;

    faulty->calls++;
    if (faulty->fail_at != 0 && (faulty->calls == faulty->fail_at ||
                                 (faulty->keep_failing && faulty->calls > faulty->fail_at))) {
        faulty->failures++;
        return NULL;
    }
    faulty->live++;
    return malloc(bytes);
}

static void release(void *context, void *memory)
{
    struct faulty_allocator *faulty = context;

    faulty->live--;
    free(memory);
}

void faulty_allocator_init(struct faulty_allocator *faulty)
{
    *faulty = (struct faulty_allocator){.allocator = {.size = sizeof faulty->allocator,
                                                      .allocate = allocate,
                                                      .release = release,
                                                      .context = faulty}};
}
