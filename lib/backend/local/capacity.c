#define _GNU_SOURCE

#include "backend/local/capacity.h"

#include "backend/devices.h"
#include "backend/spec.h"
#include "base/error.h"
#include "base/wide.h"
#include "os/poller.h"
#include "os/proc.h"

#include <libsched/local.h>
#include <libsched/units.h>
#include <libsched/worker.h>

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    MAX_CPUS = 8192, /* As many as Linux can be built for. */
    SETTING_SIZE = 64
};

/* 0 for "max", "-1" or anything else that is no limit. */
static int64_t positive(struct span text)
{
    int64_t number;

    return lsched__span_to_integer(text, &number) && number > 0 ? number : 0;
}

static void lower(int64_t *amount, int64_t limit, int64_t unit)
{
    if (limit > 0 && limit <= *amount / unit)
        *amount = limit * unit;
}

static struct span read_setting(const char *group, const char *name, char buffer[SETTING_SIZE])
{
    char path[PATH_SIZE + SETTING_SIZE];

    snprintf(path, sizeof path, "%s/%s", group, name);
    return lsched__read_small_file(path, buffer, SETTING_SIZE);
}

static int64_t read_number(const char *group, const char *name)
{
    char buffer[SETTING_SIZE];

    return positive(read_setting(group, name, buffer));
}

static void apply_quota(lsched_resources *capacity, int64_t quota, int64_t period)
{
    if (period > 0 && quota < INT64_MAX / LSCHED_CORE)
        lower(&capacity->millicores, quota * LSCHED_CORE / period, 1);
}

static void apply_group(const char *group, lsched_resources *capacity)
{
    char buffer[SETTING_SIZE];
    struct span period = read_setting(group, "cpu.max", buffer);
    struct span quota = lsched__span_cut(&period, ' ');

    apply_quota(capacity, positive(quota), positive(period));
    apply_quota(capacity, read_number(group, "cpu.cfs_quota_us"),
                read_number(group, "cpu.cfs_period_us"));
    lower(&capacity->memory_bytes, read_number(group, "memory.max"), 1);
    lower(&capacity->memory_bytes, read_number(group, "memory.high"), 1);
    lower(&capacity->memory_bytes, read_number(group, "memory.limit_in_bytes"), 1);
}

void lsched__apply_cgroups(const char *membership, const char *mount, lsched_resources *capacity)
{
    char buffer[2 * PATH_SIZE], group[PATH_SIZE];
    struct span rest = lsched__read_small_file(membership, buffer, sizeof buffer), path;

    while (lsched__span_next_line(&rest, &path)) {
        lsched__span_cut(&path, ':');
        struct span controllers = lsched__span_cut(&path, ':');

        /* Every level counts. In a container the path may be the host's, and only the top is there.
         */
        for (size_t end = 0; end <= path.length; end++) {
            if (end < path.length && path.start[end] != '/')
                continue;
            snprintf(group, sizeof group, "%s/%.*s%.*s", mount, SPAN_ARGS(controllers), (int)end,
                     path.start);
            apply_group(group, capacity);
        }
    }
}

static int64_t from_environment(const char *name)
{
    const char *value = getenv(name);

    return value != NULL ? positive(lsched__span(value)) : 0;
}

static void apply_slurm_job(lsched_resources *capacity)
{
    int64_t cpus = min64(from_environment("SLURM_CPUS_ON_NODE"), MAX_CPUS);

    lower(&capacity->millicores, cpus, LSCHED_CORE);
    lower(&capacity->memory_bytes, from_environment("SLURM_MEM_PER_NODE"), LSCHED_MIB);
    lower(&capacity->memory_bytes, from_environment("SLURM_MEM_PER_CPU"),
          max64(cpus, 1) * LSCHED_MIB);

    /* A site may leave the devices unnamed, or a user may have narrowed the list. */
    int64_t gpus = max64(min64(from_environment("SLURM_GPUS_ON_NODE"), LSCHED_MAX_GPUS),
                         capacity->milligpus / LSCHED_GPU);
    lower(&capacity->memory_bytes, from_environment("SLURM_MEM_PER_GPU"),
          max64(gpus, 1) * LSCHED_MIB);
}

static int64_t count_cores(void)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];

    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return sysconf(_SC_NPROCESSORS_ONLN);
    return CPU_COUNT_S(sizeof allowed, allowed);
}

static bool is_nvidia_gpu(struct span name, const void *context)
{
    int64_t number;

    (void)context;
    return lsched__span_skip(&name, "nvidia") && lsched__span_to_integer(name, &number);
}

/* The driver lists processors as nodes too, with a gpu_id of 0. A container may be denied a GPU
 * that is listed, and then cannot read its properties. */
static bool is_amd_gpu(struct span name, const void *nodes)
{
    char node[PATH_SIZE], buffer[SETTING_SIZE];

    snprintf(node, sizeof node, "%s/%.*s", (const char *)nodes, SPAN_ARGS(name));
    return read_number(node, "gpu_id") > 0 && read_setting(node, "properties", buffer).length > 0;
}

int lsched__count_gpu_devices(const char *devices, const char *amd_nodes)
{
    char driver[PATH_SIZE];
    int count = lsched__count_entries(devices, LSCHED_MAX_GPUS, is_nvidia_gpu, NULL);

    snprintf(driver, sizeof driver, "%s/kfd", devices);
    if (count <= 0 && access(driver, R_OK | W_OK) == 0)
        count = lsched__count_entries(amd_nodes, LSCHED_MAX_GPUS, is_amd_gpu, amd_nodes);
    return count > 0 ? count : 0;
}

static int64_t count_gpus(void)
{
    int listed = lsched__count_listed_devices();

    if (listed >= 0)
        return listed;
    /* Slurm names the devices of every job that has any. */
    if (getenv("SLURM_CPUS_ON_NODE") != NULL)
        return 0;
    return lsched__count_gpu_devices("/dev", "/sys/class/kfd/kfd/topology/nodes");
}

lsched_status lsched_local_detect(const char *directory, lsched_resources *capacity,
                                  lsched_error *error)
{
    struct statvfs disk;

    if (capacity == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the place for the capacity is NULL");
    if (directory == NULL)
        directory = ".";
    if (statvfs(directory, &disk) != 0) {
        lsched__say_errno(error, directory, errno);
        return LSCHED_E_SYSTEM;
    }

    u128 free_bytes = (u128)disk.f_bavail * disk.f_frsize;
    *capacity = (lsched_resources){
        .millicores = count_cores() * LSCHED_CORE,
        .memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
        .disk_bytes = free_bytes < LSCHED_MAX_AMOUNT ? (int64_t)free_bytes : LSCHED_MAX_AMOUNT,
        .milligpus = count_gpus() * LSCHED_GPU};
    lsched__apply_cgroups("/proc/self/cgroup", "/sys/fs/cgroup", capacity);
    apply_slurm_job(capacity);
    capacity->millicores = max64(capacity->millicores, LSCHED_CORE);
    return LSCHED_OK;
}
