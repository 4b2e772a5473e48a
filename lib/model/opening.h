/* Opening the books, moving their clock, and closing them. */
#ifndef LSCHED_MODEL_OPENING_H
#define LSCHED_MODEL_OPENING_H

#include "model/books.h"

/* `books` is zeroed and has its allocator. Close it even if this fails. */
bool lsched__books_open(struct books *books);

/* There are no reservations left. */
void lsched__books_close(struct books *books);

/* Moves the clock forward, through any decay on the way. Timers are the caller's to handle. */
void lsched__books_advance(struct books *books, int64_t now);

/* The first decay after now, or LSCHED_NEVER. */
static inline int64_t next_tick(const struct books *books)
{
    return time_after(books->now - books->now % books->tick_ns, books->tick_ns);
}

#endif
