/* Calls on qualities of service. */
#include "policy/changes.h"
#include "policy/forecast.h"
#include "scheduler/handle.h"

#define ALL_QOS_FIELDS (2 * LSCHED_QOS_SET_MIN_RUN_TIME - 1)
#define CHANGES(fields, field) (((fields)&LSCHED_QOS_SET_##field) != 0)

static lsched_status read_qos_spec(lsched *s, lsched_qos_spec *ours, const lsched_qos_spec *given)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__read_struct(ours, sizeof *ours, given, "lsched_qos_spec", &s->error));
    return lsched__check_flags(
        ours->flags, LSCHED_QOS_DENY_ON_LIMIT | LSCHED_QOS_UNBILLED | LSCHED_QOS_PREEMPTIBLE,
        "lsched_qos_spec.flags", &s->error);
}

/* Overwrites the settings that `fields` names. */
static lsched_status read_settings(lsched *s, struct qos_settings *set, const lsched_qos_spec *spec,
                                   uint32_t fields)
{
    const struct catalog *catalog = &s->books.catalog;
    lsched_error *error = &s->error;
    bool has_factor = spec->usage_factor_milli != 0 || (spec->flags & LSCHED_QOS_UNBILLED) != 0;

    if (CHANGES(fields, PRIORITY))
        set->priority = spec->priority;
    if (CHANGES(fields, USAGE_FACTOR))
        set->factor_milli = has_factor ? spec->usage_factor_milli : 1000;
    if (CHANGES(fields, DENY_ON_LIMIT))
        set->deny_on_limit = (spec->flags & LSCHED_QOS_DENY_ON_LIMIT) != 0;
    if (CHANGES(fields, PREEMPTIBLE))
        set->preemptible = (spec->flags & LSCHED_QOS_PREEMPTIBLE) != 0;
    if (CHANGES(fields, MIN_RUN_TIME)) {
        LSCHED_TRY(need_not_negative(s, spec->min_run_time_ns, "min_run_time_ns"));
        set->min_run_time = spec->min_run_time_ns;
    }
    if (CHANGES(fields, LIMIT))
        LSCHED_TRY(lsched__limit_read(&set->limit, &spec->limit, catalog, "limit", error));
    if (CHANGES(fields, PER_ACCOUNT))
        LSCHED_TRY(lsched__limit_read(&set->per_account, &spec->per_account, catalog, "per_account",
                                      error));
    if (CHANGES(fields, MAX_REQUEST))
        LSCHED_TRY(lsched__amounts_read(&set->max_request, &spec->max_request, catalog,
                                        "max_request", error));
    if (CHANGES(fields, MIN_REQUEST))
        LSCHED_TRY(lsched__amounts_read(&set->min_request, &spec->min_request, catalog,
                                        "min_request", error));
    if (CHANGES(fields, MAX_TIME_LIMIT)) {
        LSCHED_TRY(need_not_negative(s, spec->max_time_limit_ns, "max_time_limit_ns"));
        set->max_time_limit = spec->max_time_limit_ns;
    }
    return LSCHED_OK;
}

static void apply_settings(lsched *s, struct qos *qos, const struct qos_settings *set)
{
    const struct qos_settings before = qos->set;

    qos->set = *set;
    lsched__qos_changed(&s->policy, qos, &before);
}

lsched_status lsched_qos_add(lsched *s, const lsched_qos_spec *spec)
{
    struct qos_settings set;
    lsched_qos_spec ours;
    struct qos *qos;

    LSCHED_TRY(read_qos_spec(s, &ours, spec));
    LSCHED_TRY(lsched__check_name(ours.name, "QOS's name", &s->error));
    if (lsched__qos_find(&s->books, ours.name) != NULL)
        return REFUSE(s, LSCHED_E_EXISTS, "QOS \"%s\" already exists", ours.name);
    LSCHED_TRY(read_settings(s, &set, &ours, ALL_QOS_FIELDS));
    qos = lsched__qos_create(&s->books, ours.name);
    if (qos == NULL)
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for QOS \"%s\"", ours.name);
    qos->set.priority = set.priority;
    lsched__qoses_changed(&s->policy, qos);
    apply_settings(s, qos, &set);
    return LSCHED_OK;
}

/* Its bounds decide which of its tasks are eligible, and their time limits. */
static void reindex_tasks(lsched *s, const struct qos *qos)
{
    for (struct task *task = NULL; (task = task_next(&s->books, task)) != NULL;) {
        if (task->state != LSCHED_TASK_QUEUED || task->class->qos != qos)
            continue;
        lsched__task_resizing(&s->policy, task);
        lsched__task_refile(&s->policy, task);
    }
}

static void watch_run_times(lsched *s, const struct qos *qos)
{
    FOR_EACH_ATTEMPT (attempt, &s->books) {
        if (attempt->task->class->qos != qos)
            continue;
        attempt_changing(&s->policy, attempt);
        lsched__attempt_watch_run_time(&s->books, attempt);
        lsched__attempt_changed(&s->policy, attempt);
    }
}

lsched_status lsched_qos_update(lsched *s, const lsched_qos_spec *spec, uint32_t fields)
{
    struct qos_settings set;
    lsched_qos_spec ours;
    struct qos *qos;

    LSCHED_TRY(read_qos_spec(s, &ours, spec));
    LSCHED_TRY(lsched__check_flags(fields, ALL_QOS_FIELDS, "fields", &s->error));
    LSCHED_TRY(need_qos(s, ours.name, &qos));
    set = qos->set;
    LSCHED_TRY(read_settings(s, &set, &ours, fields));

    if (set.preemptible && !alarms_reserve(&s->books))
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to change QOS \"%s\"", qos->name);

    bool preempts_differently =
        set.preemptible != qos->set.preemptible || set.min_run_time != qos->set.min_run_time;
    apply_settings(s, qos, &set);
    if (qos->association_count == 0)
        return LSCHED_OK;
    if (preempts_differently)
        watch_run_times(s, qos);
    if (CHANGES(fields, USAGE_FACTOR))
        lsched__attempts_rebill(&s->books);
    if (CHANGES(fields, MAX_REQUEST) || CHANGES(fields, MIN_REQUEST) ||
        CHANGES(fields, MAX_TIME_LIMIT))
        reindex_tasks(s, qos);
    return LSCHED_OK;
}

lsched_status lsched_qos_remove(lsched *s, const char *name)
{
    struct qos *qos;

    LSCHED_TRY(need_qos(s, name, &qos));
    if (qos == s->books.built_in_qos)
        return REFUSE(s, LSCHED_E_INVALID, "the built-in QOS cannot be removed");
    if (qos == s->books.default_qos || qos == s->books.gpu_qos)
        return REFUSE(s, LSCHED_E_IN_USE, "QOS \"%s\" is a default", name);
    if (qos->association_count > 0)
        return REFUSE(s, LSCHED_E_IN_USE, "QOS \"%s\" has tasks that have not ended", name);
    lsched__forecast_free(&s->policy, &qos->quota.forecast);
    lsched__qos_destroy(&s->books, qos);
    lsched__qoses_changed(&s->policy, NULL);
    return LSCHED_OK;
}

lsched_status lsched_qos_set_defaults(lsched *s, const char *general, const char *gpu)
{
    struct qos *for_any, *for_gpus = NULL;

    LSCHED_TRY(need_qos(s, general, &for_any));
    if (gpu != NULL)
        LSCHED_TRY(need_qos(s, gpu, &for_gpus));
    s->books.default_qos = for_any;
    s->books.gpu_qos = for_gpus;
    return LSCHED_OK;
}

lsched_status lsched_qos_get_defaults(lsched *s, const char **general, const char **gpu)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(need_pointer(s, general, "the place for the general QOS"));
    LSCHED_TRY(need_pointer(s, gpu, "the place for the GPU QOS"));
    *general = s->books.default_qos->name;
    *gpu = s->books.gpu_qos != NULL ? s->books.gpu_qos->name : NULL;
    return LSCHED_OK;
}

static void describe_qos(lsched_qos_info *info, const struct qos *qos)
{
    const struct qos_settings *set = &qos->set;

    *info = (lsched_qos_info){.flags = (set->deny_on_limit ? LSCHED_QOS_DENY_ON_LIMIT : 0) |
                                       (set->factor_milli == 0 ? LSCHED_QOS_UNBILLED : 0) |
                                       (set->preemptible ? LSCHED_QOS_PREEMPTIBLE : 0),
                              .priority = set->priority,
                              .usage_factor_milli = set->factor_milli,
                              .max_time_limit_ns = set->max_time_limit,
                              .min_run_time_ns = set->min_run_time};
    copy_name(info->name, qos->name);
    lsched__limit_write(&info->limit, &set->limit);
    lsched__limit_write(&info->per_account, &set->per_account);
    lsched__amounts_write(&info->max_request, set->max_request.of, set->max_request.stated);
    lsched__amounts_write(&info->min_request, set->min_request.of, set->min_request.stated);
    write_load(&info->load, &qos->quota);
}

lsched_status lsched_qos_get(lsched *s, const char *name, lsched_qos_info *info)
{
    lsched_qos_info ours;
    struct qos *qos;

    LSCHED_TRY(need_qos(s, name, &qos));
    LSCHED_TRY(lsched__check_output(info, "lsched_qos_info", &s->error));
    describe_qos(&ours, qos);
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_qos_get_account_load(lsched *s, const char *qos, const char *account,
                                          lsched_load *load)
{
    struct qos *of_qos;
    struct account *of_account;
    const struct association *association;

    LSCHED_TRY(need_qos(s, qos, &of_qos));
    LSCHED_TRY(need_account(s, account, &of_account));
    LSCHED_TRY(need_pointer(s, load, "the lsched_load"));
    association = lsched__association_find(&s->books, of_qos, of_account);
    *load = (lsched_load){0};
    if (association != NULL)
        write_load(load, &association->quota);
    return LSCHED_OK;
}

lsched_status lsched_qos_list(lsched *s, lsched_qos_info *infos, size_t element_size,
                              size_t capacity, size_t *count)
{
    size_t listed = 0;

    LSCHED_TRY(need_list(s, infos, element_size, capacity, count, "lsched_qos_info"));
    for (struct qos *qos = s->books.qoses; qos != NULL && listed < capacity; qos = qos->hh.next) {
        lsched_qos_info ours;

        describe_qos(&ours, qos);
        lsched__write_element(infos, element_size, listed++, &ours, sizeof ours);
    }
    *count = HASH_COUNT(s->books.qoses);
    return LSCHED_OK;
}
