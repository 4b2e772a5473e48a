/* Lines of the Standard Workload Format. */
#ifndef REPLAY_SWF_H
#define REPLAY_SWF_H

#include "rows.h"

/* A line that starts with a semicolon. Sets a size if the line states it. */
bool swf_read_header(struct rows *rows, const char *text, int64_t *max_procs, int64_t *max_nodes);

bool swf_read_row(struct rows *rows, const char *text);

#endif
