/* Everything that the scheduler knows. The index and the policy's forecasts can be worked out again
 * from this, and a snapshot holds nothing else but a few figures of the policy's.
 *
 * The model calls neither. It lists the workers and quotas that have changed, and they catch up
 * before the next search, which is why giving resources back needs no memory. */
#ifndef LSCHED_MODEL_BOOKS_H
#define LSCHED_MODEL_BOOKS_H

#include "base/heap.h"
#include "base/id_table.h"
#include "base/list.h"
#include "base/wide.h"
#include "model/amounts.h"
#include "model/states.h"

struct books {
    lsched_allocator allocator;
    int64_t now;
    int64_t tick_ns;      /* Between decays of billed usage; LSCHED_NEVER for none. */
    int64_t next_tick;    /* The first after now; or LSCHED_NEVER. */
    uint64_t turn_offset; /* Added to a time to make a turn, so that turns outlast a new clock. */
    bool fair_share;
    struct catalog catalog;

    struct id_table tasks;
    uint64_t tasks_by_state[STATE_COUNT];
    uint64_t attempts;        /* Under way. */
    uint64_t dependent_tasks; /* Still waiting for another. */
    uint64_t expiring_tasks;  /* With a time by which they must start. */
    uint64_t serial;          /* Orders tasks, workers, accounts and reservations by age. */
    uint64_t last_token;
    struct heap timers, alarms; /* See timers.h. */

    struct id_table workers;
    struct list workers_by_age;
    uint64_t draining_workers;
    u128 worker_total[LSCHED_MAX_RESOURCES];

    struct id_table data, replicas;
    uint64_t arriving_replicas;
    u128 replica_bytes;

    /* By name, in uthash tables, which iterate oldest first. */
    struct qos *qoses;
    struct account *accounts;
    struct category *categories;
    struct pool *pools;
    struct selector *selectors;

    /* By a hash of what they join. */
    struct id_table associations, classes, slots, declines, anchors;

    struct qos *built_in_qos, *default_qos, *gpu_qos;
    struct account *root;
    struct selector *any_worker;
    struct list idle_selectors;
    size_t idle_selector_count;
    char *selector_key; /* Where the key to look up is put together. */
    size_t selector_key_capacity;

    struct list reservations; /* Oldest first. */
    struct list changed_workers, changed_quotas;
};

#endif
