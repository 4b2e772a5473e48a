/* The events that are measured. The instructions here are counted too, so they are kept few. */
#include "bench.h"

#include <stdlib.h>

void *grown(void *array, size_t *capacity, size_t element_size)
{
    *capacity = *capacity * 2 + 1024;
    void *larger = realloc(array, *capacity * element_size);
    if (larger == NULL)
        die("out of memory");
    return larger;
}

static inline void record(struct cluster *c, struct step step)
{
    if (!c->settings.baseline)
        return;
    if (c->step_count == c->step_capacity)
        c->steps = grown(c->steps, &c->step_capacity, sizeof *c->steps);
    c->steps[c->step_count++] = step;
}

void submit(struct cluster *c, uint32_t slot)
{
    struct job job;
    job_of_slot(&c->settings, slot, &job);

    lsched_task_spec *spec = &c->spec;
    spec->id = ++c->serial << SLOT_BITS | slot;
    spec->request.millicores = job.millicores;
    spec->request.memory_bytes = job.memory_bytes;
    spec->request.disk_bytes = job.disk_bytes;
    spec->time_limit_ns = job.time_limit_ns;
    spec->account = job.user != 0 ? c->user_names[job.user] : NULL;
    spec->qos = job.urgent ? "urgent" : NULL;
    spec->worker = job.worker;
    spec->labels = c->label_sets[job.labels].names;
    spec->label_count = c->label_sets[job.labels].count;
    if (c->settings.load->describe != NULL)
        c->settings.load->describe(c, slot);
    CALL(c, lsched_task_submit, spec);
    record(c, (struct step){STEP_SUBMIT, slot, 0});
}

void schedule(struct cluster *c)
{
    lsched_assignment next;
    next.size = sizeof next;
    record(c, (struct step){STEP_SCHEDULE, 0, 0});
    for (;;) {
        lsched_status status = lsched_next(c->s, &next);
        after(c, "lsched_next", status);
        if (status == LSCHED_NONE)
            return;
        if (c->running_count == c->running_capacity)
            c->running = grown(c->running, &c->running_capacity, sizeof *c->running);
        c->running[c->running_count++] = (struct attempt){next.task, next.token};
        record(c, (struct step){STEP_START, slot_of(next.task), (uint32_t)next.worker - 1});
    }
}

void take_events(struct cluster *c)
{
    lsched_event event = {.size = sizeof event};
    lsched_status status;
    do {
        status = lsched_next_event(c->s, &event);
        after(c, "lsched_next_event", status);
    } while (status == LSCHED_OK);
}

/* The new task takes the slot of the old one, so the mix of requests never drifts. */
void turn_one_task_over(struct cluster *c)
{
    if (c->running_count == 0)
        die("no task is running; give more --workers or --queued");
    struct attempt *place = &c->running[random_below(&c->random, (uint32_t)c->running_count)];
    struct attempt old = *place;
    *place = c->running[--c->running_count];

    CALL(c, lsched_task_finished, old.task, old.token, LSCHED_DISK_AS_GRANTED);
    CALL(c, lsched_task_retrieved, old.task, old.token);
    CALL(c, lsched_task_forget, old.task);
    record(c, (struct step){STEP_FINISH, slot_of(old.task), 0});
    submit(c, slot_of(old.task));
    schedule(c);
    if (c->settings.load->time_limits)
        take_events(c);
}

/* Tasks end in the order that reservations expect, so holders start and others take their place. */
void end_the_task_that_is_due(struct cluster *c)
{
    lsched_event event = {.size = sizeof event};
    while (lsched_next_event(c->s, &event) != LSCHED_OK) {
        CALL(c, lsched_set_time, lsched_next_deadline(c->s));
        if (lsched_next_event(c->s, &event) == LSCHED_OK)
            break;
        schedule(c);
    }
    CALL(c, lsched_task_finished, event.task, event.token, LSCHED_DISK_AS_GRANTED);
    CALL(c, lsched_task_retrieved, event.task, event.token);
    CALL(c, lsched_task_forget, event.task);
    c->running_count--;
    submit(c, slot_of(event.task));
    schedule(c);
}

void move_an_account(struct cluster *c)
{
    lsched_account_spec spec = {.size = sizeof spec, .name = c->user_names[++c->changes]};
    CALL(c, lsched_account_update, &spec, LSCHED_ACCOUNT_SET_PARENT);
    schedule(c);
}

void offer_a_task_that_fits_nowhere(struct cluster *c)
{
    submit(c, c->slots);
    schedule(c);
    CALL(c, lsched_task_cancel, c->spec.id);
    CALL(c, lsched_task_forget, c->spec.id);
    record(c, (struct step){STEP_CANCEL, c->slots, 0});
}

void remove_a_worker(struct cluster *c)
{
    CALL(c, lsched_worker_remove, ++c->changes);
    take_events(c);
    schedule(c);
}

void replace_an_idle_worker(struct cluster *c)
{
    lsched_worker_spec spec = {
        .size = sizeof spec, .id = UINT64_MAX, .total = worker_total(&c->settings)};
    CALL(c, lsched_worker_add, &spec);
    schedule(c);
    CALL(c, lsched_worker_remove, spec.id);
}

/* Each of the first events brings something that the index has had no place for. */
void use_something_new(struct cluster *c)
{
    lsched_task_spec spec = {.size = sizeof spec, .id = ++c->serial << SLOT_BITS | c->slots};
    lsched_worker_spec worker = {.size = sizeof worker, .id = 1, .end_ns = LSCHED_NEVER - 1};
    uint64_t kind = c->changes++;

    if (kind == 0)
        spec.time_limit_ns = LSCHED_HOUR;
    else if (kind == 1)
        spec.request.disk_bytes = LSCHED_GIB;
    else if (kind == 2)
        spec.flags = LSCHED_TASK_FLAG_EXCLUSIVE;
    else if (kind == 3)
        spec.request.stated = LSCHED_STATED_CORES;
    else if (kind == 4)
        CALL(c, lsched_worker_update, &worker, LSCHED_WORKER_SET_END);
    if (kind < 4)
        CALL(c, lsched_task_submit, &spec);
    turn_one_task_over(c);
}

void run_events(struct cluster *c, uint64_t count)
{
    const struct load *load = c->settings.load;
    void (*event)(struct cluster *) = load->event != NULL ? load->event : turn_one_task_over;
    meter_restart(&c->meter);
    for (; count > 0; count--) {
        if (!load->own_clock)
            CALL(c, lsched_set_time, c->now_ns += c->step_ns);
        event(c);
        if (c->meter.clock != CLOCK_KIND_NONE)
            meter_event_ended(&c->meter);
    }
}
