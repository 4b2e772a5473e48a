/* Runs the simulation for a range of seeds. */
#include "model/simulation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: simulate [--trace] [--expect-rare-paths] FIRST_SEED [LAST_SEED]\n"
    "  --trace              print every call as a C statement\n"
    "  --expect-rare-paths  fail if one of the counted paths was never taken; the rarest\n"
    "                       count only over 1000 seeds or more\n"
    "Seeds that end in 00 make large histories; those that end in 50 take their choices from\n"
    "a string of bytes, as a fuzzer's do.\n";

#define AS_TEXT(name, text) text,

static const char *const rare_path_names[RARE_PATHS] = {LIST_RARE_PATHS(AS_TEXT)};

static bool run_seed(uint64_t seed, FILE *trace, struct outcome *outcome)
{
    struct choices choices = choices_from_seed(seed);
    uint8_t bytes[20000];

    if (seed % 100 == 50) {
        size_t count = choose(&choices, sizeof bytes);
        for (size_t i = 0; i < count; i++)
            bytes[i] = (uint8_t)choose(&choices, 256);
        choices = choices_from_bytes(bytes, count);
    }

    return simulate(&choices, seed % 100 == 0 ? SCALE_LARGE : SCALE_SMALL, trace, outcome);
}

/* A few hundred seeds take these only a few times, so any change to a rule might make it none. */
static bool needs_many_seeds(int path)
{
    return path == RARE_LIMIT_BY_PATIENCE || path == RARE_LIMIT_TAKEOVER ||
           path == RARE_DISPLACED || path == RARE_GREEDY_VICTIMS || path == RARE_PROMISE_BROKEN ||
           path == RARE_FREE_RETRY || path == RARE_BUSY_ACCOUNT_MOVED ||
           path == RARE_TAKEOVER_BY_AGE || path == RARE_MOVED || path == RARE_TIGHT ||
           path == RARE_LAPSED;
}

static bool report_rare_paths(const struct outcome *outcome, uint64_t seed_count)
{
    bool all_taken = true;

    printf("%12" PRIu64 " steps\n", outcome->steps);
    for (int path = 0; path < RARE_PATHS; path++) {
        printf("%12" PRIu64 " %s\n", outcome->rare[path], rare_path_names[path]);
        all_taken &= outcome->rare[path] != 0 || (needs_many_seeds(path) && seed_count < 1000);
    }
    return all_taken;
}

static bool read_seed(const char *text, uint64_t *seed)
{
    char *end;

    *seed = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && *end == '\0' && *seed != UINT64_MAX;
}

static bool take_option(char ***arguments, const char *option)
{
    bool found = **arguments != NULL && strcmp(**arguments, option) == 0;

    *arguments += found;
    return found;
}

int main(int argc, char **argv)
{
    char **seeds = argv + 1;
    bool tracing = take_option(&seeds, "--trace");
    bool expect_rare_paths = take_option(&seeds, "--expect-rare-paths");
    ptrdiff_t given = argv + argc - seeds;
    struct outcome outcome = {0};
    uint64_t first, last;

    if (given < 1 || given > 2 || !read_seed(seeds[0], &first) ||
        !read_seed(seeds[given - 1], &last) || last < first) {
        fputs(usage, stderr);
        return 2;
    }
    for (uint64_t seed = first; seed <= last; seed++) {
        fprintf(stderr, "seed %" PRIu64 "\r", seed); /* Still there after a crash. */
        if (run_seed(seed, tracing ? stdout : NULL, &outcome))
            continue;
        if (!tracing)
            run_seed(seed, stdout, &outcome);
        fprintf(stderr, "seed %" PRIu64 " failed: %s\n", seed, outcome.failure);
        return 1;
    }
    fprintf(stderr, "seeds %" PRIu64 " to %" PRIu64 " agree\n", first, last);
    if (!tracing && !report_rare_paths(&outcome, last - first + 1) && expect_rare_paths) {
        fputs("a counted path was never taken\n", stderr);
        return 1;
    }
    return 0;
}
