/* Checking and copying a caller's job spec. */
#ifndef LSCHED_BACKEND_SPEC_H
#define LSCHED_BACKEND_SPEC_H

#include <libsched/backend.h>

enum {
    PATH_SIZE = 4096
};

/* Checks the caller's spec and copies it, but not what it points to. */
lsched_status lsched__spec_read(lsched_job_spec *spec, const lsched_job_spec *theirs,
                                lsched_error *error);

/* Joins `path`, which may be NULL, to the working directory unless it is absolute. */
lsched_status lsched__absolute_path(const char *path, char absolute[PATH_SIZE],
                                    lsched_error *error);

/* The bytes that lsched__spec_move() needs. */
size_t lsched__spec_storage_size(const lsched_job_spec *spec);

/* Copies all that a spec points to into `storage`, which is aligned for pointers. */
void lsched__spec_move(lsched_job_spec *spec, void *storage);

#endif
