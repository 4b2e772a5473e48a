#include "backend/slurm/discovery.h"

#include "backend/slurm/output.h"
#include "base/error.h"
#include "base/invariant.h"

/* Older reports are renewed when a job depends on them. */
#define REPORT_LIFE_NS (10 * LSCHED_MINUTE)

void lsched__discovery_renew(struct discovery *discovery)
{
    discovery->is_wanted = true;
}

void lsched__discovery_renew_if_old(struct discovery *discovery, int64_t now_ns)
{
    if (discovery->discovered_at_ns == 0 || now_ns - discovery->discovered_at_ns > REPORT_LIFE_NS)
        lsched__discovery_renew(discovery);
}

lsched_status lsched__discovery_tell(struct discovery *discovery, lsched_error *error)
{
    discovery->is_untold = false;
    if (discovery->discovered_at_ns != 0)
        return LSCHED_OK;
    return lsched__fail(error, discovery->failure, "%s", discovery->cause.message);
}

static bool has_asked_for_all(const struct discovery *discovery)
{
    const struct cluster *cluster = &discovery->next_cluster;

    return discovery->next_report == REPORT_COUNT ||
           (discovery->next_report == REPORT_USER && !cluster->summary.has_accounting) ||
           (discovery->next_report == REPORT_ASSOCIATIONS && cluster->user.length == 0);
}

/* The others are asked for side by side: the first job waits for them, and sacctmgr is slow. */
static bool needs_earlier_answers(enum cluster_report report)
{
    return report == REPORT_CONFIG || report == REPORT_PARTITIONS || report == REPORT_QOSES;
}

static int64_t due(const struct activity *activity)
{
    const struct discovery *discovery = CONTAINER_OF(activity, struct discovery, activity);

    if (!discovery->is_wanted || has_asked_for_all(discovery) ||
        (needs_earlier_answers(discovery->next_report) && activity->running > 0))
        return LSCHED_NEVER;
    return discovery->backoff.until_ns;
}

static void prepare(struct activity *activity, size_t slot, struct command_draft *draft)
{
    static const char commands[REPORT_COUNT][160] = {
        [REPORT_CONFIG] = "scontrol show config",
        [REPORT_PARTITIONS] = "scontrol --all --oneliner show partition",
        [REPORT_NODES] = "sinfo --all --noheader --noconvert --Node --Format=" SINFO_FORMAT,
        /* Looking the name up here could wait on a directory server. */
        [REPORT_USER] = "/usr/bin/id -un",
        [REPORT_QOSES] = "sacctmgr --noheader --parsable2 show qos format=" QOS_FORMAT,
        [REPORT_ASSOCIATIONS] =
            "sacctmgr --noheader --parsable2 show user withassoc format=" ASSOCIATION_FORMAT};
    struct discovery *discovery = CONTAINER_OF(activity, struct discovery, activity);
    enum cluster_report report = discovery->asked[slot] = discovery->next_report++;

    ASSERT(report < REPORT_COUNT);
    if (report == REPORT_CONFIG)
        discovery->round_begun_ns = discovery->context->now_ns;
    lsched__draft_add(draft, commands[report]);
    if (report == REPORT_ASSOCIATIONS) {
        lsched__text_format(&draft->words, "name=%.*s", SPAN_ARGS(discovery->next_cluster.user));
        lsched__text_end_word(&draft->words);
    }
}

static bool is_temporary(const struct command *command)
{
    return command->result == COMMAND_CUT_SHORT || command->result == COMMAND_PUT_OFF ||
           lsched__classify_refusal(lsched__text_span(&command->errors)) == REFUSAL_OUTAGE;
}

static void end_round(struct discovery *discovery)
{
    lsched__cluster_free(&discovery->next_cluster, discovery->context->allocator);
    for (size_t i = 0; i < MOST_COMMANDS; i++)
        discovery->asked[i] = REPORT_COUNT;
    discovery->next_report = REPORT_CONFIG;
    discovery->is_wanted = false; /* Whoever still needs the reports asks again. */
    discovery->rounds++;
}

static void fail(struct discovery *discovery, const char *cause, bool is_final)
{
    end_round(discovery);
    discovery->failure = discovery->context->lacked_memory ? LSCHED_E_NO_MEMORY : LSCHED_E_SYSTEM;
    lsched__say(&discovery->cause, "%s", cause);
    discovery->is_final = is_final;
    discovery->is_untold = true;
    if (!is_final || discovery->discovered_at_ns != 0)
        back_off(&discovery->backoff, discovery->context);
}

static void adopt_reports(struct discovery *discovery)
{
    struct cluster old = discovery->cluster;

    discovery->cluster = discovery->next_cluster;
    discovery->next_cluster = old;
    if (discovery->cluster.summary.nodes == 0) /* Hosts take the total for a bound on a job. */
        discovery->cluster.summary.total =
            (lsched_resources){.millicores = LSCHED_MAX_MILLI / LSCHED_CORE * LSCHED_CORE,
                               .memory_bytes = LSCHED_MAX_AMOUNT,
                               .disk_bytes = LSCHED_MAX_AMOUNT,
                               .milligpus = LSCHED_MAX_MILLI / LSCHED_GPU * LSCHED_GPU};
    discovery->discovered_at_ns = discovery->round_begun_ns;
    discovery->boots += !lsched__span_equals(old.boot_time, discovery->cluster.boot_time);
    discovery->backoff = (struct backoff){0};
    end_round(discovery);
}

/* The squeue of an older one lacks --me, so jobs could be submitted but never followed. */
static bool is_too_old(const lsched_slurm_cluster *summary)
{
    return summary->version_major > 0 && summary->version_major < 20;
}

static bool is_another_chosen(const struct discovery *discovery, lsched_error *cause)
{
    const char *setting = discovery->context->chosen_cluster;
    struct span chosen = lsched__span(setting), ours = discovery->next_cluster.name;

    lsched__span_cut(&chosen, '=');
    lsched__say(
        cause,
        "%s is set, but jobs can be followed only on this cluster, %.*s; unset it, or run on "
        "that cluster",
        setting, SPAN_ARGS(ours));
    return chosen.length > 0 && !lsched__span_equals(chosen, ours);
}

/* Jobs can be submitted without any report but the first, and while the accounting database is
 * down; they are then checked less. A site that keeps a report private is not at fault. */
static void finish(struct activity *activity, size_t slot, struct command *command)
{
    struct discovery *discovery = CONTAINER_OF(activity, struct discovery, activity);
    struct cluster *cluster = &discovery->next_cluster;
    enum cluster_report report = discovery->asked[slot];
    lsched_error cause;

    if (report == REPORT_COUNT)
        return;
    if (command->result == COMMAND_SUCCEEDED) {
        cluster->reports[report] = command->output;
        command->output.data = NULL;
        if (!lsched__cluster_read(cluster, report, discovery->context->allocator)) {
            discovery->context->lacked_memory = true;
            fail(discovery, "no memory for the cluster's description", false);
            return;
        }
        if (is_too_old(&cluster->summary)) {
            fail(discovery, "this Slurm is older than 20.02, and cannot be used", true);
            return;
        }
        if (report == REPORT_CONFIG && is_another_chosen(discovery, &cause)) {
            fail(discovery, cause.message, true);
            return;
        }
    } else if (report == REPORT_CONFIG || command->result == COMMAND_PUT_OFF ||
               command->lacked_memory || (report < REPORT_USER && is_temporary(command))) {
        fail(discovery, command->complaint.message, !is_temporary(command));
        return;
    } else if (!lsched__span_contains(lsched__text_span(&command->errors), "permission denied")) {
        lsched__runner_complain(discovery->runner, command);
    }
    if (has_asked_for_all(discovery) && activity->running == 0)
        adopt_reports(discovery);
}

void lsched__discovery_init(struct discovery *discovery, struct slurm_context *context,
                            struct runner *runner)
{
    *discovery = (struct discovery){.activity = {.due = due, .prepare = prepare, .finish = finish},
                                    .context = context,
                                    .runner = runner};
}

void lsched__discovery_free(struct discovery *discovery)
{
    lsched__cluster_free(&discovery->cluster, discovery->context->allocator);
    lsched__cluster_free(&discovery->next_cluster, discovery->context->allocator);
}
