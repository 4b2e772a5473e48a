/* The conventions by which rows of a log become jobs. docs/lsched-replay.md lists them. */
#include "replay.h"

#include <stdlib.h>

static struct job job_of_row(const struct swf_row *row, size_t place)
{
    int64_t estimate = row->requested_time > 0 ? row->requested_time : row->run;
    return (struct job){.number = row->job,
                        .user = row->user,
                        .group = row->group,
                        .processors = row->requested_processors > 0 ? row->requested_processors
                                                                    : row->allocated_processors,
                        .submit = row->submit,
                        .run = row->run < estimate ? row->run : estimate,
                        .estimate = estimate,
                        .row = place};
}

/* SKIP_KINDS if there is none. */
static enum skip reason_to_skip(const struct job *job, const struct policy *policy)
{
    if (job->run <= 0)
        return SKIP_NO_RUN_TIME;
    if (job->submit < 0)
        return SKIP_NO_SUBMIT_TIME;
    if (job->processors <= 0)
        return SKIP_NO_PROCESSORS;
    if (job->processors > policy->processors)
        return SKIP_ABOVE_POOL;
    if (policy->user_limit != 0 && job->processors > policy->user_limit)
        return SKIP_ABOVE_USER_LIMIT;
    return SKIP_KINDS;
}

static int by_submit_order(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return a->submit != b->submit ? compare(a->submit, b->submit)
                                  : compare((int64_t)a->row, (int64_t)b->row);
}

void choose_jobs(struct replay *replay, const struct swf_log *log)
{
    struct job *jobs = allocate(log->row_count, sizeof *jobs);
    size_t count = 0;
    bool sorted = true;
    for (size_t row = 0; row < log->row_count; row++) {
        struct job job = job_of_row(&log->rows[row], row);
        enum skip reason = reason_to_skip(&job, &replay->policy);
        if (reason != SKIP_KINDS) {
            replay->skipped[reason]++;
            continue;
        }
        sorted = sorted && (count == 0 || jobs[count - 1].submit <= job.submit);
        jobs[count++] = job;
    }
    if (!sorted)
        qsort(jobs, count, sizeof *jobs, by_submit_order);
    replay->jobs = jobs;
    replay->job_count = count;
}
