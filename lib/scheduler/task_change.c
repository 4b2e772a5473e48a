#include "scheduler/task_change.h"

#include "scheduler/sentences.h"
#include "scheduler/transitions.h"

#define SETS(change, field) (((change)->fields & LSCHED_TASK_SET_##field) != 0)

static lsched_status read_request(lsched *s, const lsched_resources *given, struct amounts *request)
{
    LSCHED_TRY(lsched__amounts_read(request, given, &s->books.catalog, "the request", &s->error));
    if (request->of[GPUS] > LSCHED_GPU && request->of[GPUS] % LSCHED_GPU != 0)
        return REFUSE(s, LSCHED_E_INVALID,
                      "the request has %" PRId64 " milligpus; ask for whole GPUs or a part of one",
                      request->of[GPUS]);
    if ((request->stated & BIT(CORES)) == 0)
        amounts_set(request, CORES, LSCHED_CORE);
    return LSCHED_OK;
}

static lsched_status check_values(lsched *s, const struct task *task, struct task_change *change)
{
    const lsched_task_spec *spec = change->spec;

    if (SETS(change, TIME_LIMIT))
        LSCHED_TRY(need_not_negative(s, spec->time_limit_ns, "time_limit_ns"));
    if (SETS(change, NOT_BEFORE))
        LSCHED_TRY(need_not_negative(s, spec->not_before_ns, "not_before_ns"));
    if (SETS(change, PREFERRED) && spec->preferred_count > 0) {
        LSCHED_TRY(need_pointer(s, spec->preferred, "preferred"));
        if (spec->preferred_count > LSCHED_MAX_PREFERRED)
            return REFUSE(s, LSCHED_E_INVALID, "%zu preferred workers are too many; the most is %d",
                          spec->preferred_count, LSCHED_MAX_PREFERRED);
    }
    if (SETS(change, REQUEST))
        return read_request(s, &spec->request, &change->request);
    task_request(task, &change->request);
    return LSCHED_OK;
}

static lsched_status settle_qos(lsched *s, const struct task *task,
                                const struct task_change *change, struct qos **qos)
{
    if (SETS(change, QOS) && change->spec->qos != NULL)
        return need_qos(s, change->spec->qos, qos);
    if (!SETS(change, QOS) && (task->chose_qos || !SETS(change, REQUEST)))
        *qos = task->class->qos;
    else if (change->request.of[GPUS] != 0 && s->books.gpu_qos != NULL)
        *qos = s->books.gpu_qos;
    else
        *qos = s->books.default_qos;
    return LSCHED_OK;
}

/* Leaves `selector` NULL if memory ran out. */
static lsched_status read_selector(lsched *s, const lsched_task_spec *spec,
                                   struct selector **selector)
{
    const lsched_allocator *allocator = &s->books.allocator;
    struct labels all, any;
    lsched_status status;

    if (spec->worker == 0 && spec->label_count == 0 && spec->any_label_count == 0) {
        *selector = s->books.any_worker;
        return LSCHED_OK;
    }
    LSCHED_TRY(lsched__labels_read(&all, spec->labels, spec->label_count, allocator, &s->error));
    status =
        lsched__labels_read(&any, spec->any_labels, spec->any_label_count, allocator, &s->error);
    if (status == LSCHED_OK)
        *selector = lsched__selector_get(&s->books, spec->worker, &all, &any);
    lsched__free(allocator, all.text);
    lsched__free(allocator, any.text);
    return status;
}

static lsched_status join_class(lsched *s, const struct task *task, struct task_change *change)
{
    struct qos *qos;
    struct account *account;
    struct selector *selector = NULL;

    LSCHED_TRY(settle_qos(s, task, change, &qos));
    if (SETS(change, ACCOUNT))
        LSCHED_TRY(need_account(s, change->spec->account, &account));
    else
        account = task->class->account;
    if (SETS(change, WORKERS))
        LSCHED_TRY(read_selector(s, change->spec, &selector));
    else
        selector = task->class->selector;

    change->class = selector != NULL ? lsched__class_get(&s->books, qos, account, selector) : NULL;
    if (change->class == NULL) {
        lsched__index_trim_selectors(&s->queue);
        return refuse_no_memory(s, task->link.id);
    }
    change->class->tasks++;
    return LSCHED_OK;
}

static lsched_status check_not_too_large(lsched *s, const struct task *task,
                                         const struct task_change *change)
{
    const uint32_t bearing_on_it = LSCHED_TASK_SET_REQUEST | LSCHED_TASK_SET_TIME_LIMIT |
                                   LSCHED_TASK_SET_QOS | LSCHED_TASK_SET_ACCOUNT;
    int64_t time_limit = SETS(change, TIME_LIMIT) ? change->spec->time_limit_ns : task->time_limit;
    struct blocker blocker;

    if (!change->class->qos->set.deny_on_limit || (change->fields & bearing_on_it) == 0 ||
        !lsched__why_too_large(change->class, &change->request, time_limit, &blocker))
        return LSCHED_OK;
    lsched__say_blocker(&s->error, &s->books, task, &blocker, NAME_THE_TASK);
    return LSCHED_E_NEVER;
}

static bool is_under(const struct task *task, const struct quota *wanted)
{
    if (task->class == NULL)
        return false;
    FOR_EACH_QUOTA (quota, task->class) {
        if (quota == wanted)
            return true;
    }
    return false;
}

static lsched_status check_queue_limits(lsched *s, const struct task *task,
                                        const struct task_class *class)
{
    const struct quota *full = NULL;
    lsched_error owner;

    FOR_EACH_QUOTA (quota, class) {
        if (quota->queued >= quota->limit->max_queued && !is_under(task, quota) &&
            (full == NULL || quota->limit->max_queued == 0))
            full = quota;
    }
    if (full == NULL)
        return LSCHED_OK;
    lsched__say_owner(&owner, full);
    return REFUSE(s, full->limit->max_queued == 0 ? LSCHED_E_NEVER : LSCHED_E_QUEUE_FULL,
                  "task %" PRIu64 " cannot join the queue: %s has %" PRId64
                  " queued and allows %" PRId64,
                  task->link.id, owner.message, full->queued, full->limit->max_queued);
}

static bool get_memory(lsched *s, struct task *task, struct task_change *change)
{
    size_t preferred_bytes =
        SETS(change, PREFERRED) ? change->spec->preferred_count * sizeof *change->preferred : 0;

    if ((preferred_bytes > 0 || request_needs_extras(&change->request)) &&
        !lsched__task_need_extras(&s->books, task))
        return false;
    if (SETS(change, NOT_BEFORE) && change->spec->not_before_ns > s->books.now &&
        !lsched__timers_reserve(&s->books))
        return false;
    if (preferred_bytes > 0) {
        change->preferred = lsched__alloc(&s->books.allocator, preferred_bytes);
        if (change->preferred == NULL)
            return false;
        memcpy(change->preferred, change->spec->preferred, preferred_bytes);
    }
    return true;
}

static lsched_status admit(lsched *s, struct task *task, struct task_change *change)
{
    LSCHED_TRY(check_not_too_large(s, task, change));
    /* A requeue may pass a limit on queued tasks: refusing it would lose the task. */
    if (task->attempt == NULL)
        LSCHED_TRY(check_queue_limits(s, task, change->class));
    return get_memory(s, task, change) ? LSCHED_OK : refuse_no_memory(s, task->link.id);
}

lsched_status lsched__task_change_prepare(lsched *s, struct task *task,
                                          const lsched_task_spec *spec, uint32_t fields,
                                          struct task_change *change)
{
    lsched_status status;

    change->spec = spec;
    change->fields = fields;
    change->preferred = NULL;
    LSCHED_TRY(check_values(s, task, change));
    LSCHED_TRY(join_class(s, task, change));
    status = admit(s, task, change);
    if (status != LSCHED_OK)
        lsched__task_change_discard(s, change);
    return status;
}

void lsched__task_change_discard(lsched *s, const struct task_change *change)
{
    lsched__free(&s->books.allocator, change->preferred);
    lsched__class_release(s, change->class);
}

void lsched__task_change_apply(lsched *s, struct task *task, const struct task_change *change)
{
    const lsched_task_spec *spec = change->spec;

    if (task->class != NULL)
        lsched__class_release(s, task->class);
    task->class = change->class;
    if (SETS(change, REQUEST)) {
        lsched__task_set_request(task, &change->request);
        task->exclusive = (spec->flags & LSCHED_TASK_FLAG_EXCLUSIVE) != 0;
    }
    if (SETS(change, PRIORITY))
        task_set_priority(task, spec->priority);
    if (SETS(change, TIME_LIMIT))
        task->time_limit = spec->time_limit_ns;
    if (SETS(change, NOT_BEFORE))
        lsched__task_set_timer(&s->books, task, spec->not_before_ns);
    if (SETS(change, QOS))
        task->chose_qos = spec->qos != NULL;
    if (SETS(change, PREFERRED) && task->extras != NULL) {
        lsched__free(&s->books.allocator, task->extras->preferred);
        task->extras->preferred = change->preferred;
        task->extras->preferred_count = spec->preferred_count;
    }
}

void lsched__task_change(lsched *s, struct task *task, const struct task_change *change)
{
    lsched__task_leave_queue(s, task);
    lsched__task_change_apply(s, task, change);
    lsched__task_enter_queue(s, task);
}
