/* What each state of a task means, and which may follow it. */
#ifndef LSCHED_MODEL_STATES_H
#define LSCHED_MODEL_STATES_H

#include "model/amounts.h"

#include <libsched/task.h>

enum {
    STATE_COUNT = LSCHED_TASK_CANCELLED + 1
};

struct state_properties {
    char name[20];
    uint32_t leads_to; /* Bits by state: the only transitions there are. */
    bool has_attempt;  /* It holds something on a worker, */
    bool is_active;    /* and that is its whole grant. */
    bool has_ended;
};

const struct state_properties *lsched__state(uint32_t state);

static inline bool state_leads_to(uint32_t from, uint32_t to)
{
    return (lsched__state(from)->leads_to & BIT(to)) != 0;
}

static inline bool state_has_ended(uint32_t state)
{
    return lsched__state(state)->has_ended;
}

#endif
