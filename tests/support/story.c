#include "support/story.h"

enum {
    MOST_LISTED = 256,
    MOST_BLOCKERS = 16
};

lsched *open_scheduler(void **state, const lsched_options *options)
{
    lsched *s;

    close_scheduler(state);
    assert_ok(lsched_create(options, &s, NULL));
    *state = s;
    return s;
}

int close_scheduler(void **state)
{
    lsched *s = *state;

    if (s != NULL && lsched_audit(s) != LSCHED_OK)
        fail_msg("%s", lsched_last_error(s));
    lsched_destroy(s);
    *state = NULL;
    return 0;
}

void submit_copies(lsched *s, uint64_t count, const lsched_task_spec *spec)
{
    for (lsched_task_spec copy = *spec; copy.id < spec->id + count; copy.id++)
        assert_ok(lsched_task_submit(s, &copy));
}

lsched_assignment start_next(lsched *s)
{
    lsched_assignment assignment = {.size = sizeof assignment};
    lsched_status status = lsched_next(s, &assignment);

    assert_status(status, assignment.task == 0 ? LSCHED_NONE : LSCHED_OK);
    return assignment;
}

size_t start_all(lsched *s)
{
    size_t count = 0;

    while (start_next(s).task != 0)
        count++;
    return count;
}

void finish_with_disk(lsched *s, uint64_t id, int64_t disk_bytes)
{
    assert_ok(lsched_task_finished(s, id, token_of(s, id), disk_bytes));
}

void finish(lsched *s, uint64_t id)
{
    finish_with_disk(s, id, LSCHED_DISK_AS_GRANTED);
}

void retrieve(lsched *s, uint64_t id)
{
    assert_ok(lsched_task_retrieved(s, id, token_of(s, id)));
}

void finish_and_retrieve(lsched *s, uint64_t id)
{
    finish(s, id);
    retrieve(s, id);
}

void decline(lsched *s, uint64_t id, int64_t delay_ns)
{
    assert_ok(lsched_task_decline(s, id, token_of(s, id), delay_ns));
}

void at_second(lsched *s, int64_t second)
{
    assert_ok(lsched_set_time(s, SECONDS(second)));
}

lsched_event take_event(lsched *s)
{
    lsched_event event = {.size = sizeof event};
    lsched_status status = lsched_next_event(s, &event);

    assert_status(status, event.kind == 0 ? LSCHED_NONE : LSCHED_OK);
    return event;
}

lsched_task_info task_info(lsched *s, uint64_t id)
{
    lsched_task_info info = {.size = sizeof info};

    assert_ok(lsched_task_get(s, id, &info));
    return info;
}

uint64_t token_of(lsched *s, uint64_t id)
{
    return task_info(s, id).token;
}

lsched_worker_info worker_info(lsched *s, uint64_t id)
{
    lsched_worker_info info = {.size = sizeof info};

    assert_ok(lsched_worker_get(s, id, &info));
    return info;
}

lsched_account_info account_info(lsched *s, const char *name)
{
    lsched_account_info info = {.size = sizeof info};

    assert_ok(lsched_account_get(s, name, &info));
    return info;
}

lsched_qos_info qos_info(lsched *s, const char *name)
{
    lsched_qos_info info = {.size = sizeof info};

    assert_ok(lsched_qos_get(s, name, &info));
    return info;
}

lsched_usage account_usage(lsched *s, const char *name)
{
    lsched_usage usage = {.size = sizeof usage};

    assert_ok(lsched_account_get_usage(s, name, &usage));
    return usage;
}

lsched_stats stats_of(lsched *s)
{
    lsched_stats stats = {.size = sizeof stats};

    assert_ok(lsched_get_stats(s, &stats));
    return stats;
}

const char *explanation(lsched *s, uint64_t id)
{
    static char text[LSCHED_MESSAGE_SIZE];

    assert_ok(lsched_task_explain(s, id, text, sizeof text));
    return text;
}

static size_t read_blockers(lsched *s, uint64_t id, lsched_blocker blockers[MOST_BLOCKERS])
{
    size_t count;

    assert_ok(lsched_task_why(s, id, blockers, sizeof *blockers, MOST_BLOCKERS, &count));
    assert_true(count <= MOST_BLOCKERS);
    return count;
}

uint32_t reasons_of(lsched *s, uint64_t id)
{
    lsched_blocker blockers[MOST_BLOCKERS];
    uint32_t reasons = 0;

    for (size_t left = read_blockers(s, id, blockers); left > 0; left--)
        reasons |= 1u << blockers[left - 1].reason;
    return reasons;
}

size_t count_tasks(lsched *s, const lsched_task_filter *filter)
{
    size_t count;

    assert_ok(lsched_task_list(s, filter, NULL, 0, &count));
    return count;
}

/* FNV-1a. Public structs have no padding, so their bytes can be hashed as they are. */
static void mix(uint64_t *hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *hash = (*hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
}

/* Mixes in what a call of the form `list(..., infos, element_size, capacity, count)` gives. */
#define MIX_LIST(hash, type, list, ...)                                                            \
    do {                                                                                           \
        type infos[MOST_LISTED];                                                                   \
        size_t listed;                                                                             \
        assert_ok(list(__VA_ARGS__, infos, sizeof *infos, MOST_LISTED, &listed));                  \
        assert_true(listed <= MOST_LISTED);                                                        \
        mix(hash, infos, listed * sizeof *infos);                                                  \
    } while (0)

static void mix_data(uint64_t *hash, lsched *s)
{
    uint64_t ids[MOST_LISTED], sum = 0; /* They come in no order. */
    size_t count;

    assert_ok(lsched_data_list(s, ids, MOST_LISTED, &count));
    assert_true(count <= MOST_LISTED);
    for (size_t i = 0; i < count; i++) {
        lsched_data_info info = {.size = sizeof info};
        uint64_t own = 1;
        assert_ok(lsched_data_get(s, ids[i], &info));
        mix(&own, &info, sizeof info);
        sum += own;
    }
    mix(hash, &sum, sizeof sum);
}

static void mix_tasks_and_workers(uint64_t *hash, lsched *s)
{
    uint64_t ids[MOST_LISTED];
    size_t count;

    assert_ok(lsched_task_list(s, NULL, ids, MOST_LISTED, &count));
    assert_true(count <= MOST_LISTED);
    for (size_t i = 0; i < count; i++) {
        lsched_task_info info = task_info(s, ids[i]);
        lsched_blocker blockers[MOST_BLOCKERS];
        mix(hash, &info, sizeof info);
        for (size_t left = read_blockers(s, ids[i], blockers); left > 0; left--)
            mix(hash, blockers[left - 1].text, strlen(blockers[left - 1].text));
    }
    assert_ok(lsched_worker_list(s, ids, MOST_LISTED, &count));
    assert_true(count <= MOST_LISTED);
    for (size_t i = 0; i < count; i++) {
        lsched_worker_info info = worker_info(s, ids[i]);
        mix(hash, &info, sizeof info);
        MIX_LIST(hash, lsched_replica_info, lsched_replica_list, s, 0, ids[i]);
        MIX_LIST(hash, lsched_slots_info, lsched_worker_list_slots, s, ids[i]);
        MIX_LIST(hash, lsched_pause_info, lsched_worker_list_pauses, s, ids[i]);
    }
}

static void mix_policy(uint64_t *hash, lsched *s)
{
    lsched_account_info accounts[MOST_LISTED];
    lsched_qos_info qoses[MOST_LISTED];
    size_t count;

    assert_ok(lsched_account_list(s, accounts, sizeof *accounts, MOST_LISTED, &count));
    assert_true(count <= MOST_LISTED);
    for (size_t i = 0; i < count; i++) {
        lsched_usage usage = account_usage(s, accounts[i].name);
        mix(hash, &accounts[i], sizeof *accounts);
        mix(hash, &usage, sizeof usage);
    }
    assert_ok(lsched_qos_list(s, qoses, sizeof *qoses, MOST_LISTED, &count));
    assert_true(count <= MOST_LISTED);
    mix(hash, qoses, count * sizeof *qoses);
    for (uint32_t r = 0; lsched_resource_name(s, r) != NULL; r++)
        mix(hash, lsched_resource_name(s, r), strlen(lsched_resource_name(s, r)));
}

uint64_t fingerprint(lsched *s)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    lsched_stats stats = stats_of(s);

    stats.evaluations = stats.index_visits = 0;
    mix(&hash, &stats, sizeof stats);
    mix_tasks_and_workers(&hash, s);
    mix_policy(&hash, s);
    mix_data(&hash, s);
    MIX_LIST(&hash, lsched_category_info, lsched_category_list, s);
    return hash;
}
