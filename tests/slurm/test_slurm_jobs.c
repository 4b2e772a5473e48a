/* Jobs on a real cluster with accounting: where they go, what they get and how they end. */
#include "slurm/host.h"

#include <stdio.h>
#include <stdlib.h>

#define AWKWARD "a 'b' \"c\", $HOME `id` %j \\ \r\n#SBATCH --hold\n#PBS -l nodes=9\n9|COMPLETED|é"

/* Accounting lags, and may learn of a job's end before its start, so this waits for both. */
static const char *accounted(uint64_t id, const char *fields)
{
    const char *native_id = host.jobs[id].last.native_id;
    char condition[256];

    snprintf(condition, sizeof condition,
             "sacct -XnP -j %s -o JobName,State | grep -q libsched.COMPLETED", native_id);
    await_shell(condition);
    return shell("sacct -XnP -j %s -o %s", native_id, fields);
}

static void cpu_and_gpu_jobs_get_their_own_qos_and_partition(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.sbatch_options = "-q cpu-qos", .gpu_qos = "gpu-qos"});
    submit(0, "true",
           (lsched_job_spec){.resources = {.millicores = 1500, .memory_bytes = 1 << 30}});
    submit(1, "[ \"$CUDA_VISIBLE_DEVICES\" ]", (lsched_job_spec){.resources.milligpus = 2000});
    submit_with(2, "true",
                "--time=1:00:00 --ntasks=1 --gres=gpu:1 --cpus-per-task=2 --nodes=1 --account=lab "
                "--partition=gpu");
    submit_with(3, "true", "--gres=gres/gpu:a100:1,gres:gpu:t4:1");
    submit(4, "true", (lsched_job_spec){.time_limit_ns = LSCHED_DAY, .qos = "normal"});
    run_until_all_end();

    for (uint64_t id = 0; id < 5; id++) {
        assert_outcome(id, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
        assert_contains(host.jobs[id].kinds, "SE");
    }
    assert_string_equal(accounted(0, "QOS,Partition,ReqCPUS,ReqMem"), "cpu-qos|cpu|2|1G");
    for (uint64_t id = 1; id <= 3; id++)
        assert_string_equal(accounted(id, "QOS,Partition"), "gpu-qos|gpu");
    assert_string_equal(accounted(4, "QOS,Partition,Timelimit"), "normal|long|1-00:00:00");
}

static void jobs_that_could_never_start_are_refused_with_the_cause(void **state)
{
    static const struct {
        const char *options;
        lsched_status status;
        const char *cause;
    } cases[] = {
        {"-q nope", LSCHED_E_UNKNOWN_QOS, "may use cpu-qos,gpu-qos,normal,tiny"},
        {"--gres=gpu", LSCHED_E_UNKNOWN_QOS, "partition gpu allows QOS gpu-qos, not normal"},
        {"-q gpu-qos --gres=gpu:3", LSCHED_E_NEVER, "only gres/gpu=2 a user"},
        {"-q gpu-qos --gres=gpu:h100:1", LSCHED_E_NEVER, "no node with the GPUs"},
        {"-q cpu-qos -c 9", LSCHED_E_NEVER, "only cpu=8 in all"},
        {"-q cpu-qos --exclusive", LSCHED_E_NEVER, "only cpu=8 in all"},
        {"-q gpu-qos -G 1 --exclusive", LSCHED_E_NEVER, "only gres/gpu=2 a user"},
        {"-q tiny -t 6", LSCHED_E_NEVER, "only 0:05:00 a job"},
        {"-p cpu -t 11", LSCHED_E_NEVER, "only 0:10:00 a job"},
        {"-p cpu -N 3", LSCHED_E_NEVER, "too few suitable nodes"},
        {"-p nope", LSCHED_E_NEVER, "the cluster has cpu,long,gpu"},
    };
    lsched_slurm_cluster cluster = {.size = sizeof cluster};

    (void)state;
    start_backend((lsched_slurm_options){0});
    submit_with(0, "true", "-q nope");
    submit_with(1, "true", "--constraint=nope");
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
    assert_contains(host.jobs[0].last.message, cases[0].cause);
    assert_outcome(1, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
    assert_contains(host.jobs[1].last.message, "Invalid feature specification");

    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_status(try_submit(2, "true", (lsched_job_spec){.sbatch_options = cases[i].options}),
                      cases[i].status);
        assert_contains(lsched_backend_last_error(host.backend), cases[i].cause);
    }
    assert_ok(lsched_slurm_discover(host.backend, 0, &cluster));
    assert_int_equal(cluster.nodes, 3);
    assert_int_equal(cluster.total.millicores, 48000);
    assert_int_equal(cluster.total.milligpus, 4000);
    assert_int_equal(stats().submissions, 1);
}

static void submit_endings(void)
{
    submit_with(0, "exit 3", NULL);
    submit_with(1, "exit 137", NULL);
    submit_with(2, "kill -9 $$", NULL);
    submit(3, "echo ran >ran", (lsched_job_spec){.directory = "missing"});
    submit(4, "echo ran >ran", (lsched_job_spec){.stdout_path = "missing/out"});
}

static void assert_endings(void)
{
    assert_outcome(0, LSCHED_OUTCOME_FAILED, 3, 0);
    assert_outcome(1, LSCHED_OUTCOME_FAILED, 137, 0);
    assert_outcome(2, LSCHED_OUTCOME_KILLED, -1, 9);
    assert_outcome(3, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
    assert_contains(host.jobs[3].last.message, "directory");
    assert_outcome(4, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
    assert_contains(host.jobs[4].last.message, "output");
    shell("[ ! -e ran ]");
}

static void endings_are_told_apart_in_a_hostile_environment(void **state)
{
    static const char *const hostile[][2] = {
        {"SQUEUE_STATES", "PD"},       {"SBATCH_QOS", "tiny"}, {"SCANCEL_STATE", "SUSPENDED"},
        {"SLURM_MEM_PER_CPU", "7777"}, {"SBATCH_WAIT", "1"},   {"CUDA_VISIBLE_DEVICES", "0"},
        {"SHELLOPTS", "errexit"},      {"LC_ALL", "xx_XX"},    {"KEPT", "yes"}};

    (void)state;
    for (size_t i = 0; i < COUNT(hostile); i++)
        setenv(hostile[i][0], hostile[i][1], 1);
    start_backend((lsched_slurm_options){.state_directory = "state"});
    for (size_t i = 0; i < COUNT(hostile); i++)
        unsetenv(hostile[i][0]);

    submit_endings();
    submit_with(5, "trap 'echo done >cleaned; exit 0' TERM; " RUN_UNTIL_GO, NULL);
    submit_with(6, "true", "--hold");
    submit_with(7, "true", "--hold");
    submit_with(8, "echo $SLURM_JOB_QOS $KEPT $SLURM_MEM_PER_CPU $CUDA_VISIBLE_DEVICES >seen",
                "--mem=9");
    submit_with(9, "true", "--output=/missing/out");
    run_until(has_started(5) && waits_for(6, "JobHeldUser") &&
              *shell("cat runs 2>/dev/null; true"));
    assert_ok(lsched_backend_cancel(host.backend, 5));
    assert_ok(lsched_backend_cancel(host.backend, 6));
    run_until(has_ended(5) && has_ended(6));
    assert_int_equal(host.jobs[7].last.wait, LSCHED_WAIT_HELD); /* Its neighbour in the array. */
    assert_ok(lsched_backend_cancel_all(host.backend));
    run_until_all_end();

    assert_endings();
    assert_int_equal(host.jobs[5].last.outcome, LSCHED_OUTCOME_CANCELLED);
    assert_string_equal(shell("cat cleaned"), "done");
    assert_outcome(6, LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_string_equal(host.jobs[6].kinds, "PE");
    assert_outcome(7, LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_string_equal(shell("cat seen"), "normal yes");
    assert_outcome(9, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
}

static void text_reaches_the_job_exactly(void **state)
{
    static const char *const argv[] = {"./a=b", AWKWARD, "", NULL};
    static const char *const environment[] = {"VALUE=" AWKWARD, "PATH=/nowhere", NULL};
    char expected[1024];

    (void)state;
    setenv("D", AWKWARD, 1);
    shell(
        "mkdir \"$D\" && cd \"$D\" && echo '#!/bin/sh' >a=b && chmod +x a=b && echo old >\"$D\" && "
        "echo 'printf [%%s] \"$@\" \"$VALUE\" \"$SLURM_JOB_NAME\"; echo error >&2' >>a=b");
    start_backend((lsched_slurm_options){.state_directory = AWKWARD "/" AWKWARD ".state"});
    for (uint64_t id = 0; id < 2; id++)
        submit(id, NULL,
               (lsched_job_spec){.flags = id == 0 ? LSCHED_JOB_APPEND : 0,
                                 .argv = argv,
                                 .environment = environment,
                                 .directory = id == 0 ? AWKWARD : NULL,
                                 .stdout_path = id == 0 ? AWKWARD : "../out",
                                 .stderr_path = id == 0 ? AWKWARD : "../err",
                                 .sbatch_options = id == 0 ? "-J 'x|y\n%j'" : "-J z -D link"});
    shell("ln -s \"$D\" link");
    run_until_all_end();

    snprintf(expected, sizeof expected, "old\n[%s][][%s][x|y\n%%j]error", AWKWARD, AWKWARD);
    assert_string_equal(shell("cat \"$D/$D\""), expected);
    assert_string_equal(shell("cat out"), "[" AWKWARD "][][" AWKWARD "][z]");
    assert_string_equal(shell("cat err"), "error");
    assert_int_equal(stats().skipped_lines, 0);
}

static void files_named_by_options_are_found_from_the_jobs_directory(void **state)
{
    (void)state;
    shell("mkdir -p 100%%j/sub && echo text >100%%j/sub/in");
    start_backend((lsched_slurm_options){0});
    submit(0, "cat; echo complaint >&2",
           (lsched_job_spec){.directory = "100%j", .sbatch_options = "-D sub -i in -o %x -e err"});
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_string_equal(shell("cd 100%%j/sub && cat libsched err"), "text\ncomplaint");
}

static void a_jobs_environment_is_not_shown_to_other_users(void **state)
{
    static const char *const environment[] = {"SECRET=hidden-value", NULL};

    (void)state;
    start_backend((lsched_slurm_options){0});
    submit(0, "cat /proc/$PPID/cmdline >parent; echo $SECRET >secret",
           (lsched_job_spec){.environment = environment});
    run_until_all_end();
    assert_string_equal(shell("cat secret"), "hidden-value");
    shell("grep -q bash parent && ! grep -q hidden-value parent");
}

static void a_command_that_cannot_be_run_fails_as_in_a_shell(void **state)
{
    static char too_long[LSCHED_MAX_JOB_BYTES / 4]; /* For one argument, on Linux. */
    static const char *const missing[] = {"./no-such-program", NULL};

    (void)state;
    memset(too_long, ' ', sizeof too_long - 1);
    start_backend((lsched_slurm_options){0});
    submit(0, NULL, (lsched_job_spec){.argv = missing, .stderr_path = "missing"});
    submit(1, too_long, (lsched_job_spec){.stderr_path = "long"});
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_FAILED, 127, 0);
    assert_contains(shell("cat missing"), "no-such-program");
    assert_outcome(1, LSCHED_OUTCOME_FAILED, 126, 0);
    assert_contains(shell("cat long"), "too long");
}

static void ten_jobs_get_through_a_qos_that_takes_two(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.qos = "tiny"});
    for (uint64_t id = 0; id < 10; id++)
        submit_with(id, "echo run >>runs", NULL);
    run_until_all_end();
    for (uint64_t id = 0; id < 10; id++)
        assert_outcome(id, LSCHED_OUTCOME_SUCCEEDED, 0, 0);
    assert_string_equal(shell("wc -l <runs"), "10");
}

static void accounting_answers_for_jobs_that_the_controller_has_forgotten(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){
        .name = "forgotten", .state_directory = "state", .sbatch_options = "--hold"});
    submit_endings();
    submit_with(5, RUN_UNTIL_GO, "-c 2");
    run_until(waits_for(0, "JobHeldUser") && waits_for(5, "JobHeldUser"));

    /* The host takes no step until the jobs have run and left the queue. */
    shell("scontrol release Name=forgotten");
    await_shell("[ -e runs ]");
    shell("scancel %s", host.jobs[5].last.native_id);
    await_shell("[ -z \"$(squeue -h -t all -n forgotten)\" ]");
    run_until_all_end();

    assert_endings();
    assert_int_equal(host.jobs[5].last.outcome, LSCHED_OUTCOME_CANCELLED); /* Only sacct knows. */
    assert_string_equal(host.jobs[5].kinds, "PSE");
    assert_int_equal(stats().lookups, 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        slurm_test(cpu_and_gpu_jobs_get_their_own_qos_and_partition),
        slurm_test(jobs_that_could_never_start_are_refused_with_the_cause),
        slurm_test(endings_are_told_apart_in_a_hostile_environment),
        slurm_test(text_reaches_the_job_exactly),
        slurm_test(files_named_by_options_are_found_from_the_jobs_directory),
        slurm_test(a_jobs_environment_is_not_shown_to_other_users),
        slurm_test(a_command_that_cannot_be_run_fails_as_in_a_shell),
        slurm_test(ten_jobs_get_through_a_qos_that_takes_two),
        slurm_test(accounting_answers_for_jobs_that_the_controller_has_forgotten),
    };

    (void)argc;
    return run_tests_named_by(argv, tests);
}
