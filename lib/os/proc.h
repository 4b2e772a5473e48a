/* What Linux says about itself and its processes. Nothing here needs memory. */
#ifndef LSCHED_OS_PROC_H
#define LSCHED_OS_PROC_H

#include "base/text.h"

#include <libsched/backend.h>

#include <sys/types.h>

/* As much of a small file as fits in `buffer`, trimmed; empty if it cannot be read. */
struct span lsched__read_small_file(const char *path, char *buffer, size_t size);

/* Counts the entries of a folder that `matches` accepts, stopping at `most`; -1 on failure. */
int lsched__count_entries(const char *folder, int most,
                          bool (*matches)(struct span name, const void *context),
                          const void *context);

/* 0 if the text is no process id. */
pid_t lsched__to_pid(struct span text);

/* The id that the newest process or thread on the machine was given; 0 if that cannot be told. */
pid_t lsched__newest_pid(void);

/* False for the id of any thread but a process's first. */
bool lsched__is_process(pid_t pid);

/* Whether a process is more than a zombie. */
bool lsched__is_alive(pid_t pid);

struct process_usage {
    int64_t memory_bytes; /* Resident. */
    int64_t peak_memory_bytes;
    int64_t cpu_time_ns; /* With that of the children that it has waited for. */
};

/* Zero for a process that is gone. */
struct process_usage lsched__usage_of(pid_t pid);

/* Tells this boot of this machine from any other. */
struct boot {
    char mark[14];
};

struct boot lsched__this_boot(void);

/* Writes "pid:start:boot", which no other process ever has; just the pid if /proc is silent. */
void lsched__name_process(pid_t pid, const struct boot *boot, char name[LSCHED_NATIVE_ID_SIZE]);

/* The id of the process that has this name now, or 0. */
pid_t lsched__find_process(const char *name, const struct boot *boot);

/* Whether a process group has a member that is more than a zombie. True if that cannot be told. */
bool lsched__group_is_alive(pid_t group);

bool lsched__has_terminal(void);

/* Of all the host's children. It leaves their status for whoever waits for it. */
bool lsched__has_stopped_child(void);

/* Whether a child of ours is stopped for using the terminal from the background. */
bool lsched__waits_for_terminal(pid_t child);

#endif
