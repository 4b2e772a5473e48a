/* A stat is opaque by the standard. Ours is laid out as waitpid()'s, since programs are known to
 * rely on that, with two values of its own that are neither an exit nor a signal. */
#include "result.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    STAT_ABORTED = 0x017f,
    STAT_LOST = 0x027f,
    NO_EXIT_STATUS = 255
};

int stat_of(const struct record *record)
{
    if (record->outcome == LSCHED_OUTCOME_SUCCEEDED)
        return 0;
    if (record->outcome == LSCHED_OUTCOME_LOST)
        return STAT_LOST;
    if (record->outcome == LSCHED_OUTCOME_NOT_STARTED || !record->has_started)
        return STAT_ABORTED;
    if (record->signal > 0 && record->signal < 0x7f)
        return record->signal;
    if (record->exit_code > 0)
        return (record->exit_code & 0xff) << 8;
    /* It was stopped, and must not pass for a success even if it then exited with 0. */
    if (record->outcome == LSCHED_OUTCOME_NODE_FAILED || record->outcome == LSCHED_OUTCOME_FAILED)
        return STAT_LOST;
    return record->outcome == LSCHED_OUTCOME_OUT_OF_MEMORY ? SIGKILL : SIGTERM;
}

static void add_number(struct list *usage, const char *name, int64_t number)
{
    if (number != 0)
        list_add(usage, "%s=%" PRId64, name, number);
}

/* Not by %f, which follows the program's locale. */
static void add_seconds(struct list *usage, const char *name, int64_t ns)
{
    if (ns != 0)
        list_add(usage, "%s=%" PRId64 ".%03" PRId64, name, ns / LSCHED_SECOND,
                 ns % LSCHED_SECOND / LSCHED_MILLISECOND);
}

drmaa_attr_values_t *usage_of(const struct record *record)
{
    struct list usage = {0};

    list_add(&usage, "outcome=%s", lsched_job_outcome_name(record->outcome));
    list_add(&usage, "message=%s", record_message(record));
    add_number(&usage, "submission_time", record->submitted);
    add_number(&usage, "start_time", record->started);
    add_number(&usage, "end_time", record->ended);
    add_seconds(&usage, "walltime", record->run_time_ns);
    add_seconds(&usage, "cpu", record->cpu_time_ns);
    add_number(&usage, "mem", record->peak_memory_bytes);
    if (record->node != NULL)
        list_add(&usage, "hosts=%s", record->node);
    return list_hand_out(&usage);
}

/* musl's WIFSIGNALED takes our own two values for signals. */
static bool is_signal(int stat)
{
    return (stat & 0x7f) != 0 && (stat & 0x7f) != 0x7f;
}

int drmaa_wifexited(int *exited, int stat, char *error_diagnosis, size_t error_diag_len)
{
    return give_number(WIFEXITED(stat), exited, DIAGNOSIS);
}

/* Programs read this without asking whether the job exited. */
int drmaa_wexitstatus(int *exit_status, int stat, char *error_diagnosis, size_t error_diag_len)
{
    int otherwise = is_signal(stat) ? 128 + WTERMSIG(stat) : NO_EXIT_STATUS;

    return give_number(WIFEXITED(stat) ? WEXITSTATUS(stat) : otherwise, exit_status, DIAGNOSIS);
}

int drmaa_wifsignaled(int *signaled, int stat, char *error_diagnosis, size_t error_diag_len)
{
    return give_number(is_signal(stat), signaled, DIAGNOSIS);
}

int drmaa_wtermsig(char *signal, size_t signal_len, int stat, char *error_diagnosis,
                   size_t error_diag_len)
{
#define NAME(signal) [signal] = #signal
    static const char *const names[0x80] = {"",
                                            NAME(SIGABRT),
                                            NAME(SIGALRM),
                                            NAME(SIGBUS),
                                            NAME(SIGFPE),
                                            NAME(SIGHUP),
                                            NAME(SIGILL),
                                            NAME(SIGINT),
                                            NAME(SIGKILL),
                                            NAME(SIGPIPE),
                                            NAME(SIGPOLL),
                                            NAME(SIGPROF),
                                            NAME(SIGPWR),
                                            NAME(SIGQUIT),
                                            NAME(SIGSEGV),
                                            NAME(SIGSYS),
                                            NAME(SIGTERM),
                                            NAME(SIGTRAP),
                                            NAME(SIGUSR1),
                                            NAME(SIGUSR2),
                                            NAME(SIGVTALRM),
                                            NAME(SIGXCPU),
                                            NAME(SIGXFSZ)};
    int number = is_signal(stat) ? WTERMSIG(stat) : 0;
    char other[DRMAA_SIGNAL_BUFFER];

    snprintf(other, sizeof other, "SIG%d", number);
    return give_text(names[number] != NULL ? names[number] : other, signal, signal_len, DIAGNOSIS);
}

/* No backend is told of a core dump. */
int drmaa_wcoredump(int *core_dumped, int stat, char *error_diagnosis, size_t error_diag_len)
{
    (void)stat;
    return give_number(0, core_dumped, DIAGNOSIS);
}

int drmaa_wifaborted(int *aborted, int stat, char *error_diagnosis, size_t error_diag_len)
{
    return give_number(stat == STAT_ABORTED, aborted, DIAGNOSIS);
}
