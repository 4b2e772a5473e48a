/* Submitting. libsched takes a job at once and sends it later, but DRMAA's caller must be given
 * Slurm's id, so these calls wait for it. */
#include "session.h"

#include <string.h>

enum {
    SINGLE_ID_SIZE = 11 /* Slurm's ids have 32 bits. */
};

/* The jobs of one call. Their records are added without letting go of the lock, so they are
 * neighbours. */
struct batch {
    size_t first, count;
};

static struct record *member(const struct session *session, struct batch batch, size_t index)
{
    return session->records.all[batch.first + index];
}

static int hand_over(struct session *session, const drmaa_job_template_t *template,
                     struct indexes indexes, int index, struct diagnosis why)
{
    struct record *record = records_add(&session->records);

    if (record == NULL)
        return OUT_OF_MEMORY(why);
    record->submitted = time(NULL);

    int code = request_read(template, indexes, index, &record->request, why);
    if (code == DRMAA_ERRNO_SUCCESS) {
        record->is_held = record->request->is_held;
        if (record->request->input != NULL) /* Only for a message, which can do without. */
            record->input = strdup(record->request->input);
        code = session->place->kind->submit(session->place, record, why);
    }
    if (code != DRMAA_ERRNO_SUCCESS)
        records_drop_last(&session->records);
    return code;
}

static int await_id(struct session *session, const struct record *record, struct diagnosis why)
{
    lsched_backend *backend = session->place->backend;
    int64_t deadline_ns = deadline_after(session->patience_ns);
    uint64_t ticket = 0;

    while (record->id[0] == '\0') {
        if (record->outcome != 0)
            return FAIL(why, DENIED_BY_DRM, "%s", record_message(record));
        /* It is put off. If Slurm shows its queue meanwhile, the cause is a limit and no outage. */
        if (record->has_news && ticket == 0) {
            lsched_slurm_request_snapshot(backend, &ticket);
            session_ring(session);
        }

        int code = session_await(session, deadline_ns, why);
        if (code != DRMAA_ERRNO_EXIT_TIMEOUT) {
            TRY(code);
            continue;
        }
        if (ticket != 0 && lsched_slurm_await_snapshot(backend, ticket, 0) == LSCHED_OK)
            return FAIL(why, TRY_LATER, "Slurm does not take the job now: %s",
                        record_message(record));
        return FAIL(why, DRM_COMMUNICATION_FAILURE, "Slurm does not answer%s%s",
                    record->has_news ? ": " : "", record->has_news ? record_message(record) : "");
    }
    return DRMAA_ERRNO_SUCCESS;
}

/* The patience starts afresh with each id, since a site's limit may let a few through at a time. */
static int submit_all(struct session *session, const drmaa_job_template_t *template,
                      struct indexes indexes, struct batch *batch, struct list *ids,
                      struct diagnosis why)
{
    int64_t step = indexes.step != 0 ? indexes.step : 1;

    if (template == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the template is NULL");
    for (int64_t index = indexes.first; index <= indexes.last; index += step) {
        TRY(hand_over(session, template, indexes, (int)index, why));
        batch->count++;
    }
    session_ring(session);
    for (size_t i = 0; i < batch->count; i++) {
        struct record *record = member(session, *batch, i);
        TRY(await_id(session, record, why));
        list_take(ids, strdup(record->id));
        if (ids->failed || !records_index(&session->records, record))
            return OUT_OF_MEMORY(why);
    }
    return DRMAA_ERRNO_SUCCESS;
}

/* A job whose id the caller never learns must not run. */
static int run(struct session *session, const drmaa_job_template_t *template,
               struct indexes indexes, drmaa_job_ids_t **result, struct diagnosis why)
{
    struct batch batch = {.first = session->records.count};
    struct list ids = {0};
    int code = submit_all(session, template, indexes, &batch, &ids, why);

    if (code == DRMAA_ERRNO_SUCCESS && (*result = list_hand_out(&ids)) == NULL)
        code = OUT_OF_MEMORY(why);
    list_free(&ids);
    for (size_t i = 0; i < batch.count; i++) {
        if (code == DRMAA_ERRNO_SUCCESS)
            records_own(&session->records, member(session, batch, i));
        else
            session_cancel(session, member(session, batch, i));
    }
    session_ring(session); /* Another thread may be waiting for any job. */
    return code;
}

static int run_single(struct session *session, const drmaa_job_template_t *template, char *id,
                      size_t size, struct diagnosis why)
{
    drmaa_job_ids_t *ids = NULL;

    if (id == NULL || size < SINGLE_ID_SIZE)
        return FAIL(why, INVALID_ARGUMENT, "the buffer for the job's id must have %d bytes",
                    SINGLE_ID_SIZE);
    TRY(run(session, template, (struct indexes){0}, &ids, why));
    drmaa_get_next_job_id(ids, id, size);
    drmaa_release_job_ids(ids);
    return DRMAA_ERRNO_SUCCESS;
}

static int run_bulk(struct session *session, const drmaa_job_template_t *template,
                    struct indexes indexes, drmaa_job_ids_t **ids, struct diagnosis why)
{
    if (ids == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the place for the ids is NULL");
    /* The standard starts at 1, but Slurm's users are used to 0. */
    if (indexes.first < 0 || indexes.last < indexes.first || indexes.step < 1)
        return FAIL(why, INVALID_ARGUMENT, "there are no indexes from %d to %d in steps of %d",
                    indexes.first, indexes.last, indexes.step);
    if ((indexes.last - indexes.first) / indexes.step >= LSCHED_SLURM_MAX_JOBS)
        return FAIL(why, INVALID_ARGUMENT, "one call can submit at most %d jobs",
                    LSCHED_SLURM_MAX_JOBS);
    indexes.last -= (indexes.last - indexes.first) % indexes.step;
    return run(session, template, indexes, ids, why);
}

int drmaa_run_job(char *job_id, size_t job_id_len, const drmaa_job_template_t *jt,
                  char *error_diagnosis, size_t error_diag_len)
{
    IN_SESSION(run_single(session, jt, job_id, job_id_len, DIAGNOSIS));
}

int drmaa_run_bulk_jobs(drmaa_job_ids_t **jobids, const drmaa_job_template_t *jt, int start,
                        int end, int incr, char *error_diagnosis, size_t error_diag_len)
{
    IN_SESSION(run_bulk(session, jt, (struct indexes){start, end, incr}, jobids, DIAGNOSIS));
}
