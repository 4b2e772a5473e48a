#include "bundle/packing.h"

#include "bundle/folder.h"
#include "bundle/runner.h"
#include "console.h"
#include "job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define USUAL_GRACE_NS (5 * LSCHED_SECOND) /* The local backend's. */

/* An adopted bundle keeps the runner that it was written for. */
static struct path runner_path(const struct run *run)
{
    return path_of("%s/lsched-run-%s", run->workspace.text, lsched_version_string());
}

bool packing_install_runner(const struct run *run)
{
    struct path path = runner_path(run), draft = path_of("%s.new", path.text);
    size_t length;

    if (access(path.text, X_OK) == 0)
        return true;

    char *program = read_file("/proc/self/exe", &length);
    FILE *copy = program != NULL ? fopen(draft.text, "we") : NULL;
    if (copy != NULL) {
        fwrite(program, 1, length, copy);
        fchmod(fileno(copy), 0700);
    }

    bool ok = (copy != NULL && publish_file(copy, draft.text, path.text) &&
               access(path.text, X_OK) == 0) ||
              fail("--bundle needs to run a copy of this program from %s: %s", run->workspace.text,
                   strerror(errno));
    free(program);
    return ok;
}

/* Each task's, or 0 for none. */
static int64_t time_limit_of(struct run *run, const struct task *task,
                             const lsched_assignment *assignment)
{
    if (assignment->time_limit_ns != 0 || task_read(task, &run->request)->time_limit_ns != 0)
        return assignment->time_limit_ns;

    /* The defaults, strongest first. */
    int64_t limit_ns = run->options.sbatch_time_limit_ns;
    const char *variable = getenv("SBATCH_TIMELIMIT");
    if (limit_ns == 0 && variable != NULL)
        lsched_parse_duration(variable, LSCHED_MINUTE, &limit_ns, NULL);
    return limit_ns != LSCHED_NEVER ? limit_ns : 0;
}

/* A task that overruns takes its grace period as well. */
static void describe(struct run *run, const struct task *leader, size_t count,
                     const lsched_assignment *assignment, struct job *job)
{
    int64_t grace_ns = run->options.grace_ns != 0 ? run->options.grace_ns : USUAL_GRACE_NS;
    int64_t each_ns = time_limit_of(run, leader, assignment);

    job_describe(run, leader, true, job);
    job_set_memory(job, assignment->grant.memory_bytes);
    if (each_ns > 0 && each_ns < LSCHED_NEVER / 2 / (int64_t)count)
        job_set_time_limit(job, (each_ns + grace_ns) * (int64_t)count);
}

bool packing_sums_time(struct run *run, const struct task *leader,
                       const lsched_assignment *assignment)
{
    return time_limit_of(run, leader, assignment) > 0;
}

/* Frees the job. False if it is refused; else `partition` is its option for one, or empty. */
static bool find_partition(struct run *run, struct job *job, struct path *partition)
{
    const char *line;
    bool is_taken = lsched_slurm_command_line(run->backend, &job->spec, &line) >= 0;
    const char *option = is_taken ? strstr(line, "--partition=") : NULL;

    *partition =
        option != NULL ? path_of("%.*s", (int)strcspn(option, " "), option) : (struct path){""};
    job_free(job);
    return is_taken;
}

/* A partition that allows more time may lack the line's nodes, or cost more. */
static bool runs_in(struct run *run, const struct task *leader, size_t count,
                    const lsched_assignment *assignment, const struct path *partition)
{
    struct path chosen;
    struct job job;

    describe(run, leader, count, assignment, &job);
    return find_partition(run, &job, &chosen) && strcmp(chosen.text, partition->text) == 0;
}

size_t packing_most_seats(struct run *run, const struct task *leader, size_t wanted,
                          const lsched_assignment *assignment)
{
    const char *options = task_read(leader, &run->request)->slurm_only;
    size_t taken = 1, refused = wanted;
    struct path partition;
    struct job alone;

    /* These are about the job's own time, which would no longer be the task's. */
    if (options != NULL && (strstr(options, "--signal") || strstr(options, "--time-min")))
        return 1;
    job_describe(run, leader, false, &alone);
    job_set_memory(&alone, assignment->grant.memory_bytes);
    alone.spec.time_limit_ns = assignment->time_limit_ns;
    if (!find_partition(run, &alone, &partition))
        return 1;
    if (runs_in(run, leader, wanted, assignment, &partition))
        return wanted;
    while (taken + 1 < refused) {
        size_t middle = (taken + refused) / 2;
        *(runs_in(run, leader, middle, assignment, &partition) ? &taken : &refused) = middle;
    }
    return taken;
}

bool packing_write(struct run *run, const char *folder, const struct task *const *tasks,
                   size_t count, const lsched_assignment *assignment, struct problem *problem)
{
    struct path path = path_of("%s/tasks", folder), draft = path_of("%s.new", path.text);
    FILE *out = mkdir(folder, 0700) == 0 ? fopen(draft.text, "we") : NULL;
    struct job job;

    if (out != NULL)
        put_number(out, run->options.grace_ns);
    for (size_t i = 0; out != NULL && i < count; i++) {
        job_describe(run, tasks[i], true, &job);
        job.spec.time_limit_ns = time_limit_of(run, tasks[i], assignment);
        put_job(out, &job.spec);
        job_free(&job);
    }
    if (out != NULL && publish_file(out, draft.text, path.text))
        return true;
    run->is_broken = true;
    complain(problem, 0, "cannot write %s: %s", path.text, strerror(errno));
    return fail("%s", problem->message);
}

size_t packing_count_seats(const char *folder)
{
    struct fields tasks = read_fields(path_of("%s/tasks", folder).text);
    lsched_job_spec job;
    size_t count = 0;

    for (take_number(&tasks); has_field(&tasks); count++)
        free(take_job(&tasks, &job));
    free(tasks.bytes);
    return count;
}

struct path packing_errors_path(const char *folder)
{
    return path_of("%s/errors", folder);
}

bool packing_submit(struct run *run, const char *name, const struct task *leader, size_t count,
                    const lsched_assignment *assignment, struct problem *problem)
{
    struct path runner = runner_path(run), folder = path_of("%s/%s", run->workspace.text, name);
    struct path errors = packing_errors_path(folder.text);
    const char *argv[] = {runner.text, RUNNER_OPTION, folder.text, NULL};
    struct job job;

    describe(run, leader, count, assignment, &job);
    job.spec.argv = argv;
    job.spec.key = name;
    job.spec.environment = NULL;
    job.spec.directory = job.spec.stdout_path = NULL;
    job.spec.stderr_path = errors.text;

    lsched_status status = lsched_driver_start(run->driver, assignment->token, &job.spec);
    job_free(&job);
    return status == LSCHED_OK || complain(problem, 0, "%s", lsched_driver_last_error(run->driver));
}
