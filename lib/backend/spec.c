#define _POSIX_C_SOURCE 200809L

#include "backend/spec.h"

#include "base/error.h"
#include "base/sized.h"
#include "os/poller.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define STRING_FIELDS(spec)                                                                        \
    {                                                                                              \
        &(spec)->directory, &(spec)->stdout_path, &(spec)->stderr_path, &(spec)->qos,              \
            &(spec)->sbatch_options, &(spec)->key, &(spec)->name, &(spec)->slurm_dependency,       \
            &(spec)->slurm_comment                                                                 \
    }

enum {
    STRING_FIELD_COUNT = 9
};

static size_t list_length(const char *const *list)
{
    size_t length = 0;

    while (list != NULL && list[length] != NULL)
        length++;
    return length;
}

static size_t list_size(const char *const *list)
{
    size_t size = sizeof *list;

    for (; list != NULL && *list != NULL; list++)
        size += sizeof *list + strlen(*list) + 1;
    return size;
}

size_t lsched__spec_storage_size(const lsched_job_spec *spec)
{
    const char *const *fields[STRING_FIELD_COUNT] = STRING_FIELDS(spec);
    size_t size = list_size(spec->argv) + list_size(spec->environment);

    for (size_t i = 0; i < STRING_FIELD_COUNT; i++)
        size += *fields[i] != NULL ? strlen(*fields[i]) + 1 : 0;
    return size;
}

static const char *move_string(const char *string, char **next)
{
    if (string == NULL)
        return NULL;

    size_t size = strlen(string) + 1;
    *next += size;
    return memcpy(*next - size, string, size);
}

static const char *const *move_list(const char *const *list, const char **copy, char **next)
{
    size_t length = list_length(list);

    for (size_t i = 0; i < length; i++)
        copy[i] = move_string(list[i], next);
    copy[length] = NULL;
    return copy;
}

void lsched__spec_move(lsched_job_spec *spec, void *storage)
{
    const char **fields[STRING_FIELD_COUNT] = STRING_FIELDS(spec);
    const char **argv = storage;
    const char **environment = argv + list_length(spec->argv) + 1;
    char *next = (char *)(environment + list_length(spec->environment) + 1);

    spec->argv = move_list(spec->argv, argv, &next);
    spec->environment = move_list(spec->environment, environment, &next);
    for (size_t i = 0; i < STRING_FIELD_COUNT; i++)
        *fields[i] = move_string(*fields[i], &next);
}

static lsched_status check_amounts(const lsched_job_spec *spec, lsched_error *error)
{
    static const char names[][16] = {"millicores", "memory_bytes", "disk_bytes", "milligpus"};

    for (uint32_t i = 0; i < LSCHED_RESOURCE_NAMED; i++) {
        int64_t amount = lsched_resources_get(&spec->resources, i);
        bool is_milli = i == LSCHED_RESOURCE_CORES || i == LSCHED_RESOURCE_GPUS;
        if (amount < 0 || amount > (is_milli ? LSCHED_MAX_MILLI : LSCHED_MAX_AMOUNT))
            return lsched__fail(error, LSCHED_E_INVALID, "%s is out of range: %" PRId64, names[i],
                                amount);
    }
    if (spec->time_limit_ns < 0)
        return lsched__fail(error, LSCHED_E_INVALID, "time_limit_ns is negative: %" PRId64,
                            spec->time_limit_ns);
    if (spec->max_requeues > LSCHED_MAX_REQUEUES)
        return lsched__fail(error, LSCHED_E_INVALID, "max_requeues is %" PRIu64 "; the most is %d",
                            spec->max_requeues, LSCHED_MAX_REQUEUES);
    return LSCHED_OK;
}

static lsched_status check_text(const lsched_job_spec *spec, lsched_error *error)
{
    if (spec->argv == NULL || spec->argv[0] == NULL || spec->argv[0][0] == '\0')
        return lsched__fail(error, LSCHED_E_INVALID, "argv names no program");
    for (const char *const *entry = spec->environment; entry != NULL && *entry != NULL; entry++) {
        if (**entry == '=' || strchr(*entry, '=') == NULL)
            return lsched__fail(error, LSCHED_E_INVALID,
                                "the environment entry \"%.80s\" is not NAME=value", *entry);
    }
    if (spec->slurm_comment != NULL && strlen(spec->slurm_comment) > LSCHED_MAX_COMMENT_BYTES)
        return lsched__fail(error, LSCHED_E_INVALID, "the comment is over %d bytes long",
                            LSCHED_MAX_COMMENT_BYTES);

    size_t size = lsched__spec_storage_size(spec);
    if (size > LSCHED_MAX_JOB_BYTES)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "the job has %zu bytes of text; the most is %d", size,
                            LSCHED_MAX_JOB_BYTES);
    return LSCHED_OK;
}

lsched_status lsched__spec_read(lsched_job_spec *spec, const lsched_job_spec *theirs,
                                lsched_error *error)
{
    const char **fields[STRING_FIELD_COUNT] = STRING_FIELDS(spec);

    LSCHED_TRY(lsched__read_struct(spec, sizeof *spec, theirs, "lsched_job_spec", error));
    LSCHED_TRY(lsched__check_flags(spec->flags, LSCHED_JOB_APPEND | LSCHED_JOB_NO_ARRAY,
                                   "lsched_job_spec.flags", error));
    for (size_t i = 0; i < STRING_FIELD_COUNT; i++) {
        if (*fields[i] != NULL && **fields[i] == '\0')
            *fields[i] = NULL;
    }
    LSCHED_TRY(check_amounts(spec, error));
    return check_text(spec, error);
}

lsched_status lsched__absolute_path(const char *path, char absolute[PATH_SIZE], lsched_error *error)
{
    absolute[0] = '\0';
    if ((path == NULL || path[0] != '/') && getcwd(absolute, PATH_SIZE) == NULL) {
        lsched__say_errno(error, "cannot tell the working directory", errno);
        return LSCHED_E_SYSTEM;
    }

    size_t used = strlen(absolute), room = PATH_SIZE - used;
    if (path != NULL &&
        (size_t)snprintf(absolute + used, room, "%s%s", used > 1 ? "/" : "", path) >= room)
        return lsched__fail(error, LSCHED_E_INVALID, "the path \"%.80s...\" is over %d bytes long",
                            path, PATH_SIZE - 1);
    return LSCHED_OK;
}
