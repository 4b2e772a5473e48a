/* What a kind of backend implements, and what the common layer does for it.
 *
 * The common layer checks and copies specs, keeps jobs by id, and turns their changes into updates.
 * A kind puts `struct lsched_backend` first in its own struct, and `struct job` first in its job.
 */
#ifndef LSCHED_BACKEND_BACKEND_H
#define LSCHED_BACKEND_BACKEND_H

#include "backend/queueing.h"
#include "base/hash.h"

#include <libsched/backend.h>

struct job {
    /* A deep copy. `directory` is absolute, and `environment` is never NULL. */
    lsched_job_spec spec;
    struct job_hints hints;

    /* The kind fills these in, the last three before it reports a start. A requeue clears those. */
    char native_id[LSCHED_NATIVE_ID_SIZE];
    char node[LSCHED_NAME_SIZE];
    int64_t start_time_ns; /* Since the Unix epoch. An estimate until it has started. */
    bool suspended;

    enum lsched_job_action action; /* What the host has asked for, until it is answered; else 0. */
    int action_signal;
    bool cancelling;
    bool started; /* In the present attempt. */
    bool ended;
    uint32_t attempt;

    /* The rest is the common layer's. Updates are the difference between the job's state and what
     * the host was told, so that reporting never needs memory. */
    uint32_t wait;
    uint32_t outcome;
    int32_t exit_code;
    int32_t signal;
    int64_t run_time_ns;
    int64_t cpu_time_ns;
    int64_t peak_memory_bytes;
    lsched_error message;
    uint32_t answer; /* Until it is told. */
    char answer_text[192];
    uint32_t told_attempt;
    bool told_started;
    bool wait_is_untold;
    bool is_held_back;
    struct job *prev, *next; /* Among the jobs with updates; prev is NULL when it has none. */
    UT_hash_handle hh;
};

struct job_end {
    enum lsched_job_outcome outcome;
    int exit_code; /* -1 if it did not exit by itself. */
    int signal;
    int64_t run_time_ns;
    const char *detail; /* The cause, if the fields above do not say it all; else NULL. */
    int64_t cpu_time_ns;
    int64_t peak_memory_bytes;
};

struct backend_kind {
    size_t backend_size; /* Of the kind's own structs. */
    size_t job_size;
    bool has_queues;   /* Then it keeps to the backend's window; see queueing.h. */
    bool has_own_gpus; /* Its jobs run elsewhere, so the host's list of GPUs is not theirs. */
    /* Takes on a job, whose own part is zeroed. A failure, explained in backend->error, must leave
     * no trace; the job is then freed. */
    lsched_status (*submit)(lsched_backend *backend, struct job *job);
    /* Called once, for a job that has not ended, after `cancelling` is set. Needs no memory. */
    void (*cancel)(lsched_backend *backend, struct job *job);
    /* Called after spec.priority has changed. May be NULL. */
    void (*reprioritize)(lsched_backend *backend, struct job *job);
    /* Called once `action` is set, for a job that has not ended and is not being cancelled. The
     * kind calls lsched__job_answer(), now or later. Needs no memory. May be NULL. */
    void (*control)(lsched_backend *backend, struct job *job);
    /* Must leave no watched descriptor ready without having made progress on it. */
    lsched_status (*step)(lsched_backend *backend, int64_t now_ns);
    /* When the next step is due, by lsched__now_ns(); LSCHED_NEVER if only descriptors matter. */
    int64_t (*deadline)(const lsched_backend *backend, int64_t now_ns);
    /* Frees what the kind holds, in its jobs too. The jobs and the backend are freed afterwards. */
    void (*destroy)(lsched_backend *backend);
};

#define MAX_NOTICES 32

struct lsched_backend {
    const struct backend_kind *kind;
    lsched_allocator allocator;
    lsched_error error;
    int poller;          /* See poller.h. */
    struct job *jobs;    /* By id; iterates in order of submission. Includes ended jobs. */
    struct job *updated; /* Those with updates to take, oldest first. */
    lsched_error notices[MAX_NOTICES]; /* A ring. */
    size_t first_notice;
    size_t notice_count;
    size_t dropped_notices;

    uint32_t window, window_batch;
    size_t held_back;                 /* Jobs. */
    const lsched_resources *capacity; /* The kind may set these two. */
    bool takes_keys;
};

/* Makes a zeroed backend of the kind's size. lsched_backend_destroy() undoes it. */
lsched_status lsched__backend_create(const struct backend_kind *kind,
                                     const lsched_allocator *allocator, lsched_backend **backend,
                                     lsched_error *error);

/* Adds a job whose spec has been checked. `take` is as backend_kind::submit. */
lsched_status lsched__backend_add(lsched_backend *backend, const lsched_job_spec *spec,
                                  lsched_status (*take)(lsched_backend *, struct job *));

/* Steps and sleeps until `done`, the time is up, a signal handler runs or nothing is left to wait
 * for. Gives LSCHED_OK only in the first case. */
lsched_status lsched__backend_run_until(lsched_backend *backend, int64_t timeout_ns,
                                        bool (*done)(const lsched_backend *, const void *context),
                                        const void *context);

/* Reports. None of them needs memory, and one that says nothing new is dropped. */
void lsched__job_pending(lsched_backend *backend, struct job *job, enum lsched_job_wait wait,
                         const char *reason);
void lsched__job_started(lsched_backend *backend, struct job *job);
void lsched__job_requeued(lsched_backend *backend, struct job *job);

/* Answers the job's `action`, if it has one; a job's end does that too. `why` is NULL if done. */
void lsched__job_answer(lsched_backend *backend, struct job *job, enum lsched_job_answer answer,
                        const char *why);

/* Answers an action that the job's state settles, as it is done already or does not apply. False
 * if it is the kind's to carry out. */
bool lsched__job_answer_by_state(lsched_backend *backend, struct job *job);

enum lsched_job_state lsched__job_state(const struct job *job);

/* The job is freed when the host takes this update, so the kind must first let go of it and of all
 * that it holds for it. */
void lsched__job_ended(lsched_backend *backend, struct job *job, const struct job_end *end);

__attribute__((format(printf, 2, 3))) void lsched__notice(lsched_backend *backend,
                                                          const char *format, ...);

/* Fills in the oldest update, of which there must be one, and gives its job, if it has one. */
struct job *lsched__take_update(lsched_backend *backend, lsched_job_update *update);

#endif
