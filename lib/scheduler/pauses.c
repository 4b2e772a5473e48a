/* Calls that pause workers. */
#include "model/decline.h"
#include "scheduler/handle.h"

static lsched_status need_reason(lsched *s, uint64_t id, const char *reason, struct worker **worker)
{
    LSCHED_TRY(need_worker(s, id, worker));
    return lsched__check_name(reason, "reason for the pause", &s->error);
}

lsched_status lsched_worker_unpause(lsched *s, uint64_t id, const char *reason)
{
    struct worker *worker;
    struct pause *pause;

    LSCHED_TRY(need_reason(s, id, reason, &worker));
    if ((pause = lsched__pause_find(worker, reason)) != NULL) {
        declines_end_on_change(&s->books, worker);
        lsched__pause_destroy(&s->books, pause);
    }
    return LSCHED_OK;
}

lsched_status lsched_worker_pause(lsched *s, uint64_t id, const char *reason, int64_t until_ns)
{
    struct worker *worker;

    LSCHED_TRY(need_reason(s, id, reason, &worker));
    LSCHED_TRY(need_not_negative(s, until_ns, "until_ns"));
    if (until_ns != 0 && until_ns <= s->books.now)
        return lsched_worker_unpause(s, id, reason);

    struct pause *pause = lsched__pause_find(worker, reason);
    if (!alarms_reserve(&s->books) ||
        (pause == NULL && (pause = lsched__pause_create(&s->books, worker, reason)) == NULL))
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to pause worker %" PRIu64, id);
    alarm_set(&s->books, &pause->end, until_ns != LSCHED_NEVER ? until_ns : 0);
    return LSCHED_OK;
}

lsched_status lsched_worker_list_pauses(lsched *s, uint64_t id, lsched_pause_info *infos,
                                        size_t element_size, size_t capacity, size_t *count)
{
    struct worker *worker;

    LSCHED_TRY(need_list(s, infos, element_size, capacity, count, "lsched_pause_info"));
    LSCHED_TRY(need_worker(s, id, &worker));

    *count = 0;
    LIST_FOR_EACH (struct pause, pause, &worker->pauses, link) {
        lsched_pause_info ours = {.until_ns = alarm_time(&s->books, &pause->end)};

        copy_name(ours.reason, pause->reason);
        if ((*count)++ < capacity)
            lsched__write_element(infos, element_size, *count - 1, &ours, sizeof ours);
    }
    return LSCHED_OK;
}
