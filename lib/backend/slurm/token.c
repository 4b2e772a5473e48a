#include "backend/slurm/token.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

#define TOKEN_DIGITS 16
#define LONGEST_ENTRY (sizeof ",+4000000" + TOKEN_DIGITS)

static uint64_t stir(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    return (value ^ value >> 29) * UINT64_C(0xd6e8feb86659fd93);
}

/* Jobs in flight across an upgrade of the library depend on this never changing. */
uint64_t lsched__token_of(const char *run_name, const char *key)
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

bool lsched__comment_add(struct comment *comment, uint64_t token)
{
    size_t size = sizeof comment->text;

    if (comment->run_start > 0 && token == comment->last + 1) {
        snprintf(comment->text + comment->run_start, size - comment->run_start, "+%" PRIu64,
                 ++comment->run_length);
    } else {
        size_t used = strlen(comment->text);
        if (used + LONGEST_ENTRY > size)
            return false;
        snprintf(comment->text + used, size - used, "%s" TOKEN_FORMAT,
                 used > 0 ? "," : COMMENT_PREFIX, token);
        comment->run_start = strlen(comment->text);
        comment->run_length = 0;
    }
    comment->last = token;
    return true;
}

static bool read_token(struct span digits, uint64_t *token)
{
    *token = 0;
    for (size_t i = 0; i < digits.length; i++) {
        char digit = digits.start[i];
        if (!lsched__is_one_of(digit, "0123456789abcdef"))
            return false;
        *token = *token << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    return digits.length == TOKEN_DIGITS;
}

bool lsched__comment_token(struct span comment, uint64_t task, uint64_t *token)
{
    if (!lsched__span_skip(&comment, COMMENT_PREFIX))
        return false;
    while (comment.length > 0) {
        struct span run = lsched__span_cut(&comment, ','), first = lsched__span_cut(&run, '+');
        int64_t more = 0;
        if (run.length > 0 && (!lsched__span_to_integer(run, &more) || more < 0))
            return false;
        if (task <= (uint64_t)more) {
            bool is_valid = read_token(first, token);
            *token += task;
            return is_valid;
        }
        task -= (uint64_t)more + 1;
    }
    return false;
}

bool lsched__token_set_init(struct token_set *set, const lsched_allocator *allocator, size_t most)
{
    size_t size = 1;

    while (size <= 2 * most)
        size *= 2;
    set->slots = lsched__calloc(allocator, size, sizeof *set->slots);
    set->mask = size - 1;
    return set->slots != NULL;
}

/* Where the token is or would go. An empty slot holds 0, so that one token is never a member. */
static uint64_t *slot_of(const struct token_set *set, uint64_t token)
{
    size_t index = (size_t)(stir(token) >> 32) & set->mask;

    while (set->slots[index] != 0 && set->slots[index] != token)
        index = (index + 1) & set->mask;
    return &set->slots[index];
}

void lsched__token_set_add(struct token_set *set, uint64_t token)
{
    *slot_of(set, token) = token;
}

bool lsched__token_set_has(const struct token_set *set, uint64_t token)
{
    return set->slots != NULL && *slot_of(set, token) != 0;
}
