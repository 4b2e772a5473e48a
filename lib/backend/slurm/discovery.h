/* Asks the cluster about itself, in a round of reports.
 *
 * The reports of a round are gathered on the side and replace the old ones together, so a job is
 * never checked against half a description, and a round that fails leaves the last one in use.
 * They also carry the controller's time of start. A change in it is the only sign that the
 * controller may have forgotten jobs. */
#ifndef LSCHED_BACKEND_SLURM_DISCOVERY_H
#define LSCHED_BACKEND_SLURM_DISCOVERY_H

#include "backend/slurm/cluster.h"
#include "backend/slurm/runner.h"

struct discovery {
    struct activity activity;
    struct slurm_context *context;
    struct runner *runner;

    struct cluster cluster;
    int64_t discovered_at_ns; /* When its reports were asked for; 0 until there are any. */
    uint64_t boots;           /* How often they have shown a new start of the controller. */
    uint64_t rounds;          /* That have ended, well or badly. */

    /* Of the last round that failed. */
    lsched_status failure;
    lsched_error cause;
    bool is_final;  /* Waiting will not help. */
    bool is_untold; /* To the caller of lsched_slurm_discover(). */

    bool is_wanted;
    struct backoff backoff;
    int64_t round_begun_ns;
    struct cluster next_cluster;
    enum cluster_report next_report;
    enum cluster_report asked[MOST_COMMANDS]; /* By slot; REPORT_COUNT once its round has failed. */
};

void lsched__discovery_init(struct discovery *discovery, struct slurm_context *context,
                            struct runner *runner);
void lsched__discovery_free(struct discovery *discovery);

/* Asks for a round, unless one is under way. */
void lsched__discovery_renew(struct discovery *discovery);

/* Likewise, if the reports are missing or old. */
void lsched__discovery_renew_if_old(struct discovery *discovery, int64_t now_ns);

/* LSCHED_OK if the cluster is known, or else the failure, which has then been told. */
lsched_status lsched__discovery_tell(struct discovery *discovery, lsched_error *error);

#endif
