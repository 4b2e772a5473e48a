#include "base/heap.h"

#include "base/invariant.h"

bool lsched__heap_grow(struct heap *heap, const lsched_allocator *allocator, size_t wanted)
{
    return wanted < UINT32_MAX &&
           lsched__grow(allocator, &heap->entries, &heap->capacity, wanted, sizeof *heap->entries);
}

static void put(struct heap *heap, size_t index, struct heap_entry entry)
{
    heap->entries[index] = entry;
    *entry.slot = (uint32_t)index + 1;
}

/* Moves the hole at `index` up or down to where `entry` belongs, and fills it. */
static void fill_hole(struct heap *heap, size_t index, struct heap_entry entry)
{
    while (index > 0 && entry.key < heap->entries[(index - 1) / 2].key) {
        put(heap, index, heap->entries[(index - 1) / 2]);
        index = (index - 1) / 2;
    }
    for (size_t child; (child = 2 * index + 1) < heap->count; index = child) {
        if (child + 1 < heap->count && heap->entries[child + 1].key < heap->entries[child].key)
            child++;
        if (heap->entries[child].key >= entry.key)
            break;
        put(heap, index, heap->entries[child]);
    }
    put(heap, index, entry);
}

void lsched__heap_push(struct heap *heap, int64_t key, uint32_t *slot)
{
    ASSERT(heap->count < heap->capacity && *slot == 0);
    heap->count++;
    fill_hole(heap, heap->count - 1, (struct heap_entry){key, slot});
}

void lsched__heap_remove(struct heap *heap, uint32_t *slot)
{
    size_t index = *slot - 1;

    *slot = 0;
    if (index != --heap->count)
        fill_hole(heap, index, heap->entries[heap->count]);
}
