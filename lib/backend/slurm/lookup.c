#include "backend/slurm/lookup.h"

#include "backend/slurm/earlier.h"
#include "backend/slurm/plan.h"
#include "base/invariant.h"

#include <string.h>

#define MOST_IN_A_LOOKUP 500

void lsched__lookup_want(struct lookup *lookup, struct slurm_job *job)
{
    ASSERT(job->phase == PHASE_FOLLOWED && job->lookup == LOOKUP_NONE);
    job->lookup = LOOKUP_WANTED;
    lookup->wanted++;
}

bool lsched__lookup_is_busy(const struct lookup *lookup)
{
    return lookup->wanted > 0 || lookup->activity.running > 0;
}

static int64_t due(const struct activity *activity)
{
    const struct lookup *lookup = CONTAINER_OF(activity, struct lookup, activity);

    return lookup->wanted > 0 && activity->running == 0 ? 0 : LSCHED_NEVER;
}

static void prepare(struct activity *activity, size_t slot, struct command_draft *draft)
{
    struct lookup *lookup = CONTAINER_OF(activity, struct lookup, activity);
    size_t count = 0;

    (void)slot;
    lsched__draft_add(draft, "sacct --allocations --noheader --parsable2 --format=" SACCT_FORMAT);
    for (struct slurm_job *job = lookup->jobs->followed; job != NULL && count < MOST_IN_A_LOOKUP;
         job = job->next) {
        if (job->lookup == LOOKUP_WANTED) {
            lsched__text_format(&draft->words, "%s%s",
                                count++ > 0 ? "," : "--jobs=", job->job.native_id);
            job->lookup = LOOKUP_ASKED;
        }
    }
    ASSERT(count > 0 && count <= lookup->wanted);
    lookup->wanted -= count;
    lsched__text_end_word(&draft->words);
    lookup->context->stats.lookups++;
}

/* Sites need not store comments. Then only the name can tell a stranger who was given the id. */
static bool is_about(const struct lookup *lookup, const struct slurm_job *job,
                     const struct job_row *row)
{
    char name[LSCHED_NAME_SIZE];

    if (row->has_comment)
        return row->has_tag && (job->has_tag ? row->tag == job->tag
                                             : lsched__earlier_is_of_run(lookup->context, row));
    lsched__name_in_slurm(&job->job.spec, lookup->context->name, name);
    return lsched__span_is(row->name, name) || (job->is_adopted && job->has_tag);
}

static struct slurm_job *job_of(const struct lookup *lookup, const struct job_row *row)
{
    for (struct slurm_job *job = lookup->jobs->followed; job != NULL; job = job->next) {
        if (job->lookup == LOOKUP_ASKED && strcmp(job->job.native_id, row->id) == 0 &&
            is_about(lookup, job, row))
            return job;
    }
    return NULL;
}

static void answer(const struct lookup *lookup, struct slurm_job *job, enum witness witness,
                   const struct job_row *row)
{
    job->lookup = LOOKUP_NONE;
    lsched__progress(lookup->progress, job, &(struct testimony){.witness = witness, .row = row});
}

static void finish(struct activity *activity, size_t slot, struct command *command)
{
    struct lookup *lookup = CONTAINER_OF(activity, struct lookup, activity);
    bool has_failed = command->result != COMMAND_SUCCEEDED;
    struct span rest = lsched__text_span(&command->output), line;
    struct slurm_job *job, *next;
    struct job_row row;

    (void)slot;
    lsched__pace_rest_from_now(lookup->pace);
    if (has_failed)
        lsched__runner_complain(lookup->runner, command);
    while (!has_failed && lsched__span_next_line(&rest, &line)) {
        if (!lsched__read_sacct_row(line, &row)) {
            if (!lsched__span_contains(line, "_[")) /* An array's tasks that never started. */
                lsched__runner_skip_line(lookup->runner, command, line);
        } else if (row.stage == ROW_ENDED && (job = job_of(lookup, &row)) != NULL) {
            answer(lookup, job, WITNESS_SACCT, &row);
        }
    }
    for (job = lookup->jobs->followed; job != NULL; job = next) {
        next = job->next;
        if (job->lookup == LOOKUP_ASKED)
            answer(lookup, job, has_failed ? WITNESS_SACCT_FAILED : WITNESS_SACCT, NULL);
    }
}

void lsched__lookup_init(struct lookup *lookup, struct slurm_context *context,
                         struct runner *runner, struct poll_pace *pace,
                         const struct job_table *jobs, const struct progress *progress)
{
    *lookup = (struct lookup){.activity = {.due = due, .prepare = prepare, .finish = finish},
                              .context = context,
                              .runner = runner,
                              .pace = pace,
                              .jobs = jobs,
                              .progress = progress};
}
