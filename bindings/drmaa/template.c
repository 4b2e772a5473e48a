#include "template.h"

#include "session.h"
#include "times.h"

#include <stdlib.h>
#include <string.h>

enum format {
    TEXT,
    CHOICE,
    SPAN,
    MOMENT,
    SETTING
};

static const struct {
    const char *name;
    enum format format;
    const char *choices[2]; /* The first is the default. */
} attributes[ATTRIBUTE_COUNT] = {
    [COMMAND] = {.name = DRMAA_REMOTE_COMMAND},
    [SUBMISSION_STATE] = {DRMAA_JS_STATE,
                          CHOICE,
                          {DRMAA_SUBMISSION_STATE_ACTIVE, DRMAA_SUBMISSION_STATE_HOLD}},
    [DIRECTORY] = {.name = DRMAA_WD},
    [CATEGORY] = {.name = DRMAA_JOB_CATEGORY},
    [NATIVE_SPECIFICATION] = {.name = DRMAA_NATIVE_SPECIFICATION},
    [BLOCK_EMAIL] = {DRMAA_BLOCK_EMAIL, CHOICE, {"0", "1"}},
    [START_TIME] = {.name = DRMAA_START_TIME, .format = MOMENT},
    [JOB_NAME] = {.name = DRMAA_JOB_NAME},
    [INPUT_PATH] = {.name = DRMAA_INPUT_PATH},
    [OUTPUT_PATH] = {.name = DRMAA_OUTPUT_PATH},
    [ERROR_PATH] = {.name = DRMAA_ERROR_PATH},
    [JOIN_FILES] = {DRMAA_JOIN_FILES, CHOICE, {"n", "y"}},
    [DEADLINE] = {.name = DRMAA_DEADLINE_TIME, .format = MOMENT},
    [WALL_LIMIT] = {.name = DRMAA_WCT_HLIMIT, .format = SPAN},
    [SOFT_WALL_LIMIT] = {.name = DRMAA_WCT_SLIMIT, .format = SPAN},
    [RUN_LIMIT] = {.name = DRMAA_DURATION_HLIMIT, .format = SPAN},
    [SOFT_RUN_LIMIT] = {.name = DRMAA_DURATION_SLIMIT, .format = SPAN},
    [ARGUMENTS] = {.name = DRMAA_V_ARGV},
    [ENVIRONMENT] = {.name = DRMAA_V_ENV, .format = SETTING},
    [EMAIL] = {.name = DRMAA_V_EMAIL}};

const char *attribute_of(const drmaa_job_template_t *template, enum attribute attribute)
{
    const struct list *values = &template->values[attribute];
    const char *fallback = attributes[attribute].choices[0];

    if (values->count > 0 && values->items[0][0] != '\0')
        return values->items[0];
    return fallback != NULL ? fallback : "";
}

static int find(const drmaa_job_template_t *template, const char *name, bool is_vector,
                enum attribute *attribute, struct diagnosis why)
{
    if (template == NULL || name == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the template or the attribute's name is NULL");
    for (*attribute = 0; *attribute < ATTRIBUTE_COUNT; ++*attribute) {
        if (strcmp(attributes[*attribute].name, name) != 0)
            continue;
        if (is_vector != (*attribute >= ARGUMENTS))
            return FAIL(why, INVALID_ARGUMENT, "%s is %s vector attribute", name,
                        is_vector ? "no" : "a");
        return DRMAA_ERRNO_SUCCESS;
    }
    if (strcmp(name, DRMAA_TRANSFER_FILES) == 0)
        return FAIL(why, INVALID_ARGUMENT, "%s is not supported; use files that the nodes share",
                    name);
    return FAIL(why, INVALID_ARGUMENT, "there is no attribute \"%.80s\"", name);
}

static int check(enum attribute attribute, const char *value, struct diagnosis why)
{
    const char *name = attributes[attribute].name, *const *choices = attributes[attribute].choices;
    enum format format = attributes[attribute].format;

    if (format == SETTING && (*value == '=' || strchr(value, '=') == NULL))
        return FAIL(why, INVALID_ATTRIBUTE_FORMAT, "%s: \"%.80s\" is not NAME=value", name, value);
    if (*value == '\0')
        return DRMAA_ERRNO_SUCCESS;
    if (format == CHOICE && strcasecmp(value, choices[0]) != 0 &&
        strcasecmp(value, choices[1]) != 0)
        return FAIL(why, INVALID_ATTRIBUTE_VALUE, "%s is \"%s\" or \"%s\", not \"%.80s\"", name,
                    choices[0], choices[1], value);
    if (format == SPAN && !read_span(value, &(int64_t){0}))
        return FAIL(why, INVALID_ATTRIBUTE_FORMAT, "%s: \"%.80s\" is not " SPAN_FORMAT, name,
                    value);
    if (format == MOMENT && !read_moment(value, time(NULL), &(time_t){0}))
        return FAIL(why, INVALID_ATTRIBUTE_FORMAT, "%s: \"%.80s\" is not a time, as " MOMENT_FORMAT,
                    name, value);
    return DRMAA_ERRNO_SUCCESS;
}

static int set(drmaa_job_template_t *template, const char *name, bool is_vector,
               const char *const *values, struct diagnosis why)
{
    enum attribute attribute;
    struct list copy = {0};

    TRY(find(template, name, is_vector, &attribute, why));
    if (values == NULL || (!is_vector && values[0] == NULL))
        return FAIL(why, INVALID_ARGUMENT, "the value of %s is NULL", name);
    for (const char *const *value = values; *value != NULL; value++)
        TRY(check(attribute, *value, why));
    for (; *values != NULL; values++)
        list_take(&copy, strdup(*values));
    if (copy.failed) {
        list_free(&copy);
        return OUT_OF_MEMORY(why);
    }
    list_free(&template->values[attribute]);
    template->values[attribute] = copy;
    return DRMAA_ERRNO_SUCCESS;
}

static int get(const drmaa_job_template_t *template, const char *name, char *value, size_t size,
               struct diagnosis why)
{
    enum attribute attribute;

    TRY(find(template, name, false, &attribute, why));
    return give_text(attribute_of(template, attribute), value, size, why);
}

static int get_vector(const drmaa_job_template_t *template, const char *name,
                      drmaa_attr_values_t **values, struct diagnosis why)
{
    enum attribute attribute;
    struct list copy = {0};

    TRY(find(template, name, true, &attribute, why));
    if (values == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the place for the values is NULL");
    for (size_t i = 0; i < template->values[attribute].count; i++)
        list_take(&copy, strdup(template->values[attribute].items[i]));
    *values = list_hand_out(&copy);
    return *values != NULL ? DRMAA_ERRNO_SUCCESS : OUT_OF_MEMORY(why);
}

static int list_names(enum attribute first, enum attribute end, drmaa_attr_names_t **values,
                      struct diagnosis why)
{
    struct list names = {0};

    if (values == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the place for the names is NULL");
    for (; first < end; first++)
        list_take(&names, strdup(attributes[first].name));
    *values = list_hand_out(&names);
    return *values != NULL ? DRMAA_ERRNO_SUCCESS : OUT_OF_MEMORY(why);
}

static int allocate(drmaa_job_template_t **template, struct diagnosis why)
{
    if (template == NULL)
        return FAIL(why, INVALID_ARGUMENT, "the place for the template is NULL");
    *template = calloc(1, sizeof **template);
    return *template != NULL ? DRMAA_ERRNO_SUCCESS : OUT_OF_MEMORY(why);
}

int drmaa_allocate_job_template(drmaa_job_template_t **jt, char *error_diagnosis,
                                size_t error_diag_len)
{
    IN_SESSION(allocate(jt, DIAGNOSIS));
}

int drmaa_delete_job_template(drmaa_job_template_t *jt, char *error_diagnosis,
                              size_t error_diag_len)
{
    if (jt == NULL)
        return FAIL(DIAGNOSIS, INVALID_ARGUMENT, "the template is NULL");
    for (size_t i = 0; i < ATTRIBUTE_COUNT; i++)
        list_free(&jt->values[i]);
    free(jt);
    return DRMAA_ERRNO_SUCCESS;
}

int drmaa_set_attribute(drmaa_job_template_t *jt, const char *name, const char *value,
                        char *error_diagnosis, size_t error_diag_len)
{
    const char *const values[] = {value, NULL};

    IN_SESSION(set(jt, name, false, values, DIAGNOSIS));
}

int drmaa_get_attribute(drmaa_job_template_t *jt, const char *name, char *value, size_t value_len,
                        char *error_diagnosis, size_t error_diag_len)
{
    IN_SESSION(get(jt, name, value, value_len, DIAGNOSIS));
}

int drmaa_set_vector_attribute(drmaa_job_template_t *jt, const char *name, const char *value[],
                               char *error_diagnosis, size_t error_diag_len)
{
    IN_SESSION(set(jt, name, true, value, DIAGNOSIS));
}

int drmaa_get_vector_attribute(drmaa_job_template_t *jt, const char *name,
                               drmaa_attr_values_t **values, char *error_diagnosis,
                               size_t error_diag_len)
{
    IN_SESSION(get_vector(jt, name, values, DIAGNOSIS));
}

int drmaa_get_attribute_names(drmaa_attr_names_t **values, char *error_diagnosis,
                              size_t error_diag_len)
{
    IN_SESSION(list_names(0, ARGUMENTS, values, DIAGNOSIS));
}

int drmaa_get_vector_attribute_names(drmaa_attr_names_t **values, char *error_diagnosis,
                                     size_t error_diag_len)
{
    IN_SESSION(list_names(ARGUMENTS, ATTRIBUTE_COUNT, values, DIAGNOSIS));
}
