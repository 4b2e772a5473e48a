#include "backend/sbatch/options.h"

#include "backend/sbatch/gres.h"
#include "base/error.h"
#include "base/wide.h"

#include <libsched/units.h>

#include <inttypes.h>
#include <string.h>

/* Options of one family say the same thing in different ways. */
enum family {
    FAMILY_NONE,
    FAMILY_CORES,
    FAMILY_MEMORY,
    FAMILY_GPUS,
    FAMILY_REQUEUE
};

const struct sbatch_option *lsched__options_find(const struct sbatch_options *options,
                                                 enum option_id id)
{
    for (size_t i = 0; i < options->count; i++) {
        if (options->items[i].id == id)
            return &options->items[i];
    }
    return NULL;
}

const char *lsched__options_text(const struct sbatch_options *options, enum option_id id)
{
    const struct sbatch_option *option = lsched__options_find(options, id);

    return option != NULL ? option->value : NULL;
}

int64_t lsched__options_number(const struct sbatch_options *options, enum option_id id,
                               int64_t otherwise)
{
    const struct sbatch_option *option = lsched__options_find(options, id);

    return option != NULL ? option->number : otherwise;
}

static enum family family_of(const struct sbatch_option *option)
{
    if (option->id == OPTION_CPUS_PER_TASK || option->id == OPTION_CPUS_PER_GPU)
        return FAMILY_CORES;
    if (option->type == VALUE_SIZE && option->id != OPTION_TMP)
        return FAMILY_MEMORY;
    if (option->type == VALUE_GPUS || (option->type == VALUE_GRES && option->number > 0))
        return FAMILY_GPUS;
    return option->id == OPTION_REQUEUE || option->id == OPTION_NO_REQUEUE ? FAMILY_REQUEUE
                                                                           : FAMILY_NONE;
}

static void remove_rivals(struct sbatch_options *options, const struct sbatch_option *option)
{
    enum family family = family_of(option);
    size_t kept = 0;

    for (size_t i = 0; i < options->count; i++) {
        const struct sbatch_option *item = &options->items[i];
        if (strcmp(item->name, option->name) != 0 &&
            (family == FAMILY_NONE || family != family_of(item)))
            options->items[kept++] = *item;
    }
    options->count = kept;
}

static lsched_status override(struct sbatch_options *options, const struct sbatch_option *items,
                              size_t count, lsched_error *error)
{
    for (size_t i = 0; i < count; i++)
        remove_rivals(options, &items[i]);
    if (options->count + count > LSCHED_SBATCH_MAX_OPTIONS)
        return lsched__fail(error, LSCHED_E_INVALID, "the job has more than %d options in all",
                            LSCHED_SBATCH_MAX_OPTIONS);
    memcpy(options->items + options->count, items, count * sizeof *items);
    options->count += count;
    return LSCHED_OK;
}

lsched_status lsched__options_override(struct sbatch_options *options,
                                       const struct sbatch_option *option, lsched_error *error)
{
    return override(options, option, 1, error);
}

lsched_status lsched__options_override_all(struct sbatch_options *options,
                                           const struct sbatch_options *overrides,
                                           lsched_error *error)
{
    return override(options, overrides->items, overrides->count, error);
}

void lsched__options_remove(struct sbatch_options *options, enum option_id id)
{
    size_t kept = 0;

    for (size_t i = 0; i < options->count; i++) {
        if (options->items[i].id != id)
            options->items[kept++] = options->items[i];
    }
    options->count = kept;
}

bool lsched__option_reaches_sbatch(const struct sbatch_option *option)
{
    return option->id != OPTION_JOB_NAME && option->id != OPTION_DEPENDENCY &&
           option->id != OPTION_PRIORITY && (option->id != OPTION_NICE || option->number >= 0);
}

static int64_t rounded_up(int64_t amount, int64_t unit)
{
    return amount / unit + (amount % unit != 0);
}

void lsched__option_write(struct text *text, const struct sbatch_option *option, bool quoted)
{
    lsched__text_add(text, "--");
    lsched__text_add(text, option->name);
    if (option->value == NULL)
        return;
    lsched__text_add(text, "=");
    if (option->type == VALUE_CORES)
        lsched__text_format(text, "%" PRId64, rounded_up(option->number, LSCHED_CORE));
    else if (option->type == VALUE_SIZE)
        lsched__text_format(text, "%" PRId64 "M", rounded_up(option->number, LSCHED_MIB));
    else if (option->type == VALUE_TIME && option->number == LSCHED_NEVER)
        lsched__text_add(text, "UNLIMITED");
    else if (option->type == VALUE_TIME)
        lsched__text_format(text, "%" PRId64, rounded_up(option->number, LSCHED_MINUTE));
    else if (option->type == VALUE_GRES)
        lsched__gres_write(text, option->value, "");
    else if (quoted)
        lsched__text_add_quoted(text, option->value);
    else
        lsched__text_add(text, option->value);
}

static lsched_status check_rivals(const struct sbatch_options *options, lsched_error *error)
{
    const char *seen[FAMILY_MEMORY + 1] = {NULL};

    for (size_t i = 0; i < options->count; i++) {
        enum family family = family_of(&options->items[i]);
        if (family != FAMILY_CORES && family != FAMILY_MEMORY)
            continue;
        if (seen[family] != NULL)
            return lsched__fail(error, LSCHED_E_INVALID, "--%s and --%s cannot be used together",
                                seen[family], options->items[i].name);
        seen[family] = options->items[i].name;
    }
    return LSCHED_OK;
}

/* Stops at INT64_MAX, which is above every limit. */
static int64_t times(int64_t amount, int64_t thousandths)
{
    u128 product = ((u128)(uint64_t)amount * (uint64_t)thousandths + 999) / 1000;

    return product > INT64_MAX ? INT64_MAX : (int64_t)product;
}

/* Raises a total to what an option asks for, given how many thousandths of "each" the job has. */
static void ask(lsched_resources *totals, int64_t *total, uint64_t stated,
                const struct sbatch_option *option, int64_t each)
{
    if (option == NULL || (option->type == VALUE_GRES && option->number == 0))
        return;
    totals->stated |= stated;
    *total = max64(
        *total,
        times(option->type == VALUE_COUNT ? option->number * LSCHED_CORE : option->number, each));
}

/* sbatch lowers --nodes to the number of tasks, and --ntasks-per-node is a most beside --ntasks. */
int64_t lsched__options_nodes(const struct sbatch_options *options)
{
    int64_t nodes = lsched__options_number(options, OPTION_NODES, 0);
    int64_t tasks = lsched__options_number(options, OPTION_NTASKS, 0);
    int64_t per_node = lsched__options_number(options, OPTION_NTASKS_PER_NODE, 0);

    if (nodes > 0)
        return tasks > 0 ? min64(nodes, tasks) : nodes;
    return tasks > 0 && per_node > 0 ? rounded_up(tasks, per_node) : 1;
}

static int64_t amount_in(const char *list, const char *name)
{
    struct gres_item item;
    int64_t total = 0, count;

    for (struct span rest = lsched__span(list != NULL ? list : ""); rest.length > 0;) {
        if (!lsched__gres_next(&rest, false, &item) || !lsched__span_is(item.name, name))
            continue;
        if (!lsched__span_to_integer(item.count, &count))
            count = 1;
        total = min64(total + 1000 * min64(count, INT32_MAX), LSCHED_MAX_MILLI);
    }
    return total;
}

int64_t lsched__options_per_task(const struct sbatch_options *options, const char *name)
{
    return amount_in(lsched__options_text(options, OPTION_TRES_PER_TASK), name);
}

bool lsched__options_share_gpu(const struct sbatch_options *options)
{
    const char *gres = lsched__options_text(options, OPTION_GRES);

    return amount_in(gres, "shard") > 0 || amount_in(gres, "mps") > 0 ||
           lsched__options_per_task(options, "shard") > 0;
}

static void ask_amount(lsched_resources *totals, int64_t *total, uint64_t stated, int64_t amount)
{
    if (amount > 0)
        totals->stated |= stated;
    *total = max64(*total, amount);
}

static void sum(const struct sbatch_options *options, lsched_resources *totals)
{
#define ASK(field, bit, id, each)                                                                  \
    ask(totals, &totals->field, LSCHED_STATED_##bit, lsched__options_find(options, OPTION_##id),   \
        each)
    int64_t nodes = 1000 * lsched__options_nodes(options);
    int64_t per_node = 1000 * lsched__options_number(options, OPTION_NTASKS_PER_NODE, 1);
    int64_t stated_tasks = 1000 * lsched__options_number(options, OPTION_NTASKS, 0);
    int64_t tasks = stated_tasks > 0 ? stated_tasks : times(nodes, per_node);

    ASK(milligpus, GPUS, GRES, nodes);
    ASK(milligpus, GPUS, GPUS, 1000);
    ASK(milligpus, GPUS, GPUS_PER_NODE, nodes);
    ASK(milligpus, GPUS, GPUS_PER_SOCKET, nodes);
    ASK(milligpus, GPUS, GPUS_PER_TASK, tasks);
    ask_amount(totals, &totals->milligpus, LSCHED_STATED_GPUS,
               times(lsched__options_per_task(options, "gpu"), tasks));

    /* It gives the number of tasks from that of GPUs, or the other way round. */
    int64_t per_gpu = lsched__options_number(options, OPTION_NTASKS_PER_GPU, 0);
    if (per_gpu > 0 && totals->milligpus > 0 && stated_tasks == 0)
        tasks = max64(tasks, times(totals->milligpus, 1000 * per_gpu));
    else if (per_gpu > 0)
        ask_amount(totals, &totals->milligpus, LSCHED_STATED_GPUS,
                   LSCHED_GPU * rounded_up(stated_tasks / 1000, per_gpu));

    ask_amount(totals, &totals->millicores, LSCHED_STATED_CORES,
               times(lsched__options_per_task(options, "cpu"), tasks));
    ASK(millicores, CORES, CPUS_PER_TASK, tasks);
    ASK(millicores, CORES, CPUS_PER_GPU, totals->milligpus);
    ASK(millicores, CORES, MINCPUS, nodes);
    if (lsched__options_find(options, OPTION_CPUS_PER_TASK) == NULL &&
        (stated_tasks > 0 || tasks > 1000)) {
        totals->millicores = max64(totals->millicores, tasks);
        totals->stated |= LSCHED_STATED_CORES;
    }

    ASK(memory_bytes, MEMORY, MEM, nodes);
    ASK(memory_bytes, MEMORY, MEM_PER_CPU, totals->millicores > 0 ? totals->millicores : 1000);
    ASK(memory_bytes, MEMORY, MEM_PER_GPU, totals->milligpus);
    ASK(disk_bytes, DISK, TMP, nodes);
#undef ASK
}

lsched_status lsched__options_resources(const struct sbatch_options *options,
                                        lsched_resources *resources, lsched_error *error)
{
    char amount[LSCHED_FORMAT_SIZE];

    LSCHED_TRY(check_rivals(options, error));
    *resources = (lsched_resources){0};
    sum(options, resources);

    const char *too_much = resources->millicores > LSCHED_MAX_MILLI      ? "cores"
                           : resources->milligpus > LSCHED_MAX_MILLI     ? "GPUs"
                           : resources->memory_bytes > LSCHED_MAX_AMOUNT ? "memory"
                           : resources->disk_bytes > LSCHED_MAX_AMOUNT   ? "disk"
                                                                         : NULL;
    if (too_much != NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the request for %s is too large", too_much);
    if (resources->milligpus > LSCHED_GPU && resources->milligpus % LSCHED_GPU != 0)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "%s GPUs is neither whole devices nor a part of one",
                            lsched_format_milli(resources->milligpus, amount, sizeof amount));
    return LSCHED_OK;
}
