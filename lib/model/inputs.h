/* The data that a task reads. */
#ifndef LSCHED_MODEL_INPUTS_H
#define LSCHED_MODEL_INPUTS_H

#include "model/task.h"

struct input {
    struct data *data;
    struct task *task;
    struct list link;        /* In the data's readers. */
    struct replica *replica; /* The one that its active attempt uses; or NULL. */
    bool local;
};

/* `waiting` counts the inputs that need a replica and have none. */
struct inputs_part {
    struct part part;
    struct input inputs[];
};

#define FOR_EACH_INPUT(name, of_part)                                                              \
    for (struct input *name = (of_part)->inputs;                                                   \
         (name) != (of_part)->inputs + (of_part)->part.count; (name)++)

/* Whether nobody can send it. */
static inline bool input_is_needy(const struct input *input)
{
    return input->local || input->data->temporary;
}

static inline bool input_is_missing(const struct input *input)
{
    return input_is_needy(input) && input->data->present_count == 0;
}

/* Gives a task that has no inputs those of the part, of which `data` and `local` are set. */
void lsched__inputs_attach(struct task *task, struct inputs_part *part);

/* Takes away its inputs, if it has any. It has no active attempt. */
void lsched__inputs_drop(struct books *books, struct task *task);

/* The bytes of its inputs that a worker lacks, or with NULL of them all; at most MOST_CHARGED. */
int64_t lsched__inputs_lacking(const struct books *books, const struct task *task,
                               const struct worker *worker);

/* What the task needs on one worker: its request, and disk for the inputs that are not there. */
static inline void task_claim_on(const struct books *books, const struct task *task,
                                 const struct worker *worker, struct claim *claim)
{
    task_claim(task, claim);
    if (task_has(task, PART_INPUTS))
        amounts_set(&claim->amounts, DISK,
                    claim->amounts.of[DISK] + lsched__inputs_lacking(books, task, worker));
}

/* Counts an attempt among the users of its inputs' replicas, making those that are missing. False
 * if memory ran out, and nothing changed. */
bool lsched__inputs_reserve(struct books *books, const struct task *task, struct worker *worker);

/* Points the inputs to those replicas, once that attempt begins. */
void lsched__inputs_use(struct books *books, struct task *task, struct worker *worker);

/* The reverse of both. Replicas that were on their way for it alone are dropped. */
void lsched__inputs_unuse(struct books *books, struct task *task);

#endif
