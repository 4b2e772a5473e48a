/* Calls that say what the queue could use. */
#include "policy/demand.h"
#include "policy/refresh.h"
#include "policy/workers_needed.h"
#include "scheduler/worker_values.h"

#include <libsched/demand.h>

lsched_status lsched_get_demand(lsched *s, const char *qos, lsched_demand *demand)
{
    struct demand sums = {0};
    struct qos *first;

    LSCHED_TRY(need_qos(s, qos, &first));
    LSCHED_TRY(lsched__check_output(demand, "lsched_demand", &s->error));

    bool complete = lsched__refresh(&s->policy);
    for (const struct qos *next = first; complete && next != NULL;
         next = qos == NULL ? next->hh.next : NULL)
        complete = lsched__add_demand(&s->policy, next, &sums);
    if (!complete)
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to add up the demand");

    lsched_demand ours = {.tasks = sums.tasks};
    lsched__amounts_write_sums(&ours.total, sums.total);
    lsched__amounts_write(&ours.largest, sums.largest, 0);
    lsched__write_struct(demand, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_workers_needed(lsched *s, const lsched_worker_spec *shape, uint64_t *workers)
{
    struct worker_values values;
    lsched_worker_spec ours;

    LSCHED_TRY(lsched__read_worker_spec(s, &ours, shape));
    LSCHED_TRY(need_pointer(s, workers, "the place for the number of workers"));

    bool batch_queue = (ours.flags & LSCHED_WORKER_BATCH_QUEUE) != 0;
    LSCHED_TRY(lsched__read_worker_values(s, &values, &ours, ALL_WORKER_FIELDS, batch_queue));

    struct worker worker = {.batch_queue = batch_queue,
                            .end_ns = values.end_ns,
                            .labels = values.labels,
                            .total = values.total,
                            .outside = values.outside,
                            .max_request = values.max_request};
    list_init(&worker.pauses);

    bool complete =
        lsched__refresh(&s->policy) && lsched__workers_needed(&s->policy, &worker, workers);
    lsched__free(&s->books.allocator, values.labels.text);
    return complete ? LSCHED_OK
                    : REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to count the workers needed");
}
