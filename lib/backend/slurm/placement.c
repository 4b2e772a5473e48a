#include "backend/slurm/placement.h"

#include "backend/sbatch/gres.h"
#include "base/error.h"
#include "base/wide.h"

#include <libsched/units.h>

#include <inttypes.h>
#include <string.h>

struct job_demand {
    const struct cluster *cluster;
    const struct sbatch_options *options;
    const struct job_row *row; /* In their place, for the limits of a job that Slurm has. */
    lsched_resources total;
    lsched_resources each_node; /* The least that any of its nodes must have. */
    int64_t nodes;
    bool is_on_one_node;
    int64_t time_ns;     /* 0 if it takes the partition's default. */
    struct span account; /* This and the next are empty if they are not known. */
    struct span qos;
    bool takes_default_qos; /* Which may differ from partition to partition. */
};

static struct span option_span(const struct sbatch_options *options, enum option_id id)
{
    const char *text = lsched__options_text(options, id);

    return lsched__span(text != NULL ? text : "");
}

static bool is_on_one_node(const struct sbatch_options *options)
{
    struct span nodes = option_span(options, OPTION_NODES);
    int64_t tasks = lsched__options_number(options, OPTION_NTASKS, 0);

    if (nodes.length > 0)
        return lsched__span_is(nodes, "1");
    return tasks == 1 || (tasks == 0 && lsched__options_find(options, OPTION_GPUS) == NULL);
}

static int64_t cores_on_each_node(const struct sbatch_options *options)
{
    int64_t each_task = lsched__options_number(options, OPTION_CPUS_PER_TASK, LSCHED_CORE);
    u128 all = (u128)each_task * (u128)lsched__options_number(options, OPTION_NTASKS_PER_NODE, 1);

    if (lsched__options_find(options, OPTION_OVERCOMMIT) != NULL)
        return LSCHED_CORE;
    if (lsched__options_find(options, OPTION_NTASKS) != NULL)
        return each_task;
    return all > LSCHED_MAX_MILLI ? LSCHED_MAX_MILLI : (int64_t)all;
}

static lsched_status measure(struct job_demand *demand, lsched_error *error)
{
    const struct sbatch_options *options = demand->options;

    LSCHED_TRY(lsched__options_resources(options, &demand->total, error));
    demand->nodes = lsched__options_nodes(options);
    demand->is_on_one_node = is_on_one_node(options);
    demand->time_ns = lsched__options_number(options, OPTION_TIME_MIN,
                                             lsched__options_number(options, OPTION_TIME, 0));
    if (lsched__options_find(options, OPTION_OVERCOMMIT) != NULL) { /* Its tasks share cores. */
        demand->total.millicores = demand->nodes * LSCHED_CORE;
        if (lsched__options_find(options, OPTION_MEM_PER_CPU) != NULL)
            demand->total.memory_bytes = 0;
    }
    demand->each_node = demand->total;
    if (!demand->is_on_one_node)
        demand->each_node =
            (lsched_resources){.millicores = cores_on_each_node(options),
                               .memory_bytes = lsched__options_number(options, OPTION_MEM, 0),
                               .disk_bytes = lsched__options_number(options, OPTION_TMP, 0),
                               .milligpus = demand->total.milligpus > 0 ? LSCHED_GPU : 0};
    return LSCHED_OK;
}

static const struct cluster_qos *find_qos(const struct cluster *cluster, struct span name)
{
    for (size_t i = 0; i < cluster->qos_count; i++) {
        if (lsched__span_equals(cluster->qoses[i].name, name))
            return &cluster->qoses[i];
    }
    return NULL;
}

/* Empty if the user's associations leave it open. */
static struct span default_qos_in(const struct job_demand *demand, struct span partition)
{
    struct span general = {0};
    bool is_clear = true, has_general = false;

    for (size_t i = 0; i < demand->cluster->association_count; i++) {
        const struct cluster_association *each = &demand->cluster->associations[i];
        if (!lsched__span_equals(each->account, demand->account))
            continue;
        if (lsched__span_equals(each->partition, partition))
            return each->default_qos;
        if (each->partition.length == 0) {
            is_clear &= !has_general || lsched__span_equals(general, each->default_qos);
            general = each->default_qos;
            has_general = true;
        }
    }
    return is_clear && has_general ? general : lsched__span("");
}

/* Fills in the default account, and checks that the user may use the QOS. */
static lsched_status identify(struct job_demand *demand, lsched_error *error)
{
    const struct cluster *cluster = demand->cluster;
    const struct cluster_association *own = NULL;
    bool is_allowed = false;

    demand->account = option_span(demand->options, OPTION_ACCOUNT);
    demand->qos = option_span(demand->options, OPTION_QOS);
    if (!cluster->summary.has_accounting || lsched__span_contains(demand->qos, ",")) {
        demand->qos.length = 0; /* Slurm drops it, or picks from the list. */
        return LSCHED_OK;
    }
    for (size_t i = 0; i < cluster->association_count; i++) {
        const struct cluster_association *each = &cluster->associations[i];
        if (demand->account.length > 0 ? lsched__span_equals(each->account, demand->account)
                                       : each->is_default) {
            own = each;
            is_allowed |= lsched__list_has(each->qoses, demand->qos);
        }
    }
    if (own == NULL)
        return LSCHED_OK;
    demand->account = own->account;
    if (demand->qos.length == 0)
        demand->takes_default_qos = true;
    else if (!is_allowed && (cluster->enforces_qos || find_qos(cluster, demand->qos) == NULL))
        return lsched__fail(error, LSCHED_E_UNKNOWN_QOS,
                            "QOS \"%.*s\" is not allowed; account %.*s may use %.*s",
                            SPAN_ARGS(demand->qos), SPAN_ARGS(own->account), SPAN_ARGS(own->qoses));
    return LSCHED_OK;
}

/* Counts of other generic resources have units of their own, so only their presence is checked. */
static bool has_other_gres(const struct job_demand *demand, const struct node_shape *shape)
{
    struct gres_item wanted, offered;

    for (struct span list = option_span(demand->options, OPTION_GRES); list.length > 0;) {
        bool is_there = !lsched__gres_next(&list, false, &wanted) ||
                        lsched__list_has(lsched__span("gpu,none"), wanted.name) ||
                        lsched__span_is(wanted.count, "0");
        for (struct span rest = shape->gres; rest.length > 0 && !is_there;) {
            lsched__gres_next(&rest, false, &offered);
            is_there = lsched__span_equals(offered.name, wanted.name);
        }
        if (!is_there)
            return false;
    }
    return true;
}

static bool has_gpu_types(const struct job_demand *demand, const struct node_shape *shape)
{
    for (size_t i = 0; i < demand->options->count; i++) {
        const struct sbatch_option *option = &demand->options->items[i];
        bool is_for_each_node = option->id != OPTION_GPUS || demand->is_on_one_node;
        struct gres_item item;
        if (option->type != VALUE_GRES && option->type != VALUE_GPUS)
            continue;
        for (struct span list = lsched__span(option->value); list.length > 0;) {
            lsched__gres_next(&list, option->type == VALUE_GPUS, &item);
            if (lsched__milligpus_in(shape->gres, false, item.type) <
                (is_for_each_node ? item.milligpus : min64(item.milligpus, LSCHED_GPU)))
                return false;
        }
    }
    return true;
}

static int64_t milligpus_of(const struct node_shape *shape)
{
    return lsched__milligpus_in(shape->gres, false, lsched__span(""));
}

/* NULL if such a node will do. */
static const char *lack_of(const struct job_demand *demand, const struct node_shape *shape)
{
    if (milligpus_of(shape) < demand->each_node.milligpus || !has_gpu_types(demand, shape))
        return "the GPUs";
    if (!has_other_gres(demand, shape))
        return "the --gres";
    if (shape->millicores < demand->each_node.millicores)
        return "the cores";
    if (shape->memory_bytes < demand->each_node.memory_bytes)
        return "the memory";
    return shape->disk_bytes < demand->each_node.disk_bytes ? "the --tmp disk" : NULL;
}

static bool knows_nodes(const struct cluster *cluster, const struct cluster_partition *partition)
{
    int64_t shown = 0;

    for (size_t i = 0; i < cluster->shape_count; i++) {
        if (lsched__span_equals(cluster->shapes[i].partition, partition->name))
            shown += cluster->shapes[i].count;
    }
    return shown > 0 && shown >= partition->node_count;
}

static lsched_status check_nodes(const struct job_demand *demand,
                                 const struct cluster_partition *partition, lsched_error *why)
{
    const char *lack = "what it takes";
    u128 millicores = 0, milligpus = 0;
    int64_t nodes = 0;

    for (size_t i = 0; i < demand->cluster->shape_count; i++) {
        const struct node_shape *shape = &demand->cluster->shapes[i];
        if (!lsched__span_equals(shape->partition, partition->name))
            continue;
        if (lack_of(demand, shape) != NULL) {
            lack = lack_of(demand, shape);
            continue;
        }
        nodes += shape->count;
        millicores += (u128)shape->count * (u128)shape->millicores;
        milligpus += (u128)shape->count * (u128)milligpus_of(shape);
    }
    if (!knows_nodes(demand->cluster, partition))
        return LSCHED_OK;
    if (nodes == 0)
        return lsched__fail(why, LSCHED_E_NEVER, "has no node with %s", lack);
    if (nodes < demand->nodes || millicores < (u128)demand->total.millicores ||
        milligpus < (u128)demand->total.milligpus)
        return lsched__fail(why, LSCHED_E_NEVER, "has too few suitable nodes (%" PRId64 ")", nodes);
    return LSCHED_OK;
}

static int64_t nodes_for(int64_t total, int64_t on_each)
{
    return on_each > 0 ? (total + on_each - 1) / on_each : 0;
}

static int64_t raised(int64_t amount, int64_t nodes, int64_t on_each)
{
    u128 whole = (u128)nodes * (u128)on_each;

    return max64(amount, whole > LSCHED_MAX_MILLI ? LSCHED_MAX_MILLI : (int64_t)whole);
}

/* Limits count what Slurm would give the job in this partition, which can be more than it asks for:
 * enough nodes for its tasks, and with --exclusive all of their cores and GPUs. */
static struct job_demand least_allocation(const struct job_demand *demand,
                                          const struct cluster_partition *partition)
{
    const struct sbatch_option *exclusive = lsched__options_find(demand->options, OPTION_EXCLUSIVE);
    lsched_resources largest = {0}, smallest = {.millicores = INT64_MAX, .milligpus = INT64_MAX};
    struct job_demand least = *demand;

    if (!knows_nodes(demand->cluster, partition))
        return least;
    for (size_t i = 0; i < demand->cluster->shape_count; i++) {
        const struct node_shape *shape = &demand->cluster->shapes[i];
        if (!lsched__span_equals(shape->partition, partition->name) || lack_of(demand, shape))
            continue;
        largest.millicores = max64(largest.millicores, shape->millicores);
        largest.milligpus = max64(largest.milligpus, milligpus_of(shape));
        smallest.millicores = min64(smallest.millicores, shape->millicores);
        smallest.milligpus = min64(smallest.milligpus, milligpus_of(shape));
    }
    least.nodes = max64(least.nodes, nodes_for(least.total.millicores, largest.millicores));
    least.nodes = max64(least.nodes, nodes_for(least.total.milligpus, largest.milligpus));
    if (exclusive != NULL && exclusive->value == NULL && largest.millicores > 0) {
        least.total.millicores = raised(least.total.millicores, least.nodes, smallest.millicores);
        least.total.milligpus = raised(least.total.milligpus, least.nodes, smallest.milligpus);
    }
    return least;
}

/* What the job asks of a trackable resource, in its units; 0 for one that we do not follow. */
static int64_t asked_of(const struct job_demand *demand, struct span tres)
{
    int64_t typed = 0;

    if (lsched__span_is(tres, "cpu"))
        return max64((demand->total.millicores + LSCHED_CORE - 1) / LSCHED_CORE, 1);
    if (lsched__span_is(tres, "mem"))
        return demand->total.memory_bytes;
    if (lsched__span_is(tres, "node"))
        return demand->nodes;
    if (lsched__span_is(tres, "gres/gpu"))
        return demand->total.milligpus / LSCHED_GPU;
    if (lsched__span_skip(&tres, "gres/gpu:"))
        typed = max64(lsched__milligpus_in(option_span(demand->options, OPTION_GRES), false, tres),
                      lsched__milligpus_in(option_span(demand->options, OPTION_GPUS), true, tres));
    return typed / LSCHED_GPU;
}

/* From a list such as "cpu=8,mem=4G". Empty if it has none. */
static struct span amount_in(struct span list, struct span tres)
{
    while (list.length > 0) {
        struct span item = lsched__span_cut(&list, ',');
        if (lsched__span_equals(lsched__span_cut(&item, '='), tres))
            return item;
    }
    return lsched__span("");
}

static int64_t shown_of(const struct job_row *row, struct span tres)
{
    struct span kind = lsched__shared_limit_in(row->reason);
    int64_t amount;

    return tres.length >= kind.length && memcmp(tres.start, kind.start, kind.length) == 0 &&
                   lsched__span_to_integer(amount_in(row->tres, tres), &amount)
               ? amount
               : 0;
}

static lsched_status check_tres(const struct job_demand *demand, const struct cluster_qos *qos,
                                size_t kind, const struct cluster_qos *stronger, lsched_error *why)
{
    static const char scopes[TRES_LIMIT_COUNT][12] = {"a job", "a user", "in all", "an account"};
    char amount[32];
    int64_t most;

    for (struct span rest = qos->limits[kind]; rest.length > 0;) {
        struct span limit = lsched__span_cut(&rest, ','), value = limit;
        struct span tres = lsched__span_cut(&value, '=');
        int64_t unit = lsched__span_is(tres, "mem") ? LSCHED_MIB : 1;
        if ((stronger == NULL || amount_in(stronger->limits[kind], tres).length == 0) &&
            lsched__span_copy(value, amount, sizeof amount) &&
            lsched_parse_size(amount, unit, &most, NULL) == LSCHED_OK &&
            (demand->row != NULL ? shown_of(demand->row, tres) : asked_of(demand, tres)) > most)
            return lsched__fail(why, LSCHED_E_NEVER, "under QOS %.*s allows only %.*s %s",
                                SPAN_ARGS(qos->name), SPAN_ARGS(limit), scopes[kind]);
    }
    return LSCHED_OK;
}

/* Where two QOSes set the same limit, only that of the stronger counts. */
static lsched_status check_limits(const struct job_demand *demand, const struct cluster_qos *qos,
                                  const struct cluster_qos *stronger, lsched_error *why)
{
    char longest[LSCHED_FORMAT_SIZE];

    if (qos == NULL || !demand->cluster->enforces_limits)
        return LSCHED_OK;
    if (qos->max_time_ns > 0 && demand->time_ns > qos->max_time_ns &&
        demand->time_ns != LSCHED_NEVER && (stronger == NULL || stronger->max_time_ns == 0))
        return lsched__fail(why, LSCHED_E_NEVER, "under QOS %.*s allows only %s a job",
                            SPAN_ARGS(qos->name),
                            lsched_format_duration(qos->max_time_ns, longest, sizeof longest));
    if (lsched__list_has(qos->flags, lsched__span("Relative"))) /* Its amounts are percentages. */
        return LSCHED_OK;
    for (size_t kind = 0; kind < TRES_LIMIT_COUNT; kind++)
        LSCHED_TRY(check_tres(demand, qos, kind, stronger, why));
    return LSCHED_OK;
}

static bool has_flag(const struct cluster_qos *qos, const char *flag)
{
    return qos != NULL && lsched__list_has(qos->flags, lsched__span(flag));
}

static struct span qos_in(const struct job_demand *demand,
                          const struct cluster_partition *partition)
{
    return demand->takes_default_qos ? default_qos_in(demand, partition->name) : demand->qos;
}

static lsched_status check_qos_is_allowed(const struct job_demand *demand,
                                          const struct cluster_partition *partition,
                                          lsched_error *why)
{
    struct span qos = qos_in(demand, partition);

    if (qos.length == 0)
        return LSCHED_OK;
    if (partition->allowed_qoses.length > 0 && !lsched__list_has(partition->allowed_qoses, qos))
        return lsched__fail(why, LSCHED_E_UNKNOWN_QOS, "allows QOS %.*s, not %.*s",
                            SPAN_ARGS(partition->allowed_qoses), SPAN_ARGS(qos));
    if (lsched__list_has(partition->denied_qoses, qos))
        return lsched__fail(why, LSCHED_E_UNKNOWN_QOS, "allows any QOS but %.*s",
                            SPAN_ARGS(partition->denied_qoses));
    return LSCHED_OK;
}

static lsched_status check_both_qoses(const struct job_demand *demand,
                                      const struct cluster_qos *own,
                                      const struct cluster_partition *partition, lsched_error *why)
{
    const struct cluster_qos *partitions = find_qos(demand->cluster, partition->qos);
    const struct cluster_qos *stronger = has_flag(own, "OverPartQOS") ? own : partitions;

    LSCHED_TRY(check_limits(demand, stronger, NULL, why));
    return check_limits(demand, stronger == own ? partitions : own, stronger, why);
}

static lsched_status check_partition(const struct job_demand *demand,
                                     const struct cluster_partition *partition, lsched_error *why)
{
    const struct cluster_qos *own = find_qos(demand->cluster, qos_in(demand, partition));
    struct job_demand least = least_allocation(demand, partition);
    char longest[LSCHED_FORMAT_SIZE];

    LSCHED_TRY(check_nodes(demand, partition, why));
    if (least.nodes > partition->max_nodes && !has_flag(own, "PartitionMaxNodes"))
        return lsched__fail(why, LSCHED_E_NEVER, "allows only %" PRId64 " nodes a job",
                            partition->max_nodes);
    if (demand->time_ns > partition->max_time_ns && !has_flag(own, "PartitionTimeLimit"))
        return lsched__fail(
            why, LSCHED_E_NEVER, "allows only %s a job",
            lsched_format_duration(partition->max_time_ns, longest, sizeof longest));
    LSCHED_TRY(check_qos_is_allowed(demand, partition, why));
    return check_both_qoses(&least, own, partition, why);
}

/* Whether plain sbatch might run the job there if it names no partition. From Slurm 23.02 a list of
 * accounts may name an ancestor of the job's. */
static bool is_open_default(const struct job_demand *demand,
                            const struct cluster_partition *partition)
{
    return partition->is_default && partition->min_nodes <= max64(demand->nodes, 1) &&
           !lsched__list_has(partition->denied_accounts, demand->account) &&
           (partition->allowed_accounts.length == 0 || demand->account.length == 0 ||
            demand->cluster->summary.version_major >= 23 ||
            lsched__list_has(partition->allowed_accounts, demand->account));
}

/* Lower is better: the default, then open to the job's account, then likely to have the nodes, then
 * with no GPUs to waste. */
static int drawbacks(const struct job_demand *demand, const struct cluster_partition *partition)
{
    bool is_closed = partition->is_restricted ||
                     lsched__list_has(partition->denied_accounts, demand->account) ||
                     (partition->allowed_accounts.length > 0 &&
                      !lsched__list_has(partition->allowed_accounts, demand->account));
    bool is_doubtful = !knows_nodes(demand->cluster, partition) &&
                       !(demand->total.milligpus > 0 && partition->counts_gpus);
    bool wastes_gpus = false;

    for (size_t i = 0; i < demand->cluster->shape_count && demand->total.milligpus == 0; i++) {
        const struct node_shape *shape = &demand->cluster->shapes[i];
        wastes_gpus |=
            lsched__span_equals(shape->partition, partition->name) && milligpus_of(shape);
    }
    return is_open_default(demand, partition) ? -1 : 4 * is_closed + 2 * is_doubtful + wastes_gpus;
}

/* Between equals, a job with a time limit gets the shortest partition and one without the longest.
 */
static bool is_better(const struct job_demand *demand, const struct cluster_partition *a,
                      const struct cluster_partition *b)
{
    if (b == NULL || drawbacks(demand, a) != drawbacks(demand, b))
        return b == NULL || drawbacks(demand, a) < drawbacks(demand, b);
    return demand->time_ns > 0 ? a->max_time_ns < b->max_time_ns : a->max_time_ns > b->max_time_ns;
}

/* Gives the causes of one kind, partition by partition, for as many as fit. */
static void explain(const struct job_demand *demand, struct span named, lsched_status kind,
                    struct text *causes)
{
    for (size_t i = 0; i < demand->cluster->partition_count; i++) {
        const struct cluster_partition *partition = &demand->cluster->partitions[i];
        lsched_error why;
        if ((named.length == 0 || lsched__list_has(named, partition->name)) &&
            check_partition(demand, partition, &why) == kind)
            lsched__text_format(causes, "%spartition %.*s %s", causes->length > 0 ? "; " : "",
                                SPAN_ARGS(partition->name), why.message);
    }
}

/* The QOS is to blame only if no partition that has the nodes for the job allows it. */
static bool is_qos_usable(const struct job_demand *demand, struct span named)
{
    for (size_t i = 0; i < demand->cluster->partition_count; i++) {
        const struct cluster_partition *partition = &demand->cluster->partitions[i];
        if ((named.length == 0 || lsched__list_has(named, partition->name)) &&
            check_nodes(demand, partition, NULL) == LSCHED_OK &&
            check_qos_is_allowed(demand, partition, NULL) == LSCHED_OK)
            return true;
    }
    return false;
}

static lsched_status refuse(const struct job_demand *demand, struct span named, lsched_error *error)
{
    char storage[2 * LSCHED_MESSAGE_SIZE];
    struct text causes = FIXED_TEXT(storage);
    bool is_usable = is_qos_usable(demand, named);

    if (!is_usable)
        explain(demand, named, LSCHED_E_UNKNOWN_QOS, &causes);
    lsched_status status = causes.length > 0 ? LSCHED_E_UNKNOWN_QOS : LSCHED_E_NEVER;
    explain(demand, named, LSCHED_E_NEVER, &causes);
    if (is_usable)
        explain(demand, named, LSCHED_E_UNKNOWN_QOS, &causes);
    if (causes.length > 0)
        return lsched__fail(error, status, "the job can never run: %s", storage);

    for (size_t i = 0; i < demand->cluster->partition_count; i++)
        lsched__text_format(&causes, "%s%.*s", i > 0 ? "," : "",
                            SPAN_ARGS(demand->cluster->partitions[i].name));
    return lsched__fail(error, status, "there is no partition \"%.*s\"; the cluster has %s",
                        SPAN_ARGS(named), storage);
}

/* NULL if none of those named, or of all, can take the job. */
static const struct cluster_partition *best_of(const struct job_demand *demand, struct span named,
                                               struct span except)
{
    const struct cluster_partition *best = NULL;

    for (size_t i = 0; i < demand->cluster->partition_count; i++) {
        const struct cluster_partition *partition = &demand->cluster->partitions[i];
        if ((named.length == 0 || lsched__list_has(named, partition->name)) &&
            !lsched__span_equals(partition->name, except) &&
            check_partition(demand, partition, NULL) == LSCHED_OK &&
            is_better(demand, partition, best))
            best = partition;
    }
    return best;
}

/* A reservation brings its own partition, and may lift that partition's limits. */
static bool is_reserved(const struct sbatch_options *options)
{
    return lsched__options_find(options, OPTION_RESERVATION) != NULL;
}

lsched_status lsched__place(const struct cluster *cluster, const struct sbatch_options *options,
                            struct span *chosen, lsched_error *error)
{
    struct job_demand demand = {.cluster = cluster, .options = options};
    struct span named = option_span(options, OPTION_PARTITION);

    *chosen = lsched__span("");
    LSCHED_TRY(measure(&demand, error));
    if (cluster->has_plugins) /* They may change anything that we would check. */
        return LSCHED_OK;
    LSCHED_TRY(identify(&demand, error));
    if (cluster->partition_count == 0 || is_reserved(options))
        return LSCHED_OK;

    const struct cluster_partition *best = best_of(&demand, named, lsched__span(""));
    if (best == NULL)
        return refuse(&demand, named, error);
    if (named.length == 0)
        *chosen = best->name;
    return LSCHED_OK;
}

/* A QOS that is not known to be the user's may be a name that a plugin replaces. */
struct span lsched__unfit_default(const struct cluster *cluster,
                                  const struct sbatch_options *options)
{
    struct job_demand demand = {.cluster = cluster, .options = options};
    struct span none = lsched__span(""), other;

    if (measure(&demand, NULL) != LSCHED_OK)
        return none;
    if (identify(&demand, NULL) != LSCHED_OK)
        demand.qos.length = 0;
    for (size_t i = 0; i < cluster->partition_count; i++) {
        const struct cluster_partition *partition = &cluster->partitions[i];
        if (partition->is_default && check_partition(&demand, partition, NULL) != LSCHED_OK &&
            lsched__place_elsewhere(cluster, options, partition->name, &other))
            return partition->name;
    }
    return none;
}

bool lsched__place_elsewhere(const struct cluster *cluster, const struct sbatch_options *options,
                             struct span tried, struct span *chosen)
{
    struct job_demand demand = {.cluster = cluster, .options = options};
    const struct cluster_partition *best = NULL;

    if (is_reserved(options) || measure(&demand, NULL) != LSCHED_OK)
        return false;
    if (identify(&demand, NULL) == LSCHED_OK)
        best = best_of(&demand, lsched__span(""), tried);
    if (best == NULL && cluster->has_plugins) { /* One may give it the QOS that it needs. */
        demand.qos.length = 0;
        demand.takes_default_qos = false;
        best = best_of(&demand, lsched__span(""), tried);
    }
    if (best != NULL)
        *chosen = best->name;
    return best != NULL;
}

bool lsched__is_alone_over_limit(const struct cluster *cluster, const struct job_row *row)
{
    struct job_demand demand = {.cluster = cluster, .row = row};

    if (lsched__shared_limit_in(row->reason).length == 0)
        return false;

    const struct cluster_qos *own = find_qos(cluster, row->qos);
    for (size_t i = 0; i < cluster->partition_count && own != NULL; i++) {
        if (lsched__span_equals(cluster->partitions[i].name, row->partitions))
            return check_both_qoses(&demand, own, &cluster->partitions[i], NULL) != LSCHED_OK;
    }
    return false;
}
