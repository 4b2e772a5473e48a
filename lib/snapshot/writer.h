/* Collects records in a buffer, and hands them to the host a section at a time. The first failure
 * is kept and all later writing is dropped, so the code for a record needs no checks. */
#ifndef LSCHED_SNAPSHOT_WRITER_H
#define LSCHED_SNAPSHOT_WRITER_H

#include "model/names.h"
#include "model/quota.h"
#include "snapshot/checksum.h"
#include "snapshot/format.h"

#include <libsched/snapshot.h>

enum {
    SECTION_BYTES = 64 * 1024 /* A section ends with the record that passes this. */
};

struct writer {
    uint8_t *at, *end; /* What is free of the buffer. */
    uint8_t *buffer;
    size_t capacity;
    const char *tag; /* Of the section in the buffer. */
    lsched_status status;
    const lsched_allocator *allocator;
    const lsched_save_options *options;
    struct checksum checksum;
};

/* Writes the preamble. Close it even if that fails. */
bool lsched__writer_open(struct writer *out, const lsched_allocator *allocator,
                         const lsched_save_options *options);

/* Writes the last section. LSCHED_E_NO_MEMORY or LSCHED_E_SYSTEM if anything failed. */
lsched_status lsched__writer_close(struct writer *out);

/* Ends the section under way, unless it is empty. The records that follow have this tag. */
void lsched__writer_section(struct writer *out, const char *tag);

/* A whole section, straight from the caller's memory. */
void lsched__writer_bytes(struct writer *out, const char *tag, const void *bytes, size_t count);

/* Leaves room for the longest name, at least. */
void lsched__writer_grow(struct writer *out);

static inline void writer_lacks_memory(struct writer *out)
{
    if (out->status == LSCHED_OK)
        out->status = LSCHED_E_NO_MEMORY;
}

static inline void end_record(struct writer *out)
{
    if (out->at - out->buffer >= SECTION_BYTES)
        lsched__writer_section(out, out->tag);
}

static inline void put_uint(struct writer *out, uint64_t value)
{
    if (out->end - out->at < LONGEST_NUMBER)
        lsched__writer_grow(out);

    uint8_t *at = out->at;
    for (; value > 0x7f; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    out->at = at + 1;
}

static inline void put_int(struct writer *out, int64_t value)
{
    put_uint(out, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

/* For a duration, an amount or a count, none of which is negative. */
static inline void put_size(struct writer *out, int64_t value)
{
    put_uint(out, (uint64_t)value);
}

static inline void put_wide(struct writer *out, u128 value)
{
    put_uint(out, (uint64_t)value);
    put_uint(out, (uint64_t)(value >> 64));
}

static inline void put_amounts(struct writer *out, const int64_t *of, uint32_t which)
{
    put_uint(out, which);
    FOR_EACH_BIT (r, which)
        put_size(out, of[r]);
}

static inline void put_stated(struct writer *out, const struct amounts *amounts)
{
    put_amounts(out, amounts->of, amounts->stated);
}

void lsched__put_name(struct writer *out, const char *name);
void lsched__put_labels(struct writer *out, const struct labels *labels);

#endif
