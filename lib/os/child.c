#define _GNU_SOURCE

#include "os/child.h"

#include "os/clock.h"
#include "os/poller.h"
#include "os/program.h"
#include "os/spawn.h"

#include <libsched/units.h>

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* How often to look at a child where the kernel has no descriptor for it (before Linux 5.3). */
#define CHECK_INTERVAL_NS (10 * LSCHED_MILLISECOND)

/* Older headers lack it. New system calls have one number on all our architectures. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

struct launch {
    const struct child_spec *spec;
    char program[PROGRAM_PATH_SIZE];
};

/* How a child ended. A monitor sends a struct spawned first, and then this. */
struct report {
    siginfo_t child;
    struct rusage usage;
    int64_t ended_ns;
};

static int wait_for(pid_t pid, siginfo_t *info, int options)
{
    int result;

    info->si_pid = 0;
    do
        result = waitid(P_PID, (id_t)pid, info, WEXITED | options);
    while (result < 0 && errno == EINTR);
    return result;
}

/* Of a zombie, which stays one. Only the system call itself gives the usage. */
static void measure(pid_t pid, struct report *report)
{
    siginfo_t info;

    report->ended_ns = lsched__now_ns();
    syscall(SYS_waitid, P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT, &report->usage);
}

static ssize_t receive(int channel, void *message, size_t size, int flags)
{
    ssize_t length;

    do
        length = recv(channel, message, size, flags);
    while (length < 0 && errno == EINTR);
    return length;
}

/* The life of the forked monitor. It reaps the child only once the host has let go of the channel,
 * so that the child's id stays safe to signal until then. */
static _Noreturn void monitor(const struct launch *launch, int channel)
{
    struct report report = {0};

    signal(SIGCHLD, SIG_DFL);
    struct spawned spawned = lsched__spawn(launch->program, launch->spec);
    pid_t pid = spawned.pid;
    dup2(channel, 0);
    lsched__close_from(1);
    send(0, &spawned, sizeof spawned, MSG_NOSIGNAL);
    if (spawned.failure == 0) {
        wait_for(pid, &report.child, WNOWAIT);
        measure(pid, &report);
        send(0, &report, sizeof report, MSG_NOSIGNAL);
        receive(0, &report, sizeof report, 0);
        wait_for(pid, &report.child, 0);
    }
    _exit(0);
}

/* The kernel discards the status of a child whose parent ignores SIGCHLD, so such a host's child
 * gets a parent of its own. */
static int start_with_monitor(struct child *child, const struct launch *launch)
{
    struct spawned spawned;
    sigset_t all, before;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before); /* The host's handlers must not run in the copy. */
    pid_t pid = fork();
    if (pid == 0)
        monitor(launch, ends[1]);
    int failure = pid < 0 ? errno : 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);

    if (failure == 0)
        failure = receive(ends[0], &spawned, sizeof spawned, 0) == sizeof spawned ? spawned.failure
                                                                                  : EAGAIN;
    if (failure != 0) {
        close(ends[0]);
        return failure;
    }
    child->pid = spawned.pid;
    child->host_memory_bytes = spawned.host_memory_bytes;
    child->monitor = pid;
    child->exit_descriptor = ends[0];
    return 0;
}

static int start_directly(struct child *child, const struct launch *launch)
{
    struct spawned spawned = lsched__spawn(launch->program, launch->spec);

    if (spawned.failure != 0)
        return spawned.failure;
    child->pid = spawned.pid;
    child->host_memory_bytes = spawned.host_memory_bytes;
    child->exit_descriptor = (int)syscall(SYS_pidfd_open, child->pid, 0);
    return 0;
}

static bool host_discards_statuses(void)
{
    struct sigaction action;

    return sigaction(SIGCHLD, NULL, &action) == 0 &&
           (action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT) != 0);
}

int lsched__child_start(struct child *child, const struct child_spec *spec, int poller)
{
    struct launch launch = {.spec = spec};

    *child = (struct child){.poller = poller, .exit_descriptor = -1, .exit_code = -1};
    int failure = lsched__find_program(spec, launch.program);
    if (failure == 0)
        failure = host_discards_statuses() ? start_with_monitor(child, &launch)
                                           : start_directly(child, &launch);
    if (child->exit_descriptor >= 0)
        child->is_watched = lsched__poller_watch(poller, child->exit_descriptor, child);
    return failure;
}

bool lsched__is_shortage(int number)
{
    return number == EAGAIN || number == ENOMEM || number == EMFILE || number == ENFILE ||
           number == ENOBUFS || number == ENOSPC;
}

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * LSCHED_SECOND + time.tv_usec * (LSCHED_MILLISECOND / 1000);
}

static void note_usage(struct child *child, const struct report *report)
{
    int64_t peak = report->usage.ru_maxrss * LSCHED_KIB;

    child->ended_ns = report->ended_ns != 0 ? report->ended_ns : lsched__now_ns();
    child->cpu_time_ns = nanoseconds(report->usage.ru_utime) + nanoseconds(report->usage.ru_stime);
    /* The margin is for what the host touched between our look and the exec. */
    child->peak_memory_bytes = peak > child->host_memory_bytes / 16 * 17 + LSCHED_MIB ? peak : 0;
}

bool lsched__child_has_ended(struct child *child)
{
    struct report report = {0};

    if (child->ended)
        return true;
    if (child->monitor != 0) {
        if (receive(child->exit_descriptor, &report, sizeof report, MSG_DONTWAIT) < 0 &&
            errno == EAGAIN)
            return false;
    } else {
        /* Left unreaped, so that its id stays safe to signal. */
        if (wait_for(child->pid, &report.child, WNOHANG | WNOWAIT) == 0 && report.child.si_pid == 0)
            return false;
        measure(child->pid, &report);
        lsched__poller_close(child->poller, &child->exit_descriptor);
    }
    child->ended = true;
    note_usage(child, &report);
    if (report.child.si_pid != 0 && report.child.si_code == CLD_EXITED)
        child->exit_code = report.child.si_status;
    else if (report.child.si_pid != 0)
        child->signal = report.child.si_status;
    return true;
}

int64_t lsched__child_deadline(const struct child *child, int64_t now_ns)
{
    return child->is_watched || child->ended ? LSCHED_NEVER : now_ns + CHECK_INTERVAL_NS;
}

void lsched__child_signal(const struct child *child, int signal)
{
    siginfo_t info;

    /* If someone else has reaped it, its id may be a stranger's by now. */
    if (wait_for(child->monitor != 0 ? child->monitor : child->pid, &info, WNOHANG | WNOWAIT) == 0)
        kill(-child->pid, signal);
}

void lsched__child_release(struct child *child)
{
    siginfo_t info;

    lsched__child_signal(child, SIGKILL);
    if (child->monitor != 0)
        shutdown(child->exit_descriptor, SHUT_RDWR); /* Unlike close, this reaches it past forks. */
    lsched__poller_close(child->poller, &child->exit_descriptor);
    wait_for(child->monitor != 0 ? child->monitor : child->pid, &info, 0);
}
