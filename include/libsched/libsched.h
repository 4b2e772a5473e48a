/**
 * @file libsched.h
 * @brief The whole public API. Include this one.
 */
#ifndef LIBSCHED_LIBSCHED_H
#define LIBSCHED_LIBSCHED_H

#include <libsched/account.h>
#include <libsched/backend.h>
#include <libsched/base.h>
#include <libsched/blocked.h>
#include <libsched/category.h>
#include <libsched/data.h>
#include <libsched/demand.h>
#include <libsched/driver.h>
#include <libsched/feed.h>
#include <libsched/host.h>
#include <libsched/local.h>
#include <libsched/qos.h>
#include <libsched/resources.h>
#include <libsched/sbatch.h>
#include <libsched/scheduler.h>
#include <libsched/slurm.h>
#include <libsched/snapshot.h>
#include <libsched/srun.h>
#include <libsched/task.h>
#include <libsched/units.h>
#include <libsched/usage.h>
#include <libsched/worker.h>

#endif
