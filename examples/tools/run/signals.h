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

/* Whether SIGUSR2 has told us to start nothing more. */
bool is_asked_to_drain(void);

/* Whether SIGUSR1 has asked what runs, since the last call. */
bool take_request_to_list(void);

bool terminal_is_gone(void);
void note_terminal_is_gone(void);

#endif
