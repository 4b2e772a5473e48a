/* The Slurm backend's public calls, and its side of the common ones. */
#define _DEFAULT_SOURCE

#include "backend/slurm/adapter.h"

#include "backend/slurm/script.h"
#include "base/error.h"
#include "base/sized.h"
#include "base/wide.h"
#include "os/clock.h"
#include "os/poller.h"

#include <errno.h>
#include <sys/random.h>

#define LONGEST_INTERVAL_NS LSCHED_DAY

static struct slurm *slurm_of(lsched_backend *backend)
{
    return CONTAINER_OF(backend, struct slurm, backend);
}

static lsched_status plan(struct slurm *slurm, const lsched_job_spec *spec)
{
    if (spec->key != NULL && !slurm->has_name)
        return lsched__fail(&slurm->backend.error, LSCHED_E_INVALID,
                            "a job with a key needs a backend with a name");
    return lsched__plan(&slurm->plan, &slurm->planner, &slurm->cluster, spec,
                        &slurm->backend.error);
}

static lsched_status submit(lsched_backend *backend, struct job *common)
{
    const lsched_allocator *allocator = &backend->allocator;
    struct slurm *slurm = slurm_of(backend);
    struct slurm_job *job = CONTAINER_OF(common, struct slurm_job, job), *other;
    lsched_job_spec *spec = &common->spec;

    if (HASH_COUNT(slurm->by_token) >= LSCHED_SLURM_MAX_JOBS)
        return lsched__fail(&backend->error, LSCHED_E_QUEUE_FULL,
                            "%d jobs are in flight, which is the most", LSCHED_SLURM_MAX_JOBS);

    lsched_status status = plan(slurm, spec);
    if (status != LSCHED_OK && slurm->discovered_at_ns != 0) /* The cluster may have changed. */
        lsched__slurm_want_cluster(slurm, lsched__now_ns());
    LSCHED_TRY(status);

    job->may_exist = spec->key != NULL;
    job->token = job->may_exist ? lsched__token_of(slurm->planner.name, spec->key)
                                : slurm->first_token + slurm->submitted;
    HASH_FIND(hh, slurm->by_token, &job->token, sizeof job->token, other);
    if (other != NULL)
        return lsched__fail(&backend->error, LSCHED_E_EXISTS, "job %" PRIu64 " has the same key",
                            other->job.spec.id);
    HASH_ADD(hh, slurm->by_token, token, sizeof job->token, job);
    if (!HASH_ADDED(job))
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY, "no memory for job %" PRIu64,
                            spec->id);
    job->sequence = slurm->submitted++;
    job->own_nice = max64(lsched__options_number(&slurm->plan.options, OPTION_NICE, 0), 0);
    if (spec->priority == 0)
        spec->priority = lsched__options_number(&slurm->plan.own, OPTION_PRIORITY, 0);
    lsched__slurm_move(slurm, job, PHASE_FRESH, &slurm->fresh);
    return LSCHED_OK;
}

static void cancel(lsched_backend *backend, struct job *common)
{
    struct slurm_job *job = CONTAINER_OF(common, struct slurm_job, job);
    struct slurm *slurm = slurm_of(backend);

    if (job->phase <= PHASE_READY && !job->may_exist) {
        lsched__slurm_end_as(slurm, job, LSCHED_OUTCOME_CANCELLED, NULL);
    } else {
        slurm->rest_ns = slurm->options.poll_interval_ns;
        lsched__slurm_hurry(slurm, 0);
    }
}

static void reprioritize(lsched_backend *backend, struct job *common)
{
    struct slurm_job *job = CONTAINER_OF(common, struct slurm_job, job);
    struct slurm *slurm = slurm_of(backend);

    if (job->group != NULL)
        job->group->is_sorted = false;
    slurm->rest_ns = slurm->options.poll_interval_ns;
}

static void destroy(lsched_backend *backend)
{
    const lsched_allocator *allocator = &backend->allocator;
    struct slurm *slurm = slurm_of(backend);
    struct group *group = slurm->groups, *next_group;

    for (size_t i = 0; i < MOST_COMMANDS; i++) {
        if (slurm->slots[i].activity != NULL)
            lsched__command_free(&slurm->slots[i].command);
    }
    HASH_CLEAR(hh, slurm->by_token);
    HASH_CLEAR(hh, slurm->groups);
    for (; group != NULL; group = next_group) {
        next_group = group->hh.next;
        lsched__free(allocator, group);
    }
    for (struct gate *gate = slurm->gates, *next; gate != NULL; gate = next) {
        next = gate->next;
        lsched__free(allocator, gate);
    }
    lsched__cluster_free(&slurm->cluster, allocator);
    lsched__cluster_free(&slurm->next_cluster, allocator);
    lsched__text_free(&slurm->words);
    lsched__text_free(&slurm->input);
    lsched__text_free(&slurm->to_cancel);
    lsched__text_free(&slurm->to_adjust);
    lsched__free(allocator, slurm->seen.slots);
    lsched__free(allocator, (void *)slurm->setting.environment);
}

static const struct backend_kind slurm_kind = {.backend_size = sizeof(struct slurm),
                                               .job_size = sizeof(struct slurm_job),
                                               .submit = submit,
                                               .cancel = cancel,
                                               .reprioritize = reprioritize,
                                               .step = lsched__slurm_step,
                                               .deadline = lsched__slurm_deadline,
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
    LSCHED_TRY(lsched__check_flags(ours->flags, LSCHED_SLURM_NO_RELEASE, "flags", error));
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

static lsched_status set_up_folders(struct slurm *slurm, lsched_error *error)
{
    if (slurm->options.command_directory != NULL) {
        LSCHED_TRY(
            lsched__absolute_path(slurm->options.command_directory, slurm->command_path, error));
        slurm->setting.directory = slurm->command_path;
    }
    if (slurm->options.state_directory == NULL)
        return LSCHED_OK;
    LSCHED_TRY(lsched__absolute_path(slurm->options.state_directory, slurm->state_path, error));
    slurm->state_directory = slurm->state_path;
    return lsched__state_directory_prepare(slurm->state_path, slurm->first_token, error);
}

static lsched_status set_up(struct slurm *slurm, lsched_error *error)
{
    const lsched_allocator *allocator = &slurm->backend.allocator;

    slurm->has_name = slurm->options.name != NULL;
    slurm->words = slurm->input = slurm->to_cancel = slurm->to_adjust =
        (struct text){.allocator = allocator};
    slurm->rest_ns = slurm->options.poll_interval_ns;
    slurm->hurry_at_ns = LSCHED_NEVER;
    slurm->setting =
        (struct command_setting){.allocator = allocator,
                                 .environment = lsched__scrubbed_environment(allocator),
                                 .timeout_ns = slurm->options.command_timeout_ns,
                                 .poller = slurm->backend.poller};
    if (slurm->setting.environment == NULL)
        return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for the environment");
    if (getentropy(&slurm->first_token, sizeof slurm->first_token) != 0) {
        lsched__say_errno(error, "cannot get a random number", errno);
        return LSCHED_E_SYSTEM;
    }
    LSCHED_TRY(lsched__planner_init(&slurm->planner, &slurm->options, error));
    return set_up_folders(slurm, error);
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
    slurm_of(made)->options = ours;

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
    const struct slurm *slurm = (const struct slurm *)backend;

    (void)context;
    return slurm->discovered_at_ns != 0 || slurm->has_untold_failure;
}

lsched_status lsched_slurm_discover(lsched_backend *backend, int64_t timeout_ns,
                                    lsched_slurm_cluster *cluster)
{
    LSCHED_TRY(require_slurm(backend));
    if (cluster != NULL)
        LSCHED_TRY(lsched__check_output(cluster, "lsched_slurm_cluster", &backend->error));

    struct slurm *slurm = slurm_of(backend);
    if (!slurm->has_untold_failure)
        lsched__slurm_want_cluster(slurm, lsched__now_ns());
    LSCHED_TRY(lsched__backend_run_until(backend, timeout_ns, discovery_is_over, NULL));
    slurm->has_untold_failure = false;
    if (slurm->discovered_at_ns == 0)
        return lsched__fail(&backend->error, slurm->discovery_status, "%s",
                            slurm->discovery_error.message);
    if (cluster != NULL)
        lsched__write_struct(cluster, &slurm->cluster.summary, sizeof *cluster);
    return LSCHED_OK;
}

lsched_status lsched_slurm_check(lsched_backend *backend, const lsched_job_spec *spec)
{
    lsched_job_spec ours;

    LSCHED_TRY(require_slurm(backend));
    LSCHED_TRY(lsched__spec_read(&ours, spec, &backend->error));
    LSCHED_TRY(plan(slurm_of(backend), &ours));
    return slurm_of(backend)->discovered_at_ns != 0 ? LSCHED_OK : LSCHED_NONE;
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
    lsched__plan_write(&slurm->plan, &slurm->planner, true, &slurm->words);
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
    *count = 0;
    for (const struct slurm_job *job = slurm_of(backend)->followed; job != NULL; job = job->next) {
        if (job->is_listed && *count < capacity)
            lsched__write_element(jobs, job_size, *count, &job->listing, sizeof job->listing);
        *count += job->is_listed;
    }
    return LSCHED_OK;
}

lsched_status lsched_slurm_request_snapshot(lsched_backend *backend, uint64_t *ticket)
{
    LSCHED_TRY(require_place(backend, ticket, "ticket"));

    struct slurm *slurm = slurm_of(backend);
    *ticket = slurm->wanted_snapshot = slurm->begun_snapshot + 1;
    lsched__slurm_hurry(slurm, 0);
    return LSCHED_OK;
}

static bool snapshot_is_complete(const lsched_backend *backend, const void *ticket)
{
    return ((const struct slurm *)backend)->complete_snapshot >= *(const uint64_t *)ticket;
}

lsched_status lsched_slurm_await_snapshot(lsched_backend *backend, uint64_t ticket,
                                          int64_t timeout_ns)
{
    LSCHED_TRY(require_slurm(backend));
    if (ticket > slurm_of(backend)->wanted_snapshot)
        return lsched__fail(&backend->error, LSCHED_E_NOT_FOUND, "there is no ticket %" PRIu64,
                            ticket);
    return lsched__backend_run_until(backend, timeout_ns, snapshot_is_complete, &ticket);
}

lsched_status lsched_slurm_get_stats(lsched_backend *backend, lsched_slurm_stats *stats)
{
    LSCHED_TRY(require_slurm(backend));
    LSCHED_TRY(lsched__check_output(stats, "lsched_slurm_stats", &backend->error));
    lsched__write_struct(stats, &slurm_of(backend)->stats, sizeof *stats);
    return LSCHED_OK;
}
