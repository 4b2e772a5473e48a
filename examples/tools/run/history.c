#include "history.h"

#include "memory.h"

#include <stdlib.h>

/* A task by the hash of its command, as the log would have that. */
struct command {
    uint64_t hash;
    const struct task *task;
};

struct history {
    struct run *run;
    struct log_entry *last;
    struct command *commands; /* For --by-command, sorted; else NULL. */
    uint32_t records;
};

static int by_hash_and_line(const void *a, const void *b)
{
    const struct command *first = a, *second = b;
    int order = compare(first->hash, second->hash);

    return order != 0 ? order : compare(first->task->line, second->task->line);
}

static int by_hash(const void *a, const void *b)
{
    return compare(((const struct command *)a)->hash, ((const struct command *)b)->hash);
}

static struct command *sort_commands(struct run *run)
{
    struct command *commands = allocate(run->file.count, sizeof *commands);

    for (size_t i = 0; i < run->file.count; i++) {
        const struct task *task = &run->file.tasks[i];
        char *text = log_command(task_read(task, &run->request)->command, task->index);
        commands[i] = (struct command){task_hash(text, text), task};
        free(text);
    }
    qsort(commands, run->file.count, sizeof *commands, by_hash_and_line);
    return commands;
}

/* Lines with one command may differ in what matters, such as --chdir. So among several, a record
 * counts only for the one that is still on its line. */
static const struct task *task_with_command(const struct history *history,
                                            const struct log_entry *entry)
{
    const struct command *all = history->commands;
    size_t count = history->run->file.count;
    char *text = log_entry_text(entry, COLUMN_COMMAND);
    double line = log_entry_number(entry, COLUMN_LINE, 0);
    struct task place = {.line = line > 0 && line < UINT32_MAX ? (uint32_t)line : 0};
    struct command wanted = {task_hash(text, text), &place};
    const struct command *found = bsearch(&wanted, all, count, sizeof *all, by_hash);

    free(text);
    if (found != NULL && ((found > all && found[-1].hash == wanted.hash) ||
                          (found + 1 < all + count && found[1].hash == wanted.hash)))
        found = bsearch(&wanted, all, count, sizeof *all, by_hash_and_line);
    return found != NULL ? found->task : NULL;
}

static void note_record(void *context, const struct log_entry *entry)
{
    struct history *history = context;
    struct run *run = history->run;
    const struct task *task = task_with_key(&run->file, entry->key);

    memory_recall(run, entry);
    if (task != NULL && entry->attempt < state_of(run, task)->attempts)
        return;
    if (task != NULL)
        state_of(run, task)->attempts = entry->attempt;
    else if (history->commands != NULL)
        task = task_with_command(history, entry);
    if (task == NULL)
        return;
    state_of(run, task)->last_record = ++history->records;
    set_fate(run, task, entry->succeeded && run->options.resume ? FATE_DONE_BEFORE : FATE_OPEN);
    if (history->last != NULL)
        history->last[task - run->file.tasks] = *entry;
}

bool history_read(struct run *run, const char *bytes, size_t length, struct log_entry *last,
                  struct log_shape *shape, struct problem *problem)
{
    struct history history = {run, last, run->options.by_command ? sort_commands(run) : NULL, 0};
    bool ok = log_parse(bytes, length, note_record, &history, shape, problem);

    free(history.commands);
    return ok;
}
