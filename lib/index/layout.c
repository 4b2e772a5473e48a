#include "index/layout.h"

void lsched__layout_init(struct layout *layout, uint32_t dimensions)
{
    *layout = (struct layout){.dimensions = dimensions,
                              .resources = dimensions & (BIT(SOLE_USE) - 1),
                              .width = 1,
                              .worker_width = 1};
    FOR_EACH_BIT (dimension, dimensions & ~BIT(CORELESS)) {
        layout->place[dimension] = (uint8_t)layout->width;
        layout->width += dimension == KEY ? 2 : 1;
        layout->worker_width += dimension < SENIORITY;
    }
}

void lsched__layout_task(const struct layout *layout, const struct task *task, int64_t *point)
{
    int64_t *next = point + 1;

    FOR_EACH_BIT (r, layout->resources)
        *next++ = task_amount(task, r);
    if (next == point + layout->width)
        return;
    layout_put(layout, point, SOLE_USE, task->exclusive);
    layout_put(layout, point, TIME, task_time_limit(task));
    layout_put(layout, point, LIFE, task_min_worker_life(task));
    layout_put(layout, point, SENIORITY, ENDLESS);
    if (layout->place[KEY] != 0) {
        point[layout->place[KEY]] = key_coordinate(task->rank.key.major);
        point[layout->place[KEY] + 1] = key_coordinate(task->rank.key.minor);
    }
}

void lsched__layout_room(const struct layout *layout, const struct room *room, int64_t time_left,
                         int64_t *offer)
{
    int64_t *next = offer + 1;

    FOR_EACH_BIT (r, layout->resources)
        *next++ = room->of[r];
    while (next != offer + layout->width)
        *next++ = ENDLESS;
    layout_put(layout, offer, SOLE_USE, room->idle);
    layout_put(layout, offer, TIME, time_left);
    layout_put(layout, offer, LIFE, time_left);
}
