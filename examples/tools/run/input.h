/* Reading the file of tasks. */
#ifndef RUN_INPUT_H
#define RUN_INPUT_H

#include "run.h"

/* Fills in run->file and run->states. The caller frees `*bytes`, after the file. */
bool read_tasks(struct run *run, char **bytes);

/* The same for bytes that have been read, but it says nothing. */
bool parse_tasks(struct run *run, char *bytes, size_t length, struct problem *problem);

#endif
