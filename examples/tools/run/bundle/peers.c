#include "bundle/peers.h"

#include "queue.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define NOT_IN_LINE 0
#define LAST_IN_LINE UINT32_MAX

/* Tasks are given by their position plus one. Those that have started stay in line until they
 * come to its front. */
struct line {
    char *options;
    uint32_t first, last; /* `first` is LAST_IN_LINE if it is empty. */
    size_t most_seats;
};

struct peers {
    void *lines;    /* A tree, for tsearch(). */
    uint32_t *next; /* By position. */
};

struct peers *peers_create(size_t task_count)
{
    struct peers *peers = allocate(1, sizeof *peers);

    peers->next = allocate(task_count, sizeof *peers->next);
    return peers;
}

static void free_line(void *line)
{
    free(((struct line *)line)->options);
    free(line);
}

void peers_destroy(struct peers *peers)
{
    if (peers == NULL)
        return;
    tdestroy(peers->lines, free_line);
    free(peers->next);
    free(peers);
}

static int by_options(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->options, ((const struct line *)b)->options);
}

/* All that the scheduler or Slurm could tell two tasks apart by. */
static char *describe_options(struct run *run, const struct task *task)
{
    const lsched_sbatch_request *request = task_read(task, &run->request);
    size_t length;
    char *text;
    FILE *out = open_text(&text, &length);

    fprintf(out, "%" PRId64 " %" PRId64 " %" PRIu32 " %s\n%s", request->priority,
            request->time_limit_ns, array_limit(run, task) > 0 ? task->line : 0,
            run->options.learn_memory && task->name != NULL ? task->name : "",
            request->options != NULL ? request->options : "");
    close_text(out);
    return text;
}

static struct line *line_of(struct peers *peers, struct run *run, const struct task *task)
{
    struct line *made = allocate(1, sizeof *made);

    *made = (struct line){describe_options(run, task), LAST_IN_LINE, 0, run->options.bundle};

    struct line *line = *(struct line **)require(tsearch(made, &peers->lines, by_options));
    if (line != made)
        free_line(made);
    return line;
}

void peers_add(struct peers *peers, struct run *run, const struct task *task)
{
    uint32_t position = (uint32_t)(task - run->file.tasks);

    if (peers->next[position] != NOT_IN_LINE)
        return;

    struct line *line = line_of(peers, run, task);
    peers->next[position] = LAST_IN_LINE;
    *(line->first == LAST_IN_LINE ? &line->first : &peers->next[line->last - 1]) = position + 1;
    line->last = position + 1;
}

size_t *peers_most_seats(struct peers *peers, struct run *run, const struct task *task)
{
    return &line_of(peers, run, task)->most_seats;
}

/* One that has run out of memory goes alone, with its own amount. */
static bool is_ready_peer(const struct run *run, const struct task *other)
{
    const struct task_state *state = state_of(run, other);
    lsched_task_info info = {.size = sizeof info};

    return state->fate == FATE_OPEN && state->flight == NULL && !state->is_resized &&
           lsched_task_get(run->scheduler, id_of(run, other), &info) == LSCHED_OK &&
           info.state == LSCHED_TASK_QUEUED && (info.flags & LSCHED_TASK_FLAG_HELD) == 0;
}

const struct task *peers_take(struct peers *peers, struct run *run, const struct task *task)
{
    for (struct line *line = line_of(peers, run, task); line->first != LAST_IN_LINE;) {
        uint32_t position = line->first - 1;
        line->first = peers->next[position];
        peers->next[position] = NOT_IN_LINE;
        if (is_ready_peer(run, &run->file.tasks[position]))
            return &run->file.tasks[position];
    }
    return NULL;
}
