#include "backend/slurm/array_batch.h"

#include "base/invariant.h"

#include <string.h>
#include <utlist.h>

struct array_batch *lsched__batch_for(struct array_batches *batches, const struct text *words,
                                      struct qos_throttle *throttle)
{
    const lsched_allocator *allocator = batches->allocator;
    struct array_batch *batch;

    if (words->failed)
        return NULL;
    HASH_FIND(hh, batches->by_words, words->data, (unsigned)words->length, batch);
    if (batch != NULL ||
        (batch = lsched__calloc(allocator, 1, sizeof *batch + words->length)) == NULL)
        return batch;
    batch->throttle = throttle;
    batch->length = words->length;
    memcpy(batch->words, words->data, words->length);
    HASH_ADD_KEYPTR(hh, batches->by_words, batch->words, (unsigned)batch->length, batch);
    if (HASH_ADDED(batch))
        return batch;
    lsched__free(allocator, batch);
    return NULL;
}

void lsched__batch_disorder(struct array_batch *batch)
{
    batch->is_sorted = false;
}

void lsched__batch_drop_if_empty(struct array_batches *batches, struct array_batch *batch)
{
    const lsched_allocator *allocator = batches->allocator;

    if (batch->jobs == NULL) {
        HASH_DEL(batches->by_words, batch);
        lsched__free(allocator, batch);
    }
}

int64_t lsched__batches_due(const struct array_batches *batches)
{
    int64_t earliest = LSCHED_NEVER;

    for (const struct qos_throttle *each = batches->throttles; each != NULL; each = each->next)
        earliest = min64(earliest, lsched__throttle_due(each, batches->backend));
    return earliest;
}

struct array_batch *lsched__batches_first(struct array_batches *batches, int64_t now_ns)
{
    struct array_batch *first = NULL;

    for (struct array_batch *batch = batches->by_words; batch != NULL; batch = batch->hh.next) {
        ASSERT(batch->jobs != NULL);
        if (lsched__throttle_due(batch->throttle, batches->backend) > now_ns)
            continue;
        if (!batch->is_sorted)
            DL_SORT(batch->jobs, compare_urgency);
        batch->is_sorted = true;
        if (first == NULL || compare_urgency(batch->jobs, first->jobs) < 0)
            first = batch;
    }
    ASSERT(first != NULL);
    return first;
}

void lsched__batches_free(struct array_batches *batches)
{
    const lsched_allocator *allocator = batches->allocator;
    struct array_batch *batch = batches->by_words, *next;

    HASH_CLEAR(hh, batches->by_words);
    for (; batch != NULL; batch = next) {
        next = batch->hh.next;
        lsched__free(allocator, batch);
    }
    lsched__throttles_free(batches->throttles, allocator);
}
