/* How a job ended and what it used, as drmaa_wait() gives them. */
#ifndef DRMAA_RESULT_H
#define DRMAA_RESULT_H

#include "list.h"
#include "records.h"

int stat_of(const struct record *record);

/* NULL if memory ran out. */
drmaa_attr_values_t *usage_of(const struct record *record);

#endif
