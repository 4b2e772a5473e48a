#include "slurm/simulation/nodes.h"

#include "backend/slurm/script.h"
#include "slurm/simulation/folder.h"

#include <string.h>

struct process processes[MOST_PROCESSES];
size_t process_count;

void nodes_begin(void)
{
    process_count = 0;
}

struct process *nodes_launch(const struct launch *launch)
{
    require(process_count < MOST_PROCESSES, "jobs are launched without end");
    process_count += process_count < MOST_PROCESSES;

    struct process *process = &processes[process_count - 1];
    *process = (struct process){.launch = *launch, .next_ns = within(LSCHED_SECOND)};
    return process;
}

static void end(struct process *process, int exit_code, int signal)
{
    trace("job %s ends with %d:%d", process->launch.id, exit_code, signal);
    process->stage = PROCESS_OVER;
    process->exit_code = exit_code;
    process->signal = signal;
}

/* 0 if the command may run, or else the status to exit with. */
static int claim(struct process *process)
{
    const struct launch *launch = &process->launch;
    char name[48], self[48];

    if (!world.site.has_state_folder)
        return launch->restarts <= launch->max_requeues ? 0 : EXIT_NO_REQUEUES_LEFT;
    snprintf(self, sizeof self, "%s:%u", launch->id, launch->restarts);
    for (; process->run <= launch->max_requeues; process->run++) {
        snprintf(name, sizeof name, "%s.%u", launch->tag, process->run);
        if (folder_link(name, self))
            return 0;

        const char *owner = folder_read(name);
        if (owner == NULL || strncmp(owner, self, strlen(launch->id) + 1) != 0 ||
            strcmp(owner, self) == 0) {
            world.rare[RARE_COPY_STOOD_BACK]++;
            return EXIT_DUPLICATE;
        }
    }
    return EXIT_NO_REQUEUES_LEFT;
}

static void begin(struct process *process)
{
    struct work *work = process->launch.work;

    if (work != NULL && fault_one_in(12)) { /* slurmd has taken the script for a leftover. */
        world.rare[RARE_FAILED_LAUNCH]++;
        work->mishaps |= MISHAP_SCRIPT_MISSING;
        work->missing_scripts++;
        end(process, 2, 0);
        return;
    }

    int status = work != NULL ? claim(process) : 0;
    if (status != 0) {
        end(process, status, 0);
        return;
    }
    process->stage = PROCESS_RUNNING;
    process->begun_ns = world.now_ns;
    process->next_ns = work != NULL ? world.now_ns + work->duration_ns : within(LSCHED_MINUTE);
    if (work == NULL)
        return;
    work_starts(work);
    if (world.site.has_state_folder)
        folder_announce(process->launch.tag, process->run, false);
}

static void record(const struct process *process, const char *how, int number)
{
    char name[48], content[48];

    snprintf(name, sizeof name, "%s.%u.end", process->launch.tag, process->run);
    snprintf(content, sizeof content, "%s:%d:%d:0:0:0:%s", how, number,
             (int)((world.now_ns - process->begun_ns) / LSCHED_SECOND),
             strcmp(how, "exit") == 0 && !one_in(4) ? "calm" : "");
    if (!world.site.has_state_folder)
        return;
    folder_link(name, content);
    folder_announce(process->launch.tag, process->run, true);
}

static void finish(struct process *process)
{
    struct work *work = process->launch.work;

    if (work != NULL) {
        work->is_running = false;
        work->has_finished = true;
        record(process, "exit", work->status);
    }
    end(process, work != NULL ? work->status : (int)below(2), 0);
}

void nodes_stop(struct process *process, int signal)
{
    struct work *work = process->launch.work;

    if (process->stage == PROCESS_OVER)
        return;
    if (work != NULL)
        work->mishaps |= MISHAP_STOPPED;
    if (work != NULL && process->stage == PROCESS_RUNNING) {
        work->is_running = false;
        if (signal == 15)
            record(process, "stopped-signal", signal);
    }
    end(process, 0, signal);
}

void nodes_tick(void)
{
    for (struct process *each = processes; each < processes + process_count; each++) {
        if (each->stage == PROCESS_LAUNCHING && each->next_ns <= world.now_ns)
            begin(each);
        if (each->stage == PROCESS_RUNNING && each->next_ns <= world.now_ns)
            finish(each);
    }
}
