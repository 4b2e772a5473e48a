/* The command line. */
#ifndef RUN_OPTIONS_H
#define RUN_OPTIONS_H

#include "formats/common.h"

enum exit_status {
    EXIT_ALL_SUCCEEDED = 0,
    EXIT_NOT_ALL_SUCCEEDED = 1,
    EXIT_BAD_CALL = 2
};

#define MAX_BUNDLE 10000

/* Text that was not given is NULL, and a number is 0. */
struct options {
    const char *file;
    lsched_resources capacity; /* The amounts that are stated replace those detected. */
    lsched_qos_spec *qoses;
    size_t qos_count;
    const char *cpu_qos;
    const char *gpu_qos;
    const char *shell;
    const char *log;
    const char *timeline;
    const char *scratch;
    const char *results;
    const char *output_dir;
    const char *sbatch;
    const char *status; /* A log. */
    const char *task;
    int64_t sbatch_time_limit_ns; /* The --time in `sbatch`. */
    bool sbatch_is_for_one_task;
    int64_t progress_ns;
    int64_t grace_ns;
    int64_t poll_ns;
    uint32_t retries;
    uint32_t window;
    uint32_t max_failures;
    uint32_t bundle;
    bool slurm;
    bool local;
    bool by_command;
    bool learn_memory;
    bool tag;
    bool json;
    bool site_options;
    bool trust_slurm;
    bool resume;
    bool dry_run;
    bool quiet;
    bool help;
    bool version;
};

/* Says what is wrong and gives false. Whatever the result, free `qoses`. */
bool options_parse(struct options *options, int argc, char **argv);

void print_help(void);

#endif
