#include "backend/slurm/qos_throttle.h"

#include "base/invariant.h"

#include <string.h>
#include <utlist.h>

struct qos_throttle *lsched__throttle_for(struct qos_throttle **list, const char *queue,
                                          const lsched_allocator *allocator)
{
    size_t size = strlen(queue) + 1;
    struct qos_throttle *throttle = *list;

    while (throttle != NULL && strcmp(throttle->queue, queue) != 0)
        throttle = throttle->next;
    if (throttle == NULL &&
        (throttle = lsched__calloc(allocator, 1, sizeof *throttle + size)) != NULL) {
        memcpy(throttle->queue, queue, size);
        throttle->array_size = LSCHED_SLURM_MAX_JOBS;
        LL_PREPEND(*list, throttle);
    }
    return throttle;
}

void lsched__throttles_free(struct qos_throttle *list, const lsched_allocator *allocator)
{
    for (struct qos_throttle *next; list != NULL; list = next) {
        next = list->next;
        lsched__free(allocator, list);
    }
}

size_t lsched__throttle_room(const struct qos_throttle *throttle, const lsched_backend *backend)
{
    if (backend->window == 0)
        return SIZE_MAX;
    return throttle->sent < backend->window ? backend->window - throttle->sent : 0;
}

int64_t lsched__throttle_due(const struct qos_throttle *throttle, const lsched_backend *backend)
{
    size_t room = lsched__throttle_room(throttle, backend);

    if (throttle->ready == 0 || (room < throttle->ready && room < backend->window_batch))
        return LSCHED_NEVER;
    return throttle->has_refused && throttle->sending > 0 ? LSCHED_NEVER
                                                          : throttle->backoff.until_ns;
}

void lsched__throttle_begin_call(struct qos_throttle *throttle)
{
    throttle->sending++;
}

void lsched__throttle_end_call(struct qos_throttle *throttle)
{
    ASSERT(throttle->sending > 0);
    throttle->sending--;
}

void lsched__throttle_accepted(struct qos_throttle *throttle, size_t count)
{
    lsched__throttle_end_delay(throttle);
    if (count == throttle->array_size)
        throttle->array_size = (size_t)min64(2 * (int64_t)count, LSCHED_SLURM_MAX_JOBS);
}

void lsched__throttle_refused(struct qos_throttle *throttle, size_t count)
{
    ASSERT(count > 0);
    throttle->array_size = (count + 1) / 2;
    throttle->has_refused = true;
}

void lsched__throttle_delay(struct qos_throttle *throttle, const struct slurm_context *context)
{
    back_off(&throttle->backoff, context);
}

void lsched__throttle_end_delay(struct qos_throttle *throttle)
{
    throttle->backoff = (struct backoff){0};
}
