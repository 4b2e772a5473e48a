/* The workers that one selector admits, in two trees: by their room now, in placement order, and
 * by their potential. A worker_index is brought up to date when it is searched, or when a holder
 * may have lost a worker in it, so a selector with nothing queued costs next to nothing. */
#ifndef LSCHED_INDEX_WORKER_INDEX_H
#define LSCHED_INDEX_WORKER_INDEX_H

#include "index/node.h"
#include "index/queue.h"

enum entry_tree {
    FREE,      /* Leaves out full workers, and the reserved one, which makes offers of its own. */
    POTENTIAL, /* Totals under `strict`, and empty under `greedy`. */
    ENTRY_TREES
};

struct worker_index {
    struct selector *selector;
    struct node *trees[ENTRY_TREES];
    bool has_reserved; /* The reserved worker has a entry here, and is not draining. */
    size_t entry_count;
    struct list entries, stale_entries;
    struct list subqueues;
    struct list in_queue;
};

/* One worker in one worker_index. */
struct worker_entry {
    struct ranked places[ENTRY_TREES];
    struct worker *worker;
    struct worker_index *worker_index;
    bool reshaped;
    struct list of_worker, of_worker_index, stale;
};

/* The selector's worker_index, made if need be; NULL, with the forest failed, if memory ran out. */
struct worker_index *lsched__worker_index_get(struct queue *queue, struct selector *selector);

/* It has no subqueues. */
void lsched__worker_index_free(struct queue *queue, struct worker_index *worker_index);

/* Gives a worker a entry in each worker_index that admits it, or takes all its entries away. */
void lsched__worker_indexes_add(struct queue *queue, struct worker *worker);
void lsched__worker_indexes_remove(struct queue *queue, struct worker *worker);

/* Marks the worker's entries stale, and wakes the subqueues that could use it. */
void lsched__worker_indexes_note_change(struct queue *queue, struct worker *worker);

void lsched__worker_index_refresh(struct queue *queue, struct worker_index *worker_index);

/* The key and point that a entry should have in a tree; false if it should not be there. */
bool lsched__entry_place(const struct queue *queue, const struct worker_entry *entry,
                         enum entry_tree tree, struct key *key, int64_t *point);

/* Lower goes first under the placement rule. */
struct key lsched__placement_key(const struct queue *queue, const struct worker *worker,
                                 const struct room *room);

/* The first worker of a tree, in its order, that an indexed task fits; or NULL. */
struct worker *lsched__worker_index_first_fit(struct queue *queue, const struct task *task,
                                              enum entry_tree tree);

/* The last moment at which an indexed task still fits some worker's potential; -1 for none. */
int64_t lsched__worker_index_last_start(struct queue *queue, const struct task *task);

#endif
