#include "model/selector.h"

#include <string.h>

enum {
    IDLE_ALWAYS_KEPT = 64
};

/* A key is this, the ids of the local inputs, both lists of labels and the pool's name. */
struct key_header {
    uint64_t worker_id;
    uint16_t local_input_count, all_bytes, any_bytes, pool_bytes;
};

_Static_assert(LSCHED_MAX_LABELS *LSCHED_NAME_SIZE <= UINT16_MAX, "the counts fit");

/* Gives the key's size, or 0 if memory ran out. */
static size_t write_key(struct books *books, const struct selection *selection)
{
    const struct key_header header = {
        selection->worker_id, (uint16_t)selection->local_input_count,
        (uint16_t)(selection->all != NULL ? selection->all->bytes : 0),
        (uint16_t)(selection->any != NULL ? selection->any->bytes : 0),
        (uint16_t)(selection->pool != NULL ? strlen(selection->pool) + 1 : 0)};
    size_t id_bytes = header.local_input_count * sizeof(uint64_t);
    size_t size =
        sizeof header + id_bytes + header.all_bytes + header.any_bytes + header.pool_bytes;

    if (!lsched__grow(&books->allocator, &books->selector_key, &books->selector_key_capacity, size,
                      1))
        return 0;

    char *text = books->selector_key + sizeof header + id_bytes;
    memcpy(books->selector_key, &header, sizeof header);
    if (id_bytes != 0)
        memcpy(text - id_bytes, selection->local_inputs, id_bytes);
    if (selection->all != NULL)
        lsched__labels_pack(selection->all, text);
    if (selection->any != NULL)
        lsched__labels_pack(selection->any, text + header.all_bytes);
    if (selection->pool != NULL)
        memcpy(text + header.all_bytes + header.any_bytes, selection->pool, header.pool_bytes);
    return size;
}

static void add_anchor(struct books *books, struct selector *selector, enum anchor_kind kind,
                       uint64_t id)
{
    struct anchor *anchor = &selector->anchors[selector->anchor_count++];

    *anchor = (struct anchor){.link.id = anchor_id(kind, id), .selector = selector};
    lsched__ids_add(&books->anchors, &books->allocator, &anchor->link);
}

static void read_key(struct books *books, struct selector *selector, void *key)
{
    const struct key_header *header = key;
    uint64_t *ids = (uint64_t *)key + sizeof *header / sizeof *ids;
    char *text = (char *)(ids + header->local_input_count);

    selector->worker_id = header->worker_id;
    selector->local_inputs = ids;
    selector->local_input_count = header->local_input_count;
    selector->all = (struct labels){text, header->all_bytes};
    selector->any = (struct labels){text + header->all_bytes, header->any_bytes};
    if (selector->worker_id != 0)
        add_anchor(books, selector, ANCHOR_WORKER, selector->worker_id);
    if (selector->pool != NULL)
        add_anchor(books, selector, ANCHOR_POOL, (uintptr_t)selector->pool);
    for (size_t i = 0; i < selector->local_input_count; i++)
        add_anchor(books, selector, ANCHOR_DATA, ids[i]);
}

/* The selector of any worker is made first, and is never idle: it is kept for good. */
static void make_idle(struct books *books, struct selector *selector)
{
    if (books->any_worker != NULL && selector != books->any_worker) {
        list_append(&books->idle_selectors, &selector->idle);
        books->idle_selector_count++;
    }
}

static void end_idle(struct books *books, struct selector *selector)
{
    if (!list_is_empty(&selector->idle)) {
        list_remove(&selector->idle);
        books->idle_selector_count--;
    }
}

static struct selector *selector_create(struct books *books, const struct selection *selection,
                                        unsigned key_size)
{
    const lsched_allocator *allocator = &books->allocator;
    size_t anchors = selection->local_input_count + (selection->worker_id != 0 ? 1 : 0) +
                     (selection->pool != NULL ? 1 : 0);
    struct selector *selector =
        lsched__calloc(allocator, 1, sizeof *selector + anchors * sizeof(struct anchor) + key_size);

    if (selector == NULL)
        return NULL;

    void *key = memcpy(selector->anchors + anchors, books->selector_key, key_size);
    if (selection->pool == NULL ||
        (selector->pool = lsched__pool_use(books, selection->pool)) != NULL)
        HASH_ADD_KEYPTR(hh, books->selectors, key, key_size, selector);
    if (!HASH_ADDED(selector)) {
        lsched__pool_unuse(books, selector->pool);
        lsched__free(allocator, selector);
        return NULL;
    }
    read_key(books, selector, key);
    list_init(&selector->idle);
    make_idle(books, selector);
    return selector;
}

struct selector *lsched__selector_get(struct books *books, const struct selection *selection)
{
    unsigned key_size = (unsigned)write_key(books, selection);
    struct selector *known;

    if (key_size == 0)
        return NULL;
    HASH_FIND(hh, books->selectors, books->selector_key, key_size, known);
    return known != NULL ? known : selector_create(books, selection, key_size);
}

void lsched__selector_use(struct books *books, struct selector *selector)
{
    selector->classes++;
    end_idle(books, selector);
}

void lsched__selector_unuse(struct books *books, struct selector *selector)
{
    if (--selector->classes == 0)
        make_idle(books, selector);
}

struct selector *lsched__selector_surplus(const struct books *books)
{
    size_t in_use = HASH_COUNT(books->selectors) - books->idle_selector_count;

    if (books->idle_selector_count <= IDLE_ALWAYS_KEPT + in_use)
        return NULL;
    return CONTAINER_OF(books->idle_selectors.next, struct selector, idle);
}

void lsched__selector_destroy(struct books *books, struct selector *selector)
{
    const lsched_allocator *allocator = &books->allocator;

    end_idle(books, selector);
    for (size_t i = 0; i < selector->anchor_count; i++)
        lsched__ids_remove(&books->anchors, &selector->anchors[i].link);
    lsched__pool_unuse(books, selector->pool);
    HASH_DEL(books->selectors, selector);
    lsched__free(allocator, selector);
}

bool lsched__selector_admits(const struct books *books, const struct selector *selector,
                             const struct worker *worker)
{
    if (selector->worker_id != 0 && selector->worker_id != worker->link.id)
        return false;
    if (selector->pool != NULL) {
        const struct slots *slots = lsched__slots_find(books, selector->pool, worker);

        if (slots == NULL || slots->total == 0)
            return false;
    }
    for (size_t i = 0; i < selector->local_input_count; i++) {
        const struct replica *replica =
            replica_find(books, data_find(books, selector->local_inputs[i]), worker);

        if (replica == NULL || replica->arriving)
            return false;
    }
    return (selector->all.bytes == 0 || lsched__labels_have_all(&worker->labels, &selector->all)) &&
           (selector->any.bytes == 0 || lsched__labels_have_any(&worker->labels, &selector->any));
}
