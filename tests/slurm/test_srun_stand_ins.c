/* The srun backend, on what a real cluster cannot be made to do. tests/run/test_slurm_steps.py and
 * tests/python/test_slurm.py have it on a real one. */
#include "slurm/stand_ins.h"
#include "support/faulty_allocator.h"

#include <stdlib.h>
#include <unistd.h>

static lsched_status list_node(lsched_srun_node *node)
{
    size_t count;

    return lsched_srun_list_nodes(host.backend, node, sizeof *node, 1, &count);
}

static void start_steps(void)
{
    lsched_srun_node node;

    memset(&host, 0, sizeof host);
    stand_in_for_srun("");
    assert_ok(lsched_srun_create(NULL, &host.backend, NULL));
    assert_ok(list_node(&node));
}

static void memory_is_the_allocations_share_of_the_node(void **state)
{
    static const struct {
        const char *variable;
        int64_t mib;
    } cases[] = {{"SLURM_MEM_PER_NODE", 10}, {"SLURM_MEM_PER_CPU", 20}, {"SLURM_MEM_PER_GPU", 30}};
    lsched_srun_node node;

    (void)state;
    stand_in_for_srun("echo Welcome; export ROCR_VISIBLE_DEVICES=4,5,6");
    for (size_t i = 0; i < COUNT(cases); i++) {
        setenv(cases[i].variable, "10", 1);
        assert_ok(lsched_srun_create(NULL, &host.backend, NULL));
        unsetenv(cases[i].variable);
        assert_ok(list_node(&node));
        assert_string_equal(node.name, "n1");
        assert_int_equal(node.worker, 1);
        assert_int_equal(node.total.millicores, 2 * LSCHED_CORE);
        assert_int_equal(node.total.milligpus, 3 * LSCHED_GPU);
        assert_int_equal(node.total.memory_bytes, cases[i].mib * LSCHED_MIB);
        stop_backend();
    }
}

static void mistakes_and_failures_are_named(void **state)
{
    lsched_srun_node node;
    lsched_error error;

    (void)state;
    unsetenv("SLURM_JOB_ID");
    assert_status(lsched_srun_create(NULL, &host.backend, &error), LSCHED_E_STATE);
    assert_contains(error.message, "not in a Slurm allocation");

    stand_in_for_srun("echo 'srun: error: Invalid job id' >&2; exit 1");
    assert_ok(lsched_srun_create(NULL, &host.backend, NULL));
    assert_status(list_node(&node), LSCHED_E_SYSTEM);
    assert_contains(lsched_backend_last_error(host.backend), "Invalid job id");
    stand_in_for_srun("echo @node 1 1 0 0 0 beyond; echo @node x; exit");
    assert_status(list_node(&node), LSCHED_E_SYSTEM);
    assert_status(try_submit(1, "true", (lsched_job_spec){.worker = 1}), LSCHED_E_STATE);

    stand_in_for_srun("");
    assert_ok(list_node(&node));
    assert_status(try_submit(1, "true", (lsched_job_spec){.worker = 0}), LSCHED_E_INVALID);
    assert_status(try_submit(1, "true", (lsched_job_spec){.worker = 2}), LSCHED_E_INVALID);
}

static void a_step_that_ends_without_a_status_is_told_in_sruns_words(void **state)
{
    static const struct {
        const char *srun;
        enum lsched_job_outcome outcome;
        const char *words;
    } cases[] = {
        {"echo Step limit reached >&2; exit 1", LSCHED_OUTCOME_NOT_STARTED, "Step limit reached"},
        {"echo @started; echo Node failure >&2; exit 1", LSCHED_OUTCOME_LOST, "Node failure"},
        {"echo @started; printf '@status 0'; exit", LSCHED_OUTCOME_LOST, ""},
        {"echo @started; echo 'n1: task 0: Out Of Memory' >&2; exit 125",
         LSCHED_OUTCOME_OUT_OF_MEMORY, ""}};

    (void)state;
    start_steps();
    for (size_t i = 0; i < COUNT(cases); i++) {
        stand_in_for_srun(cases[i].srun);
        submit(i, "true", (lsched_job_spec){.worker = 1});
        run_until_all_end();
        assert_outcome(i, cases[i].outcome, -1, 0);
        assert_contains(host.jobs[i].last.message, cases[i].words);
    }
}

static void a_job_is_cancelled_before_its_step_has_begun(void **state)
{
    (void)state;
    start_steps();
    stand_in_for_srun("exec sleep 600");
    submit(1, "true", (lsched_job_spec){.worker = 1});
    run_until(waits_for(1, "its step is starting"));
    submit(2, "true", (lsched_job_spec){.worker = 1});
    assert_ok(lsched_backend_cancel_all(host.backend));
    run_until_all_end();
    assert_outcome(1, LSCHED_OUTCOME_CANCELLED, -1, 0);
    assert_outcome(2, LSCHED_OUTCOME_CANCELLED, -1, 0);
}

static void every_allocation_may_fail(void **state)
{
    struct faulty_allocator faulty;
    lsched_srun_options options = {.size = sizeof options, .allocator = &faulty.allocator};
    lsched_srun_node node;

    (void)state;
    stand_in_for_srun("");
    for (long call = 1, failures = 1; failures > 0; call++, failures = faulty.failures) {
        memset(&host, 0, sizeof host);
        host.may_lack_memory = true;
        faulty_allocator_init(&faulty);
        faulty.fail_at = call;
        if (lsched_srun_create(&options, &host.backend, NULL) == LSCHED_E_NO_MEMORY)
            assert_ok(lsched_srun_create(&options, &host.backend, NULL));
        if (list_node(&node) == LSCHED_E_NO_MEMORY)
            assert_ok(list_node(&node));
        if (try_submit(1, "exit 3", (lsched_job_spec){.worker = 1}) == LSCHED_E_NO_MEMORY)
            submit(1, "exit 3", (lsched_job_spec){.worker = 1});
        run_until_all_end();
        assert_outcome(1, LSCHED_OUTCOME_FAILED, 3, 0);
        stop_backend();
        assert_int_equal(faulty.live, 0);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        slurm_test(memory_is_the_allocations_share_of_the_node),
        slurm_test(mistakes_and_failures_are_named),
        slurm_test(a_step_that_ends_without_a_status_is_told_in_sruns_words),
        slurm_test(a_job_is_cancelled_before_its_step_has_begun),
        slurm_test(every_allocation_may_fail),
    };

    (void)argc;
    return run_tests_named_by(argv, tests);
}
