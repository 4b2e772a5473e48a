#include "updates.h"

#include "marks.h"

#include <stdlib.h>

static lsched_status ask_driver(struct run *run, struct update *update)
{
    lsched_driver_event event = {.size = sizeof event};
    lsched_status status = lsched_driver_next(run->driver, 0, &event);

    if (status != LSCHED_OK)
        return status;
    *update = (struct update){.kind = event.kind,
                              .state = event.state,
                              .task = event.task,
                              .seen_ns = read_clock(CLOCK_MONOTONIC)};
    if (event.assignment != NULL)
        update->assignment = *event.assignment;
    if (event.update != NULL)
        update->job = *event.update;
    if (event.decision != NULL)
        update->decision = *event.decision;

    /* This cannot wait: if we are killed, the next run must find the process. */
    uint32_t first_with_process = run->uses_steps ? LSCHED_UPDATE_PENDING : LSCHED_UPDATE_STARTED;
    if (update->job.kind == first_with_process && update->job.native_id[0] != '\0' &&
        !run->options.slurm && !run->is_broken &&
        !mark_process(run, task_with_id(&run->file, update->task), update->job.native_id))
        run->is_broken = true;
    return LSCHED_OK;
}

lsched_status updates_take(struct run *run, struct update *update)
{
    struct update *first = run->first_update;

    if (first == NULL)
        return ask_driver(run, update);
    *update = *first;
    run->first_update = first->next;
    free(first);
    return LSCHED_OK;
}

/* A failure is left for updates_take() to meet. */
void updates_put_by(struct run *run)
{
    for (struct update update; ask_driver(run, &update) == LSCHED_OK;) {
        struct update *kept = allocate(1, sizeof *kept);
        *kept = update;
        *(run->first_update != NULL ? &run->last_update->next : &run->first_update) = kept;
        run->last_update = kept;
    }
}

void updates_discard(struct run *run)
{
    for (struct update update; run->first_update != NULL;)
        updates_take(run, &update);
}
