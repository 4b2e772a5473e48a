#include "backend/slurm/phase.h"

#define TO(phase) (1u << PHASE_##phase)

/* A job that we have not sent, or are about to send again, can still show in a snapshot: as an
 * earlier host's, or as a late copy. So those phases take rows too. While sbatch runs, its answer
 * is waited for instead. */
static const struct phase_traits phases[PHASE_COUNT] = {
    [PHASE_NEW] = {.next = TO(UNCHECKED) | TO(FRESH) | TO(FOLLOWED)},
    [PHASE_UNCHECKED] = {.next = TO(FRESH) | TO(SEARCHING) | TO(FOLLOWED) | TO(ENDED),
                         .takes_rows = true},
    [PHASE_FRESH] = {.next = TO(READY) | TO(SEARCHING) | TO(FOLLOWED) | TO(ENDED),
                     .is_unsent = true,
                     .takes_rows = true},
    [PHASE_READY] = {.next = TO(FRESH) | TO(SENDING) | TO(SEARCHING) | TO(FOLLOWED) | TO(ENDED),
                     .is_unsent = true,
                     .takes_rows = true},
    [PHASE_SENDING] = {.next = TO(FRESH) | TO(SEARCHING) | TO(FOLLOWED) | TO(ENDED)},
    [PHASE_SEARCHING] = {.next = TO(FRESH) | TO(SEARCHING) | TO(FOLLOWED) | TO(ENDED),
                         .takes_rows = true,
                         .is_expected = true},
    [PHASE_FOLLOWED] = {.next = TO(SEARCHING) | TO(FOLLOWED) | TO(ENDED),
                        .takes_rows = true,
                        .is_expected = true},
    [PHASE_ENDED] = {0},
};

const struct phase_traits *lsched__phase_traits(enum job_phase phase)
{
    return &phases[phase];
}
