#include "queue.h"

#include "bundle/bundle.h"
#include "console.h"
#include "formats/array.h"
#include "job.h"
#include "memory.h"
#include "stages.h"

#include <inttypes.h>

uint32_t array_limit(struct run *run, const struct task *task)
{
    struct problem problem;
    struct array array;

    if (task->index == NO_INDEX)
        return 0;
    task_read(task, &run->request);
    array_parse(run->request.own[OWN_ARRAY], &array, &problem);
    return array.most_at_once;
}

static bool may_start(const struct run *run, const struct task *task)
{
    const struct task_state *state = state_of(run, task);

    if (state->left_on_slurm)
        return !bundle_is_led_by_another(run, task);
    return state->flight == NULL && !run->is_holding && stages_is_ready(run, task);
}

/* An array's limit is that of an account of its own. */
static lsched_status require_account(struct run *run, const char *name, uint32_t most_at_once)
{
    lsched_account_spec spec = {.size = sizeof spec, .name = name};

    spec.limit.max_running = most_at_once;

    lsched_status status = lsched_account_add(run->scheduler, &spec);
    return status == LSCHED_E_EXISTS ? LSCHED_OK : status;
}

bool queue_submit(struct run *run, const struct task *task, struct problem *problem)
{
    const lsched_sbatch_request *request = task_read(task, &run->request);
    bool is_exclusive = !run->options.slurm && (request->flags & LSCHED_SBATCH_EXCLUSIVE) != 0;
    bool is_ready = may_start(run, task);
    uint32_t most_at_once = array_limit(run, task);
    lsched_status status = LSCHED_OK;
    char account[32];
    lsched_task_spec spec = {
        .size = sizeof spec,
        .flags = (is_ready ? 0 : LSCHED_TASK_FLAG_HELD) |
                 (is_exclusive ? LSCHED_TASK_FLAG_EXCLUSIVE : 0),
        .id = id_of(run, task),
        .request = resources_of(run, request),
        .priority = request->priority,
        .time_limit_ns = request->time_limit_ns != LSCHED_NEVER ? request->time_limit_ns : 0,
        .qos = own_qos(run, request)};

    if (most_at_once > 0) {
        snprintf(account, sizeof account, "line %" PRIu32, task->line);
        spec.account = account;
        status = require_account(run, account, most_at_once);
    }
    if (status == LSCHED_OK)
        status = memory_categorize(run, task, &spec);
    if (status == LSCHED_OK)
        status = lsched_task_submit(run->scheduler, &spec);
    if (status == LSCHED_OK && is_ready)
        bundle_offer(run, task);
    return status == LSCHED_OK ||
           complain(problem, 0, "%s%s", status == LSCHED_E_NEVER ? "it can never run: " : "",
                    lsched_last_error(run->scheduler));
}

void queue_review(struct run *run, const struct task *task)
{
    const struct task_state *state = state_of(run, task);
    uint64_t id = id_of(run, task);
    lsched_status status;

    if (state->leads_bundle)
        return;
    if (state->fate != FATE_OPEN) {
        status = lsched_task_cancel(run->scheduler, id);
    } else if (state->flight != NULL || !may_start(run, task)) {
        status = lsched_task_hold(run->scheduler, id);
    } else {
        status = lsched_task_release(run->scheduler, id);
        bundle_offer(run, task);
    }
    if (status == LSCHED_E_NO_MEMORY) {
        say("%s", lsched_last_error(run->scheduler));
        run->is_broken = true;
    }
}

void queue_release_all(struct run *run)
{
    run->is_holding = false;
    for (size_t i = 0; i < run->file.count; i++) {
        const struct task *task = &run->file.tasks[run->file.order[i]];
        if (state_of(run, task)->fate == FATE_OPEN && state_of(run, task)->flight == NULL)
            queue_review(run, task);
    }
}
