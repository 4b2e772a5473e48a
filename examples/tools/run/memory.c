/* The scheduler's categories size the tasks. We give them the peaks and do the doubling ourselves,
 * because a task in a bundle has no attempt there to report on. */
#include "memory.h"

#include "job.h"
#include "nodes.h"

#include <inttypes.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define LEARNING_STEP (64 * LSCHED_MIB) /* What a category rounds up to. */

enum {
    MOST_HALVINGS = 8
};

/* The highest peak that the log has for a name. */
struct recollection {
    uint64_t name_hash;
    int64_t peak;
};

/* Not from getrusage(), which counts the program that started us too. 0 if it cannot be read. */
static int64_t own_peak(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    int64_t kib = 0;
    char line[256];

    while (status != NULL && kib == 0 && fgets(line, sizeof line, status) != NULL) {
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            kib = strtoll(line + strlen("VmHWM:"), NULL, 10);
    }
    if (status != NULL)
        fclose(status);
    return kib * LSCHED_KIB;
}

int64_t peak_or_bound(const struct run *run, const struct attempt *attempt)
{
    if (attempt->end.peak_memory_bytes != 0 || is_remote(run))
        return attempt->end.peak_memory_bytes;

    /* A brief local task has no peak only if it was about as small as we are; see local.h. */
    int64_t own = own_peak();
    return own > 0 ? (own / 16 * 17 / LSCHED_MIB + 2) * LSCHED_MIB : 0;
}

static int by_name_hash(const void *a, const void *b)
{
    return compare(((const struct recollection *)a)->name_hash,
                   ((const struct recollection *)b)->name_hash);
}

static struct recollection *recollection_of(struct run *run, const char *name)
{
    struct recollection *made = allocate(1, sizeof *made);

    made->name_hash = task_hash(name, name);

    struct recollection *found =
        *(struct recollection **)require(tsearch(made, &run->peaks_in_log, by_name_hash));
    if (found != made)
        free(made);
    return found;
}

void memory_recall(struct run *run, const struct log_entry *entry)
{
    if (!run->options.learn_memory || !entry->succeeded)
        return;

    int64_t peak = (int64_t)log_entry_number(entry, COLUMN_PEAK_MEMORY, 0);
    char *name = log_entry_text(entry, COLUMN_NAME);
    struct recollection *known = recollection_of(run, name);
    known->peak = peak > known->peak ? peak : known->peak;
    free(name);
}

void memory_forget_log(struct run *run)
{
    tdestroy(run->peaks_in_log, free);
    run->peaks_in_log = NULL;
}

static bool learns(const struct run *run, const struct task *task)
{
    return run->options.learn_memory && task->name != NULL && !state_of(run, task)->is_resized;
}

/* Any text can name a task, but not a category. */
static const char *category_of(struct run *run, const struct task *task)
{
    snprintf(run->category, sizeof run->category, "%016" PRIx64, task_hash(task->name, task->name));
    return run->category;
}

/* Here a task may have used more than it could ever be given. */
static int64_t within_reach(const struct run *run, int64_t peak)
{
    int64_t most = largest_capacity(run, LSCHED_RESOURCE_MEMORY) / LEARNING_STEP * LEARNING_STEP;

    return peak < most ? peak : most;
}

lsched_status memory_categorize(struct run *run, const struct task *task, lsched_task_spec *spec)
{
    if (!learns(run, task))
        return LSCHED_OK;

    lsched_category_spec category = {.size = sizeof category,
                                     .flags = LSCHED_CATEGORY_LEARN,
                                     .name = spec->category = category_of(run, task),
                                     .peak_memory_bytes =
                                         within_reach(run, recollection_of(run, task->name)->peak)};
    lsched_status status = lsched_category_add(run->scheduler, &category);
    return status == LSCHED_E_EXISTS ? LSCHED_OK : status;
}

void memory_learn(struct run *run, const struct attempt *attempt)
{
    if (!run->options.learn_memory || attempt->task->name == NULL)
        return;

    lsched_category_info info = {.size = sizeof info};
    lsched_category_spec category = {.size = sizeof category,
                                     .name = category_of(run, attempt->task),
                                     .peak_memory_bytes =
                                         within_reach(run, peak_or_bound(run, attempt))};
    if (lsched_category_get(run->scheduler, category.name, &info) == LSCHED_OK &&
        category.peak_memory_bytes > info.peak_memory_bytes)
        lsched_category_update(run->scheduler, &category, LSCHED_CATEGORY_SET_PEAK_MEMORY);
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

static int64_t asked_by(struct run *run, const struct task *task)
{
    return task_read(task, &run->request)->resources.memory_bytes;
}

bool memory_was_our_guess(struct run *run, const struct attempt *attempt)
{
    int64_t asked = asked_by(run, attempt->task), granted = attempt->assignment.grant.memory_bytes;

    return ran_out(attempt) &&
           (asked > 0 ? granted < asked : granted > 0 && learns(run, attempt->task));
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

/* Takes it out of its category. With 0 bytes it asks for none. */
static bool try_to_give(struct run *run, const struct task *task, int64_t bytes)
{
    const lsched_sbatch_request *request = task_read(task, &run->request);
    struct task_state *state = state_of(run, task);
    lsched_task_info info = {.size = sizeof info};
    lsched_task_spec spec = {
        .size = sizeof spec, .id = id_of(run, task), .request = resources_of(run, request)};

    lsched_task_get(run->scheduler, spec.id, &info);
    spec.flags = info.flags & LSCHED_TASK_FLAG_EXCLUSIVE;
    spec.request.memory_bytes = bytes;
    if (!fits_a_node(run, &spec.request) || (run->options.slurm && !slurm_takes(run, task, bytes)))
        return false;
    if (!state->leads_bundle &&
        lsched_task_update(run->scheduler, &spec,
                           LSCHED_TASK_SET_REQUEST | LSCHED_TASK_SET_CATEGORY) != LSCHED_OK)
        return false;
    state->is_resized = true;
    state->more_memory = bytes;
    return true;
}

/* If a limit stands against that, it gets nearly the most that is allowed. */
static void give_up_to(struct run *run, const struct task *task, int64_t had, int64_t wanted)
{
    for (int i = 0; i < MOST_HALVINGS && wanted > had && !try_to_give(run, task, wanted); i++)
        wanted = had + (wanted - had) / 2;
}

void memory_raise_if_short(struct run *run, const struct attempt *attempt)
{
    const struct task *task = attempt->task;
    int64_t granted = attempt->assignment.grant.memory_bytes;
    int64_t had = granted > 0 ? granted : attempt->end.peak_memory_bytes; /* The site's default. */
    int64_t most = memory_was_our_guess(run, attempt)
                       ? asked_by(run, task)
                       : largest_capacity(run, LSCHED_RESOURCE_MEMORY);

    if (had == 0 || !ran_out(attempt))
        return;
    if (most == 0) /* Its line asks for none, and now it goes by that. */
        try_to_give(run, task, 0);
    else
        give_up_to(run, task, had, 2 * had < most ? 2 * had : most);
}

void memory_apply(struct run *run, const struct task *task)
{
    const struct task_state *state = state_of(run, task);

    if (state->is_resized && !try_to_give(run, task, state->more_memory))
        give_up_to(run, task, state->more_memory / 2, state->more_memory);
}
