/* The contact "slurm". A record's number is the id of its job in the backend. */
#include "place.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every session has this name, so that each can adopt the jobs of the others. */
#define RUN_NAME "drmaa"

#define DEFAULT_POLL_NS (2 * LSCHED_SECOND)

/* Without a state folder, that of a job whose directory or output file cannot be opened. */
#define STATUS_OF_FAILED_SETUP 119

struct slurm {
    struct place place;
    struct list first_environment; /* As the backend copied it. Sorted. */
};

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);

    return value != NULL && *value != '\0' ? value : NULL;
}

static int open_slurm(struct place *place, struct diagnosis why)
{
    struct list *environment = &((struct slurm *)place)->first_environment;
    lsched_slurm_options options = {.size = sizeof options,
                                    .flags = LSCHED_SLURM_SBATCH_VARIABLES,
                                    .name = RUN_NAME,
                                    .state_directory = setting("LSCHED_DRMAA_STATE"),
                                    .qos = setting("LSCHED_DRMAA_QOS"),
                                    .partition = setting("LSCHED_DRMAA_PARTITION"),
                                    .sbatch_options = setting("LSCHED_DRMAA_OPTIONS"),
                                    .gpu_qos = setting("LSCHED_DRMAA_GPU_QOS"),
                                    .gpu_partition = setting("LSCHED_DRMAA_GPU_PARTITION"),
                                    .gpu_sbatch_options = setting("LSCHED_DRMAA_GPU_OPTIONS"),
                                    .poll_interval_ns = DEFAULT_POLL_NS};
    lsched_error error;

    TRY(read_setting("LSCHED_DRMAA_POLL", &options.poll_interval_ns, why));
    if (lsched_slurm_create(&options, &place->backend, &error) != LSCHED_OK)
        return FAIL(why, DRMS_INIT_FAILED, "%s (see the LSCHED_DRMAA_ variables)", error.message);
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++)
        list_take(environment, strdup(*entry));
    if (environment->failed)
        return OUT_OF_MEMORY(why);
    if (environment->count > 0)
        qsort(environment->items, environment->count, sizeof *environment->items, compare_strings);
    return DRMAA_ERRNO_SUCCESS;
}

static void close_slurm(struct place *place)
{
    lsched_backend_destroy(place->backend);
    list_free(&((struct slurm *)place)->first_environment);
}

/* Slurm opens the output first, so a missing directory shows as a fault of that file. The nodes may
 * have a directory that this machine lacks, so this only adds to the message. */
static void add_missing_directory(const struct record *record, lsched_job_update *update)
{
    size_t length = strlen(update->message);
    struct stat status;

    if (record == NULL || record->directory == NULL || update->kind != LSCHED_UPDATE_ENDED ||
        update->native_id[0] == '\0' ||
        (update->outcome != LSCHED_OUTCOME_NOT_STARTED &&
         update->exit_code != STATUS_OF_FAILED_SETUP))
        return;
    if (stat(record->directory, &status) != 0 || !S_ISDIR(status.st_mode) ||
        access(record->directory, X_OK) != 0)
        snprintf(update->message + length, sizeof update->message - length,
                 "; the working directory \"%.300s\" cannot be entered on the submitting host",
                 record->directory);
}

static int64_t work(struct place *place)
{
    lsched_job_update update = {.size = sizeof update};

    lsched_backend_step(place->backend);
    while (lsched_backend_next_update(place->backend, &update) == LSCHED_OK) {
        struct record *record = records_get(place->records, update.id);
        add_missing_directory(record, &update);
        records_update(place->records, record, &update);
    }
    return lsched_backend_timeout_ns(place->backend);
}

/* What Slurm sets for each job must not be covered by the host's. */
static bool may_pass(const char *entry)
{
    const char *equals = strchr(entry, '=');

    return equals != NULL && equals != entry && strncmp(entry, "SLURM", 5) != 0 &&
           memmem(entry, (size_t)(equals - entry), "_VISIBLE_DEVICES", 16) == NULL;
}

/* A job gets the environment of the moment, as from sbatch, but the backend has that of its own
 * beginning. So the job is given what has been set since, beneath its own settings. */
static void update_environment(const struct list *first, struct request *request)
{
    struct list merged = {0};

    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        if (may_pass(*entry) &&
            (first->count == 0 ||
             bsearch(entry, first->items, first->count, sizeof *entry, compare_strings) == NULL))
            list_take(&merged, strdup(*entry));
    }
    for (size_t i = 0; i < request->environment.count; i++)
        list_take(&merged, strdup(request->environment.items[i]));
    list_free(&request->environment);
    request->environment = merged;
}

static void add_moment(struct request *request, const char *option, time_t moment)
{
    if (moment != 0)
        request_add_option(request, option,
                           list_add(&request->scraps, "uts%lld", (long long)moment));
}

/* Only Slurm can fill in a pattern. Other paths go in the spec, so that jobs which differ in them
 * still share an array. */
static const char *route(struct request *request, const char *option, struct output output)
{
    if (!output.is_pattern)
        return output.path;
    request_add_option(request, option, output.path);
    if (request->appends)
        request_add_option(request, "open-mode", "append");
    return NULL;
}

static int submit(struct place *place, struct record *record, struct diagnosis why)
{
    struct request *request = record->request;

    update_environment(&((struct slurm *)place)->first_environment, request);
    add_moment(request, "begin", request->start);
    add_moment(request, "deadline", request->deadline);
    if (request->is_held)
        request_add_option(request, "hold", NULL);
    if (!request->may_requeue)
        request_add_option(request, "no-requeue", NULL);
    /* A job that pends for ever would be waited for as long. */
    if (request->dependency != NULL)
        request->options =
            list_add(&request->scraps, "--kill-on-invalid-dep=yes %s", request->options);

    lsched_job_spec spec = spec_of(request);
    spec.id = record->number;
    spec.flags |= request->is_bulk ? 0 : LSCHED_JOB_NO_ARRAY;
    spec.stdout_path = route(request, "output", request->out);
    spec.stderr_path =
        request->err.path != NULL ? route(request, "error", request->err) : spec.stdout_path;
    spec.sbatch_options = request->options;
    spec.priority = request->priority > 0 ? request->priority : 0; /* The options have the rest. */
    spec.max_requeues = request->may_requeue ? LSCHED_MAX_REQUEUES : 0;
    spec.slurm_dependency = request->dependency;
    spec.slurm_comment = request->comment;
    record->directory = strdup(request->directory);
    if (record->directory == NULL || request_lacked_memory(request))
        return OUT_OF_MEMORY(why);

    lsched_status status = lsched_backend_submit(place->backend, &spec);
    if (status != LSCHED_OK)
        return refusal(status, lsched_backend_last_error(place->backend), why);
    request_free(request);
    record->request = NULL;
    return DRMAA_ERRNO_SUCCESS;
}

static void cancel(struct place *place, struct record *record)
{
    lsched_backend_cancel(place->backend, record->number);
}

static lsched_status control(struct place *place, struct record *record)
{
    return lsched_backend_control(place->backend, record->number, record->action, 0);
}

static uint32_t state(struct place *place, const struct record *record)
{
    lsched_job_info info = {.size = sizeof info};

    lsched_backend_get_job(place->backend, record->number, &info);
    return info.state;
}

const struct place_kind slurm_place = {.contact = "slurm",
                                       .system = "Slurm",
                                       .size = sizeof(struct slurm),
                                       .open = open_slurm,
                                       .close = close_slurm,
                                       .work = work,
                                       .submit = submit,
                                       .cancel = cancel,
                                       .control = control,
                                       .state = state};
