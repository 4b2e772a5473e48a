/* What people are told about tasks, as it happens and at the end. */
#ifndef RUN_REPORT_H
#define RUN_REPORT_H

#include "run.h"

void report_remark(struct run *run, const struct task *task, const char *remark);
void report_retry(struct run *run, const struct task *task, const char *cause);

/* Also settles the task's fate. */
void report_failure(struct run *run, const struct task *task, const char *cause);

void report_summary(struct run *run);

#endif
