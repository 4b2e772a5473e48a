/* Calls on data and its replicas. */
#include "model/decline.h"
#include "policy/changes.h"
#include "scheduler/events.h"
#include "scheduler/replicas.h"

#include <libsched/data.h>

lsched_status lsched_data_add(lsched *s, const lsched_data_spec *spec)
{
    lsched_data_spec ours;

    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__read_struct(&ours, sizeof ours, spec, "lsched_data_spec", &s->error));
    LSCHED_TRY(lsched__check_flags(ours.flags, LSCHED_DATA_TEMPORARY, "lsched_data_spec.flags",
                                   &s->error));
    if (ours.id == 0)
        return REFUSE(s, LSCHED_E_INVALID, "the id of data cannot be 0");
    if (data_find(&s->books, ours.id) != NULL)
        return REFUSE(s, LSCHED_E_EXISTS, "data %" PRIu64 " already exists", ours.id);
    LSCHED_TRY(need_amount(s, ours.bytes, DISK, "bytes"));

    if (!events_reserve(s, WORDS_PER_WANT) ||
        lsched__data_create(&s->books, ours.id, ours.bytes, ours.flags != 0) == NULL)
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for data %" PRIu64, ours.id);
    return LSCHED_OK;
}

/* Only these two kinds of task are filed by the size of their inputs. */
static bool is_filed_by_size(const struct task *task)
{
    return task->parked || task_reservation(task) != NULL;
}

lsched_status lsched_data_resize(lsched *s, uint64_t id, int64_t bytes)
{
    struct data *data;

    LSCHED_TRY(need_data(s, id, &data));
    LSCHED_TRY(need_amount(s, bytes, DISK, "bytes"));
    LIST_FOR_EACH (struct replica, replica, &data->replicas, of_data)
        LSCHED_TRY(need_countable(s, replica->worker, DISK, bytes - data->bytes));
    if (bytes == data->bytes)
        return LSCHED_OK;

    lsched__data_resize(&s->books, data, bytes);
    LIST_FOR_EACH (struct input, input, &data->readers, link) {
        if (is_filed_by_size(input->task)) {
            lsched__task_resizing(&s->policy, input->task);
            lsched__task_refile(&s->policy, input->task);
        }
    }
    return LSCHED_OK;
}

static void remove_replica(lsched *s, struct replica *replica)
{
    declines_end_on_change(&s->books, replica->worker);
    lsched__replica_is_gone(s, replica);
}

lsched_status lsched_data_remove(lsched *s, uint64_t id)
{
    struct data *data;

    LSCHED_TRY(need_data(s, id, &data));
    if (data->reader_count > 0)
        return REFUSE(s, LSCHED_E_IN_USE, "data %" PRIu64 " is an input of task %" PRIu64, id,
                      CONTAINER_OF(data->readers.next, struct input, link)->task->link.id);

    LIST_FOR_EACH (struct replica, replica, &data->replicas, of_data)
        remove_replica(s, replica);
    lsched__data_destroy(&s->books, data);
    return LSCHED_OK;
}

lsched_status lsched_data_add_replica(lsched *s, uint64_t id, uint64_t worker)
{
    struct worker *holder;
    struct data *data;

    LSCHED_TRY(need_data(s, id, &data));
    LSCHED_TRY(need_worker(s, worker, &holder));

    struct replica *replica = replica_find(&s->books, data, holder);
    if (replica == NULL) {
        LSCHED_TRY(need_countable(s, holder, DISK, data->bytes));
        if (!events_reserve(s, 0) ||
            (replica = lsched__replica_create(&s->books, data, holder)) == NULL)
            return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for a replica of data %" PRIu64, id);
    }
    if (replica->arriving) {
        declines_end_on_change(&s->books, holder);
        lsched__replica_is_there(s, replica);
    }
    return LSCHED_OK;
}

lsched_status lsched_data_remove_replica(lsched *s, uint64_t id, uint64_t worker)
{
    struct worker *holder;
    struct data *data;

    LSCHED_TRY(need_data(s, id, &data));
    LSCHED_TRY(need_worker(s, worker, &holder));

    struct replica *replica = replica_find(&s->books, data, holder);
    if (replica != NULL)
        remove_replica(s, replica);
    return LSCHED_OK;
}

lsched_status lsched_data_get(lsched *s, uint64_t id, lsched_data_info *info)
{
    struct data *data;

    LSCHED_TRY(need_data(s, id, &data));
    LSCHED_TRY(lsched__check_output(info, "lsched_data_info", &s->error));

    const lsched_data_info ours = {.flags = data->temporary ? LSCHED_DATA_TEMPORARY : 0,
                                   .id = id,
                                   .bytes = data->bytes,
                                   .replicas = data->present_count,
                                   .readers = data->reader_count};
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_data_list(lsched *s, uint64_t *ids, size_t capacity, size_t *count)
{
    const struct id_link *link = NULL;

    LSCHED_TRY(need_id_list(s, ids, capacity, count));
    for (size_t i = 0; i < capacity && (link = lsched__ids_next(&s->books.data, link)) != NULL; i++)
        ids[i] = link->id;
    *count = s->books.data.count;
    return LSCHED_OK;
}

struct replica_list {
    lsched_replica_info *infos;
    size_t element_size, capacity, count;
};

static void list_replica(struct replica_list *list, const struct replica *replica)
{
    if (replica == NULL || list->count++ >= list->capacity)
        return;

    const lsched_replica_info ours = {.flags = replica->arriving ? LSCHED_REPLICA_ARRIVING : 0,
                                      .data = replica->data->link.id,
                                      .worker = replica->worker->link.id,
                                      .users = replica->users};
    lsched__write_element(list->infos, list->element_size, list->count - 1, &ours, sizeof ours);
}

lsched_status lsched_replica_list(lsched *s, uint64_t data, uint64_t worker,
                                  lsched_replica_info *infos, size_t element_size, size_t capacity,
                                  size_t *count)
{
    struct replica_list list = {infos, element_size, capacity, 0};
    struct worker *holder = NULL;
    struct data *item = NULL;

    LSCHED_TRY(need_list(s, infos, element_size, capacity, count, "lsched_replica_info"));
    if (data != 0)
        LSCHED_TRY(need_data(s, data, &item));
    if (worker != 0)
        LSCHED_TRY(need_worker(s, worker, &holder));

    if (item != NULL && holder != NULL) {
        list_replica(&list, replica_find(&s->books, item, holder));
    } else if (item != NULL) {
        LIST_FOR_EACH (struct replica, replica, &item->replicas, of_data)
            list_replica(&list, replica);
    } else if (holder != NULL) {
        LIST_FOR_EACH (struct replica, replica, &holder->replicas, of_worker)
            list_replica(&list, replica);
    } else {
        return REFUSE(s, LSCHED_E_INVALID, "to list replicas, name data, a worker or both");
    }
    *count = list.count;
    return LSCHED_OK;
}
