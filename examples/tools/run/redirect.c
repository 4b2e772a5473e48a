/* Slurm cannot be left to open these files. The job that it sees has the run's name and an index of
 * the backend's choosing, or is a bundle of many tasks, so %x and %a would come out wrong.
 *
 * The script notes the paths in ATTEMPT.paths, where output.c finds them. If it cannot open one, it
 * says so on the standard error that we show, and fails. */
#include "redirect.h"

#include "formats/pattern.h"
#include "marks.h"

#include <stdlib.h>
#include <string.h>

/* Twelve digits, as tasks by the hundred thousand must not get the same. */
static uint64_t number_from(uint64_t hash)
{
    const uint64_t least = UINT64_C(100000000000);

    return least + hash % (9 * least);
}

uint64_t array_job_number(struct run *run, const struct task *task)
{
    const char *command = task_read(task, &run->request)->command;

    return number_from(array_hash(task->text, command, run->request.own[OWN_ARRAY]) +
                       task->key.occurrence);
}

static uint64_t attempt_number(const struct run *run, const struct task *task)
{
    struct path unique = path_of("%s %s", run->name, attempt_name(run, task).text);

    return number_from(task_hash(unique.text, unique.text));
}

/* A relative path starts where the task would run without --scratch. */
static void print_setting(FILE *out, const struct run *run, const char *variable,
                          const char *pattern, const struct pattern_values *values)
{
    const char *folder = run->request.sbatch.directory;

    fprintf(out, "%s=", variable);
    if (pattern != NULL && strcasecmp(pattern, "none") == 0)
        pattern = "/dev/null";
    if (pattern != NULL && pattern[0] != '/') {
        if (folder == NULL || folder[0] != '/')
            print_quoted(out, path_of("%s/", run->origin.text).text);
        if (folder != NULL)
            print_quoted(out, path_of("%s/", folder).text);
    }
    if (pattern != NULL)
        pattern_print(out, pattern, values);
    putc('\n', out);
}

/* The settings in a value such as "ALL,SEED=7". */
static void print_exports(FILE *out, const char *options)
{
    static const char *const name = "export";
    struct request *rest = allocate(1, sizeof *rest);
    const char *value = NULL;

    rest->sbatch.size = sizeof rest->sbatch;
    lsched_sbatch_parse_own(options, &name, &value, 1, &rest->sbatch, rest->storage,
                            sizeof rest->storage, NULL);
    for (char *list = (char *)value; list != NULL;) {
        const char *entry = strsep(&list, ",");
        if (strchr(entry, '=') == NULL)
            continue;
        fputs("export -- ", out);
        print_quoted(out, entry);
        fputs(" || exit\n", out);
    }
    free(rest);
}

static void print_script(FILE *out, const struct run *run, const struct pattern_values *values)
{
    const char *const *own = run->request.own;
    const char *mode = own[OWN_OPEN_MODE];
    const char *opener = mode != NULL && strchr("aA", mode[0]) != NULL ? ">>" : ">";

    print_setting(out, run, "lsched_in", own[OWN_INPUT], values);
    print_setting(out, run, "lsched_out", own[OWN_OUTPUT], values);
    print_setting(out, run, "lsched_err", own[OWN_ERROR] ? own[OWN_ERROR] : own[OWN_OUTPUT],
                  values);
    fprintf(
        out,
        "lsched_try() {\n" /* The shell's own message would name a line of this script. */
        "  [ -z \"$3\" ] || [ -p \"$3\" ] || eval \"true $2\"'\"$3\"' 2>/dev/null && return\n"
        "  lsched_why=$(eval \"true $2\"'\"$3\"' 2>&1)\n"
        "  printf 'lsched-run: %%s: %%s: %%s\\n' \"$1\" \"$3\" \"${lsched_why##*: }\" >&2\n"
        "  exit 1\n"
        "}\n"
        "lsched_try --input '<' \"$lsched_in\"\n"
        "for lsched_file in \"$lsched_out\" \"$lsched_err\"; do\n"
        "  [ -d \"${lsched_file%%/*}/\" ] || command -p mkdir -p \"${lsched_file%%/*}\" || exit\n"
        "done\n"
        "lsched_try --output '>>' \"$lsched_out\"\n"
        "lsched_try --error '>>' \"$lsched_err\"\n"
        "[ -z \"$lsched_in\" ] || exec <\"$lsched_in\" || exit\n"
        "[ -z \"$lsched_out\" ] || exec %s\"$lsched_out\" || exit\n"
        "[ -z \"$lsched_err\" ] && exec \"$@\"\n"
        "if [ \"$lsched_err\" = \"$lsched_out\" ]; then exec 2>&1\n"
        "else exec 2%s\"$lsched_err\" || exit; fi\n"
        "printf '%%s\\0' \"$lsched_out\" \"$lsched_err\" >",
        opener, opener);
    print_quoted(out, attempt_file(run, values->task, "paths").text);
    fputs("\nexec \"$@\"\n", out);
}

char *redirect_script(struct run *run, const struct task *task, bool is_bundled)
{
    const char *const *own = run->request.own;
    char *script;
    size_t length;

    const char *options = task_read(task, &run->request)->options;
    bool exports = !run->options.slurm && options != NULL && strstr(options, "--export=") != NULL;
    if (own[OWN_INPUT] == NULL && own[OWN_OUTPUT] == NULL && own[OWN_ERROR] == NULL && !exports)
        return NULL;

    FILE *out = open_text(&script, &length);
    if (exports)
        print_exports(out, options);
    print_script(out, run,
                 &(struct pattern_values){
                     .task = task,
                     .job = run->options.slurm && !is_bundled ? 0 : attempt_number(run, task),
                     .array_job = task->index != NO_INDEX ? array_job_number(run, task) : 0,
                     .node = is_remote(run) ? NULL : run->nodes[0].name,
                     .user = run->user});
    close_text(out);
    return script;
}
