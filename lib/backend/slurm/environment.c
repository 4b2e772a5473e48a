#define _GNU_SOURCE

#include "backend/slurm/environment.h"

#include "backend/sbatch/options.h"
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Most are the option's name in capitals. "" is for those that concern only sbatch's own run. */
static const char odd_names[][2][16] = {{"ARRAY_INX", "array"},
                                        {"BURST_BUFFER", "bb"},
                                        {"CLUSTERS", ""},
                                        {"CPU_FREQ_REQ", "cpu-freq"},
                                        {"DEBUG", ""},
                                        {"IGNORE_PBS", ""},
                                        {"MEM_PER_NODE", "mem"},
                                        {"REQ_SWITCH", "switches"},
                                        {"SEGMENT_SIZE", "segment"},
                                        {"TIMELIMIT", "time"}};

/* Options that sbatch reads from no variable, though people set them. */
static const char unread[] = "time,mem,nodes,ntasks,ntasks-per-node,cpus-per-task,chdir,nice,"
                             "nodelist,exclude,mail-type,mail-user,begin,hold,dependency,tmp";

/* NULL if sbatch would not read it. */
static const struct option_kind *kind_for(struct span suffix)
{
    const struct option_kind *kind = NULL;
    char name[32];

    if (suffix.length == 0 || !lsched__span_copy(suffix, name, sizeof name))
        return NULL;
    for (char *c = name; *c != '\0'; c++)
        *c = (char)(*c == '_' ? '-' : *c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : '?');
    if (lsched__list_has(lsched__span(unread), lsched__span(name)))
        return NULL;
    for (size_t i = 0; i < sizeof odd_names / sizeof *odd_names; i++) {
        if (lsched__span_is(suffix, odd_names[i][0]))
            memcpy(name, odd_names[i][1], sizeof odd_names[i][1]);
    }
    if (name[0] != '\0')
        lsched__option_by_name(name, &kind, NULL);
    return kind != NULL && strcmp(kind->name, name) == 0 ? kind : NULL;
}

static lsched_status add_option(struct text *options, const struct option_kind *kind,
                                const char *entry, lsched_error *error)
{
    const char *value = strchr(entry, '=') + 1, *command;
    bool is_flag = kind->type == VALUE_NONE || kind->id == OPTION_REQUEUE;
    size_t start = options->length;
    struct sbatch_options parsed;
    struct sbatch_words words;
    lsched_error cause;

    if (is_flag ? strcmp(value, "0") == 0 || lsched__span_is(lsched__span(value), "no")
                : *value == '\0' && kind->type != VALUE_OPTIONAL)
        return LSCHED_OK;
    lsched__text_format(options, " --%s", kind->name);
    if (!is_flag && *value != '\0') {
        lsched__text_add(options, "=");
        lsched__text_add_quoted(options, value);
    }
    if (options->failed)
        return lsched__fail(error, LSCHED_E_INVALID, "the SBATCH_* variables are too long");
    if (lsched__options_parse(&parsed, &words, options->data + start, &command, &cause) !=
        LSCHED_OK)
        return lsched__fail(error, LSCHED_E_INVALID, "%.80s in the environment: %s", entry,
                            cause.message);
    return LSCHED_OK;
}

lsched_status lsched__environment_defaults(bool wanted, struct text *options, struct text *ignored,
                                           lsched_error *error)
{
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        struct span rest = lsched__span(*entry), name = lsched__span_cut(&rest, '='), suffix = name;
        bool is_read = strchr(*entry, '=') != NULL && (strncmp(*entry, "SBATCH_", 7) == 0 ||
                                                       strncmp(*entry, "SLURM_HINT=", 11) == 0);
        if (!is_read)
            continue;
        lsched__span_cut(&suffix, '_');

        const struct option_kind *kind = kind_for(suffix);
        if (kind == NULL)
            continue;
        if (wanted && kind->type < VALUE_REFUSED && kind->id != OPTION_JOB_NAME)
            LSCHED_TRY(add_option(options, kind, *entry, error));
        else
            lsched__text_format(ignored, "%s%.*s", ignored->length > 0 ? ", " : "",
                                SPAN_ARGS(name));
    }
    return LSCHED_OK;
}

void lsched__environment_cluster(char *setting, size_t size)
{
    static const char names[][16] = {"SBATCH_CLUSTERS", "SLURM_CLUSTERS"};

    setting[0] = '\0';
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value != NULL && *value != '\0')
            snprintf(setting, size, "%s=%s", names[i], value);
    }
}
