#include "model/states.h"

#include "base/invariant.h"

#define TO(state) BIT(LSCHED_TASK_##state)
#define GIVEN_UP (TO(QUEUED) | TO(FAILED))

static const struct state_properties state_table[STATE_COUNT] = {
    [LSCHED_TASK_QUEUED] = {"QUEUED", .leads_to = TO(ASSIGNED) | TO(FAILED) | TO(CANCELLED)},
    [LSCHED_TASK_ASSIGNED] = {"ASSIGNED",
                              TO(RUNNING) | TO(WAITING_RETRIEVAL) | TO(CANCELLING) | GIVEN_UP,
                              .has_attempt = true, .is_active = true},
    [LSCHED_TASK_RUNNING] = {"RUNNING", TO(WAITING_RETRIEVAL) | TO(CANCELLING) | GIVEN_UP,
                             .has_attempt = true, .is_active = true},
    [LSCHED_TASK_WAITING_RETRIEVAL] = {"WAITING_RETRIEVAL", TO(DONE) | TO(CANCELLED) | GIVEN_UP,
                                       .has_attempt = true},
    [LSCHED_TASK_CANCELLING] = {"CANCELLING", TO(CANCELLED), .has_attempt = true,
                                .is_active = true},
    [LSCHED_TASK_DONE] = {"DONE", .has_ended = true},
    [LSCHED_TASK_FAILED] = {"FAILED", .has_ended = true},
    [LSCHED_TASK_CANCELLED] = {"CANCELLED", .has_ended = true},
};

const struct state_properties *lsched__state(uint32_t state)
{
    ASSERT(state < STATE_COUNT);
    return &state_table[state];
}

const char *lsched_state_name(uint32_t state)
{
    return state < STATE_COUNT ? state_table[state].name : "UNKNOWN";
}
