/* What an `lsched` is, and what all public calls on one share. */
#ifndef LSCHED_SCHEDULER_HANDLE_H
#define LSCHED_SCHEDULER_HANDLE_H

#include "base/error.h"
#include "base/ring.h"
#include "base/sized.h"
#include "model/category.h"
#include "model/data.h"
#include "policy/policy.h"

#include <inttypes.h>

struct lsched {
    struct books books;
    struct policy policy;
    struct ring events;
    struct list feeds;
    bool auto_forget;
    int64_t half_life;
    uint64_t assignments;
    uint64_t *spec_buffer; /* See specs.c. */
    size_t spec_capacity;
    lsched_error error;
};

#define REFUSE(s, status, ...) lsched__fail(&(s)->error, (status), __VA_ARGS__)

/* Without a handle there is nowhere to keep a message; lsched_last_error(NULL) gives it. */
static inline lsched_status need_handle(const lsched *s)
{
    return s != NULL ? LSCHED_OK : LSCHED_E_INVALID;
}

static inline lsched_status need_pointer(lsched *s, const void *pointer, const char *name)
{
    return pointer != NULL ? LSCHED_OK : REFUSE(s, LSCHED_E_INVALID, "%s is NULL", name);
}

static inline lsched_status need_array(lsched *s, const void *array, size_t count, const char *name)
{
    return count == 0 ? LSCHED_OK : need_pointer(s, array, name);
}

/* The arguments of a call that fills an array of structs. */
static inline lsched_status need_list(lsched *s, const void *array, size_t element_size,
                                      size_t capacity, const size_t *count, const char *type)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__check_array(array, element_size, capacity, type, &s->error));
    return need_pointer(s, count, "count");
}

/* The arguments of a call that fills an array of ids. */
static inline lsched_status need_id_list(lsched *s, const uint64_t *ids, size_t capacity,
                                         const size_t *count)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(need_array(s, ids, capacity, "ids"));
    return need_pointer(s, count, "count");
}

static inline lsched_status need_amount(lsched *s, int64_t value, uint32_t resource,
                                        const char *name)
{
    if (value < 0 || value > largest_amount(resource))
        return REFUSE(s, LSCHED_E_INVALID, "%s is %" PRId64 "; it must be from 0 to %" PRId64, name,
                      value, largest_amount(resource));
    return LSCHED_OK;
}

/* Reads amounts that one task could be given. */
static inline lsched_status read_request(lsched *s, struct amounts *request,
                                         const lsched_resources *given, const char *field)
{
    LSCHED_TRY(lsched__amounts_read(request, given, &s->books.catalog, field, &s->error));
    if (request->of[GPUS] > LSCHED_GPU && request->of[GPUS] % LSCHED_GPU != 0)
        return REFUSE(s, LSCHED_E_INVALID,
                      "%s has %" PRId64 " milligpus; ask for whole GPUs or a part of one", field,
                      request->of[GPUS]);
    return LSCHED_OK;
}

/* What the host puts on a worker may pass its total, but must leave the sums room to work in. */
static inline lsched_status need_countable(lsched *s, const struct worker *worker,
                                           uint32_t resource, i128 more)
{
    if (more + worker->used.of[resource] + (resource == DISK ? worker->replica_bytes : 0) >
        MOST_CHARGED)
        return REFUSE(s, LSCHED_E_INVALID, "that would put more than 2^62 of %s on worker %" PRIu64,
                      s->books.catalog.names[resource], worker->link.id);
    return LSCHED_OK;
}

static inline lsched_status refuse_no_memory(lsched *s, uint64_t task_id)
{
    return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for task %" PRIu64, task_id);
}

static inline lsched_status need_not_negative(lsched *s, int64_t value, const char *name)
{
    if (value < 0)
        return REFUSE(s, LSCHED_E_INVALID, "%s is %" PRId64 "; it cannot be negative", name, value);
    return LSCHED_OK;
}

static inline lsched_status check_time(int64_t now_ns, lsched_error *error)
{
    if (now_ns < 0 || now_ns == LSCHED_NEVER)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "now_ns is %" PRId64 "; it must be from 0 to below LSCHED_NEVER",
                            now_ns);
    return LSCHED_OK;
}

static inline lsched_status need_task(lsched *s, uint64_t id, struct task **task)
{
    LSCHED_TRY(need_handle(s));
    *task = task_find(&s->books, id);
    return *task != NULL ? LSCHED_OK : REFUSE(s, LSCHED_E_NOT_FOUND, "no task %" PRIu64, id);
}

static inline lsched_status need_worker(lsched *s, uint64_t id, struct worker **worker)
{
    LSCHED_TRY(need_handle(s));
    *worker = worker_find(&s->books, id);
    return *worker != NULL ? LSCHED_OK : REFUSE(s, LSCHED_E_NOT_FOUND, "no worker %" PRIu64, id);
}

static inline lsched_status need_qos(lsched *s, const char *name, struct qos **qos)
{
    LSCHED_TRY(need_handle(s));
    *qos = lsched__qos_find(&s->books, name);
    return *qos != NULL ? LSCHED_OK : REFUSE(s, LSCHED_E_UNKNOWN_QOS, "no QOS \"%.200s\"", name);
}

static inline lsched_status need_account(lsched *s, const char *name, struct account **account)
{
    LSCHED_TRY(need_handle(s));
    *account = lsched__account_find(&s->books, name);
    if (*account == NULL)
        return REFUSE(s, LSCHED_E_UNKNOWN_ACCOUNT, "no account \"%.200s\"", name);
    return LSCHED_OK;
}

static inline lsched_status need_data(lsched *s, uint64_t id, struct data **data)
{
    LSCHED_TRY(need_handle(s));
    *data = data_find(&s->books, id);
    return *data != NULL ? LSCHED_OK : REFUSE(s, LSCHED_E_NOT_FOUND, "no data %" PRIu64, id);
}

static inline lsched_status need_category(lsched *s, const char *name, struct category **category)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(need_pointer(s, name, "the category's name"));
    *category = lsched__category_find(&s->books, name);
    return *category != NULL ? LSCHED_OK
                             : REFUSE(s, LSCHED_E_NOT_FOUND, "no category \"%.200s\"", name);
}

static inline lsched_status need_resource(lsched *s, uint32_t resource)
{
    LSCHED_TRY(need_handle(s));
    if (resource >= s->books.catalog.count)
        return REFUSE(s, LSCHED_E_NOT_FOUND, "no resource number %" PRIu32, resource);
    return LSCHED_OK;
}

/* `to` has LSCHED_NAME_SIZE bytes, and the name was checked to fit. */
static inline void copy_name(char *to, const char *name)
{
    memcpy(to, name, strlen(name) + 1);
}

static inline void write_load(lsched_load *out, const struct quota *quota)
{
    out->running = (uint64_t)quota->running;
    out->queued = (uint64_t)quota->queued;
    out->reserved_for = reserved_for(quota->reservation);
    lsched__amounts_write_sums(&out->used, quota->used);
}

/* The flags that a spec and an info share. */
static inline uint32_t task_flags(const struct task *task)
{
    return (task->held ? LSCHED_TASK_FLAG_HELD : 0) |
           (task->exclusive ? LSCHED_TASK_FLAG_EXCLUSIVE : 0) |
           (task->fills_in ? LSCHED_TASK_FLAG_FILL_IN : 0);
}

static inline uint32_t worker_flags(const struct worker *worker)
{
    return (worker->batch_queue ? LSCHED_WORKER_BATCH_QUEUE : 0) |
           (worker->draining ? LSCHED_WORKER_DRAINING : 0);
}

#endif
