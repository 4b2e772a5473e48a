/* Data, and its replicas on workers. A replica is charged to its worker's disk and to no task. */
#ifndef LSCHED_MODEL_DATA_H
#define LSCHED_MODEL_DATA_H

#include "model/worker.h"

struct data {
    struct id_link link;
    int64_t bytes;
    bool temporary;
    bool wanted; /* The event has been raised for its present lack of a replica. */
    size_t replica_count, present_count; /* With and without those on their way. */
    size_t reader_count;
    size_t needy_readers;  /* Those that cannot start while there is no replica. */
    size_t parked_readers; /* The index's. */
    uint64_t mark;         /* While one call looks for repeats in a list. */
    struct list replicas;
    struct list readers; /* Of `struct input`, oldest first. */
};

struct replica {
    struct id_link link;
    struct data *data;
    struct worker *worker;
    size_t users; /* Active attempts. */
    bool arriving;
    struct list of_data, of_worker;
};

static inline struct data *data_find(const struct books *books, uint64_t id)
{
    return (struct data *)ids_find(&books->data, id);
}

/* NULL if memory ran out. */
struct data *lsched__data_create(struct books *books, uint64_t id, int64_t bytes, bool temporary);

/* It has no replicas and no readers. */
void lsched__data_destroy(struct books *books, struct data *data);
void lsched__data_resize(struct books *books, struct data *data, int64_t bytes);

/* `data` may be NULL. */
static inline struct replica *replica_find(const struct books *books, const struct data *data,
                                           const struct worker *worker)
{
    FOR_EACH_WITH_ID (struct replica, known, &books->replicas, pair_id(data, worker)) {
        if (known->data == data && known->worker == worker)
            return known;
    }
    return NULL;
}

/* One that is on its way; NULL if memory ran out. */
struct replica *lsched__replica_create(struct books *books, struct data *data,
                                       struct worker *worker);
void lsched__replica_arrive(struct books *books, struct replica *replica);

/* It has no users. */
void lsched__replica_destroy(struct books *books, struct replica *replica);

#endif
