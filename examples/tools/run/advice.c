#include "advice.h"

#include "console.h"
#include "memory.h"
#include "words.h"

#include <stdlib.h>
#include <string.h>

/* A smaller difference from the request is not worth a word. */
#define LEAST_EXCESS (64 * LSCHED_MIB)
#define LEAST_WASTE (256 * LSCHED_MIB)
#define LEAST_UNASKED LSCHED_GIB

enum {
    MISFITS_KEPT = 32,
    MISFITS_LISTED = 5
};

/* Tasks of one name that asked for one amount, and were far off in one direction. */
struct misfit {
    const struct task *task; /* The one with the highest peak. */
    int64_t asked, peak;
    bool is_bound; /* The peak was no more than that. */
    size_t count;
};

/* Only the kinds that were furthest off are kept. */
struct misfits {
    size_t count; /* Of tasks. */
    struct misfit kinds[MISFITS_KEPT];
};

struct advice {
    struct misfits took_more, took_less;
};

static int64_t error_of(const struct misfit *misfit)
{
    return llabs(misfit->peak - misfit->asked);
}

static bool are_alike(const struct misfit *a, const struct misfit *b)
{
    const char *first = a->task->name, *second = b->task->name;

    return a->asked == b->asked && strcmp(first ? first : "", second ? second : "") == 0;
}

static void add_misfit(struct misfits *misfits, struct misfit misfit)
{
    struct misfit *least = misfits->kinds;

    misfits->count++;
    for (struct misfit *kind = least; kind < misfits->kinds + MISFITS_KEPT; kind++) {
        if (kind->count > 0 && are_alike(kind, &misfit)) {
            misfit.count = ++kind->count;
            *kind = misfit.peak > kind->peak ? misfit : *kind;
            return;
        }
        least = error_of(kind) < error_of(least) ? kind : least;
    }
    if (error_of(&misfit) > error_of(least))
        *least = misfit;
}

static bool took_far_more(const struct misfit *misfit)
{
    int64_t asked = misfit->asked, peak = misfit->peak;

    if (misfit->is_bound)
        return false;
    return asked > 0 ? peak >= asked + asked / 2 && peak >= asked + LEAST_EXCESS
                     : peak >= LEAST_UNASKED;
}

void advice_note(struct run *run, const struct attempt *attempt)
{
    struct misfit misfit = {.task = attempt->task,
                            .asked =
                                task_read(attempt->task, &run->request)->resources.memory_bytes,
                            .is_bound = attempt->end.peak_memory_bytes == 0,
                            .count = 1};

    misfit.peak = misfit.asked > 0 ? peak_or_bound(run, attempt) : attempt->end.peak_memory_bytes;
    if (misfit.peak == 0)
        return;
    if (run->advice == NULL)
        run->advice = allocate(1, sizeof *run->advice);
    if (took_far_more(&misfit))
        add_misfit(&run->advice->took_more, misfit);
    else if (misfit.peak <= misfit.asked / 4 && misfit.peak <= misfit.asked - LEAST_WASTE)
        add_misfit(&run->advice->took_less, misfit);
}

static int by_error(const void *a, const void *b)
{
    return compare((uint64_t)error_of(b), (uint64_t)error_of(a));
}

static void report_misfits(struct run *run, struct misfits *misfits, const char *how)
{
    char peak[LSCHED_FORMAT_SIZE], asked[LSCHED_FORMAT_SIZE], others[48];

    qsort(misfits->kinds, MISFITS_KEPT, sizeof *misfits->kinds, by_error);
    if (misfits->count > 0)
        say("%zu task%s took far %s memory than %s asked for%s", misfits->count,
            plural(misfits->count), how, misfits->count == 1 ? "it" : "they",
            misfits->kinds[MISFITS_LISTED].count > 0 ? ", above all:" : ":");
    for (const struct misfit *kind = misfits->kinds;
         kind < misfits->kinds + MISFITS_LISTED && kind->count > 0; kind++) {
        snprintf(others, sizeof others, " and %zu like it", kind->count - 1);
        say("  %s%s: took %s%s, asked for %s", title_of(run, kind->task).text,
            kind->count > 1 ? others : "",
            kind->is_bound    ? "under "
            : kind->count > 1 ? "up to "
                              : "",
            lsched_format_size(kind->peak, peak, sizeof peak),
            kind->asked > 0 ? lsched_format_size(kind->asked, asked, sizeof asked) : "none");
    }
}

void advice_report(struct run *run)
{
    if (run->advice == NULL)
        return;
    report_misfits(run, &run->advice->took_more, "more");
    report_misfits(run, &run->advice->took_less, "less");
}
