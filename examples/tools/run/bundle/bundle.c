/* The scheduler assigns one task, the *leader*. We add ready tasks with the same options, hold
 * those, and send all as the leader's job. So a bundle counts against every limit as one task,
 * which is what it uses at any moment. The leader keeps its grant until the job ends, even if its
 * own attempt is long concluded.
 *
 * Each task's attempt ends when its seat says so; see folder.h. When the job ends, the task in hand
 * takes the job's outcome, and those not yet claimed are barred and queued again at no cost. */
#include "bundle/bundle.h"

#include "attempt.h"
#include "bundle/folder.h"
#include "bundle/packing.h"
#include "bundle/peers.h"
#include "console.h"
#include "flight.h"
#include "memory.h"
#include "queue.h"
#include "stop.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOOK_INTERVAL_NS LSCHED_SECOND

struct bundle {
    char name[32]; /* Of its folder, and the key of its job. */
    const struct task *leader;
    const struct task **seats; /* NULL for one that we are done with. */
    size_t seat_count;
    size_t users; /* Attempts that are not concluded, and the job until it ends. */
    lsched_assignment assignment;
    char job[LSCHED_NATIVE_ID_SIZE];
    bool is_adopted;
    bool is_running;
    bool has_claims;
    struct bundle *next;
};

struct bundles {
    struct bundle *first;
    struct peers *peers; /* NULL if we only adopt. */
    uint64_t serial;
    int64_t look_ns; /* Monotonic. */
};

static struct path folder_of(const struct run *run, const char *name)
{
    return path_of("%s/%s", run->workspace.text, name);
}

static struct bundles *require_bundles(struct run *run)
{
    if (run->bundles == NULL) {
        run->bundles = allocate(1, sizeof *run->bundles);
        run->bundles->serial = (uint64_t)read_clock(CLOCK_REALTIME);
    }
    return run->bundles;
}

static struct bundle *add_bundle(struct run *run, const char *name)
{
    struct bundle *bundle = allocate(1, sizeof *bundle);

    snprintf(bundle->name, sizeof bundle->name, "%.31s", name);
    bundle->next = require_bundles(run)->first;
    return run->bundles->first = bundle;
}

static struct bundle *bundle_named(const struct run *run, const char *name)
{
    struct bundle *bundle = run->bundles != NULL ? run->bundles->first : NULL;

    while (bundle != NULL && strcmp(bundle->name, name) != 0)
        bundle = bundle->next;
    return bundle;
}

/* A task may lead a new bundle while files of its last are still moving. The newer comes first. */
static struct bundle *bundle_led_by(const struct run *run, const struct task *leader)
{
    struct bundle *bundle = run->bundles != NULL ? run->bundles->first : NULL;

    while (bundle != NULL && bundle->leader != leader)
        bundle = bundle->next;
    return bundle;
}

/* Gives the seat, and leaves the bundle's name. */
static size_t split_seat(struct path *seat)
{
    char *slash = strchr(seat->text, '/');

    *slash = '\0';
    return strtoul(slash + 1, NULL, 10) % MAX_BUNDLE;
}

void bundle_adopt(struct run *run, const struct task *task, const char *mark)
{
    if (!is_seat(mark))
        return;

    struct path name = path_of("%s", mark);
    size_t seat = split_seat(&name);
    struct bundle *bundle = bundle_named(run, name.text);
    if (bundle == NULL) {
        bundle = add_bundle(run, name.text);
        bundle->is_adopted = true;
        bundle->leader = task;
        bundle->seat_count = packing_count_seats(folder_of(run, name.text).text);
        bundle->seats = allocate(bundle->seat_count, sizeof *bundle->seats);
    }
    if (seat < bundle->seat_count) {
        bundle->seats[seat] = task;
        state_of(run, task)->is_adopted_in_bundle = true;
    }
}

static void bar_all(const struct run *run, const char *name, size_t seat_count)
{
    for (size_t seat = seat_count; seat-- > 0;)
        seat_bar(folder_of(run, name).text, seat);
}

bool bundles_open(struct run *run)
{
    if (run->options.slurm && run->options.bundle > 1 && !run->options.dry_run)
        require_bundles(run)->peers = peers_create(run->file.count);
    return run->bundles == NULL || packing_install_runner(run);
}

void bundles_destroy(struct bundles *bundles)
{
    if (bundles == NULL)
        return;
    for (struct bundle *bundle = bundles->first, *next; bundle != NULL; bundle = next) {
        next = bundle->next;
        free(bundle->seats);
        free(bundle);
    }
    peers_destroy(bundles->peers);
    free(bundles);
}

bool bundle_evict(struct run *run, const char *seat_text, struct path *key)
{
    *key = path_of("%s", seat_text);

    size_t seat = split_seat(key);
    struct path folder = folder_of(run, key->text);
    lsched_job_update end;
    if (bundle_named(run, key->text) != NULL &&
        (seat_bar(folder.text, seat) || seat_read_end(folder.text, seat, false, &end)))
        return false;

    /* Nothing else in it is wanted, or the task is in hand. The rest must not be lost with it. */
    bar_all(run, key->text, packing_count_seats(folder.text));
    return true;
}

bool bundle_is_led_by_another(const struct run *run, const struct task *task)
{
    return state_of(run, task)->is_adopted_in_bundle && bundle_led_by(run, task) == NULL;
}

void bundle_offer(struct run *run, const struct task *task)
{
    if (run->bundles != NULL && run->bundles->peers != NULL && !state_of(run, task)->left_on_slurm)
        peers_add(run->bundles->peers, run, task);
}

static struct bundle *gather(struct run *run, const struct task *leader,
                             const lsched_assignment *assignment)
{
    struct peers *peers = run->bundles->peers;
    size_t most =
        packing_most_seats(run, leader, *peers_most_seats(peers, run, leader), assignment);
    const struct task *other = most > 1 ? peers_take(peers, run, leader) : NULL;

    if (other == NULL)
        return NULL;

    struct bundle *bundle =
        add_bundle(run, path_of(BUNDLE_PREFIX "%016" PRIx64, run->bundles->serial++).text);
    bundle->leader = leader;
    bundle->seats = allocate(most, sizeof *bundle->seats);
    bundle->seats[bundle->seat_count++] = leader;
    do
        bundle->seats[bundle->seat_count++] = other;
    while (bundle->seat_count < most && (other = peers_take(peers, run, leader)) != NULL);
    return bundle;
}

/* The list is whole before any mark points to it, and every mark is there before the job is. */
static bool hand_over(struct run *run, struct bundle *bundle, struct problem *problem)
{
    struct path folder = folder_of(run, bundle->name);

    if (!bundle->is_adopted && !packing_write(run, folder.text, bundle->seats, bundle->seat_count,
                                              &bundle->assignment, problem))
        return false;
    for (size_t seat = 0; seat < bundle->seat_count; seat++) {
        if (bundle->seats[seat] == NULL) /* Done, or a kill came before its mark. */
            seat_bar(folder.text, seat);
        else if (!attempt_prepare(run, bundle->seats[seat],
                                  path_of("%s/%zu", bundle->name, seat).text, problem))
            return false;
    }
    return packing_submit(run, bundle->name, bundle->leader, bundle->seat_count,
                          &bundle->assignment, problem);
}

bool bundle_start(struct run *run, const struct task *leader, const lsched_assignment *assignment)
{
    struct task_state *state = state_of(run, leader);
    struct bundle *bundle = NULL;
    struct problem problem;

    if (state->is_adopted_in_bundle)
        bundle = bundle_led_by(run, leader);
    else if (run->bundles != NULL && run->bundles->peers != NULL && !state->left_on_slurm &&
             !state->is_resized)
        bundle = gather(run, leader, assignment);
    if (bundle == NULL)
        return false;

    state->leads_bundle = true;
    bundle->assignment = *assignment;
    bundle->users = 1;
    for (size_t seat = 0; seat < bundle->seat_count; seat++) {
        const struct task *task = bundle->seats[seat];
        if (task == NULL)
            continue;
        state_of(run, task)->is_adopted_in_bundle = false;
        flight_begin(run, task, assignment->token)->bundle = bundle;
        bundle->users++;
        queue_review(run, task);
    }
    if (!hand_over(run, bundle, &problem))
        lsched_driver_abandon(run->driver, assignment->token, problem.message);
    return true;
}

/* The folder stays as long as a mark may point to it. */
void bundle_leave(struct run *run, struct bundle *bundle)
{
    struct bundle **link = &run->bundles->first;

    if (--bundle->users > 0)
        return;
    if (!run->is_broken)
        remove_tree(folder_of(run, bundle->name).text);
    while (*link != bundle)
        link = &(*link)->next;
    *link = bundle->next;
    free(bundle->seats);
    free(bundle);
}

static void end_seat(struct run *run, struct bundle *bundle, size_t seat, struct attempt *attempt)
{
    attempt->task = bundle->seats[seat];
    attempt->assignment = bundle->assignment;
    attempt->holds_grant = false;
    snprintf(attempt->end.native_id, sizeof attempt->end.native_id, "%s", bundle->job);
    bundle->seats[seat] = NULL;
    attempt_end(run, attempt);
}

/* Ends the attempt in a seat, if the runner has recorded how. */
static bool collect(struct run *run, struct bundle *bundle, size_t seat, bool is_last_look)
{
    struct path folder = folder_of(run, bundle->name);
    struct attempt attempt = {0};

    if (!seat_read_end(folder.text, seat, is_last_look, &attempt.end))
        return false;
    attempt.ended_ns = seat_read_start(folder.text, seat, &attempt.end)
                           ? attempt.end.start_time_ns + attempt.end.run_time_ns
                           : read_clock(CLOCK_REALTIME);
    bundle->has_claims = true;
    end_seat(run, bundle, seat, &attempt);
    return true;
}

/* Two reads for a bundle in which nothing has happened. */
static bool look(struct run *run, struct bundle *bundle)
{
    bool has_news = false;

    for (size_t seat = 0; seat < bundle->seat_count && !must_leave(run); seat++) {
        if (bundle->seats[seat] == NULL)
            continue;
        if (collect(run, bundle, seat, false)) {
            has_news = true;
            continue;
        }

        struct flight *flight = state_of(run, bundle->seats[seat])->flight;
        lsched_job_update start;
        if (flight->phase == PHASE_RUNNING ||
            !seat_read_start(folder_of(run, bundle->name).text, seat, &start))
            return has_news;
        flight->started_ns = start.start_time_ns;
        memcpy(flight->node, start.node, sizeof flight->node);
        flight_enter(run, flight, PHASE_RUNNING);
        return true;
    }
    return has_news;
}

/* Slurm's measures are of the whole job. */
static struct attempt share_of_job(const struct run *run, const struct bundle *bundle,
                                   const struct update *update)
{
    struct attempt attempt = attempt_of(run, update);

    attempt.end.run_time_ns = attempt.end.peak_memory_bytes = attempt.end.cpu_time_ns = 0;
    if (attempt.end.outcome == LSCHED_OUTCOME_SUCCEEDED) {
        attempt.end.outcome = LSCHED_OUTCOME_LOST;
        attempt.end.exit_code = -1;
        snprintf(attempt.end.message, sizeof attempt.end.message, "no record says how it ended");
    }

    struct path message = path_of("with its bundle%s%s: %s", bundle->job[0] ? ", job " : "",
                                  bundle->job, attempt.end.message);
    snprintf(attempt.end.message, sizeof attempt.end.message, "%.500s", message.text);
    return attempt;
}

/* If a job ends before its first task, someone must take the outcome, or the same tasks would be
 * sent for ever. A refusal or a person's cancel is meant for all; a mishap costs only the first. */
static size_t count_to_blame(const struct run *run, const struct bundle *bundle, uint32_t outcome)
{
    if (bundle->is_adopted || run->draining || run->stopping)
        return 0;
    return outcome == LSCHED_OUTCOME_NOT_STARTED || outcome == LSCHED_OUTCOME_CANCELLED ||
                   outcome == LSCHED_OUTCOME_FAILED
               ? bundle->seat_count
               : 1;
}

/* At some sites only a refusal shows that the sum of the time limits is too much. Its tasks then go
 * again in bundles of half the size, and in the end alone, where a refusal is their own. */
static bool shrink_if_refused(struct run *run, const struct bundle *bundle, uint32_t outcome)
{
    if (outcome != LSCHED_OUTCOME_NOT_STARTED || bundle->is_adopted || run->is_broken ||
        !packing_sums_time(run, bundle->leader, &bundle->assignment))
        return false;

    size_t *most = peers_most_seats(run->bundles->peers, run, bundle->leader);
    if (*most > bundle->seat_count / 2)
        *most = bundle->seat_count / 2;
    return true;
}

static void empty_seats(struct run *run, struct bundle *bundle, const struct update *update,
                        size_t blamed)
{
    struct path folder = folder_of(run, bundle->name);

    for (size_t seat = 0; seat < bundle->seat_count && !must_leave(run); seat++) {
        const struct task *task = bundle->seats[seat];
        bool is_barred = task != NULL && seat_bar(folder.text, seat);
        if (task == NULL || (!is_barred && collect(run, bundle, seat, true)))
            continue;
        if (is_barred && (bundle->has_claims || seat >= blamed)) {
            bundle->seats[seat] = NULL;
            bundle->users--;
            attempt_withdraw(run, task);
            continue;
        }

        struct attempt attempt = share_of_job(run, bundle, update);
        if (seat_read_start(folder.text, seat, &attempt.end)) {
            int64_t job_ended_ns = update->job.start_time_ns + update->job.run_time_ns;
            bundle->has_claims = true;
            if (job_ended_ns > attempt.end.start_time_ns)
                attempt.end.run_time_ns = job_ended_ns - attempt.end.start_time_ns;
            attempt.ended_ns = attempt.end.start_time_ns + attempt.end.run_time_ns;
        }
        end_seat(run, bundle, seat, &attempt);
    }
}

static void end_job(struct run *run, struct bundle *bundle, const struct update *update)
{
    const struct task *leader = bundle->leader;
    uint32_t outcome = update->job.outcome;
    size_t blamed =
        shrink_if_refused(run, bundle, outcome) ? 0 : count_to_blame(run, bundle, outcome);

    /* The leader is queued again first, so that it can be treated like the others. */
    if (update->state != LSCHED_TASK_CANCELLED)
        attempt_requeue(run, &bundle->assignment);
    state_of(run, leader)->leads_bundle = bundle->is_running = false;
    bundle->leader = NULL;
    memory_apply(run, leader);
    queue_review(run, leader);

    /* The runner's complaints, or the shell's if the node cannot run it. */
    if (outcome == LSCHED_OUTCOME_FAILED && !run->stopping)
        console_copy(packing_errors_path(folder_of(run, bundle->name).text).text, STDERR_FILENO,
                     NULL);
    empty_seats(run, bundle, update, blamed);
    if (!must_leave(run))
        bundle_leave(run, bundle);
}

void bundle_follow(struct run *run, const struct task *leader, const struct update *update)
{
    struct bundle *bundle = bundle_led_by(run, leader);

    if (bundle == NULL)
        return;
    memcpy(bundle->job, update->job.native_id, sizeof bundle->job);
    if (update->job.kind == LSCHED_UPDATE_ENDED) {
        end_job(run, bundle, update);
        return;
    }
    bundle->is_running |= update->job.kind == LSCHED_UPDATE_STARTED;
    for (size_t seat = 0; seat < bundle->seat_count; seat++) {
        if (bundle->seats[seat] != NULL)
            flight_follow(run, state_of(run, bundle->seats[seat])->flight, &update->job);
    }
}

bool bundles_step(struct run *run)
{
    bool has_news = false;

    if (bundles_timeout_ns(run) > 0)
        return false;
    for (struct bundle *bundle = run->bundles->first; bundle != NULL; bundle = bundle->next)
        has_news |= bundle->is_running && look(run, bundle);

    int64_t poll_ns = run->options.poll_ns;
    run->bundles->look_ns =
        read_clock(CLOCK_MONOTONIC) +
        (poll_ns != 0 && poll_ns < LOOK_INTERVAL_NS ? poll_ns : LOOK_INTERVAL_NS);
    return has_news;
}

int64_t bundles_timeout_ns(const struct run *run)
{
    if (run->bundles == NULL || run->bundles->first == NULL)
        return LSCHED_NEVER;

    int64_t left_ns = run->bundles->look_ns - read_clock(CLOCK_MONOTONIC);
    return left_ns > 0 ? left_ns : 0;
}

void bundles_close(struct run *run)
{
    for (struct bundle *bundle = run->bundles != NULL ? run->bundles->first : NULL; bundle != NULL;
         bundle = bundle->next) {
        if (bundle->leader == NULL || bundle->users == 0)
            continue;
        bar_all(run, bundle->name, bundle->seat_count);

        /* It will run nothing, so it need not wait for its turn. */
        if (!bundle->is_adopted && seat_bar(folder_of(run, bundle->name).text, 0))
            lsched_task_cancel(run->scheduler, bundle->assignment.task);
    }
}
