/* Steps that change data, replicas and categories. */
#include "model/world.h"

static int64_t draw_bytes(struct world *w)
{
    return by_mistake(w) ? -1 : draw_amount(w, DISK, one_in(w, 4) ? 6 : 1);
}

void step_add_data(struct world *w)
{
    lsched_data_spec spec = {.size = sizeof spec};

    if (!w->uses[USE_DATA] || w->ref->data_count == MOST_DATA)
        return;
    spec.id = one_in(w, 8) ? pick_data(w) : by_mistake(w) ? 0 : ++w->last_id;
    spec.flags = one_in(w, 4) ? LSCHED_DATA_TEMPORARY : 0;
    spec.bytes = draw_bytes(w);
    ON_BOTH(w, data_add, "D", &spec);
}

void step_change_data(struct world *w)
{
    if (!w->uses[USE_DATA])
        return;

    uint64_t id = pick_data(w);
    int64_t bytes = draw_bytes(w);

    if (one_in(w, 4))
        RELEASE_ON_BOTH(w, data_remove, "u", id);
    else
        ON_BOTH(w, data_resize, "ui", id, bytes);
}

/* Sometimes on most workers, since the library looks for common data in another way. */
void step_add_replica(struct world *w)
{
    if (!w->uses[USE_DATA])
        return;

    uint64_t id = pick_data(w);
    bool widely = w->worker_target > 16 && one_in(w, 2);

    for (size_t left = widely ? 20 + below(w, 30) : 1; left > 0; left--) {
        uint64_t worker = pick_worker(w);
        ON_BOTH(w, data_add_replica, "uu", id, worker);
    }
}

void step_remove_replica(struct world *w)
{
    if (!w->uses[USE_DATA])
        return;

    uint64_t id = pick_data(w), worker = pick_worker(w);
    RELEASE_ON_BOTH(w, data_remove_replica, "uu", id, worker);
}

void step_add_category(struct world *w)
{
    char name[NAME_SIZE];
    lsched_category_spec spec;

    if (!w->uses[USE_CATEGORIES] || w->ref->category_count == MOST_CATEGORIES)
        return;
    draw_category(w, &spec);
    spec.name = draw_name(w, name, 'c', w->ref->category_count);
    ON_BOTH(w, category_add, "C", &spec);
}

void step_change_category(struct world *w)
{
    lsched_category_spec spec;

    if (!w->uses[USE_CATEGORIES])
        return;

    uint32_t fields = draw_fields(w, 3);
    draw_category(w, &spec);
    spec.name = pick_category(w);
    if (one_in(w, 8))
        ON_BOTH(w, category_remove, "s", spec.name);
    else
        ON_BOTH(w, category_update, "Cx", &spec, fields);
}

void step_measure(struct world *w)
{
    if (!w->uses[USE_CATEGORIES])
        return;

    struct attempt_id attempt = pick_attempt(w, STARTING | IN(CANCELLING));
    lsched_resources peak = {.memory_bytes = by_mistake(w) ? -1 : draw_amount(w, MEMORY, 4)};

    if (attempt.id != 0)
        RELEASE_ON_BOTH(w, task_measured, "uur", attempt.id, attempt.token, &peak);
}
