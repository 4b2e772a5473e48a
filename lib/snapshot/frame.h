/* Finds the sections of a snapshot, and tells one that is whole from all else. */
#ifndef LSCHED_SNAPSHOT_FRAME_H
#define LSCHED_SNAPSHOT_FRAME_H

#include "snapshot/reader.h"

/* It reads each byte once, and needs no memory. Then `in` stands before the first section. */
lsched_status lsched__frame_open(struct reader *in, const void *bytes, size_t count,
                                 lsched_error *error);

/* Moves to the next section, if it has this tag and all is sound so far. */
bool lsched__frame_enter(struct reader *in, const char *tag);

#endif
