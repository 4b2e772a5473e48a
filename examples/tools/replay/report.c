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

/* Room to spell a number that has no name. */
struct label {
    char digits[24];
};

static const char *label(struct label *label, int64_t number, const char *name)
{
    if (name == NULL)
        snprintf(label->digits, sizeof label->digits, "%" PRId64, number);
    return name != NULL ? name : label->digits;
}

static const char *job_label(const struct replay *replay, const struct job *job, struct label *out)
{
    return label(out, job->number, replay->is_sacct ? replay->names.text + job->number : NULL);
}

static const char *user_label(const struct replay *replay, const struct job *job, struct label *out)
{
    return label(out, job->user, replay->is_sacct ? replay->names.users[job->user] : NULL);
}

static const char *group_label(const struct replay *replay, const struct job *job,
                               struct label *out)
{
    return label(out, job->group, replay->is_sacct ? replay->names.groups[job->group] : NULL);
}

static int64_t wait_of(const struct job *job)
{
    return job->start - job->submit;
}

/* A start can precede its submit on a clock that was set back. */
static int64_t recorded_wait_of(const struct job *job)
{
    return job->recorded_start > job->submit ? job->recorded_start - job->submit : 0;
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

static double bounded_slowdown(const struct job *job, int64_t wait)
{
    double slowdown = (double)(wait + job->run) / (double)larger(job->run, SLOWDOWN_BOUND);
    return slowdown > 1 ? slowdown : 1;
}

static struct totals add_up(const struct job *jobs, size_t count,
                            int64_t (*wait)(const struct job *))
{
    struct totals totals = {.jobs = count};
    double waits = 0, slowdowns = 0;
    for (const struct job *job = jobs; job < jobs + count; job++) {
        waits += (double)wait(job);
        slowdowns += bounded_slowdown(job, wait(job));
        totals.longest_wait = larger(totals.longest_wait, wait(job));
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
        [SKIP_STEP] = "steps of jobs",
        [SKIP_NEVER_RAN] = "never ran",
        [SKIP_NOT_ENDED] = "still running",
        [SKIP_REPEATED] = "listed twice",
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

static void print_recorded(const struct replay *replay)
{
    struct totals totals = add_up(replay->jobs, replay->job_count, recorded_wait_of);
    printf("recorded mean wait: %.3f s\n", totals.mean_wait);
    printf("recorded longest wait: %" PRId64 " s\n", totals.longest_wait);
    printf("recorded mean bounded slowdown: %.6f\n", totals.mean_slowdown);
}

void print_summary(const struct replay *replay)
{
    struct totals totals = add_up(replay->jobs, replay->job_count, wait_of);
    int64_t span = totals.jobs > 0 ? totals.last_end - replay->jobs[0].submit : 0;

    printf("processors: %" PRId64 "%s\n", replay->policy.processors,
           replay->pool_is_recorded_peak ? " (the most in use at once; see --procs)" : "");
    printf("jobs replayed: %zu\n", totals.jobs);
    if (replay->is_sacct && replay->without_time_limit > 0)
        printf("  with no time limit, so planned by their run time: %zu\n",
               replay->without_time_limit);
    print_skipped(replay);
    printf("mean wait: %.3f s\n", totals.mean_wait);
    printf("longest wait: %" PRId64 " s\n", totals.longest_wait);
    printf("mean bounded slowdown: %.6f\n", totals.mean_slowdown);
    printf("processor-seconds: %.0f\n", replay->processor_seconds);
    printf("utilisation: %.2f%%\n",
           100 * ratio(replay->processor_seconds, (double)(span * replay->policy.processors)));
    if (replay->is_sacct)
        print_recorded(replay);
}

static int by_user(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return a->user != b->user ? compare(a->user, b->user)
                              : compare((int64_t)a->row, (int64_t)b->row);
}

static void print_user(const struct replay *replay, const struct job *jobs, size_t count, int width)
{
    struct totals totals = add_up(jobs, count, wait_of);
    struct label user;
    printf("%*s %8zu %12.1f %12" PRId64 " %10.2f %10" PRId64 " %17.0f %6.2f%%", width,
           user_label(replay, jobs, &user), totals.jobs, totals.mean_wait, totals.longest_wait,
           totals.mean_slowdown, peak_processors(jobs, count, false), totals.processor_seconds,
           100 * ratio(totals.processor_seconds, replay->processor_seconds));
    if (replay->is_sacct)
        printf(" %18.1f", add_up(jobs, count, recorded_wait_of).mean_wait);
    putchar('\n');
}

void print_users(const struct replay *replay)
{
    size_t count = replay->job_count;
    struct job *jobs = allocate(count, sizeof *jobs);
    memcpy(jobs, replay->jobs, count * sizeof *jobs);
    qsort(jobs, count, sizeof *jobs, by_user);

    int width = 8;
    for (size_t i = 0; replay->is_sacct && i < count; i++)
        width = (int)larger(width, (int64_t)strlen(replay->names.users[jobs[i].user]));
    printf("\n%*s %8s %12s %12s %10s %10s %17s %7s%s\n", width, "user", "jobs", "mean_wait",
           "longest_wait", "slowdown", "peak_procs", "processor_seconds", "share",
           replay->is_sacct ? " recorded_mean_wait" : "");
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && jobs[end].user == jobs[first].user)
            end++;
        print_user(replay, jobs + first, end - first, width);
    }
    free(jobs);
}

void print_starts(const struct replay *replay)
{
    struct label id;
    for (const struct job *job = replay->jobs; job < replay->jobs + replay->job_count; job++)
        printf("%s %" PRId64 "\n", job_label(replay, job, &id), job->start);
}

/* A spreadsheet would run a name that starts like a formula, unless an apostrophe precedes it. */
static void print_cell(const struct replay *replay, const char *text, FILE *file)
{
    bool is_formula = replay->is_sacct && strspn(text, "=+-@") > 0;
    if (!is_formula && strpbrk(text, ",\"") == NULL) {
        fprintf(file, "%s,", text);
        return;
    }
    fputs(is_formula ? "\"'" : "\"", file);
    for (; *text != '\0'; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputs("\",", file);
}

void print_csv(const struct replay *replay, FILE *file)
{
    fputs("job,user,group,processors,submit,start,end,wait,run,estimate,bounded_slowdown", file);
    fputs(replay->is_sacct ? ",recorded_wait\n" : "\n", file);
    for (const struct job *job = replay->jobs; job < replay->jobs + replay->job_count; job++) {
        struct label text;
        print_cell(replay, job_label(replay, job, &text), file);
        print_cell(replay, user_label(replay, job, &text), file);
        print_cell(replay, group_label(replay, job, &text), file);
        const int64_t columns[] = {job->processors, job->submit, job->start,   end_of(job),
                                   wait_of(job),    job->run,    job->estimate};
        for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
            fprintf(file, "%" PRId64 ",", columns[i]);
        fprintf(file, "%.6f", bounded_slowdown(job, wait_of(job)));
        if (replay->is_sacct)
            fprintf(file, ",%" PRId64, recorded_wait_of(job));
        fputc('\n', file);
    }
}
