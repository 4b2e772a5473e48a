/* The process's one session, which the standard demands, and the thread that drives it.
 *
 * One lock guards everything. A call holds it throughout, except while it sleeps in
 * session_await(). The thread does the backend's work, so jobs are followed between calls. */
#ifndef DRMAA_SESSION_H
#define DRMAA_SESSION_H

#include "place.h"

#include <pthread.h>

struct session {
    struct place *place;
    struct records records;
    int64_t patience_ns; /* How long a call waits for Slurm to answer. */

    /* The rest is private to session.c. */
    size_t callers;
    bool is_closing, is_stopping;
    int bell; /* Wakes the thread. */
    pthread_t thread;
    pthread_cond_t news;
};

/* Takes the lock, unless it fails. */
int session_enter(struct session **session, struct diagnosis why);

/* Gives `code`. */
int session_leave(struct session *session, int code);

/* The whole body of a public call. `work` may use `session`. */
#define IN_SESSION(work)                                                                           \
    struct session *session;                                                                       \
    TRY(session_enter(&session, DIAGNOSIS));                                                       \
    return session_leave(session, work)

/* Has the thread act on what was just asked of the place. */
void session_ring(struct session *session);

/* The moment that lies so far ahead; LSCHED_NEVER gives LSCHED_NEVER. */
int64_t deadline_after(int64_t ns);

/* Sleeps until there may be news. Gives DRMAA_ERRNO_EXIT_TIMEOUT, with no diagnosis, if the
 * deadline has passed, and DRMAA_ERRNO_NO_ACTIVE_SESSION if another thread closes the session. */
int session_await(struct session *session, int64_t deadline_ns, struct diagnosis why);

/* Does nothing to a job that has ended. */
void session_cancel(struct session *session, struct record *record);

#endif
