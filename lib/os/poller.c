#define _POSIX_C_SOURCE 200809L

#include "os/poller.h"

#include "base/error.h"
#include "base/wide.h"

#include <libsched/units.h>

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

int lsched__poller_open(void)
{
    return epoll_create1(EPOLL_CLOEXEC);
}

bool lsched__poller_watch(int poller, int descriptor, void *owner)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = owner};

    return epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

size_t lsched__poller_read(int poller, void *owners[POLLER_BATCH])
{
    struct epoll_event events[POLLER_BATCH];
    int count = epoll_wait(poller, events, POLLER_BATCH, 0);

    for (int i = 0; i < count; i++)
        owners[i] = events[i].data.ptr;
    return count > 0 ? (size_t)count : 0;
}

void lsched__poller_close(int poller, int *descriptor)
{
    if (*descriptor < 0)
        return;
    /* Closing is not enough while a fork of the host holds a copy. */
    epoll_ctl(poller, EPOLL_CTL_DEL, *descriptor, NULL);
    close(*descriptor);
    *descriptor = -1;
}

bool lsched__poller_sleep(int poller, int64_t timeout_ns)
{
    struct pollfd watched = {.fd = poller, .events = POLLIN};
    int64_t milliseconds = timeout_ns / LSCHED_MILLISECOND + (timeout_ns % LSCHED_MILLISECOND > 0);

    return poll(&watched, 1, (int)min64(milliseconds, INT_MAX)) >= 0 || errno != EINTR;
}

void lsched__say_errno(lsched_error *error, const char *what, int number)
{
    char meaning[128];

    if (strerror_r(number, meaning, sizeof meaning) != 0)
        snprintf(meaning, sizeof meaning, "error %d", number);
    lsched__say(error, "%.380s: %s", what, meaning);
}
