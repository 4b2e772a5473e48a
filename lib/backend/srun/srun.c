/* The srun backend: each job is an srun process here, and a step on its node.
 *
 * Stopping one takes up to three tries. srun has no way to pass SIGTERM on, so scancel sends that.
 * After the grace period srun itself gets SIGTERM, which makes it kill the step. Only if srun then
 * hangs is it killed, which may leave the step to Slurm. */
#define _GNU_SOURCE

#include "backend/srun/allocation.h"
#include "backend/srun/step_script.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sized.h"
#include "base/wide.h"
#include "os/clock.h"
#include "os/poller.h"
#include "os/proc.h"

#include <libsched/units.h>

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <utlist.h>

#define DEFAULT_GRACE_NS (5 * LSCHED_SECOND)
#define KILL_PATIENCE_NS (30 * LSCHED_SECOND)
#define SHORTAGE_RETRY_NS (50 * LSCHED_MILLISECOND)

enum {
    LAUNCHES_PER_STEP = 8,
    OUTPUT_SIZE =
        24576, /* Enough for a peak that grows to 64 TiB in the least steps, and two paths. */
    DESTROY_LOOKS = 200,
    DESTROY_PAUSE_MS = 10
};

enum stage {
    STAGE_WAITING,
    STAGE_RUNNING,
    STAGE_TERMINATED,
    STAGE_KILLED
};

struct step {
    struct job job;
    enum stage stage;
    enum lsched_job_outcome stopped_as; /* From STAGE_TERMINATED on. */
    struct command srun, scancel;
    bool has_scancel;
    char output[OUTPUT_SIZE]; /* Here, so that no step is lost for lack of memory. */
    size_t output_read;       /* How much of srun's output `report` is of. */
    struct step_report report;
    int64_t started_ns;
    int64_t next_signal_ns;
    struct step *prev, *next;
};

struct srun {
    lsched_backend backend;
    struct allocation allocation;
    const char **environment;
    struct command_setting setting;
    struct text inherited; /* What the scrubbed environment lacks, and a job should see. */
    struct boot boot;
    int64_t grace_ns;
    struct step *waiting, *running;
    int64_t launch_ns;  /* No launch is tried before this. */
    int64_t give_up_ns; /* A shortage that lasts until then fails the jobs. */
};

static struct srun *srun_of(const lsched_backend *backend)
{
    return CONTAINER_OF(backend, struct srun, backend);
}

static lsched_status submit(lsched_backend *backend, struct job *job)
{
    struct srun *srun = srun_of(backend);
    uint64_t worker = job->spec.worker;

    if (srun->allocation.nodes == NULL)
        return lsched__fail(&backend->error, LSCHED_E_STATE, "the nodes have not been listed yet");
    if (worker == 0 || worker > (uint64_t)srun->allocation.node_count)
        return lsched__fail(&backend->error, LSCHED_E_INVALID,
                            "the job's worker is %" PRIu64 ", but the nodes are 1 to %" PRId64,
                            worker, srun->allocation.node_count);
    if (srun->waiting == NULL)
        srun->give_up_ns = LSCHED_NEVER;
    DL_APPEND(srun->waiting, CONTAINER_OF(job, struct step, job));
    return LSCHED_OK;
}

static void end_waiting(struct srun *srun, struct step *step, enum lsched_job_outcome outcome,
                        const char *detail)
{
    DL_DELETE(srun->waiting, step);
    lsched__job_ended(&srun->backend, &step->job,
                      &(struct job_end){.outcome = outcome, .exit_code = -1, .detail = detail});
}

static void cancel(lsched_backend *backend, struct job *job)
{
    struct step *step = CONTAINER_OF(job, struct step, job);

    if (step->stage == STAGE_WAITING)
        end_waiting(srun_of(backend), step, LSCHED_OUTCOME_CANCELLED, NULL);
    else if (step->stage == STAGE_RUNNING)
        step->next_signal_ns = 0;
}

static const char *node_of(const struct srun *srun, const struct step *step)
{
    return srun->allocation.nodes[step->job.spec.worker - 1].name;
}

/* False if memory was short. */
static bool launch_first(struct srun *srun, int64_t now_ns)
{
    struct step *step = srun->waiting;
    char storage[1024];
    struct text words = FIXED_TEXT(storage), script = {.allocator = &srun->backend.allocator};

    lsched__allocation_add_srun(&srun->allocation, node_of(srun, step), step->job.spec.name,
                                &words);
    lsched__step_script_write(&script, &step->job, srun->inherited.data);
    lsched__command_start(&step->srun, &srun->setting, &words, &script, now_ns);
    step->srun.output = FIXED_TEXT(step->output);
    lsched__text_free(&script);

    bool had_memory = !step->srun.lacked_memory;
    if (step->srun.result == COMMAND_RUNNING) {
        step->stage = STAGE_RUNNING;
        step->report.end.exit_code = -1;
        step->next_signal_ns = srun->give_up_ns = LSCHED_NEVER;
        lsched__name_process(step->srun.child.pid, &srun->boot, step->job.native_id);
        DL_DELETE(srun->waiting, step);
        DL_APPEND(srun->running, step);
        lsched__job_pending(&srun->backend, &step->job, LSCHED_WAIT_TURN, "its step is starting");
    } else if (step->srun.result == COMMAND_UNAVAILABLE || now_ns >= srun->give_up_ns) {
        end_waiting(srun, step, LSCHED_OUTCOME_NOT_STARTED, step->srun.complaint.message);
    } else {
        if (srun->running == NULL)
            srun->give_up_ns = min64(srun->give_up_ns, time_after(now_ns, srun->grace_ns));
        srun->launch_ns = now_ns + SHORTAGE_RETRY_NS;
        lsched__job_pending(&srun->backend, &step->job, LSCHED_WAIT_TURN,
                            step->srun.complaint.message);
    }
    return had_memory;
}

static void note_start(struct srun *srun, struct step *step, int64_t now_ns)
{
    int64_t limit_ns = step->job.spec.time_limit_ns;
    struct timespec wall;

    clock_gettime(CLOCK_REALTIME, &wall);
    step->started_ns = now_ns;
    step->job.start_time_ns = wall.tv_sec * LSCHED_SECOND + wall.tv_nsec;
    memcpy(step->job.node, node_of(srun, step), sizeof step->job.node);
    if (limit_ns > 0 && step->stage == STAGE_RUNNING)
        step->next_signal_ns = min64(step->next_signal_ns, time_after(now_ns, limit_ns));
    lsched__job_started(&srun->backend, &step->job);
}

static void send_next_signal(struct srun *srun, struct step *step, int64_t now_ns)
{
    static const char scancel[] = "scancel\0--signal=TERM";
    char storage[sizeof scancel + LSCHED_NATIVE_ID_SIZE + 1];
    struct text words = FIXED_TEXT(storage);
    pid_t process = step->srun.child.pid;

    if (step->stage == STAGE_RUNNING && !step->report.has_ended)
        step->stopped_as =
            step->job.cancelling ? LSCHED_OUTCOME_CANCELLED : LSCHED_OUTCOME_TIMED_OUT;
    if (step->stage == STAGE_RUNNING && step->report.has_started) {
        lsched__text_add_bytes(&words, scancel, sizeof scancel);
        lsched__text_add(&words, step->report.step_id);
        lsched__text_end_word(&words);
        lsched__command_start(&step->scancel, &srun->setting, &words, NULL, now_ns);
        step->has_scancel = true;
        step->stage = STAGE_TERMINATED;
        step->next_signal_ns = time_after(now_ns, srun->grace_ns);
    } else if (step->stage != STAGE_KILLED) {
        kill(process, SIGTERM);
        step->stage = STAGE_KILLED;
        step->next_signal_ns = now_ns + KILL_PATIENCE_NS;
    } else {
        lsched__child_signal(&step->srun.child, SIGKILL);
        step->next_signal_ns = LSCHED_NEVER;
    }
}

static void let_go(struct step *step)
{
    step->srun.output = (struct text){.allocator = step->srun.errors.allocator};
    lsched__command_free(&step->srun);
    if (step->has_scancel)
        lsched__command_free(&step->scancel);
}

static void end_running(struct srun *srun, struct step *step, int64_t now_ns)
{
    const struct step_report *report = &step->report;
    struct span errors = lsched__text_span(&step->srun.errors);
    struct job_end end = report->end;
    lsched_error cause = step->srun.complaint;

    if (report->words.length > 0 && !report->has_started)
        lsched__say(&cause, "%.*s", SPAN_ARGS(report->words));
    if (report->has_started && end.run_time_ns == 0)
        end.run_time_ns = now_ns - step->started_ns;
    if (step->stopped_as != 0) {
        end.outcome = step->stopped_as;
    } else if (end.outcome != LSCHED_OUTCOME_SUCCEEDED && report->has_started &&
               (lsched__span_contains(errors, "Out Of Memory") ||
                lsched__span_contains(errors, "Exceeded job memory"))) {
        end.outcome = LSCHED_OUTCOME_OUT_OF_MEMORY;
    } else if (!report->has_ended) {
        end.outcome = report->has_started ? LSCHED_OUTCOME_LOST : LSCHED_OUTCOME_NOT_STARTED;
        end.detail = cause.message;
    }
    let_go(step);
    DL_DELETE(srun->running, step);
    lsched__job_ended(&srun->backend, &step->job, &end);
    srun->launch_ns = 0; /* It may have freed what the others wait for. */
}

static void tend(struct srun *srun, struct step *step, int64_t now_ns)
{
    lsched__command_advance(&step->srun, now_ns);
    if (step->has_scancel)
        lsched__command_advance(&step->scancel, now_ns);
    if (step->output_read != step->srun.output.length) {
        step->output_read = step->srun.output.length;
        step->report = lsched__step_report_read(lsched__text_span(&step->srun.output));
    }
    if (step->report.has_started && !step->job.started)
        note_start(srun, step, now_ns);
    if (step->srun.result != COMMAND_RUNNING)
        end_running(srun, step, now_ns);
    else if (now_ns >= step->next_signal_ns)
        send_next_signal(srun, step, now_ns);
}

static lsched_status take_step(lsched_backend *backend, int64_t now_ns)
{
    struct srun *srun = srun_of(backend);
    bool had_memory = true;

    for (struct step *step = srun->running, *next; step != NULL; step = next) {
        next = step->next;
        tend(srun, step, now_ns);
    }
    for (int i = 0; i < LAUNCHES_PER_STEP && srun->waiting != NULL && now_ns >= srun->launch_ns;
         i++)
        had_memory &= launch_first(srun, now_ns);
    return had_memory
               ? LSCHED_OK
               : lsched__fail(&backend->error, LSCHED_E_NO_MEMORY, "no memory to start a step");
}

static int64_t deadline(const lsched_backend *backend, int64_t now_ns)
{
    const struct srun *srun = srun_of(backend);
    int64_t due_ns = srun->waiting != NULL ? srun->launch_ns : LSCHED_NEVER;

    for (const struct step *step = srun->running; step != NULL; step = step->next)
        due_ns = min64(due_ns,
                       min64(step->next_signal_ns, lsched__command_deadline(&step->srun, now_ns)));
    return due_ns;
}

static void destroy(lsched_backend *backend)
{
    struct srun *srun = srun_of(backend);
    int looks = 0;

    for (struct step *step = srun->running; step != NULL; step = step->next)
        kill(step->srun.child.pid, SIGTERM);
    for (struct step *step = srun->running; step != NULL; step = step->next) {
        while (!lsched__child_has_ended(&step->srun.child) && looks++ < DESTROY_LOOKS)
            poll(NULL, 0, DESTROY_PAUSE_MS);
        let_go(step);
    }
    lsched__text_free(&srun->inherited);
    lsched__free(&backend->allocator, srun->allocation.nodes);
    lsched__free(&backend->allocator, srun->environment);
}

static const struct backend_kind srun_kind = {.backend_size = sizeof(struct srun),
                                              .job_size = sizeof(struct step),
                                              .has_own_gpus = true,
                                              .submit = submit,
                                              .cancel = cancel,
                                              .step = take_step,
                                              .deadline = deadline,
                                              .destroy = destroy};

/* srun would read most of Slurm's variables as options, so it gets none. These it does not set. */
static void note_inherited(struct text *settings)
{
    lsched__text_add(settings, " ");
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        struct span name = lsched__span(*entry);
        if (lsched__span_skip(&name, "SLURM_SUBMIT_") || lsched__span_skip(&name, "SLURM_ARRAY_")) {
            lsched__text_add(settings, " ");
            lsched__text_add_quoted(settings, *entry);
        }
    }
}

lsched_status lsched_srun_create(const lsched_srun_options *options, lsched_backend **backend,
                                 lsched_error *error)
{
    lsched_srun_options ours = {0};
    struct allocation allocation;
    lsched_backend *made = NULL;

    if (backend == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the place for the backend is NULL");
    if (options != NULL)
        LSCHED_TRY(lsched__read_struct(&ours, sizeof ours, options, "lsched_srun_options", error));
    LSCHED_TRY(lsched__check_flags(ours.flags, 0, "lsched_srun_options.flags", error));
    if (ours.grace_ns < 0)
        return lsched__fail(error, LSCHED_E_INVALID, "grace_ns is negative: %" PRId64,
                            ours.grace_ns);
    LSCHED_TRY(lsched__allocation_read(&allocation, error));
    LSCHED_TRY(lsched__backend_create(&srun_kind, ours.allocator, &made, error));

    struct srun *srun = srun_of(made);
    srun->allocation = allocation;
    srun->grace_ns = ours.grace_ns != 0 ? ours.grace_ns : DEFAULT_GRACE_NS;
    srun->boot = lsched__this_boot();
    srun->inherited.allocator = &made->allocator;
    note_inherited(&srun->inherited);
    srun->environment = lsched__scrubbed_environment(&made->allocator);
    if (srun->environment == NULL || srun->inherited.failed) {
        lsched_backend_destroy(made);
        return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for a copy of the environment");
    }
    srun->setting = (struct command_setting){.allocator = &made->allocator,
                                             .environment = srun->environment + 1,
                                             .timeout_ns = LSCHED_NEVER,
                                             .poller = made->poller};
    *backend = made;
    return LSCHED_OK;
}

lsched_status lsched_srun_list_nodes(lsched_backend *backend, lsched_srun_node *nodes,
                                     size_t element_size, size_t capacity, size_t *count)
{
    if (backend == NULL)
        return LSCHED_E_INVALID;
    if (backend->kind != &srun_kind)
        return lsched__fail(&backend->error, LSCHED_E_INVALID, "this is not an srun backend");
    if (count == NULL)
        return lsched__fail(&backend->error, LSCHED_E_INVALID, "the place for the count is NULL");
    LSCHED_TRY(
        lsched__check_array(nodes, element_size, capacity, "lsched_srun_node", &backend->error));

    struct allocation *allocation = &srun_of(backend)->allocation;
    if (allocation->nodes == NULL)
        LSCHED_TRY(
            lsched__allocation_probe(allocation, &srun_of(backend)->setting, &backend->error));
    *count = (size_t)allocation->node_count;
    for (size_t i = 0; i < *count && i < capacity; i++)
        lsched__write_element(nodes, element_size, i, &allocation->nodes[i], sizeof *nodes);
    return LSCHED_OK;
}
