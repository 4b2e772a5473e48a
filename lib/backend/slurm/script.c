#include "backend/slurm/script.h"

#include "backend/slurm/job_tag.h"

#include <string.h>

/* With -p, bash runs no start-up file and takes no functions or settings from the environment, but
 * still passes them on. */
void lsched__script_begin(struct text *script, const char *state_directory, bool has_log)
{
    lsched__text_add(script, "#!/bin/bash -p\nlsched_state=");
    lsched__text_add_quoted(script, state_directory != NULL ? state_directory : "");
    lsched__text_add(script, has_log ? " lsched_has_log=1" : " lsched_has_log=");
    lsched__text_add(script,
                     "\nlsched_is_inner=$1 lsched_task=${1:-${SLURM_ARRAY_TASK_ID:-0}}\n"
                     "lsched_threads=${SLURM_CPUS_ON_NODE:-1}\n"
                     "((${SLURM_NTASKS:-1} <= ${SLURM_JOB_NUM_NODES:-1})) || lsched_threads=1\n"
                     "lsched_threads=${SLURM_CPUS_PER_TASK:-$lsched_threads}\n"
                     "case $lsched_task in\n");
}

static void add_after(struct text *script, const char *before, const char *word)
{
    lsched__text_add(script, before);
    lsched__text_add_quoted(script, word);
}

/* The dot keeps bash from giving a name such as /dev/tcp/... a meaning of its own. */
static void add_redirection(struct text *script, int stream, const char *path, bool appends)
{
    lsched__text_format(script, " %d%s", stream, appends ? ">>" : ">");
    add_after(script, path[0] == '/' ? "/." : "", path);
}

/* The script changes directory and opens the files, because Slurm expands patterns in their names
 * and runs a job in /tmp if its directory is missing. */
void lsched__script_add_surroundings(struct text *script, const lsched_job_spec *spec,
                                     const char *chdir)
{
    bool appends = spec->flags & LSCHED_JOB_APPEND;

    add_after(script, "lsched_enter() { cd -P ", spec->directory);
    if (chdir != NULL)
        add_after(script, chdir[0] == '/' ? "; cd -P " : " && cd -P ./", chdir);
    lsched__text_add(script, "; }\nlsched_open() { exec");
    if (spec->stdout_path != NULL)
        add_redirection(script, 1, spec->stdout_path, appends);
    if (spec->stdout_path && spec->stderr_path && strcmp(spec->stdout_path, spec->stderr_path) == 0)
        lsched__text_add(script, " 2>&1");
    else if (spec->stderr_path != NULL)
        add_redirection(script, 2, spec->stderr_path, appends);
    lsched__text_add(script, "; }\n");
}

void lsched__script_add_command(struct text *script, const lsched_job_spec *spec)
{
    for (const char *const *entry = spec->environment; *entry != NULL; entry++)
        add_after(script, " ", *entry);
    if (spec->argv[0][0] == '-' || strchr(spec->argv[0], '=') != NULL) /* env would misread it. */
        lsched__text_add(script, " \"$BASH\" -p -c 'exec -- \"$@\"' job");
    for (const char *const *argument = spec->argv; *argument != NULL; argument++)
        add_after(script, " ", *argument);
}

void lsched__script_add_task(struct text *script, size_t task, uint64_t tag, const struct job *job,
                             const struct sbatch_options *own_options)
{
    const lsched_job_spec *spec = &job->spec;
    const char *name =
        spec->name != NULL ? spec->name : lsched__options_text(own_options, OPTION_JOB_NAME);

    lsched__text_format(script, "%zu) lsched_tag=" TAG_FORMAT " lsched_requeues=%" PRIu64 "\n",
                        task, tag, spec->max_requeues);
    lsched__script_add_surroundings(script, spec, lsched__options_text(own_options, OPTION_CHDIR));
    lsched__text_add(script, "set --");
    if (job->hints.wants_thread_count)
        lsched__text_add(script, " \"OMP_NUM_THREADS=$lsched_threads\"");
    if (name != NULL)
        add_after(script, " SLURM_JOB_NAME=", name);
    lsched__script_add_command(script, spec);
    lsched__text_add(script, " ;;\n");
}

void lsched__script_end(struct text *script)
{
    lsched__text_add(script, "esac\n");
    lsched__wrapper_add(script);
}
