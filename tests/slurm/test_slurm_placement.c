/* The options and the partition that a job gets, on a made-up site with more kinds of partition and
 * QOS than the test cluster has. */
#include "slurm/stand_ins.h"

#include <stdio.h>
#include <stdlib.h>

#define ONE_GPU .resources.milligpus = LSCHED_GPU

static void make_site(void)
{
    make_stand_ins();
    add_accounting();
    write_file("partitions",
               "PartitionName=private AllowGroups=few MaxTime=UNLIMITED State=UP\n"
               "PartitionName=theirs AllowAccounts=other MaxTime=UNLIMITED State=UP\n"
               "PartitionName=a100 AllowQos=gpu QoS=N/A MaxTime=1-00:00:00 State=UP\n"
               "PartitionName=t4 DenyQos=cpu,small QoS=capped MaxTime=04:00:00 State=UP\n"
               "PartitionName=week AllowQos=ALL MaxTime=7-00:00:00 MaxNodes=1 State=UP\n"
               "PartitionName=day AllowQos=ALL MaxTime=1-00:00:00 State=UP\n"
               "PartitionName=quick AllowGroups=ALL Default=YES MaxTime=00:30:00 State=UP\n");
    write_file("nodes", "Welcome!\r\n"
                        "n1|private|64|900000|0|(null)\n"
                        "n1|theirs|64|900000|0|(null)\n"
                        "n2|quick|8|16000|0|(null)\n"
                        "n2|day|8|16000|0|(null)\n"
                        "n2|week|8|16000|0|(null)\r\n"
                        "n3|day|8|16000|0|(null)\n"
                        "n3|week|8|16000|0|(null)\n"
                        "g1|a100|32|64000|5000|gpu:a100:4(S:0,1),ssd:1\n"
                        "g2|t4|32|64000|0|gpu:t4:8\n");
    write_file("qoses", "normal|||||\ncpu|||||\ngpu|||gres/gpu:a100=2||\n"
                        "small|DenyOnLimit|01:00:00|mem=4G,node=1||\n"
                        "capped|||gres/gpu=4||\n"
                        "vip|OverPartQOS,PartitionTimeLimit||gres/gpu=6||\n");
    write_file("associations", "elsewhere|lab|lab|far|far\n"
                               "here|lab|lab|cpu,gpu,normal,small,vip|normal\n"
                               "here|lab|guest|small|small\n");
}

static void discover(lsched_slurm_options options)
{
    start_on_stand_ins(options);
    assert_ok(lsched_slurm_discover(host.backend, PATIENCE_NS, NULL));
}

static lsched_status line_of(lsched_job_spec spec, const char **line)
{
    spec.size = sizeof spec;
    spec.argv = SHELL_ARGV("true");
    return lsched_slurm_command_line(host.backend, &spec, line);
}

static const char *line_for(lsched_job_spec spec)
{
    static const char *line;

    if (line_of(spec, &line) != LSCHED_OK)
        fail_msg("%s", lsched_backend_last_error(host.backend));
    return line;
}

static void assert_refused(lsched_job_spec spec, lsched_status status, const char *cause)
{
    const char *line;

    assert_status(line_of(spec, &line), status);
    assert_contains(lsched_backend_last_error(host.backend), cause);
}

static void assert_qos(lsched_job_spec spec, const char *expected)
{
    char qos[32] = "";
    const char *option = strstr(line_for(spec), "--qos=");

    if (option != NULL) {
        sscanf(option, "--qos=%31s", qos);
        assert_null(strstr(option + 1, "--qos="));
    }
    assert_string_equal(qos, expected);
}

static void the_jobs_own_qos_comes_first_then_the_gpu_one_then_the_general(void **state)
{
    (void)state;
    start_backend((lsched_slurm_options){.sbatch_options = "-qgeneral", .gpu_qos = "gpu"});
    assert_qos((lsched_job_spec){0}, "general");
    assert_qos((lsched_job_spec){.sbatch_options = "--gres=ssd:1"}, "general");
    assert_qos((lsched_job_spec){ONE_GPU, .sbatch_options = "--gpus=0"}, "general");
    assert_qos((lsched_job_spec){ONE_GPU}, "gpu");
    assert_qos((lsched_job_spec){.sbatch_options = "--gres=shard:1"}, "gpu");
    assert_qos((lsched_job_spec){.sbatch_options = "--tres-per-task=gres/gpu=1"}, "gpu");
    assert_qos((lsched_job_spec){.sbatch_options = "--gpus-per-task=1 -n2"}, "gpu");
    assert_qos((lsched_job_spec){ONE_GPU, .qos = "own"}, "own");
    assert_qos((lsched_job_spec){ONE_GPU, .qos = "own", .sbatch_options = "-q said"}, "said");

    start_backend((lsched_slurm_options){.gpu_sbatch_options = "--qos gpu"});
    assert_qos((lsched_job_spec){0}, "");
    assert_qos((lsched_job_spec){ONE_GPU}, "gpu");

    start_backend((lsched_slurm_options){.qos = "general"});
    assert_qos((lsched_job_spec){ONE_GPU}, "general");
}

#define START "sbatch --parsable --job-name=libsched --output=/dev/null "

static void resources_are_spread_over_the_tasks_and_nodes_that_options_name(void **state)
{
    lsched_job_spec spec = {
        .resources = {.millicores = 4000, .memory_bytes = 8 * LSCHED_GIB, .milligpus = 2000},
        .max_requeues = 1};

    (void)state;
    start_backend((lsched_slurm_options){0});
    spec.sbatch_options = "-n1";
    assert_string_equal(line_for(spec),
                        START "--cpus-per-task=4 --mem=8192M --gres=gpu:2 --ntasks=1");
    spec.sbatch_options = "-N2";
    assert_string_equal(line_for(spec), START "--cpus-per-task=2 --mem=4096M --gpus=2 --nodes=2");
    spec.sbatch_options = "-n4";
    assert_string_equal(line_for(spec), START "--mem=8192M --gres=gpu:2 --ntasks=4");
    spec.sbatch_options = "--tres-per-task=cpu=2";
    assert_string_equal(line_for(spec), START "--mem=8192M --gres=gpu:2 --tres-per-task=cpu=2");
    spec.sbatch_options = "-c1";
    assert_string_equal(line_for(spec), START "--mem=8192M --gres=gpu:2 --cpus-per-task=1");
}

static void a_later_layer_replaces_what_sbatch_would_not_take_with_it(void **state)
{
    lsched_job_spec spec = {.resources = {.millicores = 2500,
                                          .memory_bytes = LSCHED_GIB + 1,
                                          .disk_bytes = LSCHED_GIB,
                                          .milligpus = 2000},
                            .time_limit_ns = 61 * LSCHED_SECOND,
                            .max_requeues = 1};

    (void)state;
    start_backend((lsched_slurm_options){.sbatch_options = "--mem-per-cpu=1G -C 'a|b'",
                                         .partition = "all",
                                         .gpu_partition = "gpus"});
    assert_string_equal(line_for((lsched_job_spec){0}), START
                        "--mem-per-cpu=1024M --partition=all --no-requeue --constraint='a|b'");
    assert_string_equal(line_for(spec),
                        START "--partition=gpus --cpus-per-task=3 --mem=1025M --tmp=1024M "
                              "--gres=gpu:2 --time=2 --constraint='a|b'");
    spec.sbatch_options = "--mem-per-gpu=2G --cpus-per-gpu=4 --gres=ssd:1 -t 9 -C c -J x";
    assert_string_equal(line_for(spec),
                        START "--partition=gpus --tmp=1024M --gpus=2 --mem-per-gpu=2048M "
                              "--cpus-per-gpu=4 --gres=ssd:1 --time=9 --constraint=c");
}

static void a_partition_is_chosen_from_what_the_cluster_reports(void **state)
{
    static const char *const cases[][2] = {
        {"", "--partition=quick"},
        {"-t 31", "--partition=day"},
        {"-t 2-0", "--partition=week"},
        {"-N 2", "--partition=day"},
        {"-n 12", "--partition=day"},
        {"-n 99 -N 1 --overcommit", "--partition=quick"},
        {"-p t4 -G 1 --exclusive=user", "--partition=t4"},
        {"-c 16", "--partition=t4"},
        {"-c 64 -A other", "--partition=theirs"},
        {"-G 1", "--partition=t4"},
        {"-G 1 -q gpu", "--partition=a100"},
        {"-G 1 -q gpu -t 10", "--partition=t4"},
        {"-G a100:1 -q gpu -t 10", "--partition=a100"},
        {"--tmp=1G -q gpu", "--partition=a100"},
        {"--gres=gpu:6 -q vip -t 1-0", "--partition=t4"},
        {"-p quick,day -t 60", "--partition=quick,day"},
    };
    lsched_slurm_cluster cluster = {.size = sizeof cluster};

    (void)state;
    make_site();
    discover((lsched_slurm_options){0});
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(line_for((lsched_job_spec){.sbatch_options = cases[i][0]}), cases[i][1]);
    assert_null(strstr(line_for((lsched_job_spec){.sbatch_options = "--reservation=r"}), "--part"));

    assert_ok(lsched_slurm_discover(host.backend, 0, &cluster));
    assert_true(cluster.version_major == 24 && cluster.version_minor == 5);
    assert_int_equal(cluster.max_array_size, 300);
    assert_int_equal(cluster.nodes, 5);
    assert_int_equal(cluster.total.milligpus, 12 * LSCHED_GPU);
}

static void what_the_cluster_rules_out_is_refused_with_the_cause(void **state)
{
    static const struct {
        const char *options;
        lsched_status status;
        const char *cause;
    } cases[] = {
        {"-q far", LSCHED_E_UNKNOWN_QOS, "account lab may use cpu,gpu,normal,small,vip"},
        {"-A guest -q cpu", LSCHED_E_UNKNOWN_QOS, "account guest may use small"},
        {"-G 1 -q cpu", LSCHED_E_UNKNOWN_QOS, "partition t4 allows any QOS but cpu,small"},
        {"-p a100 -q gpu --gres=gpu:a100:3", LSCHED_E_NEVER, "only gres/gpu:a100=2 a job"},
        {"-p t4 --gres=gpu:5", LSCHED_E_NEVER, "under QOS capped allows only gres/gpu=4"},
        {"-p t4 --gres=gpu:7 -q vip", LSCHED_E_NEVER, "under QOS vip allows only gres/gpu=6"},
        {"-p day -A guest --mem=5G", LSCHED_E_NEVER, "only mem=4G a job"},
        {"-p day -q small -N 2", LSCHED_E_NEVER, "only node=1 a job"},
        {"-p week -N 2", LSCHED_E_NEVER, "allows only 1 nodes"},
        {"-p week -n 9", LSCHED_E_NEVER, "allows only 1 nodes"},
        {"-p day -q small -n 9", LSCHED_E_NEVER, "only node=1 a job"},
        {"-p day -n 17", LSCHED_E_NEVER, "too few suitable nodes"},
        {"-p day -c 9", LSCHED_E_NEVER, "no node with the cores"},
        {"-p day --mem=20G", LSCHED_E_NEVER, "no node with the memory"},
        {"-p day --tmp=1", LSCHED_E_NEVER, "no node with the --tmp disk"},
        {"--gres=gpu:0.5", LSCHED_E_NEVER, "a part of a GPU"},
        {"-d afterok:1", LSCHED_E_INVALID, "--dependency is not allowed"},
        {"--arr=1-3", LSCHED_E_INVALID, "--array is not allowed"},
        {"-H -- true", LSCHED_E_INVALID, "cannot be followed"},
    };

    (void)state;
    make_site();
    discover((lsched_slurm_options){0});
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused((lsched_job_spec){.sbatch_options = cases[i].options}, cases[i].status,
                       cases[i].cause);
    assert_refused((lsched_job_spec){.key = "k"}, LSCHED_E_INVALID, "a backend with a name");
}

static void jobs_are_checked_less_while_accounting_is_down(void **state)
{
    (void)state;
    make_site();
    stand_in("sacctmgr", "echo 'sacctmgr: error: Connection refused' >&2; exit 1");
    start_on_stand_ins((lsched_slurm_options){0});
    submit_with(0, "true", "-q far");
    run_until(waits_for(0, "Priority"));
    assert_string_equal(host.notices, "sacctmgr: error: Connection refused\n");
    assert_contains(line_for((lsched_job_spec){.sbatch_options = "-p a100"}), "=a100");
    assert_refused((lsched_job_spec){.sbatch_options = "-p a100 -q cpu"}, LSCHED_E_UNKNOWN_QOS,
                   "allows QOS gpu, not cpu");
}

static void what_the_reports_leave_open_is_left_to_slurm(void **state)
{
    static const char *const valid[] = {"-q half -c 60",           "-p own",
                                        "-p viz --gres=gpu:k80:1", "-p cloud -c 200",
                                        "-p huge -c 1536",         "--gres=none"};
    lsched_slurm_cluster cluster = {.size = sizeof cluster};

    (void)state;
    make_site();
    write_file("partitions", "PartitionName=open Default=YES AllowGroups=us State=UP\n"
                             "PartitionName=own AllowQos=special State=UP\n"
                             "PartitionName=viz State=UP\nPartitionName=huge State=UP\n"
                             "PartitionName=cloud State=UP TotalNodes=9\n");
    write_file("nodes", "n|open|256|1000|0|\nn|own|256|1000|0|\nn|cloud|256|1000|0|\n"
                        "v|viz|4|1000|0|gpu:k80:no_consume:1,shard:4\nb|huge|1536|1000|0|\n");
    write_file("qoses", "normal|||||\nhalf|Relative|||cpu=50|\nspecial|||||\npa||||||cpu=2\n");
    write_file("associations", "here|lab|lab|special|special|own\n"
                               "here|lab|lab|normal,half,pa|normal|\n");
    discover((lsched_slurm_options){0});
    for (size_t i = 0; i < COUNT(valid); i++)
        line_for((lsched_job_spec){.sbatch_options = valid[i]});
    assert_contains(line_for((lsched_job_spec){0}), "--partition=open");
    assert_contains(line_for((lsched_job_spec){.sbatch_options = "--gres=shard:1"}), "=viz");
    assert_refused((lsched_job_spec){.sbatch_options = "-p open -q pa -c 4"}, LSCHED_E_NEVER,
                   "only cpu=2 an account");

    stand_in("sinfo", "echo 'slurm_load_node: Access/permission denied' >&2; exit 1");
    discover((lsched_slurm_options){0});
    line_for((lsched_job_spec){.sbatch_options = "-p viz -c 99 -G 8"});
    assert_ok(lsched_slurm_discover(host.backend, 0, &cluster));
    assert_true(cluster.nodes == 0 && cluster.total.milligpus > 1000 * LSCHED_GPU);
}

static void plugins_or_the_switch_leave_everything_to_slurm(void **state)
{
    static const char *const cases[][2] = {{"JobSubmitPlugins = lua", ""},
                                           {"CliFilterPlugins = cli_filter/lua", ""},
                                           {"JobSubmitPlugins = (null)", "--partition=quick"},
                                           {"JobSubmitPlugins = throttle", "--partition=quick"}};

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        make_site();
        shell("echo '%s' >>config", cases[i][0]);
        discover((lsched_slurm_options){0});

        const char *chosen = strstr(line_for((lsched_job_spec){.max_requeues = 1}), "--part");
        assert_string_equal(chosen != NULL ? chosen : "", cases[i][1]);
    }
    discover((lsched_slurm_options){.flags = LSCHED_SLURM_NO_PLACEMENT});
    assert_string_equal(line_for((lsched_job_spec){.qos = "far", .max_requeues = 1}),
                        START "--qos=far");
}

static void sbatchs_variables_are_the_weakest_defaults_or_are_named(void **state)
{
    static const char *const settings[][2] = {
        {"SBATCH_ACCOUNT", "a b"}, {"SBATCH_TIMELIMIT", "1:00:00"},
        {"SBATCH_QOS", "env"},     {"SBATCH_MEM_PER_NODE", "1G"},
        {"SBATCH_WAIT", "1"},      {"SBATCH_TIME", "unread"}};
    lsched_slurm_options options = {
        .size = sizeof options, .flags = LSCHED_SLURM_SBATCH_VARIABLES, .qos = "general"};
    lsched_job_update update = {.size = sizeof update};
    lsched_backend *unmade;
    lsched_error error;

    (void)state;
    for (size_t i = 0; i < COUNT(settings); i++)
        setenv(settings[i][0], settings[i][1], 1);
    start_backend(options);
    assert_string_equal(
        line_for((lsched_job_spec){.sbatch_options = "--mem-per-cpu=9", .max_requeues = 1}),
        START "--account='a b' --time=60 --qos=general --mem-per-cpu=9M");
    assert_ok(lsched_backend_next_update(host.backend, &update));
    assert_contains(update.message, "heed it: SBATCH_WAIT");

    start_backend((lsched_slurm_options){0});
    assert_null(strstr(line_for((lsched_job_spec){0}), "account"));
    assert_ok(lsched_backend_next_update(host.backend, &update));
    assert_contains(update.message, "SBATCH_ACCOUNT, SBATCH_TIMELIMIT, SBATCH_QOS");

    setenv("SBATCH_TIMELIMIT", "soon", 1);
    assert_status(lsched_slurm_create(&options, &unmade, &error), LSCHED_E_INVALID);
    assert_contains(error.message, "SBATCH_TIMELIMIT=soon");
    for (size_t i = 0; i < COUNT(settings); i++)
        unsetenv(settings[i][0]);
}

static void the_choice_of_another_cluster_is_refused(void **state)
{
    (void)state;
    make_site();
    setenv("SLURM_CLUSTERS", "here", 1);
    discover((lsched_slurm_options){0});
    setenv("SLURM_CLUSTERS", "there", 1);
    start_on_stand_ins((lsched_slurm_options){0});
    unsetenv("SLURM_CLUSTERS");
    submit_with(0, "true", NULL);
    run_until_all_end();
    assert_outcome(0, LSCHED_OUTCOME_NOT_STARTED, -1, 0);
    assert_contains(host.jobs[0].last.message, "SLURM_CLUSTERS=there is set");
    assert_int_equal(stats().submissions, 0);
}

static void one_partitions_reason_does_not_condemn_a_job_that_has_several(void **state)
{
    (void)state;
    make_stand_ins();
    show_jobs_as("PENDING|0:0|0:00|50000|0|0|@|PartitionTimeLimit");
    start_on_stand_ins((lsched_slurm_options){0});
    submit_with(0, "true", "-p long,short");
    submit_with(1, "true", "-p short");
    run_until(waits_for(0, "PartitionTimeLimit") && waits_for(1, "PartitionTimeLimit"));
    assert_int_equal(host.jobs[0].last.wait, LSCHED_WAIT_TURN);
    assert_int_equal(host.jobs[1].last.wait, LSCHED_WAIT_NEVER);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        slurm_test(the_jobs_own_qos_comes_first_then_the_gpu_one_then_the_general),
        slurm_test(resources_are_spread_over_the_tasks_and_nodes_that_options_name),
        slurm_test(a_later_layer_replaces_what_sbatch_would_not_take_with_it),
        slurm_test(a_partition_is_chosen_from_what_the_cluster_reports),
        slurm_test(what_the_cluster_rules_out_is_refused_with_the_cause),
        slurm_test(jobs_are_checked_less_while_accounting_is_down),
        slurm_test(what_the_reports_leave_open_is_left_to_slurm),
        slurm_test(plugins_or_the_switch_leave_everything_to_slurm),
        slurm_test(sbatchs_variables_are_the_weakest_defaults_or_are_named),
        slurm_test(the_choice_of_another_cluster_is_refused),
        slurm_test(one_partitions_reason_does_not_condemn_a_job_that_has_several),
    };

    (void)argc;
    return run_tests_named_by(argv, tests);
}
