#include "backend/slurm/cluster.h"

#include "backend/sbatch/gres.h"
#include "backend/slurm/output.h"
#include "base/memory.h"
#include "base/wide.h"

#include <libsched/units.h>

#define DEFAULT_MAX_ARRAY_SIZE 1001

/* Keeps sums over any number of nodes from overflowing. */
static int64_t bounded(struct span text, int64_t otherwise)
{
    int64_t number;

    return lsched__span_to_integer(text, &number) && number >= 0 ? min64(number, INT32_MAX)
                                                                 : otherwise;
}

/* The value of the first "key=value" among items that `separator` parts; empty if there is none. */
static struct span value_of(struct span items, char separator, const char *key)
{
    while (items.length > 0) {
        struct span item = lsched__span_cut(&items, separator);
        if (lsched__span_is(lsched__span_trim(lsched__span_cut(&item, '=')), key))
            return lsched__span_trim(item);
    }
    return lsched__span("");
}

static bool may_change_jobs(struct span plugins)
{
    while (plugins.length > 0) {
        struct span plugin = lsched__span_trim(lsched__span_cut(&plugins, ','));
        lsched__span_skip(&plugin, "job_submit/");
        lsched__span_skip(&plugin, "cli_filter/");
        if (!lsched__list_has(lsched__span("(null),none,require_timelimit,throttle,logging,syslog"),
                              plugin))
            return true;
    }
    return false;
}

static int64_t calls_a_second(struct span parameters)
{
    int64_t rate = bounded(value_of(parameters, ',', "rl_refill_rate"), 2);
    int64_t period = bounded(value_of(parameters, ',', "rl_refill_period"), 1);

    return lsched__span_contains(parameters, "rl_enable") ? max64(rate / max64(period, 1), 1) : 0;
}

static void read_config(struct cluster *cluster, struct span text)
{
    struct span version = value_of(text, '\n', "SLURM_VERSION");
    struct span enforced = value_of(text, '\n', "AccountingStorageEnforce");
    int64_t array_size = bounded(value_of(text, '\n', "MaxArraySize"), DEFAULT_MAX_ARRAY_SIZE);
    struct span tasks =
        value_of(value_of(text, '\n', "SchedulerParameters"), ',', "max_array_tasks");
    lsched_slurm_cluster *summary = &cluster->summary;

    summary->version_major = (uint32_t)bounded(lsched__span_cut(&version, '.'), 0);
    summary->version_minor = (uint32_t)bounded(lsched__span_cut(&version, '.'), 0);
    summary->max_array_size = (uint32_t)min64(array_size, bounded(tasks, array_size));
    summary->has_accounting =
        lsched__span_contains(value_of(text, '\n', "AccountingStorageType"), "slurmdbd");
    cluster->name = value_of(text, '\n', "ClusterName");
    cluster->boot_time = value_of(text, '\n', "BOOT_TIME");
    cluster->has_plugins = may_change_jobs(value_of(text, '\n', "JobSubmitPlugins")) ||
                           may_change_jobs(value_of(text, '\n', "CliFilterPlugins"));
    cluster->calls_a_second = calls_a_second(value_of(text, '\n', "SlurmctldParameters"));
    cluster->enforces_qos = lsched__span_contains(enforced, "qos");
    cluster->enforces_limits = lsched__span_contains(enforced, "limits");
}

static struct span list_of(struct span line, const char *key)
{
    struct span list = value_of(line, ' ', key);

    return lsched__span_is(list, "ALL") ? lsched__span("") : list;
}

static bool says_yes(struct span line, const char *key)
{
    return lsched__span_is(value_of(line, ' ', key), "YES");
}

static void read_partition(struct cluster *cluster, struct span line)
{
    struct cluster_partition partition = {
        .name = value_of(line, ' ', "PartitionName"),
        .allowed_qoses = list_of(line, "AllowQos"),
        .denied_qoses = list_of(line, "DenyQos"),
        .allowed_accounts = list_of(line, "AllowAccounts"),
        .denied_accounts = list_of(line, "DenyAccounts"),
        .qos = value_of(line, ' ', "QoS"),
        .min_nodes = bounded(value_of(line, ' ', "MinNodes"), 0),
        .node_count = bounded(value_of(line, ' ', "TotalNodes"), 0),
        .counts_gpus = lsched__span_contains(value_of(line, ' ', "TRES"), "gres/gpu"),
        .max_nodes = bounded(value_of(line, ' ', "MaxNodes"), INT64_MAX),
        .is_default = says_yes(line, "Default"),
        .is_restricted = says_yes(line, "Hidden") || says_yes(line, "RootOnly") ||
                         says_yes(line, "ReqResv") || list_of(line, "AllowGroups").length > 0 ||
                         bounded(value_of(line, ' ', "MinNodes"), 0) > 1 ||
                         !lsched__span_is(value_of(line, ' ', "State"), "UP"),
    };

    if (!lsched__read_duration(value_of(line, ' ', "MaxTime"), &partition.max_time_ns))
        partition.max_time_ns = LSCHED_NEVER;
    if (partition.name.length > 0)
        cluster->partitions[cluster->partition_count++] = partition;
}

int64_t lsched__milligpus_in(struct span gres, bool gpus_only, struct span type)
{
    struct gres_item item;
    int64_t total = 0;

    while (gres.length > 0) {
        if (lsched__gres_next(&gres, gpus_only, &item) &&
            (type.length == 0 || lsched__span_equals(item.type, type)))
            total = min64(total + item.milligpus, LSCHED_MAX_MILLI);
    }
    return total;
}

static void count_node(lsched_slurm_cluster *summary, const struct node_shape *node)
{
    lsched_resources *total = &summary->total;
    int64_t milligpus = lsched__milligpus_in(node->gres, false, lsched__span(""));

    summary->nodes++;
    total->millicores = min64(total->millicores + node->millicores, LSCHED_MAX_MILLI);
    total->memory_bytes = min64(total->memory_bytes + node->memory_bytes, LSCHED_MAX_AMOUNT);
    total->disk_bytes = min64(total->disk_bytes + node->disk_bytes, LSCHED_MAX_AMOUNT);
    total->milligpus = min64(total->milligpus + milligpus, LSCHED_MAX_MILLI);
}

static bool are_alike(const struct node_shape *a, const struct node_shape *b)
{
    return a->millicores == b->millicores && a->memory_bytes == b->memory_bytes &&
           a->disk_bytes == b->disk_bytes && lsched__span_equals(a->partition, b->partition) &&
           lsched__span_equals(a->gres, b->gres);
}

/* A node has one line for each of its partitions, and they come together. */
static void read_node(struct cluster *cluster, struct span line, struct span *previous)
{
    struct span name = lsched__span_cut(&line, '|');
    struct node_shape node = {.partition = lsched__span_cut(&line, '|')};

    node.millicores = bounded(lsched__span_cut(&line, '|'), 0) * LSCHED_CORE;
    node.memory_bytes = bounded(lsched__span_cut(&line, '|'), 0) * LSCHED_MIB;
    node.disk_bytes = bounded(lsched__span_cut(&line, '|'), 0) * LSCHED_MIB;
    node.gres = line;
    if (node.millicores == 0)
        return;
    if (!lsched__span_equals(name, *previous))
        count_node(&cluster->summary, &node);
    *previous = name;

    size_t index = cluster->shape_count;
    while (index > 0 && !are_alike(&cluster->shapes[index - 1], &node))
        index--;
    if (index == 0) {
        cluster->shapes[cluster->shape_count++] = node;
        index = cluster->shape_count;
    }
    cluster->shapes[index - 1].count++;
}

static void read_qos(struct cluster *cluster, struct span line)
{
    struct cluster_qos qos = {0};

    if (!lsched__span_contains(line, "|"))
        return;
    qos.name = lsched__span_cut(&line, '|');
    qos.flags = lsched__span_cut(&line, '|');
    if (!lsched__read_duration(lsched__span_cut(&line, '|'), &qos.max_time_ns))
        qos.max_time_ns = 0;
    for (size_t i = 0; i < TRES_LIMIT_COUNT; i++)
        qos.limits[i] = lsched__span_cut(&line, '|');
    cluster->qoses[cluster->qos_count++] = qos;
}

static void read_association(struct cluster *cluster, struct span line)
{
    struct cluster_association association;

    if (!lsched__span_equals(lsched__span_cut(&line, '|'), cluster->name))
        return;

    struct span default_account = lsched__span_cut(&line, '|');
    association.account = lsched__span_cut(&line, '|');
    association.qoses = lsched__span_cut(&line, '|');
    association.default_qos = lsched__span_cut(&line, '|');
    association.partition = line;
    association.is_default = lsched__span_equals(association.account, default_account);
    cluster->associations[cluster->association_count++] = association;
}

/* Room for one element a line. */
static bool make_room(struct cluster *cluster, enum cluster_report report, size_t lines,
                      const lsched_allocator *allocator)
{
    size_t capacity = 0;

    switch (report) {
    case REPORT_PARTITIONS:
        return lsched__grow(allocator, &cluster->partitions, &capacity, lines,
                            sizeof *cluster->partitions);
    case REPORT_NODES:
        return lsched__grow(allocator, &cluster->shapes, &capacity, lines, sizeof *cluster->shapes);
    case REPORT_QOSES:
        return lsched__grow(allocator, &cluster->qoses, &capacity, lines, sizeof *cluster->qoses);
    case REPORT_ASSOCIATIONS:
        return lsched__grow(allocator, &cluster->associations, &capacity, lines,
                            sizeof *cluster->associations);
    default:
        return true;
    }
}

bool lsched__cluster_read(struct cluster *cluster, enum cluster_report report,
                          const lsched_allocator *allocator)
{
    struct span text = lsched__text_span(&cluster->reports[report]), line, node = lsched__span("");

    if (report == REPORT_CONFIG) {
        read_config(cluster, text);
        return true;
    }
    if (!make_room(cluster, report, lsched__span_count_lines(text), allocator))
        return false;
    while (lsched__span_next_line(&text, &line)) {
        if (report == REPORT_PARTITIONS)
            read_partition(cluster, line);
        else if (report == REPORT_NODES)
            read_node(cluster, line, &node);
        else if (report == REPORT_USER)
            cluster->user = line;
        else if (report == REPORT_QOSES)
            read_qos(cluster, line);
        else
            read_association(cluster, line);
    }
    return true;
}

void lsched__cluster_free(struct cluster *cluster, const lsched_allocator *allocator)
{
    for (size_t i = 0; i < REPORT_COUNT; i++)
        lsched__free(allocator, cluster->reports[i].data);
    lsched__free(allocator, cluster->partitions);
    lsched__free(allocator, cluster->shapes);
    lsched__free(allocator, cluster->qoses);
    lsched__free(allocator, cluster->associations);
    *cluster = (struct cluster){0};
}
