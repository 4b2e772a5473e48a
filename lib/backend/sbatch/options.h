/* A set of sbatch options: read from text, laid over one another, and written back. */
#ifndef LSCHED_BACKEND_SBATCH_OPTIONS_H
#define LSCHED_BACKEND_SBATCH_OPTIONS_H

#include "backend/sbatch/catalog.h"
#include "base/text.h"

#include <libsched/sbatch.h>

struct sbatch_option {
    const char *name;  /* In full, without dashes. */
    const char *value; /* NULL if it has none. */
    int64_t number;    /* A numeric value in the library's units; for GRES, the milligpus. */
    enum value_type type;
    enum option_id id;
};

/* Each name at most once. It owns no text. */
struct sbatch_options {
    size_t count;
    struct sbatch_option items[LSCHED_SBATCH_MAX_OPTIONS];
};

struct sbatch_words {
    char text[LSCHED_SBATCH_MAX_BYTES + 2];
};

/* Reads `text` into `options`, which then point into `words`. `command` is set to what follows a
 * word "--", or to NULL. */
lsched_status lsched__options_parse(struct sbatch_options *options, struct sbatch_words *words,
                                    const char *text, const char **command, lsched_error *error);

/* Options that the host acts on itself. Their values are set aside unread. */
struct own_options {
    const char *const *names;
    const char **values; /* In step with the names. Those not given are left as they are. */
    size_t count;
};

lsched_status lsched__options_parse_own(struct sbatch_options *options, struct sbatch_words *words,
                                        const char *text, const struct own_options *own,
                                        const char **command, lsched_error *error);

/* NULL if it is not there. */
const struct sbatch_option *lsched__options_find(const struct sbatch_options *options,
                                                 enum option_id id);
const char *lsched__options_text(const struct sbatch_options *options, enum option_id id);
int64_t lsched__options_number(const struct sbatch_options *options, enum option_id id,
                               int64_t otherwise);

/* Adds an option, in place of those that it repeats or that sbatch would not take with it. */
lsched_status lsched__options_override(struct sbatch_options *options,
                                       const struct sbatch_option *option, lsched_error *error);
lsched_status lsched__options_override_all(struct sbatch_options *options,
                                           const struct sbatch_options *overrides,
                                           lsched_error *error);

void lsched__options_remove(struct sbatch_options *options, enum option_id id);

/* Whether an option is for sbatch, and not for whoever orders the jobs. */
bool lsched__option_reaches_sbatch(const struct sbatch_option *option);

/* Writes "--name=value" in a spelling that every version of sbatch reads. */
void lsched__option_write(struct text *text, const struct sbatch_option *option, bool quoted);

/* The fewest nodes that the job can get. */
int64_t lsched__options_nodes(const struct sbatch_options *options);

/* What --tres-per-task asks of "cpu" or "gpu", in thousandths; 0 if nothing. */
int64_t lsched__options_per_task(const struct sbatch_options *options, const char *name);

/* Whether they ask for a part of a GPU in Slurm's own ways, which are not counted as GPUs. */
bool lsched__options_share_gpu(const struct sbatch_options *options);

/* Sums what the options ask for over the job's tasks and nodes. */
lsched_status lsched__options_resources(const struct sbatch_options *options,
                                        lsched_resources *resources, lsched_error *error);

#endif
