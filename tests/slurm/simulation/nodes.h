/* The batch script, as the nodes run it. It follows script.c, whose own text is tested on the real
 * cluster. The nodes carry on whatever befalls the controller. */
#ifndef TESTS_SLURM_SIMULATION_NODES_H
#define TESTS_SLURM_SIMULATION_NODES_H

#include "slurm/simulation/work.h"

/* One task's branch of a script, and what Slurm tells it. */
struct launch {
    struct work *work; /* NULL for a stranger's job. */
    char tag[17];
    uint32_t max_requeues;
    char id[24];
    uint32_t restarts;
};

struct process {
    struct launch launch;
    enum {
        PROCESS_LAUNCHING,
        PROCESS_RUNNING,
        PROCESS_OVER
    } stage;
    int64_t next_ns; /* When its stage ends. */
    int64_t begun_ns;
    uint32_t run;
    int exit_code, signal;
    bool is_acknowledged; /* The controller's to set. */
};

#define MOST_PROCESSES 512

extern struct process processes[MOST_PROCESSES];
extern size_t process_count;

void nodes_begin(void);
void nodes_tick(void);
struct process *nodes_launch(const struct launch *launch);

/* Signal 15 lets the script leave its record, and 9 does not. */
void nodes_stop(struct process *process, int signal);

#endif
