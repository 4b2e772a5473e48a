/* An attempt's files, and the marks in the workspace that tell a later run what a killed one left.
 */
#ifndef RUN_MARKS_H
#define RUN_MARKS_H

#include "run.h"

bool make_mark(const char *path, const char *content);

/* False if the workspace has no mark of that name. */
bool read_mark(const struct run *run, const char *name, char *content, size_t size);

/* A file in the workspace for the task's present attempt. */
struct path attempt_file(const struct run *run, const struct task *task, const char *kind);

/* Where the task's present attempt works, if there is a scratch folder. */
struct path scratch_path(const struct run *run, const struct task *task);

/* Its copy in the results folder until that is whole, and its scratch folder from then on. */
struct path arriving_path(const struct run *run, const struct task *task);
struct path departed_path(const struct run *run, const struct task *task);

/* Call before the attempt has a scratch folder or is handed to Slurm. `seat` says where it is in
 * which bundle, or is NULL. */
bool mark_attempt(const struct run *run, const struct task *task, const char *seat);

/* Call once a local process has started for the attempt: its job, or a helper. */
bool mark_process(const struct run *run, const struct task *task, const char *native_id);

/* Call once the attempt is in the log and before it is counted, or if it is not made after all. */
void clear_attempt(const struct run *run, const struct task *task);

enum mark_kind {
    MARK_SLURM,
    MARK_PROCESS
};

struct mark {
    enum mark_kind kind;
    const struct task *task; /* NULL if it is no longer in the file. */
    uint32_t attempt;
    char attempt_name[48];
    char content[LSCHED_NATIVE_ID_SIZE];
};

struct marks {
    struct mark *items; /* The caller frees them. */
    size_t count;
};

struct marks read_marks(const struct run *run);
void remove_mark(const struct run *run, const struct mark *mark);

#endif
