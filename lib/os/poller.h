/* The clock, and one descriptor that is readable whenever any of a set is. */
#ifndef LSCHED_OS_POLLER_H
#define LSCHED_OS_POLLER_H

#include <libsched/base.h>

#include <stdbool.h>

/* CLOCK_MONOTONIC. */
int64_t lsched__now_ns(void);

/* Gives -1 and sets errno on failure. */
int lsched__poller_open(void);

/* Gives false and sets errno on failure. */
bool lsched__poller_watch(int poller, int descriptor);

/* Stops watching a descriptor, closes it and sets it to -1. Accepts -1. */
void lsched__poller_close(int poller, int *descriptor);

/* Sleeps until something is readable or the time is up. False if a signal handler ran. */
bool lsched__poller_sleep(int poller, int64_t timeout_ns);

/* Says "`what`: the meaning of `number`", where that is an errno. */
void lsched__say_errno(lsched_error *error, const char *what, int number);

#endif
