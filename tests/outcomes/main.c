/* What users of the default order must get, whatever the rule that gives it to them. */
#include "world.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: outcomes cases|drawn FIRST-SEED LAST-SEED [WORD]\n"
    "\n"
    "Checks waits, shares and utilisation on clusters that were written down, or drawn from the\n"
    "seed. With WORD, it makes only the checks that have it in their names, and prints them all.\n";

bool is_wanted(const struct tally *tally, const char *name)
{
    return tally->only == NULL || strstr(name, tally->only) != NULL;
}

bool record(struct tally *tally, bool holds, const char *name, uint64_t seed, const char *format,
            ...)
{
    va_list figures;

    tally->checks++;
    tally->failures += !holds;
    if (holds && tally->only == NULL)
        return holds;
    printf("%s seed %" PRIu64 ", %s: ", holds ? "ok  " : "FAIL", seed, name);
    va_start(figures, format);
    vprintf(format, figures);
    va_end(figures);
    putchar('\n');
    return holds;
}

int main(int argc, char **argv)
{
    bool drawn = argc > 1 && strcmp(argv[1], "drawn") == 0;

    if (argc < 4 || argc > 5 || (!drawn && strcmp(argv[1], "cases") != 0)) {
        fputs(usage, stderr);
        return 2;
    }

    struct tally tally = {.only = argc == 5 ? argv[4] : NULL};
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (uint64_t seed = strtoull(argv[2], NULL, 10); seed <= strtoull(argv[3], NULL, 10); seed++)
        (drawn ? check_drawn : check_cases)(&tally, seed);
    printf("%d of %d hold\n", tally.checks - tally.failures, tally.checks);
    return tally.failures > 0 || tally.checks == 0;
}
