#include "index/staircase.h"

#include "base/wide.h"

#include <string.h>

enum {
    MOST_STEPS = 1024
};

/* By rising `first`. `second` is the most that this offer or a later one has. */
struct staircase {
    size_t count;
    struct {
        int64_t first, second;
    } steps[MOST_STEPS];
};

static size_t first_step_from(const struct staircase *stairs, int64_t first)
{
    size_t low = 0, high = stairs->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (stairs->steps[middle].first < first)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* With no room for a step, it raises the next one, which only lets more points through. */
static void add_step(struct staircase *stairs, const int64_t *offer)
{
    size_t at = first_step_from(stairs, offer[1]);

    if (stairs->count < MOST_STEPS) {
        memmove(&stairs->steps[at + 1], &stairs->steps[at],
                (stairs->count++ - at) * sizeof stairs->steps[0]);
        stairs->steps[at].first = stairs->steps[at].second = 0;
    }
    at -= at == MOST_STEPS;
    stairs->steps[at].first = max64(stairs->steps[at].first, offer[1]);
    stairs->steps[at].second = max64(stairs->steps[at].second, offer[2]);
}

static void swap_points(int64_t *a, int64_t *b, size_t width)
{
    int64_t spare[MAX_WIDTH];

    point_copy(spare, a, width);
    point_copy(a, b, width);
    point_copy(b, spare, width);
}

void lsched__keep_useful_offers(struct points *offers, const struct frontier *frontier,
                                size_t width)
{
    int64_t *unproven = offers->start;
    struct staircase stairs;

    stairs.count = 0;
    FOR_EACH_POINT (offer, offers, width)
        add_step(&stairs, offer);
    for (size_t i = stairs.count; i > 1; i--)
        stairs.steps[i - 2].second = max64(stairs.steps[i - 2].second, stairs.steps[i - 1].second);

    FOR_EACH_POINT (point, &frontier->whole, width) {
        size_t step = first_step_from(&stairs, point[1]);

        if (step == stairs.count || stairs.steps[step].second < point[2])
            continue;
        for (int64_t *offer = unproven; offer != offers->end; offer += width) {
            if (point_fits(point, offer, width)) {
                swap_points(offer, unproven, width);
                unproven += width;
            }
        }
    }
    offers->end = unproven;
}
