/* Public structs start with their size, so that callers built against older or newer headers keep
 * working. These move such structs across the boundary. `type` names the struct in messages. */
#ifndef LSCHED_BASE_SIZED_H
#define LSCHED_BASE_SIZED_H

#include <libsched/base.h>

/* Copies the caller's struct into ours. Fields that it lacks become zero; fields that we lack
 * must be zero. The copy has our `size`, so it can be passed on. */
lsched_status lsched__read_struct(void *ours, size_t our_size, const void *theirs, const char *type,
                                  lsched_error *error);

/* The same for an array element, whose size comes from the call instead of its first field. */
lsched_status lsched__read_element(void *ours, size_t our_size, const void *theirs,
                                   size_t their_size, const char *type, lsched_error *error);

/* Checks a struct that we are to fill. Call it before changing anything. */
lsched_status lsched__check_output(const void *theirs, const char *type, lsched_error *error);

/* Checks an array of structs, to be read or filled. It may be NULL if it has no elements. */
lsched_status lsched__check_array(const void *theirs, size_t element_size, size_t count,
                                  const char *type, lsched_error *error);

/* Fills a checked struct, zeroing the fields that we lack and keeping its `size`. */
void lsched__write_struct(void *theirs, const void *ours, size_t our_size);

/* Fills one element of a checked array, and sets its `size`. */
void lsched__write_element(void *array, size_t element_size, size_t index, const void *ours,
                           size_t our_size);

lsched_status lsched__check_flags(uint64_t flags, uint64_t known, const char *field,
                                  lsched_error *error);

#endif
