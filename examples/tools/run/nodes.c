#include "nodes.h"

#include "console.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static unsigned long number_in(const char *variable, unsigned long otherwise)
{
    const char *text = getenv(variable);

    return text != NULL ? strtoul(text, NULL, 10) : otherwise;
}

/* A copy of us that srun has started, as on every node or as one of our own tasks, keeps to its
 * node. A shell on a terminal is a step too, but its user means the whole allocation. */
bool has_several_nodes(void)
{
    const unsigned long first_special_step = 0xfffffff0;
    bool is_in_step = number_in("SLURM_STEP_ID", first_special_step) < first_special_step &&
                      getenv("SLURM_PTY_PORT") == NULL;

    return getenv("SLURM_JOB_ID") != NULL && number_in("SLURM_JOB_NUM_NODES", 0) > 1 && !is_in_step;
}

bool create_local(const struct run *run, lsched_backend **backend)
{
    lsched_local_options options = {.size = sizeof options, .grace_ns = run->options.grace_ns};
    lsched_error error;

    return lsched_local_create(&options, backend, &error) == LSCHED_OK || fail("%s", error.message);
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
                                  .flags = LSCHED_SLURM_SBATCH_VARIABLES |
                                           (options->trust_slurm ? LSCHED_SLURM_NO_PLACEMENT : 0),
                                  .name = run->name,
                                  .state_directory = options->dry_run ? NULL : state.text,
                                  .qos = options->cpu_qos,
                                  .gpu_qos = options->gpu_qos,
                                  .sbatch_options = options->sbatch,
                                  .poll_interval_ns = options->poll_ns};
    lsched_error error;

    if (options->sbatch_is_for_one_task)
        return fail("--sbatch: put --job-name, --chdir and --dependency on each task's line");
    if (lsched_slurm_create(&slurm, &run->backend, &error) != LSCHED_OK)
        return fail("%s", error.message);
    worker->flags = LSCHED_WORKER_BATCH_QUEUE;

    lsched_status status = lsched_slurm_discover(run->backend, LSCHED_NEVER, NULL);
    const char *cause = status < 0 ? lsched_backend_last_error(run->backend) : "interrupted";
    if (status != LSCHED_OK && !options->dry_run)
        return fail("cannot use Slurm: %s", cause);
    if (status != LSCHED_OK)
        say("warning: nothing is checked against the cluster: %s", cause);

    /* What fits is for Slurm to say, and a job that it keeps waiting takes up nothing. */
    int64_t plenty = LSCHED_MAX_MILLI / LSCHED_GPU * LSCHED_GPU;
    worker->total = (lsched_resources){.millicores = plenty,
                                       .memory_bytes = LSCHED_MAX_AMOUNT,
                                       .disk_bytes = LSCHED_MAX_AMOUNT,
                                       .milligpus = plenty};
    return true;
}

static bool add_node(struct run *run, const char *name, lsched_worker_spec *worker)
{
    const lsched_resources *given = &run->options.capacity;

    for (uint32_t i = 0; i < LSCHED_RESOURCE_NAMED; i++) {
        if ((given->stated >> i & 1) != 0)
            lsched_resources_set(&worker->total, i, lsched_resources_get(given, i));
    }
    run->nodes = make_room(run->nodes, run->node_count, sizeof *run->nodes);

    struct node *node = &run->nodes[run->node_count++];
    node->capacity = worker->total;
    snprintf(node->name, sizeof node->name, "%.127s", name);
    worker->id = run->node_count;
    return lsched_worker_add(run->scheduler, worker) == LSCHED_OK ||
           fail("%s", lsched_last_error(run->scheduler));
}

static bool add_nodes(struct run *run, const lsched_srun_node *nodes, size_t count)
{
    const lsched_resources *given = &run->options.capacity;
    lsched_resources here = {0};

    if (run->scratch.text[0] != '\0')
        lsched_local_detect(run->scratch.text, &here, NULL);
    for (size_t i = 0; i < count; i++) {
        lsched_worker_spec worker = {.size = sizeof worker, .total = nodes[i].total};
        if (here.disk_bytes > 0) /* The nodes share that folder. */
            worker.total.disk_bytes = here.disk_bytes / (int64_t)count;
        if (given->milligpus > worker.total.milligpus)
            return fail("--gpus asks for more GPUs than the allocation has on %s", nodes[i].name);
        if (!add_node(run, nodes[i].name, &worker))
            return false;
    }
    return true;
}

static bool use_allocation(struct run *run)
{
    lsched_srun_options options = {.size = sizeof options, .grace_ns = run->options.grace_ns};
    struct rlimit descriptors;
    lsched_error error;
    size_t count;

    /* The usual soft limit would do for only 340 steps. */
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
    if (lsched_srun_create(&options, &run->backend, &error) != LSCHED_OK)
        return fail("%s", error.message);
    if (lsched_srun_list_nodes(run->backend, NULL, sizeof(lsched_srun_node), 0, &count) !=
        LSCHED_OK)
        return fail("cannot use the allocation's nodes: %s; --local keeps to this one",
                    lsched_backend_last_error(run->backend));

    lsched_srun_node *nodes = allocate(count, sizeof *nodes);
    lsched_srun_list_nodes(run->backend, nodes, sizeof *nodes, count, &count);

    bool ok = add_nodes(run, nodes, count);
    free(nodes);
    if (ok && !run->options.quiet)
        say("using the %zu nodes of this allocation; --local keeps to this one", count);
    return ok;
}

bool add_workers(struct run *run)
{
    lsched_worker_spec worker = {.size = sizeof worker};

    if (run->uses_steps)
        return use_allocation(run);
    return (run->options.slurm ? use_slurm(run, &worker) : use_this_machine(run, &worker)) &&
           add_node(run, this_host().text, &worker);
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
