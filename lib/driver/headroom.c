/* The job of a stale attempt still uses what the scheduler counts as free, and its task may be
 * queued again. Such a job can take minutes to die on Slurm, or for ever on a hung file server, so
 * the driver cannot just wait. It goes on asking for assignments, and checks each here.
 *
 * A *pool* is anything that attempts share and could overfill: a worker, a GPU, slots, a limit,
 * and the task itself, which has room for one job. Its headroom is what the scheduler thinks is
 * free, less what dying jobs use. Say a task of 4 cores is preempted on a worker of 8 that runs
 * nothing else. The scheduler sees 8 free, and the headroom is 4. It assigns that task again, which
 * finds the pool of its own id full; then a task of 3 cores, which fits and runs.
 *
 * The pools are measured afresh for every assignment and thrown away. That is slow with many dying
 * jobs, but nothing that the host changes in between can make them wrong. */
#include "driver/headroom.h"

#include "base/wide.h"

#include <libsched/account.h>
#include <libsched/worker.h>

/* After the resources comes a count of jobs. */
enum {
    JOBS = LSCHED_MAX_RESOURCES,
    AMOUNTS
};

#define UNLIMITED INT64_MAX

enum pool_kind {
    POOL_TASK,
    POOL_WORKER,
    POOL_GPU,
    POOL_SLOTS,
    POOL_QOS,
    POOL_QOS_ACCOUNT,
    POOL_ACCOUNT /* The root's limit holds the shared resources. */
};

/* Compared as bytes, so it has no padding, and its names are filled up with zeros. */
struct pool_key {
    uint32_t kind;
    uint32_t device;
    uint64_t id;
    char qos[LSCHED_NAME_SIZE];
    char account[LSCHED_NAME_SIZE];
    char slot[LSCHED_NAME_SIZE];
};

struct pool {
    struct pool_key key;
    int64_t room[AMOUNTS];
    UT_hash_handle hh;
};

static void read_limit(int64_t *room, const lsched_limit *limit, const lsched_load *load)
{
    for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++) {
        int64_t most = lsched_resources_get(&limit->resources, r);
        if (most != 0)
            room[r] = most - lsched_resources_get(&load->used, r);
    }
    if (limit->max_running != 0 && limit->max_running < UNLIMITED)
        room[JOBS] = (int64_t)limit->max_running - (int64_t)load->running;
}

static bool read_slots(const struct headroom *headroom, const struct pool_key *key, int64_t *room)
{
    lsched_slots_info *infos;
    size_t count = 0;

    lsched_worker_list_slots(headroom->s, key->id, NULL, sizeof *infos, 0, &count);
    if (count == 0)
        return true;
    if ((infos = lsched__calloc(headroom->allocator, count, sizeof *infos)) == NULL)
        return false;
    lsched_worker_list_slots(headroom->s, key->id, infos, sizeof *infos, count, &count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(infos[i].pool, key->slot) == 0)
            room[JOBS] = (int64_t)infos[i].total - (int64_t)infos[i].used;
    }
    lsched__free(headroom->allocator, infos);
    return true;
}

/* What does not exist any more, or has none of a resource, is unlimited here: the scheduler itself
 * assigns nothing that needs it. False if memory ran out. */
static bool read_room(const struct headroom *headroom, const struct pool_key *key, int64_t *room)
{
    lsched *s = headroom->s;
    lsched_worker_info worker = {.size = sizeof worker};
    lsched_account_info account = {.size = sizeof account};
    lsched_qos_info qos = {.size = sizeof qos};

    for (size_t r = 0; r < AMOUNTS; r++)
        room[r] = UNLIMITED;
    switch ((enum pool_kind)key->kind) {
    case POOL_TASK:
        room[JOBS] = 1;
        break;
    case POOL_WORKER:
        lsched_worker_get(s, key->id, &worker);
        for (uint32_t r = 0; r < LSCHED_MAX_RESOURCES; r++) {
            if (lsched_resources_get(&worker.total, r) != 0)
                room[r] = lsched_resources_get(&worker.free, r);
        }
        break;
    case POOL_GPU:
        lsched_worker_get(s, key->id, &worker);
        room[LSCHED_RESOURCE_GPUS] = LSCHED_GPU - worker.gpu_used[key->device];
        break;
    case POOL_SLOTS:
        return read_slots(headroom, key, room);
    case POOL_QOS:
        lsched_qos_get(s, key->qos, &qos);
        read_limit(room, &qos.limit, &qos.load);
        break;
    case POOL_QOS_ACCOUNT:
        lsched_qos_get(s, key->qos, &qos);
        lsched_qos_get_account_load(s, key->qos, key->account, &account.load);
        read_limit(room, &qos.per_account, &account.load);
        break;
    case POOL_ACCOUNT:
        lsched_account_get(s, key->account, &account);
        read_limit(room, &account.limit, &account.load);
        break;
    }
    return true;
}

static int64_t need_of(const struct driver_attempt *attempt, uint32_t kind, uint32_t r)
{
    if (r == JOBS)
        return kind == POOL_WORKER && attempt->is_exclusive ? UNLIMITED : 1;

    int64_t amount = lsched_resources_get(&attempt->assignment.grant, r);
    return kind == POOL_GPU ? min64(amount, LSCHED_GPU) : amount;
}

/* Field by field, because clang-tidy's analyser loses track of a struct that is read as bytes. */
static unsigned hash_of(const struct pool_key *key)
{
    unsigned hash = (key->kind * 31U + key->device) * 31U + (unsigned)(key->id ^ key->id >> 32);

    for (const char *c = key->qos; *c != '\0'; c++)
        hash = hash * 31U + (unsigned char)*c;
    for (const char *c = key->account; *c != '\0'; c++)
        hash = hash * 31U + (unsigned char)*c;
    for (const char *c = key->slot; *c != '\0'; c++)
        hash = hash * 31U + (unsigned char)*c;
    return hash;
}

static struct pool *find_pool(const struct headroom *headroom, const struct pool_key *key)
{
    unsigned hash = hash_of(key);
    struct pool *pool;

    HASH_FIND_BYHASHVALUE(hh, headroom->pools, key, sizeof *key, hash, pool);
    return pool;
}

static struct pool *add_pool(struct headroom *headroom, const struct pool_key *key)
{
    const lsched_allocator *allocator = headroom->allocator;
    struct pool *pool = lsched__calloc(allocator, 1, sizeof *pool);

    if (pool == NULL)
        return NULL;
    pool->key = *key;
    if (read_room(headroom, key, pool->room)) {
        unsigned hash = hash_of(key);
        HASH_ADD_BYHASHVALUE(hh, headroom->pools, key, sizeof *key, hash, pool);
        if (HASH_ADDED(pool))
            return pool;
    }
    lsched__free(allocator, pool);
    return NULL;
}

typedef bool visitor(struct headroom *, const struct driver_attempt *, const struct pool_key *);

static bool subtract(struct headroom *headroom, const struct driver_attempt *attempt,
                     const struct pool_key *key)
{
    struct pool *pool = find_pool(headroom, key);

    if (pool == NULL && (pool = add_pool(headroom, key)) == NULL)
        return false;
    for (uint32_t r = 0; r < AMOUNTS; r++)
        pool->room[r] = max64(pool->room[r], 0) - need_of(attempt, key->kind, r);
    return true;
}

static bool fits(struct headroom *headroom, const struct driver_attempt *attempt,
                 const struct pool_key *key)
{
    const struct pool *pool = find_pool(headroom, key);

    for (uint32_t r = 0; pool != NULL && r < AMOUNTS; r++) {
        if (need_of(attempt, key->kind, r) > max64(pool->room[r], 0))
            return false;
    }
    return true;
}

/* A driver has one worker. If the host has replaced it, the old one's jobs are on the new one. */
static uint64_t worker_of(lsched *s, const struct driver_attempt *attempt)
{
    lsched_worker_info info = {.size = sizeof info};
    uint64_t id = attempt->assignment.worker;
    size_t count;

    if (lsched_worker_get(s, id, &info) != LSCHED_OK)
        lsched_worker_list(s, &id, 1, &count);
    return id;
}

static struct pool_key limit_key(enum pool_kind kind, const char *qos, const char *account)
{
    struct pool_key key = {.kind = kind};

    memcpy(key.qos, qos, strlen(qos));
    memcpy(key.account, account, strlen(account));
    return key;
}

/* Stops, and gives false, at the first pool for which `visit` does. */
static bool for_each_pool(struct headroom *headroom, const struct driver_attempt *attempt,
                          visitor *visit)
{
    uint64_t worker = worker_of(headroom->s, attempt);
    const struct pool_key keys[] = {{.kind = POOL_TASK, .id = attempt->assignment.task},
                                    {.kind = POOL_WORKER, .id = worker},
                                    limit_key(POOL_QOS, attempt->qos, ""),
                                    limit_key(POOL_QOS_ACCOUNT, attempt->qos, attempt->account)};

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (!visit(headroom, attempt, &keys[i]))
            return false;
    }
    for (uint32_t device = 0; device < LSCHED_MAX_GPUS; device++) {
        if ((attempt->assignment.gpu_devices >> device & 1) != 0 &&
            !visit(headroom, attempt,
                   &(struct pool_key){.kind = POOL_GPU, .id = worker, .device = device}))
            return false;
    }
    if (attempt->slot[0] != '\0') {
        struct pool_key slots = {.kind = POOL_SLOTS, .id = worker};
        memcpy(slots.slot, attempt->slot, strlen(attempt->slot));
        if (!visit(headroom, attempt, &slots))
            return false;
    }

    struct pool_key key = limit_key(POOL_ACCOUNT, "", attempt->account);
    while (visit(headroom, attempt, &key)) {
        lsched_account_info account = {.size = sizeof account};
        if (key.account[0] == '\0')
            return true;
        lsched_account_get(headroom->s, key.account, &account);
        key = limit_key(POOL_ACCOUNT, "", account.parent);
    }
    return false;
}

bool lsched__headroom_measure(struct headroom *headroom, const struct driver_attempts *attempts)
{
    const struct driver_attempt *attempt = attempts->by_token;

    *headroom = (struct headroom){.s = attempts->s, .allocator = attempts->allocator};
    for (size_t left = attempts->stale_count; left > 0; attempt = attempt->hh.next) {
        if (attempt->is_stale && !for_each_pool(headroom, attempt, subtract))
            return false;
        left -= attempt->is_stale;
    }
    return true;
}

bool lsched__headroom_admits(struct headroom *headroom, const struct driver_attempt *attempt)
{
    return headroom->pools == NULL || for_each_pool(headroom, attempt, fits);
}

void lsched__headroom_free(struct headroom *headroom)
{
    const lsched_allocator *allocator = headroom->allocator;
    struct pool *pool = headroom->pools, *next;

    HASH_CLEAR(hh, headroom->pools);
    for (; pool != NULL; pool = next) {
        next = pool->hh.next;
        lsched__free(allocator, pool);
    }
}
