/* How every task of a log stands, from all that can be read without the run's help. */
#ifndef RUN_STATUS_SURVEY_H
#define RUN_STATUS_SURVEY_H

#include "formats/log_format.h"
#include "status/snapshot.h"

enum standing {
    STANDING_SUCCEEDED,
    STANDING_FAILED,
    STANDING_CANCELLED,
    STANDING_SKIPPED,
    STANDING_NOT_NEEDED,
    STANDING_RUNNING,
    STANDING_WAITING,
    STANDING_UNFINISHED, /* No run is at work on it. */
    STANDING_COUNT
};

enum life {
    LIFE_ENDED,
    LIFE_ALIVE,
    LIFE_GONE,   /* It was killed, or left its jobs on Slurm. */
    LIFE_UNKNOWN /* There is a workspace, but no snapshot that we can read. */
};

/* What was kept of an attempt that failed; see output.h. */
struct failure {
    const char *attempt, *message, *out, *err;
};

struct survey {
    struct run *run; /* With the tasks and their fates, but no scheduler. */
    enum life life;
    struct picture picture; /* Unless it has ended, or is unknown. */
    struct path file;       /* Of tasks; empty if it is not known. */
    bool has_only_log;      /* The tasks are made from its records. */
    size_t unrecorded;      /* Then: how many more the last run is known to have had. */
    struct log_entry *last; /* In step with the tasks; `start` is NULL if there is none. */

    char *log_bytes, *task_bytes;
    struct fields failure_index;
    struct failure *failures; /* By attempt. */
    size_t failure_count;
};

/* Says what is wrong and gives false. `run` has only its options on entry. Call survey_free()
 * anyway.
 */
bool survey_take(struct survey *survey, struct run *run);
void survey_free(struct survey *survey);

const char *standing_name(enum standing standing);
enum standing standing_of(const struct survey *survey, size_t position);

/* The number of a waiting task's reason in the picture. */
size_t reason_of(const struct survey *survey, size_t position);

/* NULL unless the task is running. */
const struct sighting *sighting_of(const struct survey *survey, size_t position);

/* For the task's last attempt in the log; NULL if nothing was kept. */
const struct failure *failure_of(const struct survey *survey, size_t position);

#endif
