/*
 * A small workflow manager in the manner of TaskVine. Read manager.c for how the scheduler sits in
 * an event loop; inputs.c sends files, and state.c saves and restores. The workers and the wire
 * know nothing of it.
 */
#ifndef MANAGER_MANAGER_H
#define MANAGER_MANAGER_H

#include <libsched/libsched.h>

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PATH_SIZE 4096
#define CHUNK_BYTES 16384

enum message_kind {
    MESSAGE_RUN,      /* To a worker: `data` is a shell command. */
    MESSAGE_FINISHED, /* From it: `number` is the size of the output, or -1 after a failure. */
    MESSAGE_FETCH,    /* To a worker: send the output from offset `number` on. */
    MESSAGE_CHUNK,    /* From it: `data` is a part of the output. */
    MESSAGE_DISCARD   /* To a worker: remove the attempt's scratch folder. */
};

struct message {
    enum message_kind kind;
    uint64_t task, token;
    int64_t number;
    size_t length; /* Of `data`. */
    char data[CHUNK_BYTES];
};

/* wire.c. A message to a peer that has died is dropped: the next receive tells of the death. */
void message_send(int socket, const struct message *message);
bool message_receive(int socket, struct message *message);

/* worker.c: a process that runs tasks in folders below its own, and a socket to it. */
struct worker_process {
    pid_t pid; /* 0 once it is stopped. */
    int socket;
};

void worker_start(struct worker_process *worker, const char *folder);
void worker_kill(const struct worker_process *worker); /* With its tasks, as if it lost power. */
void worker_stop(struct worker_process *worker);       /* Kills it and waits for its end. */

/* inputs.c. The numbers are the files' ids as data of the scheduler. */
enum file {
    FILE_NUMBERS = 1, /* The manager has it, and can send it anywhere. */
    FILE_SORTED = 2   /* Temporary: a task makes it, and it exists only on workers. */
};

const char *file_name(uint64_t file);
void add_files(lsched *s);
bool send_if_missing(lsched *s, uint64_t file, uint64_t worker); /* For a task just assigned. */

/* state.c. The note is what the manager keeps beside the scheduler. */
void save_state(lsched *s, const void *note, size_t note_bytes);
lsched *restore_state(void *note, size_t note_bytes); /* NULL if nothing was saved. */

/* manager.c */
struct outcome {
    double makespan_seconds;
    unsigned fetched, redone;
};

extern volatile sig_atomic_t interrupted;

/* Runs the work in the present folder, from where it was last saved. False if it could not be done;
 * the cause is printed. */
bool run_work(bool hold_until_retrieval, struct outcome *outcome);

/* system.c */
_Noreturn void die(const char *what);                       /* Adds the text of errno. */
lsched_status check(const lsched *s, lsched_status status); /* Dies on an error. */
void make_folder(const char *path);
void need_folder(const char *path); /* It may be there already. */
void remove_tree(const char *path);
int64_t clock_ns(void);
int64_t wall_time_ns(void);
void handle_interrupts(void (*handler)(int)); /* The signals that ask a program to end. */

#endif
