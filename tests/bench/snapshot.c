/* What a snapshot of a long queue takes, and what saving and restoring cost beside submitting. */
#include "meter.h"
#include "random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: lsched-bench-snapshot LOAD [TASKS]\n"
    "  plain     one-core tasks, the cheapest to submit\n"
    "  varied    100,000 sizes, time limits, priorities, 2,000 users, 4 QOSes and 10 labels\n"
    "  workflow  varied, with random 64-bit ids, two dependencies and two inputs each\n"
    "TASKS is 1,000,000 by default. Times are the processor's, and restoring includes the first\n"
    "lsched_next().\n";

enum {
    WORKERS = 10000,
    USERS = 2000,
    QOSES = 4,
    LABELS = 10,
    DATA = 10000,
    BATCH = 1024
};

enum load {
    PLAIN,
    VARIED,
    WORKFLOW,
    LOADS
};

static char names[USERS][8];

struct draft {
    lsched_task_spec spec;
    const char *label;
    uint64_t dependencies[2], inputs[2];
};

static void check(lsched *s, lsched_status status)
{
    if (status < 0) {
        fprintf(stderr, "lsched-bench-snapshot: %s\n", lsched_last_error(s));
        exit(1);
    }
}

/* Workers drain, so that every task stays queued. */
static lsched *set_up(enum load load)
{
    lsched *s;

    check(NULL, lsched_create(NULL, &s, NULL));
    for (int i = 0; i < USERS && load != PLAIN; i++) {
        snprintf(names[i], sizeof names[i], "n%d", i);
        check(s, lsched_account_add(s, &(lsched_account_spec){.size = sizeof(lsched_account_spec),
                                                              .name = names[i]}));
        if (i < QOSES)
            check(s, lsched_qos_add(s, &(lsched_qos_spec){.size = sizeof(lsched_qos_spec),
                                                          .name = names[i],
                                                          .priority = i}));
    }
    for (uint64_t id = 1; id <= WORKERS; id++) {
        const char *label = names[id % LABELS];

        check(s,
              lsched_worker_add(s, &(lsched_worker_spec){.size = sizeof(lsched_worker_spec),
                                                         .flags = LSCHED_WORKER_DRAINING,
                                                         .id = id,
                                                         .total = {.millicores = 16 * LSCHED_CORE,
                                                                   .memory_bytes = 64 * LSCHED_GIB},
                                                         .labels = &label,
                                                         .label_count = load != PLAIN}));
    }
    for (uint64_t id = 1; id <= DATA && load == WORKFLOW; id++)
        check(s,
              lsched_data_add(s, &(lsched_data_spec){.size = sizeof(lsched_data_spec), .id = id}));
    return s;
}

static uint64_t id_of(enum load load, uint32_t number)
{
    uint64_t id = (number + UINT64_C(1)) * UINT64_C(0xbf58476d1ce4e5b9);

    return load == WORKFLOW ? id ^ id >> 29 : number + 1;
}

static void draw(struct draft *draft, enum load load, uint32_t number)
{
    lsched_task_spec *spec = &draft->spec;
    uint64_t random = number;

    *spec = (lsched_task_spec){.size = sizeof *spec, .id = id_of(load, number)};
    spec->request.millicores = LSCHED_CORE;
    if (load == PLAIN)
        return;
    spec->request.millicores <<= random_below(&random, 5);
    spec->request.memory_bytes =
        128 * LSCHED_MIB + random_below(&random, 100000) * 160 * LSCHED_KIB;
    spec->time_limit_ns = (1 + random_below(&random, 86400)) * LSCHED_SECOND;
    spec->priority = random_below(&random, 4);
    spec->account = names[random_below(&random, USERS)];
    spec->qos = names[random_below(&random, QOSES)];
    draft->label = names[random_below(&random, LABELS)];
    spec->labels = &draft->label;
    spec->label_count = 1;
    if (load == VARIED || number < BATCH)
        return;
    for (size_t i = 0; i < 2; i++) {
        draft->dependencies[i] = id_of(load, number - 1 - random_below(&random, BATCH));
        draft->inputs[i] = 1 + random_below(&random, DATA);
    }
    spec->dependencies = draft->dependencies;
    spec->inputs = draft->inputs;
    spec->dependency_count = spec->input_count = 2;
}

/* Gives the time that the calls took, without the drawing. */
static int64_t submit_all(lsched *s, enum load load, uint32_t tasks)
{
    static struct draft drafts[BATCH];
    int64_t total = 0;

    for (uint32_t first = 0; first < tasks; first += BATCH) {
        uint32_t count = tasks - first < BATCH ? tasks - first : BATCH;

        for (uint32_t i = 0; i < count; i++)
            draw(&drafts[i], load, first + i);
        total -= clock_read_ns(CLOCK_KIND_CPU);
        for (uint32_t i = 0; i < count; i++)
            check(s, lsched_task_submit(s, &drafts[i].spec));
        total += clock_read_ns(CLOCK_KIND_CPU);
    }
    return total;
}

/* The original is still there, so the copy gets new memory, as it would in a new process. */
static int64_t restore(const void *bytes, size_t count, uint32_t tasks)
{
    lsched_assignment assignment = {.size = sizeof assignment};
    lsched_stats stats = {.size = sizeof stats};
    int64_t time = -clock_read_ns(CLOCK_KIND_CPU);
    lsched_error error;
    lsched *s;

    if (lsched_restore(bytes, count, NULL, &s, &error) != LSCHED_OK) {
        fprintf(stderr, "lsched-bench-snapshot: %s\n", error.message);
        exit(1);
    }
    check(s, lsched_next(s, &assignment));
    time += clock_read_ns(CLOCK_KIND_CPU);
    check(s, lsched_get_stats(s, &stats));
    if (stats.tasks[LSCHED_TASK_QUEUED] != tasks) {
        fputs("lsched-bench-snapshot: tasks are missing after the restore\n", stderr);
        exit(1);
    }
    lsched_destroy(s);
    return time;
}

static void measure(enum load load, uint32_t tasks)
{
    size_t capacity = (size_t)tasks * 200 + 1000000, count;
    void *bytes = malloc(capacity);
    lsched *s = set_up(load);
    int64_t submitting = submit_all(s, load, tasks), saving = -clock_read_ns(CLOCK_KIND_CPU);

    check(s, lsched_save_to_buffer(s, NULL, bytes, capacity, &count));
    saving += clock_read_ns(CLOCK_KIND_CPU);

    int64_t restoring = restore(bytes, count < capacity ? count : capacity, tasks);
    printf("bytes a task: %.1f\n", (double)count / tasks);
    printf("submit ns a task: %.0f\n", (double)submitting / tasks);
    printf("save ns a task: %.0f\n", (double)saving / tasks);
    printf("restore ns a task: %.0f\n", (double)restoring / tasks);
    lsched_destroy(s);
    free(bytes);
}

int main(int argc, char **argv)
{
    static const char *const load_names[LOADS] = {"plain", "varied", "workflow"};
    char *end = "";
    unsigned long tasks = argc == 3 ? strtoul(argv[2], &end, 10) : 1000000;

    for (int load = 0; load < LOADS && (argc == 2 || argc == 3); load++) {
        if (strcmp(argv[1], load_names[load]) == 0 && *end == '\0' && tasks - 1 < INT32_MAX) {
            measure((enum load)load, (uint32_t)tasks);
            return 0;
        }
    }
    fputs(usage, stderr);
    return 2;
}
