/* Recounts the records that only some tasks and workers have. */
#include "model/audit.h"

#include "model/attempt.h"
#include "model/decline.h"
#include "model/inputs.h"
#include "model/request.h"

#include <inttypes.h>

/* What the records add up to. */
struct recount {
    size_t alarms, expiring, arriving, declines, inputs, in_categories;
    u128 replica_bytes;
};

static bool count_alarm(const struct books *books, const struct alarm *alarm,
                        struct recount *recount)
{
    recount->alarms += alarm->slot != 0;
    return alarm->slot == 0 || (books->alarms.entries[alarm->slot - 1].slot == &alarm->slot &&
                                alarm_time(books, alarm) > books->now);
}

static bool waits_for_the_right_tasks(const struct books *books, const struct links_part *links)
{
    size_t unmet = 0;

    for (size_t i = 0; i < links->part.count; i++) {
        const struct task *other = task_find(books, links->dependencies[i].on);

        if (links->dependencies[i].on != 0 && (other == NULL || other->class == NULL))
            return false;
        unmet += other != NULL;
    }
    return unmet == links->part.waiting;
}

static bool waits_for_the_right_data(const struct task *task, struct inputs_part *inputs)
{
    size_t missing = 0;

    FOR_EACH_INPUT (input, inputs) {
        const struct replica *replica = input->replica;

        if (replica != NULL &&
            (task->attempt == NULL || !task->attempt->active ||
             replica->worker != task->attempt->worker || replica->data != input->data))
            return false;
        missing += input_is_missing(input);
    }
    return missing == inputs->part.waiting;
}

static bool has_the_right_size(const struct task *task)
{
    struct amounts expected, request;
    struct sizing sizing;

    lsched__task_sizing(task, &sizing);
    lsched__sizing_resolve(&sizing, &expected);
    task_request(task, &request);
    return memcmp(&expected, &request, sizeof request) == 0;
}

static lsched_status check_parts(const struct books *books, const struct task *task,
                                 struct recount *recount, lsched_error *error)
{
    const struct links_part *links = task_part(task, PART_LINKS);
    const struct terms_part *terms = task_part(task, PART_TERMS);
    struct inputs_part *inputs = task_part(task, PART_INPUTS);
    uint64_t id = task->link.id;

    AUDIT(links == NULL || waits_for_the_right_tasks(books, links),
          "the dependencies of task %" PRIu64 " are wrong", id);
    AUDIT(inputs == NULL || waits_for_the_right_data(task, inputs),
          "the inputs of task %" PRIu64 " are wrong", id);
    AUDIT(task->class == NULL || has_the_right_size(task), "task %" PRIu64 " has the wrong size",
          id);
    AUDIT((terms == NULL || count_alarm(books, &terms->expiry, recount)) &&
              (task->attempt == NULL || count_alarm(books, &task->attempt->min_run_time, recount)),
          "an alarm of task %" PRIu64 " is out of place", id);
    AUDIT(terms == NULL || terms->not_after == 0 || task->state != LSCHED_TASK_QUEUED ||
              terms->expiry.slot != 0,
          "task %" PRIu64 " is queued past its time", id);
    recount->expiring += terms != NULL && terms->not_after != 0;
    recount->inputs += inputs != NULL ? inputs->part.count : 0;
    recount->in_categories += task_category(task) != NULL;
    return LSCHED_OK;
}

static bool data_adds_up(const struct data *data)
{
    size_t replicas = 0, present = 0, users = 0, readers = 0, needy = 0, parked = 0;

    LIST_FOR_EACH (struct replica, replica, &data->replicas, of_data) {
        replicas++;
        present += !replica->arriving;
        users += replica->users;
        if (replica->arriving && replica->users == 0)
            return false;
    }
    LIST_FOR_EACH (struct input, input, &data->readers, link) {
        readers++;
        needy += input_is_needy(input);
        parked += input->task->parked;
        users -= input->replica != NULL;
    }
    return replicas == data->replica_count && present == data->present_count && users == 0 &&
           readers == data->reader_count && needy == data->needy_readers &&
           parked == data->parked_readers && !(data->wanted && present > 0);
}

static bool slots_add_up(const struct slots *slots)
{
    int64_t used = 0;

    LIST_FOR_EACH (struct attempt, attempt, &slots->worker->attempts, on_worker)
        used += attempt->slots == slots;
    return used == slots->used;
}

static lsched_status check_records_on(const struct books *books, const struct worker *worker,
                                      struct recount *recount, lsched_error *error)
{
    uint64_t id = worker->link.id;
    int64_t bytes = 0;

    LIST_FOR_EACH (struct replica, replica, &worker->replicas, of_worker) {
        bytes += replica->data->bytes;
        recount->arriving += replica->arriving;
    }
    AUDIT(bytes == worker->replica_bytes, "the replicas on worker %" PRIu64 " are charged wrongly",
          id);
    recount->replica_bytes += widen(bytes);

    LIST_FOR_EACH (struct slots, slots, &worker->slots, of_worker)
        AUDIT(slots_add_up(slots), "the slots of worker %" PRIu64 " are counted wrongly", id);
    LIST_FOR_EACH (struct pause, pause, &worker->pauses, link)
        AUDIT(count_alarm(books, &pause->end, recount),
              "a pause of worker %" PRIu64 " is out of place", id);
    LIST_FOR_EACH (struct decline, decline, &worker->declines, of_worker)
        recount->declines += decline->task->class != NULL;
    LIST_FOR_EACH (struct decline, decline, &worker->timed_declines, of_worker)
        recount->declines += decline->task->class != NULL && decline->end.slot != 0 &&
                             count_alarm(books, &decline->end, recount);
    return LSCHED_OK;
}

lsched_status lsched__audit_parts(struct books *books, lsched_error *error)
{
    struct recount recount = {0};

    for (const struct task *task = NULL; (task = task_next(books, task)) != NULL;)
        LSCHED_TRY(check_parts(books, task, &recount, error));
    for (const struct id_link *link = NULL;
         (link = lsched__ids_next(&books->data, link)) != NULL;) {
        AUDIT(data_adds_up((const struct data *)link), "the counts of data %" PRIu64 " are wrong",
              link->id);
        recount.inputs -= ((const struct data *)link)->reader_count;
    }
    for (const struct category *c = books->categories; c != NULL; c = c->hh.next)
        recount.in_categories -= c->task_count;
    LIST_FOR_EACH (struct worker, worker, &books->workers_by_age, by_age)
        LSCHED_TRY(check_records_on(books, worker, &recount, error));

    AUDIT(recount.inputs == 0 && recount.arriving == books->arriving_replicas &&
              recount.replica_bytes == books->replica_bytes,
          "the sums over the data are wrong");
    AUDIT(recount.in_categories == 0, "the counts of the categories' tasks are wrong");
    AUDIT(recount.alarms == books->alarms.count && recount.expiring == books->expiring_tasks &&
              recount.declines == books->declines.count,
          "the counts of alarms and vetoes are wrong");
    return LSCHED_OK;
}
