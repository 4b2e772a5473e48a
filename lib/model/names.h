/* Names, and sets of labels. */
#ifndef LSCHED_MODEL_NAMES_H
#define LSCHED_MODEL_NAMES_H

#include "base/memory.h"

#include <libsched/worker.h>

/* A name is not empty, fits LSCHED_NAME_SIZE and has no control character. */
lsched_status lsched__check_name(const char *name, const char *what, lsched_error *error);

/* Distinct labels in strcmp order, one after another, each with its NUL. */
struct labels {
    char *text;
    size_t bytes;
};

#define FOR_EACH_LABEL(label, labels)                                                              \
    for (const char *label = (labels)->text;                                                       \
         (labels)->bytes != 0 && (label) != (labels)->text + (labels)->bytes;                      \
         (label) += strlen(label) + 1)

/* A caller's labels, checked and in order. It points to the caller's text. */
struct label_list {
    size_t count, bytes;
    const char *sorted[LSCHED_MAX_LABELS];
};

lsched_status lsched__labels_check(struct label_list *list, const char *const *given, size_t count,
                                   lsched_error *error);

/* Writes `list->bytes` bytes. */
void lsched__labels_pack(const struct label_list *list, char *text);

bool lsched__labels_have_all(const struct labels *have, const struct labels *wanted);
bool lsched__labels_have_any(const struct labels *have, const struct labels *wanted);

#endif
