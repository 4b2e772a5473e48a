#include "scheduler/replicas.h"

#include "policy/changes.h"
#include "policy/filing.h"
#include "scheduler/events.h"

static struct part *inputs_of(const struct input *input)
{
    return task_part(input->task, PART_INPUTS);
}

void lsched__replica_is_there(lsched *s, struct replica *replica)
{
    struct data *data = replica->data;

    lsched__replica_arrive(&s->books, replica);
    lsched__worker_readmit(&s->policy, replica->worker, ANCHOR_DATA, data->link.id);
    if (data->present_count > 1 || data->needy_readers == 0)
        return;
    LIST_FOR_EACH (struct input, input, &data->readers, link) {
        if (input_is_needy(input) && --inputs_of(input)->waiting == 0)
            lsched__file_task(&s->policy, input->task);
    }
}

void lsched__inputs_are_there(lsched *s, const struct task *task)
{
    struct inputs_part *inputs = task_part(task, PART_INPUTS);

    FOR_EACH_INPUT (input, inputs) {
        if (input->replica != NULL && input->replica->arriving)
            lsched__replica_is_there(s, input->replica);
    }
}

static bool wants_its_inputs(const struct task *task)
{
    return task->state == LSCHED_TASK_QUEUED && !task_waits_for(task, PART_LINKS);
}

static void raise_want(lsched *s, struct data *data, const struct task *reader)
{
    data->wanted = true;
    lsched__event_raise(s, (lsched_event){.kind = LSCHED_EVENT_DATA_WANTED,
                                          .task = reader->link.id,
                                          .data = data->link.id});
}

void lsched__want_inputs(lsched *s, const struct task *task)
{
    struct inputs_part *inputs = task_part(task, PART_INPUTS);

    if (!task_waits_for(task, PART_INPUTS) || !wants_its_inputs(task))
        return;
    FOR_EACH_INPUT (input, inputs) {
        if (input_is_missing(input) && !input->data->wanted)
            raise_want(s, input->data, task);
    }
}

static void block_readers(lsched *s, struct data *data)
{
    const struct task *oldest = NULL;

    LIST_FOR_EACH (struct input, input, &data->readers, link) {
        struct task *task = input->task;

        if (!input_is_needy(input))
            continue;
        if (task->state == LSCHED_TASK_QUEUED)
            lsched__task_withdraw(&s->policy, task);
        inputs_of(input)->waiting++;
        if (wants_its_inputs(task) && (oldest == NULL || task_age(task) < task_age(oldest)))
            oldest = task;
    }
    if (oldest != NULL)
        raise_want(s, data, oldest);
}

static void take_from_users(struct replica *replica)
{
    LIST_FOR_EACH (struct attempt, attempt, &replica->worker->attempts, on_worker) {
        struct inputs_part *inputs = task_part(attempt->task, PART_INPUTS);

        if (inputs == NULL)
            continue;
        FOR_EACH_INPUT (input, inputs) {
            if (input->replica == replica) {
                input->replica = NULL;
                replica->users--;
            }
        }
    }
}

void lsched__replica_is_gone(lsched *s, struct replica *replica)
{
    struct data *data = replica->data;
    struct worker *worker = replica->worker;
    bool was_there = !replica->arriving;

    if (replica->users > 0)
        take_from_users(replica);
    lsched__replica_destroy(&s->books, replica);
    if (!was_there)
        return;
    lsched__worker_readmit(&s->policy, worker, ANCHOR_DATA, data->link.id);
    if (data->present_count == 0 && data->needy_readers > 0)
        block_readers(s, data);
}
