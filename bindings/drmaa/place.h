/* Where a session's jobs run: on Slurm, or on this machine. Nothing here waits. */
#ifndef DRMAA_PLACE_H
#define DRMAA_PLACE_H

#include "records.h"
#include "request.h"

/* A kind puts this first in its own struct. */
struct place {
    const struct place_kind *kind;
    struct records *records; /* All news goes to these. */
    lsched_backend *backend;
};

struct place_kind {
    const char *contact;
    const char *system;
    size_t size;
    bool is_in_process; /* Its jobs are known only to this process. */

    /* `close` is called even if this fails. */
    int (*open)(struct place *place, struct diagnosis why);
    void (*close)(struct place *place);

    /* Does what is due. Gives how long until it is due again, if the backend's descriptor is quiet.
     */
    int64_t (*work)(struct place *place);

    /* Hands over record->request. A failure leaves no trace. The job has been accepted once the
     * record has an id. */
    int (*submit)(struct place *place, struct record *record, struct diagnosis why);

    /* These three are for a job that has not ended. */
    void (*cancel)(struct place *place, struct record *record);
    lsched_status (*control)(struct place *place, struct record *record);
    uint32_t (*state)(struct place *place, const struct record *record); /* An lsched_job_state. */
};

extern const struct place_kind slurm_place, local_place;

/* Reads a length of time from the environment. `*ns` stays as it is if that has none. */
int read_setting(const char *variable, int64_t *ns, struct diagnosis why);

/* The DRMAA code for a submission that libsched has refused. */
int refusal(lsched_status status, const char *message, struct diagnosis why);

/* What both kinds make of a request. The rest of the spec is theirs to fill in. */
lsched_job_spec spec_of(const struct request *request);

#endif
