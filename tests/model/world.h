/* What the parts of the simulation share. */
#ifndef TESTS_MODEL_WORLD_H
#define TESTS_MODEL_WORLD_H

#include "model/reference/reference.h"
#include "model/simulation.h"

#include <inttypes.h>
#include <setjmp.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define SCAVENGER "scavenger" /* The name of a QOS. */

#define STARTING (IN(ASSIGNED) | IN(RUNNING))
#define ENDED (IN(DONE) | IN(FAILED) | IN(CANCELLED))

/* Each history uses only some features, so that those few meet each other often. */
enum feature {
    USE_MEMORY,
    USE_DISK,
    USE_GPUS,
    USE_NAMED,
    USE_ODD_AMOUNTS,
    USE_EXTREMES,
    USE_LABELS,
    USE_PINS,
    USE_PREFERRED,
    USE_END_TIMES,
    USE_OUTSIDE,
    USE_BATCH_QUEUES,
    USE_EXCLUSIVE,
    USE_DEPENDENCIES,
    USE_DELAYS,
    USE_TIME_LIMITS,
    USE_PRIORITIES,
    USE_QOSES,
    USE_QOS_BOUNDS,
    USE_ACCOUNTS,
    USE_DEEP_ACCOUNTS,
    USE_LIMITS,
    USE_ROOMY_WORKERS, /* So that limits, and not the workers, are what tasks wait for. */
    USE_QUEUE_LIMITS,
    USE_DATA,
    USE_POOLS,
    USE_CATEGORIES,
    USE_FLOORS,
    USE_PREEMPTION,
    USE_DECLINES,
    USE_HOSTS_WORD, /* Assignments, new grants and adoptions. */
    USE_PAUSES,
    USE_WORKER_BOUNDS,
    USE_EXPIRY,
    USE_FEED,
    USE_MISTAKES,
    USE_FAILING_ALLOCATOR,
    FEATURES
};

enum theme {
    ANYTHING,
    BACKFILLING,
    SHARING,
    LIMITING,
    PREEMPTING,
    MANAGING,
    THEMES
};

enum {
    MOST_TOKENS = 32768,
    MOST_BATCHED = 64
};

struct world {
    lsched *s;
    lsched_feed *feed; /* NULL unless it is in use. */
    uint32_t feed_states;
    struct reference *ref;
    struct choices *choices;
    FILE *trace;
    struct outcome *outcome;
    jmp_buf on_failure;

    bool large;
    enum theme theme;
    bool contended; /* Most tasks could run and limits bind, so that reservations are common. */
    bool uses[FEATURES];
    int64_t byte_unit, time_unit;
    size_t worker_target, task_target, account_target;
    uint64_t last_id;

    lsched_allocator allocator;
    struct choices allocator_choices; /* Apart, so that tuning the library changes no history. */
    uint32_t failure_percent;         /* Of allocations, in the call under way. */
    uint64_t failed_allocations;
    int64_t live_blocks;

    size_t token_count;
    uint64_t tokens[MOST_TOKENS];
};

/* simulation.c */
__attribute__((format(printf, 2, 3))) _Noreturn void disagree(struct world *w, const char *format,
                                                              ...);
void let_allocations_fail(struct world *w);
bool must_repeat(struct world *w, const char *call, lsched_status status);
void agree(struct world *w, const char *call, lsched_status status, refusals refused);

/* Puts a question to the library until memory lets it answer. */
#define ASK(w, status, call, ...)                                                                  \
    do {                                                                                           \
        let_allocations_fail(w);                                                                   \
        (status) = lsched_##call((w)->s, __VA_ARGS__);                                             \
    } while (must_repeat(w, #call, status))

/* Makes one call on both sides. `signature` describes the arguments; see trace_call(). */
#define ON_BOTH(w, call, signature, ...)                                                           \
    do {                                                                                           \
        lsched_status call_status;                                                                 \
        trace_call(w, #call, signature, __VA_ARGS__);                                              \
        ASK(w, call_status, call, __VA_ARGS__);                                                    \
        agree(w, #call, call_status, ref_##call((w)->ref, __VA_ARGS__));                           \
    } while (0)

/* Like ON_BOTH, for a call that gives resources back, and so must do without memory. */
#define RELEASE_ON_BOTH(w, call, signature, ...)                                                   \
    do {                                                                                           \
        trace_call(w, #call, signature, __VA_ARGS__);                                              \
        let_allocations_fail(w);                                                                   \
        lsched_status call_status = lsched_##call((w)->s, __VA_ARGS__);                            \
        agree(w, #call, call_status, ref_##call((w)->ref, __VA_ARGS__));                           \
    } while (0)

/* character.c */
void choose_character(struct world *w);
lsched_options draw_options(struct world *w);

/* trace.c */
void trace_create(const struct world *w, const lsched_options *options);
void trace_call(const struct world *w, const char *call, const char *signature, ...);
void trace_next(const struct world *w, const struct task *assigned);

/* dump.c */
void dump_reference(const struct world *w);

/* draw.c */
struct task_draft {
    lsched_task_spec spec;
    const char *labels[MOST_LISTED], *any_labels[MOST_LISTED];
    uint64_t preferred[MOST_LISTED], dependencies[MOST_LISTED];
    uint64_t inputs[MOST_INPUTS], local_inputs[MOST_INPUTS];
};

struct worker_draft {
    lsched_worker_spec spec;
    const char *labels[MOST_LISTED];
};

struct attempt_id {
    uint64_t id, token;
};

uint32_t below(struct world *w, size_t bound);
bool one_in(struct world *w, uint32_t odds);
bool sometimes(struct world *w, enum feature feature, uint32_t odds);
bool by_mistake(struct world *w);
uint32_t draw_fields(struct world *w, uint32_t count);
const char *draw_name(struct world *w, char name[NAME_SIZE], char prefix, size_t count);
int64_t draw_duration(struct world *w);
int64_t draw_span(struct world *w);
int64_t draw_amount(struct world *w, int resource, uint32_t most_units);
void draw_request(struct world *w, lsched_resources *request);
void draw_task(struct world *w, struct task_draft *draft);
void draw_worker(struct world *w, struct worker_draft *draft, bool batch);
void draw_qos(struct world *w, lsched_qos_spec *spec);
void draw_account(struct world *w, lsched_account_spec *spec);
void draw_category(struct world *w, lsched_category_spec *spec);

/* pick.c */
struct task *pick_task(struct world *w, uint32_t states);
struct task *pick_owner(struct world *w);
struct attempt_id pick_attempt(struct world *w, uint32_t states);
uint64_t pick_worker(struct world *w);
uint64_t pick_data(struct world *w);
const char *pick_pool(struct world *w);
const char *pick_category(struct world *w);
const char *pick_qos(struct world *w);
const char *pick_account(struct world *w);

/* compare.c */

/* Compares one field, and names it by its own text. */
#define EXPECT(id, library, reference)                                                             \
    expect_equal(w, #library " of", id, (int64_t)(library), (int64_t)(reference))

void expect_equal(struct world *w, const char *what, uint64_t id, int64_t library,
                  int64_t reference);
void expect_amounts(struct world *w, const char *what, uint64_t id, const lsched_resources *library,
                    const int64_t *reference);
void expect_stated(struct world *w, const char *what, uint64_t id, const lsched_resources *library,
                   const int64_t *reference, int64_t unstated);
uint32_t flags_of(const struct task *task);
void expect_ok(struct world *w, lsched_status status);
void expect_name(struct world *w, const char *library, const char *reference);
void compare_assignment(struct world *w, const lsched_assignment *got, const struct task *task);
void compare_books(struct world *w);

/* compare_specs.c */
void compare_some_specs(struct world *w);

/* compare_data.c */
void compare_replicas_on(struct world *w, const struct worker *worker);
void compare_data(struct world *w);

/* compare_events.c */
size_t compare_events(struct world *w, size_t most);
void compare_feed(struct world *w);

/* compare_reasons.c */
void compare_reasons(struct world *w, bool nothing_can_start);
void compare_a_list(struct world *w);

/* compare_demand.c */
void compare_candidates(struct world *w);
void compare_demand(struct world *w);
void check_workers_needed(struct world *w);

/* The steps of a history: steps_tasks.c */
void step_submit(struct world *w);
void step_submit_many(struct world *w);
void step_update_task(struct world *w);
void step_hold_or_release(struct world *w);
void step_start(struct world *w);
void step_finish(struct world *w);
void step_finish_many(struct world *w);
void step_retrieve(struct world *w);
void step_retrieve_many(struct world *w);
void step_give_up_attempt(struct world *w);
void step_cancel(struct world *w);
void step_stop(struct world *w);
void step_forget(struct world *w);
void step_cancel_hopeless(struct world *w);
void step_empty_the_queue(struct world *w);
void step_turn_over(struct world *w);
void step_submit_rival(struct world *w);
void step_submit_scavengers(struct world *w);
void step_run_out_of_memory(struct world *w);

/* steps_next.c */
void note_token(struct world *w, uint64_t token);
uint64_t index_visits(struct world *w);
bool next_on_both(struct world *w);
void step_next(struct world *w);
void step_next_many(struct world *w);
void step_next_until_idle(struct world *w);
void step_pass_time(struct world *w);
void step_sleep_until_deadline(struct world *w);

/* steps_host.c */
void step_decline(struct world *w);
void step_assign(struct world *w);
void step_regrant(struct world *w);
void step_adopt(struct world *w);
void step_mark_preemptible(struct world *w);
void step_stop_a_victim(struct world *w);
void step_pause(struct world *w);
void step_set_slots(struct world *w);

/* steps_restart.c */
void step_restart(struct world *w);
void step_change_clock(struct world *w);

/* steps_data.c */
void step_add_data(struct world *w);
void step_change_data(struct world *w);
void step_add_replica(struct world *w);
void step_remove_replica(struct world *w);
void step_add_category(struct world *w);
void step_change_category(struct world *w);
void step_measure(struct world *w);

/* steps_setup.c */
void step_add_worker(struct world *w);
void step_update_worker(struct world *w);
void step_drain_or_resume(struct world *w);
void step_remove_worker(struct world *w);
void step_define_resource(struct world *w);
void step_set_shared_total(struct world *w);
void step_set_weight(struct world *w);
void step_add_qos(struct world *w);
void step_change_qos(struct world *w);
void step_set_up_preemption(struct world *w);
void step_pinch_an_owner(struct world *w);
void step_add_account(struct world *w);
void step_change_account(struct world *w);
void step_set_usage(struct world *w);

#endif
