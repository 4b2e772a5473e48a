/* The conventions by which rows of a log become jobs. docs/lsched-replay.md lists them. */
#include "replay.h"

#include <stdlib.h>
#include <string.h>

static struct job job_of_row(const struct row *row, size_t place)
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
                        .recorded_start = row->recorded_start,
                        .recorded_end = row->recorded_start + row->run,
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
    if (policy->processors != 0 && job->processors > policy->processors)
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

struct change {
    int64_t time, processors;
};

/* Within a second, ends come before starts. */
static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->time != b->time ? compare(a->time, b->time) : compare(a->processors, b->processors);
}

int64_t peak_processors(const struct job *jobs, size_t count, bool as_recorded)
{
    struct change *changes = allocate(2 * count, sizeof *changes);
    for (size_t i = 0; i < count; i++) {
        int64_t start = as_recorded ? jobs[i].recorded_start : jobs[i].start;
        int64_t end = as_recorded ? jobs[i].recorded_end : start + jobs[i].run;
        changes[2 * i] = (struct change){start, jobs[i].processors};
        changes[2 * i + 1] = (struct change){end, -jobs[i].processors};
    }
    qsort(changes, 2 * count, sizeof *changes, by_time);

    int64_t held = 0, peak = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        held += changes[i].processors;
        peak = held > peak ? held : peak;
    }
    free(changes);
    return peak;
}

/* sacct does not say how large the cluster is. A busy one is about as large as its peak. */
static int64_t recorded_peak(const struct rows *rows)
{
    const struct policy unlimited = {0};
    struct job *jobs = allocate(rows->count, sizeof *jobs);
    size_t count = 0;
    for (size_t row = 0; row < rows->count; row++) {
        jobs[count] = job_of_row(&rows->all[row], row);
        count += reason_to_skip(&jobs[count], &unlimited) == SKIP_KINDS;
    }
    int64_t peak = peak_processors(jobs, count, true);
    free(jobs);
    if (peak > LOG_MAX_PROCESSORS)
        die("the log has more than %d processors in use at once", LOG_MAX_PROCESSORS);
    return peak;
}

void choose_jobs(struct replay *replay, const struct rows *rows)
{
    replay->pool_is_recorded_peak = replay->policy.processors == 0;
    if (replay->pool_is_recorded_peak)
        replay->policy.processors = recorded_peak(rows);

    struct job *jobs = allocate(rows->count, sizeof *jobs);
    size_t count = 0;
    bool sorted = true;
    memcpy(replay->skipped, rows->skipped, sizeof replay->skipped);
    for (size_t row = 0; row < rows->count; row++) {
        struct job job = job_of_row(&rows->all[row], row);
        enum skip reason = reason_to_skip(&job, &replay->policy);
        if (reason != SKIP_KINDS) {
            replay->skipped[reason]++;
            continue;
        }
        sorted = sorted && (count == 0 || jobs[count - 1].submit <= job.submit);
        replay->without_time_limit += rows->all[row].requested_time <= 0;
        jobs[count++] = job;
    }
    if (!sorted)
        qsort(jobs, count, sizeof *jobs, by_submit_order);
    replay->jobs = jobs;
    replay->job_count = count;
}
