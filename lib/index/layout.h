/* How tasks, workers and limits become points, so that "may start" is always "the point fits".
 * Only the dimensions that some task has needed are there. After the tags, in this order:
 *
 *                 a task's point                  an offer
 *   resources     what it asks for                room
 *   SOLE_USE      1 if it is exclusive            1 if the worker is idle
 *   TIME          its time limit                  the time until the room is gone
 *   LIFE          how long its worker must last   how long it will
 *   SENIORITY     lower if it has reserved        which reservations in a limit bind it
 *   KEY           two places: its key             endless
 *
 * No offer bounds KEY. It makes a frontier hold the first task of each size, which leads a search
 * straight to the best of many lanes that fair share does not tell apart. */
#ifndef LSCHED_INDEX_LAYOUT_H
#define LSCHED_INDEX_LAYOUT_H

#include "index/points.h"
#include "model/task.h"

/* These follow the numbers of the resources. */
enum dimension {
    SOLE_USE = LSCHED_MAX_RESOURCES,
    TIME,
    LIFE,
    SENIORITY,
    KEY,
    /* Not a place in points. Until some task asks for no cores, workers with no room in cores are
     * left out of the trees, which on a busy cluster is most of them. */
    CORELESS
};

#define ENDLESS INT64_MAX

struct layout {
    uint32_t dimensions; /* Bits. */
    uint32_t resources;  /* Those of them that are resources. */
    size_t width;
    size_t worker_width;     /* The places before SENIORITY, which workers have too. */
    uint8_t place[CORELESS]; /* Of each dimension; 0 if it is not there. */
};

void lsched__layout_init(struct layout *layout, uint32_t dimensions);

/* Those without which a worker's point cannot tell whether the task fits, TIME apart. */
static inline uint32_t task_dimensions(const struct task *task)
{
    uint32_t dimensions = task->nonzero | (task->exclusive ? BIT(SOLE_USE) : 0) |
                          (task->request[CORES] == 0 ? BIT(CORELESS) : 0);

    if (task->parts == NULL)
        return dimensions;
    return dimensions | (task_has(task, PART_INPUTS) ? BIT(DISK) : 0) |
           (task_min_worker_life(task) != 0 ? BIT(LIFE) : 0);
}

/* For a forest whose points have this many of the layout's places. */
static inline size_t layout_telling(const struct layout *layout, size_t width)
{
    if (layout->place[KEY] != 0 && width == layout->width)
        return layout->place[KEY] + 1u;
    return layout->place[TIME] != 0     ? layout->place[TIME]
           : layout->place[MEMORY] != 0 ? layout->place[MEMORY]
                                        : 1;
}

/* A dimension that is not there goes to the place of the tags, so set those last. */
static inline void layout_put(const struct layout *layout, int64_t *point, uint32_t dimension,
                              int64_t value)
{
    point[layout->place[dimension]] = value;
}

static inline void layout_endless(const struct layout *layout, int64_t *offer)
{
    offer[TAGS] = ALL_TAGS;
    offer[1] = ENDLESS;
    for (size_t d = 2; d < layout->width; d++)
        offer[d] = ENDLESS;
}

/* Keeps the order of a part of a key. */
static inline int64_t key_coordinate(uint64_t part)
{
    return (int64_t)(part ^ UINT64_C(1) << 63);
}

/* Without its tags, and with no seniority. */
void lsched__layout_task(const struct layout *layout, const struct task *task, int64_t *point);

/* What a worker with this room offers, without tags. `time_left` is for TIME and LIFE. */
void lsched__layout_room(const struct layout *layout, const struct room *room, int64_t time_left,
                         int64_t *offer);

#endif
