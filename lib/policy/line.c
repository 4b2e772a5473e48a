#include "policy/line.h"

#include "index/search.h"

static bool is_in_line(void *context, struct task *task)
{
    const struct line *line = context;
    const struct books *books = line->policy->books;

    if (line->owner != NULL && !task_outranks(books, task, line->owner))
        return false;
    if ((task->parked || task_has(task, PART_INPUTS) || task_has(task, PART_DECLINES) ||
         line->worker->max_request.stated != 0) &&
        (!line_room_fits(line, task) || !is_welcome(books, task, line->worker)))
        return false;
    return !task->parked || lsched__has_room_as_is(task, NULL);
}

struct task *lsched__line_first(struct line *line, const struct account *within)
{
    struct policy *policy = line->policy;
    const struct task *owner = line->owner;
    struct search search = {&policy->index, (struct task *)line->starting,
                            owner != NULL ? task_qos_priority(owner) : ANY_PRIORITY, is_in_line,
                            line};

    if (search.above_priority < policy->highest_qos_priority)
        lsched__search_worker(&search, line->worker, &line->room, within);
    if (owner != NULL && search.best == line->starting && owner_has_rivals(policy, owner)) {
        const struct account *peers = peers_of(policy->books, owner);
        struct search among_peers = search;

        among_peers.best = (struct task *)owner;
        among_peers.above_priority--;
        if (policy->books->fair_share && within != NULL &&
            !lsched__account_is_within(peers, within))
            return NULL;
        lsched__search_worker(&among_peers, line->worker, &line->room,
                              policy->books->fair_share ? peers : within);
        if (among_peers.best != owner && task_before(policy->books, among_peers.best, search.best))
            search.best = among_peers.best;
    }
    return search.best != line->starting ? search.best : NULL;
}

struct task *lsched__first_in_line(struct policy *policy, struct worker *worker,
                                   const struct task *task)
{
    struct line line = {.policy = policy, .starting = task, .worker = worker};

    potential_room(policy, worker, &line.room);
    return worker_is_open(worker) ? lsched__line_first(&line, NULL) : NULL;
}

void lsched__line_cut_to_offer(struct line *line)
{
    const struct books *books = line->policy->books;
    const struct task *starting = line->starting;
    struct holdings held = line->worker->used;
    struct room takeable;

    held.of[DISK] -= line->worker->unretrieved_disk;
    LIST_FOR_EACH (struct attempt, attempt, &line->worker->attempts, on_worker) {
        if (attempt->overtook)
            holdings_change(&held, &attempt->charged, true, -1);
    }
    lsched__room_beside(books, line->worker, &held, &takeable);
    for (uint32_t r = 0; r < books->catalog.count; r++) {
        if ((starting->nonzero & BIT(r)) == 0)
            line->room.of[r] = min64(line->room.of[r], takeable.of[r]);
    }
}
