/* A plain task takes the first worker that the index shows. For any other, workers enter a contest
 * that keeps the best few. Those that are special to the task enter first: preferred ones, and the
 * holders of inputs that have few replicas. Then the index shows the rest in placement order, until
 * none that is left could win. So an input that is on every worker costs nothing to look for. */
#include "policy/placement.h"

#include "index/task_index.h"
#include "index/worker_index.h"
#include "policy/offers.h"
#include "policy/rooms.h"

enum {
    FEW_REPLICAS = 16,
    MOST_COMMON_INPUTS = 8,
    NOT_PREFERRED = LSCHED_MAX_PREFERRED + 1
};

#define NO_LEVEL INT64_MIN

enum flaw {
    STRANDS_GPUS = 1,
    INTRUDES = 2
};

/* By each field in turn, lowest first. */
struct merit {
    bool starves; /* Fill-in would give it none of something. */
    uint32_t preference;
    int64_t lacking; /* Bytes of its inputs. */
    uint32_t flaws;
    struct key key;
    struct worker *worker;
};

struct contest {
    struct policy *policy;
    const struct task *task;
    struct claim claim;
    uint32_t filled; /* The resources that fill-in could cut to nothing. */
    struct merit *best;
    size_t count, capacity;
    uint64_t summed, entered; /* Marks on workers. */

    i128 input_bytes;
    const struct data *common[MOST_COMMON_INPUTS]; /* The inputs with many replicas. */
    size_t common_count;
    size_t patience; /* Workers to take from the index before reading their replicas is cheaper. */
    struct merit ideal; /* No worker that has yet to enter is better, but by its key. */
};

static bool merit_before(const struct merit *a, const struct merit *b)
{
    if (a->starves != b->starves)
        return b->starves;
    if (a->preference != b->preference)
        return a->preference < b->preference;
    if (a->lacking != b->lacking)
        return a->lacking < b->lacking;
    return a->flaws != b->flaws ? a->flaws < b->flaws : key_before(&a->key, &b->key);
}

/* Each free GPU should keep 3/4 of its equal part of the worker's cores and memory. */
static bool strands_gpus(const struct contest *contest, const struct worker *worker,
                         const struct room *plain)
{
    i128 gpus = 4 * (i128)worker->total.of[GPUS];

    for (uint32_t r = CORES; r <= MEMORY; r++) {
        i128 each = 3 * (i128)worker->total.of[r];
        i128 extra = gpus * contest->claim.amounts.of[r] - each * contest->claim.amounts.of[GPUS];

        if (extra > 0 && extra > gpus * plain->of[r] - each * plain->milligpus)
            return true;
    }
    return false;
}

static int64_t capped_bytes(i128 bytes)
{
    return bytes < MOST_CHARGED ? (int64_t)bytes : MOST_CHARGED;
}

static int64_t lacking_on(const struct contest *contest, const struct worker *worker)
{
    i128 lacking =
        contest->input_bytes - (worker->visited == contest->summed ? worker->input_bytes : 0);

    for (size_t i = 0; i < contest->common_count; i++) {
        if (replica_find(contest->policy->books, contest->common[i], worker) != NULL)
            lacking -= contest->common[i]->bytes;
    }
    return capped_bytes(lacking);
}

static void keep_if_good(struct contest *contest, const struct merit *merit)
{
    size_t at = contest->count;

    if (at == contest->capacity && !merit_before(merit, &contest->best[--at]))
        return;
    contest->count = at + 1;
    for (; at > 0 && merit_before(merit, &contest->best[at - 1]); at--)
        contest->best[at] = contest->best[at - 1];
    contest->best[at] = *merit;
}

/* With `matches`, the index has seen to labels and times. */
static void enter(struct contest *contest, struct worker *worker, uint32_t preference, bool matches)
{
    const struct policy *policy = contest->policy;
    const struct task *task = contest->task;
    struct merit merit = {.preference = preference, .worker = worker};
    struct room seen, plain;

    if (worker == NULL || worker->visited == contest->entered)
        return;
    merit.lacking = lacking_on(contest, worker);
    worker->visited = contest->entered;
    if (task->request[CORES] > worker->total.of[CORES] - worker->used.of[CORES] &&
        task->request[CORES] > 0)
        return;
    amounts_set(&contest->claim.amounts, DISK, task->request[DISK] + merit.lacking);

    enum fit fit = lsched__fit_on(policy, task, worker, &contest->claim, &seen);
    if (fit == FITS_NOT || is_declined(policy->books, task, worker) ||
        (!matches && !lsched__task_matches(policy->books, task, worker)))
        return;

    FOR_EACH_BIT (r, contest->filled)
        merit.starves |= seen.of[r] == contest->claim.amounts.of[r];
    plain_room(policy, worker, &plain);
    merit.key = placement_key(policy, worker, &plain);
    merit.flaws = fit == FITS_BY_INTRUDING ? INTRUDES : 0;
    if (policy->placement == LSCHED_PLACEMENT_GPU_PACK && strands_gpus(contest, worker, &plain))
        merit.flaws |= STRANDS_GPUS;
    keep_if_good(contest, &merit);
}

static void enter_holders(struct contest *contest, const struct data *data)
{
    LIST_FOR_EACH (struct replica, replica, &data->replicas, of_data)
        enter(contest, replica->worker, NOT_PREFERRED, false);
}

static bool is_common(const struct contest *contest, const struct data *data)
{
    for (size_t i = 0; i < contest->common_count; i++) {
        if (contest->common[i] == data)
            return true;
    }
    return false;
}

/* Adds up on each worker its bytes of the inputs that have few replicas. Gives the bytes that every
 * worker lacks. */
static int64_t sum_inputs(struct contest *contest, struct inputs_part *inputs)
{
    i128 common_bytes = 0, nowhere = 0;

    FOR_EACH_INPUT (input, inputs) {
        const struct data *data = input->data;

        contest->input_bytes += data->bytes;
        nowhere += data->replica_count == 0 ? data->bytes : 0;
        if (data->replica_count > FEW_REPLICAS && contest->common_count < MOST_COMMON_INPUTS) {
            contest->common[contest->common_count++] = data;
            contest->patience += data->replica_count;
            common_bytes += data->bytes;
            continue;
        }
        LIST_FOR_EACH (struct replica, replica, &data->replicas, of_data) {
            struct worker *worker = replica->worker;

            worker->input_bytes =
                (worker->visited == contest->summed ? worker->input_bytes : 0) + data->bytes;
            worker->visited = contest->summed;
        }
    }
    contest->ideal.lacking = capped_bytes(contest->input_bytes - common_bytes);
    return capped_bytes(nowhere);
}

static bool is_decided(const struct contest *contest)
{
    return contest->count == contest->capacity &&
           !merit_before(&contest->ideal, &contest->best[contest->count - 1]);
}

static bool enter_from_index(void *context, struct worker *worker)
{
    struct contest *contest = context;
    struct room plain;

    enter(contest, worker, NOT_PREFERRED, true);
    if (contest->patience > 0 && --contest->patience == 0) {
        for (size_t i = 0; i < contest->common_count; i++)
            enter_holders(contest, contest->common[i]);
        contest->ideal.lacking = capped_bytes(contest->input_bytes);
    }
    plain_room(contest->policy, worker, &plain);
    contest->ideal.key = placement_key(contest->policy, worker, &plain);
    return is_decided(contest);
}

/* The highest QOS priority of an owner that the task may outrank; or NO_LEVEL. */
static int64_t highest_outranked(const struct policy *policy, const struct task *task)
{
    if (policy->binding == 0)
        return NO_LEVEL;
    if (task_priority(task) > heap_least(&peers_of(policy->books, task)->owners))
        return task_qos_priority(task);
    return task_qos_priority(task) > policy->lowest_qos_priority ? task_qos_priority(task) - 1
                                                                 : NO_LEVEL;
}

static void hold_contest(struct contest *contest)
{
    struct policy *policy = contest->policy;
    const struct task *task = contest->task;
    const struct preferred_part *preferred = task_part(task, PART_PREFERRED);
    const struct reservation *own = task_reservation(task);
    struct inputs_part *inputs = task_part(task, PART_INPUTS);
    struct worker_query query = {task, lsched__index_tag(&policy->index, task), VIEW_ROOM,
                                 .accepts = enter_from_index, .context = contest};

    contest->summed = ++policy->visit;
    contest->entered = ++policy->visit;
    contest->ideal.preference = NOT_PREFERRED;
    task_claim(task, &contest->claim);
    for (uint32_t r = MEMORY; (policy->fill_in || task->fills_in) && r <= DISK; r++) {
        if (((task->stated | task->nonzero) & BIT(r)) == 0 && policy->books->worker_total[r] != 0)
            contest->filled |= BIT(r);
    }
    if (inputs != NULL)
        query.more_disk = sum_inputs(contest, inputs);
    /* An offer is cut to the worker's `max_request`, which inputs do not count towards. */
    if (policy->disk_is_capped)
        query.more_disk = 0;

    if (own != NULL && own->kind == PROMISE)
        enter(contest, own->worker, 0, false);
    for (uint32_t i = 0; preferred != NULL && i < preferred->part.count; i++)
        enter(contest, worker_find(policy->books, preferred->workers[i]), 1 + i, false);
    if (own != NULL)
        enter(contest, own->worker, NOT_PREFERRED, false);
    if (inputs != NULL) {
        FOR_EACH_INPUT (input, inputs) {
            if (!is_common(contest, input->data))
                enter_holders(contest, input->data);
        }
    }
    if (query.tag == NULL || is_decided(contest))
        return;
    lsched__worker_find(&policy->index, &query);

    contest->ideal.flaws = INTRUDES;
    contest->ideal.key = (struct key){0};
    query.view = VIEW_RESERVED;
    query.level = highest_outranked(policy, task);
    if (query.level != NO_LEVEL && !is_decided(contest))
        lsched__worker_find(&policy->index, &query);
}

struct worker *lsched__choose_worker(struct policy *policy, const struct task *task)
{
    const uint32_t special = BIT(PART_PREFERRED) | BIT(PART_INPUTS) | BIT(PART_DECLINES);
    struct merit best;

    if ((task->part_kinds & special) == 0 && task_reservation(task) == NULL && !policy->fill_in &&
        !task->fills_in && policy->placement != LSCHED_PLACEMENT_GPU_PACK) {
        const struct tag *tag = lsched__index_tag(&policy->index, task);
        struct worker *worker =
            tag != NULL ? lsched__worker_find(&policy->index,
                                              &(struct worker_query){task, tag, .view = VIEW_ROOM})
                        : NULL;

        if (worker != NULL || highest_outranked(policy, task) == NO_LEVEL)
            return worker;
    }

    struct contest contest = {.policy = policy, .task = task, .best = &best, .capacity = 1};
    hold_contest(&contest);
    return contest.count > 0 ? best.worker : NULL;
}

bool lsched__list_workers(struct policy *policy, const struct task *task, uint64_t *ids,
                          size_t capacity, size_t *count)
{
    size_t workers = policy->books->workers.count;
    struct contest contest = {
        .policy = policy, .task = task, .capacity = capacity < workers ? capacity : workers};

    *count = 0;
    if (contest.capacity == 0)
        return true;
    contest.best =
        lsched__calloc(&policy->books->allocator, contest.capacity, sizeof *contest.best);
    if (contest.best == NULL)
        return false;
    hold_contest(&contest);
    for (; *count < contest.count; ++*count)
        ids[*count] = contest.best[*count].worker->link.id;
    lsched__free(&policy->books->allocator, contest.best);
    return true;
}
