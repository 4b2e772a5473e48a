#include "slurm/simulation/network.h"

#include "backend/slurm/command.h"
#include "base/error.h"
#include "base/memory.h"
#include "slurm/simulation/answers.h"
#include "slurm/simulation/controller.h"

#include <string.h>

#define MOST_CALLS 256
#define MESSAGE_TIMEOUT_NS (10 * LSCHED_SECOND)

static struct call {
    struct command *command; /* NULL once the adapter has let go of it. */
    struct request request;
    bool is_on_its_way;
    bool has_connected;
    bool hangs; /* Until the adapter's own time is up. */
    int answered_boots;
    int64_t arrives_ns, gives_up_ns, answered_ns;
    struct text output;
    const char *complaint;
} calls[MOST_CALLS];
static size_t call_count; /* Those beyond are not in use. */
static int listed_boots;
static lsched_allocator heap;

static bool is_in_use(const struct call *call)
{
    return call->command != NULL || call->is_on_its_way;
}

static void clear(struct call *call)
{
    lsched__text_free(&call->request.line);
    lsched__text_free(&call->request.input);
    lsched__text_free(&call->output);
    *call = (struct call){.request.line.allocator = &heap,
                          .request.input.allocator = &heap,
                          .output.allocator = &heap};
}

static struct call *new_call(void)
{
    size_t index = 0;

    while (index < call_count && is_in_use(&calls[index]))
        index++;
    require(index < MOST_CALLS, "commands pile up");
    index -= index == MOST_CALLS;
    call_count += index == call_count;
    lsched__allocator_init(&heap, NULL, NULL);
    clear(&calls[index]);
    return &calls[index];
}

/* NULL if it could not be started. */
static struct call *call_of(const struct command *command)
{
    for (size_t i = 0; i < call_count; i++) {
        if (calls[i].command == command)
            return &calls[i];
    }
    return NULL;
}

static void end_command(struct command *command, enum command_result result, const char *why)
{
    command->result = result;
    lsched__say(&command->complaint, "%s", why);
    trace("%s: %s", command->name, command->complaint.message);
}

void __wrap_lsched__command_start(struct command *command, const struct command_setting *setting,
                                  const struct text *words, const struct text *input,
                                  int64_t now_ns)
{
    *command = (struct command){.output.allocator = setting->allocator,
                                .errors.allocator = setting->allocator,
                                .deadline_ns = now_ns + setting->timeout_ns,
                                .lacked_memory = words->failed || (input != NULL && input->failed)};
    if (command->lacked_memory || fault_one_in(60)) {
        end_command(command, COMMAND_PUT_OFF, "cannot run a command for now");
        return;
    }

    struct call *call = new_call();
    snprintf(command->name, sizeof command->name, "%s", words->data);
    for (size_t at = 0; at < words->length; at += strlen(words->data + at) + 1) {
        lsched__text_add(&call->request.line, words->data + at);
        lsched__text_add(&call->request.line, " ");
    }
    if (input != NULL)
        lsched__text_add_bytes(&call->request.input, input->data, input->length);
    trace("$ %s%s", call->request.line.data,
          input != NULL && is_call_of(&call->request, "scontrol") ? input->data : "");
    call->command = command;
    call->request.listed_boots = listed_boots;
    call->is_on_its_way = true;
    call->hangs = fault_one_in(40);
    call->gives_up_ns = now_ns + MESSAGE_TIMEOUT_NS;
    call->answered_ns = LSCHED_NEVER;
    call->arrives_ns = within(LSCHED_SECOND / 2);

    /* Without a state folder the adapter promises nothing about a copy that comes this late. */
    if (world.site.has_state_folder && is_call_of(&call->request, "sbatch") && fault_one_in(4))
        call->arrives_ns = within(3 * LSCHED_MINUTE);
}

static void serve(struct call *call)
{
    bool is_sbatch = is_call_of(&call->request, "sbatch");

    call->is_on_its_way = false;
    call->complaint = answer(&call->request, &call->output);
    call->answered_boots = controller.boots;
    if (!fault_one_in(is_sbatch ? 6 : 20))
        call->answered_ns = within(one_in(4) ? 8 * LSCHED_SECOND : LSCHED_SECOND / 2);
    world.rare[RARE_LATE_COPY] += is_sbatch && call->command == NULL && call->complaint == NULL;
}

static void carry(struct call *call)
{
    if (controller.health == CONTROLLER_DOWN && !is_call_of(&call->request, "sacct ")) {
        /* What had got through dies with it. A command that has not yet tries for a while. */
        call->is_on_its_way = !call->has_connected && call->command != NULL;
        return;
    }
    call->has_connected = true;
    if (controller.health == CONTROLLER_FROZEN && is_call_of(&call->request, "sbatch"))
        call->arrives_ns = within(2 * LSCHED_SECOND); /* squeue overtakes it in the thaw. */
    else if (controller.health != CONTROLLER_FROZEN || is_call_of(&call->request, "sacct "))
        serve(call);
}

void network_tick(void)
{
    for (struct call *call = calls; call < calls + call_count; call++) {
        if (call->is_on_its_way && call->arrives_ns <= world.now_ns)
            carry(call);
    }
}

bool network_is_idle(void)
{
    for (size_t i = 0; i < call_count; i++) {
        if (is_in_use(&calls[i]))
            return false;
    }
    return true;
}

void network_end(void)
{
    while (call_count > 0)
        clear(&calls[--call_count]);
}

/* This also stands for the descriptor that would become readable. */
int64_t __wrap_lsched__command_deadline(const struct command *command, int64_t now_ns)
{
    const struct call *call = call_of(command);

    if (command->result != COMMAND_RUNNING)
        return now_ns;
    if (call->hangs)
        return command->deadline_ns;
    return call->answered_ns < call->gives_up_ns ? call->answered_ns : call->gives_up_ns;
}

void __wrap_lsched__command_advance(struct command *command, int64_t now_ns)
{
    if (command->result != COMMAND_RUNNING ||
        __wrap_lsched__command_deadline(command, now_ns) > now_ns)
        return;

    const struct call *call = call_of(command);
    const char *complaint = call->complaint;
    if (call->answered_ns > call->gives_up_ns) {
        world.rare[RARE_TIME_OUT]++;
        complaint = call->has_connected ? "Socket timed out on send/recv operation"
                                        : "Unable to contact slurm controller (connect failure)";
    }
    if (complaint != NULL)
        lsched__text_add(&command->errors, complaint);
    else if (call->output.length > 0)
        lsched__text_add_bytes(&command->output, call->output.data, call->output.length);
    command->lacked_memory = command->errors.failed || command->output.failed;

    if (call->hangs || command->lacked_memory) {
        end_command(command, COMMAND_CUT_SHORT, "a command was given up");
    } else if (complaint != NULL) {
        end_command(command, COMMAND_REFUSED, complaint);
    } else {
        command->result = COMMAND_SUCCEEDED;
        trace("%s answers\n%s", command->name, call->output.length > 0 ? call->output.data : "");
        if (is_call_of(&call->request, "squeue"))
            listed_boots = call->answered_boots;
    }
}

void __wrap_lsched__command_free(struct command *command)
{
    struct call *call = call_of(command);

    if (call != NULL)
        call->command = NULL;
    lsched__text_free(&command->output);
    lsched__text_free(&command->errors);
}
