#include "model/data.h"

struct data *lsched__data_create(struct books *books, uint64_t id, int64_t bytes, bool temporary)
{
    struct data *data = lsched__alloc(&books->allocator, sizeof *data);

    if (data == NULL)
        return NULL;
    *data = (struct data){.link.id = id, .bytes = bytes, .temporary = temporary};
    list_init(&data->replicas);
    list_init(&data->readers);
    lsched__ids_add(&books->data, &books->allocator, &data->link);
    return data;
}

void lsched__data_destroy(struct books *books, struct data *data)
{
    ASSERT(data->replica_count == 0 && data->reader_count == 0);
    lsched__ids_remove(&books->data, &data->link);
    lsched__free(&books->allocator, data);
}

static void charge_replica(struct books *books, struct worker *worker, int64_t bytes)
{
    worker->replica_bytes += bytes;
    books->replica_bytes += widen(bytes);
    worker_reshape(books, worker);
}

void lsched__data_resize(struct books *books, struct data *data, int64_t bytes)
{
    LIST_FOR_EACH (struct replica, replica, &data->replicas, of_data)
        charge_replica(books, replica->worker, bytes - data->bytes);
    data->bytes = bytes;
}

struct replica *lsched__replica_create(struct books *books, struct data *data,
                                       struct worker *worker)
{
    struct replica *replica = lsched__alloc(&books->allocator, sizeof *replica);

    if (replica == NULL)
        return NULL;
    *replica = (struct replica){
        .link.id = pair_id(data, worker), .data = data, .worker = worker, .arriving = true};
    lsched__ids_add(&books->replicas, &books->allocator, &replica->link);
    list_append(&data->replicas, &replica->of_data);
    list_append(&worker->replicas, &replica->of_worker);
    data->replica_count++;
    books->arriving_replicas++;
    charge_replica(books, worker, data->bytes);
    return replica;
}

void lsched__replica_arrive(struct books *books, struct replica *replica)
{
    ASSERT(replica->arriving);
    replica->arriving = false;
    replica->data->present_count++;
    replica->data->wanted = false;
    books->arriving_replicas--;
}

void lsched__replica_destroy(struct books *books, struct replica *replica)
{
    struct data *data = replica->data;

    ASSERT(replica->users == 0);
    if (replica->arriving)
        books->arriving_replicas--;
    else
        data->present_count--;
    data->replica_count--;
    charge_replica(books, replica->worker, -data->bytes);
    list_remove(&replica->of_data);
    list_remove(&replica->of_worker);
    lsched__ids_remove(&books->replicas, &replica->link);
    lsched__free(&books->allocator, replica);
}
