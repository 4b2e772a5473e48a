/* lsched-run: runs a file of commands under resource and QOS limits, here or on Slurm. */
#include "bundle/bundle.h"
#include "bundle/runner.h"
#include "console.h"
#include "execute.h"
#include "input.h"
#include "log.h"
#include "memory.h"
#include "mover.h"
#include "plan.h"
#include "report.h"
#include "resume.h"
#include "setup.h"
#include "signals.h"
#include "stages.h"
#include "status/snapshot.h"
#include "status/status.h"
#include "timeline.h"
#include "workspace.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static enum exit_status print_about(const struct options *options)
{
    if (options->help)
        print_help();
    else
        printf("lsched-run %s\n", lsched_version_string());
    if (fflush(stdout) == 0)
        return EXIT_ALL_SUCCEEDED;
    say("cannot write to standard output: %s", strerror(errno));
    return EXIT_NOT_ALL_SUCCEEDED;
}

static bool prepare(struct run *run)
{
    if (!run->options.dry_run && !signals_catch())
        return fail("cannot catch signals: %s", strerror(errno));
    if (!log_open(run) || !set_up_surroundings(run) || !workspace_open(run))
        return false;
    stages_begin(run, true);
    return set_up_scheduling(run) && bundles_open(run) && plan_submit(run);
}

static enum exit_status run_tasks(struct run *run)
{
    if (!prepare(run))
        return EXIT_BAD_CALL;
    if (run->options.dry_run)
        return plan_print(run) ? EXIT_ALL_SUCCEEDED : EXIT_NOT_ALL_SUCCEEDED;
    if (!timeline_open(run) || !log_begin(run))
        return EXIT_BAD_CALL;
    if (!resume_cancel_unwanted(run))
        return EXIT_NOT_ALL_SUCCEEDED;

    if (run->options.scratch != NULL)
        run->mover = mover_create();
    run->started_ns = read_clock(CLOCK_MONOTONIC);
    snapshot_begin(run);
    execute(run);
    snapshot_end(run);
    report_summary(run);

    size_t good =
        run->fates[FATE_SUCCEEDED] + run->fates[FATE_DONE_BEFORE] + run->fates[FATE_NOT_NEEDED];
    return good == run->file.count && !run->is_broken ? EXIT_ALL_SUCCEEDED : EXIT_NOT_ALL_SUCCEEDED;
}

/* The log goes last, as its lock guards the workspace too. */
static bool finish(struct run *run)
{
    lsched_driver_destroy(run->driver);
    lsched_backend_destroy(run->backend);
    lsched_backend_destroy(run->helpers);
    lsched_destroy(run->scheduler);
    mover_destroy(run->mover);
    bundles_destroy(run->bundles);
    stages_destroy(run->stages);
    memory_forget_log(run);
    free(run->advice);
    workspace_close(run);

    bool timeline_is_whole = timeline_close(run), log_is_whole = log_close(run);
    for (size_t i = 0; i < FAILURES_LISTED; i++)
        free(run->failures[i]);
    task_file_free(&run->file);
    free(run->states);
    free(run->nodes);
    free(run->options.qoses);
    return timeline_is_whole && log_is_whole;
}

int main(int argc, char **argv)
{
    static struct run run;
    enum exit_status status = EXIT_BAD_CALL;
    char *bytes = NULL;

    console_open();
    signal(SIGCHLD, SIG_DFL); /* If our parent ignores it, each task would need a monitor. */
    if (argc == 3 && strcmp(argv[1], RUNNER_OPTION) == 0)
        return run_bundle(argv[2]);
    if (options_parse(&run.options, argc, argv)) {
        if (run.options.help || run.options.version)
            status = print_about(&run.options);
        else if (run.options.status != NULL)
            status = show_status(&run.options);
        else if (read_tasks(&run, &bytes))
            status = run_tasks(&run);
    }
    if (!finish(&run) && status == EXIT_ALL_SUCCEEDED)
        status = EXIT_NOT_ALL_SUCCEEDED;
    free(bytes);
    return (int)status;
}
