/* Creating the reference, finding its records and reading arguments. */
#include "model/reference/reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct reference *ref_create(const lsched_options *options)
{
    struct reference *ref = calloc(1, sizeof *ref);

    if (ref == NULL)
        abort();
    ref->options = *options;
    ref->now = options->now_ns;
    if (options->reserve_after_ns == 0 && !(options->flags & LSCHED_OPT_RESERVE_AT_ONCE))
        ref->options.reserve_after_ns = LSCHED_MINUTE;
    if (options->half_life_ns == 0)
        ref->options.half_life_ns = 7 * LSCHED_DAY;
    create_builtins(ref);
    return ref;
}

void ref_destroy(struct reference *ref)
{
    free(ref);
}

struct task *find_task(struct reference *ref, uint64_t id)
{
    EACH_TASK (ref, task) {
        if (task->id == id)
            return task;
    }
    return NULL;
}

struct worker *find_worker(struct reference *ref, uint64_t id)
{
    EACH_WORKER (ref, worker) {
        if (worker->id == id)
            return worker;
    }
    return NULL;
}

struct qos *find_qos(struct reference *ref, const char *name)
{
    EACH_QOS (ref, qos) {
        if (strcmp(qos->name, name == NULL ? "" : name) == 0)
            return qos;
    }
    return NULL;
}

struct account *find_account(struct reference *ref, const char *name)
{
    EACH_ACCOUNT (ref, account) {
        if (strcmp(account->name, name == NULL ? "" : name) == 0)
            return account;
    }
    return NULL;
}

struct data *find_data(struct reference *ref, uint64_t id)
{
    EACH_DATA(ref, data)
    {
        if (data->id == id)
            return data;
    }
    return NULL;
}

struct category *find_category(struct reference *ref, const char *name)
{
    EACH_CATEGORY(ref, category)
    {
        if (name != NULL && strcmp(category->name, name) == 0)
            return category;
    }
    return NULL;
}

int pool_number(struct reference *ref, const char *name)
{
    int pool = 1;

    if (name == NULL)
        return 0;
    while (pool <= ref->pool_count && strcmp(ref->pools[pool], name) != 0)
        pool++;
    if (pool > ref->pool_count)
        snprintf(ref->pools[++ref->pool_count], NAME_SIZE, "%s", name);
    return pool;
}

uint64_t label_bits(struct reference *ref, const char *const *labels, size_t count)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < count; i++) {
        size_t known = 0;
        while (known < ref->label_count && strcmp(ref->labels[known], labels[i]) != 0)
            known++;
        if (known == ref->label_count)
            snprintf(ref->labels[ref->label_count++], NAME_SIZE, "%s", labels[i]);
        bits |= UINT64_C(1) << known;
    }
    return bits;
}

void read_amounts(int64_t amounts[RESOURCES], const lsched_resources *resources, int64_t unstated)
{
    for (uint32_t r = 0; r < RESOURCES; r++) {
        int64_t amount = lsched_resources_get(resources, r);
        amounts[r] = amount != 0 || (resources->stated >> r & 1) ? amount : unstated;
    }
}

refusals check_amounts(const struct reference *ref, const lsched_resources *resources)
{
    for (int r = 0; r < RESOURCES; r++) {
        int64_t amount = lsched_resources_get(resources, (uint32_t)r);
        int64_t most = r == CORES || r == GPUS ? LSCHED_MAX_MILLI : LSCHED_MAX_AMOUNT;
        if (amount < 0 || amount > most || (amount != 0 && r >= ref->resource_count))
            return REFUSE(INVALID);
    }
    return 0;
}

refusals check_request(const struct reference *ref, const lsched_resources *request)
{
    return check_amounts(ref, request) |
           REFUSE_IF(request->milligpus > 1000 && request->milligpus % 1000 != 0, INVALID);
}

bool states_any(const lsched_resources *resources)
{
    int64_t amounts[RESOURCES];
    bool any = false;

    read_amounts(amounts, resources, UNSTATED);
    for (int r = 0; r < RESOURCES; r++)
        any |= amounts[r] != UNSTATED;
    return any;
}

void overwrite_amounts(int64_t amounts[RESOURCES], const lsched_resources *changes)
{
    int64_t stated[RESOURCES];

    read_amounts(stated, changes, UNSTATED);
    for (int r = 0; r < RESOURCES; r++)
        amounts[r] = stated[r] != UNSTATED ? stated[r] : amounts[r];
}
