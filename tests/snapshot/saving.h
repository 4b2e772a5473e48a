/* Shorthand for snapshots in memory. */
#ifndef TESTS_SNAPSHOT_SAVING_H
#define TESTS_SNAPSHOT_SAVING_H

#include "support/story.h"

#define SAVE(...) SIZED(lsched_save_options, __VA_ARGS__)
#define RESTORE(...) SIZED(lsched_restore_options, __VA_ARGS__)

struct saved {
    uint8_t *bytes; /* To be freed. */
    size_t count;
};

struct saved save(lsched *s, const lsched_save_options *options);
lsched *restore(struct saved saved, const lsched_restore_options *options);

/* Puts a restored scheduler in the place of a story's. */
lsched *restart(void **state, const lsched_restore_options *options);

#endif
