#include "options.h"

#include "console.h"
#include "formats/qos_words.h"
#include "formats/task.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

void print_help(void)
{
    fputs("Usage: lsched-run [OPTION]... FILE\n"
          "       lsched-run --status LOG [--task NAME] [--json] [FILE]\n"
          "Run the commands in FILE (- for standard input) side by side, as far as cores, memory,\n"
          "GPUs and QOS limits allow, on this machine or on Slurm.\n"
          "\n"
          "Each line is a shell command, or sbatch options, then \" -- \", then the command:\n"
          "  gzip -k reads.fq\n"
          "  --job-name=index --cpus-per-task=4 --mem=8G --time=30 -- ./index ref.fa\n"
          "  --gres=gpu:1 --dependency=afterok:index -- ./train\n"
          "  --job-name=fit --array=1-100%10 --output=fit-%a.txt -- ./fit $SLURM_ARRAY_TASK_ID\n"
          "A task gets one core unless it asks for more. Memory is accounted, not enforced.\n"
          "\n"
          "Capacity (detected unless given):\n"
          "  -j, --cores N           cores to use\n"
          "      --mem SIZE          memory to hand out, such as 16G\n"
          "      --disk SIZE         disk to hand out to tasks that ask with --tmp\n"
          "      --gpus N            GPUs to use\n"
          "      --local             in a Slurm allocation, use this node alone and not all\n"
          "Limits:\n"
          "      --define-qos 'NAME SETTING...'\n"
          "                          define a QOS in sacctmgr's words: Priority=, GrpTRES=,\n"
          "                          GrpJobs=, MaxJobs=, MaxTRES=, MaxWall=...; may be repeated\n"
          "      --cpu-qos NAME      the QOS of tasks that name none\n"
          "      --gpu-qos NAME      the same for tasks with GPUs\n"
          "      --window N          most tasks in flight at once (1000)\n"
          "Slurm:\n"
          "      --slurm             submit the tasks to Slurm; QOS names are then the site's\n"
          "      --sbatch OPTIONS    more sbatch options for every job\n"
          "      --bundle N          send up to N like tasks as one job, to run in turn\n"
          "      --site-options      let lines have options that plain sbatch lacks, such as\n"
          "                          those of a plugin\n"
          "      --trust-slurm       choose no partition and check no line: Slurm decides\n"
          "      --poll TIME         how often to ask Slurm for news (10s)\n"
          "Running:\n"
          "      --log FILE          append a record of each attempt to FILE\n"
          "      --resume            run only what has not succeeded, according to the log\n"
          "      --by-command        a success counts even if the line's options have changed\n"
          "      --retries N         run a task that fails up to N more times (0)\n"
          "      --max-failures N    start nothing more once N tasks have failed\n"
          "      --learn-memory      give tasks the memory that those of their name have needed\n"
          "      --scratch DIR       give each task a working folder of its own in DIR\n"
          "      --results DIR       and move that folder to DIR when the task ends\n"
          "      --shell PROGRAM     what runs each command (bash, or else sh)\n"
          "      --grace TIME        from SIGTERM to SIGKILL when a local task is stopped (5s)\n",
          stdout);
    fputs("Output (with --log, that of a failed task is also kept in LOG.failed):\n"
          "      --output-dir DIR    keep each task's output in DIR, by name, as it is written\n"
          "      --tag               begin each line of output with its task's name or line\n"
          "Reporting:\n"
          "      --status LOG        say how the run with that log stands, or how it ended\n"
          "      --task NAME         with --status: explain the tasks of a name or line\n"
          "      --json              with --status: print JSON\n"
          "      --progress TIME     without a terminal, print a line of progress this often\n"
          "  -n, --dry-run           check FILE and show each task's request and QOS, and with\n"
          "                          --slurm its sbatch line\n"
          "      --timeline FILE     write a timeline to open in Perfetto\n"
          "  -q, --quiet             no progress display and no summary\n"
          "  -h, --help              show this text\n"
          "      --version           show the version\n"
          "\n"
          "Examples:\n"
          "  lsched-run --mem 60G --log run.log --resume work.tasks\n"
          "  lsched-run --status run.log\n"
          "  ls *.fq | sed 's/^/--mem=2G -- gzip /' | lsched-run -\n"
          "  lsched-run --define-qos 'io MaxJobs=2' --cpu-qos io downloads.tasks\n"
          "  lsched-run --slurm --cpu-qos normal --gpu-qos gpu --log run.log work.tasks\n"
          "\n"
          "Signals: USR1 lists what runs. USR2 starts nothing more, and lets that end.\n"
          "Exit status: 0 if every task succeeded, 1 if any did not, 2 for a bad call or file.\n",
          stdout);
}

/* Takes one option's value into its field of `struct options`. */
typedef bool reader(char *value, void *field, struct problem *problem);

static bool read_flag(char *value, void *field, struct problem *problem)
{
    (void)value, (void)problem;
    *(bool *)field = true;
    return true;
}

static bool read_text(char *value, void *field, struct problem *problem)
{
    *(const char **)field = value;
    return value[0] != '\0' || complain(problem, 0, "the value is empty");
}

static bool read_count(const char *value, uint32_t least, uint32_t most, uint32_t *count,
                       struct problem *problem)
{
    return (count_from_text(value, strlen(value), count) && *count >= least && *count <= most) ||
           complain(problem, 0, "\"%.80s\" is not a whole number from %u to %u", value,
                    (unsigned)least, (unsigned)most);
}

static bool read_retries(char *value, void *field, struct problem *problem)
{
    return read_count(value, 0, LSCHED_MAX_RETRIES, field, problem);
}

static bool read_window(char *value, void *field, struct problem *problem)
{
    return read_count(value, 1, 1000000, field, problem);
}

static bool read_failures(char *value, void *field, struct problem *problem)
{
    return read_count(value, 1, MAX_TASKS, field, problem);
}

static bool read_bundle(char *value, void *field, struct problem *problem)
{
    return read_count(value, 1, MAX_BUNDLE, field, problem);
}

static bool read_time(char *value, void *field, struct problem *problem)
{
    int64_t *time = field;
    lsched_error error;

    if (lsched_parse_duration(value, LSCHED_SECOND, time, &error) != LSCHED_OK)
        return complain(problem, 0, "%s", error.message);
    return (*time > 0 && *time <= LSCHED_DAY) ||
           complain(problem, 0, "it must be more than 0 and at most a day");
}

static bool read_amount(const char *value, lsched_resources *capacity, uint32_t resource,
                        struct problem *problem)
{
    lsched_error error;
    int64_t amount;
    lsched_status status = resource == LSCHED_RESOURCE_CORES
                               ? lsched_parse_milli(value, &amount, &error)
                               : lsched_parse_size(value, LSCHED_MIB, &amount, &error);

    if (status != LSCHED_OK)
        return complain(problem, 0, "%s", error.message);
    lsched_resources_set(capacity, resource, amount);
    return true;
}

static bool read_cores(char *value, void *field, struct problem *problem)
{
    return read_amount(value, field, LSCHED_RESOURCE_CORES, problem) &&
           (lsched_resources_get(field, LSCHED_RESOURCE_CORES) > 0 ||
            complain(problem, 0, "it must be more than 0"));
}

static bool read_memory(char *value, void *field, struct problem *problem)
{
    return read_amount(value, field, LSCHED_RESOURCE_MEMORY, problem);
}

static bool read_disk(char *value, void *field, struct problem *problem)
{
    return read_amount(value, field, LSCHED_RESOURCE_DISK, problem);
}

static bool read_gpus(char *value, void *field, struct problem *problem)
{
    uint32_t count;

    return read_count(value, 0, 1000000, &count, problem) &&
           lsched_resources_set(field, LSCHED_RESOURCE_GPUS, count * LSCHED_GPU) == LSCHED_OK;
}

static bool read_qos(char *value, void *whole, struct problem *problem)
{
    struct options *options = whole;

    options->qoses = make_room(options->qoses, options->qos_count, sizeof *options->qoses);
    return qos_parse(value, &options->qoses[options->qos_count++], problem);
}

/* The scheduler does not see these, so they must leave alone what it always counts. */
static bool read_sbatch(char *value, void *whole, struct problem *problem)
{
    struct options *options = whole;
    char storage[LSCHED_SBATCH_STORAGE_SIZE];
    lsched_sbatch_request request = {.size = sizeof request};
    lsched_error error;

    if (lsched_sbatch_parse(value, &request, storage, sizeof storage, &error) != LSCHED_OK)
        return complain(problem, 0, "%s", error.message);
    if (request.resources.millicores > 0 || request.resources.milligpus > 0)
        return complain(problem, 0, "ask for cores and GPUs on each task's line");
    if (request.qos != NULL)
        return complain(problem, 0, "choose the QOS with --cpu-qos and --gpu-qos");
    options->sbatch_is_for_one_task =
        request.job_name != NULL || request.directory != NULL || request.dependency_count > 0;
    options->sbatch_time_limit_ns = request.time_limit_ns;
    return read_text(value, &options->sbatch, problem);
}

#define FIELD(name) offsetof(struct options, name)

static const struct {
    const char *name;
    char letter;
    reader *read;
    size_t offset;
} known[] = {
    {"cores", 'j', read_cores, FIELD(capacity)},
    {"mem", 0, read_memory, FIELD(capacity)},
    {"disk", 0, read_disk, FIELD(capacity)},
    {"gpus", 0, read_gpus, FIELD(capacity)},
    {"define-qos", 0, read_qos, 0},
    {"cpu-qos", 0, read_text, FIELD(cpu_qos)},
    {"gpu-qos", 0, read_text, FIELD(gpu_qos)},
    {"window", 0, read_window, FIELD(window)},
    {"slurm", 0, read_flag, FIELD(slurm)},
    {"sbatch", 0, read_sbatch, 0},
    {"site-options", 0, read_flag, FIELD(site_options)},
    {"trust-slurm", 0, read_flag, FIELD(trust_slurm)},
    {"poll", 0, read_time, FIELD(poll_ns)},
    {"log", 0, read_text, FIELD(log)},
    {"resume", 0, read_flag, FIELD(resume)},
    {"retries", 0, read_retries, FIELD(retries)},
    {"scratch", 0, read_text, FIELD(scratch)},
    {"results", 0, read_text, FIELD(results)},
    {"shell", 0, read_text, FIELD(shell)},
    {"grace", 0, read_time, FIELD(grace_ns)},
    {"local", 0, read_flag, FIELD(local)},
    {"bundle", 0, read_bundle, FIELD(bundle)},
    {"by-command", 0, read_flag, FIELD(by_command)},
    {"max-failures", 0, read_failures, FIELD(max_failures)},
    {"learn-memory", 0, read_flag, FIELD(learn_memory)},
    {"output-dir", 0, read_text, FIELD(output_dir)},
    {"tag", 0, read_flag, FIELD(tag)},
    {"status", 0, read_text, FIELD(status)},
    {"task", 0, read_text, FIELD(task)},
    {"json", 0, read_flag, FIELD(json)},
    {"progress", 0, read_time, FIELD(progress_ns)},
    {"dry-run", 'n', read_flag, FIELD(dry_run)},
    {"timeline", 0, read_text, FIELD(timeline)},
    {"quiet", 'q', read_flag, FIELD(quiet)},
    {"help", 'h', read_flag, FIELD(help)},
    {"version", 0, read_flag, FIELD(version)},

    /* Abbreviations that 0.1.0 took, and that later options would make ambiguous. */
    {"l", 0, read_text, FIELD(log)},
    {"lo", 0, read_text, FIELD(log)},
    {"m", 0, read_memory, FIELD(capacity)},
    {"p", 0, read_time, FIELD(poll_ns)},
    {"t", 0, read_text, FIELD(timeline)},
};

static int code_of(size_t index)
{
    return known[index].letter != 0 ? known[index].letter : 256 + (int)index;
}

static bool read_option(struct options *options, int code)
{
    struct problem problem;

    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (code == code_of(i))
            return known[i].read(optarg, (char *)options + known[i].offset, &problem) ||
                   fail("--%s: %s", known[i].name, problem.message);
    }
    return fail("try --help"); /* getopt has said what is wrong. */
}

static bool check_together(const struct options *options)
{
    if (options->status == NULL && (options->task != NULL || options->json))
        return fail("--task and --json need --status LOG");
    if (options->by_command && !options->resume && options->status == NULL)
        return fail("--by-command needs --resume");
    if (options->slurm && options->local)
        return fail("give --slurm or --local, not both");
    if (options->resume && options->log == NULL)
        return fail("--resume needs --log FILE");
    if ((options->scratch == NULL) != (options->results == NULL))
        return fail("--scratch and --results go together");
    return true;
}

bool options_parse(struct options *options, int argc, char **argv)
{
    struct option table[COUNT_OF(known) + 1] = {{0}};

    for (size_t i = 0; i < COUNT_OF(known); i++)
        table[i] = (struct option){known[i].name, known[i].read != read_flag, NULL, code_of(i)};
    for (int code; (code = getopt_long(argc, argv, "j:nqh", table, NULL)) != -1;) {
        if (!read_option(options, code))
            return false;
    }
    if (options->help || options->version)
        return true;
    if (optind != argc - 1 && (options->status == NULL || optind != argc))
        return fail("give one file of tasks, or - for standard input; try --help");
    options->file = argv[optind];
    return check_together(options);
}
