#include "index/task_index.h"

#include "index/lanes.h"
#include "index/ranking.h"
#include "index/shard.h"
#include "index/tree.h"

void lsched__index_init(struct index *index, struct books *books, struct offerer offerer)
{
    index->books = books;
    index->offerer = offerer;
    index->effort.allocator = &books->allocator;
    index->dimensions = BIT(CORES);
    index->start_views = BIT(VIEW_ROOM);
    for (uint32_t kind = 0; kind < SHARD_KINDS; kind++) {
        list_init(&index->shards[kind]);
        list_init(&index->with_free_tags[kind]);
    }
    list_init(&index->with_open);
    list_init(&index->awake);
    list_init(&index->stale_potentials);
}

bool lsched__index_open(struct index *index)
{
    const lsched_allocator *allocator = index->effort.allocator;

    index->built = true;
    index->effort.failed = !lsched__ids_init(&index->subqueues, allocator) ||
                           !lsched__ids_init(&index->accounts, allocator) ||
                           !lsched__ids_init(&index->lanes, allocator);
    return index_drop_if_failed(index);
}

void lsched__index_drop(struct index *index)
{
    const lsched_allocator *allocator = index->effort.allocator;
    const struct id_table *classes = &index->books->classes;

    for (struct id_link *link = NULL; (link = lsched__ids_next(classes, link)) != NULL;)
        ((struct task_class *)link)->lane = NULL;
    lsched__lanes_free_all(index);
    lsched__shards_free_all(index);
    lsched__ids_free(&index->subqueues, allocator);
    lsched__ids_free(&index->accounts, allocator);
    lsched__ids_free(&index->lanes, allocator);
    for (size_t i = 0; i < sizeof index->scratch / sizeof *index->scratch; i++)
        lsched__points_free(&index->effort, &index->scratch[i]);
    index->built = index->effort.failed = false;
    index->potential_shrank = true; /* Workers are not watched until it is built again. */
}

/* Whether a search may have to choose among more of the task's sibling lanes than a node holds. */
static bool has_many_lanes_alike(const struct books *books, const struct task *task)
{
    return (books->fair_share ? task->class->account->association_count
                              : books->associations.count) > FORK_CHILDREN;
}

static inline struct tag *tag_for(struct index *index, const struct task *task, uint32_t dimensions,
                                  uint32_t kind, uint32_t role)
{
    struct selector *selector = task->class->selector;

    dimensions |= task_dimensions(task);
    if ((dimensions & ~index->dimensions) != 0)
        lsched__shards_widen(index, dimensions);
    if ((kind & SHARD_PARKED) != 0)
        return tag_get(index, index->books->any_worker, SHARD_PARKED, role);
    return tag_get(index, selector,
                   kind | (task_time_limit(task) != 0 ? SHARD_TIMED : 0) |
                       (selector_is_narrow(selector) ? SHARD_NARROW : 0),
                   role);
}

const struct tag *lsched__index_tag(struct index *index, const struct task *task)
{
    return tag_for(index, task, 0, 0, 0);
}

static void lane_tidy(struct index *index, struct lane *lane)
{
    struct shard *shard = lane->shard;

    if (lane->tasks > 0 || lane->classes > 0)
        return;
    lsched__lane_free(index, lane);
    lsched__shard_tidy(index, shard);
}

static void forget_lane(struct index *index, struct task_class *task_class)
{
    struct lane *lane = task_class->lane;

    task_class->lane = NULL;
    if (lane != NULL) {
        lane->classes--;
        lane_tidy(index, lane);
    }
}

/* A class keeps its last lane alive, because a short queue empties at every turn. */
static struct lane *lane_for(struct index *index, struct task_class *task_class,
                             const struct tag *tag)
{
    struct lane *lane = task_class->lane;

    if (lane != NULL && lane->shard == tag->shard)
        return lane;
    lane = lsched__lane_get(index, tag->shard, task_class->association);
    if (lane != NULL && tag->role == 0 &&
        (tag->shard->kind & ~(uint32_t)SHARD_NARROW) <= SHARD_TIMED) {
        lane->classes++;
        forget_lane(index, task_class);
        task_class->lane = lane;
    }
    return lane;
}

static void count_in_sums(u128 *sums, const struct task *task, int64_t sign)
{
    FOR_EACH_BIT (r, task->nonzero)
        sums[r] += widen(sign * task_amount(task, r));
}

void lsched__index_point(const struct tag *tag, const struct task *task,
                         const struct filing *filing, int64_t *point)
{
    const struct layout *layout = &tag->shard->layout;

    lsched__layout_task(layout, task, point);
    layout_put(layout, point, SENIORITY, filing->seniority);
    if (filing->more_disk != 0)
        point[layout->place[DISK]] += filing->more_disk;
    point[TAGS] = tag->bit;
}

void lsched__index_add(struct index *index, struct task *task, const struct filing *filing)
{
    uint32_t dimensions = (filing->seniority != ENDLESS ? BIT(SENIORITY) : 0) |
                          (has_many_lanes_alike(index->books, task) ? BIT(KEY) : 0);
    const struct tag *tag = tag_for(index, task, dimensions, filing->kind, filing->role);
    struct lane *lane = tag != NULL ? lane_for(index, task->class, tag) : NULL;
    int64_t point[MAX_WIDTH];

    if (lane == NULL)
        return;
    lsched__index_point(tag, task, filing, point);

    const struct node *top =
        lsched__tree_insert(&lane->shard->forest, lane->base.node, &task->rank, point);
    lane->tasks++;
    if (lane->sums != NULL)
        count_in_sums(lane->sums, task, 1);
    if (top == NULL)
        return;
    lsched__ranking_follow(lane->base.node, top, false);
    if (top->parent == NULL)
        subqueue_open(index, lane->base.subqueue);
}

void lsched__index_remove(struct index *index, struct task *task)
{
    struct lane *lane = lane_of(task);
    const struct node *top =
        lsched__tree_remove(&lane->shard->forest, lane->base.node, &task->rank);

    if (top != NULL)
        lsched__ranking_follow(lane->base.node, top, false);
    if (lane->sums != NULL)
        count_in_sums(lane->sums, task, -1);
    lane->tasks--;
    lane_tidy(index, lane);
}

void lsched__index_trim_selectors(struct index *index)
{
    for (struct selector *idle; (idle = lsched__selector_surplus(index->books)) != NULL;) {
        lsched__tags_free(index, idle);
        lsched__selector_destroy(index->books, idle);
    }
    index_drop_if_failed(index);
}

void lsched__index_remove_class(struct index *index, struct task_class *task_class)
{
    forget_lane(index, task_class);
    lsched__class_destroy(index->books, task_class);
    lsched__index_trim_selectors(index);
}

static bool add_to_sums(void *sums, struct ranked *item)
{
    count_in_sums(sums, CONTAINER_OF(item, struct task, rank), 1);
    return false;
}

const u128 *lsched__lane_sums(struct index *index, struct lane *lane)
{
    int64_t endless[MAX_WIDTH];
    struct points offers = one_point(endless, lane->shard->forest.width);

    if (lane->sums != NULL)
        return lane->sums;
    lane->sums = lsched__calloc(index->effort.allocator, LSCHED_MAX_RESOURCES, sizeof *lane->sums);
    layout_endless(&lane->shard->layout, endless);
    if (lane->sums != NULL)
        lsched__tree_find(
            &lane->shard->forest, lane->base.node,
            &(struct tree_query){.offers = &offers, .accepts = add_to_sums, .context = lane->sums});
    return lane->sums;
}
