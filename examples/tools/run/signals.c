#include "signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t interruption_count, hung_up, asked_to_list, asked_to_drain;
static int wakeup[2] = {-1, -1};

static void on_signal(int number)
{
    int saved = errno;

    if (number == SIGHUP)
        hung_up = 1;
    else if (number == SIGUSR1)
        asked_to_list = 1;
    else if (number == SIGUSR2)
        asked_to_drain = 1;
    else
        interruption_count++;
    ssize_t written = write(wakeup[1], "", 1); /* A full pipe is readable anyway. */
    (void)written;
    errno = saved;
}

bool signals_catch(void)
{
    struct sigaction action = {.sa_handler = on_signal}, hangup;

    if (pipe2(wakeup, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGQUIT, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* Not nohup. */
        sigaction(SIGHUP, &action, NULL);

    /* These may come at any moment, and must make no call fail. */
    action.sa_flags = SA_RESTART;
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    return true;
}

int signals_descriptor(void)
{
    return wakeup[0];
}

void signals_drain(void)
{
    char bytes[64];

    while (read(wakeup[0], bytes, sizeof bytes) > 0)
        continue;
}

int interruptions(void)
{
    return interruption_count;
}

bool is_asked_to_drain(void)
{
    return asked_to_drain != 0;
}

bool take_request_to_list(void)
{
    if (asked_to_list == 0)
        return false;
    asked_to_list = 0;
    return true;
}

bool terminal_is_gone(void)
{
    return hung_up != 0;
}

void note_terminal_is_gone(void)
{
    hung_up = 1;
}
