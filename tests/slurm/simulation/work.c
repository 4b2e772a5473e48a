#include "slurm/simulation/work.h"

struct work works[MOST_WORKS];

void works_begin(void)
{
    /* A command may exit with a status that means something when the script or Slurm gives it. */
    static const int loaded[] = {2, 116, 117, 118, 127};

    for (int i = 0; i < MOST_WORKS; i++) {
        struct work *work = &works[i];
        *work = (struct work){.status = 10 + i}; /* Its own, so that a mix-up shows. */
        if (one_in(2))
            work->status = one_in(5) ? loaded[below(sizeof loaded / sizeof *loaded)] : 0;
        work->duration_ns = below(one_in(2) ? 3 : 90) * LSCHED_SECOND;
        work->max_requeues = one_in(3) ? 1 + below(2) : 0;
    }
}

static bool befell(const struct work *work, unsigned mishaps)
{
    return (work->mishaps & mishaps) != 0;
}

/* Without a folder, nothing remembers a job that squeue has dropped. */
static bool is_beyond_recall(const struct work *work)
{
    return !world.site.has_state_folder && befell(work, MISHAP_PURGED);
}

void work_starts(struct work *work)
{
    int number = number_of(work);

    trace("work %d starts", number);
    require(!work->is_reported, "work %d starts after its end was reported", number);
    if (!is_beyond_recall(work)) {
        require(!work->is_running, "work %d runs twice at once", number);
        require(work->runs <= work->requeues, "work %d runs again without a requeue", number);
        require(work->runs <= work->max_requeues, "work %d runs more often than allowed", number);
    }
    work->runs++;
    work->is_running = true;
}

static bool is_accounted_for(const struct work *work, const lsched_job_update *update)
{
    /* sacct may name the cause that stopped another job with the same id. */
    if (update->outcome >= LSCHED_OUTCOME_KILLED && update->outcome <= LSCHED_OUTCOME_PREEMPTED &&
        world.site.has_accounting && befell(work, MISHAP_ID_REUSED))
        return true;

    switch (update->outcome) {
    case LSCHED_OUTCOME_FAILED:
        return !world.site.has_state_folder &&
               ((update->exit_code == 2 && befell(work, MISHAP_SCRIPT_MISSING)) ||
                (update->exit_code == 116 && work->requeues > work->max_requeues));
    case LSCHED_OUTCOME_KILLED:
        return befell(work, MISHAP_STOPPED);
    case LSCHED_OUTCOME_TIMED_OUT: /* A controller that missed such an end waits out the limit. */
        return befell(work, MISHAP_STOPPED | MISHAP_SCRIPT_MISSING) ||
               (work->runs == 0 &&
                befell(work, MISHAP_HOST_CANCELLED | MISHAP_SLURM_CANCELLED | MISHAP_REFUSED));
    case LSCHED_OUTCOME_CANCELLED:
        return befell(work, MISHAP_HOST_CANCELLED | MISHAP_SLURM_CANCELLED) ||
               (befell(work, MISHAP_SCRIPT_MISSING) && befell(work, MISHAP_PURGED) &&
                work->runs == 0) || /* From one poll to the next, so that it left its array. */
               work->requeues > work->max_requeues; /* By the adapter of an earlier host. */
    case LSCHED_OUTCOME_NODE_FAILED:
        return befell(work, MISHAP_NODE_FAILED);
    case LSCHED_OUTCOME_REQUEUED:
        return work->requeues > work->max_requeues;
    case LSCHED_OUTCOME_LOST:
        return befell(work, MISHAP_SLURM_CANCELLED | MISHAP_STOPPED) ||
               (befell(work, MISHAP_SCRIPT_MISSING) &&
                (befell(work, MISHAP_PURGED) || work->runs > 0)) ||
               befell(work, MISHAP_REQUEUED_WHEN_OVER) || is_beyond_recall(work);
    case LSCHED_OUTCOME_NOT_STARTED:
        return (work->runs == 0 || is_beyond_recall(work)) &&
               (befell(work, MISHAP_REFUSED | MISHAP_LONG_FALSE_START) ||
                work->missing_scripts > 3);
    default:
        return false;
    }
}

void work_is_reported(struct work *work, const lsched_job_update *update)
{
    uint32_t outcome = work->status == 0 ? LSCHED_OUTCOME_SUCCEEDED : LSCHED_OUTCOME_FAILED;
    bool is_true =
        work->has_finished && update->outcome == outcome && update->exit_code == work->status;

    require(is_true || is_accounted_for(work, update),
            "work %d (status %d, %u runs, mishaps %#x) is reported as %s: %s", number_of(work),
            work->status, work->runs, work->mishaps, lsched_job_outcome_name(update->outcome),
            update->message);
    require(!work->is_running, "work %d is reported as %s while it runs", number_of(work),
            lsched_job_outcome_name(update->outcome));
    work->is_reported = true;
    world.rare[is_true ? RARE_TRUE_RESULT : RARE_EXCUSED_RESULT]++;
}
