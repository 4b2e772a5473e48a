/* What lsched_local_detect() finds. */
#define _GNU_SOURCE

#include "support/processes.h"
#include "support/testing.h"

/* Limits cannot be put on a real control group without privileges, so these tests make a copy. */
#include "../../lib/backend/local/capacity.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>

static lsched_resources detect(void)
{
    lsched_resources capacity;

    assert_ok(lsched_local_detect(NULL, &capacity, NULL));
    return capacity;
}

static void affinity_bounds_the_cores(void **state)
{
    cpu_set_t before, one;

    (void)state;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(detect().millicores, LSCHED_CORE);
    sched_setaffinity(0, sizeof before, &before);
    assert_true(detect().memory_bytes > 0 && detect().disk_bytes > 0);
}

static void slurm_job_bounds_everything(void **state)
{
    (void)state;
    unsetenv("CUDA_VISIBLE_DEVICES");
    setenv("SLURM_CPUS_ON_NODE", "1", 1);
    setenv("SLURM_MEM_PER_NODE", "100", 1);
    assert_int_equal(detect().millicores, LSCHED_CORE);
    assert_int_equal(detect().memory_bytes, 100 * LSCHED_MIB);
    assert_int_equal(detect().milligpus, 0);

    setenv("SLURM_CPUS_ON_NODE", "3", 1);
    setenv("SLURM_MEM_PER_NODE", "0", 1);
    setenv("SLURM_MEM_PER_CPU", "20", 1);
    assert_int_equal(detect().memory_bytes, 60 * LSCHED_MIB);
    unsetenv("SLURM_MEM_PER_CPU");

    setenv("SLURM_MEM_PER_GPU", "30", 1);
    setenv("CUDA_VISIBLE_DEVICES", "0,1", 1);
    assert_int_equal(detect().memory_bytes, 60 * LSCHED_MIB);
    setenv("SLURM_GPUS_ON_NODE", "3", 1);
    assert_int_equal(detect().memory_bytes, 90 * LSCHED_MIB);
    unsetenv("SLURM_CPUS_ON_NODE");
    unsetenv("SLURM_MEM_PER_GPU");
}

static void gpus_are_counted_as_cuda_would(void **state)
{
    static const struct {
        const char *visible;
        int count;
    } cases[] = {{"", 0},   {"-1", 0},       {"NoDevFiles", 0},    {"3", 1},
                 {"0,", 1}, {"0,2,-1,1", 2}, {"GPU-8f, MIG-1a", 2}};

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        setenv("CUDA_VISIBLE_DEVICES", cases[i].visible, 1);
        assert_int_equal(detect().milligpus, cases[i].count * LSCHED_GPU);
    }
}

static void amd_gpus_are_counted_too(void **state)
{
    (void)state;
    unsetenv("CUDA_VISIBLE_DEVICES");
    setenv("ROCR_VISIBLE_DEVICES", "4,GPU-f980,7", 1);
    assert_int_equal(detect().milligpus, 3 * LSCHED_GPU);
    setenv("CUDA_VISIBLE_DEVICES", "0,2", 1);
    assert_int_equal(detect().milligpus, 2 * LSCHED_GPU);
    setenv("HIP_VISIBLE_DEVICES", "1", 1);
    assert_int_equal(detect().milligpus, LSCHED_GPU);

    const char *const folders[] = {"dev", "nodes", "nodes/0", "nodes/1", "nodes/2", "nodes/3"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        mkdir(folders[i], 0700);
    write_text("nodes/0/gpu_id", "0\n");
    write_text("nodes/0/properties", "simd_count 0\n");
    write_text("nodes/1/gpu_id", "51234\n");
    write_text("nodes/1/properties", "simd_count 440\n");
    write_text("nodes/2/gpu_id", "7\n");
    write_text("nodes/2/properties", "simd_count 440\n");
    write_text("nodes/3/gpu_id", "9\n");
    assert_int_equal(lsched__count_gpu_devices("dev", "nodes"), 0);
    write_text("dev/kfd", "");
    assert_int_equal(lsched__count_gpu_devices("dev", "nodes"), 2);
    write_text("dev/nvidiactl", "");
    write_text("dev/nvidia0", "");
    assert_int_equal(lsched__count_gpu_devices("dev", "nodes"), 1);
}

static void assert_limits(const char *membership, int64_t millicores, int64_t memory_bytes)
{
    lsched_resources capacity = {.millicores = 64 * LSCHED_CORE, .memory_bytes = LSCHED_TIB};

    write_text("membership", membership);
    lsched__apply_cgroups("membership", ".", &capacity);
    assert_int_equal(capacity.millicores, millicores);
    assert_int_equal(capacity.memory_bytes, memory_bytes);
}

static void tightest_control_group_above_counts(void **state)
{
    (void)state;
    mkdir("outer", 0700);
    mkdir("outer/inner", 0700);
    write_text("outer/cpu.max", "250000 100000\n");
    write_text("outer/memory.max", "max\n");
    write_text("outer/inner/cpu.max", "max 100000\n");
    write_text("outer/inner/memory.max", "1048576\n");
    assert_limits("0::/outer/inner\n", 2500, LSCHED_MIB);
    assert_limits("0::/outer\n", 2500, LSCHED_TIB);
    assert_limits("0::/\n", 64 * LSCHED_CORE, LSCHED_TIB);
    write_text("outer/memory.high", "8192\n");
    assert_limits("0::/outer/inner\n", 2500, 8192);
}

static void version_one_groups_count_from_inside_a_container(void **state)
{
    (void)state;
    mkdir("cpu,cpuacct", 0700);
    mkdir("memory", 0700);
    write_text("cpu,cpuacct/cpu.cfs_quota_us", "150000\n");
    write_text("cpu,cpuacct/cpu.cfs_period_us", "50000\n");
    write_text("memory/memory.limit_in_bytes", "4096\n");
    assert_limits("5:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n", 3000, 4096);

    write_text("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    write_text("memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_limits("5:memory:/\n3:cpu,cpuacct:/\n", 64 * LSCHED_CORE, LSCHED_TIB);
}

static void missing_directory_is_named(void **state)
{
    lsched_resources capacity;
    lsched_error error;

    (void)state;
    assert_status(lsched_local_detect("absent", &capacity, &error), LSCHED_E_SYSTEM);
    assert_string_equal(error.message, "absent: No such file or directory");
    assert_status(lsched_local_detect(NULL, NULL, NULL), LSCHED_E_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(affinity_bounds_the_cores),
        cmocka_unit_test(slurm_job_bounds_everything),
        cmocka_unit_test(gpus_are_counted_as_cuda_would),
        cmocka_unit_test(amd_gpus_are_counted_too),
        cmocka_unit_test(tightest_control_group_above_counts),
        cmocka_unit_test(version_one_groups_count_from_inside_a_container),
        cmocka_unit_test(missing_directory_is_named),
    };

    return cmocka_run_group_tests(tests, enter_temporary_folder, leave_temporary_folder);
}
