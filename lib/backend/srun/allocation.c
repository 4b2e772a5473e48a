/* Each node is asked what it has, since the environment says little of the nodes beyond the first:
 * nothing of their GPUs, and their names only in a compressed form. */
#include "backend/srun/allocation.h"

#include "backend/srun/step_script.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/wide.h"
#include "os/clock.h"
#include "os/poller.h"

#include <libsched/units.h>
#include <libsched/worker.h>

#include <inttypes.h>
#include <stdlib.h>

#define PROBE_TIMEOUT_NS LSCHED_MINUTE
#define MOST_NODES 1000000
#define MOST_COUNT INT64_C(0xffffff) /* Of CPUs; so that no product overflows. */

/* clang-format off */
static const char probe[] =
    FIND_GPUS
    "read -r _ kib _ </proc/meminfo\n"
    "read -r blocks bytes < <(command -p stat -f -c '%a %S' \"${TMPDIR:-/tmp}\")\n"
    "echo @node $SLURM_NODEID $SLURM_CPUS_ON_NODE ${#lsched_gpus[@]} $((kib)) \\\n"
    "  $((blocks * bytes / 1024)) $SLURMD_NODENAME\n";
/* clang-format on */

/* 0 unless it is a number from 1 to `most`. */
static int64_t read_variable(const char *name, int64_t most)
{
    const char *text = getenv(name);
    int64_t number;

    return text != NULL && lsched__span_to_integer(lsched__span(text), &number) && number > 0 &&
                   number <= most
               ? number
               : 0;
}

lsched_status lsched__allocation_read(struct allocation *allocation, lsched_error *error)
{
    *allocation =
        (struct allocation){.job_id = read_variable("SLURM_JOB_ID", UINT32_MAX),
                            .node_count = read_variable("SLURM_JOB_NUM_NODES", MOST_NODES),
                            .mib_per_node = read_variable("SLURM_MEM_PER_NODE", INT32_MAX),
                            .mib_per_cpu = read_variable("SLURM_MEM_PER_CPU", INT32_MAX),
                            .mib_per_gpu = read_variable("SLURM_MEM_PER_GPU", INT32_MAX)};
    if (allocation->job_id == 0 || allocation->node_count == 0)
        return lsched__fail(error, LSCHED_E_STATE,
                            "this is not in a Slurm allocation: SLURM_JOB_ID and "
                            "SLURM_JOB_NUM_NODES must be set, as sbatch and salloc do");
    return LSCHED_OK;
}

/* With --overlap and --mem=0 a step takes nothing from the others, so Slurm never has it wait. */
void lsched__allocation_add_srun(const struct allocation *allocation, const char *node,
                                 const char *job_name, struct text *words)
{
    static const char fixed[] = "srun\0--overlap\0--whole\0--mem=0\0--cpu-bind=none\0--mpi=none\0"
                                "--export=ALL\0--chdir=/\0--ntasks-per-node=1";
    static const char command[] = "/bin/bash\0-p\0-s";
    int64_t count = node != NULL ? 1 : allocation->node_count;

    lsched__text_add_bytes(words, fixed, sizeof fixed);
    lsched__text_format(words, "--jobid=%" PRId64, allocation->job_id);
    lsched__text_end_word(words);
    lsched__text_format(words, "--nodes=%" PRId64, count);
    lsched__text_end_word(words);
    lsched__text_format(words, "--ntasks=%" PRId64, count);
    lsched__text_end_word(words);
    lsched__text_format(words, "--job-name=%.127s", job_name != NULL ? job_name : "libsched");
    lsched__text_end_word(words);
    if (node != NULL) {
        lsched__text_format(words, "--nodelist=%s", node);
        lsched__text_end_word(words);
    }
    lsched__text_add_bytes(words, command, sizeof command);
}

static int64_t memory_of(const struct allocation *allocation, int64_t cpus, int64_t gpus,
                         int64_t machine_kib)
{
    int64_t mib = allocation->mib_per_node != 0  ? allocation->mib_per_node
                  : allocation->mib_per_cpu != 0 ? allocation->mib_per_cpu * cpus
                                                 : allocation->mib_per_gpu * gpus;

    return mib != 0 && mib < machine_kib / 1024 ? mib * LSCHED_MIB : machine_kib * LSCHED_KIB;
}

/* Other lines are a site's banners. */
static void read_node(const struct allocation *allocation, struct span line,
                      lsched_srun_node *nodes)
{
    enum {
        PLACE,
        CPUS,
        GPUS,
        MEMORY_KIB,
        DISK_KIB,
        FIELD_COUNT
    };
    int64_t fields[FIELD_COUNT];

    if (!lsched__span_skip(&line, "@node "))
        return;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!lsched__span_to_integer(lsched__span_cut(&line, ' '), &fields[i]) || fields[i] < 0)
            return;
        fields[i] = min64(fields[i], i < MEMORY_KIB ? MOST_COUNT : LSCHED_MAX_AMOUNT / LSCHED_KIB);
    }
    if (fields[PLACE] >= allocation->node_count)
        return;

    lsched_srun_node *node = &nodes[fields[PLACE]];
    node->worker = (uint64_t)fields[PLACE] + 1;
    node->total = (lsched_resources){
        .millicores = max64(fields[CPUS], 1) * LSCHED_CORE,
        .memory_bytes = memory_of(allocation, fields[CPUS], fields[GPUS], fields[MEMORY_KIB]),
        .disk_bytes = fields[DISK_KIB] * LSCHED_KIB,
        .milligpus = min64(fields[GPUS], LSCHED_MAX_GPUS) * LSCHED_GPU};
    lsched__span_copy(line, node->name, sizeof node->name);
}

static lsched_status read_nodes(struct allocation *allocation, const lsched_allocator *allocator,
                                struct span output, lsched_error *error)
{
    size_t count = (size_t)allocation->node_count;
    lsched_srun_node *nodes = lsched__calloc(allocator, count, sizeof *nodes);

    if (nodes == NULL)
        return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for %zu nodes", count);
    for (struct span line; lsched__span_next_line(&output, &line);)
        read_node(allocation, line, nodes);
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].name[0] == '\0') {
            lsched__free(allocator, nodes);
            return lsched__fail(error, LSCHED_E_SYSTEM,
                                "node %zu of the allocation's %zu did not say what it has", i + 1,
                                count);
        }
    }
    allocation->nodes = nodes;
    return LSCHED_OK;
}

lsched_status lsched__allocation_probe(struct allocation *allocation,
                                       const struct command_setting *setting, lsched_error *error)
{
    char word_storage[1024], script_storage[sizeof probe];
    struct text words = FIXED_TEXT(word_storage), script = FIXED_TEXT(script_storage);
    struct command_setting hurried = *setting;
    struct command command;
    int64_t now_ns = lsched__now_ns();

    hurried.timeout_ns = PROBE_TIMEOUT_NS;
    lsched__allocation_add_srun(allocation, NULL, NULL, &words);
    lsched__text_add(&script, probe);
    lsched__command_start(&command, &hurried, &words, &script, now_ns);
    while (command.result == COMMAND_RUNNING) {
        lsched__poller_sleep(setting->poller,
                             max64(lsched__command_deadline(&command, now_ns) - now_ns, 0));
        lsched__command_advance(&command, now_ns = lsched__now_ns());
    }

    lsched_status status =
        command.result == COMMAND_SUCCEEDED
            ? read_nodes(allocation, setting->allocator, lsched__text_span(&command.output), error)
            : lsched__fail(error, command.lacked_memory ? LSCHED_E_NO_MEMORY : LSCHED_E_SYSTEM,
                           "%s", command.complaint.message);
    lsched__command_free(&command);
    return status;
}
