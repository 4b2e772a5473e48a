#define _GNU_SOURCE

#include "os/child.h"

#include "os/poller.h"

#include <libsched/units.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* How often to look at a child where the kernel has no descriptor for it (before Linux 5.3). */
#define CHECK_INTERVAL_NS (10 * LSCHED_MILLISECOND)

struct launch {
    const struct child_spec *spec;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
};

/* What a monitor sends: once when the child has started, and once when it has ended. */
struct report {
    int failure;
    siginfo_t child;
};

static int plan_streams(posix_spawn_file_actions_t *actions, const int streams[3])
{
    int spare = 3, failure = 0;

    /* A host with a standard stream closed may hand us 0, 1 or 2 for another stream, so each goes
     * by way of a number that none of them has. */
    for (int i = 0; i < 3; i++)
        spare = streams[i] >= spare ? streams[i] + 1 : spare;
    for (int i = 0; i < 3 && failure == 0; i++) {
        failure = streams[i] >= 0 ? posix_spawn_file_actions_adddup2(actions, streams[i], spare + i)
                                  : posix_spawn_file_actions_addopen(actions, spare + i,
                                                                     "/dev/null", O_RDWR, 0);
    }
    for (int i = 0; i < 3 && failure == 0; i++) {
        failure = posix_spawn_file_actions_adddup2(actions, spare + i, i);
        if (failure == 0)
            failure = posix_spawn_file_actions_addclose(actions, spare + i);
    }
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)
    if (failure == 0)
        failure = posix_spawn_file_actions_addclosefrom_np(actions, 3);
#endif
    return failure == EBADF ? EMFILE : failure; /* The spare numbers are beyond the limit. */
}

static int plan(struct launch *launch)
{
    sigset_t all, none;

    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_setsigdefault(&launch->attributes, &all);
    posix_spawnattr_setsigmask(&launch->attributes, &none);
    posix_spawnattr_setpgroup(&launch->attributes, 0);
    posix_spawnattr_setflags(&launch->attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                                      POSIX_SPAWN_SETPGROUP);

    int failure = plan_streams(&launch->actions, launch->spec->streams);
    if (failure == 0 && launch->spec->directory != NULL)
        failure = posix_spawn_file_actions_addchdir_np(&launch->actions, launch->spec->directory);
    return failure;
}

static int spawn(const struct launch *launch, pid_t *pid)
{
    return posix_spawnp(pid, launch->spec->argv[0], &launch->actions, &launch->attributes,
                        (char *const *)launch->spec->argv,
                        (char *const *)launch->spec->environment);
}

static int wait_for(pid_t pid, siginfo_t *info, int options)
{
    int result;

    info->si_pid = 0;
    do
        result = waitid(P_PID, (id_t)pid, info, WEXITED | options);
    while (result < 0 && errno == EINTR);
    return result;
}

static ssize_t receive(int channel, struct report *report, int flags)
{
    ssize_t length;

    do
        length = recv(channel, report, sizeof *report, flags);
    while (length < 0 && errno == EINTR);
    return length;
}

static void close_all_but_standard_input(void)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, 1, ~0u, 0) == 0)
        return;
#endif
    for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor > 0; descriptor--)
        close((int)descriptor);
}

/* The life of the forked monitor. It reaps the child only once the host has let go of the channel,
 * so that the child's id stays safe to signal until then. */
static _Noreturn void monitor(const struct launch *launch, int channel)
{
    struct report report = {0};
    pid_t pid = 0;

    signal(SIGCHLD, SIG_DFL);
    report.failure = spawn(launch, &pid);
    report.child.si_pid = pid;
    dup2(channel, 0);
    close_all_but_standard_input();
    send(0, &report, sizeof report, MSG_NOSIGNAL);
    if (report.failure == 0) {
        wait_for(pid, &report.child, WNOWAIT);
        send(0, &report, sizeof report, MSG_NOSIGNAL);
        receive(0, &report, 0);
        wait_for(pid, &report.child, 0);
    }
    _exit(0);
}

/* The kernel discards the status of a child whose parent ignores SIGCHLD, so such a host's child
 * gets a parent of its own. */
static int start_with_monitor(struct child *child, const struct launch *launch)
{
    struct report report;
    sigset_t all, before;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* The host's handlers must not run in the copy. */
    pid_t pid = fork();
    if (pid == 0)
        monitor(launch, ends[1]);
    int failure = pid < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);

    if (failure == 0)
        failure = receive(ends[0], &report, 0) == sizeof report ? report.failure : EAGAIN;
    if (failure != 0) {
        close(ends[0]);
        return failure;
    }
    child->pid = report.child.si_pid;
    child->monitor = pid;
    child->exit_descriptor = ends[0];
    return 0;
}

static int start_directly(struct child *child, const struct launch *launch)
{
    int failure = spawn(launch, &child->pid);

#ifdef SYS_pidfd_open
    if (failure == 0)
        child->exit_descriptor = (int)syscall(SYS_pidfd_open, child->pid, 0);
#endif
    return failure;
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
    posix_spawn_file_actions_init(&launch.actions);
    posix_spawnattr_init(&launch.attributes);
    int failure = plan(&launch);
    if (failure == 0)
        failure = host_discards_statuses() ? start_with_monitor(child, &launch)
                                           : start_directly(child, &launch);
    posix_spawnattr_destroy(&launch.attributes);
    posix_spawn_file_actions_destroy(&launch.actions);

    if (child->exit_descriptor >= 0)
        child->is_watched = lsched__poller_watch(poller, child->exit_descriptor, child);
    return failure;
}

bool lsched__is_shortage(int number)
{
    return number == EAGAIN || number == ENOMEM || number == EMFILE || number == ENFILE ||
           number == ENOBUFS || number == ENOSPC;
}

bool lsched__child_has_ended(struct child *child)
{
    struct report report = {0};

    if (child->ended)
        return true;
    if (child->monitor != 0) {
        if (receive(child->exit_descriptor, &report, MSG_DONTWAIT) < 0 && errno == EAGAIN)
            return false;
    } else {
        /* Left unreaped, so that its id stays safe to signal. */
        if (wait_for(child->pid, &report.child, WNOHANG | WNOWAIT) == 0 && report.child.si_pid == 0)
            return false;
        lsched__poller_close(child->poller, &child->exit_descriptor);
    }
    child->ended = true;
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
