#include "words.h"

#include "console.h"
#include "flight.h"
#include "stages.h"

#include <inttypes.h>
#include <stdarg.h>

PRINTF_LIKE(1) static struct phrase phrase_of(const char *format, ...)
{
    struct phrase phrase;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

static struct phrase place_of(const struct task *task)
{
    if (task->index == NO_INDEX)
        return phrase_of("line %" PRIu32, task->line);
    return phrase_of("line %" PRIu32 ", index %" PRIu32, task->line, task->index);
}

struct phrase title_of(struct run *run, const struct task *task)
{
    const char *label = task->name != NULL ? task->name : task_read(task, &run->request)->command;
    char excerpt[48];
    bool is_cut = label[copy_printable(excerpt, sizeof excerpt, label)] != '\0';

    return phrase_of("%s (%s%s)", place_of(task).text, excerpt, is_cut ? "..." : "");
}

struct phrase describe_dependency(const struct run *run, const struct dependency *dependency)
{
    static const char *const verbs[] = {
        [AFTER_OK] = "succeed", [AFTER_ANY] = "end", [AFTER_NOT_OK] = "fail"};
    const struct task_file *file = &run->file;

    if (dependency->node < file->count)
        return phrase_of("\"%s\" to %s", task_label(&file->tasks[dependency->node]).text,
                         verbs[dependency->condition]);

    const char *name = file->by_name[file->groups[dependency->node - file->count].first]->name;
    if (dependency->condition == AFTER_NOT_OK)
        return phrase_of("every \"%.200s\" to end, and one to fail", name);
    return phrase_of("every \"%.200s\" to %s", name, verbs[dependency->condition]);
}

/* Such as: 1 GiB of 8 GiB free. */
static struct phrase describe_room(const lsched_blocker *blocker)
{
    bool is_size =
        blocker->resource == LSCHED_RESOURCE_MEMORY || blocker->resource == LSCHED_RESOURCE_DISK;
    const char *(*format)(int64_t, char *, size_t) =
        is_size ? lsched_format_size : lsched_format_milli;
    char left[LSCHED_FORMAT_SIZE], total[LSCHED_FORMAT_SIZE];

    return phrase_of("%s of %s free",
                     format(blocker->available > 0 ? blocker->available : 0, left, sizeof left),
                     format(blocker->total, total, sizeof total));
}

static struct phrase describe_blocker(const struct run *run, const lsched_blocker *blocker)
{
    static const char *const nouns[LSCHED_RESOURCE_NAMED] = {[LSCHED_RESOURCE_CORES] = "cores",
                                                             [LSCHED_RESOURCE_MEMORY] = "memory",
                                                             [LSCHED_RESOURCE_DISK] = "disk",
                                                             [LSCHED_RESOURCE_GPUS] = "GPUs"};
    const char *noun = blocker->resource < COUNT_OF(nouns) ? nouns[blocker->resource] : NULL;
    bool is_limit = blocker->reason == LSCHED_REASON_LIMIT;

    if (is_limit && blocker->scope == LSCHED_SCOPE_ACCOUNT)
        return phrase_of("a place in the array of %s (%" PRId64 " at a time)", blocker->account,
                         blocker->total);
    if (is_limit && noun == NULL)
        return phrase_of("a place in QOS \"%s\" (%" PRId64 " at a time)", blocker->qos,
                         blocker->total);
    if (is_limit)
        return phrase_of("%s in QOS \"%s\" (%s)", noun, blocker->qos, describe_room(blocker).text);
    if (blocker->reason == LSCHED_REASON_RESERVATION)
        return phrase_of("room that is kept for %s, which has waited long",
                         place_of(task_with_id(&run->file, blocker->other_task)).text);
    if (blocker->resource == LSCHED_LACK_SOLE_USE)
        return phrase_of("a turn, as a task is --exclusive");
    if (noun != NULL && run->node_count > 1)
        return phrase_of("%s on one of the nodes", noun);
    if (noun != NULL)
        return phrase_of("%s (%s)", noun, describe_room(blocker).text);
    return phrase_of("room");
}

static struct phrase describe_pending(const struct run *run, const struct flight *flight)
{
    if (flight->phase == PHASE_IN_LINE)
        return phrase_of("a turn in a bundle that runs");
    if (flight->reason[0] == '\0')
        return phrase_of(is_remote(run) ? "Slurm" : "a turn");
    return phrase_of("%s: %s", is_remote(run) ? "Slurm" : "the system", flight->reason);
}

struct phrase describe_wait(struct run *run, const struct task *task)
{
    const struct flight *flight = state_of(run, task)->flight;
    lsched_blocker blockers[4];
    size_t count = 0;

    if (run->draining || run->stopping)
        return phrase_of("a later run, as nothing more starts");
    if (flight != NULL)
        return describe_pending(run, flight);
    if (!stages_is_ready(run, task))
        return describe_dependency(run, stages_obstacle(run, task));
    lsched_task_why(run->scheduler, id_of(run, task), blockers, sizeof *blockers,
                    COUNT_OF(blockers), &count);

    /* A limit of the user's own would hold the task back even on an empty machine. */
    for (size_t i = 0; i < count && i < COUNT_OF(blockers); i++) {
        if (blockers[i].reason == LSCHED_REASON_LIMIT)
            return describe_blocker(run, &blockers[i]);
    }
    if (count > 0 && blockers[0].reason != LSCHED_REASON_HELD)
        return describe_blocker(run, &blockers[0]);
    return phrase_of(run->options.slurm ? "a place among the jobs in flight (see --window)"
                                        : "a turn");
}

struct phrase describe_age(int64_t ns)
{
    int64_t seconds = ns > 0 ? ns / LSCHED_SECOND : 0;

    if (seconds < 3600)
        return phrase_of("%d:%02d", (int)(seconds / 60), (int)(seconds % 60));
    return phrase_of("%" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
                     (int)(seconds % 60));
}
