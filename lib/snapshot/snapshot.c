/* The calls that save and restore. */
#include "snapshot/frame.h"
#include "snapshot/records.h"
#include "snapshot/waking.h"

#define OPTIONS_TAG "OPTS"

/* More than a scheduler can have given out before it could be restored. */
#define TOKEN_GAP (UINT64_C(1) << 40)
/* Leaves more tokens than it could ever give out. */
#define LAST_FIRST_TOKEN (UINT64_MAX - (UINT64_C(1) << 62))

struct section {
    const char *tag;
    void (*save)(struct writer *out, lsched *s);
    void (*load)(struct loader *loader);
    void (*finish)(struct loader *loader); /* After all records of its kind; may be NULL. */
};

/* In their order: each names only what is before it. */
static const struct section sections[] = {
    {"RSRC", lsched__save_resources, lsched__load_resource, NULL},
    {"QOSS", lsched__save_qoses, lsched__load_qos, NULL},
    {"ACCT", lsched__save_accounts, lsched__load_account, NULL},
    {"TREE", lsched__save_tree, lsched__load_branch, NULL},
    {"CATG", lsched__save_categories, lsched__load_category, NULL},
    {"WORK", lsched__save_workers, lsched__load_worker, NULL},
    {"DATA", lsched__save_data, lsched__load_data, NULL},
    {"REPL", lsched__save_replica_order, lsched__load_replica_order, NULL},
    {"TASK", lsched__save_tasks, lsched__load_task, NULL},
    {"ATMP", lsched__save_attempts, lsched__load_attempt, lsched__finish_attempts},
    {"VETO", lsched__save_vetoes, lsched__load_veto, NULL},
    {"USAG", lsched__save_usage, lsched__load_usage, NULL},
    {"RESV", lsched__save_reservations, lsched__load_reservation, lsched__finish_workers},
    {"TIMR", lsched__save_timers, lsched__load_timer, lsched__finish_timers},
    {"ALRM", lsched__save_alarms, lsched__load_alarm, lsched__finish_alarms},
    {"EVNT", lsched__save_events, lsched__load_event, NULL},
};

#define FOR_EACH_SECTION(name)                                                                     \
    for (const struct section *name = sections;                                                    \
         (name) != sections + sizeof sections / sizeof *sections; (name)++)

static lsched_status read_save_options(lsched *s, lsched_save_options *ours,
                                       const lsched_save_options *given)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__read_struct(ours, sizeof *ours, given, "lsched_save_options", &s->error));
    LSCHED_TRY(lsched__check_flags(ours->flags, 0, "lsched_save_options.flags", &s->error));
    return need_array(s, ours->note, ours->note_bytes, "the note");
}

static void save_sections(struct writer *out, lsched *s, const lsched_save_options *options)
{
    lsched__writer_section(out, HEAD_TAG);
    put_int(out, s->books.now);
    put_int(out, options->wall_time_ns);
    lsched__writer_bytes(out, NOTE_TAG, options->note, options->note_bytes);
    lsched__writer_section(out, OPTIONS_TAG);
    lsched__save_options(out, s);
    FOR_EACH_SECTION (section) {
        if (out->status != LSCHED_OK)
            return;
        lsched__writer_section(out, section->tag);
        section->save(out, s);
    }
}

static lsched_status write_snapshot(lsched *s, const lsched_save_options *options)
{
    struct writer out;

    if (lsched__writer_open(&out, &s->books.allocator, options))
        save_sections(&out, s, options);

    lsched_status status = lsched__writer_close(&out);
    if (status == LSCHED_OK)
        return LSCHED_OK;
    return status == LSCHED_E_NO_MEMORY ? REFUSE(s, status, "no memory to save a snapshot")
                                        : REFUSE(s, status, "the snapshot could not be written");
}

lsched_status lsched_save(lsched *s, const lsched_save_options *options)
{
    lsched_save_options ours;

    LSCHED_TRY(read_save_options(s, &ours, options));
    if (ours.write == NULL)
        return REFUSE(s, LSCHED_E_INVALID, "lsched_save_options.write is NULL");
    return write_snapshot(s, &ours);
}

struct hosts_buffer {
    char *bytes;
    size_t capacity, count;
};

static int write_to_buffer(void *context, const void *bytes, size_t count)
{
    struct hosts_buffer *buffer = context;
    size_t room = buffer->count < buffer->capacity ? buffer->capacity - buffer->count : 0;

    if (room > 0)
        memcpy(buffer->bytes + buffer->count, bytes, count < room ? count : room);
    buffer->count += count;
    return 0;
}

lsched_status lsched_save_to_buffer(lsched *s, const lsched_save_options *options, void *buffer,
                                    size_t capacity, size_t *count)
{
    struct hosts_buffer into = {buffer, capacity, 0};
    lsched_save_options ours = {0};

    LSCHED_TRY(options != NULL ? read_save_options(s, &ours, options) : need_handle(s));
    LSCHED_TRY(need_array(s, buffer, capacity, "the buffer"));
    LSCHED_TRY(need_pointer(s, count, "count"));
    if (ours.write != NULL)
        return REFUSE(s, LSCHED_E_INVALID, "a snapshot goes to `write` or to a buffer, not both");
    ours.write = write_to_buffer;
    ours.context = &into;
    LSCHED_TRY(write_snapshot(s, &ours));
    *count = into.count;
    return LSCHED_OK;
}

/* Checks the whole, and reads up to the options. */
static lsched_status open_snapshot(struct reader *in, const void *bytes, size_t count,
                                   lsched_snapshot_info *info, lsched_error *error)
{
    LSCHED_TRY(lsched__frame_open(in, bytes, count, error));
    *info = (lsched_snapshot_info){
        .version = (uint32_t)load_little_endian(in->snapshot + MAGIC_BYTES, VERSION_BYTES)};
    expect(in, lsched__frame_enter(in, HEAD_TAG), "it has no head");
    info->now_ns = get_between(in, 0, LSCHED_NEVER - 1);
    info->wall_time_ns = get_int(in);
    if (lsched__frame_enter(in, NOTE_TAG)) {
        info->note = in->at;
        info->note_bytes = (size_t)(in->end - in->at);
        in->at = in->end;
    }
    return in->status;
}

lsched_status lsched_snapshot_get_info(const void *bytes, size_t count, lsched_snapshot_info *info,
                                       lsched_error *error)
{
    lsched_snapshot_info ours;
    struct reader in;

    LSCHED_TRY(lsched__check_output(info, "lsched_snapshot_info", error));
    LSCHED_TRY(open_snapshot(&in, bytes, count, &ours, error));
    lsched__write_struct(info, &ours, sizeof ours);
    return LSCHED_OK;
}

static lsched_status read_restore_options(lsched_restore_options *ours,
                                          const lsched_restore_options *given, lsched_error *error)
{
    lsched_allocator allocator;

    *ours = (lsched_restore_options){0};
    if (given == NULL)
        return LSCHED_OK;
    LSCHED_TRY(lsched__read_struct(ours, sizeof *ours, given, "lsched_restore_options", error));
    LSCHED_TRY(lsched__check_flags(ours->flags, 2 * LSCHED_RESTORE_AUTO_FORGET - 1,
                                   "lsched_restore_options.flags", error));
    LSCHED_TRY(check_time(ours->now_ns, error));
    if (ours->elapsed_ns < 0)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "elapsed_ns is %" PRId64 "; it cannot be negative", ours->elapsed_ns);
    if (ours->first_token > INT64_MAX)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "first_token is %" PRIu64 "; it must be below 2^63", ours->first_token);
    return lsched__allocator_init(&allocator, ours->allocator, error);
}

static void load_sections(struct loader *loader, int64_t now, const lsched_allocator *allocator)
{
    struct reader *in = &loader->in;

    if (expect(in, lsched__frame_enter(in, OPTIONS_TAG), "it has no options"))
        lsched__load_options(loader, now, allocator);
    FOR_EACH_SECTION (section) {
        while (lsched__frame_enter(in, section->tag)) {
            while (in->at != in->end)
                section->load(loader);
        }
        if (section->finish != NULL && is_sound(in))
            section->finish(loader);
    }
    expect(in, lsched__frame_enter(in, END_TAG), "a section is unknown or out of order");
}

static lsched_status pass_over_tokens(lsched *s, const lsched_restore_options *options,
                                      lsched_error *error)
{
    u128 last = s->books.last_token;

    if ((options->flags & LSCHED_RESTORE_NO_TOKEN_GAP) == 0)
        last += TOKEN_GAP + (uint64_t)options->elapsed_ns;
    if (last >= LAST_FIRST_TOKEN)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "too few tokens are left %" PRId64 " ns after token %" PRIu64,
                            options->elapsed_ns, s->books.last_token);
    s->books.last_token = last < options->first_token ? options->first_token - 1 : (uint64_t)last;
    return LSCHED_OK;
}

static lsched_status restore_into(struct loader *loader, int64_t saved_at,
                                  const lsched_restore_options *options, lsched_error *error)
{
    int64_t then = time_after(saved_at, options->elapsed_ns);
    bool has_clock = options->now_ns != 0 || (options->flags & LSCHED_RESTORE_CLOCK_AT_ZERO) != 0;

    if (then == LSCHED_NEVER)
        return lsched__fail(error, LSCHED_E_INVALID,
                            "elapsed_ns is %" PRId64 ", which no clock reaches from %" PRId64,
                            options->elapsed_ns, saved_at);
    load_sections(loader, saved_at, options->allocator);
    LSCHED_TRY(loader->in.status);
    LSCHED_TRY(pass_over_tokens(loader->s, options, error));
    loader->s->error.message[0] = '\0';
    loader->s->auto_forget |= (options->flags & LSCHED_RESTORE_AUTO_FORGET) != 0;
    expect_memory(&loader->in,
                  lsched__wake(loader->s, loader->tasks, then, has_clock ? options->now_ns : then));
    return loader->in.status;
}

lsched_status lsched_restore(const void *bytes, size_t count, const lsched_restore_options *options,
                             lsched **scheduler, lsched_error *error)
{
    lsched_restore_options ours;
    lsched_snapshot_info info;
    struct loader loader = {0};

    if (scheduler == NULL)
        return lsched__fail(error, LSCHED_E_INVALID, "the place for the scheduler is NULL");
    *scheduler = NULL;
    LSCHED_TRY(read_restore_options(&ours, options, error));
    LSCHED_TRY(open_snapshot(&loader.in, bytes, count, &info, error));

    lsched_status status = restore_into(&loader, info.now_ns, &ours, error);
    if (loader.s != NULL) {
        const lsched_allocator *allocator = &loader.s->books.allocator;

        lsched__free(allocator, loader.categories.of);
        lsched__free(allocator, loader.classes.of);
        lsched__free(allocator, loader.tasks);
        lsched__free(allocator, loader.ordered.entries);
    }
    if (status == LSCHED_OK)
        *scheduler = loader.s;
    else
        lsched_destroy(loader.s);
    return status;
}
