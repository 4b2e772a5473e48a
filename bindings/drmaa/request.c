/* Where the native specification and an attribute say the same thing, the native one wins, as it
 * does in slurm-drmaa. Both win over the category. */
#include "request.h"

#include "template.h"
#include "times.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CATEGORY_PREFIX "LSCHED_DRMAA_CATEGORY_"
#define TASK_ID_PATTERN "%A_%a"
#define MAX_PADDING 10 /* As in sbatch. */

/* The options of sbatch that we act on ourselves. */
enum own_option {
    OWN_CHDIR,
    OWN_COMMENT,
    OWN_DEPENDENCY,
    OWN_ERROR,
    OWN_HOLD,
    OWN_INPUT,
    OWN_MAIL_TYPE,
    OWN_NO_REQUEUE,
    OWN_OPEN_MODE,
    OWN_OUTPUT,
    OWN_TIME,
    OWN_COUNT
};

static const char *const own_names[OWN_COUNT] = {"chdir",     "comment", "dependency", "error",
                                                 "hold",      "input",   "mail-type",  "no-requeue",
                                                 "open-mode", "output",  "time"};

struct reader {
    const drmaa_job_template_t *template;
    struct request *request;
    struct indexes indexes;
    int index;
    const char *native[OWN_COUNT];
    const char *category[OWN_COUNT];
    struct diagnosis why;
};

static const char *keep(struct request *request, const char *text)
{
    return text != NULL ? list_take(&request->scraps, strdup(text)) : NULL;
}

/* The native option, or else the attribute, or else the category's option; NULL for none. */
static const char *choose(const struct reader *reader, enum own_option option,
                          const char *attribute)
{
    if (reader->native[option] != NULL)
        return reader->native[option];
    return *attribute != '\0' ? attribute : reader->category[option];
}

static bool attribute_is(const struct reader *reader, enum attribute attribute, const char *value)
{
    return strcasecmp(attribute_of(reader->template, attribute), value) == 0;
}

void request_add_option(struct request *request, const char *name, const char *value)
{
    struct list *scraps = &request->scraps;

    request->options = value == NULL ? list_add(scraps, "%s --%s", request->options, name)
                                     : list_add(scraps, "%s --%s='%s'", request->options, name,
                                                replace(scraps, value, "'", "'\\''"));
}

static int parse(const char *text, const char *source, const char *values[OWN_COUNT],
                 lsched_sbatch_request *parsed, void *storage, struct diagnosis why)
{
    lsched_error error;

    *parsed = (lsched_sbatch_request){.size = sizeof *parsed};
    if (lsched_sbatch_parse_own(text, own_names, values, OWN_COUNT, parsed, storage,
                                LSCHED_SBATCH_STORAGE_SIZE, &error) != LSCHED_OK)
        return FAIL(why, INVALID_ATTRIBUTE_VALUE, "%s: %s", source, error.message);
    if (parsed->command != NULL)
        return FAIL(why, INVALID_ATTRIBUTE_VALUE, "%s: \"--\" is not an option", source);
    return DRMAA_ERRNO_SUCCESS;
}

/* Lays a string of options over those that the request has. */
static int read_options(struct reader *reader, const char *text, const char *source,
                        const char *own[OWN_COUNT], void *storage)
{
    struct request *request = reader->request;
    lsched_sbatch_request parsed;
    const char *values[OWN_COUNT];

    TRY(parse(text, source, values, &parsed, storage, reader->why));
    for (size_t i = 0; i < OWN_COUNT; i++)
        own[i] = keep(request, values[i]);
    if (parsed.job_name != NULL)
        request->name = keep(request, parsed.job_name);
    if (parsed.priority != 0)
        request->priority = parsed.priority;
    request->options = list_add(&request->scraps, "%s %s", request->options, parsed.options);
    TRY(parse(request->options, source, values, &parsed, storage, reader->why));
    request->resources = parsed.resources;
    if (parsed.unknown != NULL && *parsed.unknown != '\0')
        request->unknown = keep(request, parsed.unknown);
    return DRMAA_ERRNO_SUCCESS;
}

static int read_all_options(struct reader *reader, void *storage)
{
    struct request *request = reader->request;
    const char *category = attribute_of(reader->template, CATEGORY);
    const char *name = attribute_of(reader->template, JOB_NAME);
    const struct list *addresses = &reader->template->values[EMAIL];

    if (*category != '\0') {
        const char *variable = list_add(&request->scraps, CATEGORY_PREFIX "%s", category);
        const char *options = getenv(variable);
        if (options == NULL)
            return FAIL(reader->why, INVALID_ATTRIBUTE_VALUE,
                        "there is no category \"%.80s\": put its options in %.120s", category,
                        variable);
        TRY(read_options(reader, options, variable, reader->category, storage));
    }
    if (*name != '\0')
        request->name = keep(request, name);
    if (addresses->count > 0) {
        const char *joined = addresses->items[0];
        for (size_t i = 1; i < addresses->count; i++)
            joined = list_add(&request->scraps, "%s,%s", joined, addresses->items[i]);
        request_add_option(request, "mail-user", joined);
    }
    TRY(read_options(reader, attribute_of(reader->template, NATIVE_SPECIFICATION),
                     DRMAA_NATIVE_SPECIFICATION, reader->native, storage));

    const char *events =
        attribute_is(reader, BLOCK_EMAIL, "1")
            ? "NONE"
            : choose(reader, OWN_MAIL_TYPE, addresses->count > 0 ? "END,FAIL" : "");
    if (events != NULL)
        request_add_option(request, "mail-type", events);
    return DRMAA_ERRNO_SUCCESS;
}

/* To slurm-drmaa and its users 2:30 is hours and minutes, though sbatch reads minutes and seconds.
 */
static int read_time_option(struct reader *reader, const char *text)
{
    struct request *request = reader->request;
    const char *colon = strchr(text, ':');
    lsched_error error;

    if (colon != NULL && colon == strrchr(text, ':') && strchr(text, '-') == NULL)
        text = list_add(&request->scraps, "%s:00", text);
    if (strcmp(text, "-1") != 0 &&
        lsched_parse_duration(text, LSCHED_MINUTE, &request->time_limit_ns, &error) != LSCHED_OK)
        return FAIL(reader->why, INVALID_ATTRIBUTE_VALUE, "--time: %s", error.message);
    if (request->time_limit_ns == 0)
        request->time_limit_ns = LSCHED_NEVER;
    return DRMAA_ERRNO_SUCCESS;
}

static int read_times(struct reader *reader)
{
    struct request *request = reader->request;
    int64_t wall = 0, run = 0;

    /* The template has checked these, so only one that is not set fails. */
    read_span(attribute_of(reader->template, WALL_LIMIT), &wall);
    read_span(attribute_of(reader->template, RUN_LIMIT), &run);
    read_moment(attribute_of(reader->template, START_TIME), time(NULL), &request->start);
    read_moment(attribute_of(reader->template, DEADLINE), time(NULL), &request->deadline);
    if (request->deadline != 0 && request->deadline <= request->start)
        return FAIL(reader->why, CONFLICTING_ATTRIBUTE_VALUES,
                    DRMAA_DEADLINE_TIME " is not after " DRMAA_START_TIME);

    if (reader->native[OWN_TIME] != NULL)
        return read_time_option(reader, reader->native[OWN_TIME]);
    request->time_limit_ns = wall != 0 && (run == 0 || wall < run) ? wall : run;
    if (request->time_limit_ns == 0 && reader->category[OWN_TIME] != NULL)
        return read_time_option(reader, reader->category[OWN_TIME]);
    return DRMAA_ERRNO_SUCCESS;
}

static const char *home(struct request *request)
{
    const char *variable = getenv("HOME");
    struct passwd entry, *found = NULL;
    char buffer[16384];

    if (variable != NULL && *variable != '\0')
        return variable;
    getpwuid_r(getuid(), &entry, buffer, sizeof buffer, &found);
    return found != NULL ? keep(request, found->pw_dir) : "/";
}

static const char *expand(const struct reader *reader, const char *text, bool is_pattern)
{
    struct request *request = reader->request;
    struct list *scraps = &request->scraps;
    const char *percent = is_pattern ? "%%" : "%";

    if (strstr(text, "$drmaa_") == NULL)
        return text;
    text = replace(scraps, text, DRMAA_PLACEHOLDER_INCR, list_add(scraps, "%d", reader->index));
    text =
        replace(scraps, text, DRMAA_PLACEHOLDER_HD, replace(scraps, home(request), "%", percent));
    if (request->directory == NULL)
        return text;
    return replace(scraps, text, DRMAA_PLACEHOLDER_WD,
                   replace(scraps, request->directory, "%", percent));
}

static const char *given_directory(const struct reader *reader)
{
    return choose(reader, OWN_CHDIR, attribute_of(reader->template, DIRECTORY));
}

static int read_directory(struct reader *reader)
{
    struct request *request = reader->request;
    const char *given = given_directory(reader);
    const char *path = expand(reader, given != NULL ? given : "", false);

    if (*path == '/') {
        request->directory = keep(request, path);
        return DRMAA_ERRNO_SUCCESS;
    }

    char *here = getcwd(NULL, 0);
    if (here == NULL)
        return FAIL(reader->why, INVALID_ATTRIBUTE_VALUE,
                    "the working directory is gone; give an absolute " DRMAA_WD);
    path = replace(&request->scraps, path, DRMAA_PLACEHOLDER_WD, ".");
    request->directory = list_add(&request->scraps, "%s%s%s", here, *path != '\0' ? "/" : "", path);
    free(here);
    return DRMAA_ERRNO_SUCCESS;
}

/* The attribute is "[host]:path". The host is of no use where files are shared, and many programs
 * leave the colon out too. */
static const char *path_of(const struct reader *reader, enum own_option option,
                           enum attribute attribute)
{
    const char *path = attribute_of(reader->template, attribute);
    size_t host_length = strcspn(path, ":/$");

    return choose(reader, option, path[host_length] == ':' ? path + host_length + 1 : path);
}

static bool is_folder(struct request *request, const char *path)
{
    struct stat status;

    /* An earlier job may be about to make it. */
    if (strcmp(path, ".") == 0 || (*path != '\0' && path[strlen(path) - 1] == '/'))
        return true;
    if (*path != '/')
        path = list_add(&request->scraps, "%s/%s", request->directory, path);
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Slurm's own index counts from 0, whatever the caller's are, so a bulk job's %a is filled in here.
 * "%A_%a" is the job's id, and stays. Notes in `output` what it met. */
static const char *fill_in_index(const struct reader *reader, const char *rest,
                                 struct output *output)
{
    struct list *scraps = &reader->request->scraps;
    const char *done = "";

    for (const char *percent; (percent = strchr(rest, '%')) != NULL;) {
        const char *letter = percent + 1 + strspn(percent + 1, "0123456789");
        if (strncmp(percent, TASK_ID_PATTERN, strlen(TASK_ID_PATTERN)) == 0)
            letter = percent + strlen(TASK_ID_PATTERN) - 1;
        const char *end = *letter != '\0' ? letter + 1 : letter;
        if (*letter == 'a' && percent[1] != 'A' && reader->request->is_bulk) {
            long width = strtol(percent + 1, NULL, 10);
            done = list_add(scraps, "%s%.*s%0*d", done, (int)(percent - rest), rest,
                            (int)(width < MAX_PADDING ? width : MAX_PADDING), reader->index);
            output->has_index = true;
        } else {
            done = list_add(scraps, "%s%.*s", done, (int)(end - rest), rest);
            output->is_pattern |= percent[1] != '%';
        }
        rest = end;
    }
    return list_add(scraps, "%s%s", done, rest);
}

static bool mentions_index(const char *text)
{
    return text != NULL && strstr(text, DRMAA_PLACEHOLDER_INCR) != NULL;
}

/* A folder gets a file that is named as sbatch would name it. */
static struct output read_output(const struct reader *reader, const char *given, const char *suffix)
{
    struct request *request = reader->request;
    struct list *scraps = &request->scraps;
    const char *plain = expand(reader, given, false);
    bool follows_directory = *plain != '/' || strstr(given, DRMAA_PLACEHOLDER_WD) != NULL;
    struct output output = {.has_index =
                                mentions_index(given) ||
                                (follows_directory && mentions_index(given_directory(reader)))};

    if (is_folder(request, plain)) {
        output.is_pattern = true;
        output.path = list_add(scraps, "%s/slurm-%s.%s", replace(scraps, plain, "%", "%%"),
                               TASK_ID_PATTERN, suffix);
        return output;
    }
    given = fill_in_index(reader, given, &output);
    if (!output.is_pattern)
        given = replace(scraps, given, "%%", "%");
    output.path = keep(request, expand(reader, given, output.is_pattern));
    return output;
}

/* A pattern goes among sbatch's options, which the jobs of an array must share. */
static bool prevents_array(struct output output)
{
    return output.is_pattern && output.has_index;
}

/* Outside an array, Slurm writes 4294967294 for %a. */
static void use_plain_id(struct request *request, struct output *output)
{
    if (output->is_pattern)
        output->path = replace(&request->scraps, output->path, TASK_ID_PATTERN, "%j");
}

static int read_outputs(struct reader *reader)
{
    struct request *request = reader->request;
    const char *out = path_of(reader, OWN_OUTPUT, OUTPUT_PATH),
               *err = path_of(reader, OWN_ERROR, ERROR_PATH);
    const char *mode = choose(reader, OWN_OPEN_MODE, "");

    request->out = read_output(reader, out != NULL ? out : ".", "out");
    if (err != NULL && !attribute_is(reader, JOIN_FILES, "y"))
        request->err = read_output(reader, err, "err");
    if (reader->indexes.last == reader->indexes.first || prevents_array(request->out) ||
        prevents_array(request->err)) {
        use_plain_id(request, &request->out);
        use_plain_id(request, &request->err);
    }
    request->appends = mode != NULL && strcasecmp(mode, "append") == 0;
    if (mode != NULL && !request->appends && strcasecmp(mode, "truncate") != 0)
        return FAIL(reader->why, INVALID_ATTRIBUTE_VALUE,
                    "--open-mode is append or truncate, not \"%.80s\"", mode);
    return DRMAA_ERRNO_SUCCESS;
}

static void read_command(struct reader *reader)
{
    struct list *argv = &reader->request->argv, *environment = &reader->request->environment;
    const struct list *values = reader->template->values;
    const char *input = path_of(reader, OWN_INPUT, INPUT_PATH);

    if (input != NULL) {
        input = fill_in_index(reader, input, &(struct output){0});
        input = expand(reader, replace(&reader->request->scraps, input, "%%", "%"), false);
        reader->request->input = input;
        list_add(argv, "/bin/sh");
        list_add(argv, "-c");
        /* Without "command", a failed redirection would end the shell at once. */
        list_add(argv, "command exec <\"$1\" && shift && exec \"$@\"; kill -%d $$; exit 1",
                 SIGNAL_OF_NO_INPUT);
        list_add(argv, DRMAA_INPUT_PATH);
        list_add(argv, "%s", input);
    }
    list_add(argv, "%s", expand(reader, attribute_of(reader->template, COMMAND), false));
    for (size_t i = 0; i < values[ARGUMENTS].count; i++)
        list_add(argv, "%s", expand(reader, values[ARGUMENTS].items[i], false));

    for (size_t i = 0; i < values[ENVIRONMENT].count; i++)
        list_add(environment, "%s", values[ENVIRONMENT].items[i]);
    if (reader->request->is_bulk) {
        struct indexes all = reader->indexes;
        list_add(environment, "SLURM_ARRAY_TASK_ID=%d", reader->index);
        list_add(environment, "SLURM_ARRAY_TASK_MIN=%d", all.first);
        list_add(environment, "SLURM_ARRAY_TASK_MAX=%d", all.last);
        list_add(environment, "SLURM_ARRAY_TASK_STEP=%d", all.step);
        list_add(environment, "SLURM_ARRAY_TASK_COUNT=%d", (all.last - all.first) / all.step + 1);
    }
}

static int read_all(struct reader *reader, void *storage)
{
    struct request *request = reader->request;

    if (attribute_is(reader, COMMAND, ""))
        return FAIL(reader->why, INVALID_ATTRIBUTE_VALUE, DRMAA_REMOTE_COMMAND " is not set");
    request->options = "";
    request->is_bulk = reader->indexes.step != 0;
    TRY(read_all_options(reader, storage));
    TRY(read_times(reader));
    TRY(read_directory(reader));
    TRY(read_outputs(reader));
    read_command(reader);
    request->is_held = attribute_is(reader, SUBMISSION_STATE, DRMAA_SUBMISSION_STATE_HOLD) ||
                       choose(reader, OWN_HOLD, "") != NULL;
    request->may_requeue = choose(reader, OWN_NO_REQUEUE, "") == NULL;
    request->dependency = choose(reader, OWN_DEPENDENCY, "");
    request->comment = choose(reader, OWN_COMMENT, "");
    return DRMAA_ERRNO_SUCCESS;
}

int request_read(const drmaa_job_template_t *template, struct indexes indexes, int index,
                 struct request **request, struct diagnosis why)
{
    struct reader reader = {.template = template,
                            .request = calloc(1, sizeof **request),
                            .indexes = indexes,
                            .index = index,
                            .why = why};
    void *storage = malloc(LSCHED_SBATCH_STORAGE_SIZE);
    int code = DRMAA_ERRNO_SUCCESS;

    *request = reader.request;
    if (*request != NULL && storage != NULL)
        code = read_all(&reader, storage);
    if (*request == NULL || storage == NULL || request_lacked_memory(*request))
        code = OUT_OF_MEMORY(why);
    free(storage);
    return code;
}

bool request_lacked_memory(const struct request *request)
{
    return request->argv.failed || request->environment.failed || request->scraps.failed;
}

void request_free(struct request *request)
{
    if (request == NULL)
        return;
    list_free(&request->argv);
    list_free(&request->environment);
    list_free(&request->scraps);
    free(request);
}
