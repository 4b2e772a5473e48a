#include "backend/sbatch/gres.h"

#include "base/error.h"

#include <libsched/resources.h>
#include <libsched/sbatch.h>
#include <libsched/units.h>

#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name(struct span span)
{
    for (size_t i = 0; i < span.length; i++) {
        char c = span.start[i];
        bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        if (!is_letter && !is_digit(c) && (i == 0 || !lsched__is_one_of(c, "_-.+")))
            return false;
    }
    return span.length > 0;
}

/* A type may start with a digit too, as "1080ti" and "1g.5gb" do. */
static bool is_count(struct span span)
{
    size_t digits = 0;

    while (digits < span.length && lsched__is_one_of(span.start[digits], "0123456789./"))
        digits++;

    struct span suffix = {span.start + digits, span.length - digits};
    return digits > 0 && (digits == span.length ||
                          lsched__list_has(lsched__span("k,m,g,t,p,kb,mb,gb,tb,pb"), suffix));
}

/* sinfo follows an item with its sockets, as in "gpu:4(S:0,2)". */
static struct span take_item(struct span *list)
{
    struct span whole = *list, after = lsched__span_cut(list, ',');
    struct span item = lsched__span_cut(&after, '(');

    if (after.length > 0) {
        lsched__span_cut(&whole, ')');
        lsched__span_cut(&whole, ',');
        *list = whole;
    }
    return lsched__span_trim(item);
}

static bool count_gpus(struct gres_item *item)
{
    char count[32] = "1";

    item->name = lsched__span("gpu");
    return (item->count.length == 0 || lsched__span_copy(item->count, count, sizeof count)) &&
           lsched_parse_milli(count, &item->milligpus, NULL) == LSCHED_OK &&
           item->milligpus <= LSCHED_MAX_MILLI;
}

bool lsched__gres_next(struct span *list, bool gpus_only, struct gres_item *item)
{
    struct span fields = take_item(list);
    size_t count_start = fields.length;

    *item = (struct gres_item){.name = lsched__span("gpu")};
    while (count_start > 0 && !lsched__is_one_of(fields.start[count_start - 1], ":="))
        count_start--;

    struct span last = {fields.start + count_start, fields.length - count_start};
    if (is_count(last) && (count_start > 0 || gpus_only)) {
        item->count = last;
        fields.length = count_start > 0 ? count_start - 1 : 0;
    } else if (gpus_only || last.length == 0) {
        return false;
    }
    if (!gpus_only) {
        if (!lsched__span_skip(&fields, "gres:"))
            lsched__span_skip(&fields, "gres/");
        item->name = lsched__span_cut(&fields, ':');
    }
    item->type = lsched__span_cut(&fields, ':');
    if (lsched__span_is(item->type, "no_consume") && fields.length == 0) /* As sinfo shows it. */
        item->type.length = 0;
    else if (fields.length > 0 && !lsched__span_is(fields, "no_consume"))
        return false;
    /* With a prefix added or dropped, these names would be read as something else. */
    if (is_count(item->name) || lsched__span_is(item->name, "gres"))
        return false;
    if (!is_name(item->name) || (item->type.length > 0 && !is_name(item->type)))
        return false;
    return !lsched__span_is(item->name, "gpu") || count_gpus(item);
}

lsched_status lsched__gres_check(const char *list, bool gpus_only, int64_t *milligpus,
                                 lsched_error *error)
{
    struct span rest = lsched__span(list);
    struct gres_item item;

    *milligpus = 0;
    do {
        if (!lsched__gres_next(&rest, gpus_only, &item) || lsched__span_is(item.name, "help"))
            return lsched__fail(error, LSCHED_E_INVALID, "\"%.80s\" is not a list such as %s", list,
                                gpus_only ? "2 or a100:2" : "gpu:2 or gpu:a100:2");
        *milligpus += item.milligpus;
        if (*milligpus > LSCHED_MAX_MILLI)
            return lsched__fail(error, LSCHED_E_INVALID, "\"%.80s\" is too many GPUs", list);
    } while (rest.length > 0);
    return LSCHED_OK;
}

static void write_field(struct text *text, const char *before, struct span field)
{
    if (field.length > 0) {
        lsched__text_add(text, before);
        lsched__text_add_bytes(text, field.start, field.length);
    }
}

void lsched__gres_write(struct text *text, const char *list, const char *prefix)
{
    struct span rest = lsched__span(list);
    struct gres_item item;
    char count[LSCHED_FORMAT_SIZE];

    while (rest.length > 0) {
        lsched__gres_next(&rest, false, &item);
        if (lsched__span_is(item.name, "gpu") &&
            item.count.length > 0) /* Slurm cannot read "1.0". */
            item.count = lsched__span(lsched_format_milli(item.milligpus, count, sizeof count));
        write_field(text, prefix, item.name);
        write_field(text, ":", item.type);
        write_field(text, ":", item.count);
        lsched__text_add(text, rest.length > 0 ? "," : "");
    }
}

lsched_status lsched_sbatch_tres_per_node(const char *gres, uint32_t major, uint32_t minor,
                                          char *text, size_t text_size, lsched_error *error)
{
    uint64_t version = (uint64_t)major * 100 + minor;
    struct text result = {.data = text, .capacity = text_size};
    int64_t milligpus;

    if (gres == NULL || text == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "%s is NULL", gres ? "the result" : "gres");
    if (major < 14 || major > 99 || minor > 12)
        return lsched__fail(error, LSCHED_E_INVALID, "%u.%02u is not a Slurm version such as 22.05",
                            major, minor);
    LSCHED_TRY(lsched__gres_check(gres, false, &milligpus, error));
    if (milligpus % LSCHED_GPU != 0)
        return lsched__fail(error, LSCHED_E_INVALID, "Slurm cannot give a part of a GPU: \"%.80s\"",
                            gres);
    lsched__gres_write(&result, gres, version >= 2311 ? "gres/" : version >= 2108 ? "gres:" : "");
    if (result.failed)
        return lsched__fail(error, LSCHED_E_INVALID, "%zu bytes cannot hold \"%.80s\" respelled",
                            text_size, gres);
    return LSCHED_OK;
}
