#include "scheduler/sentences.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

#define ADD(out, format, ...) lsched__say((out), "%s" format, (out)->message, __VA_ARGS__)

static void add_text(lsched_error *out, const char *text)
{
    ADD(out, "%s", text);
}

static const char *rounded(uint32_t resource, int64_t amount, char text[LSCHED_FORMAT_SIZE])
{
    if (resource == CORES || resource == GPUS)
        return lsched_format_milli(amount, text, LSCHED_FORMAT_SIZE);
    if (resource == MEMORY || resource == DISK)
        return lsched_format_size(amount, text, LSCHED_FORMAT_SIZE);
    if (resource == LSCHED_LACK_TIME)
        return lsched_format_duration(amount, text, LSCHED_FORMAT_SIZE);
    snprintf(text, LSCHED_FORMAT_SIZE, "%" PRId64, amount);
    return text;
}

/* One of the blocker's amounts. They are exact if rounding would hide the shortage. */
static void add_amount(lsched_error *out, const struct blocker *blocker, int64_t amount)
{
    char text[LSCHED_FORMAT_SIZE], other[LSCHED_FORMAT_SIZE];
    uint32_t resource = blocker->resource;

    if (strcmp(rounded(resource, blocker->needed, text),
               rounded(resource, blocker->available, other)) == 0)
        ADD(out, "%" PRId64 " %s", amount, resource == LSCHED_LACK_TIME ? "ns" : "B");
    else
        add_text(out, rounded(resource, amount, text));
}

static void add_need(lsched_error *out, const struct catalog *catalog,
                     const struct blocker *blocker)
{
    uint32_t resource = blocker->resource;

    if (resource == LSCHED_LACK_SLOT) {
        add_text(out, " needs a slot to run in");
        return;
    }
    if (resource == LSCHED_LACK_TIME && blocker->needed == LSCHED_NEVER) {
        add_text(out, " asks for unlimited time");
        return;
    }
    if (resource == LSCHED_LACK_TIME)
        add_text(out, " has a time limit of ");
    else
        add_text(out, blocker->scope == LSCHED_SCOPE_QOS_MIN ? " asks for " : " needs ");
    add_amount(out, blocker, blocker->needed);
    if (resource == CORES || resource == GPUS)
        ADD(out, " %s%s", resource == CORES ? "core" : "GPU", blocker->needed == 1000 ? "" : "s");
    else if (resource < BUILT_IN_RESOURCES)
        ADD(out, " of %s", catalog->names[resource]);
    else if (resource < LSCHED_MAX_RESOURCES)
        ADD(out, " of \"%s\"", catalog->names[resource]);
}

static void add_account(lsched_error *out, const struct account *account)
{
    if (account->parent == NULL)
        add_text(out, "the root account");
    else
        ADD(out, "account \"%s\"", account->name);
}

/* Who has the room: the worker, QOS or account, whichever the blocker names first. */
static void add_keeper(lsched_error *out, const struct blocker *blocker)
{
    if (blocker->scope == LSCHED_SCOPE_WORKER)
        ADD(out, "worker %" PRIu64, blocker->worker);
    else if (blocker->scope == LSCHED_SCOPE_SCHEDULER)
        add_text(out, "the scheduler");
    else if (blocker->qos == NULL)
        add_account(out, blocker->account);
    else if (blocker->qos->name[0] == '\0')
        add_text(out, "the built-in QOS");
    else
        ADD(out, "QOS \"%s\"", blocker->qos->name);
}

static void add_tenant(lsched_error *out, const struct blocker *blocker)
{
    if (blocker->scope == LSCHED_SCOPE_QOS_ACCOUNT) {
        add_text(out, " for ");
        add_account(out, blocker->account);
    }
}

void lsched__say_owner(lsched_error *out, const struct quota *quota)
{
    struct blocker blocker = {.scope = quota->scope, .qos = quota->qos, .account = quota->account};

    out->message[0] = '\0';
    add_keeper(out, &blocker);
    add_tenant(out, &blocker);
}

static void add_bound(lsched_error *out, const struct worker *named, const struct blocker *blocker)
{
    enum lsched_scope scope = blocker->scope;
    bool is_capped = scope == LSCHED_SCOPE_WORKER && blocker->available < blocker->total;
    bool has_it = (scope == LSCHED_SCOPE_WORKER && !is_capped) || scope == LSCHED_SCOPE_SCHEDULER;

    if (scope == LSCHED_SCOPE_WORKER && named == NULL)
        add_text(out, ", which comes closest,");
    if (blocker->total == 0) {
        add_text(out, has_it ? " has none" : " allows none");
        return;
    }
    if (scope == LSCHED_SCOPE_QOS_MIN)
        add_text(out, " requires at least ");
    else
        add_text(out, has_it ? " has only " : " allows at most ");
    add_amount(out, blocker, blocker->available);
    if (scope == LSCHED_SCOPE_QOS_MAX || is_capped)
        add_text(out, " for one task");
}

/* Parts of different devices do not add up, so the room is then the largest part. */
static bool is_part_of_a_device(const struct books *books, const struct blocker *blocker)
{
    return blocker->scope == LSCHED_SCOPE_WORKER && blocker->resource == GPUS &&
           blocker->available % LSCHED_GPU != 0 &&
           !worker_find(books, blocker->worker)->batch_queue;
}

static void add_shortage(lsched_error *out, const struct books *books, const struct worker *named,
                         const struct blocker *blocker)
{
    add_need(out, &books->catalog, blocker);
    add_text(out, "; ");
    add_keeper(out, blocker);
    if (blocker->reason == LSCHED_REASON_TOO_LARGE) {
        add_bound(out, named, blocker);
    } else if (is_part_of_a_device(books, blocker)) {
        add_text(out, " has at most ");
        add_amount(out, blocker, blocker->available);
        add_text(out, " free on any one device");
    } else {
        add_text(out, " has ");
        add_amount(out, blocker, blocker->available);
        add_text(out, " of ");
        add_amount(out, blocker, blocker->total);
        add_text(out, " free");
    }
    add_tenant(out, blocker);
    if (blocker->other_task != 0 && blocker->scope != LSCHED_SCOPE_WORKER)
        ADD(out, ", not counting what is reserved for task %" PRIu64, blocker->other_task);
}

static void add_labels(lsched_error *out, const struct labels *labels, const char *conjunction)
{
    for (size_t at = 0; at < labels->bytes; at += strlen(labels->text + at) + 1)
        ADD(out, "%s\"%s\"", at > 0 ? conjunction : "", labels->text + at);
}

static void add_mismatch(lsched_error *out, const struct task *task, const struct worker *named,
                         const struct blocker *blocker)
{
    const struct selector *selector = task->class->selector;

    if (selector->worker_id != 0)
        ADD(out, " needs worker %" PRIu64, selector->worker_id);
    else
        add_text(out, " needs a worker");
    if (selector->all.bytes != 0 || selector->any.bytes != 0)
        add_text(out, " labelled ");
    add_labels(out, &selector->all, " and ");
    if (selector->all.bytes != 0 && selector->any.bytes != 0)
        add_text(out, ", and also ");
    add_labels(out, &selector->any, " or ");
    if (selector->pool != NULL)
        ADD(out, " with slots of \"%s\"", selector->pool->name);
    for (size_t i = 0; i < selector->local_input_count; i++)
        ADD(out, "%s data %" PRIu64, i > 0 ? " and" : " that has", selector->local_inputs[i]);
    if (named != NULL)
        ADD(out, "; worker %" PRIu64 " %s", named->link.id,
            !blocker->some_worker_admitted ? "does not match"
            : named->draining              ? "is draining"
                                           : "ends too soon");
    else if (!blocker->some_worker_admitted)
        add_text(out, "; there is no such worker");
    else
        ADD(out, "; %s is draining or ends too soon", selector->worker_id != 0 ? "it" : "each one");
}

/* Says how long is left until a time, if one is set. */
static void add_wait(lsched_error *out, const struct books *books, int64_t until)
{
    char text[LSCHED_FORMAT_SIZE];

    if (until != 0 && until != LSCHED_NEVER)
        ADD(out, " for another %s",
            rounded(LSCHED_LACK_TIME, max64(until - books->now, LSCHED_MILLISECOND), text));
}

static void add_who_is_first(lsched_error *out, const struct blocker *blocker)
{
    if (blocker->is_reserved_for_it)
        add_text(out, ", and is reserved for it");
    else if (blocker->other_task != 0)
        ADD(out, ", and is reserved for task %" PRIu64, blocker->other_task);
    if (blocker->task_ahead != 0)
        ADD(out, "; task %" PRIu64 " is ahead of it", blocker->task_ahead);
    if (blocker->account_ahead != NULL) {
        add_text(out, ", as ");
        add_account(out, blocker->account_ahead);
        add_text(out, " has used less of its share");
    }
}

static void add_lack(lsched_error *out, const struct books *books, const struct task *task,
                     const struct worker *named, const struct blocker *blocker)
{
    if (blocker->resource == LSCHED_LACK_SOLE_USE)
        ADD(out, " %s; worker %" PRIu64 " %s",
            task->exclusive ? "needs a worker to itself" : "needs a worker", blocker->worker,
            task->exclusive ? "is busy" : "runs an exclusive task");
    else if (blocker->resource == LSCHED_LACK_POOL_SLOT)
        ADD(out, " needs a slot of \"%s\"; worker %" PRIu64 " has 0 of %" PRId64 " free",
            blocker->name, blocker->worker, blocker->total);
    else if (blocker->resource == LSCHED_LACK_RETRIEVAL)
        ADD(out,
            " needs a worker; worker %" PRIu64 " takes none while %" PRId64
            " or more wait for retrieval",
            blocker->worker, blocker->total);
    else
        add_shortage(out, books, named, blocker);
    if (blocker->reason == LSCHED_REASON_CAPACITY)
        add_who_is_first(out, blocker);
}

static void add_reservation(lsched_error *out, const struct worker *named,
                            const struct blocker *blocker)
{
    if (blocker->worker == 0)
        ADD(out, " waits behind task %" PRIu64 ", which has no room yet", blocker->other_task);
    else if (blocker->other_workers == 0)
        ADD(out, " fits %sworker %" PRIu64 ", which is reserved for task %" PRIu64,
            named == NULL ? "only " : "", blocker->worker, blocker->other_task);
    else
        ADD(out,
            " fits only %zu workers that are reserved, such as worker %" PRIu64
            " for task %" PRIu64,
            blocker->other_workers + 1, blocker->worker, blocker->other_task);
}

static void add_predicate(lsched_error *out, const struct books *books, const struct task *task,
                          const struct worker *named, const struct blocker *blocker)
{
    switch (blocker->reason) {
    case LSCHED_REASON_HELD:
        add_text(out, " is held");
        break;
    case LSCHED_REASON_NOT_BEFORE:
        add_text(out, blocker->until_ns == LSCHED_NEVER ? " waits for a time that never comes"
                                                        : " may not start");
        break;
    case LSCHED_REASON_DEPENDENCY:
        ADD(out, " waits for task %" PRIu64, blocker->other_task);
        break;
    case LSCHED_REASON_DATA:
        ADD(out, " waits for data %" PRIu64 ", which no worker has", blocker->data);
        break;
    case LSCHED_REASON_NO_MATCHING_WORKER:
        add_mismatch(out, task, named, blocker);
        break;
    case LSCHED_REASON_PAUSED:
        ADD(out, " fits worker %" PRIu64 ", which is paused (\"%s\")", blocker->worker,
            blocker->name);
        break;
    case LSCHED_REASON_DECLINED:
        ADD(out, " fits worker %" PRIu64 ", but is declined there%s", blocker->worker,
            blocker->until_ns == 0 ? " until the worker changes" : "");
        break;
    case LSCHED_REASON_PREEMPTION:
        ADD(out, " waits for preempted tasks to stop, and then starts on worker %" PRIu64,
            blocker->worker);
        break;
    default:
        if (blocker->resource != LSCHED_LACK_NOTHING)
            add_lack(out, books, task, named, blocker);
        else
            add_reservation(out, named, blocker);
    }
    add_wait(out, books, blocker->until_ns);
}

void lsched__say_blocker(lsched_error *out, const struct books *books, const struct task *task,
                         const struct worker *named, const struct blocker *blocker,
                         enum subject subject)
{
    if (subject == NAME_THE_TASK)
        lsched__say(out, "task %" PRIu64, task->link.id);
    else
        lsched__say(out, "The task also");
    add_predicate(out, books, task, named, blocker);
}
