/* The records that jobs leave in the state folder, as the host reads them. wrapper.c writes them.
 *
 * Records are symbolic links, because making one is atomic even over NFS and gives it its content
 * in the same step. Run N of a job claims TAG.N before it does anything, and leaves TAG.N.end:
 *
 *     TAG.N      SLURM_ID:RESTARTS:START:NODE:ANYTHING
 *     TAG.N.end  HOW:NUMBER:SECONDS:RUN_MS:CPU_MS:PEAK_KIB:[calm]
 *
 * Version 0.1.0 wrote only the first two fields of the one, and the first three of the other. An
 * end is calm if Slurm can have had no hand in it. A job that was requeued once leaves:
 *
 *     00c0ffee00c0ffee.0 -> 4711_3:0:...    00c0ffee00c0ffee.0.end -> stopped-signal:15:40:...:
 *     00c0ffee00c0ffee.1 -> 4711_3:1:...    00c0ffee00c0ffee.1.end -> exit:0:95:...:calm
 *
 * It announces each in an empty file, news/TAG.N.start or news/TAG.N.end, which the host removes.
 * Slurm's own messages to it go to SLURM_ID.log, or to the file that TAG.N.log links to.
 *
 * When a job ends that could still run once more, the host takes the next claim itself.
 *
 * A link that is read is true. One that is missing proves nothing, as a file server may take a
 * minute to show it; only making a link asks the server itself. These calls are the only ones in
 * the adapter that wait for another machine, so a file server that hangs stalls the step. */
#ifndef LSCHED_BACKEND_SLURM_STATE_FOLDER_H
#define LSCHED_BACKEND_SLURM_STATE_FOLDER_H

#include "backend/backend.h"

/* The host can take a claim itself, so that no copy of the job can. */
enum claim_bar {
    BAR_NONE,
    BAR_FOR_GOOD,    /* The job was called lost, so its work may since have run under a new key. */
    BAR_UNTIL_LIFTED /* It was cancelled or refused, and its key may be submitted again. */
};

struct job_record {
    uint32_t runs;                     /* 0 if the job has claimed nothing. */
    char owner[LSCHED_NATIVE_ID_SIZE]; /* The Slurm job that has the claims. */
    int64_t restarts;                  /* Slurm's count of requeues at the last claim. */
    int64_t start_time_ns;             /* This and the node are of the last run, if it says. */
    char node[LSCHED_NAME_SIZE];
    bool is_calm;   /* Its end. */
    bool has_ended; /* The last run. */
    struct job_end end;
    enum claim_bar bar; /* On the run after the last. */
};

/* `state_directory` may be NULL, which gives no runs. */
void lsched__record_read(const char *state_directory, uint64_t tag, struct job_record *record);

/* Calls `visit` for each job that has a claim. It reads the whole folder. */
void lsched__records_visit(const char *state_directory,
                           void (*visit)(void *context, uint64_t tag, const char *owner),
                           void *context);

struct announcement {
    uint64_t tag;
    uint32_t run;
    bool is_end;
};

/* Makes their folder, before a job is submitted. If it cannot, the job says so. */
void lsched__announcements_prepare(const char *state_directory);

/* Calls `take` for each, and removes those for which that gives true. */
void lsched__announcements_take(const char *state_directory,
                                bool (*take)(void *context, const struct announcement *),
                                void *context);

/* Finds Slurm's line about the memory limit in the log of the last run. False if there is none. */
bool lsched__record_says_out_of_memory(const char *state_directory, uint64_t tag,
                                       const struct job_record *record, lsched_error *words);

/* Bars a run, unless it is barred already. False if a copy of the job has its claim. */
bool lsched__record_bar(const char *state_directory, uint64_t tag, uint32_t run,
                        enum claim_bar bar);

/* Does nothing unless the first claim is taken by BAR_UNTIL_LIFTED. */
void lsched__record_lift_bar(const char *state_directory, uint64_t tag);

/* Makes the folder if it is missing, and checks that it takes records. */
lsched_status lsched__state_directory_prepare(const char *path, uint64_t unused_tag,
                                              lsched_error *error);

#endif
