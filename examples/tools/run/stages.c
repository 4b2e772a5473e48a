/* Each node of the graph, a task or a group, counts the nodes that it waits for. When one ends it
 * has a result, and tells those that wait for it. In
 *
 *     -J align --array=1-3 -- ...
 *     -J merge -d afterok:align -- ...
 *     -J alarm -d afternotok:align -- ...
 *
 * the group "align" waits for its three tasks, and the other two for the group. If one index fails,
 * the group's result is BAD at once, which rules out merge; alarm is ready when all three have
 * ended. If none fails, merge is ready and alarm is not needed. */
#include "stages.h"

#include "formats/order.h"

#include <stdlib.h>

/* A group's is the greatest of its members'. */
enum result {
    RESULT_OK,
    RESULT_NOT_NEEDED,
    RESULT_BAD
};

struct stage {
    uint32_t first_waiter;
    uint32_t awaited; /* Nodes that have not ended. */
    uint32_t newest;  /* The last record in the log that its result rests on. */
    uint8_t result;
    bool has_ended;
};

struct stages {
    struct stage *nodes; /* And one more, for the end of the last one's waiters. */
    uint32_t *waiters;
    uint32_t *news; /* A stack of tasks whose waiters are to be told. */
    size_t news_count;
};

static void index_waiters(struct stages *stages, const struct task_file *file, size_t count)
{
    struct stage *nodes = stages->nodes;

    for (size_t node = 0; node < count; node++) {
        nodes[node].awaited = (uint32_t)count_awaited(file, node);
        for (size_t i = 0; i < nodes[node].awaited; i++)
            nodes[get_awaited(file, node, i).node].first_waiter++;
    }
    for (size_t node = 1; node <= count; node++)
        nodes[node].first_waiter += nodes[node - 1].first_waiter;
    stages->waiters = allocate(nodes[count].first_waiter, sizeof *stages->waiters);
    for (size_t node = count; node-- > 0;) {
        for (size_t i = 0; i < nodes[node].awaited; i++)
            stages->waiters[--nodes[get_awaited(file, node, i).node].first_waiter] = (uint32_t)node;
    }
}

/* What one dependency makes of its task: FATE_OPEN unless it rules the task out. */
static enum fate judge(const struct stages *stages, const struct dependency *dependency)
{
    const struct stage *other = &stages->nodes[dependency->node];

    if (dependency->condition == AFTER_OK && other->result == RESULT_BAD)
        return FATE_SKIPPED;
    if (!other->has_ended || dependency->condition == AFTER_ANY)
        return FATE_OPEN;
    return other->result == (dependency->condition == AFTER_OK ? RESULT_OK : RESULT_BAD)
               ? FATE_OPEN
               : FATE_NOT_NEEDED;
}

const struct dependency *stages_obstacle(const struct run *run, const struct task *task)
{
    const struct dependency *awaited = NULL, *needless = NULL;

    for (size_t i = 0; i < task->dependency_count; i++) {
        const struct dependency *each = &run->file.dependencies[task->first_dependency + i];
        enum fate fate = judge(run->stages, each);
        if (fate == FATE_SKIPPED)
            return each;
        if (fate == FATE_NOT_NEEDED)
            needless = each;
        if (awaited == NULL && !run->stages->nodes[each->node].has_ended)
            awaited = each;
    }
    return needless != NULL ? needless : awaited;
}

bool stages_is_ready(const struct run *run, const struct task *task)
{
    return task->dependency_count == 0 || run->stages->nodes[task - run->file.tasks].awaited == 0;
}

static uint32_t newer(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static void end_task(struct run *run, size_t node)
{
    struct stages *stages = run->stages;
    enum fate fate = run->states[node].fate;

    stages->nodes[node].has_ended = true;
    stages->nodes[node].newest = newer(stages->nodes[node].newest, run->states[node].last_record);
    stages->nodes[node].result = fate == FATE_SUCCEEDED || fate == FATE_DONE_BEFORE ? RESULT_OK
                                 : fate == FATE_NOT_NEEDED ? RESULT_NOT_NEEDED
                                                           : RESULT_BAD;
    stages->news[stages->news_count++] = (uint32_t)node;
}

/* A job that is on Slurm already waits for nothing. */
static void review(struct run *run, size_t node, task_callback *changed)
{
    const struct task *task = &run->file.tasks[node];
    const struct task_state *state = state_of(run, task);

    if (state->fate != FATE_OPEN || state->left_on_slurm || state->flight != NULL)
        return;

    const struct dependency *obstacle = stages_obstacle(run, task);
    enum fate fate = obstacle != NULL ? judge(run->stages, obstacle) : FATE_OPEN;
    if (fate != FATE_OPEN) {
        run->stages->nodes[node].newest = run->stages->nodes[obstacle->node].newest;
        set_fate(run, task, fate);
        end_task(run, node);
    }
    if (changed != NULL && (obstacle == NULL || fate != FATE_OPEN))
        changed(run, task);
}

/* Only tasks wait for a group. */
static void tell_of_group(struct run *run, const struct stage *group, task_callback *changed)
{
    for (size_t i = group->first_waiter; i < group[1].first_waiter; i++) {
        run->stages->nodes[run->stages->waiters[i]].awaited -= group->has_ended;
        review(run, run->stages->waiters[i], changed);
    }
}

static void tell_of_task(struct run *run, const struct stage *task, task_callback *changed)
{
    for (size_t i = task->first_waiter; i < task[1].first_waiter; i++) {
        uint32_t node = run->stages->waiters[i];
        struct stage *waiter = &run->stages->nodes[node];
        waiter->awaited--;
        if (node < run->file.count) {
            review(run, node, changed);
            continue;
        }

        /* A group has news twice at most: of its first failure, and of its end. */
        bool turns_bad = task->result == RESULT_BAD && waiter->result != RESULT_BAD;
        waiter->result = task->result > waiter->result ? task->result : waiter->result;
        waiter->newest = newer(waiter->newest, task->newest);
        waiter->has_ended = waiter->awaited == 0;
        if (turns_bad || waiter->has_ended)
            tell_of_group(run, waiter, changed);
    }
}

static void spread_news(struct run *run, task_callback *changed)
{
    struct stages *stages = run->stages;

    while (stages->news_count > 0)
        tell_of_task(run, &stages->nodes[stages->news[--stages->news_count]], changed);
}

void stages_pass_on(struct run *run, const struct task *task, task_callback *changed)
{
    size_t node = (size_t)(task - run->file.tasks);

    if (run->stages == NULL || run->stages->nodes[node].has_ended)
        return;
    end_task(run, node);
    spread_news(run, changed);
}

/* Whether a task whose mere end it waits for has ended again since it ran, or, with `or_will`, is
 * still to. */
static bool is_outdated(const struct run *run, const struct task *task, bool or_will)
{
    for (size_t i = 0; i < task->dependency_count; i++) {
        const struct dependency *each = &run->file.dependencies[task->first_dependency + i];
        const struct stage *other = &run->stages->nodes[each->node];
        if (each->condition != AFTER_OK &&
            (other->newest > state_of(run, task)->last_record || (or_will && !other->has_ended)))
            return true;
    }
    return false;
}

void stages_begin(struct run *run, bool reopens)
{
    const struct task_file *file = &run->file;
    size_t count = file->count + file->group_count;

    if (file->dependencies == NULL)
        return;
    run->stages = allocate(1, sizeof *run->stages);
    run->stages->nodes = allocate(count + 1, sizeof *run->stages->nodes);
    run->stages->news = allocate(file->count, sizeof *run->stages->news);
    index_waiters(run->stages, file, count);
    for (size_t i = 0; i < file->count; i++) {
        const struct task *task = &file->tasks[file->order[i]];
        if (state_of(run, task)->fate == FATE_DONE_BEFORE && is_outdated(run, task, reopens)) {
            set_fate(run, task, FATE_OPEN);
            review(run, file->order[i], NULL);
            spread_news(run, NULL);
        } else if (state_of(run, task)->fate != FATE_OPEN) {
            stages_pass_on(run, task, NULL);
        }
    }
}

void stages_destroy(struct stages *stages)
{
    if (stages == NULL)
        return;
    free(stages->nodes);
    free(stages->waiters);
    free(stages->news);
    free(stages);
}
