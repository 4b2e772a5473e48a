/* Shards and their tags, which come with the first task that needs them and go with its selector.
 */
#ifndef LSCHED_INDEX_SHARD_H
#define LSCHED_INDEX_SHARD_H

#include "index/index.h"

/* Gives a selector a new tag; NULL, with the effort failed, if memory ran out. */
struct tag *lsched__tag_create(struct index *index, struct selector *selector, uint32_t kind,
                               uint32_t role);

static inline struct tag *tag_get(struct index *index, struct selector *selector, uint32_t kind,
                                  uint32_t role)
{
    for (struct tag *tag = selector->tags; tag != NULL; tag = tag->next) {
        if (tag->role == role && tag->shard->kind == kind && !tag->shard->retired)
            return tag;
    }
    return lsched__tag_create(index, selector, kind, role);
}

/* Frees the tags of a selector that has no tasks. */
void lsched__tags_free(struct index *index, struct selector *selector);

/* Frees the shard if nothing can use it any more. */
void lsched__shard_tidy(struct index *index, struct shard *shard);

/* Has later tasks go to shards that have these dimensions too. */
void lsched__shards_widen(struct index *index, uint32_t dimensions);

/* Makes the workers' points anew with a place for their ends. */
void lsched__shards_allow_ends(struct index *index);

/* They have no lanes. */
void lsched__shards_free_all(struct index *index);

/* Shows a worker that is in no tree to every selector that may admit it. */
void lsched__shards_add_worker(struct index *index, struct worker *worker);

/* Shows it again to the selectors that name a pool or data, after it gained or lost that. */
void lsched__shards_readmit(struct index *index, struct worker *worker, enum anchor_kind kind,
                            uint64_t id);

#endif
