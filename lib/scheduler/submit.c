/* Adding tasks: one, or all of many. */
#include "policy/filing.h"
#include "policy/turns.h"
#include "scheduler/feeds.h"
#include "scheduler/task_change.h"
#include "scheduler/transitions.h"

enum {
    DEFAULT_FAILURE_RETRIES = 3,
    DEFAULT_LOSS_RETRIES = 5
};

static lsched_status check_retries(lsched *s, uint32_t retries, const char *field)
{
    if (retries > LSCHED_MAX_RETRIES)
        return REFUSE(s, LSCHED_E_INVALID, "%s is %" PRIu32 "; the most is %d", field, retries,
                      LSCHED_MAX_RETRIES);
    return LSCHED_OK;
}

static lsched_status check_dependencies(lsched *s, const lsched_task_spec *spec)
{
    LSCHED_TRY(need_array(s, spec->dependencies, spec->dependency_count, "dependencies"));
    if (spec->dependency_count > LSCHED_MAX_DEPENDENCIES)
        return REFUSE(s, LSCHED_E_INVALID, "%zu dependencies are too many; the most is %d",
                      spec->dependency_count, LSCHED_MAX_DEPENDENCIES);
    for (size_t i = 0; i < spec->dependency_count; i++) {
        if (task_find(&s->books, spec->dependencies[i]) == NULL)
            return REFUSE(s, LSCHED_E_NOT_FOUND,
                          "task %" PRIu64 " depends on task %" PRIu64
                          ", which is unknown or was forgotten",
                          spec->id, spec->dependencies[i]);
    }
    return LSCHED_OK;
}

static lsched_status check_spec(lsched *s, const lsched_task_spec *spec)
{
    LSCHED_TRY(
        lsched__check_flags(spec->flags, ALL_TASK_FLAGS, "lsched_task_spec.flags", &s->error));
    if (spec->id == 0)
        return REFUSE(s, LSCHED_E_INVALID, "a task's id cannot be 0");
    if (task_find(&s->books, spec->id) != NULL)
        return REFUSE(s, LSCHED_E_EXISTS, "task %" PRIu64 " already exists", spec->id);
    LSCHED_TRY(check_retries(s, spec->failure_retries, "failure_retries"));
    LSCHED_TRY(check_retries(s, spec->loss_retries, "loss_retries"));
    return check_dependencies(s, spec);
}

static bool get_memory_for_dependencies(lsched *s, struct task *task, const lsched_task_spec *spec)
{
    for (size_t i = 0; i < spec->dependency_count; i++) {
        struct task *other = task_find(&s->books, spec->dependencies[i]);

        if (!state_has_ended(other->state) && lsched__task_need_links(&s->books, other, 0) == NULL)
            return false;
    }
    return events_reserve(s, WORDS_PER_DEPENDENT) &&
           lsched__task_need_links(&s->books, task, spec->dependency_count) != NULL;
}

static void link_dependencies(lsched *s, struct task *task, const lsched_task_spec *spec,
                              struct list *doomed)
{
    struct links_part *links = task_part(task, PART_LINKS);

    for (size_t i = 0; i < spec->dependency_count; i++) {
        struct task *other = task_find(&s->books, spec->dependencies[i]);
        struct links_part *theirs = task_part(other, PART_LINKS);

        if (other->state == LSCHED_TASK_DONE || other->marked)
            continue;

        struct dependency *dependency = &links->dependencies[links->part.count++];
        other->marked = true;
        *dependency = (struct dependency){.on = other->link.id, .dependent = task};
        list_append(state_has_ended(other->state) ? doomed : &theirs->dependents,
                    &dependency->link);
    }
    links->part.waiting = links->part.count;
    for (size_t i = 0; i < links->part.count; i++)
        task_find(&s->books, links->dependencies[i].on)->marked = false;
    s->books.dependent_tasks += links->part.waiting > 0;
}

static uint16_t retries(uint32_t given, bool zero_counts, uint16_t by_default)
{
    return given != 0 || zero_counts ? (uint16_t)given : by_default;
}

static struct task *task_create(lsched *s, const lsched_task_spec *spec)
{
    struct task *task = lsched__alloc(&s->books.allocator, sizeof *task);

    if (task == NULL)
        return NULL;
    *task = (struct task){
        .link.id = spec->id,
        .rank.key.serial = ++s->books.serial,
        .state = LSCHED_TASK_QUEUED,
        .held = (spec->flags & LSCHED_TASK_FLAG_HELD) != 0,
        .failure_retries =
            retries(spec->failure_retries, spec->flags & LSCHED_TASK_FLAG_NO_FAILURE_RETRIES,
                    DEFAULT_FAILURE_RETRIES),
        .loss_retries = retries(spec->loss_retries, spec->flags & LSCHED_TASK_FLAG_NO_LOSS_RETRIES,
                                DEFAULT_LOSS_RETRIES)};
    if (spec->dependency_count > 0 && !get_memory_for_dependencies(s, task, spec)) {
        lsched__task_free(&s->books, task);
        return NULL;
    }
    return task;
}

/* Queues a task so that lsched__task_erase() can take it back without a trace. If a dependency has
 * failed already, that is only noted in `doomed`. */
static lsched_status add_task(lsched *s, const lsched_task_spec *spec, struct list *doomed)
{
    struct task_change change;
    struct task *task;
    lsched_status status;

    LSCHED_TRY(check_spec(s, spec));
    task = feeds_reserve(s, CHANGES_PER_TASK) ? task_create(s, spec) : NULL;
    if (task == NULL)
        return refuse_no_memory(s, spec->id);
    status = lsched__task_change_prepare(s, task, spec, ALL_TASK_FIELDS, &change);
    if (status != LSCHED_OK) {
        lsched__task_free(&s->books, task);
        return status;
    }

    lsched__task_change_apply(s, task, &change);
    task->rank.key.minor =
        s->policy.short_first ? lsched__short_first_turn(&s->books, task) : task_age(task);
    if (spec->dependency_count > 0)
        link_dependencies(s, task, spec, doomed);
    lsched__ids_add(&s->books.tasks, &s->books.allocator, &task->link);
    s->books.tasks_by_state[LSCHED_TASK_QUEUED]++;
    task_count_queued(task, 1);
    lsched__file_submitted(&s->policy, task);

    /* Better to refuse a task now than to accept more than `next` has the memory to index. */
    if (s->policy.index.built || lsched__build_index(&s->policy))
        return LSCHED_OK;
    lsched__task_erase(s, task);
    return refuse_no_memory(s, spec->id);
}

/* Once the call is sure to succeed, since events cannot be taken back. */
static void review_new_task(lsched *s, const lsched_task_spec *spec)
{
    struct task *task;

    if ((spec->not_after_ns != 0 || (spec->input_count | spec->local_input_count) != 0) &&
        (task = task_find(&s->books, spec->id)) != NULL && task->state == LSCHED_TASK_QUEUED)
        lsched__task_review_terms(s, task);
}

lsched_status lsched_task_submit(lsched *s, const lsched_task_spec *spec)
{
    lsched_task_spec ours;
    struct list doomed;

    LSCHED_TRY(need_handle(s));
    if (spec == NULL || spec->size != sizeof ours) {
        LSCHED_TRY(lsched__read_struct(&ours, sizeof ours, spec, "lsched_task_spec", &s->error));
        spec = &ours;
    }
    list_init(&doomed);
    LSCHED_TRY(add_task(s, spec, &doomed));
    if (!list_is_empty(&doomed))
        lsched__fail_dependents(s, &doomed);
    review_new_task(s, spec);
    return LSCHED_OK;
}

static lsched_status read_element(lsched *s, lsched_task_spec *ours, const lsched_task_spec *specs,
                                  size_t element_size, size_t index)
{
    return lsched__read_element(ours, sizeof *ours, (const char *)specs + index * element_size,
                                element_size, "lsched_task_spec", &s->error);
}

lsched_status lsched_task_submit_many(lsched *s, const lsched_task_spec *specs, size_t element_size,
                                      size_t count)
{
    lsched_task_spec ours;
    struct list doomed;

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__check_array(specs, element_size, count, "lsched_task_spec", &s->error));
    list_init(&doomed);
    for (size_t added = 0; added < count; added++) {
        lsched_status status = read_element(s, &ours, specs, element_size, added);

        if (status == LSCHED_OK)
            status = add_task(s, &ours, &doomed);
        if (status == LSCHED_OK)
            continue;
        lsched__say(&s->error, "element %zu: %s", added, s->error.message);
        while (added > 0 && read_element(s, &ours, specs, element_size, --added) == LSCHED_OK)
            lsched__task_erase(s, task_find(&s->books, ours.id));
        return status;
    }
    lsched__fail_dependents(s, &doomed);
    for (size_t i = 0; (s->books.expiring_tasks | s->books.data.count) != 0 && i < count; i++) {
        if (read_element(s, &ours, specs, element_size, i) == LSCHED_OK)
            review_new_task(s, &ours);
    }
    return LSCHED_OK;
}
