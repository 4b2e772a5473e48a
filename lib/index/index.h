/* The index finds the first task, in rank order, that fits some offer, without reading the others.
 * It knows no order or policy: the policy files each task, and says what workers and limits offer.
 *
 * A *tag* stands for the tasks of one selector that are filed alike. A *shard* has up to 64 tags,
 * and for them a tree of the tasks and trees of the workers that they may use:
 *
 *     shard
 *      +- subqueue (one QOS priority)               worker trees, one for each view
 *      |   root ............ frontier  <-------->   frontier of the largest offers
 *      |    +- account ..... cut by its limit        +- B-tree of workers, in placement order
 *      |        +- user .... cut by its limit
 *      |            +- lane: a B-tree of one association's tasks, in rank order
 *      +- subqueue ...
 *
 * Most schedulers have one shard. Another opens when the tags run out, or for tasks of another
 * kind, or when a task needs a dimension that the layout lacks. In that last case the old shards
 * take no more tasks and go once they are empty, so nothing is rebuilt.
 *
 *   task_index.h      filing tasks; what to call when the books change
 *   shard.h           shards and tags
 *   lanes.h           subqueues, accounts and lanes;  ranking.h: their order under fair share
 *   blocked_queues.h  the filters by which a limit hides what it has no room for
 *   worker_index.h    the trees of workers
 *   search.h          the questions that it answers */
#ifndef LSCHED_INDEX_INDEX_H
#define LSCHED_INDEX_INDEX_H

#include "index/layout.h"
#include "index/node.h"

/* The ways in which the policy looks at workers. A tree is made when it is first needed. */
enum view {
    VIEW_ROOM,        /* What any task could have now. */
    VIEW_RESERVED,    /* What tasks that a reservation does not bind could have. */
    VIEW_PREEMPTIBLE, /* What tasks could have by preempting. */
    VIEW_PLAIN,       /* Room now, reserved or not. */
    VIEW_SOONEST,     /* The potential of workers that could be reserved, soonest empty first. */
    VIEW_POTENTIAL,   /* These two do not follow what tasks hold, slots included. */
    VIEW_TOTAL,
    VIEWS
};

/* What sets the tags of one selector apart. */
enum role {
    ROLE_OWNER = 1, /* It has reserved a worker. */
    ROLE_PASS = 2   /* Reservations of its own QOS priority may not bind it. */
};

/* What all tasks of a shard have in common. */
enum shard_kind {
    SHARD_TIMED = 1,    /* They have a time limit. */
    SHARD_NARROW = 2,   /* Their selectors are, so a new worker need not be shown to them. */
    SHARD_PROMISED = 4, /* They wait for their victims. */
    SHARD_PARKED = 8,   /* They are found only worker by worker, and no limit hides them. */
    SHARD_KINDS = 16
};

enum {
    SHARD_TAGS = 64,
    MAX_WORKER_OFFERS = 4
};

struct tag {
    struct shard *shard;
    struct selector *selector;
    struct tag *next; /* Of the same selector. */
    int64_t bit;
    uint32_t role;
};

struct shard {
    struct forest forest; /* Of its tasks. */
    struct layout layout;
    uint32_t kind;
    bool retired; /* Its layout lacks a dimension, so it takes no more tasks. */
    int64_t used_tags, owner_tags, pass_tags, pool_tags;
    size_t lanes;
    struct worker_tree *trees[VIEWS];
    struct list open; /* Subqueues in which a task may pass its limits; highest priority first. */
    struct list awake, with_open, with_free_tags, of_kind;
    struct tag *tags[SHARD_TAGS];
};

#define FOR_EACH_TAG(name, shard, mask)                                                            \
    for (uint64_t name##_left = (uint64_t)(mask); name##_left != 0;                                \
         name##_left &= name##_left - 1)                                                           \
        for (struct tag *name = (shard)->tags[__builtin_ctzll(name##_left)],                       \
                        *name##_once = (name);                                                     \
             name##_once != NULL; name##_once = NULL)

/* One thing that a worker offers in some view. */
struct worker_offer {
    struct room room;
    int64_t until; /* For tasks that end by then; or LSCHED_NEVER. */
    int32_t level; /* In the two views that have one: for QOS priorities above this. */
    const struct pool *kept_slot; /* One slot of this pool is kept from them; or NULL. */
};

/* How a limit's room is read. */
enum reading {
    READ_TO_START,   /* All that a task could get, by borrowing and preempting too. */
    READ_AS_IS,      /* Without those two. */
    READ_UNCLAIMED,  /* One offer: the resources that are not claimed along with a worker. */
    READ_ATTAINABLE, /* One offer or none: all that could come free, */
    READ_TOTAL       /* or the limit itself. */
};

/* What the index asks the policy. */
struct offerer {
    void *context;
    /* Gives the number of offers, and the key that orders the worker in that view. */
    size_t (*worker_offers)(void *context, const struct worker *worker, enum view view,
                            struct key *key, struct worker_offer offers[MAX_WORKER_OFFERS]);
    /* Sets `offers`, for a limit that restricts and for tasks of one QOS priority. */
    void (*quota_offers)(void *context, const struct quota *quota, int32_t priority,
                         const struct shard *shard, enum reading reading, struct points *offers);
};

struct index {
    struct books *books;
    struct offerer offerer;
    struct effort effort;
    bool built;           /* While it is not, no task or worker is in it. */
    uint32_t dimensions;  /* All that have been needed so far. */
    bool workers_end;     /* Some worker has had an end. */
    uint32_t start_views; /* Bits of the views in which tasks may find room to start. */

    struct id_table subqueues, accounts, lanes;
    struct list shards[SHARD_KINDS];
    struct list with_free_tags[SHARD_KINDS];
    struct list with_open;        /* Shards that have an open subqueue, the parked apart. */
    struct list awake;            /* Those of them in which something may be able to start. */
    struct list stale_potentials; /* Trees of that view that are not up to date. */
    bool potential_shrank;        /* Some such tree has lost a point of its frontier. */
    struct points scratch[MAX_QUOTAS + 6];
};

#define FOR_EACH_SHARD(name, index)                                                                \
    for (uint32_t name##_kind = 0; name##_kind < SHARD_KINDS; name##_kind++)                       \
        LIST_FOR_EACH (struct shard, name, &(index)->shards[name##_kind], of_kind)

static inline uint32_t start_views(const struct index *index, const struct shard *shard)
{
    return index->start_views & ~((shard->kind & SHARD_PROMISED) != 0 ? BIT(VIEW_PREEMPTIBLE) : 0);
}

static inline void shard_wake(struct index *index, struct shard *shard)
{
    if (!list_is_empty(&shard->with_open))
        list_append_once(&index->awake, &shard->awake);
}

static inline void *index_alloc(struct index *index, size_t bytes)
{
    void *memory = lsched__alloc(index->effort.allocator, bytes);

    index->effort.failed |= memory == NULL;
    return memory;
}

#endif
