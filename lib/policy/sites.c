#include "policy/sites.h"

#include "index/task_index.h"
#include "index/worker_index.h"
#include "policy/line.h"
#include "policy/rooms.h"

/* A shadow time within this is good enough not to look for an earlier one. */
#define SOON LSCHED_HOUR

enum {
    WORKERS_COMPARED = 8
};

struct site lsched__site_on(const struct policy *policy, const struct task *task,
                            struct worker *worker)
{
    struct site site = {.worker = worker};
    struct claim claim;

    task_claim_on(policy->books, task, worker, &claim);
    site.shadow = lsched__shadow_time(policy, worker, &claim, NULL);
    if (policy->books->workers.count == 1)
        return site;
    LIST_FOR_EACH (struct attempt, attempt, &worker->attempts, on_worker)
        site.is_contested |= attempt->active && task_outranks(policy->books, attempt->task, task);
    return site;
}

struct survey {
    const struct policy *policy;
    const struct task *task;
    const struct worker *favoured; /* It wins a tie; may be NULL. */
    int64_t penalty;               /* What a contest is expected to add to the wait. */
    struct worker *workers[WORKERS_COMPARED];
    size_t count;
};

static bool add_to_survey(void *context, struct worker *worker)
{
    struct survey *survey = context;
    const struct books *books = survey->policy->books;
    struct claim claim;
    struct room potential;

    task_claim_on(books, survey->task, worker, &claim);
    potential_room(survey->policy, worker, &potential);
    if (room_fits(&potential, &claim) && !is_declined(books, survey->task, worker))
        survey->workers[survey->count++] = worker;
    return survey->count == WORKERS_COMPARED;
}

static int64_t expected_start(const struct survey *survey, const struct site *site)
{
    return site->is_contested
               ? time_after(max64(site->shadow, survey->policy->books->now), survey->penalty)
               : site->shadow;
}

static int64_t room_in_cores(const struct worker *worker)
{
    return max64(0, worker->total.of[CORES] - worker->outside.of[CORES] - worker->used.of[CORES]);
}

static bool is_better_site(const struct survey *survey, const struct site *site,
                           const struct site *best)
{
    if (expected_start(survey, site) != expected_start(survey, best))
        return expected_start(survey, site) < expected_start(survey, best);
    if (site->is_contested != best->is_contested)
        return best->is_contested;
    if (best->worker == survey->favoured)
        return false;
    if (room_in_cores(site->worker) != room_in_cores(best->worker))
        return room_in_cores(site->worker) > room_in_cores(best->worker);
    return site->worker->age < best->worker->age;
}

/* The successor of a task that fills a limit is in no line until that ends, and would then find the
 * worker reserved and have to drain another. */
static bool awaits_a_successor(const struct books *books, const struct worker *worker,
                               const struct task *task)
{
    LIST_FOR_EACH (struct attempt, attempt, &worker->attempts, on_worker) {
        if (attempt->active && peers_of(books, attempt->task) != peers_of(books, task) &&
            task_before(books, attempt->task, task) && !lsched__has_room_as_is(attempt->task, NULL))
            return true;
    }
    return false;
}

/* Reserving the worker on which it is overtaken is what stops the overtaking, and keeps the shares.
 * Another is worth it only for the one reservation, or for a wait that would be long. */
struct worker *lsched__worker_to_reserve(struct policy *policy, const struct task *task,
                                         struct site here)
{
    const struct standing_part *standing = task_part(task, PART_STANDING);
    int64_t now = policy->books->now;
    bool is_only = policy->on_workers == 0;
    bool will_do =
        !here.is_contested && (here.shadow <= time_after(now, SOON) || policy->dated == 0);

    if (policy->books->workers.count == 1 || (!is_only && will_do))
        return here.worker;

    struct survey survey = {policy, task, is_only ? NULL : here.worker,
                            .penalty = max64(PATIENCE, time_since(standing->overtaken_at, now))};
    struct site best = here;
    const struct tag *tag = lsched__index_tag(&policy->index, task);

    if (tag != NULL)
        lsched__worker_find(&policy->index,
                            &(struct worker_query){task, tag, VIEW_SOONEST,
                                                   .accepts = add_to_survey, .context = &survey});
    /* One that a task before it wants is left alone: nobody has overtaken that task there. An
     * owner that flees an intruder cannot be so polite, as the intruder's like want every worker.
     */
    for (size_t i = 0; i < survey.count && !policy->index.effort.failed; i++) {
        struct site site = lsched__site_on(policy, task, survey.workers[i]);

        if (is_better_site(&survey, &site, &best) &&
            (standing->reservation != NULL ||
             (lsched__first_in_line(policy, site.worker, task) == NULL &&
              !awaits_a_successor(policy->books, site.worker, task))))
            best = site;
    }
    return best.worker;
}

uint64_t lsched__devices_to_reserve(const struct policy *policy, const struct task *task,
                                    const struct worker *worker)
{
    int64_t milligpus = task->request[GPUS];
    int16_t share = device_share(milligpus);
    uint64_t chosen = 0;
    struct room now, then, potential;
    struct claim claim;

    if (milligpus == 0)
        return 0;
    task_claim_on(policy->books, task, worker, &claim);
    plain_room(policy, worker, &now);
    potential_room(policy, worker, &potential);
    if (lsched__shadow_time(policy, worker, &claim, &then) == LSCHED_NEVER)
        then = potential;
    for (; milligpus > 0 && now.device_count > 0; milligpus -= share) {
        uint32_t emptiest = 0;
        int most_room = -1;

        for (uint32_t d = 0; d < now.device_count; d++) {
            if ((chosen >> d & 1) == 0 && then.devices[d] >= share && now.devices[d] > most_room) {
                emptiest = d;
                most_room = now.devices[d];
            }
        }
        chosen |= UINT64_C(1) << emptiest;
    }
    return chosen;
}
