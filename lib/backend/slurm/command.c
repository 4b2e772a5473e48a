#define _GNU_SOURCE

#include "backend/slurm/command.h"

#include "backend/spec.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/wide.h"
#include "os/poller.h"

#include <libsched/units.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Bounds one step's reading, and is more than a pipe holds. */
#define MOST_READS_AT_ONCE 128

/* A file instead of a pipe: it raises no SIGPIPE, and no command can see half a script. */
static int open_input(const struct text *input, int *descriptor)
{
    *descriptor = memfd_create("libsched", MFD_CLOEXEC);
    if (*descriptor < 0)
        return errno;
    for (size_t done = 0; done < input->length;) {
        ssize_t written =
            pwrite(*descriptor, input->data + done, input->length - done, (off_t)done);
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static int open_output(int poller, int *ours, int *theirs)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    *ours = ends[0];
    *theirs = ends[1];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0 && lsched__poller_watch(poller, *ours, NULL)
               ? 0
               : errno;
}

static void close_pipes(struct command *command, int poller)
{
    for (int i = 0; i < 2; i++)
        lsched__poller_close(poller, &command->pipes[i]);
}

static int launch(struct command *command, const struct command_setting *setting,
                  const char *const *argv, const struct text *input)
{
    bool is_sbatch = strcmp(command->name, "sbatch") == 0;
    struct child_spec spec = {argv, setting->environment + is_sbatch, NULL, {-1, -1, -1}};
    int failure = input != NULL ? open_input(input, &spec.streams[0]) : 0;

    for (int i = 0; i < 2 && failure == 0; i++)
        failure = open_output(setting->poller, &command->pipes[i], &spec.streams[i + 1]);
    if (failure == 0)
        failure = lsched__child_start(&command->child, &spec, setting->poller);
    for (int i = 0; i < 3; i++) {
        if (spec.streams[i] >= 0)
            close(spec.streams[i]);
    }
    if (failure != 0)
        close_pipes(command, setting->poller);
    return failure;
}

static int launch_words(struct command *command, const struct command_setting *setting,
                        const struct text *words, const struct text *input)
{
    char program[PATH_SIZE + sizeof command->name];
    size_t count = 0;

    if (words->failed || (input != NULL && input->failed))
        return ENOMEM;
    for (size_t at = 0; at < words->length; at += strlen(words->data + at) + 1)
        count++;

    const char **argv = lsched__calloc(setting->allocator, count + 1, sizeof *argv);
    if (argv == NULL)
        return ENOMEM;
    count = 0;
    for (size_t at = 0; at < words->length; at += strlen(words->data + at) + 1)
        argv[count++] = words->data + at;
    if (setting->directory != NULL && command->name[0] != '/') {
        snprintf(program, sizeof program, "%s/%s", setting->directory, command->name);
        argv[0] = program;
    }

    int failure = launch(command, setting, argv, input);
    lsched__free(setting->allocator, argv);
    return failure;
}

void lsched__command_start(struct command *command, const struct command_setting *setting,
                           const struct text *words, const struct text *input, int64_t now_ns)
{
    lsched_error what;

    *command = (struct command){.output.allocator = setting->allocator,
                                .errors.allocator = setting->allocator,
                                .pipes = {-1, -1},
                                .deadline_ns = time_after(now_ns, setting->timeout_ns)};
    snprintf(command->name, sizeof command->name, "%s", words->length ? words->data : "a command");

    int failure = launch_words(command, setting, words, input);
    if (failure == 0)
        return;
    command->result = lsched__is_shortage(failure) ? COMMAND_PUT_OFF : COMMAND_UNAVAILABLE;
    command->lacked_memory = failure == ENOMEM;
    lsched__say(&what, "cannot run %s%s", command->name,
                failure == ENOENT ? " (is Slurm installed?)" : "");
    lsched__say_errno(&command->complaint, what.message, failure);
}

static void abandon(struct command *command, const char *why)
{
    command->abandoned = why;
    command->deadline_ns = LSCHED_NEVER;
    lsched__child_signal(&command->child, SIGKILL);
    close_pipes(command, command->child.poller);
}

static void drain(struct command *command, int *descriptor, struct text *text, size_t most)
{
    char piece[16384];

    for (int reads = 0; *descriptor >= 0 && reads < MOST_READS_AT_ONCE; reads++) {
        ssize_t length = read(*descriptor, piece, sizeof piece);
        if (length < 0 && errno == EAGAIN)
            return;
        if (length > 0 && text->length + (size_t)length >= most)
            abandon(command, "printed too much");
        else if (length > 0)
            lsched__text_add_bytes(text, piece, (size_t)length);
        else if (length == 0 || errno != EINTR)
            lsched__poller_close(command->child.poller, descriptor);
        if (text->failed) {
            command->lacked_memory = true;
            abandon(command, "printed more than there was memory for");
        }
    }
}

/* The last lines, since a site's banner comes first and the verdict last. */
static void quote_errors(struct command *command)
{
    struct span rest = lsched__text_span(&command->errors), line;
    char joined[2 * LSCHED_MESSAGE_SIZE];
    struct text text = FIXED_TEXT(joined);

    while (rest.length > 400 && memchr(rest.start, '\n', rest.length - 1) != NULL)
        lsched__span_cut(&rest, '\n');
    while (lsched__span_next_line(&rest, &line))
        lsched__text_format(&text, "%s%.*s", text.length > 0 ? "; " : "", SPAN_ARGS(line));
    if (text.length > 0)
        lsched__say(&command->complaint, "%s", joined);
    else
        lsched__say(&command->complaint, "%s exited with status %d", command->name,
                    command->child.exit_code);
}

static enum command_result judge(struct command *command)
{
    const struct child *child = &command->child;

    if (command->abandoned != NULL || child->signal != 0) {
        lsched__say(&command->complaint, "%s %s", command->name,
                    command->abandoned != NULL ? command->abandoned : "was killed");
        return COMMAND_CUT_SHORT;
    }
    /* A host that reaps every child takes the status away, which leaves only the words. */
    if (child->exit_code == 0 || (child->exit_code < 0 && command->errors.length == 0))
        return COMMAND_SUCCEEDED;
    quote_errors(command);
    return child->exit_code < 0 ? COMMAND_CUT_SHORT : COMMAND_REFUSED;
}

static void let_go(struct command *command)
{
    close_pipes(command, command->child.poller);
    lsched__child_release(&command->child);
}

void lsched__command_advance(struct command *command, int64_t now_ns)
{
    if (command->result != COMMAND_RUNNING)
        return;

    bool has_ended =
        lsched__child_has_ended(&command->child); /* First, so that no output is lost. */
    drain(command, &command->pipes[0], &command->output, MAX_OUTPUT_BYTES);
    drain(command, &command->pipes[1], &command->errors, MAX_ERRORS_BYTES);
    if (has_ended) {
        let_go(command);
        command->result = judge(command);
    } else if (now_ns >= command->deadline_ns) {
        abandon(command, "did not answer in time");
    }
}

int64_t lsched__command_deadline(const struct command *command, int64_t now_ns)
{
    if (command->result != COMMAND_RUNNING)
        return now_ns;
    return min64(command->deadline_ns, lsched__child_deadline(&command->child, now_ns));
}

void lsched__command_free(struct command *command)
{
    if (command->result == COMMAND_RUNNING)
        let_go(command);
    lsched__text_free(&command->output);
    lsched__text_free(&command->errors);
}

static bool starts_with_any(const char *entry, const char (*prefixes)[24])
{
    for (; **prefixes != '\0'; prefixes++) {
        if (strncmp(entry, *prefixes, strlen(*prefixes)) == 0)
            return true;
    }
    return false;
}

/* By prefix, because each version of Slurm reads new names. */
static bool is_kept(const char *entry)
{
    static const char needed[][24] = {"SLURM_CONF=",        "SLURM_CONF_SERVER=", "SLURM_JWT=",
                                      "SLURM_SACK_SOCKET=", "SLURM_UMASK=",       ""};
    static const char dropped[][24] = {"SLURM_",
                                       "SLURMD_",
                                       "SBATCH_",
                                       "SQUEUE_",
                                       "SCANCEL_",
                                       "SCONTROL_",
                                       "SINFO_",
                                       "SACCT_",
                                       "SACCTMGR_",
                                       "SRUN_",
                                       "SALLOC_",
                                       "CUDA_VISIBLE_DEVICES=",
                                       "ROCR_VISIBLE_DEVICES=",
                                       "GPU_DEVICE_ORDINAL=",
                                       "ZE_AFFINITY_MASK=",
                                       ""};

    return starts_with_any(entry, needed) || !starts_with_any(entry, dropped);
}

const char **lsched__scrubbed_environment(const lsched_allocator *allocator)
{
    size_t count = 0, bytes = 0, kept = 0;

    for (; environ != NULL && environ[count] != NULL; count++)
        bytes += strlen(environ[count]) + 1;

    const char **copy = lsched__calloc(allocator, 1, (count + 2) * sizeof *copy + bytes);
    if (copy == NULL)
        return NULL;

    char *next = (char *)(copy + count + 2);
    copy[kept++] = "SLURM_TIME_FORMAT=%s";
    for (size_t i = 0; i < count; i++) {
        if (is_kept(environ[i])) {
            copy[kept++] = next;
            next = stpcpy(next, environ[i]) + 1;
        }
    }
    return copy;
}
