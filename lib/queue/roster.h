/* The workers that one selector admits, in two trees: by their room now, in placement order, and
 * by their potential. A roster is brought up to date when it is searched, or when a holder may have
 * lost a worker in it, so a selector with nothing queued costs next to nothing. */
#ifndef LSCHED_QUEUE_ROSTER_H
#define LSCHED_QUEUE_ROSTER_H

#include "queue/node.h"
#include "queue/queue.h"

enum seat_tree {
    FREE,      /* Leaves out full workers, and the reserved one, which makes offers of its own. */
    POTENTIAL, /* Totals under `strict`, and empty under `greedy`. */
    SEAT_TREES
};

struct roster {
    struct selector *selector;
    struct node *trees[SEAT_TREES];
    bool has_reserved; /* The reserved worker has a seat here, and is not draining. */
    size_t seat_count;
    struct list seats, stale_seats;
    struct list cohorts;
    struct list in_queue;
};

/* One worker in one roster. */
struct seat {
    struct ranked places[SEAT_TREES];
    struct worker *worker;
    struct roster *roster;
    bool reshaped;
    struct list of_worker, of_roster, stale;
};

/* The selector's roster, made if need be; NULL, with the forest failed, if memory ran out. */
struct roster *lsched__roster_get(struct queue *queue, struct selector *selector);

/* It has no cohorts. */
void lsched__roster_free(struct queue *queue, struct roster *roster);

/* Gives a worker a seat in each roster that admits it, or takes all its seats away. */
void lsched__rosters_add(struct queue *queue, struct worker *worker);
void lsched__rosters_remove(struct queue *queue, struct worker *worker);

/* Marks the worker's seats stale, and wakes the cohorts that could use it. */
void lsched__rosters_note_change(struct queue *queue, struct worker *worker);

void lsched__roster_refresh(struct queue *queue, struct roster *roster);

/* The key and point that a seat should have in a tree; false if it should not be there. */
bool lsched__seat_place(const struct queue *queue, const struct seat *seat, enum seat_tree tree,
                        struct key *key, int64_t *point);

/* Lower goes first under the placement rule. */
struct key lsched__placement_key(const struct queue *queue, const struct worker *worker,
                                 const struct room *room);

/* The first worker of a tree, in its order, that an indexed task fits; or NULL. */
struct worker *lsched__roster_first_fit(struct queue *queue, const struct task *task,
                                        enum seat_tree tree);

/* The last moment at which an indexed task still fits some worker's potential; -1 for none. */
int64_t lsched__roster_last_start(struct queue *queue, const struct task *task);

#endif
