#include "driver/job_spec.h"

#include "backend/devices.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/wide.h"

#include <libsched/task.h>
#include <libsched/worker.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define THREAD_COUNT "OMP_NUM_THREADS"

static bool lacks_resources(const lsched_job_spec *job)
{
    return memcmp(&job->resources, &(lsched_resources){0}, sizeof job->resources) == 0;
}

bool lsched__job_assumes_core(const lsched_job_spec *job, const lsched_assignment *assignment,
                              lsched *s)
{
    lsched_task_info task = {.size = sizeof task};

    return lacks_resources(job) && assignment->grant.millicores == LSCHED_CORE &&
           lsched_task_get(s, assignment->task, &task) == LSCHED_OK && task.request.millicores == 0;
}

void lsched__job_inherit(lsched_job_spec *job, const lsched_assignment *assignment)
{
    job->id = assignment->token;
    if (job->worker == 0)
        job->worker = assignment->worker;
    if (lacks_resources(job)) {
        job->resources = assignment->grant;
        job->resources.stated = 0; /* To Slurm, a stated memory of 0 is all of it. */
    }
    if (job->time_limit_ns == 0)
        job->time_limit_ns = assignment->time_limit_ns;
}

/* Whether the variable of `setting`, which is "NAME=" and any value, is among them. */
static bool has_setting(const char *const *environment, const char *setting)
{
    for (; environment != NULL && *environment != NULL; environment++) {
        if (strncmp(*environment, setting, strcspn(setting, "=") + 1) == 0)
            return true;
    }
    return false;
}

bool lsched__job_lacks_thread_count(const lsched_job_spec *job)
{
    return getenv(THREAD_COUNT) == NULL && !has_setting(job->environment, THREAD_COUNT "=");
}

lsched_status lsched__job_add_environment(lsched_job_spec *job, const lsched_assignment *assignment,
                                          bool has_devices, bool gets_the_grant,
                                          struct job_storage *storage, lsched_error *error)
{
    size_t count = 0;

    while (job->environment != NULL && job->environment[count] != NULL)
        count++;
    if (!lsched__grow(storage->devices.allocator, &storage->environment,
                      &storage->environment_capacity, count + MAX_DEVICE_SETTINGS + 2,
                      sizeof *storage->environment))
        return lsched__fail(error, LSCHED_E_NO_MEMORY, "no memory for a job's environment");
    for (size_t i = 0; i < count; i++)
        storage->environment[i] = job->environment[i];

    if (has_devices && !has_setting(job->environment, VISIBLE_DEVICES "=")) {
        const struct text *settings = &storage->devices;
        LSCHED_TRY(lsched__describe_devices(&storage->devices, assignment->gpu_devices, error));
        for (size_t at = 0; at < settings->length; at += strlen(settings->data + at) + 1) {
            if (!has_setting(job->environment, settings->data + at))
                storage->environment[count++] = settings->data + at;
        }
    }
    if (gets_the_grant && lsched__job_lacks_thread_count(job)) {
        int64_t cores = (assignment->grant.millicores + LSCHED_CORE - 1) / LSCHED_CORE;
        snprintf(storage->threads, sizeof storage->threads, THREAD_COUNT "=%" PRId64,
                 max64(cores, 1));
        storage->environment[count++] = storage->threads;
    }
    storage->environment[count] = NULL;
    job->environment = storage->environment;
    return LSCHED_OK;
}

void lsched__job_storage_free(struct job_storage *storage)
{
    lsched__free(storage->devices.allocator, storage->environment);
    lsched__text_free(&storage->devices);
}
