/* Tags name jobs where Slurm's ids cannot: before sbatch has answered, after the host restarts,
 * and when a controller that lost its state gives an id out again.
 *
 * They travel in the comment. The tasks of an array share one comment, so it lists them all in
 * order, as "lsched:TAG,TAG+N", where +N stands for the N tags that count on from there. Jobs
 * with a name of their own add that of their run, which is otherwise their name: "...,TAG@RUN".
 * So do those with a comment of their own, which comes last: "...,TAG@RUN their words". */
#ifndef LSCHED_BACKEND_SLURM_JOB_TAG_H
#define LSCHED_BACKEND_SLURM_JOB_TAG_H

#include "base/text.h"

#include <inttypes.h>

#define TAG_FORMAT "%016" PRIx64
#define COMMENT_PREFIX "lsched:"
#define COMMENT_RUN_MARK '@'

uint64_t lsched__job_tag_of(const char *run_name, const char *key);

/* Stands for a Slurm id where tags are kept. It is that of a run with a name that none can have. */
uint64_t lsched__job_tag_of_id(const char *id);

/* Stands for an array likewise. Its id may be given out again, but not with the same comment. */
uint64_t lsched__array_mark(struct span id, struct span comment);

struct tag_comment {
    char text[1025];  /* The most that Slurm takes, and a NUL. */
    size_t kept_free; /* For what is to follow the tags. */
    size_t run_start; /* Just after the last tag that is spelled out. */
    uint64_t run_length;
    uint64_t last;
};

/* Adds the next task's tag to a comment that began zeroed. False if it is full. */
bool lsched__comment_add(struct tag_comment *comment, uint64_t tag);

/* Reads one as TAG_FORMAT writes it. */
bool lsched__read_tag(struct span digits, uint64_t *tag);

/* False if the comment is not one of ours, or has no such task. */
bool lsched__comment_tag(struct span comment, uint64_t task, uint64_t *tag);

/* A set of tags, of a size fixed when it is made. A zeroed one is empty. */
struct tag_set {
    uint64_t *slots;
    size_t mask;
};

bool lsched__tag_set_init(struct tag_set *set, const lsched_allocator *allocator, size_t most);
void lsched__tag_set_add(struct tag_set *set, uint64_t tag);
bool lsched__tag_set_has(const struct tag_set *set, uint64_t tag);

#endif
