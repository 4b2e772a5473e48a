#include "base/sized.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

/* The upper bound catches a size that was never set before we read or write that far. */
enum {
    SMALLEST_STRUCT = 8,
    LARGEST_STRUCT = 16384
};

static size_t size_field(const void *theirs)
{
    uint32_t size;
    memcpy(&size, theirs, sizeof size);
    return size;
}

static lsched_status check_size(size_t size, const char *type, lsched_error *error)
{
    if (size < SMALLEST_STRUCT || size > LARGEST_STRUCT || size % 4 != 0)
        return lsched__fail(error, LSCHED_E_INVALID, "the size given for %s is %zu; use sizeof(%s)",
                            type, size, type);
    return LSCHED_OK;
}

lsched_status lsched__check_output(const void *theirs, const char *type, lsched_error *error)
{
    if (theirs == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the %s is NULL", type);
    return check_size(size_field(theirs), type, error);
}

lsched_status lsched__check_array(const void *theirs, size_t element_size, size_t count,
                                  const char *type, lsched_error *error)
{
    if (count == 0)
        return LSCHED_OK;
    if (theirs == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the array of %zu %s is NULL", count, type);
    return check_size(element_size, type, error);
}

lsched_status lsched__read_element(void *ours, size_t our_size, const void *theirs,
                                   size_t their_size, const char *type, lsched_error *error)
{
    for (size_t i = our_size; i < their_size; i++) {
        if (((const char *)theirs)[i] != 0)
            return lsched__fail(error, LSCHED_E_UNSUPPORTED,
                                "%s sets a field at byte %zu that libsched %s does not know", type,
                                i, lsched_version_string());
    }
    if (their_size < our_size)
        memset(ours, 0, our_size);
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    memcpy(ours, &(uint32_t){(uint32_t)our_size}, sizeof(uint32_t));
    return LSCHED_OK;
}

lsched_status lsched__read_struct(void *ours, size_t our_size, const void *theirs, const char *type,
                                  lsched_error *error)
{
    LSCHED_TRY(lsched__check_output(theirs, type, error));
    return lsched__read_element(ours, our_size, theirs, size_field(theirs), type, error);
}

void lsched__write_element(void *array, size_t element_size, size_t index, const void *ours,
                           size_t our_size)
{
    char *theirs = (char *)array + index * element_size;
    uint32_t size = (uint32_t)element_size;

    memcpy(theirs, ours, element_size < our_size ? element_size : our_size);
    if (element_size > our_size)
        memset(theirs + our_size, 0, element_size - our_size);
    memcpy(theirs, &size, sizeof size);
}

void lsched__write_struct(void *theirs, const void *ours, size_t our_size)
{
    lsched__write_element(theirs, size_field(theirs), 0, ours, our_size);
}

lsched_status lsched__check_flags(uint64_t flags, uint64_t known, const char *field,
                                  lsched_error *error)
{
    if ((flags & ~known) != 0)
        return lsched__fail(error, LSCHED_E_UNSUPPORTED, "%s has unknown bits 0x%" PRIx64, field,
                            flags & ~known);
    return LSCHED_OK;
}
