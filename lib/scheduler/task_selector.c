#include "scheduler/task_selector.h"

static lsched_status check_inputs(lsched *s, const uint64_t *ids, size_t count, size_t most,
                                  const char *field)
{
    struct data *data;

    LSCHED_TRY(need_array(s, ids, count, field));
    if (count > most)
        return REFUSE(s, LSCHED_E_INVALID, "%zu %s are too many; the most is %zu", count, field,
                      most);
    for (size_t i = 0; i < count; i++)
        LSCHED_TRY(need_data(s, ids[i], &data));
    return LSCHED_OK;
}

static void add_inputs(lsched *s, struct inputs_part *part, const uint64_t *ids, size_t count,
                       bool local)
{
    for (size_t i = 0; i < count; i++) {
        struct data *data = data_find(&s->books, ids[i]);

        if (data->mark != s->policy.visit)
            part->inputs[part->part.count++] = (struct input){.data = data, .local = local};
        data->mark = s->policy.visit;
    }
}

lsched_status lsched__read_inputs(lsched *s, const lsched_task_spec *spec, uint64_t task_id,
                                  struct inputs_part **inputs)
{
    LSCHED_TRY(check_inputs(s, spec->inputs, spec->input_count, LSCHED_MAX_INPUTS, "inputs"));
    LSCHED_TRY(check_inputs(s, spec->local_inputs, spec->local_input_count, LSCHED_MAX_LOCAL_INPUTS,
                            "local inputs"));

    size_t count = spec->input_count + spec->local_input_count;
    *inputs = lsched__part_create(&s->books, PART_INPUTS,
                                  sizeof **inputs + count * sizeof(struct input), 0);
    if (*inputs == NULL)
        return refuse_no_memory(s, task_id);
    s->policy.visit++;
    add_inputs(s, *inputs, spec->local_inputs, spec->local_input_count, true);
    add_inputs(s, *inputs, spec->inputs, spec->input_count, false);
    return LSCHED_OK;
}

static void list_labels(struct label_list *list, const struct labels *labels)
{
    list->count = 0;
    list->bytes = labels->bytes;
    FOR_EACH_LABEL (label, labels)
        list->sorted[list->count++] = label;
}

lsched_status lsched__read_selector(lsched *s, const lsched_task_spec *spec, uint32_t fields,
                                    const struct inputs_part *inputs, const struct selector *before,
                                    struct selector **selector)
{
    uint64_t local_inputs[LSCHED_MAX_LOCAL_INPUTS];
    struct label_list all, any;
    struct selection selection = {before->worker_id,
                                  before->pool != NULL ? before->pool->name : NULL,
                                  before->local_inputs,
                                  before->local_input_count,
                                  &all,
                                  &any};

    if ((fields & LSCHED_TASK_SET_WORKERS) != 0) {
        selection.worker_id = spec->worker;
        LSCHED_TRY(lsched__labels_check(&all, spec->labels, spec->label_count, &s->error));
        LSCHED_TRY(lsched__labels_check(&any, spec->any_labels, spec->any_label_count, &s->error));
    } else {
        list_labels(&all, &before->all);
        list_labels(&any, &before->any);
    }
    if ((fields & LSCHED_TASK_SET_SLOT) != 0 && (selection.pool = spec->slot) != NULL)
        LSCHED_TRY(lsched__check_name(spec->slot, "name of the pool", &s->error));
    if ((fields & LSCHED_TASK_SET_INPUTS) != 0) {
        size_t count = 0;

        for (; inputs != NULL && count < inputs->part.count && inputs->inputs[count].local; count++)
            local_inputs[count] = inputs->inputs[count].data->link.id;
        selection.local_inputs = local_inputs;
        selection.local_input_count = count;
    }
    *selector = lsched__selector_get(&s->books, &selection);
    return LSCHED_OK;
}
