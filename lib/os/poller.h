/* One descriptor that is readable whenever any of a set is, and tells which. */
#ifndef LSCHED_OS_POLLER_H
#define LSCHED_OS_POLLER_H

#include <libsched/base.h>

#include <stdbool.h>

enum {
    POLLER_BATCH = 64
};

/* Gives -1 and sets errno on failure. */
int lsched__poller_open(void);

/* Gives false and sets errno on failure. `owner` is for lsched__poller_read(), and may be NULL. */
bool lsched__poller_watch(int poller, int descriptor, void *owner);

/* Counts and lists the owners of descriptors that are readable now, without a look at the others.
 * If there are more than a batch, the next call starts with those that were left out. */
size_t lsched__poller_read(int poller, void *owners[POLLER_BATCH]);

/* Stops watching a descriptor, closes it and sets it to -1. Accepts -1. */
void lsched__poller_close(int poller, int *descriptor);

/* Sleeps until something is readable or the time is up. False if a signal handler ran. */
bool lsched__poller_sleep(int poller, int64_t timeout_ns);

/* Says "`what`: the meaning of `number`", where that is an errno. */
void lsched__say_errno(lsched_error *error, const char *what, int number);

#endif
