/* The Slurm backend's public calls, its side of the common ones, and the joining of its parts.
 *
 * Each part owns a struct and points to the parts beneath it, which are those before it in struct
 * slurm. None knows this file or a part above it. docs/architecture.md says what each is for. */
#define _DEFAULT_SOURCE

#include "backend/slurm/environment.h"
#include "backend/slurm/intake.h"
#include "backend/slurm/news.h"
#include "backend/slurm/submission.h"
#include "base/error.h"
#include "base/sized.h"
#include "os/clock.h"
#include "os/poller.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

#define LONGEST_INTERVAL_NS LSCHED_DAY

struct slurm {
    lsched_backend backend;
    struct slurm_context context;
    struct planner planner;
    struct runner runner;
    struct discovery discovery;
    struct poll_pace pace;
    struct job_table jobs;
    struct progress progress;
    struct news news;
    struct submission submission;
    struct lookup lookup;
    struct control control;
    struct requests requests;
    struct earlier_jobs earlier;
    struct snapshot snapshot;
    struct intake intake;

    struct activity *activities[8];
    uint64_t first_tag; /* Random. Jobs without keys count on from it. */
    char state_path[PATH_SIZE];
    char command_path[PATH_SIZE];
    struct plan plan; /* These two are scratch space. */
    struct text words;
};

static struct slurm *slurm_of(lsched_backend *backend)
{
    return CONTAINER_OF(backend, struct slurm, backend);
}

static lsched_status plan(struct slurm *slurm, const lsched_job_spec *spec)
{
    if (spec->key != NULL && !slurm->context.has_name)
        return lsched__fail(&slurm->backend.error, LSCHED_E_INVALID,
                            "a job with a key needs a backend with a name");
    return lsched__plan(&slurm->plan, &slurm->planner, &slurm->discovery.cluster, spec,
                        &slurm->backend.error);
}

static lsched_status require_room(struct slurm *slurm)
{
    if (HASH_COUNT(slurm->jobs.all) >= LSCHED_SLURM_MAX_JOBS)
        return lsched__fail(&slurm->backend.error, LSCHED_E_QUEUE_FULL,
                            "%d jobs are in flight, which is the most", LSCHED_SLURM_MAX_JOBS);
    return LSCHED_OK;
}

static lsched_status submit(lsched_backend *backend, struct job *common)
{
    struct slurm *slurm = slurm_of(backend);
    struct slurm_job *job = CONTAINER_OF(common, struct slurm_job, job);
    lsched_job_spec *spec = &common->spec;

    LSCHED_TRY(require_room(slurm));

    lsched_status status = plan(slurm, spec);
    if (status != LSCHED_OK && slurm->discovery.discovered_at_ns != 0) /* It may have changed. */
        lsched__discovery_renew_if_old(&slurm->discovery, lsched__now_ns());
    LSCHED_TRY(status);

    job->tag = spec->key != NULL ? lsched__job_tag_of(slurm->context.name, spec->key)
                                 : slurm->first_tag + slurm->jobs.added;
    job->has_choices = lsched__plan_has_choices(&slurm->plan);
    job->own_nice = max64(lsched__options_number(&slurm->plan.options, OPTION_NICE, 0), 0);
    if (spec->priority == 0)
        spec->priority = lsched__options_number(&slurm->plan.own, OPTION_PRIORITY, 0);

    const struct slurm_job *other = lsched__jobs_find(&slurm->jobs, job->tag);
    if (other != NULL)
        return lsched__fail(&backend->error, LSCHED_E_EXISTS, "job %" PRIu64 " has the same key",
                            other->job.spec.id);
    if (slurm->discovery.discovered_at_ns != 0) /* Without memory, it gets one later. */
        job->throttle = lsched__jobs_throttle(&slurm->jobs, slurm->plan.queue);
    if (!lsched__jobs_add(&slurm->jobs, job))
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY, "no memory for job %" PRIu64,
                            spec->id);
    return LSCHED_OK;
}

/* A job that Slurm may have is cancelled by control.c, once a snapshot has shown its id. */
static void cancel(lsched_backend *backend, struct job *common)
{
    struct slurm_job *job = CONTAINER_OF(common, struct slurm_job, job);
    struct slurm *slurm = slurm_of(backend);

    if (!lsched__phase_traits(job->phase)->is_unsent) {
        lsched__control_note_cancel(&slurm->control, job);
        lsched__pace_quicken(&slurm->pace);
        lsched__pace_hurry(&slurm->pace, 0);
    } else if (!lsched__progress_must_bar(&slurm->progress, job)) {
        lsched__jobs_end_as(&slurm->jobs, job, LSCHED_OUTCOME_CANCELLED, NULL);
    } else if (job->phase != PHASE_FRESH) { /* Only a step touches the folder: see intake.c. */
        lsched__jobs_make_fresh(&slurm->jobs, job);
    }
}

static void reprioritize(lsched_backend *backend, struct job *common)
{
    struct slurm_job *job = CONTAINER_OF(common, struct slurm_job, job);

    if (job->batch != NULL)
        lsched__batch_disorder(job->batch);
    lsched__pace_quicken(&slurm_of(backend)->pace);
}

static void control(lsched_backend *backend, struct job *common)
{
    lsched__requests_add(&slurm_of(backend)->requests, CONTAINER_OF(common, struct slurm_job, job));
}

static lsched_status step(lsched_backend *backend, int64_t now_ns)
{
    struct slurm *slurm = slurm_of(backend);

    slurm->context.now_ns = now_ns;
    slurm->context.lacked_memory = false;
    lsched__control_bar(&slurm->control);
    lsched__runner_collect(&slurm->runner);
    lsched__news_step(&slurm->news);
    lsched__intake_step(&slurm->intake);
    lsched__runner_start_what_is_due(&slurm->runner);
    if (slurm->context.lacked_memory)
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY,
                            "no memory for talking to Slurm; it will be tried again");
    return LSCHED_OK;
}

static int64_t deadline(const lsched_backend *backend, int64_t now_ns)
{
    const struct slurm *slurm = (const struct slurm *)backend;

    if (slurm->control.has_jobs_to_bar)
        return 0;
    return min64(min64(lsched__news_due(&slurm->news), lsched__intake_due(&slurm->intake)),
                 lsched__runner_deadline(&slurm->runner, now_ns));
}

static void destroy(lsched_backend *backend)
{
    struct slurm *slurm = slurm_of(backend);

    lsched__runner_free(&slurm->runner);
    lsched__discovery_free(&slurm->discovery);
    lsched__jobs_free(&slurm->jobs);
    lsched__control_free(&slurm->control);
    lsched__earlier_free(&slurm->earlier);
    lsched__snapshot_free(&slurm->snapshot);
    lsched__text_free(&slurm->words);
}

static const struct backend_kind slurm_kind = {.backend_size = sizeof(struct slurm),
                                               .job_size = sizeof(struct slurm_job),
                                               .has_queues = true,
                                               .submit = submit,
                                               .cancel = cancel,
                                               .reprioritize = reprioritize,
                                               .control = control,
                                               .step = step,
                                               .deadline = deadline,
                                               .destroy = destroy};

static lsched_status settle_interval(int64_t *ns, int64_t otherwise, int64_t least,
                                     const char *field, lsched_error *error)
{
    if (*ns == 0)
        *ns = otherwise;
    else if (*ns < least || *ns > LONGEST_INTERVAL_NS)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "%s is %" PRId64 ", not from %" PRId64 " to a day", field, *ns, least);
    return LSCHED_OK;
}

static uint32_t or_default(uint32_t value, uint32_t otherwise)
{
    return value != 0 ? value : otherwise;
}

static lsched_status read_options(lsched_slurm_options *ours, const lsched_slurm_options *theirs,
                                  lsched_error *error)
{
    if (theirs != NULL)
        LSCHED_TRY(lsched__read_struct(ours, sizeof *ours, theirs, "lsched_slurm_options", error));
    LSCHED_TRY(lsched__check_flags(ours->flags,
                                   LSCHED_SLURM_NO_RELEASE | LSCHED_SLURM_NO_PLACEMENT |
                                       LSCHED_SLURM_SBATCH_VARIABLES,
                                   "flags", error));
    LSCHED_TRY(lsched__check_flags(ours->reserved, 0, "reserved", error));
    LSCHED_TRY(settle_interval(&ours->poll_interval_ns, 10 * LSCHED_SECOND, LSCHED_MILLISECOND,
                               "poll_interval_ns", error));
    LSCHED_TRY(settle_interval(&ours->max_poll_interval_ns, 6 * ours->poll_interval_ns,
                               ours->poll_interval_ns, "max_poll_interval_ns", error));
    LSCHED_TRY(settle_interval(&ours->command_timeout_ns, LSCHED_MINUTE, LSCHED_MILLISECOND,
                               "command_timeout_ns", error));
    if (ours->max_commands > MOST_COMMANDS)
        return lsched__fail(error, LSCHED_E_INVALID, "max_commands is %" PRIu32 "; the most is %d",
                            ours->max_commands, MOST_COMMANDS);
    ours->max_commands = or_default(ours->max_commands, 3);
    ours->max_array_size = or_default(ours->max_array_size, LSCHED_SLURM_MAX_JOBS);
    ours->max_nice = or_default(ours->max_nice, 100000);
    ours->max_renices = or_default(ours->max_renices, 500);
    ours->max_releases =
        ours->flags & LSCHED_SLURM_NO_RELEASE ? 0 : or_default(ours->max_releases, 3);
    return LSCHED_OK;
}

/* Cannot fail, and leaves the backend fit to be destroyed. */
static void join_parts(struct slurm *slurm, const lsched_slurm_options *options)
{
    struct slurm_context *context = &slurm->context;
    struct runner *runner = &slurm->runner;
    struct discovery *discovery = &slurm->discovery;
    struct poll_pace *pace = &slurm->pace;
    struct job_table *jobs = &slurm->jobs;

    *context = (struct slurm_context){.backend = &slurm->backend,
                                      .allocator = &slurm->backend.allocator,
                                      .options = *options,
                                      .name = slurm->planner.name};
    slurm->words.allocator = context->allocator;
    lsched__discovery_init(discovery, context, runner);
    slurm->backend.capacity = &discovery->cluster.summary.total;
    lsched__pace_init(pace, context);
    lsched__jobs_init(jobs, context, pace);
    slurm->progress = (struct progress){context, discovery, pace, jobs};
    slurm->news =
        (struct news){.context = context, .pace = pace, .jobs = jobs, .progress = &slurm->progress};
    lsched__submission_init(&slurm->submission, context, runner, discovery, pace, jobs,
                            &slurm->progress, &slurm->planner, &slurm->plan);
    lsched__lookup_init(&slurm->lookup, context, runner, pace, jobs, &slurm->progress);
    lsched__control_init(&slurm->control, context, runner, pace, jobs, &discovery->cluster);
    lsched__requests_init(&slurm->requests, context, pace, jobs);
    slurm->earlier = (struct earlier_jobs){.context = context, .jobs = jobs};
    slurm->snapshot = (struct snapshot){.context = context,
                                        .runner = runner,
                                        .pace = pace,
                                        .jobs = jobs,
                                        .progress = &slurm->progress,
                                        .lookup = &slurm->lookup,
                                        .control = &slurm->control,
                                        .requests = &slurm->requests,
                                        .earlier = &slurm->earlier};
    lsched__snapshot_init(&slurm->snapshot);
    slurm->intake = (struct intake){.context = context,
                                    .discovery = discovery,
                                    .pace = pace,
                                    .jobs = jobs,
                                    .progress = &slurm->progress,
                                    .snapshot = &slurm->snapshot,
                                    .planner = &slurm->planner,
                                    .plan = &slurm->plan,
                                    .words = &slurm->words};

    /* The most urgent first. Ids to cancel or adjust are used before a new poll replaces them. */
    struct activity *const by_urgency[] = {&slurm->control.cancellation, &slurm->requests.activity,
                                           &slurm->control.adjustment,   &slurm->lookup.activity,
                                           &slurm->snapshot.activity,    &discovery->activity,
                                           &slurm->submission.activity,  NULL};
    _Static_assert(sizeof by_urgency == sizeof slurm->activities, "one place for each");
    memcpy(slurm->activities, by_urgency, sizeof by_urgency);
}

static lsched_status set_up(struct slurm *slurm, lsched_error *error)
{
    const lsched_slurm_options *options = &slurm->context.options;

    slurm->backend.takes_keys = slurm->context.has_name = options->name != NULL;
    if (!lsched__runner_init(&slurm->runner, &slurm->context, slurm->activities,
                             options->command_directory != NULL ? slurm->command_path : NULL))
        return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for the environment");
    if (getrandom(&slurm->first_tag, sizeof slurm->first_tag, 0) < 0) {
        lsched__say_errno(error, "cannot get a random number", errno);
        return LSCHED_E_SYSTEM;
    }
    LSCHED_TRY(lsched__planner_init(&slurm->planner, options, error));
    if (slurm->planner.ignored[0] != '\0')
        lsched__notice(&slurm->backend,
                       "ignored in the environment, though sbatch would heed it: %s",
                       slurm->planner.ignored);
    lsched__environment_cluster(slurm->context.chosen_cluster,
                                sizeof slurm->context.chosen_cluster);
    if (options->command_directory != NULL)
        LSCHED_TRY(lsched__absolute_path(options->command_directory, slurm->command_path, error));
    if (options->state_directory == NULL)
        return LSCHED_OK;
    LSCHED_TRY(lsched__absolute_path(options->state_directory, slurm->state_path, error));
    slurm->context.state_directory = slurm->state_path;
    return lsched__state_directory_prepare(slurm->state_path, slurm->first_tag, error);
}

lsched_status lsched_slurm_create(const lsched_slurm_options *options, lsched_backend **backend,
                                  lsched_error *error)
{
    lsched_slurm_options ours = {0};
    lsched_backend *made;

    if (backend == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the place for the backend is NULL");
    LSCHED_TRY(read_options(&ours, options, error));
    LSCHED_TRY(lsched__backend_create(&slurm_kind, ours.allocator, &made, error));
    join_parts(slurm_of(made), &ours);

    lsched_status status = set_up(slurm_of(made), error);
    if (status == LSCHED_OK)
        *backend = made;
    else
        lsched_backend_destroy(made);
    return status;
}

static lsched_status require_slurm(lsched_backend *backend)
{
    if (backend == NULL)
        return LSCHED_E_INVALID;
    if (backend->kind != &slurm_kind)
        return lsched__fail(&backend->error, LSCHED_E_INVALID, "this is not a Slurm backend");
    return LSCHED_OK;
}

static lsched_status require_place(lsched_backend *backend, const void *place, const char *name)
{
    LSCHED_TRY(require_slurm(backend));
    if (place == NULL)
        return lsched__fail(&backend->error, LSCHED_E_INVALID, "the place for the %s is NULL",
                            name);
    return LSCHED_OK;
}

static bool discovery_is_over(const lsched_backend *backend, const void *context)
{
    const struct discovery *discovery = &((const struct slurm *)backend)->discovery;

    (void)context;
    return discovery->discovered_at_ns != 0 || discovery->is_untold;
}

lsched_status lsched_slurm_discover(lsched_backend *backend, int64_t timeout_ns,
                                    lsched_slurm_cluster *cluster)
{
    LSCHED_TRY(require_slurm(backend));
    if (cluster != NULL)
        LSCHED_TRY(lsched__check_output(cluster, "lsched_slurm_cluster", &backend->error));

    struct discovery *discovery = &slurm_of(backend)->discovery;
    if (!discovery->is_untold)
        lsched__discovery_renew_if_old(discovery, lsched__now_ns());
    LSCHED_TRY(lsched__backend_run_until(backend, timeout_ns, discovery_is_over, NULL));
    LSCHED_TRY(lsched__discovery_tell(discovery, &backend->error));
    if (cluster != NULL)
        lsched__write_struct(cluster, &discovery->cluster.summary, sizeof *cluster);
    return LSCHED_OK;
}

lsched_status lsched_slurm_check(lsched_backend *backend, const lsched_job_spec *spec)
{
    lsched_job_spec ours;

    LSCHED_TRY(require_slurm(backend));
    LSCHED_TRY(lsched__spec_read(&ours, spec, &backend->error));
    LSCHED_TRY(plan(slurm_of(backend), &ours));
    return slurm_of(backend)->discovery.discovered_at_ns != 0 ? LSCHED_OK : LSCHED_NONE;
}

lsched_status lsched_slurm_command_line(lsched_backend *backend, const lsched_job_spec *spec,
                                        const char **line)
{
    LSCHED_TRY(require_place(backend, line, "line"));

    lsched_status status = lsched_slurm_check(backend, spec);
    if (status < 0)
        return status;

    struct slurm *slurm = slurm_of(backend);
    lsched__text_clear(&slurm->words);
    lsched__text_add(&slurm->words, "sbatch");
    lsched__plan_write(&slurm->plan, true, &slurm->words);
    if (slurm->words.failed)
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY, "no memory for the sbatch line");
    *line = slurm->words.data;
    return LSCHED_OK;
}

lsched_status lsched_slurm_list_jobs(lsched_backend *backend, lsched_slurm_job *jobs,
                                     size_t job_size, size_t capacity, size_t *count)
{
    LSCHED_TRY(require_place(backend, count, "count"));
    LSCHED_TRY(lsched__check_array(jobs, job_size, capacity, "lsched_slurm_job", &backend->error));

    const struct job_table *table = &slurm_of(backend)->jobs;
    *count = 0;
    for (const struct slurm_job *job = table->followed; job != NULL; job = job->next) {
        if (!lsched__jobs_is_listed(table, job))
            continue;
        if (*count < capacity)
            lsched__write_element(jobs, job_size, *count, &job->listing, sizeof job->listing);
        ++*count;
    }
    return LSCHED_OK;
}

lsched_status lsched_slurm_request_snapshot(lsched_backend *backend, uint64_t *ticket)
{
    LSCHED_TRY(require_place(backend, ticket, "ticket"));

    struct poll_pace *pace = &slurm_of(backend)->pace;
    *ticket = pace->begun + 1;
    lsched__pace_want(pace, *ticket);
    lsched__pace_hurry(pace, 0);
    return LSCHED_OK;
}

static bool snapshot_is_complete(const lsched_backend *backend, const void *ticket)
{
    return ((const struct slurm *)backend)->pace.complete >= *(const uint64_t *)ticket;
}

lsched_status lsched_slurm_await_snapshot(lsched_backend *backend, uint64_t ticket,
                                          int64_t timeout_ns)
{
    LSCHED_TRY(require_slurm(backend));
    if (ticket > slurm_of(backend)->pace.wanted)
        return lsched__fail(&backend->error, LSCHED_E_NOT_FOUND, "there is no ticket %" PRIu64,
                            ticket);

    const struct snapshot *snapshot = &slurm_of(backend)->snapshot;
    lsched_status status =
        lsched__backend_run_until(backend, timeout_ns, snapshot_is_complete, &ticket);
    if (status == LSCHED_NONE)
        lsched__say(&backend->error, "%s",
                    snapshot->last_failed >= ticket ? snapshot->failure.message : "");
    return status;
}

static lsched_status require_name(lsched_backend *backend)
{
    if (!slurm_of(backend)->context.has_name)
        return lsched__fail(&backend->error, LSCHED_E_STATE,
                            "only a backend with a name has earlier jobs");
    return LSCHED_OK;
}

lsched_status lsched_slurm_list_earlier_jobs(lsched_backend *backend,
                                             lsched_slurm_earlier_job *jobs, size_t job_size,
                                             size_t capacity, size_t *count)
{
    LSCHED_TRY(require_place(backend, count, "count"));
    LSCHED_TRY(
        lsched__check_array(jobs, job_size, capacity, "lsched_slurm_earlier_job", &backend->error));
    LSCHED_TRY(require_name(backend));

    const struct slurm *slurm = slurm_of(backend);
    if (slurm->pace.complete == 0)
        return lsched__fail(&backend->error, LSCHED_E_STATE,
                            "no snapshot of the queue is complete; request and await one");
    if (!slurm->earlier.is_whole)
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY,
                            "there was no memory for the list; take another snapshot");
    *count = lsched__earlier_list(&slurm->earlier, jobs, job_size, capacity);
    return LSCHED_OK;
}

/* The id travels as the key. Only the job's own script knows how often it may be requeued. */
static lsched_status take_adopted(lsched_backend *backend, struct job *common)
{
    struct slurm *slurm = slurm_of(backend);

    if (!lsched__jobs_adopt(&slurm->jobs, CONTAINER_OF(common, struct slurm_job, job),
                            common->spec.key, slurm->discovery.boots))
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY, "no memory for job %" PRIu64,
                            common->spec.id);
    lsched__discovery_renew_if_old(&slurm->discovery, lsched__now_ns());
    lsched__pace_hurry(&slurm->pace, 0);
    return LSCHED_OK;
}

lsched_status lsched_slurm_adopt(lsched_backend *backend, uint64_t id, const char *native_id)
{
    LSCHED_TRY(require_slurm(backend));
    LSCHED_TRY(require_name(backend));
    LSCHED_TRY(require_room(slurm_of(backend)));
    if (native_id == NULL || !lsched__is_job_id(lsched__span(native_id)))
        return lsched__fail(&backend->error, LSCHED_E_INVALID,
                            "\"%.80s\" is not a Slurm id such as 4711 or 4711_3",
                            native_id != NULL ? native_id : "");

    const struct job_table *jobs = &slurm_of(backend)->jobs;
    const struct slurm_job *other = lsched__jobs_find(jobs, lsched__job_tag_of_id(native_id));
    for (const struct slurm_job *job = jobs->followed; job && other == NULL; job = job->next)
        other = strcmp(job->job.native_id, native_id) == 0 ? job : NULL;
    if (other != NULL)
        return lsched__fail(&backend->error, LSCHED_E_EXISTS,
                            "Slurm's job %s is job %" PRIu64 " already", native_id,
                            other->job.spec.id);
    return lsched__backend_add(
        backend,
        &(lsched_job_spec){.id = id, .key = native_id, .max_requeues = LSCHED_MAX_REQUEUES},
        take_adopted);
}

lsched_status lsched_slurm_get_stats(lsched_backend *backend, lsched_slurm_stats *stats)
{
    LSCHED_TRY(require_slurm(backend));
    LSCHED_TRY(lsched__check_output(stats, "lsched_slurm_stats", &backend->error));
    lsched__write_struct(stats, &slurm_of(backend)->context.stats, sizeof *stats);
    return LSCHED_OK;
}
