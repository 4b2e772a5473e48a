/* slurmctld and its accounts: the queue, what befalls jobs in it, and its own outages. */
#ifndef TESTS_SLURM_SIMULATION_CONTROLLER_H
#define TESTS_SLURM_SIMULATION_CONTROLLER_H

#include "slurm/simulation/nodes.h"

#define MOST_COPIES 512

/* A job, or one task of an array. A work that was sent twice has two. */
struct copy {
    struct launch launch;
    const char *state; /* Slurm's word. */
    char comment[512];
    bool is_task;
    bool may_requeue;
    bool is_held; /* After a failed launch. */
    int nice;
    int exit_code, signal;
    struct process *process;                   /* While it is RUNNING. */
    int64_t eligible_ns, started_ns, ended_ns; /* The last two are 0 until then. */
};

struct queue {
    uint32_t next_id;
    size_t count;
    struct copy copies[MOST_COPIES];
};

struct controller {
    enum {
        CONTROLLER_UP,
        CONTROLLER_FROZEN, /* Requests wait for it. */
        CONTROLLER_DOWN
    } health;
    int boots;
    struct queue queue;
    struct queue accounts; /* Jobs that have ended, oldest first. A restart leaves them. */
    bool are_accounts_down;
    bool is_garbling; /* Some rows of squeue cannot be read. */
};

extern struct controller controller;

void controller_begin(void);
void controller_tick(void);

/* The id for the next job, whose copies are then added. */
uint32_t controller_take_id(void);
void controller_add(const struct copy *copy);

/* Leaves the copy with a NULL state if no record of it is kept; it goes at the next tick. */
void controller_cancel(struct copy *copy);

bool is_live(const struct copy *copy);

#endif
