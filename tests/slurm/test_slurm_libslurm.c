/* The spelling of tres_per_node, put to the real libslurm. */
#include "slurm/host.h"

#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <unistd.h>

/* Gives 0 or Slurm's error number. */
static int submit_through_libslurm(char *tres_per_node)
{
    char *environment[] = {"PATH=/usr/bin:/bin"};
    submit_response_msg_t *reply;
    job_desc_msg_t job;

    slurm_init_job_desc_msg(&job);
    job.script = "#!/bin/sh\n";
    job.partition = "gpu";
    job.work_dir = "/";
    job.user_id = getuid();
    job.group_id = getgid();
    job.environment = environment;
    job.env_size = 1;
    job.priority = 0; /* Held. */
    job.tres_per_node = tres_per_node;
    if (slurm_submit_batch_job(&job, &reply) != SLURM_SUCCESS)
        return errno;
    slurm_free_submit_response_response_msg(reply);
    return 0;
}

static void libslurm_takes_our_spelling_and_not_the_bare_one(void **state)
{
    static char *const lists[] = {"gpu:1", "gpu:a100:1,gpu:t4:1"};
    lsched_slurm_cluster cluster = {.size = sizeof cluster};
    char spelled[256];

    (void)state;
    start_backend((lsched_slurm_options){0});
    assert_ok(lsched_slurm_discover(host.backend, LSCHED_MINUTE, &cluster));
    stop_backend();

    slurm_init(NULL);
    for (size_t i = 0; i < COUNT(lists); i++) {
        assert_ok(lsched_sbatch_tres_per_node(
            lists[i], cluster.version_major, cluster.version_minor, spelled, sizeof spelled, NULL));
        assert_int_equal(submit_through_libslurm(spelled), 0);
        assert_int_equal(submit_through_libslurm(lists[i]), ESLURM_INVALID_TRES);
    }
    slurm_fini();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libslurm_takes_our_spelling_and_not_the_bare_one)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
