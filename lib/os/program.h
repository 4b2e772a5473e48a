/* Finding the file that a command's name stands for. */
#ifndef LSCHED_OS_PROGRAM_H
#define LSCHED_OS_PROGRAM_H

#include "os/child.h"

enum {
    PROGRAM_PATH_SIZE = 4096
};

/* Looks argv[0] up as a shell in the child's place would, by the child's PATH and directory, and
 * failing that by the host's PATH. Gives 0 or an errno. */
int lsched__find_program(const struct child_spec *spec, char path[PROGRAM_PATH_SIZE]);

#endif
