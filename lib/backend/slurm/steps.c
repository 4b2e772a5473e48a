/* Runs the activities' commands, a few at a time. */
#include "backend/slurm/adapter.h"

#include "base/error.h"
#include "base/wide.h"

#include <string.h>

/* The most urgent first. Ids to cancel or adjust are used before a new poll replaces them. */
static const struct activity *const activities[] = {&lsched__cancellation, &lsched__adjustment,
                                                    &lsched__lookup,       &lsched__poll,
                                                    &lsched__discovery,    &lsched__submission};

#define ACTIVITY_COUNT (sizeof activities / sizeof *activities)

bool lsched__slurm_is_running(const struct slurm *slurm, const struct activity *activity)
{
    for (size_t i = 0; i < slurm->options.max_commands; i++) {
        if (slurm->slots[i].activity == activity)
            return true;
    }
    return false;
}

void lsched__slurm_add_words(struct slurm *slurm, const char *words)
{
    for (struct span rest = lsched__span(words); rest.length > 0;) {
        struct span word = lsched__span_cut(&rest, ' ');
        lsched__text_add_bytes(&slurm->words, word.start, word.length);
        lsched__text_end_word(&slurm->words);
    }
}

void lsched__slurm_complain(struct slurm *slurm, const struct command *command)
{
    if (strcmp(slurm->last_complaint.message, command->complaint.message) != 0)
        lsched__notice(&slurm->backend, "%s", command->complaint.message);
    slurm->last_complaint = command->complaint;
}

void lsched__slurm_back_off(const struct slurm *slurm, struct backoff *backoff)
{
    backoff->delay_ns = min64(max64(2 * backoff->delay_ns, slurm->options.poll_interval_ns),
                              slurm->options.max_poll_interval_ns);
    backoff->until_ns = slurm->now_ns + backoff->delay_ns;
}

static void advance(struct slurm *slurm, struct slot *slot)
{
    const struct activity *activity = slot->activity;

    lsched__command_advance(&slot->command, slurm->now_ns);
    if (slot->command.result == COMMAND_RUNNING)
        return;
    slurm->stats.failed_commands += slot->command.result != COMMAND_SUCCEEDED;
    slurm->lacked_memory |= slot->command.lacked_memory;
    slot->activity = NULL;
    activity->finish(slurm, slot);
    lsched__command_free(&slot->command);
}

static void start_what_is_due(struct slurm *slurm, struct slot *slot)
{
    for (size_t i = 0; i < ACTIVITY_COUNT && slot->activity == NULL; i++) {
        if (activities[i]->due(slurm) <= slurm->now_ns)
            slot->activity = activities[i];
    }
    if (slot->activity == NULL)
        return;
    lsched__text_clear(&slurm->words);
    lsched__text_clear(&slurm->input);
    slot->activity->prepare(slurm, slot);
    slurm->stats.commands++;
    lsched__command_start(&slot->command, &slurm->setting, &slurm->words,
                          slurm->input.length > 0 || slurm->input.failed ? &slurm->input : NULL,
                          slurm->now_ns);
}

lsched_status lsched__slurm_step(lsched_backend *backend, int64_t now_ns)
{
    struct slurm *slurm = CONTAINER_OF(backend, struct slurm, backend);

    slurm->now_ns = now_ns;
    slurm->lacked_memory = false;
    for (size_t i = 0; i < slurm->options.max_commands; i++) {
        if (slurm->slots[i].activity != NULL)
            advance(slurm, &slurm->slots[i]);
    }
    if (slurm->plan_at_ns <= now_ns)
        lsched__slurm_plan_fresh_jobs(slurm);
    for (size_t i = 0; i < slurm->options.max_commands; i++) {
        if (slurm->slots[i].activity == NULL)
            start_what_is_due(slurm, &slurm->slots[i]);
    }
    if (slurm->lacked_memory)
        return lsched__fail(&backend->error, LSCHED_E_NO_MEMORY,
                            "no memory for talking to Slurm; it will be tried again");
    return LSCHED_OK;
}

int64_t lsched__slurm_deadline(const lsched_backend *backend, int64_t now_ns)
{
    const struct slurm *slurm = (const struct slurm *)backend;
    int64_t deadline = slurm->fresh != NULL ? slurm->plan_at_ns : LSCHED_NEVER;

    for (size_t i = 0; i < slurm->options.max_commands; i++) {
        if (slurm->slots[i].activity != NULL)
            deadline = min64(deadline, lsched__command_deadline(&slurm->slots[i].command, now_ns));
    }
    if (lsched__slurm_is_running(slurm, NULL)) { /* A slot is free. */
        for (size_t i = 0; i < ACTIVITY_COUNT; i++)
            deadline = min64(deadline, activities[i]->due(slurm));
    }
    return deadline;
}
