/* The part of a survey that was asked for, ready to be printed. */
#ifndef RUN_STATUS_VIEW_H
#define RUN_STATUS_VIEW_H

#include "output.h"
#include "status/survey.h"
#include "words.h"

struct waiters {
    const char *reason;
    size_t count;
    size_t first; /* A position. */
};

struct view {
    const struct survey *survey;
    size_t *positions; /* Of the chosen tasks. */
    size_t count;
    size_t standings[STANDING_COUNT];
    struct waiters waiters[MOST_REASONS]; /* The most first; the last have a count of 0. */
    int64_t now_ns;
};

/* Chooses the tasks that have `wanted` for their name, label, line or key; or all, for NULL. Free
 * `positions`. */
void view_open(struct view *view, const struct survey *survey, const char *wanted);

/* How a task's last attempt in the log ended. */
struct phrase describe_end(const struct survey *survey, size_t position);

/* What it waits for, or waited for in vain; else empty. */
struct phrase describe_obstacle(const struct survey *survey, size_t position);

/* The files that have its output now. */
struct output_files find_output(const struct survey *survey, size_t position);

void print_as_text(const struct view *view);
void print_as_json(const struct view *view);

#endif
