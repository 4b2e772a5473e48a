/* A naive scheduler, written from docs/rules.md and the public headers. It shares no code with the
 * library and keeps no running totals: what it needs, it counts afresh from plain arrays. Whatever
 * reads rooms, limits or ranks needs a recount() since the last change.
 *
 * Each `ref_` call mirrors the `lsched_` call of the same name. */
#ifndef TESTS_MODEL_REFERENCE_H
#define TESTS_MODEL_REFERENCE_H

#include "model/reference/state.h"

/* One bit for each status with which a call may be refused, or 0 if it must succeed. Where several
 * faults apply, the rules do not say which one is reported. */
typedef uint32_t refusals;

#define REFUSE(status) ((refusals)1 << -(LSCHED_E_##status))
#define REFUSE_IF(condition, status) ((condition) ? REFUSE(status) : 0)

#define PATIENCE (3 * LSCHED_HOUR)
#define ACTIVE (IN(ASSIGNED) | IN(RUNNING) | IN(CANCELLING))

/* One of the children of a fork in the account tree, which may be the fork's own tasks. */
struct branch {
    const struct account *account;
    u128 score;
    uint32_t shares;
    ptrdiff_t age;
};

/* How a claim fits on a worker. */
enum fit {
    FITS_NOT,
    FITS_AS_PROMISED,
    FITS_PLAINLY,
    FITS_IN_TIME,
    FITS_IN_SPARE,
    FITS_BY_INTRUDING
};

/* What it takes for a task to have room in its limits. Later ones take less. */
enum limit_fit {
    LIMITS_BLOCK,
    LIMITS_IF_PREEMPTING,
    LIMITS_IF_BORROWING,
    LIMITS_FIT
};

/* One resource of a limit, to one task. */
struct sight {
    int64_t plain, kept, seen;
    int64_t yielded;           /* What preempting would add. */
    const struct task *keeper; /* The owner that `why` names, if anything is kept. */
};

/* The tasks that wait for one worker. */
struct line {
    const struct worker *worker;
    struct room room;
    const struct task *before;
    const struct task *owner;     /* If not NULL, only those that outrank it. */
    const struct account *within; /* If not NULL, only those under it. */
};

/* records.c */
struct reference *ref_create(const lsched_options *options);
void ref_destroy(struct reference *ref);
struct task *find_task(struct reference *ref, uint64_t id);
struct worker *find_worker(struct reference *ref, uint64_t id);
struct qos *find_qos(struct reference *ref, const char *name);
struct account *find_account(struct reference *ref, const char *name);
struct data *find_data(struct reference *ref, uint64_t id);
struct category *find_category(struct reference *ref, const char *name);
/* 0 for NULL. */
int pool_number(struct reference *ref, const char *name);
uint64_t label_bits(struct reference *ref, const char *const *labels, size_t count);
void read_amounts(int64_t amounts[RESOURCES], const lsched_resources *resources, int64_t unstated);
refusals check_amounts(const struct reference *ref, const lsched_resources *resources);
refusals check_request(const struct reference *ref, const lsched_resources *request);
bool states_any(const lsched_resources *resources);
void overwrite_amounts(int64_t amounts[RESOURCES], const lsched_resources *changes);

/* events.c */
struct event *raise_event(struct reference *ref, uint32_t kind, const struct task *task,
                          const struct worker *worker);
void set_state(struct reference *ref, struct task *task, uint32_t state);
refusals ref_set_time(struct reference *ref, int64_t now);
/* To be called after every call. */
void after_change(struct reference *ref);

/* recount.c */
void recount(struct reference *ref);

/* requests.c */
void settle_request(struct task *task);
size_t count_members(const struct reference *ref, const struct category *category);
void learn_from(struct reference *ref, const struct task *task);
/* After it ran out of memory. Gives whether the retry is free. */
bool size_up(struct reference *ref, struct task *task);
refusals ref_task_measured(struct reference *ref, uint64_t id, uint64_t token,
                           const lsched_resources *peak);
refusals ref_category_update(struct reference *ref, const lsched_category_spec *spec,
                             uint32_t fields);
refusals ref_category_add(struct reference *ref, const lsched_category_spec *spec);
refusals ref_category_remove(struct reference *ref, const char *name);

/* data.c */
const struct input *find_input(const struct task *task, const struct data *data);
bool is_missing(const struct input *input);
int64_t replica_bytes(const struct reference *ref, const struct worker *worker);
size_t count_readers(const struct reference *ref, const struct data *data);
void recount_replicas(struct reference *ref);
void use_replicas(struct reference *ref, struct task *task);
void replicas_arrive(const struct task *task);
void drop_unawaited_replicas(const struct reference *ref, struct worker *worker);
void forget_idle_wants(struct reference *ref);
void want_missing_data(struct reference *ref);
refusals ref_data_add(struct reference *ref, const lsched_data_spec *spec);
refusals ref_data_resize(struct reference *ref, uint64_t id, int64_t bytes);
refusals ref_data_remove(struct reference *ref, uint64_t id);
refusals ref_data_add_replica(struct reference *ref, uint64_t id, uint64_t worker_id);
refusals ref_data_remove_replica(struct reference *ref, uint64_t id, uint64_t worker_id);

/* rooms.c */
int64_t time_limit_of(const struct task *task);
bool ends_by(const struct reference *ref, const struct task *task, int64_t time);
bool admits(const struct worker *worker, const struct task *task);
bool lasts_for(const struct reference *ref, const struct worker *worker, const struct task *task);
bool allows_request(const struct worker *worker, const struct task *task);
bool is_open(const struct worker *worker);
bool matches(const struct reference *ref, const struct task *task, const struct worker *worker);
bool is_clogged(const struct worker *worker);
int64_t slots_in_use(const struct worker *worker, int pool);
bool has_slots_for(const struct worker *worker, const struct task *task, int64_t count);
bool is_welcome(const struct reference *ref, const struct task *task, const struct worker *worker);
struct claim bare_claim(const struct task *task);
/* With no worker, all its inputs count. */
struct claim claim_on(const struct task *task, const struct worker *worker);
struct claim claim_on_devices(const struct task *task, const struct worker *worker,
                              uint64_t devices);
int64_t claimed(struct claim claim, int resource);
bool lacks_sole_use(const struct task *task, const struct room *room);
bool fits(struct claim claim, const struct room *room);
int64_t milligpus_in(const struct room *room);
void take_attempt(struct room *room, const struct task *task);
void take_promises(struct room *room, const struct worker *worker);
void cut_room(struct room *room, const struct room *other);
struct room empty_room(const struct reference *ref, const struct worker *worker);
struct room unused_room(const struct worker *worker);
struct room room_without_victims(const struct worker *worker);
struct room room_at(const struct worker *worker, int64_t time);
int64_t shadow_time(const struct reference *ref, const struct worker *worker, struct claim claim);
void recount_rooms(const struct reference *ref, struct worker *worker);
/* Those in `kept` count towards the request. */
uint64_t choose_devices(int64_t milligpus, const struct room *room, uint64_t kept);

/* limits.c */
bool is_within(const struct account *account, const struct account *ancestor);
bool is_under(const struct task *task, const struct limit *limit);
size_t limits_above(const struct task *task, struct limit *limits[MOST_LIMITS_ABOVE]);
bool is_set(const struct limit *limit);
/* Whether the limit counts any of these amounts. */
bool restricts(const struct limit *limit, const int64_t amounts[SLOTS + 1]);
/* These are for a resource that the limit states. The first may be negative, and so may plain room.
 */
int64_t left_in(const struct limit *limit, int resource);
int64_t promised_in(const struct reference *ref, const struct limit *limit, int resource);
int64_t leaving_in(const struct reference *ref, const struct limit *limit, int resource);
int64_t plain_limit_room(const struct reference *ref, const struct limit *limit, int resource);
int64_t limit_potential(const struct reference *ref, const struct limit *limit, int resource);
bool within_qos_bounds(const struct task *task);
bool alone_breaks_a_limit(const struct task *task);
bool waits_for_a_task(const struct task *task);
/* Eligible, but perhaps for its QOS's bounds. */
bool is_due(const struct reference *ref, const struct task *task);
bool is_eligible(const struct reference *ref, const struct task *task);

/* ledger.c */
u128 billed_to(const struct ledger *ledger);
void settle_upwards(struct account *account);
uint64_t rate_of(const struct reference *ref, const int64_t *amounts, uint32_t factor);
void update_rate(struct reference *ref, struct task *task);
void start_metering(struct task *task);
void recount_rates(struct reference *ref);
void bill_all_until(struct reference *ref, int64_t end);
refusals ref_resource_set_weight(struct reference *ref, uint32_t resource, int64_t amount,
                                 int64_t millicores);
refusals ref_account_set_usage(struct reference *ref, const char *name, const lsched_usage *usage);
refusals ref_qos_set_usage(struct reference *ref, const char *name, const lsched_usage *usage);
u128 score_of(const struct ledger *ledger);

/* rank.c */
bool has_fair_share(const struct reference *ref);
bool are_peers(const struct reference *ref, const struct task *a, const struct task *b);
/* The side of `account`, where its path parts from that of another. */
struct branch branch_of(const struct reference *ref, const struct account *account,
                        const struct account *other);
int64_t turn_of(const struct reference *ref, const struct task *task);
bool ranks_before(const struct reference *ref, const struct task *a, const struct task *b);
bool outranks(const struct reference *ref, const struct task *a, const struct task *b);

/* sight.c */
/* The owner of the binding reservation, unless that is the task; or NULL. */
const struct task *owner_against(const struct worker *worker, const struct task *task);
enum fit fit_on(const struct reference *ref, struct claim claim, const struct worker *worker);
struct room seen_room(const struct worker *worker, enum fit fit);
bool can_start_on(const struct reference *ref, const struct task *task,
                  const struct worker *worker);
/* Plain room, less the claims of the task's QOS priority or above. */
int64_t unclaimed_in(const struct reference *ref, const struct limit *limit,
                     const struct task *task, int resource);
int64_t shadow_in_limit(const struct reference *ref, const struct limit *limit);
/* In the limits before `outer`, or with NULL in all. */
bool has_room_as_is(const struct reference *ref, const struct task *task,
                    const struct limit *outer);
struct sight sight_in(const struct reference *ref, const struct limit *limit,
                      const struct task *task, int resource);
enum limit_fit fit_in_limits(const struct reference *ref, const struct task *task,
                             const int64_t amounts[SLOTS + 1]);

/* reservations.c */
bool reserves(const struct reference *ref);
bool is_staying(const struct reference *ref, const struct task *task);
void note_finished_run(struct reference *ref, const struct task *task);
void end_reservations(struct reference *ref, struct task *task);
void reserve_worker(struct reference *ref, struct worker *worker, struct task *owner,
                    uint64_t devices, int64_t due);
void reserve_limit(struct reference *ref, struct limit *limit, struct task *owner, int64_t due);
bool could_use_limit(const struct reference *ref, const struct task *task,
                     const struct limit *limit);
/* With a rival, only those that it outranks, in its limits. */
void end_excess_claims(struct reference *ref, const struct task *rival);
void review(struct reference *ref);

/* overtaking.c */
void spend_credit(struct reference *ref, int64_t duration);
struct task *first_in_line(const struct reference *ref, const struct line *line);
/* Gives whether some task has reserved. */
bool protect_overtaken(struct reference *ref, const struct task *starting, struct worker *worker);
bool overtakes(const struct reference *ref, const struct task *starting,
               const struct worker *worker);

/* placement.c */
/* The best that comes after `last`, which may be NULL. */
struct worker *choose_worker(const struct reference *ref, const struct task *task,
                             const struct worker *last);
struct attempt plan_attempt(struct reference *ref, const struct task *task,
                            const struct worker *worker);

/* preemption.c */
bool is_preemptible(const struct reference *ref, const struct task *task);
bool can_preempt_on(const struct reference *ref, const struct task *task,
                    const struct worker *worker);
/* `with_room` is the best worker where it can start as things are, or NULL. */
void preempt_for(struct reference *ref, struct task *task, struct worker *with_room);

/* next.c. Tokens are the library's to choose, so the caller passes the one to use. */
bool fits_some_total(const struct reference *ref, const struct task *task);
/* Under `strict`, the head if it cannot start; else NULL. */
const struct task *blocking_head(const struct reference *ref);
void assign_and_displace(struct reference *ref, struct task *task, struct worker *worker,
                         struct attempt attempt);
struct task *ref_next(struct reference *ref, uint64_t token);

/* why.c. `head` is what blocking_head() gives. */
void ref_task_why(const struct reference *ref, const struct task *task, const struct task *head,
                  struct reasons *reasons);

/* lists.c */
size_t ref_task_list(struct reference *ref, const lsched_task_filter *filter, uint64_t *ids);
void ref_count_reasons(struct reference *ref, const lsched_task_filter *filter,
                       uint64_t counts[LSCHED_REASON_SLOTS]);
bool waits_only_for_workers(const struct reference *ref, const struct task *task);

/* tasks.c */
void settle_qos(const struct reference *ref, struct task *task);
refusals check_denial(const struct task *task);
refusals ref_task_submit(struct reference *ref, const lsched_task_spec *spec);
refusals ref_task_submit_many(struct reference *ref, const lsched_task_spec *specs,
                              size_t element_size, size_t count);
refusals ref_task_update(struct reference *ref, const lsched_task_spec *spec, uint32_t fields);
refusals ref_task_hold(struct reference *ref, uint64_t id);
refusals ref_task_release(struct reference *ref, uint64_t id);
refusals ref_task_forget(struct reference *ref, uint64_t id);

/* attempts.c */
/* A report is late in the states of `late`, and out of place in any other but `states`. */
refusals check_attempt(const struct reference *ref, const struct task *task, uint64_t token,
                       uint32_t states, uint32_t late);
void assign(struct reference *ref, struct task *task, struct worker *worker,
            struct attempt attempt);
void start_attempt(struct reference *ref, struct task *task, int64_t time);
void leave_worker(struct reference *ref, struct task *task, uint32_t state);
bool is_preempted(const struct task *task);
void lose_attempt(struct reference *ref, struct task *task);
refusals ref_task_started(struct reference *ref, uint64_t id, uint64_t token);
refusals ref_task_finished_many(struct reference *ref, const uint64_t *ids, const uint64_t *tokens,
                                const int64_t *disks, size_t count);
refusals ref_task_finished(struct reference *ref, uint64_t id, uint64_t token, int64_t disk);
refusals ref_task_retrieved_many(struct reference *ref, const uint64_t *ids, const uint64_t *tokens,
                                 size_t count);
refusals ref_task_retrieved(struct reference *ref, uint64_t id, uint64_t token);
refusals ref_task_undo(struct reference *ref, uint64_t id, uint64_t token);
refusals ref_task_failed(struct reference *ref, uint64_t id, uint64_t token);
refusals ref_task_stopped(struct reference *ref, uint64_t id, uint64_t token);
refusals ref_task_requeue(struct reference *ref, uint64_t id, uint64_t token,
                          const lsched_requeue *how);
refusals ref_task_cancel(struct reference *ref, uint64_t id);

/* host.c */
const struct decline *find_decline(const struct task *task, const struct worker *worker);
void end_decline(struct task *task, const struct worker *worker);
/* Ends the declines that last until then. */
void note_worker_changed(struct reference *ref, const struct worker *worker);
refusals ref_task_decline(struct reference *ref, uint64_t id, uint64_t token, int64_t delay);
bool needs_only_a_worker(const struct reference *ref, const struct task *task);
refusals ref_task_assign(struct reference *ref, uint64_t id, uint64_t worker_id, uint32_t flags,
                         const lsched_assignment *with_token);
refusals ref_task_regrant(struct reference *ref, uint64_t id, uint64_t token,
                          const lsched_resources *amounts, const lsched_assignment *unused);
refusals ref_task_set_preemptible(struct reference *ref, uint64_t id, uint64_t token,
                                  int preemptible);
refusals ref_task_adopt(struct reference *ref, const lsched_assignment *given, int64_t started);

/* workers.c */
refusals shape_worker(struct reference *ref, struct worker *worker, const lsched_worker_spec *spec);
refusals ref_worker_add(struct reference *ref, const lsched_worker_spec *spec);
refusals ref_worker_update(struct reference *ref, const lsched_worker_spec *spec, uint32_t fields);
refusals ref_worker_drain(struct reference *ref, uint64_t id);
refusals ref_worker_resume(struct reference *ref, uint64_t id);
void end_pauses_that_are_over(struct reference *ref, struct worker *worker);
refusals ref_worker_unpause(struct reference *ref, uint64_t id, const char *reason);
refusals ref_worker_pause(struct reference *ref, uint64_t id, const char *reason, int64_t until);
refusals ref_worker_set_slots(struct reference *ref, uint64_t id, const char *name, uint32_t count,
                              uint32_t flags);
refusals ref_worker_remove(struct reference *ref, uint64_t id);

/* settings.c */
refusals ref_qos_add(struct reference *ref, const lsched_qos_spec *spec);
refusals ref_qos_update(struct reference *ref, const lsched_qos_spec *spec, uint32_t fields);
refusals ref_qos_remove(struct reference *ref, const char *name);
refusals ref_qos_set_defaults(struct reference *ref, const char *general, const char *gpu);
refusals ref_account_add(struct reference *ref, const lsched_account_spec *spec);
refusals ref_account_update(struct reference *ref, const lsched_account_spec *spec,
                            uint32_t fields);
refusals ref_account_remove(struct reference *ref, const char *name);
refusals ref_resource_define(struct reference *ref, const char *name, uint32_t flags,
                             uint32_t *resource);
refusals ref_resource_set_total(struct reference *ref, uint32_t resource, int64_t total);
void create_builtins(struct reference *ref);

#endif
