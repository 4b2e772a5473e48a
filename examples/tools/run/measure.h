/* Adds up the disk that a folder takes, a little at a time, as it may hold millions of files. */
#ifndef RUN_MEASURE_H
#define RUN_MEASURE_H

#include "formats/common.h"

#include <dirent.h>

enum {
    MEASURED_DEPTH = 64 /* Each level takes a descriptor. What lies deeper is not counted. */
};

struct measure {
    DIR *open[MEASURED_DEPTH];
    size_t depth;
    int64_t bytes; /* Of what can be read. Links are not followed. */
};

void measure_begin(struct measure *measure, const char *folder);

/* Gives true once all is counted. */
bool measure_some(struct measure *measure);

void measure_abandon(struct measure *measure);

#endif
