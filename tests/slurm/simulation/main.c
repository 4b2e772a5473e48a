/* Runs the Slurm adapter through the histories of a range of seeds; see world.h. */
#include "slurm/simulation/controller.h"
#include "slurm/simulation/folder.h"
#include "slurm/simulation/host.h"
#include "slurm/simulation/network.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define STORM_NS (5 * LSCHED_MINUTE)
#define LONGEST_CALM_NS (4 * LSCHED_HOUR)

static const char usage[] =
    "usage: simulate_slurm FIRST_SEED LAST_SEED   names the seeds that fail\n"
    "       simulate_slurm SEED                   prints its history\n"
    "A range also fails if one of the counted events never happened in it.\n";

static const char *const rarity_names[RARITY_COUNT] = {
    [RARE_TIME_OUT] = "commands timed out",
    [RARE_LATE_COPY] = "submissions arrived late",
    [RARE_COPY_STOOD_BACK] = "copies stood back",
    [RARE_FORGOTTEN_JOB] = "submissions were forgotten",
    [RARE_REUSED_ID] = "ids were given out again",
    [RARE_MISSED_END] = "ends were missed by the controller",
    [RARE_REQUEUE] = "requeues",
    [RARE_FAILED_LAUNCH] = "scripts were missing",
    [RARE_SUBMIT_LIMIT] = "refusals at a submit limit",
    [RARE_HIDDEN_LINK] = "links were not yet shown",
    [RARE_HOST_RESTART] = "restarts of the host",
    [RARE_NO_MEMORY] = "steps lacked memory",
    [RARE_TRUE_RESULT] = "works were reported with their own status",
    [RARE_EXCUSED_RESULT] = "works were reported with a mishap",
};

static bool may_still_run(void)
{
    for (size_t i = 0; i < controller.queue.count; i++) {
        if (is_live(&controller.queue.copies[i]))
            return true;
    }
    return controller.health != CONTROLLER_UP || !network_is_idle();
}

static bool run_history(uint64_t seed, FILE *file)
{
    world_begin(seed, file);
    works_begin();
    folder_begin();
    nodes_begin();
    controller_begin();
    host_begin();

    int64_t calm_ns = world.now_ns + STORM_NS;
    while (world.now_ns < calm_ns + LONGEST_CALM_NS &&
           (world.is_stormy || !host_is_done() || may_still_run())) {
        world.now_ns += TICK_NS;
        world.is_stormy = world.now_ns < calm_ns;
        nodes_tick();
        controller_tick();
        network_tick();
        host_tick();
    }
    host_end();
    network_end();
    return world.failure[0] == '\0';
}

static bool run_range(uint64_t first, uint64_t last)
{
    uint64_t failed = 0;
    bool has_met_all = true;

    for (uint64_t seed = first; seed <= last; seed++) {
        fprintf(stderr, "seed %" PRIu64 "\r", seed); /* Still there after a crash. */
        if (!run_history(seed, NULL)) {
            printf("seed %" PRIu64 " fails: %s\n", seed, world.failure);
            failed++;
        }
    }
    for (int i = 0; i < RARITY_COUNT; i++) {
        printf("%12" PRIu64 " %s\n", world.rare[i], rarity_names[i]);
        has_met_all &= world.rare[i] > 0;
    }
    printf("%12" PRIu64 " of %" PRIu64 " seeds failed\n", failed, last - first + 1);
    return failed == 0 && has_met_all;
}

static bool is_seed(const char *text)
{
    return *text != '\0' && strlen(text) < 19 && text[strspn(text, "0123456789")] == '\0';
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3 || !is_seed(argv[1]) || !is_seed(argv[argc - 1])) {
        fputs(usage, stderr);
        return 2;
    }

    uint64_t first = strtoull(argv[1], NULL, 10);
    return argc == 2 ? !run_history(first, stdout) : !run_range(first, strtoull(argv[2], NULL, 10));
}
