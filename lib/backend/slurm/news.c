#include "backend/slurm/news.h"

#define SHORTEST_PAUSE_NS (50 * LSCHED_MILLISECOND)
#define LONGEST_PAUSE_NS LSCHED_SECOND

/* Announcements for jobs that we do not know may be another host's, so they are left for a while.
 */
#define SWEEP_INTERVAL_NS (30 * LSCHED_SECOND)

/* For Slurm to have heard of an end that the job has announced. */
#define COMPLETION_NS LSCHED_SECOND

/* The pause is a tenth of the time for which nothing has happened. */
int64_t lsched__news_due(const struct news *news)
{
    if (news->context->state_directory == NULL || news->jobs->followed == NULL)
        return LSCHED_NEVER;

    bool is_stirred = news->submissions != news->context->stats.submissions;
    int64_t pause_ns = is_stirred ? 0 : (news->looked_at_ns - news->stirred_at_ns) / 10;
    return news->looked_at_ns + min64(max64(pause_ns, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS);
}

/* False if it has to wait: for sbatch or sacct to answer, for the host to hear that the job was
 * submitted, or for the record to show. */
static bool act_on(struct news *news, const struct announcement *announcement)
{
    struct slurm_job *job = lsched__jobs_find(news->jobs, announcement->tag);

    if (job == NULL) /* Its start and its end may come in one look, or after a poll has ended it. */
        return lsched__jobs_has_just_ended(news->jobs, announcement->tag);
    if (!lsched__phase_traits(job->phase)->is_expected || job->lookup != LOOKUP_NONE ||
        (job->job.wait_is_untold && !job->job.started))
        return false;
    if (lsched__progress(news->progress, job,
                         &(struct testimony){.witness = WITNESS_NONE,
                                             .boots = news->progress->discovery->boots}) ==
        VERDICT_END)
        return true;
    if (announcement->is_end || announcement->run != job->history.requeued_runs)
        lsched__pace_nudge(news->pace, news->context->now_ns + COMPLETION_NS);
    return job->history.claims > announcement->run;
}

static bool take(void *context, const struct announcement *announcement)
{
    struct news *news = context;

    if (!act_on(news, announcement))
        return news->is_sweeping;
    news->stirred_at_ns = news->context->now_ns;
    return true;
}

void lsched__news_step(struct news *news)
{
    const struct slurm_context *context = news->context;

    if (lsched__news_due(news) > context->now_ns)
        return;
    if (news->submissions != context->stats.submissions || news->looked_at_ns == 0)
        news->stirred_at_ns = context->now_ns;
    if (news->looked_at_ns == 0)
        news->swept_at_ns = context->now_ns;
    news->submissions = context->stats.submissions;
    news->looked_at_ns = context->now_ns;
    news->is_sweeping = context->now_ns - news->swept_at_ns > SWEEP_INTERVAL_NS;
    if (news->is_sweeping)
        news->swept_at_ns = context->now_ns;
    lsched__announcements_take(context->state_directory, take, news);
}
