/* From a string to a set of options. */
#include "backend/sbatch/options.h"

#include "backend/sbatch/gres.h"
#include "base/error.h"
#include "base/wide.h"

#include <libsched/units.h>

#include <string.h>

#define MAX_COUNT 2147483645 /* Slurm's bound on nice, which is above any real count too. */
#define DEFAULT_NICE 100

struct reader {
    const char *next;
    const char *start;
    char *free; /* In the words. No word is longer than the text that it came from. */
    const struct own_options *own;
    lsched_error *error;
};

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static bool at_separator(const struct reader *reader)
{
    const char *c = reader->next;

    return c[0] == '-' && c[1] == '-' && (c[2] == '\0' || is_blank(c[2]));
}

/* Skips blanks, and says whether another word of the options follows. */
static bool has_word(struct reader *reader)
{
    reader->next += strspn(reader->next, BLANKS);
    return *reader->next != '\0' && !at_separator(reader);
}

static bool is_escape(const char *c, char quote)
{
    return c[0] == '\\' && c[1] != '\0' &&
           (quote == '\0' || (quote == '"' && strchr("\"\\$`", c[1]) != NULL));
}

static lsched_status read_word(struct reader *reader, char **word)
{
    const char *c = reader->next;
    char quote = '\0';

    *word = reader->free;
    for (; *c != '\0' && (quote != '\0' || !is_blank(*c)); c++) {
        if (c - reader->start >= LSCHED_SBATCH_MAX_BYTES)
            return lsched__fail(reader->error, LSCHED_E_INVALID,
                                "the options are over %d bytes long", LSCHED_SBATCH_MAX_BYTES);
        if (*c == quote)
            quote = '\0';
        else if (quote == '\0' && (*c == '\'' || *c == '"'))
            quote = *c;
        else if (is_escape(c, quote))
            *reader->free++ = *++c;
        else
            *reader->free++ = *c;
    }
    if (quote != '\0')
        return lsched__fail(reader->error, LSCHED_E_INVALID, "a quote is not closed in %.80s",
                            reader->next);
    *reader->free++ = '\0';
    reader->next = c;
    return LSCHED_OK;
}

static lsched_status read_integer(struct span text, int64_t least, int64_t *number,
                                  lsched_error *error)
{
    if (!lsched__span_to_integer(text, number) || *number < least || *number > MAX_COUNT)
        return lsched__fail(error, LSCHED_E_INVALID, "\"%.*s\" is not a whole number from %d to %d",
                            SPAN_ARGS(text), (int)least, MAX_COUNT);
    return LSCHED_OK;
}

static lsched_status read_node_count(struct span text, int64_t least, int64_t *count,
                                     lsched_error *error)
{
    bool is_kibi = text.length > 1 && lsched__is_one_of(text.start[text.length - 1], "kK");

    text.length -= is_kibi;
    LSCHED_TRY(read_integer(text, is_kibi ? 1 : least, count, error));
    *count = is_kibi ? min64(*count * 1024, MAX_COUNT) : *count;
    return LSCHED_OK;
}

/* Gives the least of "2", "2-4", "-4", "1-15:4" or a list of such. */
static lsched_status read_nodes(struct span text, int64_t *least, lsched_error *error)
{
    *least = MAX_COUNT;
    do {
        struct span step = lsched__span_cut(&text, ','), last = lsched__span_cut(&step, ':');
        struct span first = lsched__span_cut(&last, '-');
        int64_t fewest = 1, unused;
        if (first.length > 0 || last.length == 0)
            LSCHED_TRY(read_node_count(first, 1, &fewest, error));
        if (last.length > 0)
            LSCHED_TRY(read_node_count(last, fewest, &unused, error));
        if (step.length > 0)
            LSCHED_TRY(read_integer(step, 1, &unused, error));
        *least = min64(*least, fewest);
    } while (text.length > 0);
    return LSCHED_OK;
}

static lsched_status read_cores(const char *text, int64_t *millicores, lsched_error *error)
{
    LSCHED_TRY(lsched_parse_milli(text, millicores, error));
    if (*millicores == 0)
        return lsched__fail(error, LSCHED_E_INVALID, "it must be more than 0");
    return LSCHED_OK;
}

static lsched_status read_time(const char *text, int64_t *ns, lsched_error *error)
{
    *ns = 0;
    if (strcmp(text, "-1") != 0)
        LSCHED_TRY(lsched_parse_duration(text, LSCHED_MINUTE, ns, error));
    *ns = *ns == 0 ? LSCHED_NEVER : *ns;
    return LSCHED_OK;
}

static lsched_status read_number(struct sbatch_option *option, lsched_error *error)
{
    struct span text = lsched__span(option->value);

    switch (option->type) {
    case VALUE_NICE:
    case VALUE_INTEGER:
        return read_integer(text, -MAX_COUNT, &option->number, error);
    case VALUE_COUNT:
        return read_integer(text, 1, &option->number, error);
    case VALUE_NODES:
        return read_nodes(text, &option->number, error);
    case VALUE_CORES:
        return read_cores(option->value, &option->number, error);
    case VALUE_SIZE:
        return lsched_parse_size(option->value, LSCHED_MIB, &option->number, error);
    case VALUE_TIME:
        return read_time(option->value, &option->number, error);
    case VALUE_GRES:
    case VALUE_GPUS:
        return lsched__gres_check(option->value, option->type == VALUE_GPUS, &option->number,
                                  error);
    default:
        return LSCHED_OK;
    }
}

static lsched_status add(struct sbatch_options *options, const struct sbatch_option *option,
                         lsched_error *error)
{
    size_t index = 0;

    while (index < options->count && strcmp(options->items[index].name, option->name) != 0)
        index++;
    if (index == LSCHED_SBATCH_MAX_OPTIONS)
        return lsched__fail(error, LSCHED_E_INVALID, "there are more than %d options",
                            LSCHED_SBATCH_MAX_OPTIONS);
    options->items[index] = *option;
    options->count += index == options->count;
    return LSCHED_OK;
}

/* Where the value goes if the option is the host's own, else NULL. */
static const char **own_value(const struct reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->own->count; i++) {
        if (name[0] == reader->own->names[i][0] && strcmp(name, reader->own->names[i]) == 0)
            return &reader->own->values[i];
    }
    return NULL;
}

static bool takes_value(const struct option_kind *kind)
{
    return kind->type >= VALUE_TEXT && kind->type != VALUE_REFUSED_FLAG;
}

/* `value` is what was attached to the option, if anything. */
static lsched_status add_known(struct sbatch_options *options, struct reader *reader,
                               const struct option_kind *kind, char *value)
{
    const char **own = own_value(reader, kind->name);
    lsched_error cause, *error = reader->error;

    if (kind->type >= VALUE_REFUSED && own == NULL)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "--%s is not allowed, because the job could not be followed",
                            kind->name);
    if (kind->type == VALUE_NONE && value != NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "--%s takes no value", kind->name);
    if (takes_value(kind) && value == NULL) {
        /* sbatch would swallow the next option, which is never what was meant. */
        if (!has_word(reader) || strncmp(reader->next, "--", 2) == 0)
            return lsched__fail(error, LSCHED_E_INVALID, "--%s needs a value", kind->name);
        LSCHED_TRY(read_word(reader, &value));
    }
    if (own != NULL) {
        *own = value != NULL ? value : "";
        return LSCHED_OK;
    }
    if (value != NULL && *value == '\0' && (kind->type == VALUE_GRES || kind->type == VALUE_TEXT))
        return LSCHED_OK; /* As a template leaves it for a job that has no such thing. */

    struct sbatch_option option = {kind->name, value, DEFAULT_NICE, kind->type, kind->id};
    if (value != NULL && read_number(&option, &cause) != LSCHED_OK)
        return lsched__fail(error, LSCHED_E_INVALID, "--%s: %s", kind->name, cause.message);
    return add(options, &option, error);
}

static lsched_status read_long(struct sbatch_options *options, struct reader *reader, char *name)
{
    const struct option_kind *kind;
    char *value = strchr(name, '=');

    if (value != NULL)
        *value++ = '\0';
    if (name[0] == '\0' || name[0] == '-' ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")])
        return lsched__fail(reader->error, LSCHED_E_INVALID, "\"--%.80s\" is not an option", name);
    LSCHED_TRY(lsched__option_by_name(name, &kind, reader->error));
    if (kind != NULL)
        return add_known(options, reader, kind, value);

    const char **own = own_value(reader, name);
    if (own != NULL) {
        *own = value != NULL ? value : "";
        return LSCHED_OK;
    }
    return add(options, &(struct sbatch_option){name, value, 0, VALUE_OPTIONAL, OPTION_OTHER},
               reader->error);
}

static lsched_status read_short(struct sbatch_options *options, struct reader *reader,
                                char *letters)
{
    for (; *letters != '\0'; letters++) {
        const struct option_kind *kind = lsched__option_by_letter(*letters);
        if (kind == NULL)
            return lsched__fail(reader->error, LSCHED_E_INVALID, "sbatch has no option -%.80s",
                                letters);
        if (kind->type != VALUE_NONE && kind->type != VALUE_REFUSED_FLAG)
            return add_known(options, reader, kind, letters[1] != '\0' ? letters + 1 : NULL);
        LSCHED_TRY(add_known(options, reader, kind, NULL));
    }
    return LSCHED_OK;
}

lsched_status lsched__options_parse(struct sbatch_options *options, struct sbatch_words *words,
                                    const char *text, const char **command, lsched_error *error)
{
    return lsched__options_parse_own(options, words, text, &(struct own_options){0}, command,
                                     error);
}

lsched_status lsched__options_parse_own(struct sbatch_options *options, struct sbatch_words *words,
                                        const char *text, const struct own_options *own,
                                        const char **command, lsched_error *error)
{
    struct reader reader = {
        .next = text, .start = text, .free = words->text, .own = own, .error = error};
    char *word;

    options->count = 0;
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        reader.next += 3;
    while (has_word(&reader)) {
        LSCHED_TRY(read_word(&reader, &word));
        if (word[0] != '-' || word[1] == '\0')
            return lsched__fail(error, LSCHED_E_INVALID,
                                "\"%.80s\" is neither an option nor the value of one", word);
        LSCHED_TRY(word[1] == '-' ? read_long(options, &reader, word + 2)
                                  : read_short(options, &reader, word + 1));
    }
    *command = at_separator(&reader) ? reader.next + 2 + strspn(reader.next + 2, BLANKS) : NULL;
    return LSCHED_OK;
}
