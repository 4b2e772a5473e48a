/* What a cluster reports about itself, and the pure functions that read it. */
#ifndef LSCHED_BACKEND_SLURM_CLUSTER_H
#define LSCHED_BACKEND_SLURM_CLUSTER_H

#include "base/text.h"

#include <libsched/slurm.h>

/* In the order in which they are asked for. */
enum cluster_report {
    REPORT_CONFIG,       /* scontrol show config */
    REPORT_PARTITIONS,   /* scontrol --oneliner show partition */
    REPORT_NODES,        /* sinfo --Node, in SINFO_FORMAT */
    REPORT_USER,         /* id -un */
    REPORT_QOSES,        /* sacctmgr show qos, in QOS_FORMAT */
    REPORT_ASSOCIATIONS, /* sacctmgr show user withassoc, in ASSOCIATION_FORMAT */
    REPORT_COUNT
};

#define SINFO_FORMAT "NodeList:|,PartitionName:|,CPUs:|,Memory:|,Disk:|,Gres:"
#define QOS_FORMAT "Name,Flags,MaxWall,MaxTRES,MaxTRESPU,GrpTRES,MaxTRESPA"
#define ASSOCIATION_FORMAT "Cluster,DefaultAccount,Account,QOS,DefaultQOS,Partition"

enum {
    TRES_LIMIT_COUNT = 4 /* The last four fields of QOS_FORMAT. */
};

struct cluster_partition {
    struct span name;
    struct span allowed_qoses; /* Empty for all. */
    struct span denied_qoses;
    struct span allowed_accounts; /* Empty for all. */
    struct span denied_accounts;
    struct span qos; /* Whose limits apply to its jobs. */
    int64_t max_time_ns;
    int64_t min_nodes, max_nodes;
    int64_t node_count; /* sinfo may show fewer, as of those that a cloud starts on demand. */
    bool counts_gpus;
    bool is_default;
    bool is_restricted; /* Hidden, not up, or only for some. */
};

/* Like nodes of one partition. */
struct node_shape {
    struct span partition;
    struct span gres;
    int64_t count;
    int64_t millicores;
    int64_t memory_bytes;
    int64_t disk_bytes;
};

struct cluster_qos {
    struct span name;
    struct span flags;
    int64_t max_time_ns; /* 0 if it sets none. */
    struct span limits[TRES_LIMIT_COUNT];
};

struct cluster_association {
    struct span account;
    struct span qoses;
    struct span default_qos;
    struct span partition; /* Empty for any that has none of its own. */
    bool is_default;
};

/* Zeroed, it knows nothing. An empty list means that it could not be learnt. */
struct cluster {
    struct text reports[REPORT_COUNT]; /* What all the spans point into. */
    lsched_slurm_cluster summary;
    struct span name;
    struct span user;
    struct span boot_time;  /* Of the controller. */
    bool has_plugins;       /* That may change a job as it is submitted. */
    int64_t calls_a_second; /* That the controller takes from a user; 0 for any number. */
    bool enforces_qos;
    bool enforces_limits;
    struct cluster_partition *partitions;
    struct node_shape *shapes;
    struct cluster_qos *qoses;
    struct cluster_association *associations;
    size_t partition_count, shape_count, qos_count, association_count;
};

/* Reads a report that has been put into `reports`, skipping what it cannot understand. False if
 * memory ran out. */
bool lsched__cluster_read(struct cluster *cluster, enum cluster_report report,
                          const lsched_allocator *allocator);

void lsched__cluster_free(struct cluster *cluster, const lsched_allocator *allocator);

/* The GPUs of one type in a list of generic resources; of every type if `type` is empty. */
int64_t lsched__milligpus_in(struct span gres, bool gpus_only, struct span type);

#endif
