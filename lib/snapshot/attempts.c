/* Attempts, worker by worker. */
#include "policy/forecast.h"
#include "snapshot/records.h"
#include "snapshot/sorting.h"

enum saved_attempt_flag {
    SAVED_ACCRUING = 1 << 0,
    SAVED_OVERDUE = 1 << 1,
    SAVED_HOSTS_GRANT = 1 << 2,
    SAVED_VICTIM = 1 << 3,
    SAVED_OVERTOOK = 1 << 4,
    SAVED_BORROWS = 1 << 5,
    SAVED_SLOT = 1 << 6
};

static void put_attempt(struct writer *out, const lsched *s, const struct attempt *attempt)
{
    struct inputs_part *inputs = task_part(attempt->task, PART_INPUTS);

    put_uint(out, attempt->worker->link.id);
    put_uint(out, attempt->task->link.id);
    put_uint(out, attempt->token);
    put_uint(
        out,
        (attempt->accruing ? SAVED_ACCRUING : 0u) | (attempt->overdue ? SAVED_OVERDUE : 0u) |
            (attempt->hosts_grant ? SAVED_HOSTS_GRANT : 0u) |
            (attempt->is_victim ? SAVED_VICTIM : 0u) | (attempt->overtook ? SAVED_OVERTOOK : 0u) |
            (attempt->borrows ? SAVED_BORROWS : 0u) | (attempt->slots != NULL ? SAVED_SLOT : 0u));
    put_uint(out, attempt->mark);
    put_int(out, attempt->started);
    put_size(out, attempt->time_limit);
    put_int(out, attempt->deadline != LSCHED_NEVER ? attempt->deadline : 0);
    put_int(out, list_is_empty(&attempt->undated) ? s->books.now : attempt->undated_since);
    put_size(out, attempt->peak_memory);
    put_amounts(out, attempt->charged.amounts.of, attempt->charged.amounts.nonzero);
    put_uint(out, attempt->charged.devices);
    if (inputs != NULL) {
        FOR_EACH_INPUT (input, inputs)
            put_uint(out, input->replica != NULL);
    }
    end_record(out);
}

void lsched__save_attempts(struct writer *out, lsched *s)
{
    FOR_EACH_ATTEMPT (attempt, &s->books)
        put_attempt(out, s, attempt);
}

static void get_attempt(struct loader *loader, struct attempt *attempt)
{
    struct reader *in = &loader->in;
    const struct books *books = &loader->s->books;

    attempt->active = lsched__state(attempt->task->state)->is_active;
    attempt->token = get_up_to(in, books->last_token);

    uint32_t flags = get_flags(in, 2 * SAVED_SLOT - 1);
    attempt->accruing = (flags & SAVED_ACCRUING) != 0;
    attempt->overdue = (flags & SAVED_OVERDUE) != 0;
    attempt->hosts_grant = (flags & SAVED_HOSTS_GRANT) != 0;
    attempt->is_victim = (flags & SAVED_VICTIM) != 0;
    attempt->overtook = (flags & SAVED_OVERTOOK) != 0;
    attempt->borrows = (flags & SAVED_BORROWS) != 0;
    if ((flags & SAVED_SLOT) != 0) {
        attempt->slots =
            lsched__slots_find(books, attempt->task->class->selector->pool, attempt->worker);
        expect(in, attempt->slots != NULL, "an attempt holds a slot that its worker lacks");
    }
    attempt->mark = (uint8_t)get_up_to(in, MARKED_SAFE);
    attempt->started = get_past_time(loader);
    attempt->time_limit = get_size(in, INT64_MAX);

    int64_t deadline = get_future_time_or_none(loader);
    attempt->deadline = deadline != 0 ? deadline : LSCHED_NEVER;
    attempt->undated_since = get_past_time(loader);
    attempt->peak_memory = get_size(in, LSCHED_MAX_AMOUNT);
    lsched__get_request(in, &books->catalog, &attempt->charged.amounts);
    attempt->charged.devices = get_uint(in);
    attempt->charged.exclusive = attempt->task->exclusive;
}

static bool has_a_possible_grant(const struct attempt *attempt)
{
    const struct amounts *held = &attempt->charged.amounts;
    const struct task *task = attempt->task;

    if (__builtin_popcountll(attempt->charged.devices) >
        (attempt->worker->batch_queue ? 0 : device_count_for(held->of[GPUS])))
        return false;
    if (!attempt->active)
        return (held->nonzero & ~BIT(DISK)) == 0;
    /* A category may have changed the request since. */
    FOR_EACH_BIT (r, attempt->hosts_grant || task_has(task, PART_CATEGORY) ? 0u : task->nonzero) {
        if (held->of[r] < task_amount(task, r))
            return false;
    }
    return true;
}

static bool could_have_come_about(const struct attempt *attempt)
{
    bool is_dated = attempt->deadline != LSCHED_NEVER;
    bool needs_slot = attempt->task->class->selector->pool != NULL;

    if (attempt->token == 0 ||
        (is_dated && (attempt->time_limit == 0 || attempt->overdue || !attempt->accruing)))
        return false;
    if (!attempt->active)
        return attempt->accruing && !is_dated && !attempt->overtook && !attempt->borrows;
    return (attempt->slots != NULL) == needs_slot &&
           (attempt->accruing ||
            (attempt->worker->batch_queue && attempt->task->state != LSCHED_TASK_RUNNING));
}

/* A replica that the host removed under it is no longer its own, even if it is back. */
static void load_replicas_in_use(struct loader *loader, const struct attempt *attempt)
{
    struct inputs_part *inputs = task_part(attempt->task, PART_INPUTS);

    FOR_EACH_INPUT (input, inputs) {
        if (get_up_to(&loader->in, attempt->active) == 0)
            continue;
        input->replica = replica_find(&loader->s->books, input->data, attempt->worker);
        if (expect(&loader->in, input->replica != NULL, "an attempt uses an unknown replica"))
            input->replica->users++;
    }
}

void lsched__load_attempt(struct loader *loader)
{
    struct books *books = &loader->s->books;
    struct reader *in = &loader->in;
    struct attempt read = {.worker = get_worker(loader)}, *attempt = NULL;

    read.task = get_live_task(loader);
    if (read.worker == NULL || read.task == NULL ||
        !expect(in, read.task->state != LSCHED_TASK_QUEUED && read.task->attempt == NULL,
                "a task has an attempt too many"))
        return;
    get_attempt(loader, &read);
    expect(in, has_a_possible_grant(&read), "an attempt holds what it could not have been given");
    expect(in, could_have_come_about(&read), "an attempt is not as one in its state can be");
    FOR_EACH_BIT (r, read.charged.amounts.nonzero)
        expect_ok(loader, need_countable(loader->s, read.worker, r, read.charged.amounts.of[r]));
    if (!is_sound(in))
        return;
    if (timers_reserve(books) && alarms_reserve(books))
        attempt = lsched__alloc(&books->allocator, sizeof *attempt);
    if (!expect_memory(in, attempt != NULL))
        return;

    *attempt = read;
    lsched__attempt_resume(books, attempt);
    attempt->worker->tasks_by_state[attempt->task->state]++;
    if (attempt->slots != NULL)
        attempt->slots->used++;
    if (task_has(attempt->task, PART_INPUTS))
        load_replicas_in_use(loader, attempt);
}

/* Shows them to the policy, which lists those with no deadline in the order of their coming. */
void lsched__finish_attempts(struct loader *loader)
{
    const struct books *books = &loader->s->books;
    struct keyed *room;
    size_t count = 0;

    if (!expect(&loader->in, books->attempts == loader->attempts_due, "a task lacks its attempt") ||
        !expect_memory(&loader->in,
                       (room = keyed_alloc(&books->allocator, books->attempts)) != NULL))
        return;
    FOR_EACH_ATTEMPT (attempt, books)
        room[count++] =
            (struct keyed){(uint64_t)attempt->undated_since ^ UINT64_C(1) << 63, attempt};

    const struct keyed *oldest_first = lsched__sort_by_key(room, count);
    for (size_t i = 0; i < count; i++) {
        struct attempt *attempt = oldest_first[i].item;
        int64_t since = attempt->undated_since;

        lsched__attempt_changed(&loader->s->policy, attempt);
        attempt->undated_since = since;
    }
    lsched__free(&books->allocator, room);
}
