#include "slurm/simulation/controller.h"

#include <string.h>

#define TIME_LIMIT_NS (10 * LSCHED_MINUTE)

struct controller controller;

static struct queue saved; /* What a controller that is killed goes back to. */
static int64_t save_at_ns, recover_at_ns;
static uint32_t highest_id;

static void copy_queue(struct queue *to, const struct queue *from)
{
    to->next_id = from->next_id;
    to->count = from->count;
    memcpy(to->copies, from->copies, from->count * sizeof *from->copies);
}

static void append(struct queue *queue, const struct copy *copy)
{
    require(queue->count < MOST_COPIES, "jobs are submitted without end");
    if (queue->count < MOST_COPIES)
        queue->copies[queue->count++] = *copy;
}

void controller_begin(void)
{
    controller.health = CONTROLLER_UP;
    controller.boots = 1;
    controller.queue.next_id = 1;
    controller.queue.count = controller.accounts.count = 0;
    controller.are_accounts_down = controller.is_garbling = false;
    save_at_ns = 0;
    highest_id = 0;
}

uint32_t controller_take_id(void)
{
    uint32_t id = controller.queue.next_id++;

    if (id <= highest_id)
        world.rare[RARE_REUSED_ID]++;
    else
        highest_id = id;
    return id;
}

void controller_add(const struct copy *copy)
{
    trace("job %s is work %d", copy->launch.id,
          copy->launch.work != NULL ? number_of(copy->launch.work) : -1);
    append(&controller.queue, copy);
    for (size_t i = 0; i < process_count; i++) {
        const struct launch *earlier = &processes[i].launch;
        if (earlier->work != NULL && strcmp(earlier->id, copy->launch.id) == 0)
            earlier->work->mishaps |= MISHAP_ID_REUSED;
    }
}

bool is_live(const struct copy *copy)
{
    return copy->state != NULL && copy->ended_ns == 0;
}

static void befall(const struct copy *copy, enum mishap mishap)
{
    if (copy->launch.work != NULL)
        copy->launch.work->mishaps |= mishap;
}

static void stop(struct copy *copy, int signal)
{
    if (copy->process != NULL) {
        nodes_stop(copy->process, signal);
        copy->process->is_acknowledged = true;
    }
    copy->process = NULL;
}

static void end(struct copy *copy, const char *state, int exit_code, int signal)
{
    trace("job %s is %s", copy->launch.id, state);
    stop(copy, 15);
    copy->state = state;
    copy->exit_code = exit_code;
    copy->signal = signal;
    copy->ended_ns = world.now_ns;
    append(&controller.accounts, copy);
}

void controller_cancel(struct copy *copy)
{
    if (copy->is_task && copy->started_ns == 0 && one_in(2)) { /* Not yet split off its array. */
        trace("job %s is cancelled without a trace", copy->launch.id);
        befall(copy, MISHAP_PURGED);
        copy->state = NULL;
    } else {
        end(copy, "CANCELLED", 0, copy->process != NULL ? 15 : 0);
    }
}

static void requeue(struct copy *copy, int signal)
{
    trace("job %s is requeued", copy->launch.id);
    if (copy->process != NULL && copy->process->stage == PROCESS_OVER)
        befall(copy, MISHAP_REQUEUED_WHEN_OVER);
    stop(copy, signal);
    copy->state = "PENDING";
    copy->launch.restarts++;
    copy->started_ns = 0;
    copy->eligible_ns = within(30 * LSCHED_SECOND);
    if (copy->launch.work != NULL)
        copy->launch.work->requeues++;
    world.rare[RARE_REQUEUE]++;
}

static void start(struct copy *copy)
{
    if (!fault_one_in(30)) {
        copy->state = "RUNNING";
        copy->started_ns = world.now_ns;
        copy->process = nodes_launch(&copy->launch);
    } else if (copy->may_requeue) { /* The prolog has failed. */
        requeue(copy, 0);
        copy->is_held = true;
    } else {
        befall(copy, MISHAP_SLURM_CANCELLED);
        end(copy, "CANCELLED", 0, 0);
    }
}

/* A node tells of an end once. If the controller that heard it was killed, the next waits on. */
static void watch(struct copy *copy)
{
    const struct process *process = copy->process;

    if (process->stage == PROCESS_OVER && !process->is_acknowledged) {
        if (process->begun_ns == 0 && world.now_ns - copy->started_ns > 30 * LSCHED_SECOND)
            befall(copy, MISHAP_LONG_FALSE_START);
        end(copy, process->exit_code == 0 && process->signal == 0 ? "COMPLETED" : "FAILED",
            process->exit_code, process->signal);
    } else if (world.now_ns - copy->started_ns >= TIME_LIMIT_NS) {
        world.rare[RARE_MISSED_END]++;
        end(copy, "TIMEOUT", 0, 15);
    } else if (copy->may_requeue && fault_every(200)) {
        requeue(copy, one_in(2) ? 15 : 9);
    } else if (fault_every(600)) {
        befall(copy, MISHAP_NODE_FAILED);
        stop(copy, 9);
        end(copy, "NODE_FAIL", 0, 0);
    }
}

static void purge(struct queue *queue)
{
    size_t kept = 0;

    for (size_t i = 0; i < queue->count; i++) {
        const struct copy *copy = &queue->copies[i];
        if (copy->ended_ns != 0 && world.now_ns - copy->ended_ns >= world.site.min_job_age_ns)
            befall(copy, MISHAP_PURGED);
        else if (copy->state != NULL && kept++ != i)
            queue->copies[kept - 1] = *copy;
    }
    queue->count = kept;
}

/* Someone else's job under the same user and name, which takes up an id. */
static void add_stranger(void)
{
    struct copy copy = {.state = "PENDING", .comment = "", .eligible_ns = within(LSCHED_MINUTE)};

    snprintf(copy.launch.id, sizeof copy.launch.id, "%u", controller_take_id());
    controller_add(&copy);
}

static void work_on_queue(void)
{
    struct queue *queue = &controller.queue;
    uint32_t busy = 0;

    for (size_t i = 0; i < queue->count; i++)
        busy += queue->copies[i].process != NULL;
    for (struct copy *copy = queue->copies; copy < queue->copies + queue->count; copy++) {
        if (!is_live(copy))
            continue;
        if (fault_every(1500)) {
            befall(copy, MISHAP_SLURM_CANCELLED);
            controller_cancel(copy);
        } else if (copy->process != NULL) {
            watch(copy);
        } else if (copy->is_held) {
            copy->is_held = !one_in(2000); /* An administrator comes by in the end. */
        } else if (busy < world.site.cores && copy->eligible_ns <= world.now_ns) {
            start(copy);
            busy++;
        }
    }
    purge(queue);
    if (fault_every(40))
        add_stranger();
    if (world.now_ns >= save_at_ns) {
        copy_queue(&saved, queue);
        save_at_ns = within(20 * LSCHED_SECOND);
    }
}

static bool is_known(const struct process *process)
{
    for (size_t i = 0; i < controller.queue.count; i++) {
        if (controller.queue.copies[i].process == process)
            return true;
    }
    return false;
}

/* When the nodes report, what the controller does not know to be running is killed. */
static void boot(void)
{
    controller.boots++;
    world.rare[RARE_FORGOTTEN_JOB] += controller.queue.next_id - saved.next_id;
    copy_queue(&controller.queue, &saved);
    for (size_t i = 0; i < process_count; i++) {
        if (!is_known(&processes[i]))
            nodes_stop(&processes[i], 9);
    }
    while (world.is_stormy && one_in(3))
        add_stranger();
}

/* Without a state folder the adapter promises nothing about a controller that is killed. */
static void break_down(void)
{
    uint32_t how = below(world.site.has_state_folder ? 4 : 2);

    trace("the controller is %s", how == 0 ? "frozen" : how == 1 ? "stopped" : "killed");
    controller.health = how == 0 ? CONTROLLER_FROZEN : CONTROLLER_DOWN;
    if (how == 1)
        copy_queue(&saved, &controller.queue);
    recover_at_ns = within((one_in(2) ? 3 : 90) * LSCHED_SECOND);
}

void controller_tick(void)
{
    if (controller.health != CONTROLLER_UP && world.now_ns >= recover_at_ns) {
        trace("the controller is back");
        if (controller.health == CONTROLLER_DOWN)
            boot();
        controller.health = CONTROLLER_UP;
    }
    if (controller.health == CONTROLLER_UP) {
        work_on_queue();
        if (fault_every(30))
            break_down();
    }
    if (controller.are_accounts_down ? one_in(120) : fault_every(120))
        controller.are_accounts_down = !controller.are_accounts_down;
    if (controller.is_garbling ? one_in(120) : fault_every(200))
        controller.is_garbling = !controller.is_garbling;
}
