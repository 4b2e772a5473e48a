/* A bundle's folder in the workspace: all that passes between us and its runner on the node.
 *
 * `tasks` lists what to run. A task's *seat* is its place in that list, from 0. The runner *claims*
 * a seat by making the link N.start, and runs the task only if it was the one to make it; N.end
 * then says how the task ended. We *bar* a seat by making N.start ourselves. Only one of the two
 * can succeed, even on NFS, so a barred task has not run and never will, and may be sent elsewhere.
 */
#ifndef RUN_BUNDLE_FOLDER_H
#define RUN_BUNDLE_FOLDER_H

#include "fields.h"

#define BUNDLE_PREFIX "bundle-"

/* Whether a mark's content is a bundle's name, a slash and a seat. */
bool is_seat(const char *text);

void put_job(FILE *out, const lsched_job_spec *job);

/* The spec points into `fields` and into the result, which the caller frees. */
const char **take_job(struct fields *fields, lsched_job_spec *job);

/* Gives 0 or an errno, which is EEXIST if the seat is barred. */
int seat_claim(const char *folder, size_t seat, const char *node);

/* Gives whether the seat is barred now, by this call or an earlier one. */
bool seat_bar(const char *folder, size_t seat);

/* False unless it is claimed; else fills in `start_time_ns` and `node`. */
bool seat_read_start(const char *folder, size_t seat, lsched_job_update *start);

bool seat_write_end(const char *folder, size_t seat, const lsched_job_update *end);

/* `is_last_look` asks the file server itself, where a cache might still say that there is none. */
bool seat_read_end(const char *folder, size_t seat, bool is_last_look, lsched_job_update *end);

#endif
