/* The contact "local": a scheduler shares this machine out as Slurm would a cluster.
 *
 * A record's number is the id of its task, and its token that of its job in the backend. */
#include "place.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct local {
    struct place place;
    lsched *scheduler;
    lsched_driver *driver;
    lsched_resources capacity;
    uint64_t first_id;
};

static struct local *local_of(struct place *place)
{
    return (struct local *)place;
}

static int open_local(struct place *place, struct diagnosis why)
{
    struct local *local = local_of(place);
    lsched_worker_spec here = {.size = sizeof here, .id = 1};
    lsched_driver_options options = {.size = sizeof options, .batch = 1};
    lsched_error error;

    if (lsched_local_detect("/", &here.total, &error) != LSCHED_OK ||
        lsched_create(NULL, &local->scheduler, &error) != LSCHED_OK ||
        lsched_local_create(NULL, &place->backend, &error) != LSCHED_OK ||
        lsched_driver_create(local->scheduler, place->backend, &options, &local->driver, &error) !=
            LSCHED_OK)
        return FAIL(why, DRMS_INIT_FAILED, "%s", error.message);
    if (lsched_worker_add(local->scheduler, &here) != LSCHED_OK)
        return FAIL(why, DRMS_INIT_FAILED, "%s", lsched_last_error(local->scheduler));
    local->capacity = here.total;
    /* So that a pipeline that is run again does not take new jobs for its old ones. */
    local->first_id = (uint64_t)getpid() * 100;
    return DRMAA_ERRNO_SUCCESS;
}

static void close_local(struct place *place)
{
    lsched_driver_destroy(local_of(place)->driver);
    lsched_backend_destroy(place->backend);
    lsched_destroy(local_of(place)->scheduler);
}

static const char *pattern_value(char letter, const struct record *record)
{
    const char *name = record->request->name, *user = getenv("USER");

    switch (letter) {
    case '%':
        return "%";
    case 'A':
    case 'J':
    case 'j':
        return record->id;
    case 'N':
        return "localhost";
    case 'u':
        return user != NULL ? user : "";
    case 'x':
        return name != NULL ? name : "drmaa";
    default:
        return "0"; /* An index, of one kind or another. */
    }
}

/* Fills in the patterns that Slurm would. */
static const char *path_of(const struct record *record, struct output output)
{
    struct list *scraps = &record->request->scraps;
    const char *done = "", *rest = output.path;

    if (!output.is_pattern)
        return output.path;
    rest = replace(scraps, rest, "%A_%a", "%j");
    for (const char *percent; (percent = strchr(rest, '%')) != NULL;) {
        const char *letter = percent + 1 + strspn(percent + 1, "0123456789");
        if (*letter == '\0')
            break;
        done = list_add(scraps, "%s%.*s%s", done, (int)(percent - rest), rest,
                        pattern_value(*letter, record));
        rest = letter + 1;
    }
    return list_add(scraps, "%s%s", done, rest);
}

static void start(struct local *local, struct record *record, uint64_t token)
{
    const struct request *request = record->request;
    lsched_job_spec spec = spec_of(request);
    int64_t left_ns = (request->deadline - time(NULL)) * LSCHED_SECOND;

    record->token = token;
    spec.stdout_path = path_of(record, request->out);
    spec.stderr_path = request->err.path != NULL ? path_of(record, request->err) : spec.stdout_path;
    if (request->deadline != 0 && (spec.time_limit_ns == 0 || spec.time_limit_ns > left_ns))
        spec.time_limit_ns = left_ns;
    if (request_lacked_memory(request))
        lsched_driver_abandon(local->driver, token, "out of memory");
    else if (request->deadline != 0 && left_ns <= 0)
        lsched_driver_abandon(local->driver, token, "its deadline has passed");
    else if (lsched_driver_start(local->driver, token, &spec) != LSCHED_OK)
        lsched_driver_abandon(local->driver, token, lsched_driver_last_error(local->driver));
}

static void tell(struct place *place, struct record *record, lsched_job_update update,
                 const char *message)
{
    snprintf(update.message, sizeof update.message, "%s", message);
    records_update(place->records, record, &update);
}

static void end_unstarted(struct place *place, struct record *record, const char *message)
{
    tell(place, record,
         (lsched_job_update){
             .kind = LSCHED_UPDATE_ENDED, .outcome = LSCHED_OUTCOME_CANCELLED, .exit_code = -1},
         message);
}

static int64_t work(struct place *place)
{
    struct local *local = local_of(place);
    lsched_driver_event event = {.size = sizeof event};

    while (lsched_driver_next(local->driver, 0, &event) == LSCHED_OK) {
        struct record *record = records_get(place->records, event.task);
        if (event.kind == LSCHED_DRIVER_ASSIGNED)
            start(local, record, event.assignment->token);
        else if (event.kind == LSCHED_DRIVER_UPDATE)
            records_update(place->records, record, event.update);
        else if (record != NULL && record->token == 0 && record->outcome == 0 &&
                 event.state == LSCHED_TASK_FAILED)
            end_unstarted(place, record, "a job that it depends on did not succeed");
    }
    return lsched_driver_timeout_ns(local->driver);
}

/* Reads "afterok:ID:ID,afterok:ID" into `tasks`, which has room. */
static int read_dependency(struct place *place, const char *text, uint64_t *tasks, size_t *count,
                           struct diagnosis why)
{
    static const char kind[] = "afterok";
    const char *rest = text;

    do {
        if (strncasecmp(rest, kind, strlen(kind)) != 0 || rest[strlen(kind)] != ':')
            return FAIL(why, INVALID_ATTRIBUTE_VALUE,
                        "--dependency=%.80s: only afterok can be followed on this machine", text);
        for (rest += strlen(kind); *rest == ':';) {
            char id[LSCHED_NATIVE_ID_SIZE];
            int length = (int)strcspn(++rest, ":,");
            snprintf(id, sizeof id, "%.*s", length, rest);
            const struct record *other = records_find(place->records, id);
            if (other == NULL)
                return FAIL(why, DENIED_BY_DRM, "--dependency: there is no job \"%s\"", id);
            tasks[(*count)++] = other->number;
            rest += length;
        }
    } while (*rest++ == ',');
    return DRMAA_ERRNO_SUCCESS;
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t scheduler_time(struct place *place, time_t moment)
{
    lsched_stats stats = {.size = sizeof stats};
    int64_t seconds = least(moment - time(NULL), INT32_MAX);

    if (seconds <= 0)
        return 0;
    work(place); /* That brings the scheduler's clock up to date. */
    lsched_get_stats(local_of(place)->scheduler, &stats);
    return stats.now_ns + seconds * LSCHED_SECOND;
}

static int submit(struct place *place, struct record *record, struct diagnosis why)
{
    struct local *local = local_of(place);
    const struct request *request = record->request;
    const char *dependency = request->dependency != NULL ? request->dependency : "";

    /* No sbatch will see it, and a trial should not pass with a typing error. */
    if (request->unknown != NULL)
        return FAIL(why, INVALID_ATTRIBUTE_VALUE,
                    "%.200s: not known as an option of sbatch; put a site's own in "
                    "LSCHED_DRMAA_OPTIONS, which only Slurm gets",
                    request->unknown);

    uint64_t *tasks = calloc(strlen(dependency) + 1, sizeof *tasks);

    /* A job that was written for a large node gets all that there is. */
    lsched_task_spec task = {
        .size = sizeof task,
        .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES | LSCHED_TASK_FLAG_NO_LOSS_RETRIES |
                 (request->is_held ? LSCHED_TASK_FLAG_HELD : 0),
        .id = record->number,
        .request = {.millicores = least(request->resources.millicores, local->capacity.millicores),
                    .memory_bytes =
                        least(request->resources.memory_bytes, local->capacity.memory_bytes),
                    .milligpus = least(request->resources.milligpus, local->capacity.milligpus)},
        .priority = request->priority,
        .not_before_ns = scheduler_time(place, request->start),
        .dependencies = tasks};

    int code = tasks != NULL ? DRMAA_ERRNO_SUCCESS : OUT_OF_MEMORY(why);
    if (code == DRMAA_ERRNO_SUCCESS && *dependency != '\0')
        code = read_dependency(place, dependency, tasks, &task.dependency_count, why);
    if (code == DRMAA_ERRNO_SUCCESS) {
        lsched_status status = lsched_task_submit(local->scheduler, &task);
        if (status != LSCHED_OK)
            code = refusal(status, lsched_last_error(local->scheduler), why);
    }
    free(tasks);
    snprintf(record->id, sizeof record->id, "%" PRIu64, local->first_id + record->number);
    return code;
}

static void cancel(struct place *place, struct record *record)
{
    lsched_task_cancel(local_of(place)->scheduler, record->number);
    if (record->token == 0)
        end_unstarted(place, record, "cancelled");
}

static lsched_status control(struct place *place, struct record *record)
{
    lsched *scheduler = local_of(place)->scheduler;
    lsched_job_update answer = {.kind = LSCHED_UPDATE_ANSWER, .answer = LSCHED_ANSWER_DONE};

    if (record->token != 0)
        return lsched_backend_control(place->backend, record->token, record->action, 0);
    if (record->action == LSCHED_ACTION_HOLD &&
        lsched_task_hold(scheduler, record->number) == LSCHED_OK) {
        tell(place, record, answer, "held");
    } else if (record->action == LSCHED_ACTION_RELEASE &&
               lsched_task_release(scheduler, record->number) == LSCHED_OK) {
        tell(place, record, answer, "released");
    } else {
        answer.answer = LSCHED_ANSWER_WRONG_STATE;
        tell(place, record, answer, "it has not started");
    }
    return LSCHED_OK;
}

static uint32_t state(struct place *place, const struct record *record)
{
    lsched_job_info info = {.size = sizeof info, .state = LSCHED_JOB_STATE_PENDING};

    if (record->token != 0)
        lsched_backend_get_job(place->backend, record->token, &info);
    return info.state;
}

const struct place_kind local_place = {.contact = "local",
                                       .system = "local processes",
                                       .size = sizeof(struct local),
                                       .is_in_process = true,
                                       .open = open_local,
                                       .close = close_local,
                                       .work = work,
                                       .submit = submit,
                                       .cancel = cancel,
                                       .control = control,
                                       .state = state};
