#include "backend/slurm/job_tag.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

#define TAG_DIGITS 16
#define LONGEST_ENTRY (sizeof ",+4000000" + TAG_DIGITS)

static uint64_t stir(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    return (value ^ value >> 29) * UINT64_C(0xd6e8feb86659fd93);
}

/* Jobs in flight across an upgrade of the library depend on this never changing. */
uint64_t lsched__job_tag_of(const char *run_name, const char *key)
{
    uint64_t hash = 1;

    do
        hash = stir(hash + (unsigned char)*run_name);
    while (*run_name++ != '\0');
    do
        hash = stir(hash + (unsigned char)*key);
    while (*key++ != '\0');
    return hash;
}

uint64_t lsched__job_tag_of_id(const char *id)
{
    return lsched__job_tag_of("", id);
}

uint64_t lsched__array_mark(struct span id, struct span comment)
{
    uint64_t hash = 2;

    for (size_t i = 0; i < id.length; i++)
        hash = stir(hash + (unsigned char)id.start[i]);
    for (size_t i = 0; i < comment.length; i++)
        hash = stir(hash + (unsigned char)comment.start[i]);
    return hash;
}

bool lsched__comment_add(struct tag_comment *comment, uint64_t tag)
{
    size_t size = sizeof comment->text - comment->kept_free;

    if (comment->run_start > 0 && tag == comment->last + 1) {
        snprintf(comment->text + comment->run_start, size - comment->run_start, "+%" PRIu64,
                 ++comment->run_length);
    } else {
        size_t used = strlen(comment->text);
        if (used + LONGEST_ENTRY > size)
            return false;
        snprintf(comment->text + used, size - used, "%s" TAG_FORMAT,
                 used > 0 ? "," : COMMENT_PREFIX, tag);
        comment->run_start = strlen(comment->text);
        comment->run_length = 0;
    }
    comment->last = tag;
    return true;
}

bool lsched__read_tag(struct span digits, uint64_t *tag)
{
    *tag = 0;
    for (size_t i = 0; i < digits.length; i++) {
        char digit = digits.start[i];
        if (!lsched__is_one_of(digit, "0123456789abcdef"))
            return false;
        *tag = *tag << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    return digits.length == TAG_DIGITS;
}

bool lsched__comment_tag(struct span comment, uint64_t task, uint64_t *tag)
{
    if (!lsched__span_skip(&comment, COMMENT_PREFIX))
        return false;
    while (comment.length > 0) {
        struct span run = lsched__span_cut(&comment, ','), first = lsched__span_cut(&run, '+');
        int64_t more = 0;
        if (run.length > 0 && (!lsched__span_to_integer(run, &more) || more < 0))
            return false;
        if (task <= (uint64_t)more) {
            bool is_valid = lsched__read_tag(first, tag);
            *tag += task;
            return is_valid;
        }
        task -= (uint64_t)more + 1;
    }
    return false;
}

bool lsched__tag_set_init(struct tag_set *set, const lsched_allocator *allocator, size_t most)
{
    size_t size = 1;

    while (size <= 2 * most)
        size *= 2;
    set->slots = lsched__calloc(allocator, size, sizeof *set->slots);
    set->mask = size - 1;
    return set->slots != NULL;
}

/* Where the tag is or would go. An empty slot holds 0, so that one tag is never a member. */
static uint64_t *slot_of(const struct tag_set *set, uint64_t tag)
{
    size_t index = (size_t)(stir(tag) >> 32) & set->mask;

    while (set->slots[index] != 0 && set->slots[index] != tag)
        index = (index + 1) & set->mask;
    return &set->slots[index];
}

void lsched__tag_set_add(struct tag_set *set, uint64_t tag)
{
    *slot_of(set, tag) = tag;
}

bool lsched__tag_set_has(const struct tag_set *set, uint64_t tag)
{
    return set->slots != NULL && *slot_of(set, tag) != 0;
}
