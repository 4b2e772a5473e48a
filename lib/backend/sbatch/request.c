/* The public view of a string of options. */
#include "backend/sbatch/gres.h"
#include "backend/sbatch/options.h"
#include "base/error.h"
#include "base/sized.h"

#include <stdalign.h>
#include <string.h>

/* Ends the string that began at `start` in fixed storage. */
static const char *finish(struct text *storage, size_t start)
{
    lsched__text_end_word(storage);
    return storage->failed ? NULL : storage->data + start;
}

static const char *keep(struct text *storage, const struct sbatch_options *options,
                        enum option_id id)
{
    const char *value = lsched__options_text(options, id);
    size_t start = storage->length;

    if (value == NULL)
        return NULL;
    if (id == OPTION_GRES)
        lsched__gres_write(storage, value, "");
    else
        lsched__text_add(storage, value);
    return finish(storage, start);
}

static const char *keep_options(struct text *storage, const struct sbatch_options *options)
{
    size_t start = storage->length;

    for (size_t i = 0; i < options->count; i++) {
        if (!lsched__option_reaches_sbatch(&options->items[i]))
            continue;
        lsched__text_add(storage, storage->length > start ? " " : "");
        lsched__option_write(storage, &options->items[i], true);
    }
    return finish(storage, start);
}

static bool is_slurm_only(const struct sbatch_option *option)
{
    enum option_id id = option->id;

    return id == OPTION_OTHER || id == OPTION_ACCOUNT || id == OPTION_PARTITION ||
           id == OPTION_INPUT || id == OPTION_OUTPUT || id == OPTION_ERROR ||
           id == OPTION_OVERCOMMIT || id == OPTION_REQUEUE || id == OPTION_NO_REQUEUE ||
           id == OPTION_RESERVATION || id == OPTION_TIME_MIN || id == OPTION_HOLD;
}

static bool is_unknown(const struct sbatch_option *option)
{
    const struct option_kind *kind;

    return option->id == OPTION_OTHER &&
           lsched__option_by_name(option->name, &kind, NULL) == LSCHED_OK && kind == NULL;
}

static const char *keep_names_of(struct text *storage, const struct sbatch_options *options,
                                 bool (*is_wanted)(const struct sbatch_option *))
{
    size_t start = storage->length;

    for (size_t i = 0; i < options->count; i++) {
        if (!is_wanted(&options->items[i]))
            continue;
        lsched__text_add(storage, storage->length > start ? " --" : "--");
        lsched__text_add(storage, options->items[i].name);
    }
    return storage->length > start ? finish(storage, start) : NULL;
}

/* Stores the names one after another, and counts them. */
static lsched_status keep_dependencies(struct text *storage, const char *value, uint64_t *count,
                                       lsched_error *error)
{
    for (struct span rest = lsched__span(value); rest.length > 0;) {
        struct span names = lsched__span_cut(&rest, ',');
        bool is_valid = lsched__span_skip(&names, "afterok:") && strchr(value, '?') == NULL;
        do {
            struct span name = lsched__span_cut(&names, ':');
            if (!is_valid || name.length == 0)
                return lsched__fail(
                    error, LSCHED_E_INVALID,
                    "--dependency: \"%.80s\" is not of the form afterok:NAME[:NAME]", value);
            lsched__text_add_bytes(storage, name.start, name.length);
            lsched__text_end_word(storage);
            ++*count;
        } while (names.length > 0);
    }
    return LSCHED_OK;
}

static const char *const *keep_pointers(struct text *storage, const char *name, uint64_t count)
{
    while (!storage->failed && (uintptr_t)(storage->data + storage->length) % alignof(char *) != 0)
        lsched__text_end_word(storage);

    const void *list = storage->data + storage->length;
    for (; count > 0 && !storage->failed; count--, name += strlen(name) + 1)
        lsched__text_add_bytes(storage, (const char *)&name, sizeof name);
    return list;
}

static bool wants_whole_node(const struct sbatch_options *options)
{
    const struct sbatch_option *exclusive = lsched__options_find(options, OPTION_EXCLUSIVE);

    return (exclusive != NULL && exclusive->value == NULL) ||
           lsched__options_number(options, OPTION_MEM, 1) == 0 ||
           lsched__options_number(options, OPTION_MEM_PER_CPU, 1) == 0;
}

static lsched_status describe(const struct sbatch_options *options, struct text *storage,
                              lsched_sbatch_request *request, lsched_error *error)
{
    const char *dependency = lsched__options_text(options, OPTION_DEPENDENCY);

    LSCHED_TRY(lsched__options_resources(options, &request->resources, error));
    if (dependency != NULL) {
        const char *first = storage->data + storage->length;
        LSCHED_TRY(keep_dependencies(storage, dependency, &request->dependency_count, error));
        request->dependencies = keep_pointers(storage, first, request->dependency_count);
    }
    request->flags = wants_whole_node(options) ? LSCHED_SBATCH_EXCLUSIVE : 0;
    request->flags |= lsched__options_share_gpu(options) ? LSCHED_SBATCH_SHARES_GPU : 0;
    request->time_limit_ns = lsched__options_number(options, OPTION_TIME, 0);
    request->priority = lsched__options_number(options, OPTION_PRIORITY,
                                               -lsched__options_number(options, OPTION_NICE, 0));
    request->nodes = (uint64_t)lsched__options_nodes(options);
    request->job_name = keep(storage, options, OPTION_JOB_NAME);
    request->qos = keep(storage, options, OPTION_QOS);
    request->partition = keep(storage, options, OPTION_PARTITION);
    request->account = keep(storage, options, OPTION_ACCOUNT);
    request->directory = keep(storage, options, OPTION_CHDIR);
    request->gres = keep(storage, options, OPTION_GRES);
    request->options = keep_options(storage, options);
    request->slurm_only = keep_names_of(storage, options, is_slurm_only);
    request->unknown = keep_names_of(storage, options, is_unknown);
    if (storage->failed)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "%zu bytes of storage are too few; use LSCHED_SBATCH_STORAGE_SIZE",
                            storage->capacity);
    return LSCHED_OK;
}

static lsched_status check_own(const char *const *names, const char **values, size_t count,
                               lsched_error *error)
{
    if (count > LSCHED_SBATCH_MAX_OPTIONS)
        return lsched__fail(error, LSCHED_E_INVALID, "there are more than %d names",
                            LSCHED_SBATCH_MAX_OPTIONS);
    for (size_t i = 0; i < count; i++) {
        if (names == NULL || values == NULL || names[i] == NULL)
            return lsched__fail(error, LSCHED_E_INVALID,
                                "a name or the place for its value is NULL");
    }
    return LSCHED_OK;
}

lsched_status lsched_sbatch_parse_own(const char *text, const char *const *names,
                                      const char **values, size_t count,
                                      lsched_sbatch_request *request, void *storage,
                                      size_t storage_size, lsched_error *error)
{
    struct text kept = {.data = storage, .capacity = storage_size};
    const char *found[LSCHED_SBATCH_MAX_OPTIONS];
    lsched_sbatch_request ours = {0};
    struct sbatch_options options;
    struct sbatch_words words;

    if (text == NULL || storage == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the %s is NULL", text ? "storage" : "text");
    LSCHED_TRY(lsched__check_output(request, "lsched_sbatch_request", error));
    LSCHED_TRY(check_own(names, values, count, error));
    for (size_t i = 0; i < count; i++)
        found[i] = NULL;
    LSCHED_TRY(lsched__options_parse_own(
        &options, &words, text, &(struct own_options){names, found, count}, &ours.command, error));
    for (size_t i = 0; i < count; i++) {
        size_t start = kept.length;
        if (found[i] == NULL)
            continue;
        lsched__text_add(&kept, found[i]);
        found[i] = finish(&kept, start);
    }
    LSCHED_TRY(describe(&options, &kept, &ours, error));
    for (size_t i = 0; i < count; i++)
        values[i] = found[i];
    lsched__write_struct(request, &ours, sizeof ours);
    return LSCHED_OK;
}

lsched_status lsched_sbatch_parse(const char *text, lsched_sbatch_request *request, void *storage,
                                  size_t storage_size, lsched_error *error)
{
    return lsched_sbatch_parse_own(text, NULL, NULL, 0, request, storage, storage_size, error);
}
