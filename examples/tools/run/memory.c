#include "memory.h"

#include "attempt.h"
#include "console.h"
#include "job.h"
#include "setup.h"
#include "words.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* A smaller difference from the request is not worth a word. */
#define LEAST_EXCESS (64 * LSCHED_MIB)
#define LEAST_WASTE (256 * LSCHED_MIB)
#define LEAST_UNASKED LSCHED_GIB

enum {
    MISFITS_KEPT = 32,
    MISFITS_LISTED = 5,
    MOST_HALVINGS = 8
};

/* Tasks of one name that asked for one amount, and were far off in one direction. */
struct misfit {
    const struct task *task; /* The one with the highest peak. */
    int64_t asked, peak;
    bool is_bound; /* The peak was no more than that. */
    size_t count;
};

/* Only the kinds that were furthest off are kept. */
struct misfits {
    size_t count; /* Of tasks. */
    struct misfit kinds[MISFITS_KEPT];
};

struct memory {
    struct misfits took_more, took_less;
};

struct memory *memory_create(void)
{
    return allocate(1, sizeof(struct memory));
}

void memory_destroy(struct memory *memory)
{
    free(memory);
}

void memory_recall(struct run *run, const struct log_entry *entry)
{
    (void)run, (void)entry;
}

lsched_status memory_categorize(struct run *run, const struct task *task, lsched_task_spec *spec)
{
    (void)run, (void)task, (void)spec;
    return LSCHED_OK;
}

static int64_t asked_by(struct run *run, const struct task *task)
{
    return task_read(task, &run->request)->resources.memory_bytes;
}

static int64_t error_of(const struct misfit *misfit)
{
    return llabs(misfit->peak - misfit->asked);
}

static bool are_alike(const struct misfit *a, const struct misfit *b)
{
    const char *first = a->task->name, *second = b->task->name;

    return a->asked == b->asked && strcmp(first ? first : "", second ? second : "") == 0;
}

static void add_misfit(struct misfits *misfits, struct misfit misfit)
{
    struct misfit *least = misfits->kinds;

    misfits->count++;
    for (struct misfit *kind = least; kind < misfits->kinds + MISFITS_KEPT; kind++) {
        if (kind->count > 0 && are_alike(kind, &misfit)) {
            misfit.count = ++kind->count;
            *kind = misfit.peak > kind->peak ? misfit : *kind;
            return;
        }
        least = error_of(kind) < error_of(least) ? kind : least;
    }
    if (error_of(&misfit) > error_of(least))
        *least = misfit;
}

void memory_note(struct run *run, const struct attempt *attempt)
{
    int64_t asked = asked_by(run, attempt->task), peak = attempt->end.peak_memory_bytes;
    bool is_bound = peak == 0;
    struct rusage own;

    /* A task that failed may have stopped short of its peak. */
    if (!attempt_succeeded(attempt))
        return;

    /* A brief local task has no peak only if it was about as small as we are; see local.h. */
    if (is_bound && (asked == 0 || is_remote(run) || getrusage(RUSAGE_SELF, &own) != 0))
        return;
    if (is_bound)
        peak = (own.ru_maxrss * LSCHED_KIB / 16 * 17 / LSCHED_MIB + 2) * LSCHED_MIB;

    struct misfit misfit = {attempt->task, asked, peak, is_bound, 1};
    if (!is_bound && (asked > 0 ? peak >= asked + asked / 2 && peak >= asked + LEAST_EXCESS
                                : peak >= LEAST_UNASKED))
        add_misfit(&run->memory->took_more, misfit);
    else if (peak <= asked / 4 && peak <= asked - LEAST_WASTE)
        add_misfit(&run->memory->took_less, misfit);
}

/* The kernel's killer leaves no word, here or in a bundle. All that shows is a SIGKILL, or a
 * shell's status for one, with the task near its amount or beyond. */
static bool ran_out(const struct attempt *attempt)
{
    const lsched_job_update *end = &attempt->end;
    int64_t granted = attempt->assignment.grant.memory_bytes;
    bool was_killed = (end->outcome == LSCHED_OUTCOME_KILLED && end->signal == SIGKILL) ||
                      (end->outcome == LSCHED_OUTCOME_FAILED && end->exit_code == 128 + SIGKILL);

    return end->outcome == LSCHED_OUTCOME_OUT_OF_MEMORY ||
           (was_killed && granted > 0 && end->peak_memory_bytes >= granted - granted / 4);
}

bool memory_was_our_guess(struct run *run, const struct attempt *attempt)
{
    (void)run, (void)attempt;
    return false;
}

static bool slurm_takes(struct run *run, const struct task *task, int64_t bytes)
{
    struct job job;

    job_describe(run, task, false, &job);
    job_set_memory(&job, bytes);

    lsched_status status = lsched_slurm_check(run->backend, &job.spec);
    job_free(&job);
    return status >= 0;
}

static bool try_to_give(struct run *run, const struct task *task, int64_t bytes)
{
    const lsched_sbatch_request *request = task_read(task, &run->request);
    lsched_task_info info = {.size = sizeof info};
    lsched_task_spec spec = {.size = sizeof spec,
                             .id = id_of(run, task),
                             .request = resources_of(run, request),
                             .qos = own_qos(run, request)};

    lsched_task_get(run->scheduler, spec.id, &info);
    spec.flags = info.flags & LSCHED_TASK_FLAG_EXCLUSIVE;
    spec.request.memory_bytes = bytes;
    return fits_a_node(run, &spec.request) &&
           (!run->options.slurm || slurm_takes(run, task, bytes)) &&
           (state_of(run, task)->leads_bundle || /* It is raised again when it is queued. */
            lsched_task_update(run->scheduler, &spec, LSCHED_TASK_SET_REQUEST) == LSCHED_OK);
}

void memory_raise(struct run *run, const struct task *task, int64_t had)
{
    int64_t most = largest_capacity(run, LSCHED_RESOURCE_MEMORY);
    int64_t wanted = 2 * had < most ? 2 * had : most;

    for (int i = 0; i < MOST_HALVINGS && wanted > had; i++, wanted = had + (wanted - had) / 2) {
        if (try_to_give(run, task, wanted)) {
            state_of(run, task)->more_memory = wanted;
            return;
        }
    }
}

void memory_raise_if_short(struct run *run, const struct attempt *attempt)
{
    int64_t granted = attempt->assignment.grant.memory_bytes;
    int64_t had = granted > 0 ? granted : attempt->end.peak_memory_bytes; /* The site's default. */

    if (had > 0 && ran_out(attempt))
        memory_raise(run, attempt->task, had);
}

static int by_error(const void *a, const void *b)
{
    return compare((uint64_t)error_of(b), (uint64_t)error_of(a));
}

static void report_misfits(struct run *run, struct misfits *misfits, const char *how)
{
    char peak[LSCHED_FORMAT_SIZE], asked[LSCHED_FORMAT_SIZE], others[48];

    qsort(misfits->kinds, MISFITS_KEPT, sizeof *misfits->kinds, by_error);
    if (misfits->count > 0)
        say("%zu task%s took far %s memory than %s asked for%s", misfits->count,
            plural(misfits->count), how, misfits->count == 1 ? "it" : "they",
            misfits->kinds[MISFITS_LISTED].count > 0 ? ", above all:" : ":");
    for (const struct misfit *kind = misfits->kinds;
         kind < misfits->kinds + MISFITS_LISTED && kind->count > 0; kind++) {
        snprintf(others, sizeof others, " and %zu like it", kind->count - 1);
        say("  %s%s: took %s%s, asked for %s", title_of(run, kind->task).text,
            kind->count > 1 ? others : "",
            kind->is_bound    ? "under "
            : kind->count > 1 ? "up to "
                              : "",
            lsched_format_size(kind->peak, peak, sizeof peak),
            kind->asked > 0 ? lsched_format_size(kind->asked, asked, sizeof asked) : "none");
    }
}

void memory_report(struct run *run)
{
    report_misfits(run, &run->memory->took_more, "more");
    report_misfits(run, &run->memory->took_less, "less");
}
