/* Reservations, oldest first. Their shadow times and claims are worked out again. */
#include "policy/reservations.h"
#include "snapshot/records.h"

enum saved_reservation_flag {
    SAVED_BINDS = 1,
    SAVED_PROMISED_SLOT = 2,
    SAVED_TIGHT = 4,
    SAVED_LAPSES = 8
};

_Static_assert(ON_WORKER == 0 && ON_LIMIT == 1 && PROMISE == 2, "snapshots hold these numbers");

/* Among the limits above its owner, innermost first. */
static uint64_t place_of_limit(const struct reservation *reservation)
{
    uint64_t place = 0;

    while (reservation->owner->class->association->quotas[place] != reservation->quota)
        place++;
    return place;
}

void lsched__save_reservations(struct writer *out, lsched *s)
{
    LIST_FOR_EACH (struct reservation, reservation, &s->books.reservations, of_books) {
        put_uint(out, reservation->owner->link.id);
        put_uint(out, reservation->kind);
        put_uint(out, (reservation->binds ? SAVED_BINDS : 0u) |
                          (reservation->is_tight ? SAVED_TIGHT : 0u) |
                          (reservation->lapses_at != LSCHED_NEVER ? SAVED_LAPSES : 0u) |
                          (view_of(reservation)->slots != NULL ? SAVED_PROMISED_SLOT : 0u));
        put_int(out, reservation->due);
        if (reservation->lapses_at != LSCHED_NEVER)
            put_int(out, reservation->lapses_at);
        if (reservation->kind == ON_LIMIT) {
            put_uint(out, place_of_limit(reservation));
        } else {
            put_uint(out, reservation->worker->link.id);
            put_uint(out, reservation->devices);
        }
        end_record(out);
    }
}

/* Reads its limit, or its worker and devices. Gives whether it could be there. */
static bool get_place(struct loader *loader, struct reservation *read)
{
    const struct task *owner = read->owner;

    if (read->kind == ON_LIMIT) {
        uint32_t outermost = owner->class->account->whole.depth + 2;

        read->quota = owner->class->association->quotas[get_up_to(&loader->in, outermost)];
        return read->quota->reservation == NULL;
    }
    read->worker = get_worker(loader);
    read->devices = get_uint(&loader->in);
    return read->worker != NULL && task_reservation(owner) == NULL &&
           (read->kind == PROMISE || read->worker->reservation == NULL) &&
           __builtin_popcountll(read->devices) <=
               (read->worker->batch_queue ? 0 : device_count_for(owner->request[GPUS]));
}

void lsched__load_reservation(struct loader *loader)
{
    struct policy *policy = &loader->s->policy;
    struct reader *in = &loader->in;
    struct reservation read = {.owner = get_live_task(loader)}, *reservation;
    struct slots *slots = NULL;

    read.kind = (enum reservation_kind)get_up_to(in, PROMISE);

    uint32_t flags = get_flags(in, 2 * SAVED_LAPSES - 1);
    int64_t due = get_int(in);
    bool binds = (flags & SAVED_BINDS) != 0;
    read.is_tight = (flags & SAVED_TIGHT) != 0;
    read.lapses_at = (flags & SAVED_LAPSES) != 0 ? get_int(in) : LSCHED_NEVER;
    if (read.owner == NULL ||
        !expect(in,
                get_place(loader, &read) && lsched__task_is_eligible(read.owner) &&
                    (read.kind == PROMISE
                         ? binds
                         : policy->reserves && (flags & SAVED_PROMISED_SLOT) == 0) &&
                    (!read.is_tight || (read.kind == ON_WORKER && binds)) &&
                    (read.lapses_at == LSCHED_NEVER || read.kind == ON_LIMIT),
                "a task has a reservation that it could not have"))
        return;
    if ((flags & SAVED_PROMISED_SLOT) != 0) {
        slots = lsched__slots_find(policy->books, read.owner->class->selector->pool, read.worker);
        if (!expect(in, slots != NULL, "a task is promised a slot that its worker lacks"))
            return;
    }
    reservation = lsched__reservation_prepare(policy, read.owner, read.kind);
    if (!expect_memory(in, reservation != NULL))
        return;

    /* Whether it binds is as it was: it may have bound early, or be due and not yet reviewed. */
    *reservation = read;
    reservation->due = binds ? policy->books->now : LSCHED_NEVER;
    lsched__reservation_give(policy, reservation, slots);
    reservation->due = due;
    lsched__reservation_set_timer(policy, view_of(reservation));
    policy->review_limits = true;
}
