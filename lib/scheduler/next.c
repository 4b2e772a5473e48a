/* Asking what starts next. */
#include "policy/choose.h"
#include "scheduler/commit.h"

static lsched_status assign(lsched *s, lsched_assignment *assignment)
{
    struct preemption preemption;
    struct start start;
    enum decision decision;

    while ((decision = lsched__choose(&s->policy, &start, &preemption)) == DECIDED_TO_PREEMPT) {
        bool committed = lsched__commit_preemption(s, &preemption);

        lsched__free(&s->books.allocator, preemption.victims);
        if (!committed)
            break;
    }
    if (decision == DECIDED_NOTHING)
        return LSCHED_NONE;
    if (decision != DECIDED_TO_START)
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to assign a task");
    return lsched__commit(s, &start, assignment);
}

lsched_status lsched_next(lsched *s, lsched_assignment *assignment)
{
    lsched_assignment ours;

    LSCHED_TRY(need_handle(s));
    if (assignment != NULL && assignment->size == sizeof ours)
        return assign(s, assignment);
    LSCHED_TRY(lsched__check_output(assignment, "lsched_assignment", &s->error));
    LSCHED_TRY(assign(s, &ours));
    lsched__write_struct(assignment, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_next_many(lsched *s, lsched_assignment *assignments, size_t element_size,
                               size_t capacity, size_t *count)
{
    lsched_status status = LSCHED_NONE;
    lsched_assignment ours;

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(need_pointer(s, count, "count"));
    *count = 0;
    if (capacity == 0)
        return REFUSE(s, LSCHED_E_INVALID, "the capacity for assignments is 0");
    LSCHED_TRY(
        lsched__check_array(assignments, element_size, capacity, "lsched_assignment", &s->error));
    while (*count < capacity && (status = assign(s, &ours)) == LSCHED_OK)
        lsched__write_element(assignments, element_size, (*count)++, &ours, sizeof ours);
    return *count > 0 ? LSCHED_OK : status;
}
