/* Tasks, oldest first. So each depends only on tasks before it, and those that wait for one are in
 * the order in which they were submitted. A record's flags say which fields follow, so what a task
 * does not use costs nothing, and a class is written out only by its first task. */
#include "model/inputs.h"
#include "model/request.h"
#include "policy/reservations.h"
#include "snapshot/records.h"
#include "snapshot/sorting.h"

/* The most common are in the first byte. */
enum saved_task_flag {
    SAVED_PRIORITY = 1 << 0,
    SAVED_TIME_LIMIT = 1 << 1,
    SAVED_CHOSE_QOS = 1 << 2,
    SAVED_RETRIES = 1 << 3,
    SAVED_HISTORY = 1 << 4,
    SAVED_CATEGORY = 1 << 5,
    SAVED_DEPENDENCIES = 1 << 6,
    SAVED_INPUTS = 1 << 7,
    SAVED_HELD = 1 << 8,
    SAVED_EXCLUSIVE = 1 << 9,
    SAVED_FILLS_IN = 1 << 10,
    SAVED_NOT_BEFORE = 1 << 11,
    SAVED_TERMS = 1 << 12,
    SAVED_PREFERRED = 1 << 13,
    SAVED_STANDING = 1 << 14,
    ONLY_IF_LIVE =
        SAVED_DEPENDENCIES | SAVED_INPUTS | SAVED_NOT_BEFORE | SAVED_PREFERRED | SAVED_STANDING
};

/* What the format assumes, whatever the defaults come to be. */
enum {
    USUAL_FAILURE_RETRIES = 3,
    USUAL_LOSS_RETRIES = 5
};

enum {
    TASKS_AHEAD = 8 /* How far ahead to ask for memory that is about to be read. */
};

struct task_writer {
    struct writer *out;
    const lsched *s;
    uint64_t last_id, last_turn;
    size_t classes;
};

static uint32_t flags_of_parts(const struct task *task)
{
    return (task_has(task, PART_CATEGORY) ? SAVED_CATEGORY : 0u) |
           (task_waits_for(task, PART_LINKS) ? SAVED_DEPENDENCIES : 0u) |
           (task_has(task, PART_INPUTS) ? SAVED_INPUTS : 0u) |
           (task_has(task, PART_TERMS) ? SAVED_TERMS : 0u) |
           (task_has(task, PART_PREFERRED) && task->class != NULL ? SAVED_PREFERRED : 0u) |
           (task_has(task, PART_STANDING) ? SAVED_STANDING : 0u);
}

static uint32_t flags_to_save(const struct task *task)
{
    bool has_usual_retries =
        task->failure_retries == USUAL_FAILURE_RETRIES && task->loss_retries == USUAL_LOSS_RETRIES;

    return (task_priority(task) != 0 ? SAVED_PRIORITY : 0u) |
           (task->time_limit != 0 ? SAVED_TIME_LIMIT : 0u) |
           (task->chose_qos ? SAVED_CHOSE_QOS : 0u) | (has_usual_retries ? 0u : SAVED_RETRIES) |
           ((task->attempts | task->failures | task->losses | task->state) != 0 ? SAVED_HISTORY
                                                                                : 0u) |
           (task->held ? SAVED_HELD : 0u) | (task->exclusive ? SAVED_EXCLUSIVE : 0u) |
           (task->fills_in ? SAVED_FILLS_IN : 0u) |
           (task->timer != 0 && task->attempt == NULL ? SAVED_NOT_BEFORE : 0u) |
           (task->parts != NULL ? flags_of_parts(task) : 0u);
}

static void put_values(struct task_writer *writer, const struct task *task, uint32_t flags)
{
    struct writer *out = writer->out;

    if (writer->s->policy.short_first) {
        put_int(out, (int64_t)(task->rank.key.minor - writer->last_turn));
        writer->last_turn = task->rank.key.minor;
    }
    if ((flags & SAVED_PRIORITY) != 0)
        put_int(out, task_priority(task));
    if ((flags & SAVED_TIME_LIMIT) != 0)
        put_size(out, task->time_limit);
    if ((flags & SAVED_RETRIES) != 0) {
        put_uint(out, task->failure_retries);
        put_uint(out, task->loss_retries);
    }
    if ((flags & SAVED_HISTORY) != 0) {
        put_uint(out, task->state);
        put_uint(out, task->attempts);
        put_uint(out, task->failures);
        put_uint(out, task->losses);
        put_uint(out, task->failed_by);
    }
    if ((flags & SAVED_NOT_BEFORE) != 0)
        put_int(out, task_timer(&writer->s->books, task));
}

static void put_sizing(struct writer *out, const struct task *task, uint32_t flags)
{
    const struct terms_part *terms = task_part(task, PART_TERMS);
    struct sizing sizing;

    if (task->parts == NULL && task->stated < BIT(BUILT_IN_RESOURCES)) {
        put_amounts(out, task->request, task->stated);
        return;
    }
    lsched__task_sizing(task, &sizing);
    put_stated(out, &sizing.own);
    if (terms != NULL) {
        put_int(out, terms->not_after);
        put_size(out, terms->min_worker_life);
        for (uint32_t r = 0; r <= DISK; r++)
            put_size(out, terms->floors[r]);
    }
    if ((flags & SAVED_CATEGORY) == 0)
        return;
    if (task->class != NULL) {
        put_uint(out, sizing.category != NULL ? sizing.category->number : 0);
        put_size(out, sizing.retry_memory);
    } else {
        struct amounts needs;

        task_request(task, &needs);
        put_uint(out, needs.stated);
        put_amounts(out, needs.of, needs.nonzero);
    }
}

static void put_lists_of_task(struct writer *out, const struct task *task, uint32_t flags)
{
    const struct preferred_part *preferred = task_part(task, PART_PREFERRED);
    const struct links_part *links = task_part(task, PART_LINKS);
    struct inputs_part *inputs = task_part(task, PART_INPUTS);

    if ((flags & SAVED_DEPENDENCIES) != 0) {
        put_uint(out, links->part.waiting);
        for (size_t i = 0; i < links->part.count; i++) {
            if (links->dependencies[i].on != 0)
                put_int(out, (int64_t)(task->link.id - links->dependencies[i].on));
        }
    }
    if (inputs != NULL) {
        put_uint(out, inputs->part.count);
        put_uint(out, task->class->selector->local_input_count);
        FOR_EACH_INPUT (input, inputs)
            put_uint(out, input->data->link.id);
    }
    if (preferred != NULL) {
        put_uint(out, preferred->part.count);
        for (size_t i = 0; i < preferred->part.count; i++)
            put_uint(out, preferred->workers[i]);
    }
}

static void put_class(struct task_writer *writer, struct task_class *class)
{
    const struct selector *selector = class->selector;
    struct writer *out = writer->out;

    put_uint(out, class->number);
    if (class->number != 0)
        return;
    class->number = ++writer->classes;
    lsched__put_name(out, class->qos->name);
    lsched__put_name(out, class->account->name);
    put_uint(out, selector->worker_id);
    lsched__put_name(out, selector->pool != NULL ? selector->pool->name : "");
    lsched__put_labels(out, &selector->all);
    lsched__put_labels(out, &selector->any);
}

static void put_standing(struct writer *out, const struct standing_part *standing)
{
    put_int(out, standing->overtaken_at);
    put_int(out, standing->declined_since);
    put_uint(out, standing->last_worker);
    put_uint(out, standing->last_devices);
    put_int(out, standing->last_due);
}

static void put_task(struct task_writer *writer, const struct task *task)
{
    uint32_t flags = flags_to_save(task);
    struct writer *out = writer->out;

    put_int(out, (int64_t)(task->link.id - writer->last_id));
    writer->last_id = task->link.id;
    put_uint(out, flags);
    put_values(writer, task, flags);
    put_sizing(out, task, flags);
    if (task->class != NULL && task->parts != NULL)
        put_lists_of_task(out, task, flags);
    if (task->class != NULL)
        put_class(writer, task->class);
    if ((flags & SAVED_STANDING) != 0)
        put_standing(out, task_part(task, PART_STANDING));
    end_record(out);
}

/* Bucket by bucket, so that the tasks of later ones can be fetched meanwhile. */
static void gather_tasks(const struct id_table *table, struct keyed *next)
{
    for (size_t i = 0; i < table->buckets; i++) {
        if (i + 2 * TASKS_AHEAD < table->buckets)
            __builtin_prefetch(*ids_bucket(table, i + 2 * TASKS_AHEAD));
        if (i + TASKS_AHEAD < table->buckets && *ids_bucket(table, i + TASKS_AHEAD) != NULL)
            __builtin_prefetch((*ids_bucket(table, i + TASKS_AHEAD))->next);
        for (struct id_link *link = *ids_bucket(table, i); link != NULL; link = link->next)
            *next++ = (struct keyed){task_age((struct task *)link), link};
    }
}

void lsched__save_tasks(struct writer *out, lsched *s)
{
    const struct books *books = &s->books;
    size_t count = books->tasks.count;
    struct keyed *room = keyed_alloc(&books->allocator, count);
    struct task_writer writer = {.out = out, .s = s};

    if (room == NULL) {
        writer_lacks_memory(out);
        return;
    }
    for (struct id_link *link = NULL; (link = lsched__ids_next(&books->classes, link)) != NULL;)
        ((struct task_class *)link)->number = 0;
    gather_tasks(&books->tasks, room);

    const struct keyed *by_age = lsched__sort_by_key(room, count);
    for (size_t i = 0; i < count && out->status == LSCHED_OK; i++) {
        if (i + TASKS_AHEAD < count)
            __builtin_prefetch(by_age[i + TASKS_AHEAD].item);
        put_task(&writer, by_age[i].item);
    }
    lsched__free(&books->allocator, room);
}

static struct task *last_loaded(const struct loader *loader)
{
    size_t count = loader->s->books.tasks.count;

    return count > 0 ? loader->tasks[count - 1] : NULL;
}

/* Adds a task that has nothing but its id and its turn. */
static struct task *begin_task(struct loader *loader, uint64_t id)
{
    struct books *books = &loader->s->books;
    const struct task *last = last_loaded(loader);
    uint64_t turn = ++books->serial;
    struct task *task = NULL;

    if (loader->s->policy.short_first)
        turn = (last != NULL ? last->rank.key.minor : 0) + (uint64_t)get_int(&loader->in);
    if (!expect(&loader->in, id != 0 && task_find(books, id) == NULL,
                "a task's id is 0, or that of another"))
        return NULL;
    if (books->tasks.count < loader->task_capacity ||
        lsched__grow(&books->allocator, &loader->tasks, &loader->task_capacity,
                     books->tasks.count + 1, sizeof task))
        task = lsched__alloc(&books->allocator, sizeof *task);
    if (!expect_memory(&loader->in, task != NULL))
        return NULL;
    *task = (struct task){.link.id = id,
                          .rank.key = {.minor = turn, .serial = books->serial},
                          .failure_retries = USUAL_FAILURE_RETRIES,
                          .loss_retries = USUAL_LOSS_RETRIES};
    loader->tasks[books->tasks.count] = task;
    lsched__ids_add(&books->tasks, &books->allocator, &task->link);
    return task;
}

static void load_history(struct reader *in, struct task *task)
{
    const uint32_t causes = BIT(0) | BIT(LSCHED_EVENT_TOO_MANY_FAILURES) |
                            BIT(LSCHED_EVENT_TOO_MANY_LOSSES) |
                            BIT(LSCHED_EVENT_DEPENDENCY_FAILED) | BIT(LSCHED_EVENT_EXPIRED);

    task->state = (uint8_t)get_up_to(in, STATE_COUNT - 1);
    task->attempts = (uint32_t)get_up_to(in, UINT32_MAX);
    task->failures = (uint16_t)get_up_to(in, task->failure_retries);
    task->losses = (uint16_t)get_up_to(in, task->loss_retries);
    task->failed_by = (uint8_t)get_up_to(in, LSCHED_EVENT_EXPIRED);
    expect(in, (BIT(task->failed_by) & (task->state == LSCHED_TASK_FAILED ? causes : BIT(0))) != 0,
           "a task has failed in a way that there is not");
}

static void load_values(struct loader *loader, struct task *task, uint32_t flags)
{
    struct reader *in = &loader->in;

    task->chose_qos = (flags & SAVED_CHOSE_QOS) != 0;
    task->held = (flags & SAVED_HELD) != 0;
    task->exclusive = (flags & SAVED_EXCLUSIVE) != 0;
    task->fills_in = (flags & SAVED_FILLS_IN) != 0;
    task_set_priority(task, (flags & SAVED_PRIORITY) != 0 ? get_int(in) : 0);
    if ((flags & SAVED_TIME_LIMIT) != 0)
        task->time_limit = get_size(in, INT64_MAX);
    if ((flags & SAVED_RETRIES) != 0) {
        task->failure_retries = (uint16_t)get_up_to(in, LSCHED_MAX_RETRIES);
        task->loss_retries = (uint16_t)get_up_to(in, LSCHED_MAX_RETRIES);
    }
    if ((flags & SAVED_HISTORY) != 0) {
        load_history(in, task);
        loader->attempts_due += lsched__state(task->state)->has_attempt;
        expect(in,
               (flags & (state_has_ended(task->state) ? ONLY_IF_LIVE
                         : task->state != LSCHED_TASK_QUEUED
                             ? SAVED_HELD | SAVED_NOT_BEFORE | SAVED_DEPENDENCIES
                             : 0u)) == 0,
               "a task has what none in its state has");
    }
    if ((flags & SAVED_NOT_BEFORE) != 0) {
        int64_t time = get_future_time(loader);

        if (expect_memory(in, timers_reserve(&loader->s->books)))
            task_set_timer(&loader->s->books, task, time);
    }
}

static void load_terms(struct loader *loader, struct task *task, struct sizing *sizing)
{
    struct books *books = &loader->s->books;
    struct terms_part *terms = lsched__task_need_terms(books, task);
    struct reader *in = &loader->in;

    if (!expect_memory(in, terms != NULL && alarms_reserve(books)))
        return;

    int64_t not_after = get_between(in, -1, LSCHED_NEVER);
    terms->min_worker_life = get_size(in, INT64_MAX);
    for (uint32_t r = 0; r <= DISK; r++)
        sizing->floors[r] = get_size(in, largest_amount(r));
    if (expect(in,
               not_after == 0 ||
                   (task->state == LSCHED_TASK_QUEUED ? not_after >= books->now
                                                      : !state_has_ended(task->state)),
               "a task has outlived its time to start"))
        lsched__task_set_not_after(books, task, not_after);
}

/* One that has ended has left its category, and keeps the request that this gave it. */
static void load_category_of(struct loader *loader, struct task *task, struct sizing *sizing,
                             struct amounts *request)
{
    struct books *books = &loader->s->books;
    struct reader *in = &loader->in;

    if (state_has_ended(task->state)) {
        uint32_t stated = get_flags(in, BIT(books->catalog.count) - 1);

        lsched__get_request(in, &books->catalog, request);
        request->stated = stated;
    } else {
        size_t number = get_up_to(in, loader->categories.count);

        sizing->category = number > 0 ? loader->categories.of[number - 1] : NULL;
        sizing->retry_memory = get_size(in, LSCHED_MAX_AMOUNT);
        lsched__sizing_resolve(sizing, request);
    }
    expect_memory(in, lsched__task_need_part(books, task, PART_CATEGORY,
                                             sizeof(struct category_part)) != NULL);
}

static void load_sizing(struct loader *loader, struct task *task, uint32_t flags)
{
    struct books *books = &loader->s->books;
    struct amounts request;
    struct sizing sizing;

    lsched__get_request(&loader->in, &books->catalog, &sizing.own);
    memset(sizing.floors, 0, sizeof sizing.floors);
    sizing.category = NULL;
    sizing.retry_memory = 0;
    if ((flags & SAVED_TERMS) != 0)
        load_terms(loader, task, &sizing);
    if ((flags & SAVED_CATEGORY) != 0)
        load_category_of(loader, task, &sizing, &request);
    else
        lsched__sizing_resolve(&sizing, &request);
    if (expect_memory(&loader->in, lsched__task_make_room_for(books, task, &sizing, &request)))
        lsched__task_set_sizing(task, &sizing, &request);
}

static void load_dependencies(struct loader *loader, struct task *task)
{
    struct books *books = &loader->s->books;
    struct reader *in = &loader->in;
    size_t count = get_count(in, LSCHED_MAX_DEPENDENCIES);
    struct links_part *links = lsched__task_need_links(books, task, count), *theirs;

    if (!expect_memory(in, links != NULL))
        return;
    for (struct dependency *next = links->dependencies; links->part.count < count; next++) {
        /* The task itself has no class yet. */
        struct task *other = task_find(books, task->link.id - (uint64_t)get_int(in));

        if (!expect(in, other != NULL && other->class != NULL && !other->marked,
                    "a task waits twice for another, or for one that is unknown or has ended") ||
            !expect_memory(in, (theirs = lsched__task_need_links(books, other, 0)) != NULL))
            return;
        other->marked = true;
        *next = (struct dependency){.on = other->link.id, .dependent = task};
        list_append(&theirs->dependents, &next->link);
        links->part.count++;
    }
    for (size_t i = 0; i < count; i++)
        task_find(books, links->dependencies[i].on)->marked = false;
    links->part.waiting = links->part.count;
    books->dependent_tasks += count > 0;
}

/* The local ones come first. Their ids go to `local`, and it gives how many those are. */
static size_t load_inputs(struct loader *loader, struct task *task, uint64_t *local)
{
    struct books *books = &loader->s->books;
    struct reader *in = &loader->in;
    size_t count = get_count(in, LSCHED_MAX_INPUTS + LSCHED_MAX_LOCAL_INPUTS);
    size_t local_count =
        get_up_to(in, count < LSCHED_MAX_LOCAL_INPUTS ? count : LSCHED_MAX_LOCAL_INPUTS);
    struct inputs_part *part =
        lsched__part_create(books, PART_INPUTS, sizeof *part + count * sizeof(struct input), 0);
    uint64_t mark = ++loader->s->policy.visit;

    if (part == NULL) {
        lsched__reader_lacks_memory(in);
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        struct data *data = get_data(loader);

        if (data == NULL || !expect(in, data->mark != mark, "a task has the same input twice"))
            break;
        data->mark = mark;
        part->inputs[part->part.count++] = (struct input){.data = data, .local = i < local_count};
        if (i < local_count)
            local[i] = data->link.id;
    }
    lsched__inputs_attach(task, part);
    return is_sound(in) ? local_count : 0;
}

static void load_preferred(struct loader *loader, struct task *task)
{
    size_t count = get_count(&loader->in, LSCHED_MAX_PREFERRED);
    struct preferred_part *part = lsched__part_create(
        &loader->s->books, PART_PREFERRED, sizeof *part + count * sizeof(uint64_t), count);

    if (part == NULL) {
        lsched__reader_lacks_memory(&loader->in);
        return;
    }
    lsched__task_attach(task, &part->part);
    for (size_t i = 0; i < count; i++)
        part->workers[i] = get_uint(&loader->in);
}

static bool load_label_list(struct loader *loader, struct label_list *list)
{
    const char *labels[LSCHED_MAX_LABELS];
    size_t count = lsched__get_labels(&loader->in, labels);

    return expect_ok(loader, lsched__labels_check(list, labels, count, &loader->s->error));
}

static struct task_class *load_class(struct loader *loader, const uint64_t *local_inputs,
                                     size_t local_count)
{
    struct books *books = &loader->s->books;
    struct qos *qos = get_qos(loader);
    struct account *account = get_account(loader);
    uint64_t worker = get_uint(&loader->in);
    const char *pool = lsched__get_name(&loader->in);
    struct label_list all, any;

    if ((*pool != '\0' &&
         !expect_ok(loader, lsched__check_name(pool, "name of the pool", &loader->s->error))) ||
        !load_label_list(loader, &all) || !load_label_list(loader, &any))
        return NULL;

    struct selector *selector =
        lsched__selector_get(books, &(struct selection){worker, *pool != '\0' ? pool : NULL,
                                                        local_inputs, local_count, &all, &any});
    struct task_class *class =
        selector != NULL ? lsched__class_get(books, qos, account, selector) : NULL;
    return expect_memory(&loader->in, class != NULL) && remember(loader, &loader->classes, class)
               ? class
               : NULL;
}

static void join_saved_class(struct loader *loader, struct task *task, const uint64_t *local_inputs,
                             size_t local_count)
{
    size_t number = get_up_to(&loader->in, loader->classes.count);
    struct task_class *class =
        number > 0 ? loader->classes.of[number - 1] : load_class(loader, local_inputs, local_count);

    if (class == NULL ||
        !expect(&loader->in,
                class->selector->local_input_count == local_count &&
                    (local_count == 0 || memcmp(class->selector->local_inputs, local_inputs,
                                                local_count * sizeof *local_inputs) == 0),
                "a task has other local inputs than its class"))
        return;
    task->class = class;
    class->tasks++;
    if (task->state == LSCHED_TASK_QUEUED)
        task_count_queued(task, 1);
}

static int64_t get_past_time_or_never(struct loader *loader)
{
    int64_t time = get_int(&loader->in);

    expect(&loader->in, time <= loader->s->books.now || time == LSCHED_NEVER,
           "a task was overtaken or declined in the future");
    return time;
}

static void load_standing(struct loader *loader, struct task *task)
{
    struct standing_part *standing = lsched__task_need_standing(&loader->s->books, task);

    if (!expect_memory(&loader->in, standing != NULL))
        return;
    standing->overtaken_at = get_past_time_or_never(loader);
    standing->declined_since = get_past_time_or_never(loader);
    standing->last_worker = get_uint(&loader->in);
    standing->last_devices = get_uint(&loader->in);
    standing->last_due = get_int(&loader->in);
}

void lsched__load_task(struct loader *loader)
{
    struct reader *in = &loader->in;
    const struct task *last = last_loaded(loader);
    uint64_t id = (last != NULL ? last->link.id : 0) + (uint64_t)get_int(in);
    uint32_t flags = get_flags(in, 2 * SAVED_STANDING - 1);
    struct task *task = begin_task(loader, id);
    uint64_t local_inputs[LSCHED_MAX_LOCAL_INPUTS];
    size_t local_count = 0;

    if (task == NULL)
        return;
    load_values(loader, task, flags);
    loader->s->books.tasks_by_state[task->state]++;
    load_sizing(loader, task, flags);
    if (!is_sound(in) || state_has_ended(task->state)) {
        expect(in, !loader->s->auto_forget, "a task that has ended was not forgotten");
        return;
    }
    if ((flags & SAVED_DEPENDENCIES) != 0)
        load_dependencies(loader, task);
    if ((flags & SAVED_INPUTS) != 0)
        local_count = load_inputs(loader, task, local_inputs);
    if ((flags & SAVED_PREFERRED) != 0)
        load_preferred(loader, task);
    join_saved_class(loader, task, local_inputs, local_count);
    if ((flags & SAVED_STANDING) != 0)
        load_standing(loader, task);
}
