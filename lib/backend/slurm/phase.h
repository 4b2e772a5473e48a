/* How far a job has got on its way into Slurm. What Slurm then does with it is no phase of ours.
 *
 *     UNCHECKED --> FRESH --> READY --> SENDING --> FOLLOWED --> ENDED
 *         |           ^                    |          ^  |
 *         | adopted   | absent   no answer |    found |  | forgotten
 *         v           |                    v          |  v
 *       [                    SEARCHING                     ]
 *
 * Every way back to sbatch for a job that Slurm may have leads through SEARCHING. These are the
 * usual moves; the table in phase.c has them all, and job_table.c makes them. */
#ifndef LSCHED_BACKEND_SLURM_PHASE_H
#define LSCHED_BACKEND_SLURM_PHASE_H

#include <stdbool.h>

enum job_phase {
    PHASE_NEW,       /* Not yet in the table. */
    PHASE_UNCHECKED, /* It has a key, so an earlier host may have submitted it. */
    PHASE_FRESH,     /* Yet to be planned. */
    PHASE_READY,     /* In an array batch, waiting for sbatch. */
    PHASE_SENDING,   /* In an sbatch that runs. */
    PHASE_SEARCHING, /* Slurm may have it; we look for its tag. */
    PHASE_FOLLOWED,  /* It has an id. */
    PHASE_ENDED,     /* No longer in the table. */
    PHASE_COUNT
};

struct phase_traits {
    unsigned next;    /* The phases that it may move to, a bit each. */
    bool is_unsent;   /* Slurm is believed not to have it, so a cancel needs no snapshot. */
    bool takes_rows;  /* A snapshot's row with its tag is acted on. */
    bool is_expected; /* So is the lack of one. */
};

const struct phase_traits *lsched__phase_traits(enum job_phase phase);

#endif
