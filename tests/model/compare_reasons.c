/* Compares why tasks wait, and lists of tasks. */
#include "model/world.h"

#include <string.h>

enum {
    MOST_COMPARED = 48,
    SAMPLE_WHEN_SMALL = 16,
    SAMPLE_WHEN_LARGE = 12
};

static const char *name_of(const struct account *account)
{
    return account == NULL ? "" : account->name;
}

static bool is_same(const lsched_blocker *got, const struct reason *reason)
{
    return got->reason == reason->reason && got->scope == reason->scope &&
           got->resource == reason->resource && got->needed == reason->needed &&
           got->available == reason->available && got->total == reason->total &&
           got->until_ns == reason->until && got->worker == reason->worker &&
           got->other_task == reason->other_task &&
           strcmp(got->qos, reason->qos == NULL ? "" : reason->qos->name) == 0 &&
           strcmp(got->account, name_of(reason->account)) == 0 && got->data == reason->data &&
           got->task_ahead == reason->task_ahead &&
           strcmp(got->account_ahead, name_of(reason->account_ahead)) == 0 &&
           strcmp(got->name, reason->name == NULL ? "" : reason->name) == 0 && got->text[0] != '\0';
}

static _Noreturn void report(struct world *w, uint64_t id, const lsched_blocker *got,
                             const struct reason *reason)
{
#define FIELDS                                                                                     \
    "%s, scope %" PRIu32 ", resource %" PRIu32 ", needed %" PRId64 ", available %" PRId64          \
    ", total %" PRId64 ", worker %" PRIu64 ", other task %" PRIu64 ", ahead %" PRIu64              \
    ", QOS \"%s\", account \"%s\""

    disagree(
        w, "task %" PRIu64 " waits for\n  " FIELDS " (%s)\nbut in the reference for\n  " FIELDS, id,
        lsched_reason_name(got->reason), got->scope, got->resource, got->needed, got->available,
        got->total, got->worker, got->other_task, got->task_ahead, got->qos, got->account,
        got->text, lsched_reason_name(reason->reason), reason->scope, reason->resource,
        reason->needed, reason->available, reason->total, reason->worker, reason->other_task,
        reason->task_ahead, reason->qos == NULL ? "" : reason->qos->name, name_of(reason->account));
}

static size_t compare_why(struct world *w, const struct task *task, const struct task *head)
{
    static const lsched_blocker no_blocker;
    static const struct reason no_reason;
    lsched_blocker got[MOST_COMPARED];
    struct reasons reasons;
    size_t count = 0;

    ref_task_why(w->ref, task, head, &reasons);
    lsched_status status;
    do {
        if (choose(&w->allocator_choices, 32) == 0)
            let_allocations_fail(w);
        status = lsched_task_why(w->s, task->id, got, sizeof *got, MOST_COMPARED, &count);
    } while (must_repeat(w, "task_why", status));
    expect_ok(w, status);
    for (size_t i = 0; i < MOST_COMPARED && (i < count || i < reasons.count); i++) {
        const lsched_blocker *blocker = i < count ? &got[i] : &no_blocker;
        const struct reason *reason = i < reasons.count ? &reasons.list[i] : &no_reason;
        if (!is_same(blocker, reason))
            report(w, task->id, blocker, reason);
    }
    expect_equal(w, "the number of reasons of task", task->id, (int64_t)count,
                 (int64_t)reasons.count);
    return count;
}

/* Of every task or, in a long queue, of a sample that differs each time. */
void compare_reasons(struct world *w, bool nothing_can_start)
{
    const struct task *head = blocking_head(w->ref);
    size_t queued = (size_t)w->ref->accounts[0].limit->queued;
    size_t stride = 1 + queued / (w->large ? SAMPLE_WHEN_LARGE : SAMPLE_WHEN_SMALL);

    for (size_t i = below(w, stride); i < w->ref->task_count; i += stride) {
        const struct task *task = &w->ref->tasks[i];
        if (!task->gone && compare_why(w, task, head) == 0 && nothing_can_start &&
            task->state == LSCHED_TASK_QUEUED)
            disagree(w, "task %" PRIu64 " was left waiting with no reason", task->id);
    }
}

static lsched_task_filter draw_filter(struct world *w)
{
    lsched_task_filter filter = {.size = sizeof filter};

    if (one_in(w, 3))
        filter.states = below(w, 256);
    if (one_in(w, 3))
        filter.reasons = one_in(w, 2) ? 2u << below(w, 12) : 2 * below(w, 4096);
    if (one_in(w, 4))
        filter.scope = 1 + below(w, LSCHED_SCOPE_SCHEDULER);
    if (one_in(w, 4))
        filter.qos = pick_qos(w);
    if (one_in(w, 3))
        filter.account = pick_account(w);
    if (one_in(w, 8))
        filter.worker = pick_worker(w);
    if (filter.qos != NULL || filter.account != NULL)
        filter.states %= 1u << LSCHED_TASK_DONE; /* Ended tasks have neither. */
    return filter;
}

static void compare_counts(struct world *w, const lsched_task_filter *filter)
{
    lsched_reason_counts got = {.size = sizeof got};
    uint64_t expected[LSCHED_REASON_SLOTS];
    lsched_status status;

    ASK(w, status, count_reasons, filter, &got);
    expect_ok(w, status);
    ref_count_reasons(w->ref, filter, expected);
    for (uint64_t reason = 0; reason < LSCHED_REASON_SLOTS; reason++)
        expect_equal(w, "the count of reason", reason, (int64_t)got.tasks[reason],
                     (int64_t)expected[reason]);
}

void compare_a_list(struct world *w)
{
    lsched_task_filter filter = draw_filter(w);
    uint64_t got[MOST_TASKS], expected[MOST_TASKS];
    size_t capacity = one_in(w, 4) ? below(w, 4) : MOST_TASKS, count = 0;
    lsched_status status;

    ASK(w, status, task_list, &filter, got, capacity, &count);

    refusals refused = REFUSE_IF(find_qos(w->ref, filter.qos) == NULL, UNKNOWN_QOS) |
                       REFUSE_IF(find_account(w->ref, filter.account) == NULL, UNKNOWN_ACCOUNT) |
                       REFUSE_IF(filter.worker && !find_worker(w->ref, filter.worker), NOT_FOUND);
    agree(w, "task_list", status, refused);
    if (refused)
        return;

    if (one_in(w, 3))
        compare_counts(w, &filter);

    size_t expected_count = ref_task_list(w->ref, &filter, expected);
    size_t place = 0;
    while (place < count && place < capacity && place < expected_count &&
           got[place] == expected[place])
        place++;
    if (count != expected_count || (place < count && place < capacity))
        disagree(w,
                 "lists of %zu and, in the reference, %zu tasks part at place %zu (states %#" PRIx32
                 ", reasons %#" PRIx32 ", scope %" PRIu32 ", QOS %s, account %s, worker %" PRIu64
                 ")",
                 count, expected_count, place, filter.states, filter.reasons, filter.scope,
                 filter.qos == NULL ? "any" : filter.qos,
                 filter.account == NULL ? "any" : filter.account, filter.worker);
}
