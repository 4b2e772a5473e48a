#include "formats/qos_words.h"

#include "formats/task_key.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"
#define FIELD(name) offsetof(lsched_qos_spec, name)

typedef bool reader(char *value, void *field, lsched_error *error);

static bool refuse(lsched_error *error, const char *format, const char *value)
{
    snprintf(error->message, sizeof error->message, format, value);
    return false;
}

/* sacctmgr's way to say that there is no limit. */
static bool is_unlimited(const char *value)
{
    return strcmp(value, "-1") == 0;
}

static bool read_priority(char *value, void *field, lsched_error *error)
{
    bool is_negative = value[0] == '-';
    uint32_t size;

    if (!count_from_text(value + is_negative, strlen(value + is_negative), &size))
        return refuse(error, "\"%.80s\" is not a whole number of up to 9 digits", value);
    *(int32_t *)field = is_negative ? -(int32_t)size : (int32_t)size;
    return true;
}

/* A task is submitted only when it may run, so limits on submitted jobs are limits on these too. */
static bool read_jobs(char *value, void *field, lsched_error *error)
{
    lsched_limit *limit = field;
    uint32_t count;

    if (is_unlimited(value))
        return true;
    if (!count_from_text(value, strlen(value), &count))
        return refuse(error, "\"%.80s\" is not a number of jobs", value);
    if ((limit->flags & LSCHED_LIMIT_NO_RUNNING) == 0 || count < limit->max_running)
        limit->max_running = count;
    limit->flags |= LSCHED_LIMIT_NO_RUNNING;
    return true;
}

static bool read_time(char *value, void *field, lsched_error *error)
{
    int64_t *limit = field;

    if (!is_unlimited(value) &&
        lsched_parse_duration(value, LSCHED_MINUTE, limit, error) != LSCHED_OK)
        return false;
    if (*limit == LSCHED_NEVER)
        *limit = 0;
    return true;
}

static bool read_amount(const char *name, const char *value, lsched_resources *resources,
                        lsched_error *error)
{
    static const struct {
        const char *name;
        uint32_t resource;
        bool is_size;
    } kinds[] = {{"cpu", LSCHED_RESOURCE_CORES, false},
                 {"mem", LSCHED_RESOURCE_MEMORY, true},
                 {"fs/disk", LSCHED_RESOURCE_DISK, true},
                 {"gres/gpu", LSCHED_RESOURCE_GPUS, false}};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        int64_t amount;
        if (strcasecmp(name, kinds[i].name) != 0)
            continue;
        if (is_unlimited(value))
            return true;
        lsched_status status = kinds[i].is_size
                                   ? lsched_parse_size(value, LSCHED_MIB, &amount, error)
                                   : lsched_parse_milli(value, &amount, error);
        return status == LSCHED_OK &&
               lsched_resources_set(resources, kinds[i].resource, amount) == LSCHED_OK;
    }
    return refuse(error, "\"%.80s\" is none of cpu, mem, fs/disk and gres/gpu", name);
}

static bool read_resources(char *value, void *field, lsched_error *error)
{
    for (char *item; (item = strsep(&value, ",")) != NULL;) {
        const char *name = strsep(&item, "=");
        if (item == NULL)
            return refuse(error, "\"%.80s\" is not of the form cpu=4", name);
        if (!read_amount(name, item, field, error))
            return false;
    }
    return true;
}

/* The one flag is always set, since a task that alone breaks a limit would wait for ever. */
static bool read_flags(char *value, void *field, lsched_error *error)
{
    (void)field;
    return strcasecmp(value, "DenyOnLimit") == 0 ||
           refuse(error, "\"%.80s\" is not supported; DenyOnLimit is", value);
}

static bool read_preempt_mode(char *value, void *field, lsched_error *error)
{
    uint32_t *flags = field;

    if (strcasecmp(value, "requeue") == 0)
        *flags |= LSCHED_QOS_PREEMPTIBLE;
    else if (strcasecmp(value, "off") == 0)
        *flags &= ~LSCHED_QOS_PREEMPTIBLE;
    else
        return refuse(error, "\"%.80s\" is not supported; requeue and off are", value);
    return true;
}

static const struct {
    const char *name;
    reader *read;
    size_t offset;
} settings[] = {
    {"Priority", read_priority, FIELD(priority)},
    {"GrpTRES", read_resources, FIELD(limit.resources)},
    {"GrpJobs", read_jobs, FIELD(limit)},
    {"GrpSubmitJobs", read_jobs, FIELD(limit)},
    {"MaxJobs", read_jobs, FIELD(per_account)},
    {"MaxJobsPerUser", read_jobs, FIELD(per_account)},
    {"MaxJobsPU", read_jobs, FIELD(per_account)},
    {"MaxSubmitJobs", read_jobs, FIELD(per_account)},
    {"MaxSubmitJobsPerUser", read_jobs, FIELD(per_account)},
    {"MaxSubmitPU", read_jobs, FIELD(per_account)},
    {"MaxTRESPerUser", read_resources, FIELD(per_account.resources)},
    {"MaxTRESPU", read_resources, FIELD(per_account.resources)},
    {"MaxTRES", read_resources, FIELD(max_request)},
    {"MaxTRESPerJob", read_resources, FIELD(max_request)},
    {"MinTRES", read_resources, FIELD(min_request)},
    {"MinTRESPerJob", read_resources, FIELD(min_request)},
    {"MaxWall", read_time, FIELD(max_time_limit_ns)},
    {"MaxWallDurationPerJob", read_time, FIELD(max_time_limit_ns)},
    {"PreemptMode", read_preempt_mode, FIELD(flags)},
    {"PreemptExemptTime", read_time, FIELD(min_run_time_ns)},
    {"Flags", read_flags, FIELD(flags)},
};

static bool read_setting(char *word, lsched_qos_spec *spec, struct problem *problem)
{
    const char *name = strsep(&word, "=");
    lsched_error error;

    for (size_t i = 0; i < COUNT_OF(settings) && word != NULL; i++) {
        if (strcasecmp(name, settings[i].name) == 0)
            return settings[i].read(word, (char *)spec + settings[i].offset, &error) ||
                   complain(problem, 0, "%s: %s", settings[i].name, error.message);
    }
    return complain(problem, 0,
                    "\"%.80s\" is not a setting such as Priority=, GrpTRES=, GrpJobs=, MaxJobs=, "
                    "MaxSubmitJobs=, MaxTRES=, MaxTRESPerUser=, MinTRES= or MaxWall=",
                    name);
}

bool qos_parse(char *text, lsched_qos_spec *spec, struct problem *problem)
{
    char *rest;
    const char *name = strtok_r(text, BLANKS, &rest);

    if (name != NULL && strncasecmp(name, "Name=", 5) == 0)
        name += 5;
    if (name == NULL || name[0] == '\0' || strchr(name, '=') != NULL)
        return complain(problem, 0, "the name must come first, as in \"small MaxJobs=2\"");

    *spec =
        (lsched_qos_spec){.size = sizeof *spec, .flags = LSCHED_QOS_DENY_ON_LIMIT, .name = name};
    for (char *word; (word = strtok_r(NULL, BLANKS, &rest)) != NULL;) {
        if (!read_setting(word, spec, problem))
            return false;
    }
    return true;
}
