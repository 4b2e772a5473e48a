#include "backend/slurm/runner.h"

#include "base/invariant.h"

#include <inttypes.h>
#include <string.h>

bool lsched__runner_init(struct runner *runner, struct slurm_context *context,
                         struct activity *const *activities, const char *directory)
{
    const lsched_allocator *allocator = context->allocator;

    runner->context = context;
    runner->activities = activities;
    runner->draft.words = runner->draft.input = (struct text){.allocator = allocator};
    runner->setting =
        (struct command_setting){.allocator = allocator,
                                 .environment = lsched__scrubbed_environment(allocator),
                                 .directory = directory,
                                 .timeout_ns = context->options.command_timeout_ns,
                                 .poller = context->backend->poller};
    return runner->setting.environment != NULL;
}

void lsched__runner_free(struct runner *runner)
{
    for (size_t i = 0; i < MOST_COMMANDS; i++) {
        if (runner->slots[i].activity != NULL)
            lsched__command_free(&runner->slots[i].command);
    }
    lsched__text_free(&runner->draft.words);
    lsched__text_free(&runner->draft.input);
    lsched__free(runner->setting.allocator, (void *)runner->setting.environment);
}

void lsched__runner_collect(struct runner *runner)
{
    struct slurm_context *context = runner->context;

    for (size_t i = 0; i < context->options.max_commands; i++) {
        struct activity *activity = runner->slots[i].activity;
        struct command *command = &runner->slots[i].command;
        if (activity == NULL)
            continue;
        lsched__command_advance(command, context->now_ns);
        if (command->result == COMMAND_RUNNING)
            continue;
        context->stats.failed_commands += command->result != COMMAND_SUCCEEDED;
        context->lacked_memory |= command->lacked_memory;
        runner->slots[i].activity = NULL;
        ASSERT(activity->running > 0);
        activity->running--;
        activity->finish(activity, i, command);
        lsched__command_free(command);
    }
}

static struct activity *first_due(const struct runner *runner)
{
    struct activity *const *each = runner->activities;

    while (*each != NULL && (*each)->due(*each) > runner->context->now_ns)
        each++;
    return *each;
}

void lsched__runner_start_what_is_due(struct runner *runner)
{
    struct slurm_context *context = runner->context;
    struct command_draft *draft = &runner->draft;

    for (size_t i = 0; i < context->options.max_commands; i++) {
        if (runner->slots[i].activity != NULL)
            continue;

        struct activity *activity = runner->slots[i].activity = first_due(runner);
        if (activity == NULL)
            return;
        lsched__text_clear(&draft->words);
        lsched__text_clear(&draft->input);
        activity->prepare(activity, i, draft);
        activity->running++;
        context->stats.commands++;
        lsched__command_start(&runner->slots[i].command, &runner->setting, &draft->words,
                              draft->input.length > 0 || draft->input.failed ? &draft->input : NULL,
                              context->now_ns);
    }
}

int64_t lsched__runner_deadline(const struct runner *runner, int64_t now_ns)
{
    int64_t deadline = LSCHED_NEVER;
    bool has_free_slot = false;

    for (size_t i = 0; i < runner->context->options.max_commands; i++) {
        if (runner->slots[i].activity == NULL)
            has_free_slot = true;
        else
            deadline = min64(deadline, lsched__command_deadline(&runner->slots[i].command, now_ns));
    }
    for (struct activity *const *each = runner->activities; has_free_slot && *each != NULL; each++)
        deadline = min64(deadline, (*each)->due(*each));
    return deadline;
}

void lsched__runner_complain(struct runner *runner, const struct command *command)
{
    if (strcmp(runner->last_complaint.message, command->complaint.message) != 0)
        lsched__notice(runner->context->backend, "%s", command->complaint.message);
    runner->last_complaint = command->complaint;
}

void lsched__runner_forget_complaint(struct runner *runner)
{
    runner->last_complaint.message[0] = '\0';
}

void lsched__runner_skip_line(struct runner *runner, const struct command *command,
                              struct span line)
{
    uint64_t count = ++runner->context->stats.skipped_lines;

    if ((count & (count - 1)) == 0)
        lsched__notice(runner->context->backend,
                       "skipped unreadable line %" PRIu64 " from %s: %.*s", count, command->name,
                       SPAN_ARGS(line));
}

void lsched__draft_add(struct command_draft *draft, const char *words)
{
    for (struct span rest = lsched__span(words); rest.length > 0;) {
        struct span word = lsched__span_cut(&rest, ' ');
        lsched__text_add_bytes(&draft->words, word.start, word.length);
        lsched__text_end_word(&draft->words);
    }
}
