/* Asks the cluster about itself, in a round of reports. */
#include "backend/slurm/adapter.h"

#include "base/error.h"

/* Older reports are renewed when a job depends on them. */
#define REPORT_LIFE_NS (10 * LSCHED_MINUTE)

void lsched__slurm_want_cluster(struct slurm *slurm, int64_t now_ns)
{
    if (slurm->discovered_at_ns == 0 || now_ns - slurm->discovered_at_ns > REPORT_LIFE_NS)
        slurm->wants_discovery = true;
}

static bool has_asked_for_all(const struct slurm *slurm)
{
    const struct cluster *cluster = &slurm->next_cluster;

    return slurm->next_report == REPORT_COUNT ||
           (slurm->next_report == REPORT_USER && !cluster->summary.has_accounting) ||
           (slurm->next_report == REPORT_ASSOCIATIONS && cluster->user.length == 0);
}

/* The others are asked for side by side: the first job waits for them, and sacctmgr is slow. */
static bool needs_earlier_answers(enum report report)
{
    return report == REPORT_CONFIG || report == REPORT_PARTITIONS || report == REPORT_QOSES;
}

static int64_t due(const struct slurm *slurm)
{
    if (!slurm->wants_discovery || has_asked_for_all(slurm) ||
        (needs_earlier_answers(slurm->next_report) &&
         lsched__slurm_is_running(slurm, &lsched__discovery)))
        return LSCHED_NEVER;
    return slurm->discovery_backoff.until_ns;
}

static void prepare(struct slurm *slurm, struct slot *slot)
{
    static const char commands[REPORT_COUNT][128] = {
        [REPORT_CONFIG] = "scontrol show config",
        [REPORT_PARTITIONS] = "scontrol --all --oneliner show partition",
        [REPORT_NODES] = "sinfo --all --noheader --Node --Format=" SINFO_FORMAT,
        /* Looking the name up here could wait on a directory server. */
        [REPORT_USER] = "/usr/bin/id -un",
        [REPORT_QOSES] = "sacctmgr --noheader --parsable2 show qos format=" QOS_FORMAT,
        [REPORT_ASSOCIATIONS] =
            "sacctmgr --noheader --parsable2 show user withassoc format=" ASSOCIATION_FORMAT};
    struct span user = slurm->next_cluster.user;

    slot->report = slurm->next_report++;
    if (slot->report == REPORT_CONFIG)
        slurm->round_begun_ns = slurm->now_ns;
    lsched__slurm_add_words(slurm, commands[slot->report]);
    if (slot->report == REPORT_ASSOCIATIONS) {
        lsched__text_format(&slurm->words, "name=%.*s", SPAN_ARGS(user));
        lsched__text_end_word(&slurm->words);
    }
}

static bool is_temporary(const struct command *command)
{
    return command->result == COMMAND_CUT_SHORT || command->result == COMMAND_PUT_OFF ||
           lsched__classify_refusal(lsched__text_span(&command->errors)) == REFUSAL_OUTAGE;
}

static void end_round(struct slurm *slurm)
{
    lsched__cluster_free(&slurm->next_cluster, &slurm->backend.allocator);
    for (size_t i = 0; i < MOST_COMMANDS; i++)
        slurm->slots[i].report = REPORT_COUNT;
    slurm->next_report = REPORT_CONFIG;
    slurm->wants_discovery = false;
    slurm->plan_at_ns = 0; /* Fresh jobs ask again. */
}

static void fail(struct slurm *slurm, const char *cause, bool is_final)
{
    end_round(slurm);
    lsched__say(&slurm->discovery_error, "%s", cause);
    slurm->has_untold_failure = true;
    slurm->discovery_status = slurm->lacked_memory ? LSCHED_E_NO_MEMORY : LSCHED_E_SYSTEM;
    if (!is_final || slurm->discovered_at_ns != 0)
        lsched__slurm_back_off(slurm, &slurm->discovery_backoff);
    if (slurm->discovered_at_ns != 0)
        return;
    for (struct slurm_job *job = slurm->fresh, *next; job != NULL; job = next) {
        next = job->next;
        if (is_final)
            lsched__slurm_end_as(slurm, job, LSCHED_OUTCOME_NOT_STARTED, cause);
        else
            lsched__job_pending(&slurm->backend, &job->job, LSCHED_WAIT_TURN, cause);
    }
}

static void adopt_reports(struct slurm *slurm)
{
    struct cluster old = slurm->cluster;

    slurm->cluster = slurm->next_cluster;
    slurm->next_cluster = old;
    slurm->discovered_at_ns = slurm->round_begun_ns;
    slurm->boots += !lsched__span_equals(old.boot_time, slurm->cluster.boot_time);
    slurm->discovery_backoff = (struct backoff){0};
    slurm->largest_array = slurm->options.max_array_size; /* What was refused may be taken now. */
    end_round(slurm);
}

/* The squeue of an older one lacks --me, so jobs could be submitted but never followed. */
static bool is_too_old(const lsched_slurm_cluster *summary)
{
    return summary->version_major > 0 && summary->version_major < 20;
}

/* Jobs can be submitted without any report but the first, and while the accounting database is
 * down; they are then checked less. */
static void finish(struct slurm *slurm, struct slot *slot)
{
    struct command *command = &slot->command;
    enum report report = slot->report;

    if (report == REPORT_COUNT)
        return;
    if (command->result == COMMAND_SUCCEEDED) {
        slurm->next_cluster.reports[report] = command->output;
        command->output.data = NULL;
        if (!lsched__cluster_read(&slurm->next_cluster, report, &slurm->backend.allocator)) {
            slurm->lacked_memory = true;
            fail(slurm, "no memory for the cluster's description", false);
            return;
        }
        if (is_too_old(&slurm->next_cluster.summary)) {
            fail(slurm, "this Slurm is older than 20.02, and cannot be used", true);
            return;
        }
    } else if (report == REPORT_CONFIG || command->result == COMMAND_PUT_OFF ||
               command->lacked_memory || (report < REPORT_USER && is_temporary(command))) {
        fail(slurm, command->complaint.message, !is_temporary(command));
        return;
    } else {
        lsched__slurm_complain(slurm, command);
    }
    if (has_asked_for_all(slurm) && !lsched__slurm_is_running(slurm, &lsched__discovery))
        adopt_reports(slurm);
}

const struct activity lsched__discovery = {due, prepare, finish};
