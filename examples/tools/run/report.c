#include "report.h"

#include "advice.h"
#include "console.h"
#include "flight.h"
#include "stages.h"
#include "stop.h"
#include "words.h"

#include <stdio.h>
#include <string.h>

struct sentence {
    char text[2 * LSCHED_MESSAGE_SIZE + 2 * PATH_MAX];
};

void report_remark(struct run *run, const struct task *task, const char *remark)
{
    say("%s: %s", title_of(run, task).text, remark);
}

static struct sentence describe(struct run *run, const struct task *task, const char *remark,
                                const char *sequel, const struct output_files *files)
{
    const char *out = shorten_path(files->out.text, run->origin.text);
    const char *err = shorten_path(files->err.text, run->origin.text);
    struct sentence sentence;

    snprintf(sentence.text, sizeof sentence.text, "%.200s: %.600s%.100s%s%s%s%s",
             title_of(run, task).text, remark, sequel, *out || *err ? "; see " : "", err,
             *out && *err ? " and " : "", out);
    return sentence;
}

void report_retry(struct run *run, const struct attempt *attempt, const struct output_files *files)
{
    int64_t memory = state_of(run, attempt->task)->more_memory;
    char sequel[80] = "; it will run again", size[LSCHED_FORMAT_SIZE];

    if (memory > attempt->assignment.grant.memory_bytes)
        snprintf(sequel, sizeof sequel, "; it will run again with %s of memory",
                 lsched_format_size(memory, size, sizeof size));
    run->retries++;
    say("%s", describe(run, attempt->task, attempt->end.message, sequel, files).text);
}

void report_failure(struct run *run, const struct attempt *attempt,
                    const struct output_files *files)
{
    struct sentence sentence = describe(run, attempt->task, attempt->end.message, "", files);

    if (run->fates[FATE_FAILED] <= FAILURES_LISTED)
        run->failures[run->fates[FATE_FAILED] - 1] = duplicate(sentence.text);
    say("%s", sentence.text);
}

void report_running(struct run *run)
{
    int64_t now_ns = read_clock(CLOCK_REALTIME);
    size_t count = run->phases[PHASE_RUNNING];

    say("%zu task%s running, %zu of %zu done", count, plural(count),
        run->file.count - run->fates[FATE_OPEN], run->file.count);
    for (size_t i = 0; i < run->file.count; i++) {
        const struct flight *flight = run->states[i].flight;
        if (flight != NULL && flight->phase == PHASE_RUNNING)
            say("  %s: for %s%s%s", title_of(run, &run->file.tasks[i]).text,
                describe_age(now_ns - flight->started_ns).text, flight->node[0] ? " on " : "",
                flight->node);
    }
}

void report_stuck(struct run *run)
{
    if (run->draining || run->stopping || run->is_broken || must_leave(run))
        return;
    for (size_t i = 0; i < run->file.count && run->fates[FATE_OPEN] > 0; i++) {
        const struct task *task = &run->file.tasks[i];
        char why[LSCHED_MESSAGE_SIZE];
        if (run->states[i].fate == FATE_OPEN && stages_is_ready(run, task) &&
            lsched_task_explain(run->scheduler, id_of(run, task), why, sizeof why) == LSCHED_OK) {
            say("%s cannot start: %s", title_of(run, task).text, why);
            return;
        }
    }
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
    struct sentence sentence = {""};

    add_usage(&sentence, run->held[LSCHED_RESOURCE_CORES] / LSCHED_CORE, "core", "");
    add_usage(&sentence, run->held[LSCHED_RESOURCE_GPUS] / LSCHED_GPU, "GPU", "");
    add_usage(&sentence, run->held[LSCHED_RESOURCE_MEMORY] / LSCHED_GIB, "GiB", " of memory");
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
    add_count(&counts, fates[FATE_NOT_NEEDED], "not needed");
    add_count(&counts, fates[FATE_OPEN], "unfinished");
    add_count(&counts, run->retries, run->retries == 1 ? "retry" : "retries");
    say("%zu task%s in %s: %zu succeeded%s", run->file.count, plural(run->file.count),
        lsched_format_duration(read_clock(CLOCK_MONOTONIC) - run->started_ns, elapsed,
                               sizeof elapsed),
        fates[FATE_SUCCEEDED], counts.text);
    for (size_t i = 0; i < fates[FATE_FAILED] && i < FAILURES_LISTED; i++)
        say("  failed: %s", run->failures[i]);
    if (fates[FATE_FAILED] > FAILURES_LISTED && run->log != NULL)
        say("  and %zu more; see lsched-run --status %s", fates[FATE_FAILED] - FAILURES_LISTED,
            run->options.log);
    else if (fates[FATE_FAILED] > FAILURES_LISTED)
        say("  and %zu more", fates[FATE_FAILED] - FAILURES_LISTED);
    advice_report(run);
    report_usage(run);
}
