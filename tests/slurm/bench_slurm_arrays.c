/* How much sooner 1,000 like jobs are queued than by a loop of sbatch. Run it under with-cluster.
 * The jobs are held, so that running them does not compete for the machine. */
#include "slurm/host.h"

#include <stdio.h>
#include <stdlib.h>

#define JOBS 1000

static double seconds_since(int64_t start_ns)
{
    return (double)(clock_ns() - start_ns) / LSCHED_SECOND;
}

static void check_and_empty_the_queue(void)
{
    assert_int_equal(strtol(shell("squeue -h -r | wc -l"), NULL, 10), JOBS);
    shell("scancel --me");
}

static double time_command(const char *title, const char *command)
{
    int64_t start_ns = clock_ns();

    shell("jobs=%d; %s >/dev/null", JOBS, command);

    double seconds = seconds_since(start_ns);
    printf("%-26s %6.3f s\n", title, seconds);
    check_and_empty_the_queue();
    return seconds;
}

static bool all_are_queued(void)
{
    for (size_t id = 0; id < JOBS; id++) {
        if (host.jobs[id].last.native_id[0] == '\0')
            return false;
    }
    return true;
}

static void time_backend(const char *title, lsched_slurm_options options, double array_seconds)
{
    char command[32];

    options.sbatch_options = "--hold";
    options.poll_interval_ns = 10 * LSCHED_SECOND;
    start_backend(options);

    int64_t start_ns = clock_ns();
    assert_ok(lsched_slurm_discover(host.backend, LSCHED_MINUTE, NULL));
    double discovery = seconds_since(start_ns);

    start_ns = clock_ns();
    for (uint64_t id = 0; id < JOBS; id++) {
        snprintf(command, sizeof command, "echo %d", (int)id);
        submit(id, command, (lsched_job_spec){.key = options.name != NULL ? command : NULL});
    }
    run_until(all_are_queued());

    double seconds = seconds_since(start_ns);
    printf("%-26s %6.3f s, %2d sbatch, %4.1f times the array; and %.3f s of discovery\n", title,
           seconds, (int)stats().submissions, seconds / array_seconds, discovery);
    check_and_empty_the_queue();
}

static void benchmark(void **state)
{
    (void)state;
    time_command("a loop of sbatch",
                 "for i in $(seq $jobs); do sbatch -H -o /dev/null --wrap=\"echo $i\"; done");

    double array_seconds =
        time_command("one sbatch --array", "sbatch -H -o /dev/null --array=1-$jobs --wrap=echo");
    time_backend("libsched", (lsched_slurm_options){0}, array_seconds);
    time_backend("with keys and state folder",
                 (lsched_slurm_options){.name = "bench", .state_directory = "state"},
                 array_seconds);
}

int main(void)
{
    const struct CMUnitTest steps[] = {slurm_test(benchmark)};

    if (getenv("LSCHED_CLUSTER") == NULL) { /* It cancels all of the user's jobs. */
        fputs("usage: tests/slurm/with-cluster bench_slurm_arrays\n", stderr);
        return 2;
    }
    return cmocka_run_group_tests(steps, NULL, NULL);
}
