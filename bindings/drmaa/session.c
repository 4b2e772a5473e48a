#include "session.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define DEFAULT_PATIENCE_NS LSCHED_MINUTE

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct session *active;

/* A local session that was closed. It goes on running its jobs, and serves the next one. */
static struct session *parked;

/* In the child of a fork, which has no thread: what to open in place of the parent's session. */
static const struct place_kind *inherited;

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * LSCHED_SECOND + now.tv_nsec;
}

int64_t deadline_after(int64_t ns)
{
    int64_t now = now_ns();

    return ns < LSCHED_NEVER - now ? now + ns : LSCHED_NEVER;
}

/* False if the deadline has passed. */
static bool sleep_until(struct session *session, int64_t deadline_ns)
{
    if (now_ns() >= deadline_ns)
        return false;
    pthread_cond_timedwait(
        &session->news, &lock,
        &(struct timespec){deadline_ns / LSCHED_SECOND, deadline_ns % LSCHED_SECOND});
    return true;
}

int session_await(struct session *session, int64_t deadline_ns, struct diagnosis why)
{
    if (!session->is_closing && !sleep_until(session, deadline_ns))
        return DRMAA_ERRNO_EXIT_TIMEOUT;
    if (session->is_closing)
        return FAIL(why, NO_ACTIVE_SESSION, "another thread has closed the session");
    return DRMAA_ERRNO_SUCCESS;
}

void session_ring(struct session *session)
{
    eventfd_write(session->bell, 1);
}

void session_cancel(struct session *session, struct record *record)
{
    if (record->outcome != 0)
        return;
    records_note_cancel(&session->records, record);
    session->place->kind->cancel(session->place, record);
    session_ring(session);
}

static void *drive(void *argument)
{
    struct session *session = argument;

    pthread_mutex_lock(&lock);
    while (!session->is_stopping) {
        struct pollfd watched[] = {
            {.fd = session->bell, .events = POLLIN},
            {.fd = lsched_backend_descriptor(session->place->backend), .events = POLLIN}};
        int64_t ns = session->place->kind->work(session->place);
        int64_t milliseconds = ns / LSCHED_MILLISECOND + (ns % LSCHED_MILLISECOND > 0);

        pthread_cond_broadcast(&session->news);
        pthread_mutex_unlock(&lock);
        poll(watched, 2, milliseconds < INT_MAX ? (int)milliseconds : INT_MAX);
        eventfd_read(session->bell, &(eventfd_t){0});
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* Its thread has ended, or never began. */
static void destroy(struct session *session)
{
    if (session->place != NULL)
        session->place->kind->close(session->place);
    if (session->bell >= 0)
        close(session->bell);
    pthread_cond_destroy(&session->news);
    records_free(&session->records);
    free(session->place);
    free(session);
}

static int cannot(const char *action, const char *object, int number, struct diagnosis why)
{
    return FAIL(why, DRMS_INIT_FAILED, "cannot %s %s: %s", action, object, strerror(number));
}

static int set_up(struct session *session, const struct place_kind *kind, struct diagnosis why)
{
    const char *log = getenv("LSCHED_DRMAA_LOG");
    sigset_t all, before;

    if ((session->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return cannot("open", "a descriptor", errno, why);
    if (log != NULL && *log != '\0' && (session->records.log = fopen(log, "ae")) == NULL)
        return cannot("write to LSCHED_DRMAA_LOG,", log, errno, why);
    TRY(read_setting("LSCHED_DRMAA_TIMEOUT", &session->patience_ns, why));
    if ((session->place = calloc(1, kind->size)) == NULL)
        return OUT_OF_MEMORY(why);
    *session->place = (struct place){.kind = kind, .records = &session->records};
    TRY(kind->open(session->place, why));

    sigfillset(&all); /* The program's signals are for its own threads. */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&session->thread, NULL, drive, session);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure == 0 ? DRMAA_ERRNO_SUCCESS : cannot("start", "a thread", failure, why);
}

static int open_session(const struct place_kind *kind, struct diagnosis why)
{
    pthread_condattr_t monotonic;

    if (parked != NULL && parked->place->kind == kind) {
        active = parked;
        parked = NULL;
        return DRMAA_ERRNO_SUCCESS;
    }

    struct session *session = calloc(1, sizeof *session);
    if (session == NULL)
        return OUT_OF_MEMORY(why);
    session->patience_ns = DEFAULT_PATIENCE_NS;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&session->news, &monotonic);
    pthread_condattr_destroy(&monotonic);

    int code = set_up(session, kind, why);
    if (code == DRMAA_ERRNO_SUCCESS)
        active = session;
    else
        destroy(session);
    return code;
}

static int require_session(struct diagnosis why)
{
    if (inherited != NULL) {
        TRY(open_session(inherited, why));
        inherited = NULL;
    }
    if (active == NULL || active->is_closing)
        return FAIL(why, NO_ACTIVE_SESSION, "there is no session; call drmaa_init() first");
    return DRMAA_ERRNO_SUCCESS;
}

int session_enter(struct session **session, struct diagnosis why)
{
    pthread_mutex_lock(&lock);
    int code = require_session(why);
    if (code != DRMAA_ERRNO_SUCCESS) {
        pthread_mutex_unlock(&lock);
        return code;
    }
    *session = active;
    active->callers++;
    return DRMAA_ERRNO_SUCCESS;
}

int session_leave(struct session *session, int code)
{
    session->callers--;
    if (session->is_closing)
        pthread_cond_broadcast(&session->news);
    pthread_mutex_unlock(&lock);
    return code;
}

/* The parent's session may be in the middle of a change, so the child never touches it. */
static void after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    if (active != NULL && !active->is_closing)
        inherited = active->place->kind;
    active = parked = NULL;
}

__attribute__((constructor)) static void at_load(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

/* A job is cancelled in the background, which must not be cut short. Gives how many are left. */
static size_t finish_cancelling(struct session *session)
{
    int64_t deadline_ns = deadline_after(session->patience_ns);

    while (session->records.dying > 0 && sleep_until(session, deadline_ns))
        continue;
    return session->records.dying;
}

/* For programs that never close their session. exit() may come from a signal handler that has
 * interrupted one of our calls, so the lock may be this thread's own. */
__attribute__((destructor)) static void at_exit(void)
{
    if (pthread_mutex_timedlock(&lock, &(struct timespec){time(NULL) + 2, 0}) != 0)
        return;
    if (active != NULL && !active->is_closing) {
        struct session *session = active;
        session->callers++;
        finish_cancelling(session);
        session->callers--;
    }
    pthread_mutex_unlock(&lock);
}

static int choose_kind(const char *contact, const struct place_kind **kind, struct diagnosis why)
{
    bool is_default = contact == NULL || *contact == '\0';

    if (is_default)
        contact = getenv("LSCHED_DRMAA_CONTACT");
    if (contact == NULL || *contact == '\0' || strcasecmp(contact, slurm_place.contact) == 0)
        *kind = &slurm_place;
    else if (strcasecmp(contact, local_place.contact) == 0)
        *kind = &local_place;
    else if (is_default)
        return FAIL(why, DEFAULT_CONTACT_STRING_ERROR,
                    "LSCHED_DRMAA_CONTACT is slurm or local, not \"%.80s\"", contact);
    else
        return FAIL(why, INVALID_CONTACT_STRING, "the contact is slurm or local, not \"%.80s\"",
                    contact);
    return DRMAA_ERRNO_SUCCESS;
}

int drmaa_init(const char *contact, char *error_diagnosis, size_t error_diag_len)
{
    const struct place_kind *kind;

    TRY(choose_kind(contact, &kind, DIAGNOSIS));
    pthread_mutex_lock(&lock);
    inherited = NULL;
    int code = active != NULL
                   ? FAIL(DIAGNOSIS, ALREADY_ACTIVE_SESSION, "this process has a session already")
                   : open_session(kind, DIAGNOSIS);
    pthread_mutex_unlock(&lock);
    return code;
}

int drmaa_exit(char *error_diagnosis, size_t error_diag_len)
{
    struct session *session;

    TRY(session_enter(&session, DIAGNOSIS));
    session->is_closing = true;
    pthread_cond_broadcast(&session->news);
    while (session->callers > 1)
        sleep_until(session, LSCHED_NEVER);

    size_t left = finish_cancelling(session);
    bool is_kept = session->place->kind->is_in_process && session->records.count > 0;
    active = NULL;
    session->is_closing = false;
    session->is_stopping = !is_kept;
    if (is_kept) {
        records_disown_all(&session->records);
        parked = session;
    }
    session_ring(session);
    session_leave(session, DRMAA_ERRNO_SUCCESS);
    if (!is_kept) {
        pthread_join(session->thread, NULL);
        destroy(session);
    }
    if (left > 0)
        return FAIL(
            DIAGNOSIS, DRMS_EXIT_ERROR,
            "the session is closed, but %zu jobs that it cancelled are not known to have ended",
            left);
    return DRMAA_ERRNO_SUCCESS;
}

static const struct place_kind *present_kind(void)
{
    pthread_mutex_lock(&lock);
    const struct place_kind *kind = active != NULL ? active->place->kind : inherited;
    pthread_mutex_unlock(&lock);
    return kind;
}

int drmaa_get_contact(char *contact, size_t contact_len, char *error_diagnosis,
                      size_t error_diag_len)
{
    const struct place_kind *kind = present_kind();

    return give_text(kind != NULL ? kind->contact : "slurm,local", contact, contact_len, DIAGNOSIS);
}

int drmaa_get_DRM_system(char *drm_system, size_t drm_system_len, char *error_diagnosis,
                         size_t error_diag_len)
{
    const struct place_kind *kind = present_kind();

    return give_text(kind != NULL ? kind->system : "Slurm,local processes", drm_system,
                     drm_system_len, DIAGNOSIS);
}

int drmaa_get_DRMAA_implementation(char *drmaa_impl, size_t drmaa_impl_len, char *error_diagnosis,
                                   size_t error_diag_len)
{
    char name[64];

    snprintf(name, sizeof name, "libsched %s", lsched_version_string());
    return give_text(name, drmaa_impl, drmaa_impl_len, DIAGNOSIS);
}

int drmaa_version(unsigned int *major, unsigned int *minor, char *error_diagnosis,
                  size_t error_diag_len)
{
    if (major == NULL || minor == NULL)
        return FAIL(DIAGNOSIS, INVALID_ARGUMENT, "a place for the version is NULL");
    *major = 1;
    *minor = 0;
    return DRMAA_ERRNO_SUCCESS;
}
