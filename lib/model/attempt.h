/* One try at running a task. All charging and giving back happens here, on the worker, in every
 * quota and in the ledger, so an attempt gives back exactly what it was charged. */
#ifndef LSCHED_MODEL_ATTEMPT_H
#define LSCHED_MODEL_ATTEMPT_H

#include "model/inputs.h"

enum preemptible_mark {
    AS_ITS_QOS,
    MARKED_PREEMPTIBLE,
    MARKED_SAFE
};

struct attempt {
    struct task *task;
    struct worker *worker;
    struct list on_worker;
    struct slots *slots; /* Of which it holds one; or NULL. */
    uint64_t token;
    int64_t started;
    int64_t time_limit;  /* 0 for none. */
    int64_t deadline;    /* LSCHED_NEVER for none. */
    int64_t peak_memory; /* 0 unless it was measured. */
    struct rates rates;
    struct alarm min_run_time;
    uint8_t mark;       /* An enum preemptible_mark. */
    bool active;        /* It holds its whole grant. */
    bool accruing;      /* Its usage counts: false while it waits on a batch queue. */
    bool overdue;       /* It has passed its time limit, and has no deadline from then on. */
    bool hosts_grant;   /* The host chose its amounts or devices, so they may break any rule. */
    bool is_victim;     /* It is being preempted. */
    bool is_taken_back; /* It is ending without having reached its worker. */
    bool overtook;      /* It started ahead of a task that wanted its worker. */
    bool borrows;       /* It runs in room that a limit keeps for others, until its deadline. */

    /* The policy's: see forecast.h. */
    bool stays;
    int64_t undated_since;
    struct list undated, uncounted;
    struct stakes *stakes;

    struct claim charged;
};

/* What an attempt begins with. */
struct start {
    struct task *task;
    struct worker *worker;
    uint64_t token;
    int64_t time; /* Now, unless it is adopted. */
    int64_t time_limit;
    bool overtakes, borrows;
    struct claim grant;
};

/* Gets the memory for an attempt, with its slot and replicas. It must then begin. NULL if memory
 * ran out, and nothing changed. */
struct attempt *lsched__attempt_prepare(struct books *books, struct task *task,
                                        struct worker *worker);

/* None of these needs memory. The first charges a queued task's grant. */
void lsched__attempt_begin(struct books *books, struct attempt *attempt, const struct start *start);
void lsched__attempt_start(struct books *books, struct attempt *attempt, int64_t time);
void lsched__attempt_pass_deadline(struct books *books, struct attempt *attempt);
void lsched__attempt_regrant(struct books *books, struct attempt *attempt,
                             const struct claim *grant);
void lsched__attempt_finish(struct books *books, struct attempt *attempt, int64_t disk_bytes);
void lsched__attempt_end(struct books *books, struct attempt *attempt);

/* Charges one that comes from a snapshot, and sets its timers, for which there is room. The caller
 * has set all that a snapshot holds, and its slot. */
void lsched__attempt_resume(struct books *books, struct attempt *attempt);

/* Sets or clears the alarm for the end of its least run time, as its QOS now has it. */
void lsched__attempt_watch_run_time(struct books *books, struct attempt *attempt);

/* Bills every attempt anew, after a weight or a usage factor has changed. */
void lsched__attempts_rebill(struct books *books);

static inline bool attempt_is_preemptible(const struct attempt *attempt)
{
    bool by_qos = attempt->task->class->qos->set.preemptible && attempt->min_run_time.slot == 0;

    return (attempt->mark == AS_ITS_QOS ? by_qos : attempt->mark == MARKED_PREEMPTIBLE) &&
           attempt->active && !attempt->is_victim && attempt->task->state != LSCHED_TASK_CANCELLING;
}

/* Whether the host has been told to stop it, and it has not been cancelled or finished since. */
static inline bool attempt_is_preempted(const struct attempt *attempt)
{
    return attempt->is_victim && attempt->active && attempt->task->state != LSCHED_TASK_CANCELLING;
}

#define FOR_EACH_ATTEMPT(name, books)                                                              \
    LIST_FOR_EACH (struct worker, name##_worker, &(books)->workers_by_age, by_age)                 \
        LIST_FOR_EACH (struct attempt, name, &name##_worker->attempts, on_worker)

#endif
