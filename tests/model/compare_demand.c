/* Compares where a task could start, and what the queue could use. */
#include "model/world.h"

void compare_candidates(struct world *w)
{
    const struct task *task = one_in(w, 3) ? pick_owner(w) : pick_task(w, IN(QUEUED));
    const struct worker *worker = NULL;
    uint64_t got[MOST_BATCHED];
    size_t capacity = one_in(w, 4) ? 20 : below(w, 4), count = 0, place = 0;
    lsched_status status;

    if (task == NULL)
        return;
    ASK(w, status, task_candidates, task->id, got, capacity, &count);
    expect_ok(w, status);
    if (needs_only_a_worker(w->ref, task)) {
        for (; place < capacity && (worker = choose_worker(w->ref, task, worker)) != NULL; place++)
            expect_equal(w, "a candidate for task", task->id,
                         place < count ? (int64_t)got[place] : 0, (int64_t)worker->id);
    }
    expect_equal(w, "the number of candidates for task", task->id, (int64_t)count, (int64_t)place);
}

void compare_demand(struct world *w)
{
    const char *name = one_in(w, 2) ? NULL : pick_qos(w);
    const struct qos *qos = find_qos(w->ref, name);
    lsched_demand got = {.size = sizeof got};
    int64_t tasks = 0, total[RESOURCES] = {0}, largest[RESOURCES] = {0};
    lsched_status status;

    ASK(w, status, get_demand, name, &got);
    agree(w, "get_demand", status, REFUSE_IF(qos == NULL, UNKNOWN_QOS));
    if (qos == NULL)
        return;
    EACH_TASK (w->ref, task) {
        if ((name != NULL && task->qos != qos) || !waits_only_for_workers(w->ref, task))
            continue;
        tasks++;
        for (int r = 0; r < RESOURCES; r++) {
            total[r] += task->request[r];
            largest[r] = greater(largest[r], task->request[r]);
        }
    }
    EXPECT(0, got.tasks, tasks);
    expect_amounts(w, "the total demand on scheduler", 0, &got.total, total);
    expect_amounts(w, "the largest demand on scheduler", 0, &got.largest, largest);
}

static bool is_under_a_limit(const struct task *task)
{
    struct limit *limits[MOST_LIMITS_ABOVE];
    size_t count = limits_above(task, limits);

    while (count > 0 && !restricts(limits[count - 1], task->request))
        count--;
    return count > 0;
}

static bool could_use(const struct reference *ref, const struct task *task,
                      const struct worker *shape)
{
    return waits_only_for_workers(ref, task) && fits(bare_claim(task), &shape->empty) &&
           matches(ref, task, shape);
}

/* The rules leave the packing open, so this checks bounds: one worker for each task is the most,
 * and the least is what the tasks under no limit need by their sum. */
void check_workers_needed(struct world *w)
{
    struct worker_draft draft;
    struct worker shape = {0};
    int64_t most = 0, least = 0, sum[RESOURCES] = {0};
    uint64_t got = 0;
    lsched_status status;

    draw_worker(w, &draft, sometimes(w, USE_BATCH_QUEUES, 3));
    ASK(w, status, workers_needed, &draft.spec, &got);
    agree(w, "workers_needed", status, shape_worker(w->ref, &shape, &draft.spec));
    if (status != LSCHED_OK)
        return;

    shape.empty = empty_room(w->ref, &shape);
    EACH_TASK (w->ref, task) {
        if (!could_use(w->ref, task, &shape))
            continue;
        most++;
        for (int r = 0; r < RESOURCES && !is_under_a_limit(task); r++)
            sum[r] += task->request[r];
    }
    for (int r = 0; r < RESOURCES; r++) {
        int64_t each = r == GPUS ? milligpus_in(&shape.empty) : shape.empty.amount[r];

        least = sum[r] == 0 ? least : greater(least, (sum[r] - 1) / each + 1);
    }
    if ((int64_t)got < greater(least, most > 0) || (int64_t)got > most)
        disagree(w, "%" PRIu64 " workers are needed, not %" PRId64 " to %" PRId64, got, least,
                 most);
}
