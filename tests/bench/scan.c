/*
 * The baseline: a scheduler with no index, written to be as quick as one can be.
 *
 * For an event it reads the workers once, for the few largest rooms, and a packed array of the
 * queue once, for the tasks that fit one of those and their limits. Each start then reads only
 * these candidates and the workers. It keeps no reservations, ledger or table of ids.
 *
 * So that both meet the very same events, it makes each choice and then follows the library's.
 */
#include "bench.h"

#include <stdlib.h>

/* The other events only update the books, or a deep queue would take hours. */
#define MAX_SCANNED_EVENTS 1000

struct amounts {
    int64_t millicores, memory_bytes, disk_bytes;
    uint32_t labels; /* Bits. */
};

struct entry {
    struct amounts request;
    uint32_t slot, order;
    uint16_t user, group;
    bool urgent;
};

struct scan {
    const struct settings *settings;
    struct entry *queue, *candidates;
    size_t queued, candidate_count;
    uint32_t *place_of_slot; /* In the queue, or else its worker. */
    uint32_t order;
    struct amounts *rooms, *largest_rooms;
    size_t largest_count;
    int64_t user_held[USERS + 1], user_room[USERS + 1], group_held[GROUPS], urgent_room;
    volatile size_t choice; /* Keeps the compiler from dropping the search. */
};

static bool fits(const struct amounts *request, const struct amounts *room)
{
    return request->millicores <= room->millicores && request->memory_bytes <= room->memory_bytes &&
           request->disk_bytes <= room->disk_bytes && (request->labels & ~room->labels) == 0;
}

static bool fits_some_worker(const struct scan *scan, const struct amounts *request)
{
    for (size_t i = 0; i < scan->largest_count; i++)
        if (fits(request, &scan->largest_rooms[i]))
            return true;
    return false;
}

static void find_largest_rooms(struct scan *scan)
{
    scan->largest_count = 0;
    for (size_t worker = 0; worker < scan->settings->workers; worker++) {
        const struct amounts *room = &scan->rooms[worker];
        if (room->millicores == 0 || fits_some_worker(scan, room))
            continue;
        size_t kept = 0;
        for (size_t i = 0; i < scan->largest_count; i++)
            if (!fits(&scan->largest_rooms[i], room))
                scan->largest_rooms[kept++] = scan->largest_rooms[i];
        scan->largest_rooms[kept] = *room;
        scan->largest_count = kept + 1;
    }
}

static void find_candidates(struct scan *scan, const struct entry *entries, size_t count)
{
    size_t found = 0;
    if (count > 0)
        find_largest_rooms(scan);
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        int64_t millicores = entry->request.millicores;
        if (millicores <= scan->user_room[entry->user] &&
            (!entry->urgent || millicores <= scan->urgent_room) &&
            fits_some_worker(scan, &entry->request))
            scan->candidates[found++] = *entry;
    }
    scan->candidate_count = found;
}

static bool ranks_before(const struct scan *scan, const struct entry *a, const struct entry *b)
{
    if (a->urgent != b->urgent)
        return a->urgent;
    if (!(scan->settings->load->option_flags & LSCHED_OPT_NO_FAIR_SHARE)) {
        if (scan->group_held[a->group] != scan->group_held[b->group])
            return scan->group_held[a->group] < scan->group_held[b->group];
        if (scan->user_held[a->user] != scan->user_held[b->user])
            return scan->user_held[a->user] < scan->user_held[b->user];
    }
    return a->order < b->order;
}

static size_t fullest_worker_with_room(const struct scan *scan, const struct amounts *request)
{
    size_t best = 0;
    int64_t least = INT64_MAX;
    for (size_t worker = 0; worker < scan->settings->workers; worker++) {
        if (fits(request, &scan->rooms[worker]) && scan->rooms[worker].millicores < least) {
            best = worker;
            least = scan->rooms[worker].millicores;
        }
    }
    return best;
}

/* Also takes the task that the library started off the candidates, among which it must be. */
static void choose(struct scan *scan, uint32_t started_slot)
{
    struct entry *best = scan->candidates, *started = NULL;
    for (size_t i = 0; i < scan->candidate_count; i++) {
        struct entry *entry = &scan->candidates[i];
        if (ranks_before(scan, entry, best))
            best = entry;
        if (entry->slot == started_slot)
            started = entry;
    }
    if (started == NULL)
        die("the library started the task in slot %u, which the scan finds no room for",
            started_slot);
    scan->choice = fullest_worker_with_room(scan, &best->request);
    *started = scan->candidates[--scan->candidate_count];
}

static struct entry entry_of_slot(const struct scan *scan, uint32_t slot)
{
    struct job job;
    job_of_slot(scan->settings, slot, &job);
    return (struct entry){.request = {job.millicores, job.memory_bytes, job.disk_bytes, job.labels},
                          .slot = slot,
                          .order = scan->order,
                          .user = (uint16_t)job.user,
                          .group = (uint16_t)(job.user != 0 ? group_of_user(job.user) : 0),
                          .urgent = job.urgent};
}

static void charge(struct scan *scan, uint32_t slot, int64_t sign)
{
    struct entry entry = entry_of_slot(scan, slot);
    struct amounts *room = &scan->rooms[scan->place_of_slot[slot]];
    int64_t millicores = sign * entry.request.millicores;
    room->millicores -= millicores;
    room->memory_bytes -= sign * entry.request.memory_bytes;
    room->disk_bytes -= sign * entry.request.disk_bytes;
    scan->user_held[entry.user] += millicores;
    scan->user_room[entry.user] -= millicores;
    scan->group_held[entry.group] += millicores;
    scan->urgent_room -= entry.urgent ? millicores : 0;
}

static void dequeue(struct scan *scan, uint32_t slot)
{
    uint32_t place = scan->place_of_slot[slot];
    scan->queue[place] = scan->queue[--scan->queued];
    scan->place_of_slot[scan->queue[place].slot] = place;
}

static void apply(struct scan *scan, const struct step *step)
{
    if (step->kind == STEP_SUBMIT) {
        scan->order++;
        scan->place_of_slot[step->slot] = (uint32_t)scan->queued;
        scan->queue[scan->queued++] = entry_of_slot(scan, step->slot);
    } else if (step->kind == STEP_START) {
        dequeue(scan, step->slot);
        scan->place_of_slot[step->slot] = step->worker;
        charge(scan, step->slot, 1);
    } else if (step->kind == STEP_FINISH) {
        charge(scan, step->slot, -1);
    } else if (step->kind == STEP_CANCEL) {
        dequeue(scan, step->slot);
    }
}

/* Schedules until idle, and returns the step after the last start. */
static const struct step *scan_event(struct scan *scan, const struct step *step,
                                     const struct step *end)
{
    find_candidates(scan, scan->queue, scan->queued);
    for (step++; step < end && step->kind == STEP_START; step++) {
        choose(scan, step->slot);
        apply(scan, step);
        find_candidates(scan, scan->candidates, scan->candidate_count);
    }
    return step;
}

static void scan_init(struct scan *scan, const struct cluster *c)
{
    const struct settings *settings = &c->settings;
    *scan = (struct scan){.settings = settings, .urgent_room = urgent_limit_millicores(settings)};
    scan->queue = zeroed(c->slots + 1, sizeof *scan->queue);
    scan->candidates = zeroed(c->slots + 1, sizeof *scan->candidates);
    scan->place_of_slot = zeroed(c->slots + 1, sizeof *scan->place_of_slot);
    scan->rooms = zeroed(settings->workers, sizeof *scan->rooms);
    scan->largest_rooms = zeroed(settings->workers, sizeof *scan->largest_rooms);

    lsched_resources total = worker_total(settings);
    for (size_t i = 0; i < settings->workers; i++)
        scan->rooms[i] = (struct amounts){total.millicores, total.memory_bytes, total.disk_bytes,
                                          c->worker_labels[i]};
    for (uint32_t user = 0; user <= USERS; user++) {
        int64_t limit = user_limit_millicores(settings, user);
        scan->user_room[user] = limit != 0 ? limit : INT64_MAX;
    }
}

double scan_mean_ns(const struct cluster *c, size_t first_step)
{
    struct scan scan;
    scan_init(&scan, c);

    uint64_t stride = (c->settings.events + MAX_SCANNED_EVENTS - 1) / MAX_SCANNED_EVENTS;
    uint64_t events = 0, scanned = 0;
    int64_t total_ns = 0;
    for (const struct step *step = c->steps, *end = step + c->step_count; step < end;) {
        if (step->kind == STEP_SCHEDULE && step >= c->steps + first_step &&
            events++ % stride == 0) {
            int64_t began_ns = clock_read_ns(c->settings.clock);
            step = scan_event(&scan, step, end);
            total_ns += clock_read_ns(c->settings.clock) - began_ns;
            scanned++;
        } else {
            apply(&scan, step++);
        }
    }

    free(scan.queue);
    free(scan.candidates);
    free(scan.place_of_slot);
    free(scan.rooms);
    free(scan.largest_rooms);
    return (double)total_ns / (double)scanned;
}
