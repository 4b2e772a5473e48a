/* Everything that the scheduler knows, apart from the index that the queue keeps over it.
 *
 * The model never calls the queue. It lists what has changed, and the queue catches up before it
 * next searches, which is why giving resources back needs no memory. */
#ifndef LSCHED_MODEL_BOOKS_H
#define LSCHED_MODEL_BOOKS_H

#include "base/heap.h"
#include "base/id_table.h"
#include "base/list.h"
#include "base/wide.h"
#include "model/amounts.h"

#include <libsched/task.h>

enum {
    STATE_COUNT = LSCHED_TASK_CANCELLED + 1
};

struct books {
    lsched_allocator allocator;
    int64_t now;
    int64_t tick_ns; /* Between decays of billed usage; LSCHED_NEVER for none. */
    bool fair_share;
    bool keeps_release_profiles; /* Only backfilling asks when a worker will have room. */
    struct catalog catalog;

    struct id_table tasks;
    uint64_t tasks_by_state[STATE_COUNT];
    uint64_t attempts;        /* Under way. */
    uint64_t dependent_tasks; /* Still waiting for another. */
    struct heap timers;       /* Not-before times and deadlines; has room for every attempt. */
    uint64_t serial;          /* Orders tasks, workers and accounts by age. */
    uint64_t last_token;

    struct id_table workers;
    struct list workers_by_age;
    uint64_t draining_workers;
    u128 worker_total[LSCHED_MAX_RESOURCES];

    /* uthash tables, which iterate oldest first. */
    struct qos *qoses;
    struct account *accounts;
    struct association *associations;
    struct task_class *classes;
    struct selector *selectors;

    struct qos *built_in_qos, *default_qos, *gpu_qos;
    int32_t top_qos_priority; /* No QOS has a higher one. */
    struct account *root;
    struct selector *any_worker;
    struct list idle_selectors;
    size_t idle_selector_count;

    struct list changed_workers, changed_quotas;
};

/* `books` is zeroed and has its allocator. Free it even if this fails. */
bool lsched__books_init(struct books *books);
void lsched__books_free(struct books *books);

/* Moves the clock forward, through any decay on the way. Timers are the caller's to handle. */
void lsched__books_advance(struct books *books, int64_t now);

/* The first decay after now, or LSCHED_NEVER. */
int64_t lsched__books_next_tick(const struct books *books);

#endif
