#include "backend/slurm/earlier.h"

#include "backend/slurm/job_tag.h"
#include "backend/slurm/state_folder.h"
#include "base/sized.h"

#include <string.h>

void lsched__earlier_free(struct earlier_jobs *earlier)
{
    lsched__free(earlier->context->allocator, earlier->items);
}

bool lsched__earlier_is_of_run(const struct slurm_context *context, const struct job_row *row)
{
    return row->run.length == strlen(context->name) &&
           memcmp(row->run.start, context->name, row->run.length) == 0;
}

void lsched__earlier_begin(struct earlier_jobs *earlier)
{
    earlier->count = 0;
    earlier->is_whole = true;
}

static void lack_memory(struct earlier_jobs *earlier)
{
    earlier->context->lacked_memory = true;
    earlier->is_whole = false;
}

static struct slurm_job *identify(struct earlier_jobs *earlier, const char *id, uint64_t tag)
{
    struct slurm_job *job = lsched__jobs_find(earlier->jobs, lsched__job_tag_of_id(id));

    if (job == NULL || job->has_tag || lsched__jobs_find(earlier->jobs, tag) != NULL)
        return NULL;
    if (lsched__jobs_learn_tag(earlier->jobs, job, tag))
        return job;
    lack_memory(earlier);
    return NULL;
}

static void keep(struct earlier_jobs *earlier, const struct job_row *row)
{
    if (!lsched__grow(earlier->context->allocator, &earlier->items, &earlier->capacity,
                      earlier->count + 1, sizeof *earlier->items)) {
        lack_memory(earlier);
        return;
    }

    struct earlier_job *item = &earlier->items[earlier->count++];
    *item = (struct earlier_job){.tag = row->tag, .listing.state = LSCHED_JOB_STATE_RUNNING};
    if (row->stage == ROW_PENDING)
        item->listing.state = LSCHED_JOB_STATE_PENDING;
    else if (lsched__row_is_suspended(row))
        item->listing.state = LSCHED_JOB_STATE_SUSPENDED;
    memcpy(item->listing.native_id, row->id, sizeof row->id);
    lsched__span_copy(row->name, item->listing.name, sizeof item->listing.name);
}

struct slurm_job *lsched__earlier_meet(struct earlier_jobs *earlier, const struct job_row *row)
{
    if (!earlier->context->has_name || !lsched__earlier_is_of_run(earlier->context, row))
        return NULL;

    struct slurm_job *job = identify(earlier, row->id, row->tag);
    if (job == NULL && row->stage != ROW_ENDED)
        keep(earlier, row);
    return job;
}

static void meet_claim(void *earlier, uint64_t tag, const char *owner)
{
    identify(earlier, owner, tag);
}

/* The whole folder is read, but once for all the jobs, and only as they are first missed. */
bool lsched__earlier_end(struct earlier_jobs *earlier)
{
    const struct slurm_job *job = earlier->jobs->followed;

    while (job != NULL && (job->has_tag || job->history.missed_at_ns != 0))
        job = job->next;
    if (job != NULL && earlier->context->state_directory != NULL)
        lsched__records_visit(earlier->context->state_directory, meet_claim, earlier);
    return earlier->is_whole;
}

size_t lsched__earlier_list(const struct earlier_jobs *earlier, lsched_slurm_earlier_job *array,
                            size_t element_size, size_t capacity)
{
    size_t count = 0;

    for (size_t i = 0; i < earlier->count; i++) {
        const struct earlier_job *item = &earlier->items[i];
        if (lsched__jobs_find(earlier->jobs, item->tag) != NULL ||
            lsched__jobs_find(earlier->jobs, lsched__job_tag_of_id(item->listing.native_id)))
            continue; /* It has been adopted since. */
        if (count < capacity)
            lsched__write_element(array, element_size, count, &item->listing, sizeof item->listing);
        count++;
    }
    return count;
}
