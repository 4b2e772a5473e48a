#include "slurm/simulation/host.h"

#include "slurm/simulation/folder.h"
#include "slurm/simulation/work.h"
#include "support/faulty_allocator.h"

#define MOST_STEPS_AT_ONCE 100

static lsched_backend *backend; /* NULL while the host is dead. */
static struct faulty_allocator faulty;
static int64_t restart_at_ns;
static bool uses_keys;

static struct wish {
    enum {
        WISH_NOT_YET,
        WISH_TO_SUBMIT,
        WISH_SUBMITTED,
        WISH_OVER /* Reported, or out of reach for want of a key. */
    } stage;
    bool has_started;
} wishes[MOST_WORKS];

static void start(void)
{
    lsched_slurm_options options = {.size = sizeof options,
                                    .allocator = &faulty.allocator,
                                    .name = RUN_NAME,
                                    .poll_interval_ns = world.site.poll_interval_ns};
    lsched_error error = {""};

    options.state_directory = world.site.has_state_folder ? STATE_FOLDER : NULL;
    options.max_commands = 1 + below(4);
    options.max_array_size = one_in(4) ? 1 : 0;
    faulty_allocator_init(&faulty);
    trace("the host starts");
    require(lsched_slurm_create(&options, &backend, &error) == LSCHED_OK, "%s", error.message);
}

static void stop(void)
{
    lsched_backend_destroy(backend);
    backend = NULL;
    require(faulty.live == 0, "%ld blocks are not freed", faulty.live);
}

void host_begin(void)
{
    for (int i = 0; i < MOST_WORKS; i++)
        wishes[i] = (struct wish){WISH_NOT_YET, false};
    uses_keys = !one_in(4);
    restart_at_ns = 0;
}

static void die(void)
{
    trace("the host dies");
    world.rare[RARE_HOST_RESTART]++;
    stop();
    restart_at_ns = within((one_in(2) ? 2 : 120) * LSCHED_SECOND);
    for (int i = 0; i < MOST_WORKS; i++) {
        struct wish *wish = &wishes[i];
        /* It may also have died before it could note an end that it was told. */
        bool forgets = wish->stage == WISH_OVER && world.site.has_state_folder && one_in(8);
        if (wish->stage == WISH_SUBMITTED || forgets)
            *wish = (struct wish){uses_keys ? WISH_TO_SUBMIT : WISH_OVER, false};
    }
}

static void cancel(int number)
{
    trace("the host cancels work %d", number);
    works[number].mishaps |= MISHAP_HOST_CANCELLED;
    require(lsched_backend_cancel(backend, (uint64_t)number) == LSCHED_OK, "%s",
            lsched_backend_last_error(backend));
}

static void submit(int number)
{
    static const char *const qoses[] = {NULL, NULL, "other"};
    char name[16];
    const char *const argv[] = {name, NULL};
    lsched_job_spec spec = {.size = sizeof spec,
                            .id = (uint64_t)number,
                            .argv = argv,
                            .directory = "/",
                            .qos = qoses[number % 3],
                            .key = uses_keys ? name : NULL,
                            .max_requeues = works[number].max_requeues};

    snprintf(name, sizeof name, "work-%d", number);

    lsched_status status = lsched_backend_submit(backend, &spec);
    if (status == LSCHED_E_NO_MEMORY)
        return;
    require(status == LSCHED_OK, "%s", lsched_backend_last_error(backend));
    trace("the host submits work %d", number);
    wishes[number].stage = WISH_SUBMITTED;
    works[number].is_reported = false;
    if (works[number].mishaps & MISHAP_HOST_CANCELLED)
        cancel(number);
}

static void change_its_mind(void)
{
    int number = (int)below(MOST_WORKS);

    if (wishes[number].stage != WISH_SUBMITTED)
        return;
    if (one_in(2))
        cancel(number);
    else
        lsched_backend_set_priority(backend, (uint64_t)number, below(3));
}

static void take(const lsched_job_update *update)
{
    struct wish *wish = &wishes[update->id];
    int number = (int)update->id;

    if (update->kind == LSCHED_UPDATE_NOTICE) {
        trace("notice: %s", update->message);
        return;
    }
    trace("update %u of work %d (%s): %s", update->kind, number, update->native_id,
          update->message);
    require(wish->stage == WISH_SUBMITTED, "work %d has news after its end", number);
    if (update->kind == LSCHED_UPDATE_ENDED) {
        require(wish->has_started || update->exit_code < 0, "work %d exits without a start",
                number);
        work_is_reported(&works[number], update);
        wish->stage = WISH_OVER;
    } else {
        require(wish->has_started == (update->kind == LSCHED_UPDATE_REQUEUED),
                "work %d has update %u out of turn", number, update->kind);
        wish->has_started = update->kind == LSCHED_UPDATE_STARTED;
    }
}

static void step_while_due(void)
{
    lsched_job_update update = {.size = sizeof update};
    int steps = 0;

    for (; lsched_backend_timeout_ns(backend) == 0 && steps < MOST_STEPS_AT_ONCE; steps++) {
        lsched_status status = lsched_backend_step(backend);
        world.rare[RARE_NO_MEMORY] += status == LSCHED_E_NO_MEMORY;
        require(status == LSCHED_OK || status == LSCHED_E_NO_MEMORY, "%s",
                lsched_backend_last_error(backend));
        while (lsched_backend_next_update(backend, &update) == LSCHED_OK)
            take(&update);
    }
    require(steps < MOST_STEPS_AT_ONCE, "the backend wants steps without end");
}

void host_tick(void)
{
    if (backend == NULL && world.now_ns >= restart_at_ns)
        start();
    if (backend == NULL)
        return;

    uint32_t wanted = world.is_stormy && one_in(100) ? 1 + below(6) : 0;
    for (int i = 0; i < MOST_WORKS; i++) {
        if (wishes[i].stage == WISH_NOT_YET && wanted > 0) {
            wishes[i].stage = WISH_TO_SUBMIT;
            wanted--;
        }
        if (wishes[i].stage == WISH_TO_SUBMIT)
            submit(i);
    }
    if (fault_every(3))
        change_its_mind();
    if (fault_every(30))
        faulty.fail_at = faulty.calls + 1 + below(8);
    step_while_due();
    if (fault_every(90))
        die();
}

bool host_is_done(void)
{
    for (int i = 0; i < MOST_WORKS; i++) {
        if (wishes[i].stage == WISH_TO_SUBMIT || wishes[i].stage == WISH_SUBMITTED)
            return false;
    }
    return true;
}

void host_end(void)
{
    for (int i = 0; i < MOST_WORKS; i++)
        require(wishes[i].stage != WISH_SUBMITTED, "work %d never ends", i);
    stop();
}
