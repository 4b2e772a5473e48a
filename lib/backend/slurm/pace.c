#include "backend/slurm/pace.h"

#include "base/invariant.h"

/* Even a hurried poll leaves the controller this long a rest. */
#define SHORTEST_REST_NS LSCHED_SECOND

void lsched__pace_init(struct poll_pace *pace, const struct slurm_context *context)
{
    *pace = (struct poll_pace){.context = context,
                               .rest_ns = context->options.poll_interval_ns,
                               .nudge_at_ns = LSCHED_NEVER,
                               .hurry_at_ns = LSCHED_NEVER};
}

void lsched__pace_hurry(struct poll_pace *pace, int64_t at_ns)
{
    pace->hurry_at_ns = min64(pace->hurry_at_ns, at_ns);
}

void lsched__pace_nudge(struct poll_pace *pace, int64_t at_ns)
{
    lsched__pace_quicken(pace);
    if (at_ns < pace->next_nudge_ns)
        return;
    pace->next_nudge_ns = at_ns + pace->context->options.poll_interval_ns;
    pace->nudge_at_ns = at_ns;
}

void lsched__pace_quicken(struct poll_pace *pace)
{
    pace->rest_ns = pace->context->options.poll_interval_ns;
}

void lsched__pace_want(struct poll_pace *pace, uint64_t number)
{
    if (number > pace->wanted)
        pace->wanted = number;
}

void lsched__pace_lose_contact(struct poll_pace *pace)
{
    pace->is_unreachable = true;
    pace->last_blind_ns = pace->context->now_ns;
}

int64_t lsched__pace_due(const struct poll_pace *pace)
{
    int64_t shortest = min64(SHORTEST_REST_NS, pace->context->options.poll_interval_ns);

    if (pace->begun == 0)
        return 0;
    return min64(
        pace->rest_since_ns + pace->rest_ns,
        max64(min64(pace->hurry_at_ns, pace->nudge_at_ns), pace->rest_since_ns + shortest));
}

void lsched__pace_begin(struct poll_pace *pace)
{
    pace->begun++;
    pace->begun_ns = pace->context->now_ns;
    pace->hurry_at_ns = LSCHED_NEVER;
    if (pace->nudge_at_ns <= pace->begun_ns) /* An earlier poll is of no use to whoever asked. */
        pace->nudge_at_ns = LSCHED_NEVER;
}

void lsched__pace_complete(struct poll_pace *pace, bool is_whole)
{
    ASSERT(pace->complete < pace->begun);
    pace->complete = pace->begun;
    pace->is_unreachable = false;
    if (!is_whole)
        pace->last_blind_ns = pace->context->now_ns;
}

void lsched__pace_end(struct poll_pace *pace, bool has_changed)
{
    lsched__pace_rest_from_now(pace);
    if (has_changed)
        lsched__pace_quicken(pace);
    else
        pace->rest_ns =
            min64(pace->rest_ns + pace->rest_ns / 2, pace->context->options.max_poll_interval_ns);
}

void lsched__pace_rest_from_now(struct poll_pace *pace)
{
    pace->rest_since_ns = pace->context->now_ns;
}
