/* Paths that a careless simulation would never reach. The reference counts how often it takes each.
 */
#ifndef TESTS_MODEL_RARE_PATHS_H
#define TESTS_MODEL_RARE_PATHS_H

#define LIST_RARE_PATHS(PATH)                                                                      \
    PATH(ASSIGNMENT, "assignments")                                                                \
    PATH(OVERTAKING, "overtakings")                                                                \
    PATH(STRICT_STOP, "stops behind the head")                                                     \
    PATH(RESTORE, "restores")                                                                      \
    PATH(NEW_CLOCK, "stays on another clock")                                                      \
    PATH(WORKER_RESERVATION, "reservations of a worker")                                           \
    PATH(FURTHER_RESERVATION, "of those, beside others")                                           \
    PATH(RESERVED_ELSEWHERE, "of those, away from the overtaking")                                 \
    PATH(RESERVED_WITHIN, "of those, for a task that was not first in line")                       \
    PATH(RESERVED_BY_PATIENCE, "of those, only for having waited long")                            \
    PATH(RESERVED_DEVICES, "of those, with devices")                                               \
    PATH(WORKER_TAKEOVER, "of those, taken over")                                                  \
    PATH(TAKEOVER_BY_AGE, "of those, for a task that was overtaken first")                         \
    PATH(MOVED, "reservations moved from an intruder")                                             \
    PATH(TIGHT, "reservations made tight")                                                         \
    PATH(OWED, "tasks owed their room")                                                            \
    PATH(NOT_OWED, "tasks passed over as not owed")                                                \
    PATH(NO_CREDIT, "tasks passed over for want of credit")                                        \
    PATH(BACKFILL_BY_TIME, "backfills that end in time")                                           \
    PATH(BACKFILL_IN_SPARE, "backfills in spare room")                                             \
    PATH(INTRUSION, "starts that outrank a reservation")                                           \
    PATH(LIMIT_RESERVATION, "reservations on a limit")                                             \
    PATH(LIMIT_BY_PATIENCE, "of those, for a task that had its room")                              \
    PATH(LIMIT_TAKEOVER, "of those, taken over")                                                   \
    PATH(LAPSED, "of those, lapsed for want of a worker")                                          \
    PATH(BORROWING, "starts in borrowed room")                                                     \
    PATH(USELESS, "reservations ended as useless")                                                 \
    PATH(STAYING, "of those, beside a task that stays")                                            \
    PATH(OVERCOMMITTED, "reservations ended for a limit")                                          \
    PATH(DISPLACED, "reservations displaced by a peer")                                            \
    PATH(PROMISE, "promises")                                                                      \
    PATH(PROMISE_IN_LIMIT, "of those, for a limit alone")                                          \
    PATH(MANY_VICTIMS, "of those, with several victims")                                           \
    PATH(GREEDY_VICTIMS, "victims sought greedily")                                                \
    PATH(PROMISE_KEPT, "promises kept")                                                            \
    PATH(PROMISE_BROKEN, "promises that could not be kept")                                        \
    PATH(FILL_IN_CUT, "fill-ins cut short")                                                        \
    PATH(PREFERRED, "preferred workers used")                                                      \
    PATH(NEAR_INPUTS, "starts beside an input")                                                    \
    PATH(STRANDING, "starts that strand GPUs")                                                     \
    PATH(GPU_PART, "parts of a GPU assigned")                                                      \
    PATH(SLOT, "slots of a pool taken")                                                            \
    PATH(DECLINE, "declines")                                                                      \
    PATH(GIVEN_BACK, "of those, with a reservation given back")                                    \
    PATH(FORCED, "assignments forced into a deficit")                                              \
    PATH(GROWN, "grants grown")                                                                    \
    PATH(ADOPTED, "attempts adopted")                                                              \
    PATH(DATA_WANTED, "data wanted")                                                               \
    PATH(LEARNED, "sizes learned")                                                                 \
    PATH(FREE_RETRY, "free retries for memory")                                                    \
    PATH(EXPIRED, "tasks expired")                                                                 \
    PATH(TIME_LIMIT, "time limits reached")                                                        \
    PATH(DEPENDENCY_FAILED, "failures by dependency")                                              \
    PATH(RETRIES_SPENT, "failures for want of retries")                                            \
    PATH(BUSY_ACCOUNT_MOVED, "busy accounts moved")                                                \
    PATH(REFUSAL, "calls refused")                                                                 \
    PATH(NO_MEMORY, "calls out of memory")

#define AS_CONSTANT(name, text) RARE_##name,

enum rare_path {
    LIST_RARE_PATHS(AS_CONSTANT) RARE_PATHS
};

#endif
