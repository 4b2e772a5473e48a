/* posix_spawn() would not do: it cannot mark a family, and in musl and glibc before 2.34 it cannot
 * close the host's descriptors. fork() takes time in proportion to the host's memory. */
#define _GNU_SOURCE

#include "os/spawn.h"

#include "os/family.h"
#include "os/proc.h"

#include <libsched/units.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Older headers lack it. New system calls have one number on all our architectures. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

static bool close_entry(struct span name, const void *first)
{
    int descriptor = lsched__to_pid(name);

    if (descriptor > *(const int *)first)
        close(descriptor);
    return false;
}

void lsched__close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0u, 0) == 0)
        return;

    /* Before Linux 5.9. With the lower ones open, the listing takes the number just freed. */
    close(first);
    if (lsched__count_entries("/proc/self/fd", 1, close_entry, &first) == 0)
        return;
    for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor > first; descriptor--)
        close((int)descriptor);
}

static bool take_streams(const int streams[3])
{
    int copies[3];

    /* A host with a standard stream closed may hand us 0, 1 or 2 for another stream, so each goes
     * by way of a number that none of them has. */
    for (int i = 0; i < 3; i++) {
        int stream = streams[i] >= 0 ? streams[i] : open("/dev/null", O_RDWR);
        copies[i] = stream >= 0 ? fcntl(stream, F_DUPFD, 3) : -1;
        if (copies[i] < 0) {
            errno = errno == EINVAL ? EMFILE : errno; /* Number 3 is beyond the limit. */
            return false;
        }
    }
    for (int i = 0; i < 3; i++) {
        if (dup2(copies[i], i) < 0)
            return false;
    }
    lsched__close_from(3);
    return true;
}

/* Runs in the host's memory, with every signal blocked, and writes only to `result`. */
__attribute__((noinline)) static _Noreturn void
become(const char *program, const struct child_spec *spec, volatile struct spawned *result)
{
    struct rusage usage = {0};
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    lsched__family_found();
    if (setpgid(0, 0) == 0 && take_streams(spec->streams) &&
        (spec->directory == NULL || chdir(spec->directory) == 0)) {
        getrusage(RUSAGE_SELF, &usage);
        result->host_memory_bytes = usage.ru_maxrss * LSCHED_KIB;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execve(program, (char *const *)spec->argv, (char *const *)spec->environment);
    }
    result->failure = errno;
    _exit(127);
}

__attribute__((noinline)) static pid_t start(const char *program, const struct child_spec *spec,
                                             volatile struct spawned *result)
{
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

    if (pid == 0)
        become(program, spec, result); // NOLINT(clang-analyzer-unix.Vfork)
    return pid;
}

struct spawned lsched__spawn(const char *program, const struct child_spec *spec)
{
    volatile struct spawned result = {0};
    sigset_t all, before;

    /* On Linux this is for one thread, and unlike pthread_sigmask() it is in every C library. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    result.pid = start(program, spec, &result);
    if (result.pid < 0)
        result.failure = errno;
    else if (result.failure != 0)
        waitpid(result.pid, NULL, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}
