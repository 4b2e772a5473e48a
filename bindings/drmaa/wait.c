/* Waiting for jobs to end, and reaping them. */
#include "result.h"
#include "selection.h"

#include <stdlib.h>
#include <string.h>

static int read_timeout(long seconds, int64_t *deadline_ns, struct diagnosis why)
{
    if (seconds < DRMAA_TIMEOUT_WAIT_FOREVER)
        return FAIL(why, INVALID_ARGUMENT, "the timeout is negative: %ld", seconds);
    *deadline_ns = seconds == DRMAA_TIMEOUT_WAIT_FOREVER || seconds > INT32_MAX
                       ? LSCHED_NEVER
                       : deadline_after(seconds * LSCHED_SECOND);
    return DRMAA_ERRNO_SUCCESS;
}

static int await_end(struct session *session, const struct record *record, int64_t deadline_ns,
                     struct diagnosis why)
{
    while (record->outcome == 0) {
        int code = session_await(session, deadline_ns, why);
        if (code == DRMAA_ERRNO_EXIT_TIMEOUT)
            return FAIL(why, EXIT_TIMEOUT, "job %s has not ended", record->id);
        TRY(code);
    }
    return DRMAA_ERRNO_SUCCESS;
}

static int await_any(struct session *session, struct record **record, int64_t deadline_ns,
                     struct diagnosis why)
{
    while ((*record = records_first_ended(&session->records)) == NULL) {
        if (session->records.unreaped == 0)
            return FAIL(why, INVALID_JOB, "the session has no job left to wait for");

        int code = session_await(session, deadline_ns, why);
        if (code == DRMAA_ERRNO_EXIT_TIMEOUT)
            return FAIL(why, EXIT_TIMEOUT, "no job has ended");
        TRY(code);
    }
    return DRMAA_ERRNO_SUCCESS;
}

static int wait_for(struct session *session, const char *id, char *id_out, size_t id_size,
                    int *stat, long timeout, drmaa_attr_values_t **usage, struct diagnosis why)
{
    struct record *record;
    int64_t deadline_ns;

    TRY(read_timeout(timeout, &deadline_ns, why));
    if (id != NULL && strcmp(id, DRMAA_JOB_IDS_SESSION_ANY) == 0) {
        TRY(await_any(session, &record, deadline_ns, why));
    } else {
        TRY(select_job(session, id, &record, why));
        TRY(await_end(session, record, deadline_ns, why));
    }

    if (record->is_reaped)
        return FAIL(why, INVALID_JOB, "job %s has been reaped already", record->id);
    if (id_out != NULL && id_size <= strlen(record->id))
        return FAIL(why, INVALID_ARGUMENT, "the id %s does not fit in %zu bytes", record->id,
                    id_size);
    if (usage != NULL && (*usage = usage_of(record)) == NULL)
        return OUT_OF_MEMORY(why);
    if (id_out != NULL)
        give_text(record->id, id_out, id_size, why);
    if (stat != NULL)
        *stat = stat_of(record);
    records_reap(&session->records, record);
    return DRMAA_ERRNO_SUCCESS;
}

/* A job that has been reaped has ended, so it is no error to name one. */
static int synchronize(struct session *session, const char *const *ids, long timeout, bool reaps,
                       struct diagnosis why)
{
    struct selection jobs;
    int64_t deadline_ns;

    TRY(read_timeout(timeout, &deadline_ns, why));
    int code = select_jobs(session, ids, &jobs, why);
    for (size_t i = 0; code == DRMAA_ERRNO_SUCCESS && i < jobs.count; i++)
        code = await_end(session, jobs.records[i], deadline_ns, why);
    for (size_t i = 0; code == DRMAA_ERRNO_SUCCESS && reaps && i < jobs.count; i++)
        records_reap(&session->records, jobs.records[i]);
    free(jobs.records);
    return code;
}

int drmaa_wait(const char *job_id, char *job_id_out, size_t job_id_out_len, int *stat,
               signed long timeout, drmaa_attr_values_t **rusage, char *error_diagnosis,
               size_t error_diag_len)
{
    IN_SESSION(
        wait_for(session, job_id, job_id_out, job_id_out_len, stat, timeout, rusage, DIAGNOSIS));
}

int drmaa_synchronize(const char *job_ids[], signed long timeout, int dispose,
                      char *error_diagnosis, size_t error_diag_len)
{
    IN_SESSION(synchronize(session, job_ids, timeout, dispose != 0, DIAGNOSIS));
}
