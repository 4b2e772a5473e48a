/* lsched-run has one thread, which both writes the tasks' output and tends the jobs. That makes
 * writing hard in two ways.
 *
 * A reader can stall. With `lsched-run tasks | less`, a write blocks until someone scrolls, and no
 * time limit or interrupt would be served meanwhile. The streams are shared with other programs, so
 * we may not make them non-blocking. Instead a timer breaks off each write after a tick, and a
 * chore that tends the jobs runs between the pieces. The chore may call say(), so put() can be
 * entered again from inside itself, once.
 *
 * The terminal is shared too: by our messages, the tasks' output, and two lines of progress that
 * stay at the bottom. Whatever writes first erases those lines, and we track whether a task left
 * the cursor in mid-line, as its last line would otherwise be drawn over.
 *
 * The state is in globals because the streams, the timer and the cursor belong to the process. */
#include "console.h"

#include "files.h"
#include "signals.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    COPY_BYTES = 65536,
    MESSAGE_SIZE = 3 * PATH_MAX,
    TICK_MS = 100,
    STALL_TICKS = 10
};

static int stream_failure[3];
static bool is_terminal[3];
static bool output_is_piped;
static bool is_drawn;
static char display[2][256]; /* The two lines last drawn. */
static bool terminal_in_mid_line;

static struct {
    void (*chore)(void *);
    void *context;
    int64_t due_ns;
} meanwhile;

static void on_tick(int number)
{
    (void)number; /* It has only to interrupt a write. */
}

void console_open(void)
{
    struct sigaction tick = {.sa_handler = on_tick};
    struct stat output;

    for (int stream = 0; stream < 3; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY); /* Writes still fail, as they should. */
        is_terminal[stream] = isatty(stream);
    }
    output_is_piped = fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode);

    /* Both become errors that we can report. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigaction(SIGALRM, &tick, NULL);
}

void console_meanwhile(void (*chore)(void *), void *context)
{
    meanwhile.chore = chore;
    meanwhile.context = context;
    meanwhile.due_ns = 0;
}

static void do_chore_if_due(void)
{
    int64_t now_ns = read_clock(CLOCK_MONOTONIC);

    if (meanwhile.chore == NULL || now_ns < meanwhile.due_ns)
        return;
    meanwhile.due_ns = LSCHED_NEVER; /* The chore may have something to say itself. */
    meanwhile.chore(meanwhile.context);
    meanwhile.due_ns = now_ns + TICK_MS * LSCHED_MILLISECOND / 2;
}

/* Takes about a tick at most, even if another program has made the stream non-blocking. */
static ssize_t write_some(int stream, const char *bytes, size_t length)
{
    const struct timeval tick = {.tv_usec = TICK_MS * 1000L};

    setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL);
    ssize_t written = write(stream, bytes, length);
    int failure = written < 0 ? errno : 0;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

    if (failure == EAGAIN)
        poll(&(struct pollfd){.fd = stream, .events = POLLOUT}, 1, TICK_MS);
    errno = failure;
    return failure == EAGAIN || failure == EINTR ? 0 : written;
}

static int put(int stream, const char *bytes, size_t length)
{
    for (int stalls = 0; length > 0 && stream_failure[stream] == 0;) {
        ssize_t written = write_some(stream, bytes, length);
        if (written < 0) {
            stream_failure[stream] = errno;
            if (errno == EIO && is_terminal[stream])
                note_terminal_is_gone();
            break;
        }
        bytes += written;
        length -= (size_t)written;

        /* Once we are told to stop, a reader that takes nothing must not keep us. */
        stalls = written == 0 && interruptions() > 0 ? stalls + 1 : 0;
        if (stalls > STALL_TICKS)
            stream_failure[stream] = ETIMEDOUT;
        do_chore_if_due();
    }
    return stream_failure[stream];
}

static void put_string(const char *text)
{
    put(STDERR_FILENO, text, strlen(text));
}

void console_erase(void)
{
    if (is_drawn)
        put_string("\r\033[K\033[A\033[K");
    is_drawn = false;
}

static void start_fresh_line(void)
{
    console_erase();
    if (terminal_in_mid_line && is_terminal[STDERR_FILENO])
        put_string("\n");
    terminal_in_mid_line = false;
}

size_t copy_printable(char *to, size_t size, const char *text)
{
    size_t used = 0, taken = 0;

    while (text[taken] != '\0') {
        size_t length = character_length(text + taken);
        bool is_safe = !is_unsafe_character(text + taken, length);
        size_t needed = is_safe ? length : 1;
        if (used + needed >= size)
            break;
        memcpy(to + used, is_safe ? text + taken : text[taken] == '\t' ? " " : "?", needed);
        used += needed;
        taken += length > 0 ? length : 1;
    }
    to[used] = '\0';
    return taken;
}

void print_safely(FILE *out, const char *text)
{
    char part[1024];

    while (*text != '\0') {
        text += copy_printable(part, sizeof part, text);
        fputs(part, out);
    }
}

void say(const char *format, ...)
{
    char raw[MESSAGE_SIZE], safe[MESSAGE_SIZE], line[MESSAGE_SIZE + 16];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    copy_printable(safe, sizeof safe, raw);
    snprintf(line, sizeof line, "lsched-run: %s\n", safe);
    start_fresh_line();
    put_string(line);
}

bool report_problem(const char *path, const struct problem *problem)
{
    if (strcmp(path, "-") == 0)
        path = "standard input";
    if (problem->line == 0)
        return fail("%s: %s", path, problem->message);
    return fail("%s, line %" PRIu64 ": %s", path, problem->line, problem->message);
}

/* `starts_line` says whether the bytes begin a line. */
static int put_tagged(int stream, const char *bytes, size_t length, const char *tag,
                      bool starts_line)
{
    char tagged[2 * COPY_BYTES];
    size_t used = 0;

    for (const char *end = bytes + length, *next; bytes < end; bytes = next, starts_line = true) {
        next = memchr(bytes, '\n', (size_t)(end - bytes));
        next = next != NULL ? next + 1 : end;
        if (used + strlen(tag) + 1 >= COPY_BYTES) {
            put(stream, tagged, used);
            used = 0;
        }
        if (starts_line)
            used += (size_t)snprintf(tagged + used, COPY_BYTES - used, "%s\t", tag);
        memcpy(tagged + used, bytes, (size_t)(next - bytes));
        used += (size_t)(next - bytes);
    }
    return put(stream, tagged, used);
}

int console_copy(const char *path, int stream, const char *tag)
{
    char buffer[COPY_BYTES];
    int file = open(path, O_RDONLY | O_CLOEXEC), failure = 0;
    bool in_mid_line = false;

    if (file < 0)
        return errno == ENOENT ? 0 : errno;
    for (ssize_t length; failure == 0 && (length = read(file, buffer, sizeof buffer)) != 0;) {
        if (length < 0) {
            failure = errno == EINTR ? 0 : errno;
            continue;
        }
        console_erase();
        failure = tag != NULL ? put_tagged(stream, buffer, (size_t)length, tag, !in_mid_line)
                              : put(stream, buffer, (size_t)length);
        in_mid_line = buffer[length - 1] != '\n';
        if (is_terminal[stream])
            terminal_in_mid_line = in_mid_line && tag == NULL;
    }
    close(file);

    /* Else the next task's tag would not begin a line. */
    return failure == 0 && in_mid_line && tag != NULL ? put(stream, "\n", 1) : failure;
}

size_t console_width(void)
{
    const char *kind = getenv("TERM");
    struct winsize window;

    if (!is_terminal[STDERR_FILENO] || (kind != NULL && strcmp(kind, "dumb") == 0))
        return 0;

    /* In the background, the terminal is someone else's to draw on. */
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return 0;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
}

static void draw(void)
{
    char picture[sizeof display + 32];

    if (!is_drawn)
        start_fresh_line();
    snprintf(picture, sizeof picture, "%s%s\033[K\n%s\033[K", is_drawn ? "\r\033[A" : "",
             display[0], display[1]);
    put_string(picture);
    is_drawn = true;
}

void console_draw(const char *first, const char *second)
{
    size_t width = console_width(), size = width < sizeof *display ? width : sizeof *display;

    /* No character is wider than it has bytes, so neither line wraps. */
    if (width == 0)
        return;
    copy_printable(display[0], size, first);
    copy_printable(display[1], size, second);
    draw();
}

/* What went into a pipe, as to tee, may still be on its way to the terminal. */
void console_restore(void)
{
    if (!is_drawn && !output_is_piped && display[0][0] != '\0' && console_width() > 0)
        draw();
}
