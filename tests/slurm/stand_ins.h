/* Shell scripts in place of Slurm's commands, for what a real cluster cannot be made to do: other
 * versions' output, other sites' layouts, hangs and garbage. They live in the test's folder.
 *
 * sbatch adds a line to the file `calls` and notes its jobs; squeue lists those jobs, and scontrol
 * adds what it reads to `updates`. */
#ifndef TESTS_SLURM_STAND_INS_H
#define TESTS_SLURM_STAND_INS_H

#include "slurm/host.h"

/* Replaces one command. The body may end by calling `usual "$@"`. */
void stand_in(const char *command, const char *body);

/* Has squeue show every job as "State|exit_code|TimeUsed|Priority|Nice|RestartCnt|@|Reason", where
 * @ stands for the comment. With "" it shows none. */
void show_jobs_as(const char *row);

#define PENDING_ROW "PENDING|0:0|0:00|50000|0|0|@|Priority"
#define COMPLETED_ROW "COMPLETED|0:0|0:07|50000|0|0|@|None"

void write_file(const char *name, const char *content);

/* Makes a cluster without accounting whose jobs stay pending. */
void make_stand_ins(void);
void add_accounting(void);

/* Makes this process seem to be in an allocation of one node, "n1", whose srun runs `before` and
 * then the step, on this machine. */
void stand_in_for_srun(const char *before);

/* Starts a backend on the stand-ins, polling very quickly. */
void start_on_stand_ins(lsched_slurm_options options);

#endif
