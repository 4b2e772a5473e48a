/* Standard output and error, which messages, tasks' output and the progress display share. */
#ifndef RUN_CONSOLE_H
#define RUN_CONSOLE_H

#include "formats/common.h"

#include <stdio.h>

/* Call first. It sees that no file of ours takes the place of a closed standard stream. */
void console_open(void);

/* Has `chore` called ten times a second or so during writing, which can take long: a reader such
 * as `less` may take nothing. NULL ends that. */
void console_meanwhile(void (*chore)(void *), void *context);

/* One line on standard error, with control characters made harmless. fail() gives false. */
PRINTF_LIKE(1) void say(const char *format, ...);
#define fail(...) (say(__VA_ARGS__), false)

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* Names the file and, if it has one, the line of a problem. Gives false. */
bool report_problem(const char *path, const struct problem *problem);

/* Copies as much of `text` as fits, in whole characters, with '?' for each that is not safe to
 * show. Gives the bytes of `text` used. */
size_t copy_printable(char *to, size_t size, const char *text);

/* Copies a whole file, if it exists, to standard output or error. Gives 0 or an errno. Once a
 * stream has failed, it goes on failing. Unless `tag` is NULL, it and a tab begin each line. */
int console_copy(const char *path, int stream, const char *tag);

/* Prints text of any length to a file, as copy_printable() makes it. */
void print_safely(FILE *out, const char *text);

/* The columns of standard error, or 0 if it is no terminal that we can draw on. */
size_t console_width(void);

/* Shows two lines below all other output, until that goes on or console_erase(). */
void console_draw(const char *first, const char *second);
void console_erase(void);

/* Shows the same two lines again, if other output has taken their place. */
void console_restore(void);

#endif
