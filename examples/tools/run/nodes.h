/* Where tasks run: this machine, the cluster as one queue, or the nodes of an allocation. */
#ifndef RUN_NODES_H
#define RUN_NODES_H

#include "run.h"

/* Whether we are in a Slurm allocation of several nodes, and meant to use them all. */
bool has_several_nodes(void);

/* These say what is wrong and give false. The second makes run->backend, and fills in run->nodes.
 */
bool create_local(const struct run *run, lsched_backend **backend);
bool add_workers(struct run *run);

/* The most of a resource that one node has. */
int64_t largest_capacity(const struct run *run, uint32_t resource);
bool fits_a_node(const struct run *run, const lsched_resources *needed);

#endif
