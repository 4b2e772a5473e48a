/*
 * Learned memory on the six Nextflow traces of Bader et al. ("Sizey", IEEE CLUSTER 2024). Each task
 * is sized at its recorded start, from the tasks of its category that had ended by then. An attempt
 * that is too small costs its whole run time and moves no other task. Waste is the part of the
 * allocated memory x time that lies above the peaks. That is a mean over the traces; the retried
 * tasks are a part of all 14,249.
 */
#include "support/story.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_TASKS 8192
#define ALL_TASKS 14249
#define LINE_SIZE 256

enum column {
    START_MS,
    END_MS,
    CATEGORY_NUMBER,
    RUN_MS,
    REQUESTED,
    PEAK,
    COLUMNS
};

struct replay {
    lsched *s;
    int64_t rows[MOST_TASKS][COLUMNS]; /* In the order of their starts. A task's id is 1 + index. */
    bool running[MOST_TASKS];
    size_t count, retried;
    double allocated, used;
};

struct figures {
    double waste, retried; /* In per cent. */
};

static void read_trace(struct replay *r, const char *name)
{
    char path[4096], line[LINE_SIZE];
    snprintf(path, sizeof path, "%s/nextflow/%s.csv", getenv("LSCHED_WORKLOADS"), name);
    FILE *file = fopen(path, "r");
    if (file == NULL || fgets(line, sizeof line, file) == NULL)
        fail_msg("cannot read %s", path);
    for (; fgets(line, sizeof line, file) != NULL; r->count++) {
        char *end = line;
        assert_true(r->count < MOST_TASKS);
        for (size_t column = 0; column < COLUMNS; column++)
            r->rows[r->count][column] = strtoll(end + (column > 0), &end, 10);
    }
    fclose(file);
}

static void end_tasks(struct replay *r, size_t started, int64_t now_ms)
{
    for (size_t i = 0; i < started; i++) {
        if (!r->running[i] || r->rows[i][END_MS] > now_ms)
            continue;
        assert_ok(lsched_task_measured(r->s, 1 + i, token_of(r->s, 1 + i),
                                       AMOUNTS(.memory_bytes = r->rows[i][PEAK])));
        finish_and_retrieve(r->s, 1 + i);
        r->running[i] = false;
    }
}

static void start_task(struct replay *r, size_t i, uint32_t flags)
{
    const int64_t *row = r->rows[i];
    char name[LSCHED_NAME_SIZE];
    snprintf(name, sizeof name, "process %d", (int)row[CATEGORY_NUMBER]);
    lsched_status status = lsched_category_add(r->s, CATEGORY(.name = name, .flags = flags));
    assert_true(status == LSCHED_OK || status == LSCHED_E_EXISTS);
    submit(r->s, .id = 1 + i, .category = name, .request.memory_bytes = row[REQUESTED],
           .flags = LSCHED_TASK_FLAG_NO_FAILURE_RETRIES);

    for (;;) {
        lsched_assignment attempt = start_next(r->s);
        assert_int_equal(attempt.task, 1 + i);
        r->allocated += (double)attempt.grant.memory_bytes * (double)row[RUN_MS];
        if (attempt.grant.memory_bytes >= row[PEAK])
            break;
        r->retried += attempt.attempt == 1;
        assert_ok(lsched_task_requeue(r->s, attempt.task, attempt.token,
                                      REQUEUE(.cause = LSCHED_CAUSE_OUT_OF_MEMORY)));
    }
    r->used += (double)row[PEAK] * (double)row[RUN_MS];
    r->running[i] = true;
}

static struct figures replay_all(void **state, uint32_t flags)
{
    static const char *const traces[] = {"chipseq", "eager", "iwd", "mag", "methylseq", "rnaseq"};
    const size_t trace_count = sizeof traces / sizeof *traces;
    static struct replay r;
    struct figures mean = {0};
    size_t tasks = 0;

    for (size_t trace = 0; trace < trace_count; trace++) {
        memset(&r, 0, sizeof r);
        r.s = open_scheduler(state, NULL);
        add_worker(r.s, .id = 1,
                   .total = {.millicores = CORES(MOST_TASKS), .memory_bytes = LSCHED_MAX_AMOUNT});
        read_trace(&r, traces[trace]);
        for (size_t i = 0; i < r.count; i++) {
            end_tasks(&r, i, r.rows[i][START_MS]);
            start_task(&r, i, flags);
        }
        mean.waste += 100 * (1 - r.used / r.allocated) / (double)trace_count;
        mean.retried += 100 * (double)r.retried / ALL_TASKS;
        tasks += r.count;
    }
    assert_int_equal(tasks, ALL_TASKS);
    printf("waste %.2f%%, tasks retried %.2f%%\n", mean.waste, mean.retried);
    return mean;
}

static void the_requests_waste_58_per_cent(void **state)
{
    struct figures asked = replay_all(state, 0);
    assert_true(asked.waste > 58.2 && asked.waste < 58.4 && asked.retried == 0);
}

static void learned_sizes_waste_at_most_32_per_cent_and_4_per_cent_are_retried(void **state)
{
    struct figures learned = replay_all(state, LSCHED_CATEGORY_LEARN);
    assert_true(learned.waste <= 32 && learned.retried <= 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(the_requests_waste_58_per_cent),
        story(learned_sizes_waste_at_most_32_per_cent_and_4_per_cent_are_retried),
    };
    const char *workloads = getenv("LSCHED_WORKLOADS");
    if (workloads == NULL || *workloads == '\0') {
        puts("skipped: LSCHED_WORKLOADS does not name a folder of real workloads");
        return 77;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
