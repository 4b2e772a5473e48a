/* Two tasks, one worker: the second starts when the first finishes, before its results are in. */
#include <libsched/libsched.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void check(const lsched *s, lsched_status status)
{
    if (status != LSCHED_OK) {
        fprintf(stderr, "%s: %s\n", lsched_status_name(status), lsched_last_error(s));
        exit(1);
    }
}

int main(void)
{
    lsched *s;
    if (lsched_create(NULL, &s, NULL) != LSCHED_OK)
        return 1;

    lsched_worker_spec worker = {.size = sizeof worker, .id = 1};
    worker.total.millicores = 4 * LSCHED_CORE;
    worker.total.disk_bytes = 100 * LSCHED_GIB;
    check(s, lsched_worker_add(s, &worker));

    lsched_task_spec task = {.size = sizeof task};
    task.request.millicores = 3 * LSCHED_CORE;
    task.request.disk_bytes = 20 * LSCHED_GIB;
    for (task.id = 1; task.id <= 2; task.id++)
        check(s, lsched_task_submit(s, &task));

    lsched_assignment first = {.size = sizeof first}, second = {.size = sizeof second};
    check(s, lsched_next(s, &first));

    char why[LSCHED_MESSAGE_SIZE];
    check(s, lsched_task_explain(s, 2, why, sizeof why));
    puts(why);

    /* From here task 1 holds only the 1 GiB that its results take up. */
    check(s, lsched_task_finished(s, first.task, first.token, LSCHED_GIB));
    check(s, lsched_next(s, &second));
    printf("task %" PRIu64 " starts on worker %" PRIu64 "\n", second.task, second.worker);

    check(s, lsched_task_retrieved(s, first.task, first.token));
    lsched_destroy(s);
    return 0;
}
