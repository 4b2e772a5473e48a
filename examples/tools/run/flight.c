#include "flight.h"

#include <stdio.h>
#include <stdlib.h>

struct flight *flight_begin(struct run *run, const struct task *task, uint64_t token)
{
    struct flight *flight = state_of(run, task)->flight = allocate(1, sizeof *flight);

    flight->token = token;
    run->phases[flight->phase]++;
    return flight;
}

void flight_enter(struct run *run, struct flight *flight, enum phase phase)
{
    run->phases[flight->phase]--;
    run->phases[phase]++;
    flight->phase = phase;
}

void flight_follow(struct run *run, struct flight *flight, const lsched_job_update *update)
{
    snprintf(flight->job, sizeof flight->job, "%s", update->native_id);
    if (update->kind == LSCHED_UPDATE_PENDING) {
        snprintf(flight->reason, sizeof flight->reason, "%.*s", (int)sizeof flight->reason - 1,
                 update->message);
    } else if (update->kind == LSCHED_UPDATE_STARTED && flight->phase == PHASE_PENDING) {
        flight->started_ns =
            update->start_time_ns != 0 ? update->start_time_ns : read_clock(CLOCK_REALTIME);
        snprintf(flight->node, sizeof flight->node, "%s",
                 update->node[0] != '\0' || is_remote(run) ? update->node : run->nodes[0].name);
        flight_enter(run, flight, flight->bundle != NULL ? PHASE_IN_LINE : PHASE_RUNNING);
    }
}

void flight_end(struct run *run, const struct task *task)
{
    struct task_state *state = state_of(run, task);

    if (state->flight != NULL)
        run->phases[state->flight->phase]--;
    free(state->flight);
    state->flight = NULL;
}
