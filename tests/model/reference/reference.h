/* A naive scheduler, written from docs/rules.md and the public headers. It shares no code with the
 * library and keeps no running totals: what it needs, it counts afresh from plain arrays.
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

/* records.c */
struct reference *ref_create(const lsched_options *options);
void ref_destroy(struct reference *ref);
struct task *find_task(struct reference *ref, uint64_t id);
struct worker *find_worker(struct reference *ref, uint64_t id);
struct qos *find_qos(struct reference *ref, const char *name);
struct account *find_account(struct reference *ref, const char *name);
uint64_t label_bits(struct reference *ref, const char *const *labels, size_t count);
void read_amounts(int64_t amounts[RESOURCES], const lsched_resources *resources, int64_t unstated);
refusals check_amounts(const struct reference *ref, const lsched_resources *resources);
void raise_event(struct reference *ref, uint32_t kind, struct task *task, struct worker *worker);
void after_change(struct reference *ref);

/* limits.c */
bool is_within(const struct account *account, const struct account *ancestor);
bool is_under(const struct task *task, const struct limit *limit);
size_t limits_above(const struct task *task, struct limit *limits[MOST_LIMITS_ABOVE]);
int64_t plain_limit_room(const struct limit *limit, int resource);
int64_t seen_limit_room(const struct task *task, const struct limit *limit, int resource);
bool fits_limits(const struct task *task);
bool within_qos_bounds(const struct task *task);
bool alone_breaks_a_limit(const struct task *task);
bool is_eligible(const struct reference *ref, const struct task *task);
bool binds(const struct hold *hold, const struct task *task);
void drop_holds(struct reference *ref, const struct task *task);
void recount(struct reference *ref);

/* rooms.c */
int64_t time_limit_of(const struct task *task);
bool matches(const struct reference *ref, const struct task *task, const struct worker *worker);
bool lacks_sole_use(const struct task *task, const struct room *room);
bool fits(const struct task *task, const struct room *room);
void recount_rooms(struct reference *ref);
bool reservation_stands(const struct reference *ref);
void reserve_worker(struct reference *ref);
const struct room *seen_room(const struct reference *ref, const struct task *task,
                             const struct worker *worker);
uint64_t choose_devices(const struct task *task, const struct room *room);

/* ledger.c */
void update_rate(struct reference *ref, struct task *task);
void start_metering(struct task *task);
void recount_rates(struct reference *ref);
void settle_upwards(struct account *account);
u128 billed_to(const struct ledger *ledger);
bool ranks_before(const struct reference *ref, const struct task *a, const struct task *b);
refusals ref_set_time(struct reference *ref, int64_t now);
refusals ref_resource_set_weight(struct reference *ref, uint32_t resource, int64_t amount,
                                 int64_t millicores);
refusals ref_account_set_usage(struct reference *ref, const char *name, const lsched_usage *usage);
refusals ref_qos_set_usage(struct reference *ref, const char *name, const lsched_usage *usage);

/* next.c. Tokens are the library's to choose, so the caller passes the one to use. */
bool can_start(const struct reference *ref, const struct task *task);
bool could_run(const struct reference *ref, const struct task *task);
struct task *find_head(struct reference *ref);
struct task *ref_next(struct reference *ref, uint64_t token);

/* why.c. Both need a recount, and the first the result of blocking_head(). */
const struct task *blocking_head(struct reference *ref);
void ref_task_why(const struct reference *ref, const struct task *task, const struct task *head,
                  struct reasons *reasons);
size_t ref_task_list(struct reference *ref, const lsched_task_filter *filter, uint64_t *ids);

/* tasks.c */
refusals set_request(struct reference *ref, struct task *task, const lsched_resources *request);
refusals check_denial(const struct task *task);
refusals ref_task_submit(struct reference *ref, const lsched_task_spec *spec);
refusals ref_task_submit_many(struct reference *ref, const lsched_task_spec *specs,
                              size_t element_size, size_t count);
refusals ref_task_update(struct reference *ref, const lsched_task_spec *spec, uint32_t fields);
refusals ref_task_hold(struct reference *ref, uint64_t id);
refusals ref_task_release(struct reference *ref, uint64_t id);
refusals ref_task_forget(struct reference *ref, uint64_t id);

/* attempts.c */
void fail_dependents(struct reference *ref);
void lose_attempt(struct reference *ref, struct task *task);
refusals ref_task_started(struct reference *ref, uint64_t id, uint64_t token);
refusals ref_task_finished(struct reference *ref, uint64_t id, uint64_t token, int64_t disk);
refusals ref_task_finished_many(struct reference *ref, const uint64_t *ids, const uint64_t *tokens,
                                const int64_t *disks, size_t count);
refusals ref_task_retrieved(struct reference *ref, uint64_t id, uint64_t token);
refusals ref_task_retrieved_many(struct reference *ref, const uint64_t *ids, const uint64_t *tokens,
                                 size_t count);
refusals ref_task_undo(struct reference *ref, uint64_t id, uint64_t token);
refusals ref_task_requeue(struct reference *ref, uint64_t id, uint64_t token,
                          const lsched_requeue *how);
refusals ref_task_failed(struct reference *ref, uint64_t id, uint64_t token);
refusals ref_task_cancel(struct reference *ref, uint64_t id);
refusals ref_task_stopped(struct reference *ref, uint64_t id, uint64_t token);

/* workers.c */
refusals ref_worker_add(struct reference *ref, const lsched_worker_spec *spec);
refusals ref_worker_update(struct reference *ref, const lsched_worker_spec *spec, uint32_t fields);
refusals ref_worker_drain(struct reference *ref, uint64_t id);
refusals ref_worker_resume(struct reference *ref, uint64_t id);
refusals ref_worker_remove(struct reference *ref, uint64_t id);

/* policy.c */
void create_builtins(struct reference *ref);
refusals ref_resource_define(struct reference *ref, const char *name, uint32_t flags,
                             uint32_t *resource);
refusals ref_resource_set_total(struct reference *ref, uint32_t resource, int64_t total);
refusals ref_qos_add(struct reference *ref, const lsched_qos_spec *spec);
refusals ref_qos_update(struct reference *ref, const lsched_qos_spec *spec, uint32_t fields);
refusals ref_qos_remove(struct reference *ref, const char *name);
refusals ref_qos_set_defaults(struct reference *ref, const char *general, const char *gpu);
refusals ref_account_add(struct reference *ref, const lsched_account_spec *spec);
refusals ref_account_update(struct reference *ref, const lsched_account_spec *spec,
                            uint32_t fields);
refusals ref_account_remove(struct reference *ref, const char *name);

#endif
