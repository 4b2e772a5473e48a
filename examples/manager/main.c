/* Runs the same work twice, freeing resources at finish and at retrieval, and compares. */
#define _XOPEN_SOURCE 700

#include "manager.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: manager [[--resume] FOLDER]\n"
    "\n"
    "Runs 24 tasks on three local workers, fetches their outputs over slow links, and kills one\n"
    "worker on the way, with the only copy of a temporary file. It does so twice: with a task's\n"
    "cores freed when it finishes, and with them held until its output is fetched. FOLDER, which\n"
    "must be new, keeps the outputs and a journal of each run; without it they go into a\n"
    "temporary folder.\n"
    "\n"
    "It saves as it goes. With --resume it carries on in a FOLDER in which it was killed.\n";

volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
    interrupted = number;
}

static void enter(const char *folder)
{
    if (chdir(folder) != 0)
        die(folder);
}

static bool run_in(const char *folder, bool hold_until_retrieval, struct outcome *outcome)
{
    need_folder(folder);
    enter(folder);
    bool done = run_work(hold_until_retrieval, outcome);
    enter("..");
    if (done)
        printf("%-21s makespan %.2f s, %u outputs fetched, %u redone after a worker was killed\n",
               hold_until_retrieval ? "held until retrieval:" : "freed at finish:",
               outcome->makespan_seconds, outcome->fetched, outcome->redone);
    fflush(stdout);
    return done;
}

static bool compare_both_ways(void)
{
    struct outcome freed, held;
    if (!run_in("freed", false, &freed) || !run_in("held", true, &held))
        return false;
    printf("holding took %.2f times as long\n", held.makespan_seconds / freed.makespan_seconds);
    return true;
}

static bool compare_in_temporary_folder(void)
{
    char name[] = "lsched-manager-XXXXXX";
    const char *parent = getenv("TMPDIR");
    enter(parent != NULL && *parent != '\0' ? parent : "/tmp");
    if (mkdtemp(name) == NULL)
        die("cannot make a temporary folder");
    enter(name);
    bool done = compare_both_ways();
    enter("..");
    remove_tree(name);
    return done;
}

int main(int argc, char **argv)
{
    bool resumes = argc == 3 && strcmp(argv[1], "--resume") == 0;
    if (!resumes && (argc > 2 || (argc == 2 && argv[1][0] == '-'))) {
        bool asked = strcmp(argv[1], "--help") == 0;
        fputs(usage, asked ? stdout : stderr);
        return asked ? 0 : 1;
    }
    handle_interrupts(note_interrupt);

    if (argc == 1)
        return compare_in_temporary_folder() ? 0 : 1;
    if (!resumes)
        make_folder(argv[1]);
    enter(argv[argc - 1]);
    return compare_both_ways() ? 0 : 1;
}
