#include "selection.h"

#include <stdlib.h>
#include <string.h>

static int no_such_job(const char *id, struct diagnosis why)
{
    return FAIL(why, INVALID_JOB, "there is no record of a job \"%.80s\" from this library", id);
}

static int find_or_adopt(struct session *session, const char *id, struct record **found,
                         struct diagnosis why)
{
    struct records *records = &session->records;

    if ((*found = records_find(records, id)) != NULL)
        return DRMAA_ERRNO_SUCCESS;
    if (session->place->kind->is_in_process || strlen(id) >= LSCHED_NATIVE_ID_SIZE)
        return no_such_job(id, why);

    struct record *record = *found = records_add(records);
    if (record == NULL)
        return OUT_OF_MEMORY(why);
    record->is_adopted = true;
    snprintf(record->id, sizeof record->id, "%s", id);

    lsched_status status = records_index(records, record)
                               ? lsched_slurm_adopt(session->place->backend, record->number, id)
                               : LSCHED_E_NO_MEMORY;
    if (status == LSCHED_OK) {
        session_ring(session);
        return DRMAA_ERRNO_SUCCESS;
    }
    records_unindex(records, record);
    records_drop_last(records);
    return status == LSCHED_E_NO_MEMORY ? OUT_OF_MEMORY(why) : no_such_job(id, why);
}

/* Waits until Slurm has said whether an adopted job exists. */
static int confirm(struct session *session, const struct record *record, int64_t deadline_ns,
                   struct diagnosis why)
{
    while (record->is_adopted && !record->has_news) {
        int code = session_await(session, deadline_ns, why);
        if (code == DRMAA_ERRNO_EXIT_TIMEOUT)
            return FAIL(why, DRM_COMMUNICATION_FAILURE, "Slurm does not answer about job %s",
                        record->id);
        TRY(code);
    }
    if (!record->is_adopted || record->outcome != LSCHED_OUTCOME_LOST || record->has_started)
        return DRMAA_ERRNO_SUCCESS;
    records_unindex(&session->records, record); /* The id may yet be given out. */
    return no_such_job(record->id, why);
}

int select_job(struct session *session, const char *id, struct record **record,
               struct diagnosis why)
{
    if (id == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the job's id is NULL");
    TRY(find_or_adopt(session, id, record, why));
    return confirm(session, *record, deadline_after(session->patience_ns), why);
}

int select_jobs(struct session *session, const char *const *ids, struct selection *selection,
                struct diagnosis why)
{
    size_t count = 0, known = session->records.count;
    bool wants_all = false;

    *selection = (struct selection){0};
    if (ids == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the list of ids is NULL");
    for (; ids[count] != NULL; count++)
        wants_all |= strcmp(ids[count], DRMAA_JOB_IDS_SESSION_ALL) == 0;
    selection->records = calloc(count + (wants_all ? known : 0) + 1, sizeof *selection->records);
    if (selection->records == NULL)
        return OUT_OF_MEMORY(why);

    for (size_t i = 0; wants_all && i < known; i++) {
        if (session->records.all[i]->is_own && !session->records.all[i]->is_reaped)
            selection->records[selection->count++] = session->records.all[i];
    }
    /* All are adopted first, so that one look at the queue finds them. */
    for (; *ids != NULL; ids++) {
        if (strcmp(*ids, DRMAA_JOB_IDS_SESSION_ALL) != 0)
            TRY(find_or_adopt(session, *ids, &selection->records[selection->count++], why));
    }

    int64_t deadline_ns = deadline_after(session->patience_ns);
    for (struct record **each = selection->records; *each != NULL; each++)
        TRY(confirm(session, *each, deadline_ns, why));
    return DRMAA_ERRNO_SUCCESS;
}
