#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static char storage[LSCHED_SBATCH_STORAGE_SIZE];

static lsched_sbatch_request parse(const char *text)
{
    lsched_sbatch_request request = {.size = sizeof request};
    lsched_error error;

    if (lsched_sbatch_parse(text, &request, storage, sizeof storage, &error) != LSCHED_OK)
        fail_msg("%.100s: %s", text, error.message);
    return request;
}

static void assert_refused(const char *text, const char *cause)
{
    lsched_sbatch_request request = {.size = sizeof request, .priority = 7};
    lsched_error error;

    if (lsched_sbatch_parse(text, &request, storage, sizeof storage, &error) != LSCHED_E_INVALID)
        fail_msg("%.100s was not refused", text);
    assert_contains(error.message, cause);
    assert_int_equal(request.priority, 7);
}

static void a_native_specification_is_read(void **state)
{
    (void)state;
    lsched_sbatch_request request =
        parse("--time=1:00:00 --ntasks=1 --gres=gpu:1 --cpus-per-task=2 "
              "--nodes=1 --account=lab --partition=gpu");

    assert_int_equal(request.time_limit_ns, LSCHED_HOUR);
    assert_int_equal(request.resources.millicores, 2000);
    assert_int_equal(request.resources.milligpus, 1000);
    assert_int_equal(request.resources.stated, LSCHED_STATED_CORES | LSCHED_STATED_GPUS);
    assert_string_equal(request.account, "lab");
    assert_string_equal(request.partition, "gpu");
    assert_string_equal(request.gres, "gpu:1");
    assert_string_equal(request.slurm_only, "--account --partition");
    assert_null(request.qos);
    assert_null(request.command);
    assert_null(request.unknown);
    assert_string_equal(parse("-i a -o b -e c -O -c 1").slurm_only,
                        "--input --output --error --overcommit");
    assert_string_equal(parse("--mme=4G --constr=a --Hold").unknown, "--mme --Hold");
}

static void every_form_is_rewritten_as_one_that_reads_back_the_same(void **state)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"\xef\xbb\xbf \t--qos=a\r\n", "--qos=a"},
        {"-q a", "--qos=a"},
        {"-qa", "--qos=a"},
        {"--qo a", "--qos=a"},
        {"--qos=a --part=b -q c", "--qos=c --partition=b"},
        {"-Hsc4", "--hold --oversubscribe --cpus-per-task=4"},
        {"-C 'a|b' --mail-user=\"it's \\\"x\\\"\"",
         "--constraint='a|b' --mail-user='it'\\''s \"x\"'"},
        {"-o a\\ b", "--output='a b'"},
        {"--site-thing=1 --site-flag", "--site-thing=1 --site-flag"},
        {"--mem=1.5G --tmp=1k", "--mem=1536M --tmp=1M"},
        {"--mem 4gb", "--mem=4096M"},
        {"-t 1:30", "--time=2"},
        {"-t 0-5", "--time=300"},
        {"--time_limit=1-2", "--time=1560"},
        {"-t0", "--time=UNLIMITED"},
        {"-t -1", "--time=UNLIMITED"},
        {"-c 0.5", "--cpus-per-task=1"},
        {"--gres=gres:gpu:1", "--gres=gpu:1"},
        {"--gres=GPU:1.0", "--gres=gpu:1"},
        {"--gres gres/gpu:a100=2,gres:gpu:1g.5gb,ssd:10G", "--gres=gpu:a100:2,gpu:1g.5gb,ssd:10G"},
        {"--gres= --qos=", ""},
        {"--res r --resources a:1 --stepm", "--reservation=r --resources=a:1 --stepmgr"},
        {"-J x -d afterok:y --priority=3 --nice=-2 -N 2-4", "--nodes=2-4"},
        {"--nice --exclusive=user", "--nice --exclusive=user"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_string_equal(parse(cases[i][0]).options, cases[i][1]);
        assert_string_equal(parse(cases[i][1]).options, cases[i][1]);
    }
}

static void amounts_are_summed_over_tasks_and_nodes(void **state)
{
    static const struct {
        const char *text;
        int64_t millicores, mebibytes, milligpus;
    } cases[] = {
        {"", 0, 0, 0},
        {"-c 0.25 --gres=gpu:0.5", 250, 0, 500},
        {"--mem-per-cpu=500 -c 4", 4000, 2000, 0},
        {"--mem-per-cpu=500", 0, 500, 0},
        {"-n 3 -c 2 --gpus-per-task=1", 6000, 0, 3000},
        {"-N 2 --ntasks-per-node=3 --mem=1G --gres=gpu", 6000, 2048, 2000},
        {"-N 2 --gpus=a100:3", 2000, 0, 3000},
        {"--gpus-per-node=2 --cpus-per-gpu=3 --mem-per-gpu=1G", 6000, 2048, 2000},
        {"--gres=gpu:a100:1,gpu:t4:2,fpga:7", 0, 0, 3000},
        {"--gres=gpu:2 --gres=fpga --mincpus=5", 5000, 0, 0},
        {"--nodes=2 --tasks-per-node=4 -c3", 24000, 0, 0},
        {"-n 2 --tres-per-task=cpu=4,gres/gpu:a100=1,license/x=1", 8000, 0, 2000},
        {"--gpus=2 --ntasks-per-gpu=3 -c2", 12000, 0, 2000},
        {"-n 4 --ntasks-per-gpu=2", 4000, 0, 2000},
        {"-n 4 --ntasks-per-node=2 --gres=gpu:1 --mem=1G", 4000, 2048, 2000},
        {"-N 4 -n 1 --mem=1G", 1000, 1024, 0},
        {"-N 3,2 --gres=gpu", 2000, 0, 2000},
        {"-N 3-15:4 --gres=gpu", 3000, 0, 3000},
        {"-N -4 --gres=gpu", 0, 0, 1000},
        {"-N 1k", 1024000, 0, 0},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        lsched_resources asked = parse(cases[i].text).resources;
        assert_int_equal(asked.millicores, cases[i].millicores);
        assert_int_equal(asked.memory_bytes, cases[i].mebibytes * LSCHED_MIB);
        assert_int_equal(asked.milligpus, cases[i].milligpus);
    }
    assert_int_equal(parse("--tmp=2G").resources.disk_bytes, 2 * LSCHED_GIB);
    assert_int_equal(parse("--mem=0").flags, LSCHED_SBATCH_EXCLUSIVE);
    assert_int_equal(parse("--exclusive").flags, LSCHED_SBATCH_EXCLUSIVE);
    assert_int_equal(parse("--exclusive=user").flags, 0);
    assert_int_equal(parse("--gres=shard:1").flags, LSCHED_SBATCH_SHARES_GPU);
}

static void names_order_and_the_command_are_handed_over(void **state)
{
    (void)state;
    lsched_sbatch_request request =
        parse("-J 'a -- b' -d afterok:x:y,afterok:z --nice=5 -D /w -t 90s --  echo 'it -- is");

    assert_string_equal(request.job_name, "a -- b");
    assert_int_equal(request.dependency_count, 3);
    assert_string_equal(request.dependencies[0], "x");
    assert_string_equal(request.dependencies[2], "z");
    assert_int_equal(request.priority, -5);
    assert_int_equal(request.time_limit_ns, 90 * LSCHED_SECOND);
    assert_string_equal(request.directory, "/w");
    assert_string_equal(request.command, "echo 'it -- is");
    assert_int_equal(parse("--nice=5 --priority=9").priority, 9);
    assert_int_equal(parse("--nice").priority, -100);
}

static void what_breaks_tracking_is_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {"--array=1-3", "--array"}, {"--arr 1", "--array"},
        {"-a1", "--array"},         {"--wr=x", "--wrap"},
        {"--wait", "--wait"},       {"--wai", "--wait"},
        {"-HW", "--wait"},          {"--qui", "--quiet"},
        {"-Q", "--quiet"},          {"--test", "--test-only"},
        {"--comm=x", "--comment"},  {"-M x", "--clusters"},
        {"--clus=x", "--cluster"},  {"--cluster=x", "--cluster"},
        {"--vers", "--version"},    {"--external", "--external"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
    assert_string_equal(parse("--wait-all-nodes=1").options, "--wait-all-nodes=1");
}

static void bad_input_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"script.sh", "\"script.sh\" is neither"},
        {"--site-thing 1", "\"1\" is neither"},
        {"-N1 : -N2", "\":\" is neither"},
        {"'--'", "is not an option"},
        {"'--a b'", "is not an option"},
        {"-Z", "no option -Z"},
        {"--qos", "--qos needs a value"},
        {"--qos --wait", "--qos needs a value"},
        {"-J -- x", "--job-name needs a value"},
        {"--hold=1", "takes no value"},
        {"-J 'x", "not closed"},
        {"--time=bogus", "--time: \"bogus\""},
        {"--mem=", "--mem: \"\""},
        {"-c 0", "more than 0"},
        {"-n 0", "--ntasks"},
        {"-N 3-2", "--nodes"},
        {"--nice=abc", "--nice"},
        {"--mem=1G --mem-per-cpu=1G", "--mem and --mem-per-cpu"},
        {"--gres=gpu:-1", "--gres"},
        {"--gres=gpu:", "--gres"},
        {"--gres=gpu:1,,gpu:1", "--gres"},
        {"--gres=help", "--gres"},
        {"--gres=gpu:1.5", "1.5 GPUs"},
        {"--gpus=many", "--gpus"},
        {"-n 2000000000 -c 2000000000", "cores is too large"},
        {"-N 2000000 --mem=1000T", "memory is too large"},
        {"-d afterany:x", "afterok:NAME"},
        {"-d afterok:", "afterok:NAME"},
        {"-d afterok:a?afterok:b", "afterok:NAME"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static const char *repeated(const char *first, const char *piece, size_t length)
{
    static char text[2 * LSCHED_SBATCH_MAX_BYTES];
    size_t used = (size_t)snprintf(text, sizeof text, "%s", first);

    for (int i = 0; used < length; i++)
        used += (size_t)snprintf(text + used, sizeof text - used, piece, i);
    return text;
}

static void limits_are_enforced_and_the_stated_storage_is_enough(void **state)
{
    lsched_sbatch_request request = {.size = sizeof request};
    lsched_error error;

    (void)state;
    assert_int_equal(parse(repeated("-d afterok", ":a", LSCHED_SBATCH_MAX_BYTES)).dependency_count,
                     (LSCHED_SBATCH_MAX_BYTES - 10) / 2);
    assert_non_null(parse(repeated("-Da", "a", LSCHED_SBATCH_MAX_BYTES)).directory);
    assert_non_null(parse(repeated("-c1 -- ", "a", LSCHED_SBATCH_MAX_BYTES + 99)).command);
    assert_refused(repeated("-Da", "a", LSCHED_SBATCH_MAX_BYTES + 1), "over 8192 bytes");
    assert_refused(repeated("", "--x%d ", 2000), "more than 128 options");
    assert_status(lsched_sbatch_parse("-d afterok:a", &request, storage, 4, &error),
                  LSCHED_E_INVALID);
    assert_contains(error.message, "LSCHED_SBATCH_STORAGE_SIZE");
    assert_status(lsched_sbatch_parse(NULL, &request, storage, 4, NULL), LSCHED_E_INVALID);
}

static void tres_per_node_is_spelled_for_each_version(void **state)
{
    static const struct {
        uint32_t major, minor;
        const char *spelling;
    } cases[] = {
        {20, 11, "gpu:a100:1,gpu:2,fpga"},
        {21, 8, "gres:gpu:a100:1,gres:gpu:2,gres:fpga"},
        {23, 2, "gres:gpu:a100:1,gres:gpu:2,gres:fpga"},
        {23, 11, "gres/gpu:a100:1,gres/gpu:2,gres/fpga"},
    };
    char text[64];

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_ok(lsched_sbatch_tres_per_node("gres/gpu:a100:1,gres:gpu:2,fpga", cases[i].major,
                                              cases[i].minor, text, sizeof text, NULL));
        assert_string_equal(text, cases[i].spelling);
    }
    assert_status(lsched_sbatch_tres_per_node("gpu:1", 22, 5, text, 10, NULL), LSCHED_E_INVALID);
    assert_status(lsched_sbatch_tres_per_node("gpu:0.5", 22, 5, text, 64, NULL), LSCHED_E_INVALID);
    assert_status(lsched_sbatch_tres_per_node("gpu:1", 2205, 0, text, 64, NULL), LSCHED_E_INVALID);
    assert_status(lsched_sbatch_tres_per_node(NULL, 22, 5, text, 64, NULL), LSCHED_E_INVALID);
}

static void respelling_never_changes_what_a_list_means(void **state)
{
    static const char *const ambiguous[] = {"2", "0..5", "4g:a", "gres", "gres:gres:a"};
    char text[64];

    (void)state;
    for (size_t i = 0; i < COUNT(ambiguous); i++)
        assert_status(lsched_sbatch_tres_per_node(ambiguous[i], 22, 5, text, sizeof text, NULL),
                      LSCHED_E_INVALID);
    assert_ok(lsched_sbatch_tres_per_node("10gbe:1,gpu:0.0", 22, 5, text, sizeof text, NULL));
    assert_string_equal(text, "gres:10gbe:1,gres:gpu:0");
}

static void a_hosts_own_options_are_set_aside_in_any_spelling(void **state)
{
    static const char *const names[] = {"array", "output", "wait", "comment", "mine"};
    const char *values[COUNT(names)];
    lsched_sbatch_request request = {.size = sizeof request};

    (void)state;
    assert_ok(lsched_sbatch_parse_own(
        "-a1 --arr 1-9%2 -Wo 'a b' -J -a --mine=x -d afterok:b -c2 -- x", names, values,
        COUNT(names), &request, storage, sizeof storage, NULL));
    assert_string_equal(values[0], "1-9%2");
    assert_string_equal(values[1], "a b");
    assert_string_equal(values[2], "");
    assert_null(values[3]);
    assert_string_equal(values[4], "x");
    assert_string_equal(request.job_name, "-a");
    assert_string_equal(request.dependencies[0], "b");
    assert_string_equal(request.options, "--cpus-per-task=2");
    assert_null(request.slurm_only);

    assert_status(lsched_sbatch_parse_own("-a2 --wrap=x", names, values, COUNT(names), &request,
                                          storage, sizeof storage, NULL),
                  LSCHED_E_INVALID);
    assert_string_equal(values[0], "1-9%2");
    assert_status(
        lsched_sbatch_parse_own("", names, NULL, 1, &request, storage, sizeof storage, NULL),
        LSCHED_E_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_native_specification_is_read),
        cmocka_unit_test(every_form_is_rewritten_as_one_that_reads_back_the_same),
        cmocka_unit_test(amounts_are_summed_over_tasks_and_nodes),
        cmocka_unit_test(names_order_and_the_command_are_handed_over),
        cmocka_unit_test(a_hosts_own_options_are_set_aside_in_any_spelling),
        cmocka_unit_test(what_breaks_tracking_is_refused_by_name),
        cmocka_unit_test(bad_input_is_refused_with_its_cause),
        cmocka_unit_test(limits_are_enforced_and_the_stated_storage_is_enough),
        cmocka_unit_test(tres_per_node_is_spelled_for_each_version),
        cmocka_unit_test(respelling_never_changes_what_a_list_means),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
