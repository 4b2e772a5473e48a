/* Runs Slurm's commands, a few at a time, for parts that it knows only as activities.
 *
 * Nothing is queued here. When a slot is free the runner asks each activity whether it is due, and
 * only then is the command written. So a command never carries what was true some time ago, and a
 * job that is cancelled while it waits for a slot is simply not in the next one. */
#ifndef LSCHED_BACKEND_SLURM_RUNNER_H
#define LSCHED_BACKEND_SLURM_RUNNER_H

#include "backend/slurm/command.h"
#include "backend/slurm/context.h"

#define MOST_COMMANDS 16

/* A command that is being written. */
struct command_draft {
    struct text words; /* Each ends with a NUL. */
    struct text input;
};

/* One kind of command. A part has it in its struct, and finds itself with CONTAINER_OF. */
struct activity {
    /* When it next wants to start one; LSCHED_NEVER if it has nothing to do. */
    int64_t (*due)(const struct activity *activity);
    /* `slot` is below MOST_COMMANDS, and names the command until it has finished. */
    void (*prepare)(struct activity *activity, size_t slot, struct command_draft *draft);
    /* Called once for each that was prepared, whatever its result, unless the runner is freed. */
    void (*finish)(struct activity *activity, size_t slot, struct command *command);
    size_t running; /* Not counting the one that `finish` is given. */
};

struct runner {
    struct slurm_context *context;
    struct activity *const *activities; /* The most urgent first; ends with NULL. */
    struct command_setting setting;
    struct command_slot {
        struct activity *activity; /* NULL while the slot is free. */
        struct command command;
    } slots[MOST_COMMANDS];
    struct command_draft draft;
    lsched_error last_complaint;
};

/* `directory` is where the commands are, or NULL. False if memory ran out. */
bool lsched__runner_init(struct runner *runner, struct slurm_context *context,
                         struct activity *const *activities, const char *directory);

/* Kills the commands that still run. Accepts a zeroed runner. */
void lsched__runner_free(struct runner *runner);

/* Reads what the commands have printed, and hands those that are over to their activities. */
void lsched__runner_collect(struct runner *runner);

void lsched__runner_start_what_is_due(struct runner *runner);
int64_t lsched__runner_deadline(const struct runner *runner, int64_t now_ns);

/* Warns the host that a command failed, unless the last warning said the same. */
void lsched__runner_complain(struct runner *runner, const struct command *command);

/* Lets the last warning be given again. */
void lsched__runner_forget_complaint(struct runner *runner);

/* Counts a line that cannot be read, and warns of the 1st, 2nd, 4th and so on: a site's banner
 * would otherwise be reported at every poll. */
void lsched__runner_skip_line(struct runner *runner, const struct command *command,
                              struct span line);

/* Adds words that single blanks part. The first continues a word that was begun. */
void lsched__draft_add(struct command_draft *draft, const char *words);

#endif
