/* What a session remembers of each job, from its submission until the session is over. */
#ifndef DRMAA_RECORDS_H
#define DRMAA_RECORDS_H

#include <libsched/libsched.h>

#include <stdbool.h>
#include <stdio.h>
#include <time.h>

/* Where the answer to a hold, release, suspend or resume goes. */
struct reply {
    uint32_t answer; /* An lsched_job_answer; 0 until it has come. */
    char message[200];
};

struct record {
    uint64_t number;                /* From 1. Its id to libsched. */
    char id[LSCHED_NATIVE_ID_SIZE]; /* Its id to the caller: the first that it had. */
    bool is_own;                    /* This session submitted it, and has given out its id. */
    bool is_adopted;                /* An earlier session submitted it, if anybody did. */
    bool has_news;                  /* There has been an update of it. */
    bool is_reaped;
    bool is_cancelled;
    bool is_held, is_suspended; /* By the user. */
    bool has_started;
    uint32_t wait;
    uint32_t action;     /* The lsched_job_action that waits for its answer, or 0. */
    struct reply *reply; /* NULL if the caller has stopped waiting for it. */
    char *message;       /* Why it waits, or how it ended. May be NULL. */
    char *node;          /* May be NULL. */

    uint32_t outcome; /* 0 until it has ended. The rest is as in lsched_job_update. */
    int exit_code, signal;
    int64_t run_time_ns, cpu_time_ns, peak_memory_bytes;
    time_t submitted, started, ended;

    struct record *next_ended;
    char *directory;         /* On Slurm, until it ends. NULL for an earlier session's job. */
    char *input;             /* Its path, until it ends. May be NULL. */
    struct request *request; /* On this machine, until it starts. */
    uint64_t token;          /* On this machine, once it has. */
};

/* A zeroed one is empty. */
struct records {
    struct record **all; /* By number. */
    size_t count, capacity;
    void *by_id;                             /* A tree of <search.h>. */
    struct record *first_ended, *last_ended; /* The session's own. Some may be reaped by now. */
    size_t unreaped;                         /* Of the session's own. */
    size_t dying;                            /* Cancelled, and not yet ended. */
    FILE *log;                               /* May be NULL. */
};

/* NULL if memory ran out. */
struct record *records_add(struct records *records);

/* Undoes the last records_add(), for a job that went nowhere. */
void records_drop_last(struct records *records);

struct record *records_get(const struct records *records, uint64_t number);

/* Makes a record the one that its id finds. False if memory ran out. */
bool records_index(struct records *records, struct record *record);
void records_unindex(struct records *records, const struct record *record);
struct record *records_find(const struct records *records, const char *id);

void records_own(struct records *records, struct record *record);
void records_disown_all(struct records *records);
void records_note_cancel(struct records *records, struct record *record);
void records_reap(struct records *records, struct record *record);

/* The session's job that ended first and is not reaped, or NULL. */
struct record *records_first_ended(struct records *records);

/* Takes in news of a job. `record` is NULL for a notice. */
void records_update(struct records *records, struct record *record,
                    const lsched_job_update *update);

/* Never NULL. */
const char *record_message(const struct record *record);

void records_free(struct records *records);

#endif
