/* Workers and what is on them beside attempts: pauses, slots, replicas and vetoes. */
#include "model/decline.h"
#include "policy/changes.h"
#include "snapshot/records.h"
#include "snapshot/sorting.h"

#include <libsched/data.h>

enum saved_worker_flag {
    SAVED_BATCH_QUEUE = 1,
    SAVED_DRAINING = 2
};

enum saved_data_flag {
    SAVED_TEMPORARY = 1,
    SAVED_WANTED = 2
};

static void put_pauses_and_slots(struct writer *out, const lsched *s, const struct worker *worker)
{
    LIST_FOR_EACH (struct pause, pause, &worker->pauses, link) {
        lsched__put_name(out, pause->reason);
        put_int(out, alarm_time(&s->books, &pause->end));
    }
    lsched__put_name(out, "");
    LIST_FOR_EACH (struct slots, slots, &worker->slots, of_worker) {
        lsched__put_name(out, slots->pool->name);
        put_size(out, slots->total);
        put_uint(out, slots->until_retrieved);
    }
    lsched__put_name(out, "");
}

void lsched__save_workers(struct writer *out, lsched *s)
{
    LIST_FOR_EACH (struct worker, worker, &s->books.workers_by_age, by_age) {
        put_uint(out, worker->link.id);
        put_uint(out, (worker->batch_queue ? SAVED_BATCH_QUEUE : 0u) |
                          (worker->draining ? SAVED_DRAINING : 0u));
        put_int(out, worker->end_ns != LSCHED_NEVER ? worker->end_ns : 0);
        put_uint(out, worker->max_unretrieved != UINT64_MAX ? worker->max_unretrieved : 0);
        put_stated(out, &worker->total);
        put_stated(out, &worker->outside);
        put_stated(out, &worker->max_request);
        lsched__put_labels(out, &worker->labels);
        put_pauses_and_slots(out, s, worker);
        end_record(out);
    }
}

static void load_pauses(struct loader *loader, const struct worker *worker)
{
    for (const char *reason; *(reason = lsched__get_name(&loader->in)) != '\0';) {
        int64_t until = get_future_time_or_none(loader);

        if (is_sound(&loader->in))
            expect_ok(loader, lsched_worker_pause(loader->s, worker->link.id, reason, until));
    }
}

/* A pool may have no slots left and yet count one that an attempt holds, or that is promised. */
static void load_slots(struct loader *loader, struct worker *worker)
{
    const struct books *books = &loader->s->books;

    for (const char *pool; *(pool = lsched__get_name(&loader->in)) != '\0';) {
        int64_t total = get_size(&loader->in, UINT32_MAX);
        uint32_t flags = get_flags(&loader->in, 1) != 0 ? LSCHED_SLOTS_UNTIL_RETRIEVED : 0;

        if (is_sound(&loader->in) &&
            expect_ok(loader, lsched_worker_set_slots(loader->s, worker->link.id, pool, 1, flags)))
            lsched__slots_find(books, lsched__pool_find(books, pool), worker)->total = total;
    }
}

void lsched__load_worker(struct loader *loader)
{
    struct reader *in = &loader->in;
    struct books *books = &loader->s->books;
    const char *labels[LSCHED_MAX_LABELS];
    lsched_worker_spec spec = {.size = sizeof spec, .id = get_uint(in), .labels = labels};
    uint32_t flags = get_flags(in, 2 * SAVED_DRAINING - 1);
    int64_t end = get_between(in, -1, LSCHED_NEVER);

    spec.flags = (flags & SAVED_BATCH_QUEUE) != 0 ? LSCHED_WORKER_BATCH_QUEUE : 0;
    spec.max_unretrieved = get_uint(in);
    lsched__get_resources(in, &books->catalog, &spec.total);
    lsched__get_resources(in, &books->catalog, &spec.outside);
    lsched__get_resources(in, &books->catalog, &spec.max_request);
    spec.label_count = lsched__get_labels(in, labels);
    if (!is_sound(in) || !expect_ok(loader, lsched_worker_add(loader->s, &spec)))
        return;

    /* The call would refuse an end before the clock's start, and report the worker as drained. */
    struct worker *worker = worker_find(books, spec.id);
    worker->end_ns = end != 0 ? end : LSCHED_NEVER;
    lsched__worker_note_end(&loader->s->policy, worker);
    worker->draining = (flags & SAVED_DRAINING) != 0;
    books->draining_workers += worker->draining;
    load_pauses(loader, worker);
    load_slots(loader, worker);
}

static void put_data(struct writer *out, const struct data *data)
{
    put_uint(out, data->link.id);
    put_size(out, data->bytes);
    put_uint(out, (data->temporary ? SAVED_TEMPORARY : 0u) | (data->wanted ? SAVED_WANTED : 0u));
    put_uint(out, data->replica_count);
    LIST_FOR_EACH (struct replica, replica, &data->replicas, of_data) {
        put_uint(out, replica->worker->link.id);
        put_uint(out, replica->arriving);
    }
    end_record(out);
}

void lsched__save_data(struct writer *out, lsched *s)
{
    const struct id_table *table = &s->books.data;
    struct keyed *room = keyed_alloc(&s->books.allocator, table->count);
    size_t count = 0;

    if (room == NULL) {
        writer_lacks_memory(out);
        return;
    }
    for (struct id_link *link = NULL; (link = lsched__ids_next(table, link)) != NULL;)
        room[count++] = (struct keyed){link->id, link};

    const struct keyed *by_id = lsched__sort_by_key(room, count);
    for (size_t i = 0; i < count; i++)
        put_data(out, by_id[i].item);
    lsched__free(&s->books.allocator, room);
}

static void load_replica(struct loader *loader, struct data *data)
{
    struct books *books = &loader->s->books;
    struct worker *worker = get_worker(loader);
    bool arriving = get_flags(&loader->in, 1) != 0;

    if (worker == NULL ||
        !expect(&loader->in, replica_find(books, data, worker) == NULL,
                "a worker has two replicas of the same data") ||
        !expect_ok(loader, need_countable(loader->s, worker, DISK, data->bytes)))
        return;

    struct replica *replica = lsched__replica_create(books, data, worker);
    if (expect_memory(&loader->in, replica != NULL) && !arriving)
        lsched__replica_arrive(books, replica);
}

void lsched__load_data(struct loader *loader)
{
    struct reader *in = &loader->in;
    lsched_data_spec spec = {.size = sizeof spec, .id = get_uint(in)};

    spec.bytes = get_size(in, INT64_MAX);

    uint32_t flags = get_flags(in, 2 * SAVED_WANTED - 1);
    spec.flags = (flags & SAVED_TEMPORARY) != 0 ? LSCHED_DATA_TEMPORARY : 0;
    if (!is_sound(in) || !expect_ok(loader, lsched_data_add(loader->s, &spec)))
        return;

    struct data *data = data_find(&loader->s->books, spec.id);
    data->wanted = (flags & SAVED_WANTED) != 0;
    for (size_t left = get_count(in, SIZE_MAX); left > 0 && is_sound(in); left--)
        load_replica(loader, data);
}

void lsched__save_replica_order(struct writer *out, lsched *s)
{
    LIST_FOR_EACH (struct worker, worker, &s->books.workers_by_age, by_age) {
        LIST_FOR_EACH (struct replica, replica, &worker->replicas, of_worker) {
            put_uint(out, worker->link.id);
            put_uint(out, replica->data->link.id);
            end_record(out);
        }
    }
}

void lsched__load_replica_order(struct loader *loader)
{
    struct worker *worker = get_worker(loader);
    struct replica *replica = replica_find(&loader->s->books, get_data(loader), worker);

    if (expect(&loader->in, replica != NULL, "it names an unknown replica"))
        list_move_to_end(&replica->worker->replicas, &replica->of_worker);
}

static void put_vetoes(struct writer *out, const lsched *s, const struct list *declines)
{
    LIST_FOR_EACH (struct decline, decline, declines, of_worker) {
        put_uint(out, decline->worker->link.id);
        put_uint(out, decline->task->link.id);
        put_int(out, alarm_time(&s->books, &decline->end));
        end_record(out);
    }
}

void lsched__save_vetoes(struct writer *out, lsched *s)
{
    LIST_FOR_EACH (struct worker, worker, &s->books.workers_by_age, by_age) {
        put_vetoes(out, s, &worker->declines);
        put_vetoes(out, s, &worker->timed_declines);
    }
}

void lsched__load_veto(struct loader *loader)
{
    struct worker *worker = get_worker(loader);
    struct task *task = get_live_task(loader);
    int64_t until = get_future_time_or_none(loader);

    if (is_sound(&loader->in))
        expect_memory(&loader->in, lsched__decline(&loader->s->books, task, worker, until));
}

void lsched__finish_workers(struct loader *loader)
{
    LIST_FOR_EACH (struct worker, worker, &loader->s->books.workers_by_age, by_age) {
        LIST_FOR_EACH (struct replica, replica, &worker->replicas, of_worker)
            expect(&loader->in, !replica->arriving || replica->users > 0,
                   "a replica is on its way for no attempt");
        LIST_FOR_EACH (struct slots, slots, &worker->slots, of_worker)
            lsched__slots_tidy(&loader->s->books, slots);
    }
}
