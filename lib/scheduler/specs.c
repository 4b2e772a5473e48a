/* Calls that read back what was set. The lists in a spec are copied to one buffer in the handle:
 * arrays first, for their alignment, and then text. */
#include "model/inputs.h"
#include "model/request.h"
#include "scheduler/handle.h"

struct spec_writer {
    uint64_t *words;
    char *text;
};

_Static_assert(sizeof(char *) <= sizeof(uint64_t), "a word has room for a pointer");

static bool open_writer(lsched *s, struct spec_writer *writer, size_t words, size_t text_bytes)
{
    if (!lsched__grow(&s->books.allocator, &s->spec_buffer, &s->spec_capacity,
                      words + text_bytes / sizeof(uint64_t) + 1, sizeof(uint64_t)))
        return false;
    *writer = (struct spec_writer){s->spec_buffer, (char *)(s->spec_buffer + words)};
    return true;
}

static const char *put_text(struct spec_writer *writer, const char *text)
{
    size_t size = strlen(text) + 1;

    writer->text += size;
    return memcpy(writer->text - size, text, size);
}

static const char *const *put_labels(struct spec_writer *writer, const struct labels *labels,
                                     size_t *count)
{
    const char **list = (const char **)writer->words;

    FOR_EACH_LABEL (label, labels)
        list[(*count)++] = put_text(writer, label);
    writer->words += *count;
    return *count > 0 ? list : NULL;
}

/* Ends a list of ids that began at `first`. */
static const uint64_t *end_ids(const struct spec_writer *writer, const uint64_t *first,
                               size_t *count)
{
    *count = (size_t)(writer->words - first);
    return *count > 0 ? first : NULL;
}

static const uint64_t *put_inputs(struct spec_writer *writer, const struct task *task, bool local,
                                  size_t *count)
{
    const struct inputs_part *part = task_part(task, PART_INPUTS);
    const uint64_t *first = writer->words;

    for (size_t i = 0; part != NULL && i < part->part.count; i++) {
        if (part->inputs[i].local == local)
            *writer->words++ = part->inputs[i].data->link.id;
    }
    return end_ids(writer, first, count);
}

static void put_lists(struct spec_writer *writer, const struct task *task, lsched_task_spec *spec)
{
    const struct preferred_part *preferred = task_part(task, PART_PREFERRED);
    const struct links_part *links = task_part(task, PART_LINKS);
    const uint64_t *first = writer->words;

    for (size_t i = 0; preferred != NULL && i < preferred->part.count; i++)
        *writer->words++ = preferred->workers[i];
    spec->preferred = end_ids(writer, first, &spec->preferred_count);

    first = writer->words;
    for (size_t i = 0; links != NULL && i < links->part.count; i++) {
        if (links->dependencies[i].on != 0)
            *writer->words++ = links->dependencies[i].on;
    }
    spec->dependencies = end_ids(writer, first, &spec->dependency_count);

    spec->inputs = put_inputs(writer, task, false, &spec->input_count);
    spec->local_inputs = put_inputs(writer, task, true, &spec->local_input_count);
    spec->labels = put_labels(writer, &task->class->selector->all, &spec->label_count);
    spec->any_labels = put_labels(writer, &task->class->selector->any, &spec->any_label_count);
}

static void put_names(struct spec_writer *writer, const struct task *task, lsched_task_spec *spec)
{
    const struct task_class *class = task->class;

    if (task->chose_qos)
        spec->qos = put_text(writer, class->qos->name);
    if (class->account->parent != NULL)
        spec->account = put_text(writer, class->account->name);
    if (class->selector->pool != NULL)
        spec->slot = put_text(writer, class->selector->pool->name);
    if (task_category(task) != NULL)
        spec->category = put_text(writer, task_category(task)->name);
}

static lsched_task_spec describe_values(const struct books *books, const struct task *task)
{
    const struct terms_part *terms = task_part(task, PART_TERMS);
    struct sizing sizing;

    lsched__task_sizing(task, &sizing);

    lsched_task_spec spec = {
        .flags = task_flags(task) |
                 (task->failure_retries == 0 ? LSCHED_TASK_FLAG_NO_FAILURE_RETRIES : 0) |
                 (task->loss_retries == 0 ? LSCHED_TASK_FLAG_NO_LOSS_RETRIES : 0),
        .id = task->link.id,
        .priority = task_priority(task),
        .time_limit_ns = task->time_limit,
        .not_before_ns = task->attempt == NULL ? task_timer(books, task) : 0,
        .failure_retries = task->failure_retries,
        .loss_retries = task->loss_retries,
        .worker = task->class->selector->worker_id,
        .not_after_ns = terms != NULL ? terms->not_after : 0,
        .min_worker_life_ns = task_min_worker_life(task),
        .min_millicores = sizing.floors[CORES],
        .min_memory_bytes = sizing.floors[MEMORY],
        .min_disk_bytes = sizing.floors[DISK]};
    lsched__amounts_write(&spec.request, sizing.own.of, sizing.own.stated);
    return spec;
}

lsched_status lsched_task_get_spec(lsched *s, uint64_t id, lsched_task_spec *spec)
{
    const size_t names = 4;
    size_t words = 2 * (size_t)LSCHED_MAX_LABELS;
    struct spec_writer writer;
    struct task *task;

    LSCHED_TRY(need_task(s, id, &task));
    LSCHED_TRY(lsched__check_output(spec, "lsched_task_spec", &s->error));
    if (state_has_ended(task->state))
        return REFUSE(s, LSCHED_E_STATE, "task %" PRIu64 " is %s, so its spec is no longer kept",
                      id, lsched_state_name(task->state));

    const struct selector *selector = task->class->selector;
    for (const struct part *part = task->parts; part != NULL; part = part->next)
        words += part->count;
    if (!open_writer(s, &writer, words,
                     selector->all.bytes + selector->any.bytes + names * LSCHED_NAME_SIZE))
        return refuse_no_memory(s, id);

    lsched_task_spec ours = describe_values(&s->books, task);
    put_lists(&writer, task, &ours);
    put_names(&writer, task, &ours);
    lsched__write_struct(spec, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_worker_get_spec(lsched *s, uint64_t id, lsched_worker_spec *spec)
{
    struct spec_writer writer;
    struct worker *worker;

    LSCHED_TRY(need_worker(s, id, &worker));
    LSCHED_TRY(lsched__check_output(spec, "lsched_worker_spec", &s->error));
    if (!open_writer(s, &writer, LSCHED_MAX_LABELS, worker->labels.bytes))
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to describe worker %" PRIu64, id);

    lsched_worker_spec ours = {
        .flags = worker_flags(worker),
        .id = id,
        .end_ns = worker->end_ns != LSCHED_NEVER ? worker->end_ns : 0,
        .max_unretrieved = worker->max_unretrieved != UINT64_MAX ? worker->max_unretrieved : 0};
    ours.labels = put_labels(&writer, &worker->labels, &ours.label_count);
    lsched__amounts_write(&ours.total, worker->total.of, worker->total.stated);
    lsched__amounts_write(&ours.outside, worker->outside.of, worker->outside.stated);
    lsched__amounts_write(&ours.max_request, worker->max_request.of, worker->max_request.stated);
    lsched__write_struct(spec, &ours, sizeof ours);
    return LSCHED_OK;
}
