#include "snapshot/writer.h"

#include <string.h>

static void hand_over(struct writer *out, const void *bytes, size_t count)
{
    if (out->status != LSCHED_OK)
        return;
    lsched__checksum_add(&out->checksum, bytes, count);
    if (out->options->write(out->options->context, bytes, count) != 0)
        out->status = LSCHED_E_SYSTEM;
}

static void fill_header(uint8_t *header, const char *tag, size_t length)
{
    memcpy(header, tag, TAG_BYTES);
    store_little_endian(header + TAG_BYTES, length, LENGTH_BYTES);
}

/* The buffer starts with room for the section's header. */
static void empty_buffer(struct writer *out)
{
    out->at = out->buffer + SECTION_HEADER_BYTES;
    out->end = out->buffer + out->capacity;
}

bool lsched__writer_open(struct writer *out, const lsched_allocator *allocator,
                         const lsched_save_options *options)
{
    uint8_t preamble[PREAMBLE_BYTES] = SNAPSHOT_MAGIC;

    out->allocator = allocator;
    out->options = options;
    out->tag = NULL;
    out->capacity = SECTION_BYTES + SECTION_BYTES / 8;
    out->buffer = lsched__alloc(allocator, out->capacity);
    out->status = out->buffer != NULL ? LSCHED_OK : LSCHED_E_NO_MEMORY;
    if (out->buffer == NULL)
        return false;
    empty_buffer(out);
    lsched__checksum_init(&out->checksum);
    store_little_endian(preamble + MAGIC_BYTES, LSCHED_SNAPSHOT_VERSION, VERSION_BYTES);
    hand_over(out, preamble, sizeof preamble);
    return out->status == LSCHED_OK;
}

void lsched__writer_section(struct writer *out, const char *tag)
{
    size_t bytes = (size_t)(out->at - out->buffer);

    if (bytes > SECTION_HEADER_BYTES) {
        fill_header(out->buffer, out->tag, bytes - SECTION_HEADER_BYTES);
        hand_over(out, out->buffer, bytes);
        empty_buffer(out);
    }
    out->tag = tag;
}

static void write_header(struct writer *out, const char *tag, size_t length)
{
    uint8_t header[SECTION_HEADER_BYTES];

    lsched__writer_section(out, tag);
    fill_header(header, tag, length);
    hand_over(out, header, sizeof header);
}

void lsched__writer_bytes(struct writer *out, const char *tag, const void *bytes, size_t count)
{
    if (count == 0)
        return;
    write_header(out, tag, count);
    hand_over(out, bytes, count);
}

lsched_status lsched__writer_close(struct writer *out)
{
    uint8_t checksum[CHECKSUM_BYTES];

    if (out->status == LSCHED_OK) {
        write_header(out, END_TAG, sizeof checksum);
        store_little_endian(checksum, out->checksum.value, sizeof checksum);
        hand_over(out, checksum, sizeof checksum);
    }
    lsched__free(out->allocator, out->buffer);
    return out->status;
}

void lsched__writer_grow(struct writer *out)
{
    size_t used = (size_t)(out->at - out->buffer);

    if (!lsched__grow(out->allocator, &out->buffer, &out->capacity, out->capacity + 1, 1)) {
        writer_lacks_memory(out);
        used = SECTION_HEADER_BYTES;
    }
    out->at = out->buffer + used;
    out->end = out->buffer + out->capacity;
}

void lsched__put_name(struct writer *out, const char *name)
{
    size_t bytes = strlen(name) + 1;

    if ((size_t)(out->end - out->at) < bytes)
        lsched__writer_grow(out);
    memcpy(out->at, name, bytes);
    out->at += bytes;
}

void lsched__put_labels(struct writer *out, const struct labels *labels)
{
    FOR_EACH_LABEL (label, labels)
        lsched__put_name(out, label);
    lsched__put_name(out, "");
}
