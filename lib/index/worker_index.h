/* The workers that a shard's tags admit, in one tree for each view that is in use.
 *
 * A worker's points are minus its offers, so that a tree's frontier is the largest offers. Times
 * are kept as the moments themselves, so that none goes stale as the clock moves. A change to a
 * worker only marks its entries, and a tree is brought up to date when it is read: a shard with
 * nothing queued costs next to nothing. */
#ifndef LSCHED_INDEX_WORKER_INDEX_H
#define LSCHED_INDEX_WORKER_INDEX_H

#include "index/index.h"

/* One offer of a worker in a tree. */
struct listing {
    struct ranked rank;
    struct worker *worker;
};

struct worker_entry {
    struct listing first;
    struct listing *more; /* NULL until it has had a second offer. */
    struct worker_tree *tree;
    int64_t tags; /* Those whose selectors admit it. */
    struct list of_worker, of_tree, stale;
};

struct worker_tree {
    struct forest forest;
    struct shard *shard;
    enum view view;
    uint8_t end_place, level_place; /* In its points; 0 for none. */
    struct node *root;
    struct frontier fresh;
    struct list entries, stale_entries;
    struct list stale; /* In index.stale_potentials. */
};

/* Makes the shard's tree of a view; NULL, with the effort failed, if memory ran out. */
struct worker_tree *lsched__worker_tree_create(struct index *index, struct shard *shard,
                                               enum view view);
void lsched__worker_tree_free(struct index *index, struct worker_tree *tree);
void lsched__worker_tree_refresh(struct index *index, struct worker_tree *tree);

/* The tree, made if need be and up to date; NULL if memory ran out. */
static inline struct worker_tree *worker_tree_get(struct index *index, struct shard *shard,
                                                  enum view view)
{
    struct worker_tree *tree = shard->trees[view];

    if (tree == NULL && (tree = lsched__worker_tree_create(index, shard, view)) == NULL)
        return NULL;
    if (!list_is_empty(&tree->stale_entries))
        lsched__worker_tree_refresh(index, tree);
    return tree;
}

/* Says, for all the shard's trees, under which of the tags in `asked` the worker is admitted. */
void lsched__worker_admit(struct index *index, struct shard *shard, struct worker *worker,
                          int64_t asked, int64_t admitted);

/* Takes a worker out of every tree. */
void lsched__worker_entries_free(struct index *index, struct worker *worker);

/* Marks the worker's entries stale, and wakes the shards that could use it. */
void lsched__worker_entries_touch(struct index *index, struct worker *worker);

/* Of an entry's tags, those whose pool, if they have one, has a slot to spare on the worker. */
int64_t lsched__tags_with_a_slot(const struct index *index, const struct worker_entry *entry,
                                 const struct pool *kept_slot);

/* The key and points that an entry should have; gives the number of points. */
size_t lsched__worker_entry_points(const struct index *index, const struct worker_entry *entry,
                                   struct key *key, int64_t points[][MAX_WIDTH]);

static inline struct listing *entry_listing(struct worker_entry *entry, size_t i)
{
    return i == 0 ? &entry->first : entry->more != NULL ? &entry->more[i - 1] : NULL;
}

/* A worker's point as an offer to tasks of one QOS priority. False if it offers them nothing. */
static inline bool worker_point_as_offer(const struct worker_tree *tree, const int64_t *point,
                                         int32_t priority, int64_t now, int64_t *offer)
{
    const struct layout *layout = &tree->shard->layout;
    size_t d = 1;

    offer[TAGS] = point[TAGS];
    if (tree->level_place != 0 && point[tree->level_place] >= priority)
        offer[TAGS] &= point[tree->level_place] == priority && tree->view == VIEW_RESERVED
                           ? tree->shard->pass_tags
                           : 0;
    if (offer[TAGS] == 0 || (tree->end_place != 0 && -point[tree->end_place] < now))
        return false;

    do
        offer[d] = -point[d];
    while (++d < layout->worker_width);
    for (; d < layout->width; d++)
        offer[d] = ENDLESS;
    if (layout->place[TIME] != 0 && offer[layout->place[TIME]] != LSCHED_NEVER)
        offer[layout->place[TIME]] -= now;
    if (layout->place[LIFE] != 0 && offer[layout->place[LIFE]] != LSCHED_NEVER)
        offer[layout->place[LIFE]] -= now;
    return true;
}

/* What to look for among workers. */
struct worker_query {
    const struct task *task;
    const struct tag *tag; /* One of its selector, in a shard with the dimensions that it needs. */
    enum view view;
    int64_t more_disk; /* Beside its request. */
    int64_t level;     /* In a view with levels: offers up to this one. */
    /* May be NULL. It is asked in the order of the view, perhaps twice in a row for one worker. */
    bool (*accepts)(void *context, struct worker *worker);
    void *context;
};

/* The first worker that has such an offer and is accepted; or NULL. */
struct worker *lsched__worker_find(struct index *index, const struct worker_query *query);

/* The last moment at which the task fits an offer of some worker's; -1 for none. */
int64_t lsched__worker_last_start(struct index *index, const struct worker_query *query);

#endif
