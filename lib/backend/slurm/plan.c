#include "backend/slurm/plan.h"

#include "backend/slurm/environment.h"
#include "backend/slurm/placement.h"
#include "base/error.h"
#include "base/wide.h"

#include <libsched/units.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

static lsched_status parse(struct sbatch_options *options, struct sbatch_words *words,
                           const char *text, lsched_error *error)
{
    const char *command;

    LSCHED_TRY(lsched__options_parse(options, words, text != NULL ? text : "", &command, error));
    if (command != NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "sbatch options cannot be followed by \"--\"");
    if (lsched__options_find(options, OPTION_DEPENDENCY) != NULL)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "--dependency is not allowed, because Slurm may take a job that it has "
                            "forgotten for a success; submit the job when it is ready");
    return LSCHED_OK;
}

/* Does nothing for a NULL or empty value. */
static lsched_status set_text(struct sbatch_options *options, enum option_id id, const char *name,
                              const char *value, lsched_error *error)
{
    if (value == NULL || *value == '\0')
        return LSCHED_OK;
    return lsched__options_override(options,
                                    &(struct sbatch_option){name, value, 0, VALUE_TEXT, id}, error);
}

static lsched_status set_number(struct sbatch_options *options, enum option_id id, const char *name,
                                enum value_type type, int64_t number, lsched_error *error)
{
    if (number == 0)
        return LSCHED_OK;
    return lsched__options_override(options, &(struct sbatch_option){name, "", number, type, id},
                                    error);
}

static lsched_status keep(char *copy, size_t size, const char *text, const char *field,
                          lsched_error *error)
{
    if (!lsched__span_copy(lsched__span(text != NULL ? text : ""), copy, size))
        return lsched__fail(error, LSCHED_E_INVALID, "the %s is over %zu bytes long", field,
                            size - 1);
    return LSCHED_OK;
}

static lsched_status init_defaults(struct defaults *defaults, const char *text, const char *qos,
                                   const char *partition, lsched_error *error)
{
    struct sbatch_options *options = &defaults->options;
    lsched_resources resources;

    LSCHED_TRY(keep(defaults->qos, sizeof defaults->qos, qos, "QOS", error));
    LSCHED_TRY(
        keep(defaults->partition, sizeof defaults->partition, partition, "partition", error));
    LSCHED_TRY(parse(options, &defaults->words, text, error));
    LSCHED_TRY(lsched__options_resources(options, &resources, error));
    if (lsched__options_find(options, OPTION_JOB_NAME) ||
        lsched__options_find(options, OPTION_CHDIR))
        return lsched__fail(error, LSCHED_E_INVALID,
                            "--job-name and --chdir can be given only to single jobs");
    LSCHED_TRY(set_text(options, OPTION_QOS, "qos", defaults->qos, error));
    return set_text(options, OPTION_PARTITION, "partition", defaults->partition, error);
}

static lsched_status init_environment(struct planner *planner, bool is_wanted, lsched_error *error)
{
    char storage[LSCHED_SBATCH_MAX_BYTES] = "";
    struct text text = FIXED_TEXT(storage), ignored = FIXED_TEXT(planner->ignored);
    lsched_error cause;

    LSCHED_TRY(lsched__environment_defaults(is_wanted, &text, &ignored, error));
    if (init_defaults(&planner->environment, storage, NULL, NULL, &cause) != LSCHED_OK)
        return lsched__fail(error, LSCHED_E_INVALID, "the SBATCH_* variables: %s", cause.message);
    return LSCHED_OK;
}

lsched_status lsched__planner_init(struct planner *planner, const lsched_slurm_options *options,
                                   lsched_error *error)
{
    const char *name = options->name != NULL ? options->name : "libsched";
    lsched_resources general;

    if (*name == '\0' || name[strspn(name, NAME_CHARACTERS)] != '\0')
        return lsched__fail(error, LSCHED_E_INVALID,
                            "the name \"%.80s\" must be made of letters, digits and _.-", name);
    LSCHED_TRY(keep(planner->name, sizeof planner->name, name, "name", error));
    planner->has_state_directory = options->state_directory != NULL;
    planner->leaves_to_slurm = options->flags & LSCHED_SLURM_NO_PLACEMENT;
    LSCHED_TRY(init_environment(planner, options->flags & LSCHED_SLURM_SBATCH_VARIABLES, error));
    LSCHED_TRY(init_defaults(&planner->general, options->sbatch_options, options->qos,
                             options->partition, error));
    LSCHED_TRY(lsched__options_resources(&planner->general.options, &general, error));
    if (general.milligpus > 0)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "the options for every job cannot ask for GPUs; ask in each job");
    return init_defaults(&planner->gpu, options->gpu_sbatch_options, options->gpu_qos,
                         options->gpu_partition, error);
}

lsched_status lsched__plan_read(struct plan *plan, const lsched_job_spec *spec, lsched_error *error)
{
    return parse(&plan->own, &plan->words, spec->sbatch_options, error);
}

static bool has_other_gres(const struct sbatch_options *options)
{
    return lsched__options_number(options, OPTION_GRES, 1) == 0;
}

/* There can be only one --gres, so GPUs give way to other generic resources. And it counts for each
 * node, whereas --gpus is the total. */
static lsched_status add_gpus(struct plan *plan, int64_t milligpus, lsched_error *error)
{
    struct sbatch_option option = {"gres", plan->gres, milligpus, VALUE_GRES, OPTION_GRES};

    if (milligpus == 0)
        return LSCHED_OK;
    snprintf(plan->gres, sizeof plan->gres, "gpu:%" PRId64, milligpus / LSCHED_GPU);
    if (has_other_gres(&plan->options) || has_other_gres(&plan->own) ||
        lsched__options_nodes(&plan->own) > 1)
        option = (struct sbatch_option){"gpus", plan->gres + strlen("gpu:"), milligpus, VALUE_GPUS,
                                        OPTION_GPUS};
    return lsched__options_override(&plan->options, &option, error);
}

/* Before the job's own options are laid over the rest. With a value, --exclusive only says who may
 * share the node. */
static bool takes_whole_nodes(const struct plan *plan)
{
    const struct sbatch_option *exclusive = lsched__options_find(&plan->own, OPTION_EXCLUSIVE);

    if (exclusive == NULL)
        exclusive = lsched__options_find(&plan->options, OPTION_EXCLUSIVE);
    return exclusive != NULL && exclusive->value == NULL;
}

/* A number of tasks or nodes alone says only that each has at least one core. */
static lsched_status add_cores(struct plan *plan, int64_t millicores, const lsched_resources *said,
                               lsched_error *error)
{
    const struct sbatch_options *own = &plan->own;
    int64_t tasks = max64(1, said->millicores / LSCHED_CORE);

    if (plan->has_assumed_core && takes_whole_nodes(plan)) /* It would use one core of them. */
        return LSCHED_OK;
    if (millicores <= said->millicores || lsched__options_find(own, OPTION_CPUS_PER_TASK) != NULL ||
        lsched__options_find(own, OPTION_CPUS_PER_GPU) != NULL ||
        lsched__options_find(own, OPTION_MINCPUS) != NULL ||
        lsched__options_per_task(own, "cpu") > 0)
        return LSCHED_OK;
    return set_number(&plan->options, OPTION_CPUS_PER_TASK, "cpus-per-task", VALUE_CORES,
                      (millicores + tasks - 1) / tasks, error);
}

/* Adds what the spec's fields ask for and its own options leave unsaid. */
static lsched_status add_fields(struct plan *plan, const lsched_job_spec *spec,
                                const lsched_resources *said, lsched_error *error)
{
    const lsched_resources *asked = &spec->resources;
    struct sbatch_options *options = &plan->options;
    int64_t nodes = lsched__options_nodes(&plan->own);

    LSCHED_TRY(add_cores(plan, asked->millicores, said, error));
    if (!(said->stated & LSCHED_STATED_MEMORY))
        LSCHED_TRY(set_number(options, OPTION_MEM, "mem", VALUE_SIZE,
                              (asked->memory_bytes + nodes - 1) / nodes, error));
    LSCHED_TRY(set_number(options, OPTION_TMP, "tmp", VALUE_SIZE,
                          (asked->disk_bytes + nodes - 1) / nodes, error));
    if (!(said->stated & LSCHED_STATED_GPUS))
        LSCHED_TRY(add_gpus(plan, asked->milligpus, error));
    LSCHED_TRY(set_number(options, OPTION_TIME, "time", VALUE_TIME, spec->time_limit_ns, error));
    return set_text(options, OPTION_QOS, "qos", spec->qos, error);
}

/* Slurm reads % as a pattern. A folder that is absolute replaces what came before. */
static void add_folder(struct text *path, const char *folder)
{
    if (folder == NULL || *folder == '\0')
        return;
    if (*folder == '/')
        lsched__text_clear(path);
    for (; *folder != '\0'; folder++)
        lsched__text_add_bytes(path, *folder == '%' ? "%%" : folder, *folder == '%' ? 2 : 1);
    lsched__text_add(path, "/");
}

/* Slurm opens these files before the script has changed to the job's directory. */
static lsched_status anchor_paths(struct plan *plan, const char *directory, lsched_error *error)
{
    static const enum option_id ids[] = {OPTION_INPUT, OPTION_OUTPUT, OPTION_ERROR};

    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) {
        const struct sbatch_option *option = lsched__options_find(&plan->own, ids[i]);
        struct text path = FIXED_TEXT(plan->paths[i]);
        if (option == NULL || option->value[0] == '/' ||
            lsched__span_is(lsched__span(option->value), "none"))
            continue;
        add_folder(&path, directory);
        add_folder(&path, lsched__options_text(&plan->own, OPTION_CHDIR));
        lsched__text_add(&path, option->value);
        if (path.failed)
            return lsched__fail(error, LSCHED_E_INVALID, "the path of --%s is over %d bytes long",
                                option->name, PATH_SIZE - 1);
        LSCHED_TRY(set_text(&plan->options, ids[i], option->name, path.data, error));
    }
    return LSCHED_OK;
}

/* Each layer wins over those before it. */
static lsched_status add_layers(struct plan *plan, const struct planner *planner,
                                const lsched_job_spec *spec, lsched_error *error)
{
    struct sbatch_options *options = &plan->options;
    const struct sbatch_options *inherited = &planner->environment.options;
    lsched_resources own, weakest;

    LSCHED_TRY(lsched__options_resources(&plan->own, &own, error));

    int64_t milligpus = own.stated & LSCHED_STATED_GPUS ? own.milligpus : spec->resources.milligpus;
    LSCHED_TRY(lsched__options_resources(inherited, &weakest, error));
    if (milligpus == 0 && !(own.stated & LSCHED_STATED_GPUS))
        milligpus = weakest.milligpus;
    if (milligpus % LSCHED_GPU != 0)
        return lsched__fail(error, LSCHED_E_NEVER, "Slurm cannot give a part of a GPU");

    plan->uses_gpus = milligpus > 0 || lsched__options_share_gpu(&plan->own);
    options->count = 0;
    LSCHED_TRY(set_text(options, OPTION_OUTPUT, "output", "/dev/null", error));
    LSCHED_TRY(lsched__options_override_all(options, inherited, error));
    LSCHED_TRY(lsched__options_override_all(options, &planner->general.options, error));
    if (plan->uses_gpus)
        LSCHED_TRY(lsched__options_override_all(options, &planner->gpu.options, error));
    LSCHED_TRY(add_fields(plan, spec, &own, error));
    if (lsched__options_per_task(&plan->own, "cpu") > 0) /* sbatch dies of both. */
        lsched__options_remove(options, OPTION_CPUS_PER_TASK);
    LSCHED_TRY(lsched__options_override_all(options, &plan->own, error));
    LSCHED_TRY(anchor_paths(plan, spec->directory, error));

    /* With a state folder the job itself refuses to run again, and a failed launch can be retried.
     */
    if (planner->has_state_directory || spec->max_requeues > 0)
        return LSCHED_OK;
    return lsched__options_override(
        options, &(struct sbatch_option){"no-requeue", NULL, 0, VALUE_NONE, OPTION_NO_REQUEUE},
        error);
}

void lsched__make_listable(char *text)
{
    for (; *text != '\0'; text++) {
        if ((unsigned char)*text < ' ' || *text == '|' || *text == '\x7f')
            *text = '_';
    }
}

void lsched__name_in_slurm(const lsched_job_spec *spec, const char *run_name,
                           char name[LSCHED_NAME_SIZE])
{
    struct span wanted = lsched__span_trim(lsched__span(spec->name != NULL ? spec->name : ""));

    if (wanted.length >= LSCHED_NAME_SIZE) {
        wanted.length = LSCHED_NAME_SIZE - 1;
        while (wanted.length > 0 && (wanted.start[wanted.length] & 0xc0) == 0x80) /* In UTF-8. */
            wanted.length--;
    }
    wanted = lsched__span_trim(wanted);
    lsched__span_copy(wanted.length > 0 ? wanted : lsched__span(run_name), name, LSCHED_NAME_SIZE);
    lsched__make_listable(name);
}

lsched_status lsched__plan_hold(struct plan *plan, bool is_held, lsched_error *error)
{
    lsched__options_remove(&plan->options, OPTION_HOLD);
    if (!is_held)
        return LSCHED_OK;
    return lsched__options_override(
        &plan->options, &(struct sbatch_option){"hold", NULL, 0, VALUE_NONE, OPTION_HOLD}, error);
}

static void name_queue(struct plan *plan)
{
    static const enum option_id ids[] = {OPTION_QOS, OPTION_PARTITION, OPTION_ACCOUNT,
                                         OPTION_RESERVATION};
    struct text queue = FIXED_TEXT(plan->queue);

    lsched__text_add(&queue, plan->uses_gpus ? "gpu" : "cpu");
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) {
        const char *value = lsched__options_text(&plan->options, ids[i]);
        lsched__text_format(&queue, " %.120s", value != NULL ? value : "");
    }
}

/* An empty partition leaves the options as they are. */
static lsched_status settle_on(struct plan *plan, struct span partition, lsched_error *error)
{
    lsched__span_copy(partition, plan->partition, sizeof plan->partition);
    LSCHED_TRY(set_text(&plan->options, OPTION_PARTITION, "partition", plan->partition, error));
    name_queue(plan);
    return LSCHED_OK;
}

static lsched_status make_plan(struct plan *plan, const struct planner *planner,
                               const struct cluster *cluster, const lsched_job_spec *spec,
                               lsched_error *error)
{
    struct span partition = lsched__span("");

    lsched__name_in_slurm(spec, planner->name, plan->name);
    plan->dependency = spec->slurm_dependency;
    LSCHED_TRY(lsched__plan_read(plan, spec, error));
    LSCHED_TRY(add_layers(plan, planner, spec, error));
    plan->names_partition = lsched__options_find(&plan->options, OPTION_PARTITION) != NULL;
    if (!planner->leaves_to_slurm)
        LSCHED_TRY(lsched__place(cluster, &plan->options, &partition, error));
    return settle_on(plan, partition, error);
}

lsched_status lsched__plan(struct plan *plan, const struct planner *planner,
                           const struct cluster *cluster, const lsched_job_spec *spec,
                           lsched_error *error)
{
    plan->has_assumed_core = false;
    return make_plan(plan, planner, cluster, spec, error);
}

lsched_status lsched__plan_job(struct plan *plan, const struct planner *planner,
                               const struct cluster *cluster, const struct job *job,
                               lsched_error *error)
{
    plan->has_assumed_core = job->hints.has_assumed_core;
    return make_plan(plan, planner, cluster, &job->spec, error);
}

bool lsched__plan_elsewhere(struct plan *plan, const struct planner *planner,
                            const struct cluster *cluster)
{
    struct span partition;

    return !plan->names_partition && !planner->leaves_to_slurm &&
           lsched__place_elsewhere(cluster, &plan->options, lsched__span(plan->partition),
                                   &partition) &&
           settle_on(plan, partition, NULL) == LSCHED_OK;
}

struct span lsched__plan_trap(const struct plan *plan, const struct planner *planner,
                              const struct cluster *cluster)
{
    if (!cluster->has_plugins || plan->names_partition || planner->leaves_to_slurm)
        return lsched__span("");
    return lsched__unfit_default(cluster, &plan->options);
}

bool lsched__plan_has_choices(const struct plan *plan)
{
    const char *partitions = lsched__options_text(&plan->options, OPTION_PARTITION);
    const char *qoses = lsched__options_text(&plan->options, OPTION_QOS);

    return (partitions != NULL && strchr(partitions, ',')) || (qoses != NULL && strchr(qoses, ','));
}

static void write_option(const struct sbatch_option *option, bool for_shell, struct text *text)
{
    if (for_shell)
        lsched__text_add(text, " ");
    lsched__option_write(text, option, for_shell);
    if (!for_shell)
        lsched__text_end_word(text);
}

/* Options that we do not know come last, so that one that wants a value cannot swallow ours.
 * --chdir is left to the script. */
void lsched__plan_write(const struct plan *plan, bool for_shell, struct text *text)
{
    write_option(&(struct sbatch_option){.name = "parsable"}, for_shell, text);
    write_option(&(struct sbatch_option){.name = "job-name", .value = plan->name}, for_shell, text);
    if (plan->dependency != NULL)
        write_option(&(struct sbatch_option){.name = "dependency", .value = plan->dependency},
                     for_shell, text);
    for (int others = 0; others <= 1; others++) {
        for (size_t i = 0; i < plan->options.count; i++) {
            const struct sbatch_option *option = &plan->options.items[i];
            if ((option->id == OPTION_OTHER) == others && option->id != OPTION_CHDIR &&
                lsched__option_reaches_sbatch(option))
                write_option(option, for_shell, text);
        }
    }
}
