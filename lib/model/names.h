/* Names, and sets of labels. */
#ifndef LSCHED_MODEL_NAMES_H
#define LSCHED_MODEL_NAMES_H

#include "base/memory.h"

/* A name is not empty, fits LSCHED_NAME_SIZE and has no control character. */
lsched_status lsched__check_name(const char *name, const char *what, lsched_error *error);

/* Distinct labels in strcmp order, one after another, each with its NUL. */
struct labels {
    char *text;
    size_t bytes;
};

/* Checks and copies a caller's list. The caller frees `text`, which is NULL if there are none. */
lsched_status lsched__labels_read(struct labels *labels, const char *const *given, size_t count,
                                  const lsched_allocator *allocator, lsched_error *error);

bool lsched__labels_have_all(const struct labels *have, const struct labels *wanted);
bool lsched__labels_have_any(const struct labels *have, const struct labels *wanted);

#endif
