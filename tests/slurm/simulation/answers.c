#include "slurm/simulation/answers.h"

#include "slurm/simulation/controller.h"

#include <stdlib.h>
#include <string.h>

#define ACCOUNTS_LAG_NS (5 * LSCHED_SECOND)
#define FAILED "sbatch: error: Batch job submission failed: "

#define FOR_EACH_COPY(each, queue)                                                                 \
    for (struct copy *each = (queue).copies; each < (queue).copies + (queue).count; each++)

bool is_call_of(const struct request *request, const char *program)
{
    return strncmp(request->line.data, program, strlen(program)) == 0;
}

static const char *after(const char *text, const char *mark)
{
    const char *found = strstr(text, mark);

    return found != NULL ? found + strlen(mark) : NULL;
}

static uint32_t number_after(const char *text, const char *mark)
{
    return (uint32_t)strtoul(after(text, mark), NULL, 10);
}

static const char *refusal_of(uint32_t count)
{
    uint32_t live = count;

    FOR_EACH_COPY (copy, controller.queue)
        live += is_live(copy) && copy->launch.work != NULL;
    if (count > world.site.max_array_size)
        return FAILED "Invalid job array specification";
    if (world.site.submit_limit == 0 || live <= world.site.submit_limit)
        return NULL;
    world.rare[RARE_SUBMIT_LIMIT]++;
    return "sbatch: error: QOSMaxSubmitJobPerUserLimit\n" FAILED
           "Job violates accounting/QOS policy";
}

static const char *sbatch(const struct request *request, struct text *output)
{
    const char *line = request->line.data, *branch = request->input.data;
    struct copy copy = {.state = "PENDING",
                        .is_task = strstr(line, "--array=") != NULL,
                        .may_requeue = strstr(line, "--no-requeue") == NULL};
    uint32_t count = copy.is_task ? number_after(line, "--array=0-") + 1 : 1;
    const char *refusal = refusal_of(count);

    if (refusal != NULL)
        return refusal;

    uint32_t id = fault_one_in(25) ? 0 : controller_take_id();
    sscanf(after(line, "--comment="), "%511s", copy.comment);
    for (uint32_t task = 0; task < count; task++) {
        branch = after(branch, "lsched_tag=");
        sscanf(branch, "%16s", copy.launch.tag);
        copy.launch.max_requeues = number_after(branch, "lsched_requeues=");
        copy.launch.work = &works[number_after(branch, "work-")];
        snprintf(copy.launch.id, sizeof copy.launch.id, copy.is_task ? "%u_%u" : "%u", id, task);
        copy.eligible_ns = within(one_in(2) ? LSCHED_SECOND : 40 * LSCHED_SECOND);
        if (id != 0)
            controller_add(&copy);
        else
            copy.launch.work->mishaps |= MISHAP_REFUSED;
    }
    if (id == 0)
        return FAILED "Invalid qos specification";
    lsched__text_format(output, "%u\n", id);
    return NULL;
}

/* The fields that squeue's rows and sacct's begin with. */
static void begin_row(const struct copy *copy, struct text *output)
{
    int64_t until_ns = copy->ended_ns != 0 ? copy->ended_ns : world.now_ns;
    int seconds = copy->started_ns != 0 ? (int)((until_ns - copy->started_ns) / LSCHED_SECOND) : 0;

    lsched__text_format(output, "%s|%s|%d:%d|%d:%02d|", copy->launch.id, copy->state,
                        copy->exit_code, copy->signal, seconds / 60, seconds % 60);
}

static void squeue(struct text *output)
{
    if (fault_one_in(20))
        lsched__text_add(output, "The cluster will be down on Monday\n");
    FOR_EACH_COPY (copy, controller.queue) {
        if (copy->state == NULL)
            continue;
        if (controller.is_garbling && one_in(2))
            lsched__text_add(output, "garbled ");
        begin_row(copy, output);
        lsched__text_format(output, "%d|%d|%u|", copy->is_held ? 0 : 50000 - copy->nice, copy->nice,
                            copy->launch.restarts);
        lsched__text_add(output, *copy->comment != '\0' ? copy->comment : "(null)");
        lsched__text_add(output, copy->is_held ? "|launch failed requeued held\n" : "|None\n");
    }
}

/* The id of an array stands for all of its tasks. */
static bool is_named(const struct copy *copy, struct span list, char separator)
{
    struct span whole = lsched__span(copy->launch.id), array = lsched__span_cut(&whole, '_');

    while (list.length > 0) {
        struct span id = lsched__span_cut(&list, separator);
        if (lsched__span_is(id, copy->launch.id) || lsched__span_equals(id, array))
            return true;
    }
    return false;
}

/* Of the jobs that had one id, sacct shows the last that it has heard of. */
static bool is_superseded(const struct copy *copy)
{
    FOR_EACH_COPY (other, controller.accounts) {
        if (other > copy && strcmp(other->launch.id, copy->launch.id) == 0 &&
            world.now_ns - other->ended_ns >= ACCOUNTS_LAG_NS)
            return true;
    }
    return false;
}

static const char *sacct(const struct request *request, struct text *output)
{
    struct span ids = lsched__span_trim(lsched__span(after(request->line.data, "--jobs=")));

    if (controller.are_accounts_down)
        return "sacct: error: Problem talking to the database: Connection refused";
    FOR_EACH_COPY (copy, controller.accounts) {
        if (world.now_ns - copy->ended_ns < ACCOUNTS_LAG_NS || !is_named(copy, ids, ',') ||
            is_superseded(copy))
            continue;
        begin_row(copy, output);
        lsched__text_add(output, RUN_NAME "|");
        lsched__text_add(output, world.site.stores_comments ? copy->comment : "");
        lsched__text_add(output, "\n");
    }
    return NULL;
}

/* Slurm takes no tag with an order. So one that crosses a restart can hit whoever has the id now,
 * and docs/slurm.md says so. */
static void check_order(const struct request *request, const struct copy *copy)
{
    bool has_crossed_a_restart = request->listed_boots != controller.boots;

    require(copy->launch.work != NULL || has_crossed_a_restart, "a stranger's job %s is hit by %s",
            copy->launch.id, request->line.data);
    if (copy->launch.work != NULL && has_crossed_a_restart && is_call_of(request, "scancel"))
        copy->launch.work->mishaps |= MISHAP_SLURM_CANCELLED;
}

static void scancel(const struct request *request)
{
    FOR_EACH_COPY (copy, controller.queue) {
        if (is_live(copy) && is_named(copy, lsched__text_span(&request->line), ' ')) {
            check_order(request, copy);
            controller_cancel(copy);
        }
    }
}

static void adjust(const struct request *request)
{
    struct span rest = lsched__text_span(&request->input), line;

    while (lsched__span_next_line(&rest, &line)) {
        bool releases = lsched__span_skip(&line, "release ");
        lsched__span_skip(&line, "update JobId=");

        struct span id = lsched__span_cut(&line, ' ');
        bool renices = lsched__span_skip(&line, "Nice=");
        FOR_EACH_COPY (copy, controller.queue) {
            if (!is_live(copy) || !is_named(copy, id, ' '))
                continue;
            check_order(request, copy);
            copy->is_held &= !releases;
            if (renices)
                copy->nice = (int)strtol(line.start, NULL, 10);
        }
    }
}

/* The reports that are not listed are empty, which is no obstacle to a job. */
const char *answer(const struct request *request, struct text *output)
{
    if (is_call_of(request, "sbatch "))
        return sbatch(request, output);
    if (is_call_of(request, "sacct "))
        return sacct(request, output);
    if (is_call_of(request, "squeue "))
        squeue(output);
    else if (is_call_of(request, "scancel "))
        scancel(request);
    else if (is_call_of(request, "scontrol show config"))
        lsched__text_format(output, "AccountingStorageType = %s\nBOOT_TIME = %d\n",
                            world.site.has_accounting ? "slurmdbd" : "none", controller.boots);
    else if (request->input.length > 0)
        adjust(request);
    return NULL;
}
