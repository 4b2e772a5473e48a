/* A temporary working directory, and real processes to watch in it. */
#ifndef TESTS_SUPPORT_PROCESSES_H
#define TESTS_SUPPORT_PROCESSES_H

#include <libsched/libsched.h>

#include <stdbool.h>

/* Long enough for anything that is due at once, however loaded the machine is. */
#define PATIENCE_NS (60 * LSCHED_SECOND)

#define SHELL_ARGV(script) ((const char *const[]){"sh", "-c", script, NULL})

/* For cmocka's setup and teardown. */
int enter_temporary_folder(void **state);
int leave_temporary_folder(void **state);

void write_text(const char *path, const char *text);

/* Waits until a file ends with a newline, and gives its text, which lasts until the next call. */
const char *await_text(const char *path);

/* Waits until the process whose id is in a file is gone, or a zombie. */
void await_death(const char *pid_path);

int count_open_descriptors(void);

#endif
