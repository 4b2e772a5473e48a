#include "index/worker_index.h"

#include "index/tree.h"

static bool view_follows_use(enum view view)
{
    return view < VIEW_POTENTIAL;
}

static inline void mark_stale(struct index *index, struct worker_entry *entry)
{
    struct worker_tree *tree = entry->tree;

    list_append_once(&tree->stale_entries, &entry->stale);
    if (tree->view == VIEW_ROOM)
        shard_wake(index, tree->shard);
    else if (tree->view == VIEW_POTENTIAL)
        list_append_once(&index->stale_potentials, &tree->stale);
}

/* A worker's entries in one shard stay together: this one goes before `next` in its list. */
static void entry_create(struct index *index, struct worker_tree *tree, struct worker *worker,
                         int64_t tags, struct list *next)
{
    struct worker_entry *entry = index_alloc(index, sizeof *entry);

    if (entry == NULL)
        return;
    *entry = (struct worker_entry){.first.worker = worker, .tree = tree, .tags = tags};
    list_append(next, &entry->of_worker);
    list_append(&tree->entries, &entry->of_tree);
    list_init(&entry->stale);
    mark_stale(index, entry);
}

static void unlist(struct index *index, struct worker_tree *tree, struct listing *listing)
{
    if (listing->rank.leaf != NULL &&
        lsched__tree_remove(&tree->forest, tree->root, &listing->rank) == tree->root)
        index->potential_shrank |= tree->view == VIEW_POTENTIAL;
}

static void entry_free(struct index *index, struct worker_entry *entry)
{
    for (size_t i = 0; i < MAX_WORKER_OFFERS && entry_listing(entry, i) != NULL; i++)
        unlist(index, entry->tree, entry_listing(entry, i));
    list_remove(&entry->of_worker);
    list_remove(&entry->of_tree);
    list_remove(&entry->stale);
    lsched__free(index->effort.allocator, entry->more);
    lsched__free(index->effort.allocator, entry);
}

struct worker_tree *lsched__worker_tree_create(struct index *index, struct shard *shard,
                                               enum view view)
{
    struct worker_tree *tree = index_alloc(index, sizeof *tree);
    size_t width = shard->layout.worker_width;

    if (tree == NULL)
        return NULL;
    *tree = (struct worker_tree){.shard = shard, .view = view};
    /* With a time limit, TIME already keeps a task off a worker whose end has passed. */
    if (index->workers_end && shard->layout.place[TIME] == 0)
        tree->end_place = (uint8_t)width++;
    if (view == VIEW_RESERVED || view == VIEW_PREEMPTIBLE)
        tree->level_place = (uint8_t)width++;
    tree->forest =
        (struct forest){&index->effort, width, false, layout_telling(&shard->layout, width)};
    tree->root = lsched__node_create(&tree->forest, false, INNER_CHILDREN);
    if (tree->root == NULL) {
        lsched__free(index->effort.allocator, tree);
        return NULL;
    }
    if (view <= VIEW_PREEMPTIBLE)
        tree->root->fresh = &tree->fresh;
    list_init(&tree->entries);
    list_init(&tree->stale_entries);
    list_init(&tree->stale);
    if (shard->trees[VIEW_ROOM] != NULL) {
        LIST_FOR_EACH (struct worker_entry, known, &shard->trees[VIEW_ROOM]->entries, of_tree)
            entry_create(index, tree, known->first.worker, known->tags, &known->of_worker);
    }
    return shard->trees[view] = tree;
}

void lsched__worker_tree_free(struct index *index, struct worker_tree *tree)
{
    if (tree == NULL)
        return;
    lsched__tree_free(&tree->forest, tree->root);
    LIST_FOR_EACH (struct worker_entry, entry, &tree->entries, of_tree)
        entry_free(index, entry);
    /* Whoever relied on it for a worker must look again, in the tree that takes its place. */
    index->potential_shrank |= tree->view == VIEW_POTENTIAL;
    if (tree->shard->trees[tree->view] == tree)
        tree->shard->trees[tree->view] = NULL;
    list_remove(&tree->stale);
    lsched__frontier_free(&index->effort, &tree->fresh);
    lsched__free(index->effort.allocator, tree);
}

void lsched__worker_admit(struct index *index, struct shard *shard, struct worker *worker,
                          int64_t asked, int64_t admitted)
{
    bool has_entries = false;

    LIST_FOR_EACH (struct worker_entry, entry, &worker->entries, of_worker) {
        int64_t tags = (entry->tags & ~asked) | admitted;

        if (entry->tree->shard != shard) {
            if (has_entries)
                return;
            continue;
        }
        has_entries = true;
        if (tags == 0) {
            entry_free(index, entry);
        } else if (tags != entry->tags) {
            entry->tags = tags;
            mark_stale(index, entry);
        }
    }
    /* The newest shard goes first, as the one most likely to get another tag. */
    for (enum view view = 0; !has_entries && admitted != 0 && view < VIEWS; view++) {
        if (shard->trees[view] != NULL)
            entry_create(index, shard->trees[view], worker, admitted, worker->entries.next);
    }
}

void lsched__worker_entries_free(struct index *index, struct worker *worker)
{
    LIST_FOR_EACH (struct worker_entry, entry, &worker->entries, of_worker)
        entry_free(index, entry);
}

void lsched__worker_entries_touch(struct index *index, struct worker *worker)
{
    LIST_FOR_EACH (struct worker_entry, entry, &worker->entries, of_worker) {
        if (worker->reshaped || view_follows_use(entry->tree->view))
            mark_stale(index, entry);
    }
}

int64_t lsched__tags_with_a_slot(const struct index *index, const struct worker_entry *entry,
                                 const struct pool *kept_slot)
{
    const struct shard *shard = entry->tree->shard;
    int64_t tags = entry->tags;

    FOR_EACH_TAG (tag, shard, tags & shard->pool_tags) {
        const struct pool *pool = tag->selector->pool;

        if (free_slots(index->books, pool, entry->first.worker) <= (pool == kept_slot))
            tags &= ~tag->bit;
    }
    return tags;
}

size_t lsched__worker_entry_points(const struct index *index, const struct worker_entry *entry,
                                   struct key *key, int64_t points[][MAX_WIDTH])
{
    const struct worker_tree *tree = entry->tree;
    const struct layout *layout = &tree->shard->layout;
    const struct worker *worker = entry->first.worker;
    bool needs_cores = (layout->dimensions & BIT(CORELESS)) == 0;
    struct worker_offer offers[MAX_WORKER_OFFERS];
    size_t count = 0;

    /* Most workers of a busy cluster are full, and this spares asking about them. */
    if (tree->view <= VIEW_RESERVED && needs_cores &&
        worker->used.of[CORES] >= worker->total.of[CORES])
        return 0;

    const struct worker_offer *end =
        offers +
        index->offerer.worker_offers(index->offerer.context, worker, tree->view, key, offers);
    for (const struct worker_offer *offer = offers; offer != end; offer++) {
        int64_t *point = points[count], *next = point + 1;

        if (offer->room.closed || (needs_cores && offer->room.of[CORES] == 0) ||
            (offer->until != LSCHED_NEVER && layout->place[TIME] == 0))
            continue;
        FOR_EACH_BIT (r, layout->resources)
            *next++ = -offer->room.of[r];
        if (next != point + tree->forest.width) {
            layout_put(layout, point, SOLE_USE, -(int64_t)offer->room.idle);
            layout_put(layout, point, TIME, -min64(offer->until, worker->end_ns));
            layout_put(layout, point, LIFE, -worker->end_ns);
            point[tree->end_place] = -worker->end_ns;
            point[tree->level_place] = offer->level;
        }
        point[TAGS] = tree->shard->pool_tags != 0 && view_follows_use(tree->view)
                          ? lsched__tags_with_a_slot(index, entry, offer->kept_slot)
                          : entry->tags;
        count += point[TAGS] != 0;
    }
    return count;
}

static void relist(struct index *index, struct worker_entry *entry)
{
    struct worker_tree *tree = entry->tree;
    int64_t points[MAX_WORKER_OFFERS][MAX_WIDTH];
    struct key key;
    size_t count = lsched__worker_entry_points(index, entry, &key, points);

    if (count > 1 && entry->more == NULL) {
        entry->more = index_alloc(index, (MAX_WORKER_OFFERS - 1) * sizeof *entry->more);
        for (size_t i = 0; entry->more != NULL && i < MAX_WORKER_OFFERS - 1; i++)
            entry->more[i] = (struct listing){.worker = entry->first.worker};
    }
    for (size_t i = 0, most = entry->more != NULL ? MAX_WORKER_OFFERS : 1; i < most; i++) {
        struct listing *listing = entry_listing(entry, i);

        key.serial = i;
        if (i < count && lsched__tree_holds(&tree->forest, &listing->rank, &key, points[i]))
            continue;
        unlist(index, tree, listing);
        if (i < count) {
            listing->rank.key = key;
            lsched__tree_insert(&tree->forest, tree->root, &listing->rank, points[i]);
        }
    }
}

void lsched__worker_tree_refresh(struct index *index, struct worker_tree *tree)
{
    for (struct list *link; (link = list_pop(&tree->stale_entries)) != NULL;)
        relist(index, CONTAINER_OF(link, struct worker_entry, stale));
    list_remove(&tree->stale);
}

/* What a worker's point must fit in for the task to start there now. */
static void write_demand(const struct worker_tree *tree, const struct worker_query *query,
                         int64_t now, int64_t *demand)
{
    const struct layout *layout = &tree->shard->layout;
    const struct task *task = query->task;
    int64_t *next = demand + 1;

    FOR_EACH_BIT (r, layout->resources)
        *next++ = -task_amount(task, r);
    if (query->more_disk != 0)
        demand[layout->place[DISK]] -= query->more_disk;
    if (next != demand + tree->forest.width) {
        layout_put(layout, demand, SOLE_USE, -(int64_t)task->exclusive);
        layout_put(layout, demand, TIME, -time_after(now, task_time_limit(task)));
        layout_put(layout, demand, LIFE, -time_after(now, task_min_worker_life(task)));
        demand[tree->end_place] = -now;
        demand[tree->level_place] = query->level;
    }
    demand[TAGS] = query->tag->bit;
}

static bool accepts_listing(void *context, struct ranked *item)
{
    const struct worker_query *query = context;

    return query->accepts(query->context, ((struct listing *)item)->worker);
}

struct worker *lsched__worker_find(struct index *index, const struct worker_query *query)
{
    struct worker_tree *tree = worker_tree_get(index, query->tag->shard, query->view);
    int64_t demand[MAX_WIDTH];

    if (tree == NULL)
        return NULL;
    write_demand(tree, query, index->books->now, demand);

    struct points offers = one_point(demand, tree->forest.width);
    struct ranked *found =
        lsched__tree_find(&tree->forest, tree->root,
                          &(struct tree_query){.offers = &offers,
                                               .accepts = query->accepts ? accepts_listing : NULL,
                                               .context = (void *)query});
    return found != NULL ? ((struct listing *)found)->worker : NULL;
}

int64_t lsched__worker_last_start(struct index *index, const struct worker_query *query)
{
    struct worker_tree *tree = worker_tree_get(index, query->tag->shard, query->view);
    int64_t demand[MAX_WIDTH], last = -1;

    if (tree == NULL)
        return -1;
    write_demand(tree, query, index->books->now, demand);

    size_t end_place = tree->end_place != 0 ? tree->end_place : tree->shard->layout.place[TIME];
    FOR_EACH_POINT (point, &tree->root->frontier.whole, tree->forest.width) {
        if (!point_fits(point, demand, tree->forest.width))
            continue;
        if (end_place == 0 || -point[end_place] == LSCHED_NEVER)
            return LSCHED_NEVER;
        last = max64(last, -point[end_place] - task_stay(query->task));
    }
    return last;
}
