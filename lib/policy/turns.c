#include "policy/turns.h"

#define LONGEST_DELAY (24 * LSCHED_HOUR)

enum {
    DELAY_FACTOR = 32, /* A task that takes the whole cluster yields for this many time limits. */
    ROOT_BITS = 16
};

static uint64_t square_root(uint64_t square)
{
    uint64_t root = 0;

    for (uint64_t bit = UINT64_C(1) << ROOT_BITS; bit != 0; bit >>= 1) {
        if ((root | bit) * (root | bit) <= square)
            root |= bit;
    }
    return root;
}

uint64_t lsched__short_first_turn(const struct books *books, const struct task *task)
{
    u128 cores = (uint64_t)task->request[CORES], all = books->worker_total[CORES];
    uint64_t limit = (uint64_t)task_time_limit(task);
    uint64_t part =
        cores < all ? (uint64_t)((cores << 2 * ROOT_BITS) / all) : UINT64_C(1) << 2 * ROOT_BITS;
    u128 delay = (u128)limit * DELAY_FACTOR * square_root(part) >> ROOT_BITS;

    return (uint64_t)books->now + books->turn_offset +
           (limit != 0 && delay < (u128)LONGEST_DELAY ? (uint64_t)delay : (uint64_t)LONGEST_DELAY);
}
