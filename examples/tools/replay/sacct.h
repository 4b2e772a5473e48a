/* Lines of `sacct --parsable` and `--parsable2`. */
#ifndef REPLAY_SACCT_H
#define REPLAY_SACCT_H

#include "rows.h"

/* What every message about the wrong kind of dump ends with. */
#define SACCT_ADVICE                                                                               \
    "make the log with: sacct --allusers --allocations --duplicates --parsable2 --starttime "      \
    "now-30days --format JobID,User,Account,Submit,Eligible,Start,End,Elapsed,Timelimit,"          \
    "AllocCPUS,State"

enum sacct_column {
    SACCT_JOB_ID,
    SACCT_JOB_ID_RAW,
    SACCT_USER,
    SACCT_UID,
    SACCT_ACCOUNT,
    SACCT_SUBMIT,
    SACCT_ELIGIBLE,
    SACCT_START,
    SACCT_END,
    SACCT_ELAPSED,
    SACCT_ELAPSED_RAW,
    SACCT_TIME_LIMIT,
    SACCT_TIME_LIMIT_RAW,
    SACCT_ALLOC_CPUS,
    SACCT_NCPUS,
    SACCT_ALLOC_TRES,
    SACCT_REQ_CPUS,
    SACCT_STATE,
    SACCT_COLUMNS
};

/* Fields count from 1, and 0 is none. */
struct sacct_header {
    size_t fields;
    size_t field_of[SACCT_COLUMNS];
    size_t first_free_text, last_free_text; /* Fields in which a user can put a bar. */
};

/* Whether a line that is no row of an SWF log comes from sacct, parsable or not. */
bool sacct_recognises(const char *text);

/* Takes a header or a row, and changes `text`. Dumps can be joined, so a header may come again. */
bool sacct_read_line(struct sacct_header *header, struct rows *rows, char *text);

bool sacct_has_users(const struct sacct_header *header);

#endif
