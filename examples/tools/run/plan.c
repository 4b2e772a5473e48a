#include "plan.h"

#include "console.h"
#include "job.h"
#include "setup.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The options that mean nothing here, each after a blank. */
struct ignored {
    char words[LSCHED_MESSAGE_SIZE];
};

static bool has_word(const char *words, const char *word, size_t length)
{
    for (; words != NULL; words = strchr(words, ' ')) {
        words += *words == ' ';
        if (strcspn(words, " ") == length && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

static bool has_option(const lsched_sbatch_request *request, const char *option)
{
    return has_word(request->slurm_only, option, strlen(option));
}

static void note_ignored(struct ignored *ignored, const char *options)
{
    while (options != NULL && *options != '\0') {
        size_t length = strcspn(options, " "), used = strlen(ignored->words);
        if (!has_word(ignored->words, options, length))
            snprintf(ignored->words + used, sizeof ignored->words - used, " %.*s", (int)length,
                     options);
        options += length + (options[length] == ' ');
    }
}

static bool has_other_than_gpus(const char *gres)
{
    for (; gres != NULL; gres = strchr(gres, ',')) {
        gres += *gres == ',';
        if (strcspn(gres, ":,") != strlen("gpu") || strncasecmp(gres, "gpu", strlen("gpu")) != 0)
            return true;
    }
    return false;
}

static size_t list_open_dependencies(const struct run *run, const struct task *task, uint64_t *ids)
{
    size_t count = 0;

    for (size_t i = 0; i < task->dependency_count; i++) {
        uint32_t other = run->file.dependencies[task->first_dependency + i];
        if (run->states[other].fate == FATE_OPEN)
            ids[count++] = run->file.tasks[other].line;
    }
    return count;
}

static uint32_t flags_of(const struct run *run, const struct task *task,
                         const lsched_sbatch_request *request)
{
    uint32_t flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES;

    if (run->adopts && !state_of(run, task)->left_on_slurm)
        flags |= LSCHED_TASK_FLAG_HELD;
    if (!run->options.slurm && (request->flags & LSCHED_SBATCH_EXCLUSIVE) != 0)
        flags |= LSCHED_TASK_FLAG_EXCLUSIVE;
    return flags;
}

static bool submit(struct run *run, const struct task *task, const lsched_sbatch_request *request,
                   uint64_t *ids, struct problem *problem)
{
    /* A job that is on Slurm already waits for nothing. */
    bool is_adopted = state_of(run, task)->left_on_slurm;
    lsched_task_spec spec = {
        .size = sizeof spec,
        .flags = flags_of(run, task, request),
        .id = task->line,
        .request = resources_of(run, request),
        .priority = request->priority,
        .time_limit_ns = request->time_limit_ns != LSCHED_NEVER ? request->time_limit_ns : 0,
        .qos = request->qos,
        .failure_retries = run->options.retries,
        .dependencies = ids,
        .dependency_count = is_adopted ? 0 : list_open_dependencies(run, task, ids)};

    if (request->directory != NULL && run->options.scratch != NULL)
        return complain(problem, 0, "--chdir cannot be used with --scratch");
    if (!require_qos(run, request->qos, problem))
        return false;

    lsched_status status = lsched_task_submit(run->scheduler, &spec);
    return status == LSCHED_OK ||
           complain(problem, 0, "%s%s", status == LSCHED_E_NEVER ? "it can never run: " : "",
                    lsched_last_error(run->scheduler));
}

/* A request that is mistyped would be no request at all, and the machine would be overfilled. */
static bool check_options(const struct run *run, const struct task *task,
                          const lsched_sbatch_request *request, struct problem *problem)
{
    if (request->unknown != NULL && !run->options.site_options)
        return complain(problem, 0,
                        "sbatch has no option %.*s; if your site adds it, give --site-options",
                        (int)strcspn(request->unknown, " "), request->unknown);
    if (has_option(request, "--cores-per-socket") && strstr(task->text, "--cores-") == NULL)
        return complain(problem, 0,
                        "sbatch reads --cores as --cores-per-socket; write --cpus-per-task");
    if (has_option(request, "--output") || has_option(request, "--error") ||
        has_option(request, "--input"))
        return complain(problem, 0,
                        "--output, --error and --input cannot be used; write >FILE, 2>FILE "
                        "or <FILE in the command");
    return true;
}

static bool check_slurm_takes(struct run *run, const struct task *task, struct problem *problem)
{
    struct job job;

    job_describe(run, task, &job);
    return lsched_slurm_check(run->backend, &job.spec) >= 0 ||
           complain(problem, 0, "%s", lsched_backend_last_error(run->backend));
}

/* The QOSes refuse by themselves a task that alone breaks their limits. */
static bool check_fits(const struct run *run, const lsched_sbatch_request *request,
                       struct problem *problem)
{
    static const struct {
        const char *noun, *option;
        const char *(*format)(int64_t, char *, size_t);
    } kinds[LSCHED_RESOURCE_NAMED] = {
        [LSCHED_RESOURCE_CORES] = {"cores", "--cores", lsched_format_milli},
        [LSCHED_RESOURCE_MEMORY] = {"memory", "--mem", lsched_format_size},
        [LSCHED_RESOURCE_DISK] = {"disk", "--disk", lsched_format_size},
        [LSCHED_RESOURCE_GPUS] = {"GPUs", "--gpus", lsched_format_milli}};
    lsched_resources resources = resources_of(run, request);
    char texts[2][LSCHED_FORMAT_SIZE];

    for (uint32_t i = 0; i < COUNT_OF(kinds); i++) {
        int64_t needed = lsched_resources_get(&resources, i);
        int64_t total = lsched_resources_get(&run->capacity, i);
        if (needed > total)
            return complain(problem, 0,
                            "it can never run: it needs more %s (%s) than the %s that %s %s",
                            kinds[i].noun, kinds[i].format(needed, texts[0], sizeof *texts),
                            kinds[i].format(total, texts[1], sizeof *texts),
                            (run->options.capacity.stated >> i & 1) != 0 ? kinds[i].option
                            : run->options.slurm                         ? "the cluster"
                                                                         : "this machine",
                            (run->options.capacity.stated >> i & 1) != 0 ? "allows" : "offers");
    }
    return true;
}

bool plan_submit(struct run *run)
{
    uint64_t *ids = allocate(run->file.count, sizeof *ids);
    struct ignored ignored = {""};
    struct problem problem;
    bool ok = true;

    for (size_t i = 0; i < run->file.count && ok; i++) {
        const struct task *task = &run->file.tasks[run->file.order[i]];
        if (state_of(run, task)->fate != FATE_OPEN)
            continue;

        const lsched_sbatch_request *request = task_read(task, &run->request);
        note_ignored(&ignored, request->slurm_only);
        note_ignored(&ignored, has_other_than_gpus(request->gres) ? "--gres" : NULL);
        ok = check_options(run, task, request, &problem) &&
             (!run->options.slurm || check_slurm_takes(run, task, &problem)) &&
             check_fits(run, request, &problem) && submit(run, task, request, ids, &problem);
        problem.line = task->line;
    }
    free(ids);
    if (!ok)
        return report_problem(run->options.file, &problem);

    note_ignored(&ignored, run->options.sbatch != NULL ? "--sbatch" : NULL);
    if (!run->options.slurm && ignored.words[0] != '\0')
        say("warning: ignored without --slurm:%s", ignored.words);
    return true;
}

bool plan_release(struct run *run)
{
    for (size_t i = 0; i < run->file.count; i++) {
        if (run->states[i].fate == FATE_OPEN &&
            lsched_task_release(run->scheduler, run->file.tasks[i].line) == LSCHED_E_NO_MEMORY)
            return fail("%s", lsched_last_error(run->scheduler));
    }
    return true;
}

static const char *size_or_dash(int64_t bytes, char *text)
{
    return bytes > 0 ? lsched_format_size(bytes, text, LSCHED_FORMAT_SIZE) : "-";
}

static void print_safely(const char *text)
{
    char part[1024];

    while (*text != '\0') {
        text += copy_printable(part, sizeof part, text);
        fputs(part, stdout);
    }
    putchar('\n');
}

#define ROW "%7s  %5s  %9s  %9s  %4s  %10s  %-10s  "

static bool print_task(struct run *run, const struct task *task)
{
    lsched_task_info info = {.size = sizeof info};
    lsched_qos_info qos = {.size = sizeof qos};
    char cells[6][LSCHED_FORMAT_SIZE];
    const char *sbatch;
    struct job job;

    lsched_task_get(run->scheduler, task->line, &info);
    lsched_qos_get(run->scheduler, info.qos, &qos);
    job_describe(run, task, &job);
    int64_t limit = info.time_limit_ns != 0 ? info.time_limit_ns : qos.max_time_limit_ns;
    if ((info.request.stated & LSCHED_STATED_CORES) == 0)
        info.request.millicores = LSCHED_CORE;
    snprintf(cells[0], sizeof *cells, "%" PRIu32, task->line);
    printf(ROW, cells[0], lsched_format_milli(info.request.millicores, cells[1], sizeof *cells),
           size_or_dash(info.request.memory_bytes, cells[2]),
           size_or_dash(info.request.disk_bytes, cells[3]),
           lsched_format_milli(info.request.milligpus, cells[4], sizeof *cells),
           limit != 0 ? lsched_format_duration(limit, cells[5], sizeof *cells) : "-",
           info.qos[0] != '\0' ? info.qos : "-");
    print_safely(job.argv[2]);
    if (!run->options.slurm)
        return true;

    job.spec.time_limit_ns = limit;
    if (lsched_slurm_command_line(run->backend, &job.spec, &sbatch) < 0)
        return fail("line %s: %s", cells[0], lsched_backend_last_error(run->backend));
    printf("%9s", "");
    print_safely(sbatch);
    return true;
}

bool plan_print(struct run *run)
{
    printf(ROW "%s\n", "LINE", "CORES", "MEMORY", "DISK", "GPUS", "TIME", "QOS", "COMMAND");
    for (size_t i = 0; i < run->file.count && !ferror(stdout); i++) {
        if (run->states[i].fate == FATE_OPEN && !print_task(run, &run->file.tasks[i]))
            return false;
    }
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           fail("cannot write to standard output: %s", strerror(errno));
}
