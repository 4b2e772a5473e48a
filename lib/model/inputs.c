#include "model/inputs.h"

void lsched__inputs_attach(struct task *task, struct inputs_part *part)
{
    lsched__task_attach(task, &part->part);
    FOR_EACH_INPUT (input, part) {
        input->task = task;
        list_append(&input->data->readers, &input->link);
        input->data->reader_count++;
        input->data->needy_readers += input_is_needy(input);
        part->part.waiting += input_is_missing(input);
    }
}

void lsched__inputs_drop(struct books *books, struct task *task)
{
    struct inputs_part *part = task_part(task, PART_INPUTS);

    if (part == NULL)
        return;
    FOR_EACH_INPUT (input, part) {
        struct data *data = input->data;

        ASSERT(input->replica == NULL);
        list_remove(&input->link);
        data->reader_count--;
        data->needy_readers -= input_is_needy(input);
        data->wanted &= data->needy_readers > 0;
    }
    lsched__task_drop_part(books, task, PART_INPUTS);
}

int64_t lsched__inputs_lacking(const struct books *books, const struct task *task,
                               const struct worker *worker)
{
    struct inputs_part *part = task_part(task, PART_INPUTS);
    int64_t bytes = 0;

    if (part == NULL)
        return 0;
    FOR_EACH_INPUT (input, part) {
        if (worker == NULL || replica_find(books, input->data, worker) == NULL)
            bytes = min64(bytes + input->data->bytes, MOST_CHARGED);
    }
    return bytes;
}

static void let_go_of(struct books *books, struct replica *replica)
{
    if (replica != NULL && --replica->users == 0 && replica->arriving)
        lsched__replica_destroy(books, replica);
}

bool lsched__inputs_reserve(struct books *books, const struct task *task, struct worker *worker)
{
    struct inputs_part *part = task_part(task, PART_INPUTS);

    FOR_EACH_INPUT (input, part) {
        struct replica *replica = replica_find(books, input->data, worker);

        if (replica == NULL &&
            (replica = lsched__replica_create(books, input->data, worker)) == NULL) {
            while (input-- != part->inputs)
                let_go_of(books, replica_find(books, input->data, worker));
            return false;
        }
        replica->users++;
    }
    return true;
}

void lsched__inputs_use(struct books *books, struct task *task, struct worker *worker)
{
    struct inputs_part *part = task_part(task, PART_INPUTS);

    FOR_EACH_INPUT (input, part) {
        input->replica = replica_find(books, input->data, worker);
        list_move_to_end(&worker->replicas, &input->replica->of_worker);
    }
}

void lsched__inputs_unuse(struct books *books, struct task *task)
{
    struct inputs_part *part = task_part(task, PART_INPUTS);

    FOR_EACH_INPUT (input, part) {
        let_go_of(books, input->replica);
        input->replica = NULL;
    }
}
