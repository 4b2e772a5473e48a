#include "snapshot/frame.h"

#include "base/error.h"
#include "snapshot/checksum.h"

#include <libsched/snapshot.h>

#include <inttypes.h>
#include <string.h>

enum {
    END_BYTES = SECTION_HEADER_BYTES + CHECKSUM_BYTES
};

static bool has_tag(const uint8_t *header, const char *tag)
{
    return memcmp(header, tag, TAG_BYTES) == 0;
}

static uint64_t section_length(const uint8_t *header)
{
    return load_little_endian(header + TAG_BYTES, LENGTH_BYTES);
}

static bool is_last_section(const uint8_t *header)
{
    return has_tag(header, END_TAG) && section_length(header) == CHECKSUM_BYTES;
}

/* Where the lengths of the sections lead: to the last, or to one that passes the end. */
static size_t follow_sections(const uint8_t *bytes, size_t count)
{
    size_t at = PREAMBLE_BYTES;

    while (count - at > END_BYTES && !has_tag(bytes + at, END_TAG) &&
           section_length(bytes + at) <= count - at - SECTION_HEADER_BYTES)
        at += SECTION_HEADER_BYTES + section_length(bytes + at);
    return at;
}

/* A damaged length leads past the end too. So it is cut only if it does not end as a snapshot does,
 * with room for one wrong byte there. */
static bool is_cut_short(const uint8_t *bytes, size_t count, size_t stop)
{
    const uint8_t expected[SECTION_HEADER_BYTES] = END_TAG "\4";
    size_t wrong = 0;

    if (count < PREAMBLE_BYTES + END_BYTES)
        return true;
    if (count - stop >= END_BYTES && has_tag(bytes + stop, END_TAG))
        return false;
    for (size_t i = 0; i < sizeof expected; i++)
        wrong += bytes[count - END_BYTES + i] != expected[i];
    return wrong > 1;
}

static lsched_status refuse_cut(size_t count, lsched_error *error)
{
    return lsched__fail(error, LSCHED_E_TRUNCATED, "the snapshot is cut short after %zu bytes",
                        count);
}

static lsched_status check_preamble(const uint8_t *bytes, size_t count, lsched_error *error)
{
    if (count > 0 && memcmp(bytes, SNAPSHOT_MAGIC, count < MAGIC_BYTES ? count : MAGIC_BYTES) != 0)
        return lsched__fail(error, LSCHED_E_NOT_SNAPSHOT, "this is not a snapshot of a scheduler");
    if (count < PREAMBLE_BYTES)
        return refuse_cut(count, error);

    uint64_t version = load_little_endian(bytes + MAGIC_BYTES, VERSION_BYTES);
    if (version == 0)
        return lsched__fail(error, LSCHED_E_DAMAGED, "the snapshot is damaged: its version is 0");
    if (version > LSCHED_SNAPSHOT_VERSION)
        return lsched__fail(error, LSCHED_E_UNSUPPORTED,
                            "the snapshot has version %" PRIu64
                            " of the format, and libsched %s reads none after %d",
                            version, lsched_version_string(), LSCHED_SNAPSHOT_VERSION);
    return LSCHED_OK;
}

static lsched_status check_whole(const uint8_t *bytes, size_t count, lsched_error *error)
{
    size_t stop = follow_sections(bytes, count);
    struct checksum checksum;

    if (is_cut_short(bytes, count, stop))
        return refuse_cut(count, error);
    if (count - stop != END_BYTES || !is_last_section(bytes + stop))
        return lsched__fail(error, LSCHED_E_DAMAGED,
                            "the snapshot is damaged: its sections do not add up to its %zu bytes",
                            count);
    lsched__checksum_init(&checksum);
    lsched__checksum_add(&checksum, bytes, count - CHECKSUM_BYTES);
    if (checksum.value != load_little_endian(bytes + count - CHECKSUM_BYTES, CHECKSUM_BYTES))
        return lsched__fail(error, LSCHED_E_DAMAGED,
                            "the snapshot is damaged: its checksum does not match");
    return LSCHED_OK;
}

lsched_status lsched__frame_open(struct reader *in, const void *bytes, size_t count,
                                 lsched_error *error)
{
    if (bytes == NULL && count > 0)
        return lsched__fail(error, LSCHED_E_INVALID, "the snapshot of %zu bytes is NULL", count);
    LSCHED_TRY(check_preamble(bytes, count, error));
    LSCHED_TRY(check_whole(bytes, count, error));

    const uint8_t *first = (const uint8_t *)bytes + PREAMBLE_BYTES;
    *in = (struct reader){.at = first, .end = first, .snapshot = bytes, .error = error};
    return LSCHED_OK;
}

bool lsched__frame_enter(struct reader *in, const char *tag)
{
    const uint8_t *header = in->end;

    if (!expect(in, in->at == header, "a section is longer than what it holds") ||
        !has_tag(header, tag))
        return false;
    in->at = header + SECTION_HEADER_BYTES;
    in->end = in->at + section_length(header);
    return true;
}
