/* What a run leaves for --status to read: in the workspace while it lasts, and on the log after. */
#ifndef RUN_STATUS_SNAPSHOT_H
#define RUN_STATUS_SNAPSHOT_H

#include "fields.h"
#include "run.h"

/* These do nothing without a log. A note that cannot be written is no reason to stop the run. */
void snapshot_begin(struct run *run);
void snapshot_end(struct run *run);

/* Writes a snapshot if one is due, and gives the time until the next is. */
int64_t snapshot_update(struct run *run, bool has_news);

/* A run that has written none for a few of these is taken for dead, unless its lock shows. */
#define HEARTBEAT_NS (30 * LSCHED_SECOND)

/* A task's sign in a snapshot: its fate added to the first, or its reason added to the last. */
enum {
    SIGN_FATE = '0',
    SIGN_RUNNING = '@',
    SIGN_REASON = 'A',
    MOST_REASONS = 48
};

/* A task that runs, or whose files are moving. */
struct sighting {
    size_t position;
    int64_t started_ns; /* Since 1970, like all times here. */
    bool is_moving;
    const char *job, *node, *out, *err;
};

/* A snapshot, read back. Its text points into `fields`. */
struct picture {
    struct fields fields;
    const char *host;
    const char *activity; /* "running", "draining" or "stopping". */
    int64_t process, started_ns, taken_ns;
    bool is_on_slurm;
    const char *signs; /* In step with the tasks. */
    const char *reasons[MOST_REASONS];
    struct sighting *sightings; /* By position. */
    size_t sighting_count;
};

/* False if there is none, or it is another version's. Call picture_free() anyway. */
bool picture_read(const char *workspace, struct picture *picture);
void picture_free(struct picture *picture);
bool picture_is_of_live_run(const char *workspace, const struct picture *picture);

/* The tasks of the run that has the workspace, with their lines as in its file. */
struct path tasks_copy_path(const char *workspace);

/* What the last run noted on its log. It is an extended attribute, so it may be missing. */
struct footnote {
    struct path file; /* Empty if the tasks came from a pipe. */
    struct path output_folder;
    size_t task_count;
    bool by_command;
};

struct footnote footnote_read(const char *log);

#endif
