/* The four outputs: a summary, a table of users, the starts, and CSV. */
#include "replay.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A shorter job counts as this long, or one-second jobs would swamp the mean slowdown. */
#define SLOWDOWN_BOUND 10

struct totals {
    size_t jobs;
    int64_t longest_wait, last_end;
    double mean_wait, mean_slowdown, processor_seconds;
};

static int64_t wait_of(const struct job *job)
{
    return job->start - job->submit;
}

static int64_t end_of(const struct job *job)
{
    return job->start + job->run;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static double bounded_slowdown(const struct job *job)
{
    double slowdown = (double)(wait_of(job) + job->run) / (double)larger(job->run, SLOWDOWN_BOUND);
    return slowdown > 1 ? slowdown : 1;
}

static struct totals add_up(const struct job *jobs, size_t count)
{
    struct totals totals = {.jobs = count};
    double waits = 0, slowdowns = 0;
    for (const struct job *job = jobs; job < jobs + count; job++) {
        waits += (double)wait_of(job);
        slowdowns += bounded_slowdown(job);
        totals.longest_wait = larger(totals.longest_wait, wait_of(job));
        totals.last_end = larger(totals.last_end, end_of(job));
        totals.processor_seconds += (double)(job->processors * job->run);
    }
    totals.mean_wait = ratio(waits, (double)count);
    totals.mean_slowdown = ratio(slowdowns, (double)count);
    return totals;
}

static void print_skipped(const struct replay *replay)
{
    static const char *const reasons[SKIP_KINDS] = {
        [SKIP_NO_RUN_TIME] = "no run time",
        [SKIP_NO_SUBMIT_TIME] = "no submit time",
        [SKIP_NO_PROCESSORS] = "no processors",
        [SKIP_ABOVE_POOL] = "more processors than the pool",
        [SKIP_ABOVE_USER_LIMIT] = "more processors than the user limit",
    };
    size_t skipped = 0;
    for (int reason = 0; reason < SKIP_KINDS; reason++)
        skipped += replay->skipped[reason];
    printf("jobs skipped: %zu\n", skipped);
    for (int reason = 0; reason < SKIP_KINDS; reason++)
        if (replay->skipped[reason] > 0)
            printf("  %s: %zu\n", reasons[reason], replay->skipped[reason]);
}

void print_summary(const struct replay *replay)
{
    struct totals totals = add_up(replay->jobs, replay->job_count);
    int64_t span = totals.jobs > 0 ? totals.last_end - replay->jobs[0].submit : 0;

    printf("processors: %" PRId64 "\n", replay->policy.processors);
    printf("jobs replayed: %zu\n", totals.jobs);
    print_skipped(replay);
    printf("mean wait: %.3f s\n", totals.mean_wait);
    printf("longest wait: %" PRId64 " s\n", totals.longest_wait);
    printf("mean bounded slowdown: %.6f\n", totals.mean_slowdown);
    printf("processor-seconds: %.0f\n", replay->processor_seconds);
    printf("utilisation: %.2f%%\n",
           100 * ratio(replay->processor_seconds, (double)(span * replay->policy.processors)));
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

static int64_t peak_processors(const struct job *jobs, size_t count)
{
    struct change *changes = allocate(2 * count, sizeof *changes);
    for (size_t i = 0; i < count; i++) {
        changes[2 * i] = (struct change){jobs[i].start, jobs[i].processors};
        changes[2 * i + 1] = (struct change){end_of(&jobs[i]), -jobs[i].processors};
    }
    qsort(changes, 2 * count, sizeof *changes, by_time);

    int64_t held = 0, peak = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        held += changes[i].processors;
        peak = larger(peak, held);
    }
    free(changes);
    return peak;
}

static int by_user(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return a->user != b->user ? compare(a->user, b->user)
                              : compare((int64_t)a->row, (int64_t)b->row);
}

static void print_user(const struct replay *replay, const struct job *jobs, size_t count)
{
    struct totals totals = add_up(jobs, count);
    printf("%8" PRId64 " %8zu %12.1f %12" PRId64 " %10.2f %10" PRId64 " %17.0f %6.2f%%\n",
           jobs->user, totals.jobs, totals.mean_wait, totals.longest_wait, totals.mean_slowdown,
           peak_processors(jobs, count), totals.processor_seconds,
           100 * ratio(totals.processor_seconds, replay->processor_seconds));
}

void print_users(const struct replay *replay)
{
    size_t count = replay->job_count;
    struct job *jobs = allocate(count, sizeof *jobs);
    memcpy(jobs, replay->jobs, count * sizeof *jobs);
    qsort(jobs, count, sizeof *jobs, by_user);

    printf("\n%8s %8s %12s %12s %10s %10s %17s %7s\n", "user", "jobs", "mean_wait", "longest_wait",
           "slowdown", "peak_procs", "processor_seconds", "share");
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && jobs[end].user == jobs[first].user)
            end++;
        print_user(replay, jobs + first, end - first);
    }
    free(jobs);
}

void print_starts(const struct replay *replay)
{
    for (const struct job *job = replay->jobs; job < replay->jobs + replay->job_count; job++)
        printf("%" PRId64 " %" PRId64 "\n", job->number, job->start);
}

void print_csv(const struct replay *replay, FILE *file)
{
    fputs("job,user,group,processors,submit,start,end,wait,run,estimate,bounded_slowdown\n", file);
    for (const struct job *job = replay->jobs; job < replay->jobs + replay->job_count; job++) {
        const int64_t columns[] = {job->number, job->user,    job->group,  job->processors,
                                   job->submit, job->start,   end_of(job), wait_of(job),
                                   job->run,    job->estimate};
        for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
            fprintf(file, "%" PRId64 ",", columns[i]);
        fprintf(file, "%.6f\n", bounded_slowdown(job));
    }
}
