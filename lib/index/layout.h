/* How tasks, workers and limits become points, so that "may start" is always "point <= offer".
 * Only the dimensions that some task or worker has needed are there. In their order:
 *
 *                 a task's point                     a worker's offer
 *   resources     what it asks for                   its room
 *   END           its time limit, or 0               the time that it has left
 *   SOLE_USE      1 if it is exclusive               1 if it is idle
 *   SHADOW        its time limit, or endless         the time until the shadow, or endless
 *   SENIORITY     its oldest hold, or endless        the reservation's age, or endless
 *
 * Trees of workers hold minus the offer, so that their frontiers are the largest offers, with the
 * end itself instead of the time left, and without the last two dimensions. */
#ifndef LSCHED_INDEX_LAYOUT_H
#define LSCHED_INDEX_LAYOUT_H

#include "index/points.h"
#include "model/task.h"

/* These follow the numbers of the resources. */
enum dimension {
    END = LSCHED_MAX_RESOURCES,
    SOLE_USE,
    SHADOW,
    SENIORITY,
    /* Not a place in points. Until some task asks for no cores, workers with no room in cores are
     * left out of the trees, which on a busy cluster is most of them. */
    CORELESS
};

#define ENDLESS INT64_MAX

struct layout {
    uint32_t dimensions; /* Bits. */
    uint32_t resources;  /* Those of them that are resources. */
    size_t width, worker_width;
    uint8_t index[MAX_WIDTH]; /* Of each dimension that is there. */
};

void lsched__layout_init(struct layout *layout, uint32_t dimensions);

/* Those without which a worker's point cannot tell whether the task fits. */
static inline uint32_t task_dimensions(const struct task *task)
{
    return task->nonzero | (task->exclusive ? BIT(SOLE_USE) : 0) |
           (task->request[CORES] == 0 ? BIT(CORELESS) : 0);
}

static inline void layout_put(const struct layout *layout, int64_t *point, uint32_t dimension,
                              int64_t value)
{
    if ((layout->dimensions & BIT(dimension)) != 0)
        point[layout->index[dimension]] = value;
}

static inline void layout_endless(const struct layout *layout, int64_t *offer)
{
    for (size_t d = 0; d < layout->width; d++)
        offer[d] = ENDLESS;
}

void lsched__layout_task(const struct layout *layout, const struct task *task, int64_t seniority,
                         int64_t *point);

/* A worker's point in a tree of workers. */
void lsched__layout_worker(const struct layout *layout, const struct room *room, int64_t end_ns,
                           int64_t *point);

/* What a worker's point must fit in for the task to start there at `now`. */
void lsched__layout_demand(const struct layout *layout, const struct task *task, int64_t now,
                           int64_t *offer);

/* A worker's point as an offer to tasks. */
static inline void layout_offer(const struct layout *layout, const int64_t *worker_point,
                                int64_t now, int64_t *offer)
{
    size_t d = 0;

    for (; d < layout->worker_width; d++)
        offer[d] = -worker_point[d];
    for (; d < layout->width; d++)
        offer[d] = ENDLESS;
    if ((layout->dimensions & BIT(END)) != 0 && offer[layout->index[END]] != LSCHED_NEVER)
        offer[layout->index[END]] -= now;
}

#endif
