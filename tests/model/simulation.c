/* One history: choose its character, set the stage, then take steps and compare after each. */
#include "model/world.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    void (*take)(struct world *w);
    uint32_t weight;
} steps[] = {
    {step_turn_over, 20},
    {step_next_until_idle, 40},
    {step_next, 20},
    {step_next_many, 8},
    {step_pass_time, 30},
    {step_submit, 50},
    {step_sleep_until_deadline, 8},
    {step_submit_many, 8},
    {step_update_task, 10},
    {step_hold_or_release, 6},
    {step_start, 12},
    {step_finish, 36},
    {step_finish_many, 4},
    {step_retrieve, 24},
    {step_retrieve_many, 6},
    {step_give_up_attempt, 12},
    {step_cancel, 6},
    {step_stop, 6},
    {step_forget, 6},
    {step_add_worker, 4},
    {step_update_worker, 6},
    {step_drain_or_resume, 3},
    {step_remove_worker, 2},
    {step_define_resource, 1},
    {step_set_shared_total, 2},
    {step_set_weight, 2},
    {step_add_qos, 1},
    {step_change_qos, 6},
    {step_add_account, 2},
    {step_change_account, 6},
    {step_set_usage, 1},
    {step_cancel_hopeless, 4},
    {step_submit_rival, 12},
    {step_pinch_an_owner, 6},
    {step_empty_the_queue, 1},
    {step_decline, 12},
    {step_assign, 8},
    {step_regrant, 8},
    {step_adopt, 4},
    {step_mark_preemptible, 4},
    {step_stop_a_victim, 8},
    {step_pause, 5},
    {step_set_slots, 5},
    {step_add_data, 1},
    {step_change_data, 3},
    {step_add_replica, 8},
    {step_remove_replica, 6},
    {step_add_category, 1},
    {step_change_category, 4},
    {step_measure, 6},
    {step_run_out_of_memory, 8},
    {step_submit_scavengers, 10},
    {step_restart, 10},
    {step_change_clock, 4},
};

void disagree(struct world *w, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(w->outcome->failure, sizeof w->outcome->failure, format, arguments);
    va_end(arguments);
    if (w->trace != NULL)
        dump_reference(w);
    longjmp(w->on_failure, 1);
}

static void *allocate(void *context, size_t bytes)
{
    struct world *w = context;

    if (choose(&w->allocator_choices, 100) < w->failure_percent) {
        w->failed_allocations++;
        return NULL;
    }
    w->live_blocks++;
    return malloc(bytes);
}

static void release(void *context, void *memory)
{
    struct world *w = context;

    w->live_blocks--;
    free(memory);
}

void let_allocations_fail(struct world *w)
{
    static const uint32_t percents[] = {0, 0, 5, 20, 50, 100};

    if (w->uses[USE_FAILING_ALLOCATOR])
        w->failure_percent = percents[choose(&w->allocator_choices, COUNT_OF(percents))];
    w->failed_allocations = 0;
}

bool must_repeat(struct world *w, const char *call, lsched_status status)
{
    w->failure_percent = 0;
    if (status != LSCHED_E_NO_MEMORY)
        return false;
    if (w->failed_allocations == 0)
        disagree(w, "%s must not run out of memory here: %s", call, lsched_last_error(w->s));
    if (w->trace != NULL)
        fputs("/* That ran out of memory, and was repeated. */\n", w->trace);
    w->ref->rare[RARE_NO_MEMORY]++;

    /* A failed `next` may have made reservations, which the reference has yet to make. */
    if (strncmp(call, "next", 4) == 0)
        expect_ok(w, lsched_audit(w->s));
    else if (!w->large)
        compare_books(w);
    return true;
}

void agree(struct world *w, const char *call, lsched_status status, refusals refused)
{
    w->failure_percent = 0;
    if (status == LSCHED_OK ? refused != 0 : status > 0 || !(refused >> -status & 1)) {
        lsched_status expected = refused == 0 ? LSCHED_OK : -__builtin_ctz(refused);
        disagree(w, "%s gave %s (%s), but the reference %s", call, lsched_status_name(status),
                 status < 0 ? lsched_last_error(w->s) : "", lsched_status_name(expected));
    }
    w->ref->rare[RARE_REFUSAL] += refused != 0;
    after_change(w->ref);
}

static void create_both(struct world *w)
{
    lsched_options options = draw_options(w);
    lsched_error error;

    w->allocator = (lsched_allocator){
        .size = sizeof w->allocator, .allocate = allocate, .release = release, .context = w};
    trace_create(w, &options);
    w->ref = ref_create(&options);
    if (lsched_create(&options, &w->s, &error) != LSCHED_OK)
        disagree(w, "create failed: %s", error.message);
    if (w->uses[USE_FEED]) {
        w->feed_states = one_in(w, 2) ? 0xff : below(w, 256);
        expect_ok(w, lsched_feed_open(w->s, w->feed_states, &w->feed));
    }
}

static void repeat(struct world *w, void (*step)(struct world *), size_t times)
{
    for (size_t i = 0; i < times; i++)
        step(w);
}

static void set_the_stage(struct world *w)
{
    repeat(w, step_define_resource, one_in(w, 8) ? 13 : 2);
    repeat(w, step_set_shared_total, 4);
    repeat(w, step_add_qos, 1 + below(w, 3));
    step_set_up_preemption(w);
    repeat(w, step_add_account, w->account_target);
    repeat(w, step_add_worker, w->worker_target);
    repeat(w, step_set_slots, w->worker_target);
    repeat(w, step_add_data, 2 + below(w, MOST_DATA / 2));
    repeat(w, step_add_replica, 2 + below(w, 12));
    repeat(w, step_add_category, 1 + below(w, 3));
    step_submit_scavengers(w);
    if (w->large || one_in(w, 2))
        repeat(w, step_submit, w->task_target);
}

static void check_everything(struct world *w)
{
    uint64_t visits = index_visits(w);

    compare_books(w);
    compare_reasons(w, false);
    if (one_in(w, w->large ? 32 : 3))
        compare_a_list(w);
    expect_equal(w, "the nodes counted for questions to scheduler", 0,
                 (int64_t)(index_visits(w) - visits), 0);
    if (one_in(w, 2))
        compare_candidates(w);
    if (one_in(w, 4))
        compare_some_specs(w);
    if (one_in(w, 6))
        compare_demand(w);
    if (one_in(w, 16))
        check_workers_needed(w);
    /* Events are sometimes left to pile up, since they must be kept until they are taken. */
    if (!one_in(w, 3))
        compare_events(w, one_in(w, 4) ? 1 : SIZE_MAX);
    if (!one_in(w, 3))
        compare_feed(w);
}

static void take_steps(struct world *w)
{
    static const uint32_t emphases[] = {1, 1, 2, 2, 2, 2, 6, 0};
    uint32_t weight_up_to[COUNT_OF(steps)], total = 0;

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        total += steps[i].weight * emphases[below(w, COUNT_OF(emphases))];
        total += steps[i].take != step_turn_over ? 0 : w->contended ? 400 : 1;
        weight_up_to[i] = total;
    }
    for (uint32_t left = 50 + below(w, 250); left > 0 && !choices_are_spent(w->choices); left--) {
        size_t step = 0;
        for (uint32_t drawn = below(w, total); drawn >= weight_up_to[step];)
            step++;
        steps[step].take(w);
        check_everything(w);
        w->outcome->steps++;
    }
}

static void destroy_the_library(struct world *w)
{
    lsched_destroy(w->s);
    lsched_feed_close(w->feed);
    w->s = NULL;
    w->feed = NULL;
}

static bool run(struct world *w)
{
    if (setjmp(w->on_failure) != 0)
        return false;

    choose_character(w);
    create_both(w);
    set_the_stage(w);
    take_steps(w);
    if (one_in(w, 2))
        step_empty_the_queue(w);
    compare_events(w, SIZE_MAX);
    compare_feed(w);
    destroy_the_library(w);
    expect_equal(w, "blocks left after destroying scheduler", 0, w->live_blocks, 0);
    return true;
}

bool simulate(struct choices *choices, enum scale scale, FILE *trace, struct outcome *outcome)
{
    struct world *w = calloc(1, sizeof *w);

    if (w == NULL)
        abort();
    w->choices = choices;
    w->large = scale == SCALE_LARGE;
    w->trace = trace;
    w->outcome = outcome;

    bool agreed = run(w);
    for (int path = 0; path < RARE_PATHS; path++)
        outcome->rare[path] += w->ref->rare[path];
    destroy_the_library(w);
    ref_destroy(w->ref);
    free(w);
    return agreed;
}
