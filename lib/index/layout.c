#include "index/layout.h"

void lsched__layout_init(struct layout *layout, uint32_t dimensions)
{
    *layout = (struct layout){.dimensions = dimensions, .resources = dimensions & (BIT(END) - 1)};
    FOR_EACH_BIT (dimension, dimensions & ~BIT(CORELESS)) {
        layout->index[dimension] = (uint8_t)layout->width++;
        if (dimension < SHADOW)
            layout->worker_width++;
    }
}

void lsched__layout_task(const struct layout *layout, const struct task *task, int64_t seniority,
                         int64_t *point)
{
    int64_t time_limit = task_time_limit(task), *next = point;

    FOR_EACH_BIT (r, layout->resources)
        *next++ = task_amount(task, r);
    layout_put(layout, point, END, time_limit);
    layout_put(layout, point, SOLE_USE, task->exclusive);
    layout_put(layout, point, SHADOW, time_limit != 0 ? time_limit : ENDLESS);
    layout_put(layout, point, SENIORITY, seniority);
}

void lsched__layout_worker(const struct layout *layout, const struct room *room, int64_t end_ns,
                           int64_t *point)
{
    int64_t *next = point;

    FOR_EACH_BIT (r, layout->resources)
        *next++ = -room->of[r];
    layout_put(layout, point, END, -end_ns);
    layout_put(layout, point, SOLE_USE, room->idle ? -1 : 0);
}

void lsched__layout_demand(const struct layout *layout, const struct task *task, int64_t now,
                           int64_t *offer)
{
    int64_t *next = offer;

    FOR_EACH_BIT (r, layout->resources)
        *next++ = -task_amount(task, r);
    layout_put(layout, offer, END, -time_after(now, task_time_limit(task)));
    layout_put(layout, offer, SOLE_USE, task->exclusive ? -1 : 0);
}
