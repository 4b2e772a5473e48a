#include "index/shard.h"

#include "index/worker_index.h"

static struct shard *shard_create(struct index *index, uint32_t kind)
{
    struct shard *shard = index_alloc(index, sizeof *shard);

    if (shard == NULL)
        return NULL;
    *shard = (struct shard){.kind = kind};
    lsched__layout_init(&shard->layout,
                        index->dimensions | ((kind & SHARD_TIMED) != 0 ? BIT(TIME) : 0));
    shard->forest = (struct forest){&index->effort, shard->layout.width, (kind & SHARD_TIMED) != 0,
                                    layout_telling(&shard->layout, shard->layout.width)};
    list_init(&shard->open);
    list_init(&shard->awake);
    list_init(&shard->with_open);
    list_append(&index->shards[kind], &shard->of_kind);
    list_append(&index->with_free_tags[kind], &shard->with_free_tags);
    if ((kind & SHARD_PARKED) == 0 && lsched__worker_tree_create(index, shard, VIEW_ROOM) == NULL)
        return NULL;
    return shard;
}

static void unlink_tag(struct index *index, struct tag *tag)
{
    struct tag **at = &tag->selector->tags;

    while (*at != tag)
        at = &(*at)->next;
    *at = tag->next;
    lsched__free(index->effort.allocator, tag);
}

static void shard_free(struct index *index, struct shard *shard)
{
    for (enum view view = 0; view < VIEWS; view++)
        lsched__worker_tree_free(index, shard->trees[view]);
    FOR_EACH_TAG (tag, shard, shard->used_tags)
        unlink_tag(index, tag);
    list_remove(&shard->awake);
    list_remove(&shard->with_free_tags);
    list_remove(&shard->of_kind);
    lsched__free(index->effort.allocator, shard);
}

void lsched__shard_tidy(struct index *index, struct shard *shard)
{
    if (shard->lanes == 0 && (shard->retired || shard->used_tags == 0))
        shard_free(index, shard);
}

static void show_worker(struct index *index, const struct tag *tag, struct worker *worker)
{
    if (worker != NULL && tag->shard->trees[VIEW_ROOM] != NULL)
        lsched__worker_admit(index, tag->shard, worker, tag->bit,
                             lsched__selector_admits(index->books, tag->selector, worker) ? tag->bit
                                                                                          : 0);
}

static void find_workers(struct index *index, const struct tag *tag)
{
    const struct books *books = index->books;
    const struct selector *selector = tag->selector;
    const struct tag *twin = tag->next;

    if ((tag->shard->kind & SHARD_PARKED) != 0)
        return;
    if (selector->worker_id != 0) {
        show_worker(index, tag, worker_find(books, selector->worker_id));
    } else if (selector->local_input_count != 0) {
        LIST_FOR_EACH (struct replica, replica,
                       &data_find(books, selector->local_inputs[0])->replicas, of_data)
            show_worker(index, tag, replica->worker);
    } else if (twin != NULL && twin->shard->trees[VIEW_ROOM] != NULL) {
        LIST_FOR_EACH (struct worker_entry, entry, &twin->shard->trees[VIEW_ROOM]->entries,
                       of_tree) {
            if ((entry->tags & twin->bit) != 0)
                lsched__worker_admit(index, tag->shard, entry->first.worker, tag->bit, tag->bit);
        }
    } else {
        LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age) {
            if (lsched__selector_admits(books, selector, worker))
                lsched__worker_admit(index, tag->shard, worker, tag->bit, tag->bit);
        }
    }
}

struct tag *lsched__tag_create(struct index *index, struct selector *selector, uint32_t kind,
                               uint32_t role)
{
    struct list *candidates = &index->with_free_tags[kind];
    struct shard *shard = list_is_empty(candidates)
                              ? shard_create(index, kind)
                              : CONTAINER_OF(candidates->next, struct shard, with_free_tags);
    struct tag *tag = shard != NULL ? index_alloc(index, sizeof *tag) : NULL;

    if (tag == NULL)
        return NULL;

    int place = __builtin_ctzll(~(uint64_t)shard->used_tags);
    *tag = (struct tag){shard, selector, selector->tags, (int64_t)(UINT64_C(1) << place), role};
    selector->tags = shard->tags[place] = tag;
    shard->used_tags |= tag->bit;
    shard->owner_tags |= (role & ROLE_OWNER) != 0 ? tag->bit : 0;
    shard->pass_tags |= (role & ROLE_PASS) != 0 ? tag->bit : 0;
    shard->pool_tags |= selector->pool != NULL ? tag->bit : 0;
    if (shard->used_tags == ALL_TAGS)
        list_remove(&shard->with_free_tags);
    find_workers(index, tag);
    return index->effort.failed ? NULL : tag;
}

/* The bit may soon mean another selector, so no entry keeps it. */
static void tag_free(struct index *index, struct tag *tag)
{
    struct shard *shard = tag->shard;
    int64_t bit = tag->bit;

    if (shard->trees[VIEW_ROOM] != NULL) {
        LIST_FOR_EACH (struct worker_entry, entry, &shard->trees[VIEW_ROOM]->entries, of_tree) {
            if ((entry->tags & bit) != 0)
                lsched__worker_admit(index, shard, entry->first.worker, bit, 0);
        }
    }
    shard->used_tags &= ~bit;
    shard->owner_tags &= ~bit;
    shard->pass_tags &= ~bit;
    shard->pool_tags &= ~bit;
    unlink_tag(index, tag);
    if (!shard->retired)
        list_append_once(&index->with_free_tags[shard->kind], &shard->with_free_tags);
    lsched__shard_tidy(index, shard);
}

void lsched__tags_free(struct index *index, struct selector *selector)
{
    while (selector->tags != NULL)
        tag_free(index, selector->tags);
}

void lsched__shards_widen(struct index *index, uint32_t dimensions)
{
    index->dimensions |= dimensions;
    FOR_EACH_SHARD (shard, index) {
        shard->retired = true;
        list_remove(&shard->with_free_tags);
        lsched__shard_tidy(index, shard);
    }
}

void lsched__shards_allow_ends(struct index *index)
{
    index->workers_end = true;
    FOR_EACH_SHARD (shard, index) {
        struct worker_tree *old = shard->trees[VIEW_ROOM];

        if (old == NULL || shard->layout.place[TIME] != 0)
            continue;
        for (enum view view = VIEW_ROOM + 1; view < VIEWS; view++)
            lsched__worker_tree_free(index, shard->trees[view]);
        if (lsched__worker_tree_create(index, shard, VIEW_ROOM) != NULL)
            lsched__worker_tree_free(index, old);
    }
}

void lsched__shards_free_all(struct index *index)
{
    FOR_EACH_SHARD (shard, index)
        shard_free(index, shard);
}

void lsched__shards_readmit(struct index *index, struct worker *worker, enum anchor_kind kind,
                            uint64_t id)
{
    id = anchor_id(kind, id);
    FOR_EACH_WITH_ID (struct anchor, anchor, &index->books->anchors, id) {
        for (const struct tag *tag = anchor->link.id == id ? anchor->selector->tags : NULL;
             tag != NULL; tag = tag->next)
            show_worker(index, tag, worker);
    }
}

void lsched__shards_add_worker(struct index *index, struct worker *worker)
{
    for (uint32_t kind = 0; kind < SHARD_PARKED; kind++) {
        if ((kind & SHARD_NARROW) != 0)
            continue;
        LIST_FOR_EACH (struct shard, shard, &index->shards[kind], of_kind) {
            int64_t admitted = 0;

            FOR_EACH_TAG (tag, shard, shard->used_tags)
                admitted |=
                    lsched__selector_admits(index->books, tag->selector, worker) ? tag->bit : 0;
            lsched__worker_admit(index, shard, worker, ALL_TAGS, admitted);
        }
    }
    lsched__shards_readmit(index, worker, ANCHOR_WORKER, worker->link.id);
    LIST_FOR_EACH (struct replica, replica, &worker->replicas, of_worker)
        lsched__shards_readmit(index, worker, ANCHOR_DATA, replica->data->link.id);
}
