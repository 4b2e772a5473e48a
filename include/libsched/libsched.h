/**
 * @file libsched.h
 * @brief The whole public API. Include this one.
 */
#ifndef LIBSCHED_LIBSCHED_H
#define LIBSCHED_LIBSCHED_H

#include <libsched/backend.h>
#include <libsched/base.h>
#include <libsched/resources.h>
#include <libsched/sbatch.h>
#include <libsched/slurm.h>
#include <libsched/units.h>

#endif
