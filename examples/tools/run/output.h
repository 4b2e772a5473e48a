/* Where tasks' output goes, and what becomes of it. */
#ifndef RUN_OUTPUT_H
#define RUN_OUTPUT_H

#include "run.h"

/* Where the present attempt sends standard output (1) or error (2), unless its line says. */
struct path output_path(const struct run *run, const struct task *task, int stream);

/* The files of an attempt's two streams. A path is empty if there is none, and the second if it is
 * the same as the first. */
struct output_files {
    struct path out, err;
};

/* Where a reader finds the output of the present attempt, once that has started. */
struct output_files output_locate(struct run *run, const struct task *task);

/* Call before a new attempt starts. */
void output_prepare(const struct run *run, const struct task *task);

/* Keeps a job on Slurm from running its command, unless it has begun to; says which. A job first
 * creates its output file, and gives up if it cannot, so we take that name with a link to nowhere.
 * Unlike a hold, that needs no word with Slurm for each job. */
bool output_bar(const struct run *run, const struct task *task);

/* Copies it to our own streams. Gives 0, or an errno and what could not be written to. */
int output_show(const struct run *run, const struct task *task, const char **place);

/* Sees that the output of an attempt that failed stays, if there is a place for it, and gives the
 * files that have any. */
struct output_files output_keep(struct run *run, const struct attempt *attempt, bool runs_again);

/* Removes what the present attempt has in the workspace. */
void output_clear(struct run *run, const struct task *task);

/* For each attempt that failed with more to say than its record: its name, its message and its two
 * files, as fields. `log` is absolute, with no link in it. */
struct path failure_index_path(const char *log);

#endif
