/* What the person at the terminal, or the system, has asked for. */
#ifndef RUN_SIGNALS_H
#define RUN_SIGNALS_H

#include <stdbool.h>

/* From here on, signals that would end the program are only counted. */
bool signals_catch(void);

/* Readable from a signal until the next signals_drain(). */
int signals_descriptor(void);
void signals_drain(void);

/* How many times we were told to stop: by SIGINT, SIGTERM or SIGQUIT. */
int interruptions(void);

bool terminal_is_gone(void);
void note_terminal_is_gone(void);

#endif
