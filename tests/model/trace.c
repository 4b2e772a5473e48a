/* Writes a history as C statements, which can be pasted into a test and cut down there. They use
 * `lsched *s` and `lsched_assignment a`. */
#include "model/world.h"

#include <stdarg.h>

#define NUMBER(from, field) put_number(out, #field, (int64_t)(from)->field)
#define TEXT(from, field) put_text(out, #field, (from)->field)
#define AMOUNTS(from, field) put_amounts(out, #field, &(from)->field)
#define LIMIT(from, field) put_limit(out, #field, &(from)->field)

static void open_struct(FILE *out, const char *type)
{
    fprintf(out, "(%s){.size = sizeof(%s)", type, type);
}

static void put_number(FILE *out, const char *field, int64_t value)
{
    if (value == INT64_MIN)
        fprintf(out, ", .%s = INT64_MIN", field);
    else if (value != 0)
        fprintf(out, ", .%s = %" PRId64, field, value);
}

static void put_text(FILE *out, const char *field, const char *text)
{
    if (text != NULL)
        fprintf(out, ", .%s = \"%s\"", field, text);
}

static void put_amounts(FILE *out, const char *field, const lsched_resources *resources)
{
    static const char *const names[] = {"millicores", "memory_bytes", "disk_bytes", "milligpus"};
    char path[64];

    for (uint32_t r = 0; r < RESOURCES; r++) {
        if (r < LSCHED_RESOURCE_NAMED)
            snprintf(path, sizeof path, "%s.%s", field, names[r]);
        else
            snprintf(path, sizeof path, "%s.named[%" PRIu32 "]", field, r - LSCHED_RESOURCE_NAMED);
        put_number(out, path, lsched_resources_get(resources, r));
    }
    snprintf(path, sizeof path, "%s.stated", field);
    put_number(out, path, (int64_t)resources->stated);
}

static void put_limit(FILE *out, const char *field, const lsched_limit *limit)
{
    fprintf(out, ", .%s = {.flags = %" PRIu64, field, limit->flags);
    NUMBER(limit, max_running);
    NUMBER(limit, max_queued);
    AMOUNTS(limit, resources);
    fputc('}', out);
}

static void put_array(FILE *out, const char *type, const int64_t *values, size_t count)
{
    if (values == NULL || count == 0) {
        fputs("NULL", out);
        return;
    }
    fprintf(out, "(%s[]){", type);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%" PRId64 "%s", values[i], i + 1 < count ? ", " : "}");
}

static void put_ids(FILE *out, const char *field, const char *count_field, const uint64_t *ids,
                    size_t count)
{
    if (count == 0)
        return;
    fprintf(out, ", .%s = %zu, .%s = ", count_field, count, field);
    put_array(out, "uint64_t", (const int64_t *)ids, count);
}

static void put_labels(FILE *out, const char *singular, const char *const *labels, size_t count)
{
    if (count == 0)
        return;
    fprintf(out, ", .%s_count = %zu, .%ss = (const char *[]){", singular, count, singular);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "\"%s\"%s", labels[i], i + 1 < count ? ", " : "}");
}

static void put_task(FILE *out, const lsched_task_spec *spec)
{
    open_struct(out, "lsched_task_spec");
    NUMBER(spec, id);
    NUMBER(spec, flags);
    AMOUNTS(spec, request);
    NUMBER(spec, priority);
    NUMBER(spec, time_limit_ns);
    NUMBER(spec, not_before_ns);
    TEXT(spec, qos);
    TEXT(spec, account);
    NUMBER(spec, failure_retries);
    NUMBER(spec, loss_retries);
    NUMBER(spec, worker);
    put_labels(out, "label", spec->labels, spec->label_count);
    put_labels(out, "any_label", spec->any_labels, spec->any_label_count);
    put_ids(out, "preferred", "preferred_count", spec->preferred, spec->preferred_count);
    put_ids(out, "dependencies", "dependency_count", spec->dependencies, spec->dependency_count);
    put_ids(out, "inputs", "input_count", spec->inputs, spec->input_count);
    put_ids(out, "local_inputs", "local_input_count", spec->local_inputs, spec->local_input_count);
    TEXT(spec, slot);
    TEXT(spec, category);
    NUMBER(spec, not_after_ns);
    NUMBER(spec, min_worker_life_ns);
    NUMBER(spec, min_millicores);
    NUMBER(spec, min_memory_bytes);
    NUMBER(spec, min_disk_bytes);
}

static void put_worker(FILE *out, const lsched_worker_spec *spec)
{
    open_struct(out, "lsched_worker_spec");
    NUMBER(spec, id);
    NUMBER(spec, flags);
    AMOUNTS(spec, total);
    AMOUNTS(spec, outside);
    NUMBER(spec, end_ns);
    NUMBER(spec, max_unretrieved);
    AMOUNTS(spec, max_request);
    put_labels(out, "label", spec->labels, spec->label_count);
}

static void put_qos(FILE *out, const lsched_qos_spec *spec)
{
    open_struct(out, "lsched_qos_spec");
    TEXT(spec, name);
    NUMBER(spec, flags);
    NUMBER(spec, priority);
    NUMBER(spec, usage_factor_milli);
    LIMIT(spec, limit);
    LIMIT(spec, per_account);
    AMOUNTS(spec, max_request);
    AMOUNTS(spec, min_request);
    NUMBER(spec, max_time_limit_ns);
    NUMBER(spec, min_run_time_ns);
}

static void put_account(FILE *out, const lsched_account_spec *spec)
{
    open_struct(out, "lsched_account_spec");
    TEXT(spec, name);
    TEXT(spec, parent);
    NUMBER(spec, shares);
    LIMIT(spec, limit);
}

static void put_requeue(FILE *out, const lsched_requeue *how)
{
    open_struct(out, "lsched_requeue");
    NUMBER(how, flags);
    NUMBER(how, cause);
    NUMBER(how, delay_ns);
    NUMBER(how, time_limit_ns);
    AMOUNTS(how, request);
}

static void put_usage(FILE *out, const lsched_usage *usage)
{
    open_struct(out, "lsched_usage");
    NUMBER(usage, used[0].low);
    NUMBER(usage, used[0].high);
    NUMBER(usage, billed.low);
    NUMBER(usage, billed.high);
    NUMBER(usage, own_billed.low);
    NUMBER(usage, own_billed.high);
}

static void put_data(FILE *out, const lsched_data_spec *spec)
{
    open_struct(out, "lsched_data_spec");
    NUMBER(spec, id);
    NUMBER(spec, flags);
    NUMBER(spec, bytes);
}

static void put_category(FILE *out, const lsched_category_spec *spec)
{
    open_struct(out, "lsched_category_spec");
    TEXT(spec, name);
    NUMBER(spec, flags);
    AMOUNTS(spec, request);
    NUMBER(spec, peak_memory_bytes);
}

static void put_assignment(FILE *out, const lsched_assignment *attempt)
{
    open_struct(out, "lsched_assignment");
    NUMBER(attempt, task);
    NUMBER(attempt, worker);
    NUMBER(attempt, token);
    NUMBER(attempt, attempt);
    NUMBER(attempt, gpu_devices);
    NUMBER(attempt, time_limit_ns);
    AMOUNTS(attempt, grant);
}

/* The amounts go inside a requeue, which gives their names something to follow. */
static void put_resources(FILE *out, const lsched_resources *resources)
{
    open_struct(out, "lsched_requeue");
    put_amounts(out, "request", resources);
}

static void put_pointer(FILE *out, char kind, const void *pointer)
{
    if (pointer == NULL) {
        fputs("NULL", out);
        return;
    }
    if (kind == 's') {
        fprintf(out, "\"%s\"", (const char *)pointer);
        return;
    }
    if (kind == 'a') {
        fputs("&a", out);
        return;
    }
    fputc('&', out);
    if (kind == 'T')
        put_task(out, pointer);
    else if (kind == 'W')
        put_worker(out, pointer);
    else if (kind == 'Q')
        put_qos(out, pointer);
    else if (kind == 'A')
        put_account(out, pointer);
    else if (kind == 'R')
        put_requeue(out, pointer);
    else if (kind == 'D')
        put_data(out, pointer);
    else if (kind == 'C')
        put_category(out, pointer);
    else if (kind == 'G')
        put_assignment(out, pointer);
    else if (kind == 'r')
        put_resources(out, pointer);
    else
        put_usage(out, pointer);
    fputs(kind == 'r' ? "}.request" : "}", out);
}

static void put_task_batch(FILE *out, va_list *arguments)
{
    const lsched_task_spec *specs = va_arg(*arguments, const lsched_task_spec *);
    size_t element_size = va_arg(*arguments, size_t);
    size_t count = va_arg(*arguments, size_t);

    fputs(count == 0 ? "NULL" : "(lsched_task_spec[]){", out);
    for (size_t i = 0; i < count; i++) {
        fputs("\n    ", out);
        put_task(out, &specs[i]);
        fputs(i + 1 < count ? "}," : "}}", out);
    }
    fprintf(out, ", %zu, %zu", element_size, count);
}

static void put_arrays(FILE *out, size_t array_count, va_list *arguments)
{
    const int64_t *arrays[3];

    for (size_t i = 0; i < array_count; i++)
        arrays[i] = va_arg(*arguments, const void *);

    size_t count = va_arg(*arguments, size_t);
    for (size_t i = 0; i < array_count; i++) {
        put_array(out, i < 2 ? "uint64_t" : "int64_t", arrays[i], count);
        fputs(", ", out);
    }
    fprintf(out, "%zu", count);
}

/* `signature` has a letter for each argument: `u` uint64_t, `i` int64_t, `x` uint32_t, `s` a
 * string, `0` NULL, `r` resources, `a` an assignment to fill, `G` a given one, or the initial of a
 * struct. `B`, `F` and `L` stand for all the arguments of submit_many, finished_many and
 * retrieved_many. */
void trace_call(const struct world *w, const char *call, const char *signature, ...)
{
    FILE *out = w->trace;
    va_list arguments;

    if (out == NULL)
        return;
    va_start(arguments, signature);
    fprintf(out, "lsched_%s(s", call);
    for (const char *kind = signature; *kind != '\0'; kind++) {
        fputs(", ", out);
        if (*kind == 'u')
            fprintf(out, "%" PRIu64, va_arg(arguments, uint64_t));
        else if (*kind == 'i')
            fprintf(out, "%" PRId64, va_arg(arguments, int64_t));
        else if (*kind == 'x')
            fprintf(out, "%#" PRIx32, va_arg(arguments, uint32_t));
        else if (*kind == 'B')
            put_task_batch(out, &arguments);
        else if (*kind == 'F' || *kind == 'L')
            put_arrays(out, *kind == 'F' ? 3 : 2, &arguments);
        else
            put_pointer(out, *kind, va_arg(arguments, const void *));
    }
    va_end(arguments);
    fputs(");\n", out);
    fflush(out);
}

void trace_create(const struct world *w, const lsched_options *options)
{
    FILE *out = w->trace;

    if (out == NULL)
        return;
    fputs("lsched_create(&", out);
    open_struct(out, "lsched_options");
    NUMBER(options, flags);
    NUMBER(options, order);
    NUMBER(options, placement);
    NUMBER(options, now_ns);
    NUMBER(options, reserve_after_ns);
    NUMBER(options, half_life_ns);
    fputs("}, &s, NULL);\n", out);
}

void trace_next(const struct world *w, const struct task *assigned)
{
    if (w->trace == NULL)
        return;
    if (assigned == NULL)
        fputs("lsched_next(s, &a); /* nothing */\n", w->trace);
    else
        fprintf(w->trace, "lsched_next(s, &a); /* task %" PRIu64 " on worker %" PRIu64 " */\n",
                assigned->id, assigned->worker->id);
    fflush(w->trace);
}
