#include "scheduler/task_change.h"

#include "index/task_index.h"
#include "policy/changes.h"
#include "scheduler/sentences.h"
#include "scheduler/task_selector.h"
#include "scheduler/transitions.h"

#define SETS(change, field) (((change)->fields & LSCHED_TASK_SET_##field) != 0)

static lsched_status read_floors(lsched *s, const lsched_task_spec *spec, int64_t *floors)
{
    floors[CORES] = spec->min_millicores;
    floors[MEMORY] = spec->min_memory_bytes;
    floors[DISK] = spec->min_disk_bytes;
    if ((floors[CORES] | floors[MEMORY] | floors[DISK]) == 0)
        return LSCHED_OK;
    LSCHED_TRY(need_amount(s, floors[CORES], CORES, "min_millicores"));
    LSCHED_TRY(need_amount(s, floors[MEMORY], MEMORY, "min_memory_bytes"));
    return need_amount(s, floors[DISK], DISK, "min_disk_bytes");
}

static lsched_status read_sizing(lsched *s, const struct task *task, struct task_change *change)
{
    const lsched_task_spec *spec = change->spec;
    struct sizing *sizing = &change->sizing;

    sizing->category = NULL;
    sizing->retry_memory = 0;
    if (task->class != NULL)
        lsched__task_sizing(task, sizing);
    if (SETS(change, REQUEST)) {
        LSCHED_TRY(read_request(s, &sizing->own, &spec->request, "the request"));
        LSCHED_TRY(read_floors(s, spec, sizing->floors));
    }
    if (SETS(change, CATEGORY)) {
        struct category *category = NULL;

        if (spec->category != NULL)
            LSCHED_TRY(need_category(s, spec->category, &category));
        if (category != sizing->category)
            sizing->retry_memory = 0;
        sizing->category = category;
    }
    lsched__sizing_resolve(sizing, &change->request);
    return LSCHED_OK;
}

static lsched_status check_values(lsched *s, const struct task_change *change)
{
    const lsched_task_spec *spec = change->spec;

    if (SETS(change, TIME_LIMIT))
        LSCHED_TRY(need_not_negative(s, spec->time_limit_ns, "time_limit_ns"));
    if (SETS(change, NOT_BEFORE))
        LSCHED_TRY(need_not_negative(s, spec->not_before_ns, "not_before_ns"));
    if (SETS(change, NOT_AFTER))
        LSCHED_TRY(need_not_negative(s, spec->not_after_ns, "not_after_ns"));
    if (SETS(change, WORKER_LIFE))
        LSCHED_TRY(need_not_negative(s, spec->min_worker_life_ns, "min_worker_life_ns"));
    if (SETS(change, PREFERRED) && spec->preferred_count > 0) {
        LSCHED_TRY(need_pointer(s, spec->preferred, "preferred"));
        if (spec->preferred_count > LSCHED_MAX_PREFERRED)
            return REFUSE(s, LSCHED_E_INVALID, "%zu preferred workers are too many; the most is %d",
                          spec->preferred_count, LSCHED_MAX_PREFERRED);
    }
    return LSCHED_OK;
}

static lsched_status settle_qos(lsched *s, const struct task *task,
                                const struct task_change *change, struct qos **qos)
{
    if (SETS(change, QOS) && change->spec->qos != NULL)
        return need_qos(s, change->spec->qos, qos);
    if (!SETS(change, QOS) &&
        (task->chose_qos || (!SETS(change, REQUEST) && !SETS(change, CATEGORY))))
        *qos = task->class->qos;
    else if (change->request.of[GPUS] != 0 && s->books.gpu_qos != NULL)
        *qos = s->books.gpu_qos;
    else
        *qos = s->books.default_qos;
    return LSCHED_OK;
}

/* Leaves `selector` NULL if memory ran out. */
static lsched_status settle_selector(lsched *s, const struct task *task,
                                     const struct task_change *change, struct selector **selector)
{
    const lsched_task_spec *spec = change->spec;
    struct selector *before = task->class != NULL ? task->class->selector : s->books.any_worker;
    bool asks_for_nothing =
        spec->slot == NULL &&
        (spec->worker | spec->label_count | spec->any_label_count | spec->local_input_count) == 0;

    if ((before == s->books.any_worker && asks_for_nothing) ||
        (!SETS(change, WORKERS) && !SETS(change, SLOT) && !SETS(change, INPUTS))) {
        *selector = before;
        return LSCHED_OK;
    }
    return lsched__read_selector(s, spec, change->fields, change->inputs, before, selector);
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
    LSCHED_TRY(settle_selector(s, task, change, &selector));

    change->class = selector != NULL ? lsched__class_get(&s->books, qos, account, selector) : NULL;
    if (change->class == NULL) {
        lsched__index_trim_selectors(&s->policy.index);
        return refuse_no_memory(s, task->link.id);
    }
    change->class->tasks++;
    return LSCHED_OK;
}

static lsched_status check_not_too_large(lsched *s, const struct task *task,
                                         const struct task_change *change)
{
    const uint32_t bearing_on_it = LSCHED_TASK_SET_REQUEST | LSCHED_TASK_SET_TIME_LIMIT |
                                   LSCHED_TASK_SET_QOS | LSCHED_TASK_SET_ACCOUNT |
                                   LSCHED_TASK_SET_CATEGORY;
    int64_t time_limit = SETS(change, TIME_LIMIT) ? change->spec->time_limit_ns : task->time_limit;
    struct blocker blocker;

    if (!change->class->qos->set.deny_on_limit || (change->fields & bearing_on_it) == 0 ||
        !lsched__why_too_large(change->class, &change->request, time_limit, &blocker))
        return LSCHED_OK;
    lsched__say_blocker(&s->error, &s->books, task, NULL, &blocker, NAME_THE_TASK);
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
    const lsched_task_spec *spec = change->spec;
    struct books *books = &s->books;
    bool expires = SETS(change, NOT_AFTER) && spec->not_after_ns != 0;

    if (!lsched__task_make_room_for(books, task, &change->sizing, &change->request) ||
        (SETS(change, NOT_BEFORE) && spec->not_before_ns > books->now && !timers_reserve(books)))
        return false;
    if ((expires || (SETS(change, WORKER_LIFE) && spec->min_worker_life_ns != 0)) &&
        lsched__task_need_terms(books, task) == NULL)
        return false;
    if (expires && !alarms_reserve(books))
        return false;
    if ((expires || change->inputs != NULL) &&
        !events_reserve(s, WORDS_PER_EXPIRY + WORDS_PER_DEPENDENT))
        return false;
    if (SETS(change, PREFERRED) && spec->preferred_count > 0) {
        size_t bytes = spec->preferred_count * sizeof *spec->preferred;

        change->preferred = lsched__part_create(
            books, PART_PREFERRED, sizeof *change->preferred + bytes, spec->preferred_count);
        if (change->preferred == NULL)
            return false;
        memcpy(change->preferred->workers, spec->preferred, bytes);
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
    change->class = NULL;
    change->preferred = NULL;
    change->inputs = NULL;
    LSCHED_TRY(check_values(s, change));
    LSCHED_TRY(read_sizing(s, task, change));
    if (SETS(change, INPUTS) && (spec->input_count | spec->local_input_count) != 0)
        LSCHED_TRY(lsched__read_inputs(s, spec, task->link.id, &change->inputs));

    status = join_class(s, task, change);
    if (status == LSCHED_OK)
        status = admit(s, task, change);
    if (status != LSCHED_OK)
        lsched__task_change_discard(s, change);
    return status;
}

void lsched__task_change_discard(lsched *s, const struct task_change *change)
{
    lsched__free(&s->books.allocator, change->preferred);
    lsched__free(&s->books.allocator, change->inputs);
    if (change->class != NULL)
        lsched__class_release(&s->policy, change->class);
}

static void apply_to_parts(lsched *s, struct task *task, const struct task_change *change)
{
    struct terms_part *terms = task_part(task, PART_TERMS);

    if (SETS(change, NOT_AFTER))
        lsched__task_set_not_after(&s->books, task, change->spec->not_after_ns);
    if (SETS(change, WORKER_LIFE) && terms != NULL)
        terms->min_worker_life = change->spec->min_worker_life_ns;
    if (SETS(change, PREFERRED))
        lsched__task_drop_part(&s->books, task, PART_PREFERRED);
    if (SETS(change, INPUTS))
        lsched__inputs_drop(&s->books, task);
}

void lsched__task_change_apply(lsched *s, struct task *task, const struct task_change *change)
{
    const lsched_task_spec *spec = change->spec;
    const int64_t *floors = change->sizing.floors;

    if (task->class != NULL)
        lsched__class_release(&s->policy, task->class);
    task->class = change->class;
    lsched__task_set_sizing(task, &change->sizing, &change->request);
    if (SETS(change, REQUEST)) {
        task->exclusive = (spec->flags & LSCHED_TASK_FLAG_EXCLUSIVE) != 0;
        task->fills_in = (spec->flags & LSCHED_TASK_FLAG_FILL_IN) != 0 ||
                         (floors[CORES] | floors[MEMORY] | floors[DISK]) != 0;
    }
    if (SETS(change, PRIORITY))
        task_set_priority(task, spec->priority);
    if (SETS(change, TIME_LIMIT))
        task->time_limit = spec->time_limit_ns;
    if (SETS(change, NOT_BEFORE))
        task_set_timer(&s->books, task, spec->not_before_ns);
    if (SETS(change, QOS))
        task->chose_qos = spec->qos != NULL;
    if (task->parts != NULL)
        apply_to_parts(s, task, change);
    if (change->preferred != NULL)
        lsched__task_attach(task, &change->preferred->part);
    if (change->inputs != NULL)
        lsched__inputs_attach(task, change->inputs);
}

void lsched__task_change(lsched *s, struct task *task, const struct task_change *change)
{
    lsched__task_leave_queue(s, task);
    lsched__task_change_apply(s, task, change);
    lsched__task_enter_queue(s, task);
}
