/* Reads the values of one section. The checksum has vouched only that they are what someone wrote,
 * so each is checked. The first failure is kept, and every later value is the least that its range
 * allows, so a record may be read whole and then asked whether it `is_sound` before it is used. */
#ifndef LSCHED_SNAPSHOT_READER_H
#define LSCHED_SNAPSHOT_READER_H

#include "model/names.h"
#include "model/quota.h"
#include "snapshot/format.h"

struct reader {
    const uint8_t *at, *end;
    const uint8_t *snapshot; /* For the position in a message. */
    lsched_status status;
    lsched_error *error;
};

/* `what` completes "the snapshot is damaged: ". */
__attribute__((cold)) void lsched__reader_refuse(struct reader *in, const char *what);
__attribute__((cold)) void lsched__reader_lacks_memory(struct reader *in);

static inline bool is_sound(const struct reader *in)
{
    return in->status == LSCHED_OK;
}

/* Whether this holds, and all before it did. */
static inline bool expect(struct reader *in, bool holds, const char *otherwise)
{
    if (!holds)
        lsched__reader_refuse(in, otherwise);
    return holds && is_sound(in);
}

static inline bool expect_memory(struct reader *in, bool got_it)
{
    if (!got_it)
        lsched__reader_lacks_memory(in);
    return got_it && is_sound(in);
}

uint64_t lsched__get_long_uint(struct reader *in);

static inline uint64_t get_uint(struct reader *in)
{
    return in->at != in->end && *in->at < 0x80 ? *in->at++ : lsched__get_long_uint(in);
}

static inline int64_t get_int(struct reader *in)
{
    uint64_t value = get_uint(in);

    return (int64_t)(value >> 1 ^ -(value & 1));
}

static inline uint64_t get_up_to(struct reader *in, uint64_t most)
{
    uint64_t value = get_uint(in);

    if (value <= most)
        return value;
    lsched__reader_refuse(in, "a number is too large");
    return 0;
}

static inline int64_t get_size(struct reader *in, int64_t most)
{
    return (int64_t)get_up_to(in, (uint64_t)most);
}

/* `all` is one less than a power of two. */
static inline uint32_t get_flags(struct reader *in, uint32_t all)
{
    return (uint32_t)get_up_to(in, all);
}

/* Of things that follow, and take a byte or more each. That bounds the memory for them. */
static inline size_t get_count(struct reader *in, size_t most)
{
    size_t count = get_up_to(in, most);

    return expect(in, count <= (size_t)(in->end - in->at), "a list is longer than its section")
               ? count
               : 0;
}

static inline int64_t get_between(struct reader *in, int64_t least, int64_t most)
{
    int64_t value = get_int(in);

    return expect(in, value >= least && value <= most, "a number is out of range") ? value : least;
}

static inline u128 get_wide(struct reader *in)
{
    u128 low = get_uint(in);

    return (u128)get_uint(in) << 64 | low;
}

/* Those that were written count as stated. */
void lsched__get_amounts(struct reader *in, const struct catalog *catalog, struct amounts *amounts);

/* Amounts that one task could have. */
void lsched__get_request(struct reader *in, const struct catalog *catalog, struct amounts *request);

/* For a public call, which checks them again. */
void lsched__get_resources(struct reader *in, const struct catalog *catalog,
                           lsched_resources *resources);

/* It points into the snapshot, may be empty, and has yet to pass lsched__check_name(). */
const char *lsched__get_name(struct reader *in);

/* Gives how many there are. */
size_t lsched__get_labels(struct reader *in, const char *labels[LSCHED_MAX_LABELS]);

#endif
