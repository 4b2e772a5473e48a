/* Opening the books, moving their clock, and closing them. */
#ifndef LSCHED_MODEL_OPENING_H
#define LSCHED_MODEL_OPENING_H

#include "model/books.h"

/* `books` is zeroed but for its allocator and options. Close it even if this fails. */
bool lsched__books_open(struct books *books);

/* There are no reservations left. */
void lsched__books_close(struct books *books);

/* Moves the clock forward, through any decay on the way. Timers are the caller's to handle. */
void lsched__books_advance(struct books *books, int64_t now);

#endif
