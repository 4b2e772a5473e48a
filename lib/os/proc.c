#define _GNU_SOURCE

#include "os/proc.h"

#include <libsched/units.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_TERMINAL = 7,
    STAT_USER_TIME = 14,
    STAT_CHILDREN_SYSTEM_TIME = 17,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_SIZE = 1024
};

/* A record of getdents64(2), which unlike readdir needs no memory from malloc. */
struct folder_entry {
    uint64_t inode;
    int64_t offset;
    unsigned short length;
    unsigned char type;
    char name[];
};

struct span lsched__read_small_file(const char *path, char *buffer, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file >= 0 ? read(file, buffer, size) : 0;

    if (file >= 0)
        close(file);
    return lsched__span_trim((struct span){buffer, length > 0 ? (size_t)length : 0});
}

int lsched__count_entries(const char *folder, int most,
                          bool (*matches)(struct span name, const void *context),
                          const void *context)
{
    _Alignas(struct folder_entry) char records[4096] = {0};
    int file = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), count = 0;
    long length = 0;

    if (file < 0)
        return -1;
    while (count < most && (length = syscall(SYS_getdents64, file, records, sizeof records)) > 0) {
        for (long at = 0; at < length && count < most;) {
            const struct folder_entry *entry = (const void *)(records + at);
            count += matches(lsched__span(entry->name), context);
            at += entry->length;
        }
    }
    close(file);
    return length < 0 ? -1 : count;
}

struct boot lsched__this_boot(void)
{
    struct boot boot;
    char buffer[64];

    lsched__span_copy(
        lsched__read_small_file("/proc/sys/kernel/random/boot_id", buffer, sizeof buffer),
        boot.mark, sizeof boot.mark);
    return boot;
}

static struct span read_stat(pid_t pid, char buffer[STAT_SIZE])
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    return lsched__read_small_file(path, buffer, STAT_SIZE);
}

static struct span stat_field(struct span stat, int number)
{
    /* The second field is the program's name in brackets, and may hold anything. */
    const char *bracket = memrchr(stat.start, ')', stat.length);
    struct span field = {stat.start, 0};

    if (bracket == NULL)
        return field;
    struct span rest = {bracket, stat.length - (size_t)(bracket - stat.start)};
    for (int i = 2; i <= number; i++)
        field = lsched__span_cut(&rest, ' ');
    return field;
}

void lsched__name_process(pid_t pid, const struct boot *boot, char name[LSCHED_NATIVE_ID_SIZE])
{
    char buffer[STAT_SIZE];
    int64_t start;

    if (lsched__span_to_integer(stat_field(read_stat(pid, buffer), STAT_START_TIME), &start))
        snprintf(name, LSCHED_NATIVE_ID_SIZE, "%d:%lld:%s", (int)pid, (long long)start, boot->mark);
    else
        snprintf(name, LSCHED_NATIVE_ID_SIZE, "%d", (int)pid);
}

bool lsched__has_terminal(void)
{
    char buffer[STAT_SIZE];

    return !lsched__span_is(stat_field(read_stat(getpid(), buffer), STAT_TERMINAL), "0");
}

bool lsched__has_stopped_child(void)
{
    siginfo_t info = {0};

    return waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

bool lsched__waits_for_terminal(pid_t child)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)child, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           (info.si_status == SIGTTIN || info.si_status == SIGTTOU);
}

pid_t lsched__to_pid(struct span text)
{
    int64_t number;

    return lsched__span_to_integer(text, &number) && number > 0 && number <= INT_MAX ? (pid_t)number
                                                                                     : 0;
}

pid_t lsched__find_process(const char *name, const struct boot *boot)
{
    struct span rest = lsched__span(name);
    pid_t pid = lsched__to_pid(lsched__span_cut(&rest, ':'));
    char present[LSCHED_NATIVE_ID_SIZE];

    if (pid <= 1 || rest.length == 0) /* To kill(2), the group of 1 is every process. */
        return 0;
    lsched__name_process(pid, boot, present);
    return strcmp(present, name) == 0 ? pid : 0;
}

pid_t lsched__newest_pid(void)
{
    char buffer[128];
    struct span rest = lsched__read_small_file("/proc/loadavg", buffer, sizeof buffer), last = rest;

    while (rest.length > 0)
        last = lsched__span_cut(&rest, ' ');
    return lsched__to_pid(last);
}

bool lsched__is_process(pid_t pid)
{
    return syscall(SYS_tgkill, pid, pid, 0) == 0;
}

bool lsched__is_alive(pid_t pid)
{
    char buffer[STAT_SIZE];
    struct span stat = read_stat(pid, buffer);

    /* A process whose first thread has left looks like a zombie while the others work on. */
    return stat.length > 0 && (!lsched__span_is(stat_field(stat, STAT_STATE), "Z") ||
                               !lsched__span_is(stat_field(stat, STAT_THREADS), "1"));
}

static int64_t number_or_zero(struct span text)
{
    int64_t number;

    return lsched__span_to_integer(text, &number) ? number : 0;
}

/* From a line such as "VmRSS:    1234 kB". */
static int64_t status_number(struct span status, const char *label)
{
    struct span line;

    while (lsched__span_next_line(&status, &line)) {
        if (lsched__span_skip(&line, label)) {
            line = lsched__span_trim(line);
            return number_or_zero(lsched__span_cut(&line, ' '));
        }
    }
    return 0;
}

struct process_usage lsched__usage_of(pid_t pid)
{
    char path[32], buffer[4 * STAT_SIZE];
    struct process_usage usage = {0};

    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    struct span status = lsched__read_small_file(path, buffer, sizeof buffer);
    usage.memory_bytes = status_number(status, "VmRSS:") * LSCHED_KIB;
    usage.peak_memory_bytes = status_number(status, "VmHWM:") * LSCHED_KIB;

    struct span stat = read_stat(pid, buffer);
    int64_t tick_ns = LSCHED_SECOND / sysconf(_SC_CLK_TCK);
    for (int field = STAT_USER_TIME; field <= STAT_CHILDREN_SYSTEM_TIME; field++)
        usage.cpu_time_ns += number_or_zero(stat_field(stat, field)) * tick_ns;
    return usage;
}

static bool is_live_member(struct span name, const void *group)
{
    pid_t pid = lsched__to_pid(name);

    return pid != 0 && getpgid(pid) == *(const pid_t *)group && lsched__is_alive(pid);
}

bool lsched__group_is_alive(pid_t group)
{
    if (kill(-group, 0) != 0 && errno == ESRCH)
        return false;
    return lsched__count_entries("/proc", 1, is_live_member, &group) != 0;
}
