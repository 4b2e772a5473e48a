#include "backend/slurm/script.h"

#include "backend/slurm/job_tag.h"

#include <string.h>

#define SPELL(number) #number
#define EXIT(status) "exit " SPELL(status)

/* scancel --full signals the shells too, and the job would end with them. */
#define MEANT_FOR_THE_COMMAND "HUP USR1 USR2 ALRM"

/* clang-format off */
/* A shell's $? is 137 both for exit 137 and for signal 9, but only a signal makes it say something.
 * So the command gets a shell of its own, whose words after @@ count. That shell reads this script
 * again, as its arguments would show the job's environment to every user of the node. */
static const char inner_shell[] =
    "if [[ $lsched_is_inner ]]; then\n"
    "  trap : TERM " MEANT_FOR_THE_COMMAND "\n"
    "  printf @@\n"
    "  (exec /usr/bin/env -- \"$@\" >&8 2>&9 8>&- 9>&-)\n"
    "  echo $?\n"
    "  exit\n"
    "fi\n";

/* A controller that lost its newest state starts a job again under the same id. That is a duplicate
 * too, told from a requeue by its unchanged count of restarts. `command -p` finds the standard tools
 * whatever the job's PATH is. */
static const char claim[] =
    "lsched_self=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}\n"
    "lsched_restarts=${SLURM_RESTART_COUNT:-0}\n"
    "lsched_run=0\n"
    "unset \"${!SLURM_ARRAY_@}\"\n"
    "[[ $lsched_state ]] || ((lsched_restarts <= lsched_requeues)) ||\n"
    "  " EXIT(EXIT_NO_REQUEUES_LEFT) "\n"
    "while [[ $lsched_state ]]; do\n"
    "  lsched_claim=$lsched_state/$lsched_tag.$lsched_run\n"
    "  command -p ln -s \"$lsched_self:$lsched_restarts\" \"$lsched_claim\" 2>/dev/null && break\n"
    "  lsched_owner=$(command -p readlink \"$lsched_claim\") || " EXIT(EXIT_CANNOT_CLAIM) "\n"
    "  [[ $lsched_owner == \"$lsched_self\":* && $lsched_owner != *:\"$lsched_restarts\" ]] ||\n"
    "    " EXIT(EXIT_DUPLICATE) "\n"
    "  ((++lsched_run <= lsched_requeues)) || " EXIT(EXIT_NO_REQUEUES_LEFT) "\n"
    "done\n"
    "lsched_record() {\n"
    "  [[ $lsched_state ]] && command -p ln -s \"$1:$2:$SECONDS\" \"$lsched_claim.end\"\n"
    "}\n"
    "lsched_give_up() {\n"
    "  lsched_record \"$1\" 0\n"
    "  " EXIT(EXIT_CANNOT_SET_UP) "\n"
    "}\n";

/* The script dies as the command did, so that Slurm's record is true too. Both shells outlive a
 * TERM, since Slurm would otherwise kill the command before it could clean up. */
static const char run[] =
    "lsched_enter || lsched_give_up directory\n"
    "lsched_open || lsched_give_up output\n"
    "SECONDS=0 lsched_stopped=\n"
    "trap lsched_stopped=1 TERM\n"
    "trap : " MEANT_FOR_THE_COMMAND "\n"
    "exec 8>&1 9>&2\n"
    "lsched_said=$(exec \"$BASH\" -p \"$0\" \"$lsched_task\" 2>&1)\n"
    "lsched_said=${lsched_said#*@@}\n"
    "lsched_status=${lsched_said##*$'\\n'} lsched_how=exit\n"
    "[[ $lsched_status =~ ^[0-9]+$ ]] || lsched_status=137 lsched_said=killed\n"
    "if ((lsched_status > 128)) && [[ $lsched_said != \"$lsched_status\" ]]; then\n"
    "  lsched_how=signal lsched_status=$((lsched_status - 128))\n"
    "fi\n"
    "lsched_record \"${lsched_stopped:+stopped-}$lsched_how\" \"$lsched_status\"\n"
    "[[ $lsched_how == exit ]] && exit \"$lsched_status\"\n"
    "trap - TERM\n"
    "ulimit -c 0\n"
    "exec /bin/sh -c 'kill -$0 $$; exit $(($0 + 128))' \"$lsched_status\"\n";
/* clang-format on */

/* With -p, bash runs no start-up file and takes no functions or settings from the environment, but
 * still passes them on. */
void lsched__script_begin(struct text *script, const char *state_directory)
{
    lsched__text_add(script, "#!/bin/bash -p\nlsched_state=");
    lsched__text_add_quoted(script, state_directory != NULL ? state_directory : "");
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
    lsched__text_add(script, inner_shell);
    lsched__text_add(script, claim);
    lsched__text_add(script, run);
}
