/* The records of each section. A `save` writes all of one kind, and a `load` reads one of them into
 * a scheduler that has no index yet. Settings go in through the public calls, which check them.
 *
 * Only what cannot be worked out is saved: sums are added up again, and ages are the order of the
 * records. Whatever a `load` makes belongs to the books at once, so that after a failure
 * lsched_destroy() frees it. */
#ifndef LSCHED_SNAPSHOT_RECORDS_H
#define LSCHED_SNAPSHOT_RECORDS_H

#include "scheduler/handle.h"
#include "snapshot/reader.h"
#include "snapshot/writer.h"

struct pointers {
    void **of;
    size_t count, capacity;
};

struct loader {
    struct reader in;
    lsched *s;
    struct pointers categories, classes; /* By their numbers. */
    struct task **tasks;                 /* Oldest first. */
    size_t task_capacity;
    uint64_t attempts_due; /* Tasks in a state that has an attempt. */
    struct heap ordered;   /* The timers or the alarms that have been put in order so far. */
};

/* settings.c. The first load makes the scheduler. */
void lsched__save_options(struct writer *out, lsched *s);
void lsched__load_options(struct loader *loader, int64_t now, const lsched_allocator *allocator);
void lsched__save_resources(struct writer *out, lsched *s);
void lsched__load_resource(struct loader *loader);
void lsched__save_qoses(struct writer *out, lsched *s);
void lsched__load_qos(struct loader *loader);
void lsched__save_accounts(struct writer *out, lsched *s);
void lsched__load_account(struct loader *loader);
void lsched__save_tree(struct writer *out, lsched *s);
void lsched__load_branch(struct loader *loader);
void lsched__save_categories(struct writer *out, lsched *s);
void lsched__load_category(struct loader *loader);

/* workers.c */
void lsched__save_workers(struct writer *out, lsched *s);
void lsched__load_worker(struct loader *loader);
void lsched__save_data(struct writer *out, lsched *s);
void lsched__load_data(struct loader *loader);
void lsched__save_replica_order(struct writer *out, lsched *s);
void lsched__load_replica_order(struct loader *loader);
void lsched__save_vetoes(struct writer *out, lsched *s);
void lsched__load_veto(struct loader *loader);
void lsched__finish_workers(struct loader *loader);

/* tasks.c */
void lsched__save_tasks(struct writer *out, lsched *s);
void lsched__load_task(struct loader *loader);

/* attempts.c */
void lsched__save_attempts(struct writer *out, lsched *s);
void lsched__load_attempt(struct loader *loader);
void lsched__finish_attempts(struct loader *loader);

/* usage.c */
void lsched__save_usage(struct writer *out, lsched *s);
void lsched__load_usage(struct loader *loader);

/* reservations.c */
void lsched__save_reservations(struct writer *out, lsched *s);
void lsched__load_reservation(struct loader *loader);

/* timers.c */
void lsched__save_timers(struct writer *out, lsched *s);
void lsched__load_timer(struct loader *loader);
void lsched__finish_timers(struct loader *loader);
void lsched__save_alarms(struct writer *out, lsched *s);
void lsched__load_alarm(struct loader *loader);
void lsched__finish_alarms(struct loader *loader);
void lsched__save_events(struct writer *out, lsched *s);
void lsched__load_event(struct loader *loader);

/* Takes the status of a call on the scheduler, which can only have refused what it was given. */
static inline bool expect_ok(struct loader *loader, lsched_status status)
{
    return expect_memory(&loader->in, status != LSCHED_E_NO_MEMORY) &&
           expect(&loader->in, status == LSCHED_OK, loader->s->error.message);
}

static inline bool remember(struct loader *loader, struct pointers *list, void *item)
{
    if (!expect_memory(&loader->in, lsched__grow(&loader->s->books.allocator, &list->of,
                                                 &list->capacity, list->count + 1, sizeof item)))
        return false;
    list->of[list->count++] = item;
    return true;
}

/* These give NULL only if the snapshot is not sound. */
static inline struct task *get_live_task(struct loader *loader)
{
    struct task *task = task_find(&loader->s->books, get_uint(&loader->in));

    return expect(&loader->in, task != NULL && task->class != NULL,
                  "it names a task that is unknown or has ended")
               ? task
               : NULL;
}

static inline struct worker *get_worker(struct loader *loader)
{
    struct worker *worker = worker_find(&loader->s->books, get_uint(&loader->in));

    return expect(&loader->in, worker != NULL, "it names an unknown worker") ? worker : NULL;
}

static inline struct data *get_data(struct loader *loader)
{
    struct data *data = data_find(&loader->s->books, get_uint(&loader->in));

    return expect(&loader->in, data != NULL, "it names unknown data") ? data : NULL;
}

static inline struct qos *get_qos(struct loader *loader)
{
    struct qos *qos = lsched__qos_find(&loader->s->books, lsched__get_name(&loader->in));

    return expect(&loader->in, qos != NULL, "it names an unknown QOS") ? qos : NULL;
}

static inline struct account *get_account(struct loader *loader)
{
    struct account *account =
        lsched__account_find(&loader->s->books, lsched__get_name(&loader->in));

    return expect(&loader->in, account != NULL, "it names an unknown account") ? account : NULL;
}

static inline int64_t get_past_time(struct loader *loader)
{
    return get_between(&loader->in, INT64_MIN, loader->s->books.now);
}

static inline int64_t get_future_time(struct loader *loader)
{
    return get_between(&loader->in, loader->s->books.now + 1, LSCHED_NEVER);
}

/* A time in the future, or 0. */
static inline int64_t get_future_time_or_none(struct loader *loader)
{
    int64_t time = get_int(&loader->in);

    return expect(&loader->in, time == 0 || time > loader->s->books.now, "a timer is in the past")
               ? time
               : 0;
}

#endif
