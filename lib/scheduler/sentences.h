/* Findings in words. An lsched_error serves as the buffer: it holds one clean line. */
#ifndef LSCHED_SCHEDULER_SENTENCES_H
#define LSCHED_SCHEDULER_SENTENCES_H

#include "policy/why.h"

enum subject {
    NAME_THE_TASK,
    SAY_ALSO /* In a sentence that follows another. */
};

/* `named`, unless NULL, is the only worker that was considered, so nothing is said of others. */
void lsched__say_blocker(lsched_error *out, const struct books *books, const struct task *task,
                         const struct worker *named, const struct blocker *blocker,
                         enum subject subject);

/* Whose limit a quota is, such as: QOS "gpu" for account "ana" */
void lsched__say_owner(lsched_error *out, const struct quota *quota);

#endif
