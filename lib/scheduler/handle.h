/* What an `lsched` is, and what all public calls on one share. */
#ifndef LSCHED_SCHEDULER_HANDLE_H
#define LSCHED_SCHEDULER_HANDLE_H

#include "base/error.h"
#include "base/ring.h"
#include "base/sized.h"
#include "index/index.h"

#include <inttypes.h>

struct lsched {
    struct books books;
    struct queue queue;
    struct ring events;
    struct list feeds;
    bool auto_forget;
    uint64_t assignments;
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

#endif
