#include "scheduler/terms.h"

#include "scheduler/sentences.h"
#include "scheduler/transitions.h"

#define SETS(terms, field) (((terms)->fields & LSCHED_TASK_SET_##field) != 0)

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

static lsched_status check_values(lsched *s, const struct task *task, struct terms *terms)
{
    const lsched_task_spec *spec = terms->spec;

    if (SETS(terms, TIME_LIMIT))
        LSCHED_TRY(need_not_negative(s, spec->time_limit_ns, "time_limit_ns"));
    if (SETS(terms, NOT_BEFORE))
        LSCHED_TRY(need_not_negative(s, spec->not_before_ns, "not_before_ns"));
    if (SETS(terms, PREFERRED) && spec->preferred_count > 0) {
        LSCHED_TRY(need_pointer(s, spec->preferred, "preferred"));
        if (spec->preferred_count > LSCHED_MAX_PREFERRED)
            return REFUSE(s, LSCHED_E_INVALID, "%zu preferred workers are too many; the most is %d",
                          spec->preferred_count, LSCHED_MAX_PREFERRED);
    }
    if (SETS(terms, REQUEST))
        return read_request(s, &spec->request, &terms->request);
    task_request(task, &terms->request);
    return LSCHED_OK;
}

static lsched_status settle_qos(lsched *s, const struct task *task, const struct terms *terms,
                                struct qos **qos)
{
    if (SETS(terms, QOS) && terms->spec->qos != NULL)
        return need_qos(s, terms->spec->qos, qos);
    if (!SETS(terms, QOS) && (task->chose_qos || !SETS(terms, REQUEST)))
        *qos = task->group->qos;
    else if (terms->request.of[GPUS] != 0 && s->books.gpu_qos != NULL)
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

static lsched_status join_group(lsched *s, const struct task *task, struct terms *terms)
{
    struct qos *qos;
    struct account *account;
    struct selector *selector = NULL;

    LSCHED_TRY(settle_qos(s, task, terms, &qos));
    if (SETS(terms, ACCOUNT))
        LSCHED_TRY(need_account(s, terms->spec->account, &account));
    else
        account = task->group->account;
    if (SETS(terms, WORKERS))
        LSCHED_TRY(read_selector(s, terms->spec, &selector));
    else
        selector = task->group->selector;

    terms->group = selector != NULL ? lsched__group_get(&s->books, qos, account, selector) : NULL;
    if (terms->group == NULL) {
        lsched__index_trim_selectors(&s->queue);
        return refuse_no_memory(s, task->link.id);
    }
    terms->group->tasks++;
    return LSCHED_OK;
}

static lsched_status check_not_too_large(lsched *s, const struct task *task,
                                         const struct terms *terms)
{
    const uint32_t bearing_on_it = LSCHED_TASK_SET_REQUEST | LSCHED_TASK_SET_TIME_LIMIT |
                                   LSCHED_TASK_SET_QOS | LSCHED_TASK_SET_ACCOUNT;
    int64_t time_limit = SETS(terms, TIME_LIMIT) ? terms->spec->time_limit_ns : task->time_limit;
    struct finding finding;

    if (!terms->group->qos->set.deny_on_limit || (terms->fields & bearing_on_it) == 0 ||
        !lsched__why_too_large(terms->group, &terms->request, time_limit, &finding))
        return LSCHED_OK;
    lsched__say_finding(&s->error, &s->books, task, &finding, NAME_THE_TASK);
    return LSCHED_E_NEVER;
}

static bool is_under(const struct task *task, const struct gate *wanted)
{
    if (task->group == NULL)
        return false;
    FOR_EACH_GATE (gate, task->group) {
        if (gate == wanted)
            return true;
    }
    return false;
}

static lsched_status check_queue_limits(lsched *s, const struct task *task,
                                        const struct group *group)
{
    const struct gate *full = NULL;
    lsched_error owner;

    FOR_EACH_GATE (gate, group) {
        if (gate->queued >= gate->limit->max_queued && !is_under(task, gate) &&
            (full == NULL || gate->limit->max_queued == 0))
            full = gate;
    }
    if (full == NULL)
        return LSCHED_OK;
    lsched__say_owner(&owner, full);
    return REFUSE(s, full->limit->max_queued == 0 ? LSCHED_E_NEVER : LSCHED_E_QUEUE_FULL,
                  "task %" PRIu64 " cannot join the queue: %s has %" PRId64
                  " queued and allows %" PRId64,
                  task->link.id, owner.message, full->queued, full->limit->max_queued);
}

static bool get_memory(lsched *s, struct task *task, struct terms *terms)
{
    size_t preferred_bytes =
        SETS(terms, PREFERRED) ? terms->spec->preferred_count * sizeof *terms->preferred : 0;

    if ((preferred_bytes > 0 || request_needs_extras(&terms->request)) &&
        !lsched__task_need_extras(&s->books, task))
        return false;
    if (SETS(terms, NOT_BEFORE) && terms->spec->not_before_ns > s->books.now &&
        !lsched__timers_reserve(&s->books))
        return false;
    if (preferred_bytes > 0) {
        terms->preferred = lsched__alloc(&s->books.allocator, preferred_bytes);
        if (terms->preferred == NULL)
            return false;
        memcpy(terms->preferred, terms->spec->preferred, preferred_bytes);
    }
    return true;
}

static lsched_status admit(lsched *s, struct task *task, struct terms *terms)
{
    LSCHED_TRY(check_not_too_large(s, task, terms));
    /* A requeue may pass a limit on queued tasks: refusing it would lose the task. */
    if (task->attempt == NULL)
        LSCHED_TRY(check_queue_limits(s, task, terms->group));
    return get_memory(s, task, terms) ? LSCHED_OK : refuse_no_memory(s, task->link.id);
}

lsched_status lsched__terms_prepare(lsched *s, struct task *task, const lsched_task_spec *spec,
                                    uint32_t fields, struct terms *terms)
{
    lsched_status status;

    terms->spec = spec;
    terms->fields = fields;
    terms->preferred = NULL;
    LSCHED_TRY(check_values(s, task, terms));
    LSCHED_TRY(join_group(s, task, terms));
    status = admit(s, task, terms);
    if (status != LSCHED_OK)
        lsched__terms_discard(s, terms);
    return status;
}

void lsched__terms_discard(lsched *s, const struct terms *terms)
{
    lsched__free(&s->books.allocator, terms->preferred);
    lsched__group_release(s, terms->group);
}

void lsched__terms_apply(lsched *s, struct task *task, const struct terms *terms)
{
    const lsched_task_spec *spec = terms->spec;

    if (task->group != NULL)
        lsched__group_release(s, task->group);
    task->group = terms->group;
    if (SETS(terms, REQUEST)) {
        lsched__task_set_request(task, &terms->request);
        task->exclusive = (spec->flags & LSCHED_TASK_FLAG_EXCLUSIVE) != 0;
    }
    if (SETS(terms, PRIORITY))
        task_set_priority(task, spec->priority);
    if (SETS(terms, TIME_LIMIT))
        task->time_limit = spec->time_limit_ns;
    if (SETS(terms, NOT_BEFORE))
        lsched__task_set_timer(&s->books, task, spec->not_before_ns);
    if (SETS(terms, QOS))
        task->chose_qos = spec->qos != NULL;
    if (SETS(terms, PREFERRED) && task->extras != NULL) {
        lsched__free(&s->books.allocator, task->extras->preferred);
        task->extras->preferred = terms->preferred;
        task->extras->preferred_count = spec->preferred_count;
    }
}

void lsched__task_change(lsched *s, struct task *task, const struct terms *terms)
{
    lsched__task_leave_queue(s, task);
    lsched__terms_apply(s, task, terms);
    lsched__task_enter_queue(s, task);
}
