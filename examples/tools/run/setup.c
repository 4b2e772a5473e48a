#include "setup.h"

#include "console.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool find_shell(struct run *run)
{
    const char *name = run->options.shell;
    bool has_bash = find_program("bash", &run->redirector);

    if (!has_bash || run->options.slurm)
        run->redirector = path_of(run->options.slurm ? "/bin/bash" : "/bin/sh");
    if (name == NULL)
        name = has_bash ? "bash" : "sh";
    if (run->options.slurm && strchr(name, '/') == NULL) {
        run->shell = path_of("%s", name); /* The node looks it up. */
        return true;
    }
    return find_program(name, &run->shell) || fail("cannot find the shell \"%s\"", name);
}

static bool prepare_folder(const char *path, struct path *absolute)
{
    return make_folder(path, absolute) ||
           fail("cannot use the folder %s: %s", path, strerror(errno));
}

static bool create_local(const struct run *run, lsched_backend **backend)
{
    lsched_local_options options = {.size = sizeof options, .grace_ns = run->options.grace_ns};
    lsched_error error;

    return lsched_local_create(&options, backend, &error) == LSCHED_OK || fail("%s", error.message);
}

bool set_up_surroundings(struct run *run)
{
    const struct options *options = &run->options;

    if (getcwd(run->origin.text, sizeof run->origin.text) == NULL)
        return fail("cannot tell the working directory: %s", strerror(errno));
    if (options->scratch != NULL && !options->dry_run &&
        !(prepare_folder(options->scratch, &run->scratch) &&
          prepare_folder(options->results, &run->results)))
        return false;
    if (options->output_dir != NULL && !options->dry_run &&
        !prepare_folder(options->output_dir, &run->output_folder))
        return false;

    const struct passwd *user = getpwuid(geteuid());
    snprintf(run->user, sizeof run->user, "%s", user != NULL ? user->pw_name : "nobody");
    return find_shell(run) && create_local(run, &run->helpers);
}

static bool use_this_machine(struct run *run, lsched_worker_spec *worker)
{
    static const char *const lists[] = {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
                                        "ROCR_VISIBLE_DEVICES"};
    const char *scratch = run->options.scratch;
    lsched_error error;

    if (scratch != NULL && access(scratch, F_OK) != 0)
        scratch = NULL; /* A dry run does not make it. */
    if (lsched_local_detect(scratch, &worker->total, &error) != LSCHED_OK)
        return fail("%s", error.message);
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        const char *visible = getenv(lists[i]);
        if (visible != NULL && run->options.capacity.milligpus > worker->total.milligpus)
            return fail("--gpus asks for more GPUs than %s=%s names", lists[i], visible);
    }
    return create_local(run, &run->backend);
}

static bool use_slurm(struct run *run, lsched_worker_spec *worker)
{
    const struct options *options = &run->options;
    struct path state = path_of("%s/slurm", run->workspace.text);
    lsched_slurm_options slurm = {.size = sizeof slurm,
                                  .name = run->name,
                                  .state_directory = options->dry_run ? NULL : state.text,
                                  .qos = options->cpu_qos,
                                  .gpu_qos = options->gpu_qos,
                                  .sbatch_options = options->sbatch,
                                  .poll_interval_ns = options->poll_ns};
    lsched_slurm_cluster cluster = {.size = sizeof cluster};
    lsched_error error;

    if (lsched_slurm_create(&slurm, &run->backend, &error) != LSCHED_OK)
        return fail("%s", error.message);
    worker->flags = LSCHED_WORKER_BATCH_QUEUE;

    lsched_status status = lsched_slurm_discover(run->backend, LSCHED_NEVER, &cluster);
    const char *cause = status < 0 ? lsched_backend_last_error(run->backend) : "interrupted";
    if (status == LSCHED_OK) {
        worker->total = cluster.total;
        return true;
    }
    if (!options->dry_run)
        return fail("cannot use Slurm: %s", cause);

    say("warning: nothing is checked against the cluster: %s", cause);
    int64_t plenty = LSCHED_MAX_MILLI / LSCHED_GPU * LSCHED_GPU;
    worker->total = (lsched_resources){.millicores = plenty,
                                       .memory_bytes = LSCHED_MAX_AMOUNT,
                                       .disk_bytes = LSCHED_MAX_AMOUNT,
                                       .milligpus = plenty};
    return true;
}

static bool add_worker(struct run *run)
{
    const lsched_resources *given = &run->options.capacity;
    lsched_worker_spec worker = {.size = sizeof worker, .id = 1};

    if (!(run->options.slurm ? use_slurm(run, &worker) : use_this_machine(run, &worker)))
        return false;
    for (uint32_t i = 0; i < LSCHED_RESOURCE_NAMED; i++) {
        if ((given->stated >> i & 1) != 0)
            lsched_resources_set(&worker.total, i, lsched_resources_get(given, i));
    }
    run->nodes = allocate(run->node_count = 1, sizeof *run->nodes);
    run->nodes[0].capacity = worker.total;
    snprintf(run->nodes[0].name, sizeof run->nodes[0].name, "%.100s", this_host().text);
    return lsched_worker_add(run->scheduler, &worker) == LSCHED_OK ||
           fail("%s", lsched_last_error(run->scheduler));
}

int64_t largest_capacity(const struct run *run, uint32_t resource)
{
    int64_t largest = 0;

    for (size_t i = 0; i < run->node_count; i++) {
        int64_t own = lsched_resources_get(&run->nodes[i].capacity, resource);
        largest = own > largest ? own : largest;
    }
    return largest;
}

bool fits_a_node(const struct run *run, const lsched_resources *needed)
{
    for (size_t i = 0; i < run->node_count; i++) {
        const lsched_resources *total = &run->nodes[i].capacity;
        if (needed->millicores <= total->millicores &&
            needed->memory_bytes <= total->memory_bytes &&
            needed->disk_bytes <= total->disk_bytes && needed->milligpus <= total->milligpus)
            return true;
    }
    return false;
}

bool require_qos(struct run *run, const char *name, struct problem *problem)
{
    lsched_qos_spec spec = {.size = sizeof spec, .name = name};
    lsched_qos_info info = {.size = sizeof info};

    if (name == NULL || lsched_qos_get(run->scheduler, name, &info) == LSCHED_OK)
        return true;
    if (!run->options.slurm)
        return complain(problem, 0, "unknown QOS \"%.200s\"; define it with --define-qos '%.200s'",
                        name, name);
    return lsched_qos_add(run->scheduler, &spec) == LSCHED_OK ||
           complain(problem, 0, "%s", lsched_last_error(run->scheduler));
}

static bool add_qoses(struct run *run)
{
    const struct options *options = &run->options;
    lsched *s = run->scheduler;
    struct problem problem;

    for (size_t i = 0; i < options->qos_count; i++) {
        if (lsched_qos_add(s, &options->qoses[i]) != LSCHED_OK)
            return fail("--define-qos: %s", lsched_last_error(s));
    }
    if (!require_qos(run, options->cpu_qos, &problem))
        return fail("--cpu-qos: %s", problem.message);
    if (!require_qos(run, options->gpu_qos, &problem))
        return fail("--gpu-qos: %s", problem.message);
    return lsched_qos_set_defaults(s, options->cpu_qos, options->gpu_qos) == LSCHED_OK ||
           fail("%s", lsched_last_error(s));
}

bool set_up_scheduling(struct run *run)
{
    lsched_driver_options driver = {
        .size = sizeof driver, .flags = LSCHED_DRIVER_HOST_SETTLES, .window = run->options.window};
    /* The accounts are only the limits of arrays. */
    lsched_options scheduler = {.size = sizeof scheduler, .flags = LSCHED_OPT_NO_FAIR_SHARE};
    lsched_error error;

    if (lsched_create(&scheduler, &run->scheduler, &error) != LSCHED_OK)
        return fail("%s", error.message);
    if (!add_qoses(run) || !add_worker(run))
        return false;
    return lsched_driver_create(run->scheduler, run->backend, &driver, &run->driver, &error) ==
               LSCHED_OK ||
           fail("%s", error.message);
}
