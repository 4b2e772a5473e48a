/* What people are told about tasks, as it happens and at the end. */
#ifndef RUN_REPORT_H
#define RUN_REPORT_H

#include "output.h"

void report_remark(struct run *run, const struct task *task, const char *remark);
void report_retry(struct run *run, const struct attempt *attempt, const struct output_files *files);

/* Call once the task's fate is set. */
void report_failure(struct run *run, const struct attempt *attempt,
                    const struct output_files *files);

void report_running(struct run *run);

/* Says why, if the run has ended by itself with tasks that could not start. */
void report_stuck(struct run *run);
void report_summary(struct run *run);

#endif
