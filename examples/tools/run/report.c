#include "report.h"

#include "console.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct sentence {
    char text[2 * LSCHED_MESSAGE_SIZE];
};

static struct sentence describe(struct run *run, const struct task *task, const char *remark)
{
    const char *label = task->name != NULL ? task->name : task_read(task, &run->request)->command;
    struct sentence sentence;
    char excerpt[48];
    bool is_cut = label[copy_printable(excerpt, sizeof excerpt, label)] != '\0';

    snprintf(sentence.text, sizeof sentence.text, "line %" PRIu32 " (%s%s): %s", task->line,
             excerpt, is_cut ? "..." : "", remark);
    return sentence;
}

void report_remark(struct run *run, const struct task *task, const char *remark)
{
    say("%s", describe(run, task, remark).text);
}

void report_retry(struct run *run, const struct task *task, const char *cause)
{
    run->retries++;
    say("%s; it will run again", describe(run, task, cause).text);
}

void report_failure(struct run *run, const struct task *task, const char *cause)
{
    struct sentence sentence = describe(run, task, cause);

    if (run->fates[FATE_FAILED] < FAILURES_LISTED)
        run->failures[run->fates[FATE_FAILED]] = duplicate(sentence.text);
    set_fate(run, task, FATE_FAILED);
    say("%s", sentence.text);
}

static void add_count(struct sentence *sentence, size_t count, const char *what)
{
    size_t used = strlen(sentence->text);

    if (count > 0)
        snprintf(sentence->text + used, sizeof sentence->text - used, ", %zu %s", count, what);
}

static void add_usage(struct sentence *sentence, double seconds, const char *unit, const char *of)
{
    size_t used = strlen(sentence->text);
    bool in_hours = seconds >= 3600;

    if (seconds >= 0.05) /* Less would show as 0.0. */
        snprintf(sentence->text + used, sizeof sentence->text - used, "%s%.1f %s-%s%s",
                 used > 0 ? ", " : "", in_hours ? seconds / 3600 : seconds, unit,
                 in_hours ? "hours" : "seconds", of);
}

static void report_usage(const struct run *run)
{
    lsched_usage usage = {.size = sizeof usage};
    const lsched_tally *used = usage.used;
    struct sentence sentence = {""};

    lsched_account_get_usage(run->scheduler, NULL, &usage);
    add_usage(&sentence, lsched_tally_seconds(&used[LSCHED_RESOURCE_CORES], LSCHED_CORE), "core",
              "");
    add_usage(&sentence, lsched_tally_seconds(&used[LSCHED_RESOURCE_GPUS], LSCHED_GPU), "GPU", "");
    add_usage(&sentence, lsched_tally_seconds(&used[LSCHED_RESOURCE_MEMORY], LSCHED_GIB), "GiB",
              " of memory");
    if (sentence.text[0] != '\0')
        say("tasks held %s", sentence.text);
}

void report_summary(struct run *run)
{
    const size_t *fates = run->fates;
    struct sentence counts = {""};
    char elapsed[LSCHED_FORMAT_SIZE];

    if (run->options.quiet)
        return;
    add_count(&counts, fates[FATE_DONE_BEFORE], "done before");
    add_count(&counts, fates[FATE_FAILED], "failed");
    add_count(&counts, fates[FATE_CANCELLED], "cancelled");
    add_count(&counts, fates[FATE_SKIPPED], "skipped for a dependency");
    add_count(&counts, fates[FATE_OPEN], "unfinished");
    add_count(&counts, run->retries, run->retries == 1 ? "retry" : "retries");
    say("%zu task%s in %s: %zu succeeded%s", run->file.count, plural(run->file.count),
        lsched_format_duration(read_clock(CLOCK_MONOTONIC) - run->started_ns, elapsed,
                               sizeof elapsed),
        fates[FATE_SUCCEEDED], counts.text);
    for (size_t i = 0; i < fates[FATE_FAILED] && i < FAILURES_LISTED; i++)
        say("  failed: %s", run->failures[i]);
    if (fates[FATE_FAILED] > FAILURES_LISTED)
        say("  and %zu more", fates[FATE_FAILED] - FAILURES_LISTED);
    report_usage(run);
}
