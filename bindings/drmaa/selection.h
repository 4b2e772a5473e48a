/* From the ids that a caller names to records. A job of an earlier session is adopted on the way.
 */
#ifndef DRMAA_SELECTION_H
#define DRMAA_SELECTION_H

#include "session.h"

struct selection {
    struct record **records; /* Ends with NULL. The caller frees this, whatever the result. */
    size_t count;
};

/* `ids` ends with NULL, and may hold DRMAA_JOB_IDS_SESSION_ALL. It may sleep. */
int select_jobs(struct session *session, const char *const *ids, struct selection *selection,
                struct diagnosis why);

/* Likewise for one job. */
int select_job(struct session *session, const char *id, struct record **record,
               struct diagnosis why);

#endif
