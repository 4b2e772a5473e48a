/* Recounts the books. */
#ifndef LSCHED_MODEL_AUDIT_H
#define LSCHED_MODEL_AUDIT_H

#include "base/error.h"
#include "model/books.h"

/* Leaves the function with LSCHED_E_CORRUPT unless `holds`. It needs an `error` in scope. */
#define AUDIT(holds, ...)                                                                          \
    do {                                                                                           \
        if (!(holds))                                                                              \
            return lsched__fail(error, LSCHED_E_CORRUPT, __VA_ARGS__);                             \
    } while (0)

/* Needs no memory, and leaves the books as they were. It ends with the next. */
lsched_status lsched__books_audit(struct books *books, lsched_error *error);

/* Dependencies, data, slots, categories and alarms. */
lsched_status lsched__audit_parts(struct books *books, lsched_error *error);

#endif
