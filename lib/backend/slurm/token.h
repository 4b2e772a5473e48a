/* Tokens name jobs where Slurm's ids cannot: before sbatch has answered, after the host restarts,
 * and when a controller that lost its state gives an id out again.
 *
 * They travel in the comment. The tasks of an array share one comment, so it lists them all in
 * order, as "lsched:TOKEN,TOKEN+N", where +N stands for the N tokens that count on from there. */
#ifndef LSCHED_BACKEND_SLURM_TOKEN_H
#define LSCHED_BACKEND_SLURM_TOKEN_H

#include "base/text.h"

#include <inttypes.h>

#define TOKEN_FORMAT "%016" PRIx64
#define COMMENT_PREFIX "lsched:"

uint64_t lsched__token_of(const char *run_name, const char *key);

struct comment {
    char text[1025];  /* The most that Slurm takes, and a NUL. */
    size_t run_start; /* Just after the last token that is spelled out. */
    uint64_t run_length;
    uint64_t last;
};

/* Adds the next task's token to a comment that began zeroed. False if it is full. */
bool lsched__comment_add(struct comment *comment, uint64_t token);

/* False if the comment is not one of ours, or has no such task. */
bool lsched__comment_token(struct span comment, uint64_t task, uint64_t *token);

/* A set of tokens, of a size fixed when it is made. A zeroed one is empty. */
struct token_set {
    uint64_t *slots;
    size_t mask;
};

bool lsched__token_set_init(struct token_set *set, const lsched_allocator *allocator, size_t most);
void lsched__token_set_add(struct token_set *set, uint64_t token);
bool lsched__token_set_has(const struct token_set *set, uint64_t token);

#endif
