/* Compares data and its replicas. */
#include "model/world.h"

static size_t count_users(const struct data *data, const struct worker *worker)
{
    size_t count = 0;

    EACH_ON(worker->tasks, task)
    count += task->attempt.replicas >> data->index & 1;
    return count;
}

void compare_replicas_on(struct world *w, const struct worker *worker)
{
    lsched_replica_info infos[MOST_DATA];
    size_t count = 0, expected_count = 0;
    uint64_t last_use = 0;

    expect_ok(w, lsched_replica_list(w->s, 0, worker->id, infos, sizeof *infos, MOST_DATA, &count));
    EACH_DATA(w->ref, data)
    expected_count += worker->replicas[data->index].state != ABSENT;
    expect_equal(w, "the number of replicas on worker", worker->id, (int64_t)count,
                 (int64_t)expected_count);

    for (const lsched_replica_info *info = infos; info < infos + count; info++) {
        const struct data *data = find_data(w->ref, info->data);
        const struct replica *replica = data == NULL ? NULL : &worker->replicas[data->index];

        if (replica == NULL || replica->state == ABSENT || replica->last_use < last_use)
            disagree(w, "the replica of %" PRIu64 " on worker %" PRIu64 " is out of place",
                     info->data, worker->id);
        EXPECT(data->id, info->flags, replica->state == ARRIVING ? LSCHED_REPLICA_ARRIVING : 0);
        EXPECT(data->id, info->users, count_users(data, worker));
        last_use = replica->last_use;
    }
}

void compare_data(struct world *w)
{
    size_t count = 0, expected_count = 0;

    EACH_DATA(w->ref, data)
    {
        lsched_data_info info = {.size = sizeof info};

        expect_ok(w, lsched_data_get(w->s, data->id, &info));
        EXPECT(data->id, info.flags, data->temporary ? LSCHED_DATA_TEMPORARY : 0);
        EXPECT(data->id, info.bytes, data->bytes);
        EXPECT(data->id, info.replicas, data->present);
        EXPECT(data->id, info.readers, count_readers(w->ref, data));
        expected_count++;
    }
    expect_ok(w, lsched_data_list(w->s, NULL, 0, &count));
    EXPECT(0, count, expected_count);
}
