/* One try at running a task. All charging and giving back happens here, on the worker, in every
 * quota and in the ledger, so an attempt gives back exactly what it was charged. */
#ifndef LSCHED_MODEL_ATTEMPT_H
#define LSCHED_MODEL_ATTEMPT_H

#include "model/task.h"

struct attempt {
    struct task *task;
    struct worker *worker;
    struct list on_worker;
    uint64_t token;
    uint64_t devices;
    int64_t time_limit; /* 0 for none, and once it has been passed. */
    int64_t deadline;   /* LSCHED_NEVER for none. */
    struct rates rates;
    bool active;   /* It holds its whole grant. */
    bool accruing; /* Its usage counts: false while it waits on a batch queue. */
    uint8_t zone;  /* Which heap of the worker's release_profile it is in, */
    uint32_t slot; /* and where; 0 if it is in none. */
    struct amounts held;
};

/* Charges a queued task's grant. False if memory ran out, and nothing changed. */
bool lsched__attempt_begin(struct books *books, struct task *task, struct worker *worker,
                           const struct amounts *grant, uint64_t devices);

/* None of these needs memory. */
void lsched__attempt_start(struct books *books, struct attempt *attempt);
void lsched__attempt_pass_deadline(struct books *books, struct attempt *attempt);
void lsched__attempt_finish(struct books *books, struct attempt *attempt, int64_t disk_bytes);
void lsched__attempt_end(struct books *books, struct attempt *attempt);

/* Bills every attempt anew, after a weight or a usage factor has changed. */
void lsched__attempts_rebill(struct books *books);

/* Adds what the attempt holds (sign 1), or takes it away (sign -1). */
static inline void holdings_change(struct holdings *holdings, const struct attempt *attempt,
                                   int64_t sign)
{
    FOR_EACH_BIT (r, attempt->held.nonzero)
        holdings->of[r] += sign * attempt->held.of[r];
    for (uint64_t left = attempt->devices; left != 0; left &= left - 1) {
        int16_t *device = &holdings->devices[__builtin_ctzll(left)];

        *device = (int16_t)(*device + sign * device_share(attempt->held.of[GPUS]));
    }
    if (attempt->active) {
        holdings->active += sign;
        holdings->exclusive += attempt->task->exclusive ? sign : 0;
    }
}

#endif
