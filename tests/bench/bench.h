/* What the parts of lsched-bench share: the loads, and a cluster that runs one of them. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "meter.h"
#include "random.h"

#include <stdbool.h>

#define USERS 2000
#define GROUPS 50
#define WORKER_CORES 16
#define LABELS 10
#define LABEL_SETS 1000

/* A task's id is its slot, with a serial number above. The slot fixes all that it asks for. */
#define SLOT_BITS 26
#define MAX_SLOTS (UINT32_C(1) << SLOT_BITS)

/* What one task asks for. Zero means nothing special. */
struct job {
    int64_t millicores, memory_bytes, disk_bytes, time_limit_ns;
    uint32_t user;   /* From 1. */
    uint32_t worker; /* From 1. */
    uint32_t labels; /* A label set, from 1. */
    bool urgent;     /* In the QOS of that name. */
};

enum limits {
    LIMITS_NONE,
    LIMITS_ONE_USER,
    LIMITS_USERS,
    LIMITS_USERS_AND_QOS
};

enum labels {
    LABELS_NONE,
    LABELS_DISJOINT,
    LABELS_OVERLAPPING
};

struct cluster;
struct draw;

struct load {
    const char *name, *about;
    void (*draw)(struct draw *draw);
    void (*event)(struct cluster *c);  /* NULL for turn_one_task_over(). */
    void (*set_up)(struct cluster *c); /* If not NULL, adds what the other fields cannot say. */
    void (*describe)(struct cluster *c, uint32_t slot); /* Likewise, to the spec of a task. */
    uint32_t workers, queued, events, warmup;           /* Defaults. */
    uint32_t worker_cores;                              /* 0 for WORKER_CORES. */
    uint32_t users;
    uint32_t option_flags;
    enum limits limits;
    enum labels labels;
    bool own_cluster; /* `set_up` adds all workers and accounts. */
    bool own_clock;   /* `event` moves it. */
    bool spare_room;  /* 95% full, instead of full. */
    bool time_limits; /* So the scheduler raises events. */
    bool scannable;   /* The linear scan knows every rule that it needs. */
};

struct settings {
    const struct load *load;
    uint64_t workers, queued, events, warmup, seed;
    enum clock_kind clock;
    bool baseline, audit;
};

/* loads.c */
extern const struct load loads[];
extern const size_t load_count;
void job_of_slot(const struct settings *settings, uint32_t slot, struct job *job);
lsched_resources worker_total(const struct settings *settings);
uint32_t tasks_with_spare_room(const struct settings *settings);
int64_t user_limit_millicores(const struct settings *settings, uint32_t user); /* 0 for none. */
int64_t urgent_limit_millicores(const struct settings *settings);              /* 0 for none. */
uint32_t group_of_user(uint32_t user);

/* One thing that happened, kept for the linear scan to go through again. */
struct step {
    enum {
        STEP_SUBMIT,
        STEP_START,
        STEP_FINISH,
        STEP_CANCEL,
        STEP_SCHEDULE
    } kind;
    uint32_t slot;
    uint32_t worker; /* For STEP_START, from 0. */
};

struct attempt {
    uint64_t task, token;
};

struct ending {
    int64_t time_ns;
    struct attempt attempt;
};

typedef char name_text[16];

struct cluster {
    struct settings settings;
    struct meter meter;
    lsched *s;
    lsched_task_spec spec;
    uint64_t random, serial;
    int64_t now_ns, step_ns;
    uint32_t slots;
    uint64_t changes; /* Counts the events of a load that changes the cluster. */
    uint64_t *ids;    /* By slot, for loads with dependencies. */
    uint64_t id_lists[4];
    uint32_t *worker_labels; /* Bits, if labels overlap. */
    double bytes_per_queued_task;

    struct attempt *running;
    size_t running_count, running_capacity;
    struct ending *endings; /* A heap, for loads whose tasks have run times. */
    size_t ending_count, ending_capacity;
    struct step *steps; /* Only with a baseline. */
    size_t step_count, step_capacity;

    name_text user_names[USERS + 1], label_names[LABEL_SETS], own_name;
    const char *own_labels[LABELS];
    struct {
        const char *names[LABELS];
        size_t count;
    } label_sets[LABEL_SETS + 1];
};

/* setup.c: accounts, limits and workers; then tasks, until the cluster is as the load wants it. */
void cluster_set_up(struct cluster *c);
void cluster_tear_down(struct cluster *c);
lsched_stats cluster_stats(struct cluster *c);

/* events.c */
void submit(struct cluster *c, uint32_t slot);
void schedule(struct cluster *c);
void take_events(struct cluster *c);
void *grown(void *array, size_t *capacity, size_t element_size);
void run_events(struct cluster *c, uint64_t count);
void turn_one_task_over(struct cluster *c);
void end_the_task_that_is_due(struct cluster *c);
void offer_a_task_that_fits_nowhere(struct cluster *c);
void move_an_account(struct cluster *c);
void remove_a_worker(struct cluster *c);
void replace_an_idle_worker(struct cluster *c);
void use_something_new(struct cluster *c);

static inline uint32_t slot_of(uint64_t task)
{
    return (uint32_t)(task % MAX_SLOTS);
}

/* site.c: the loads that use many features together. */
void set_up_mixed(struct cluster *c);
void set_up_everything(struct cluster *c);
void describe_mixed(struct cluster *c, uint32_t slot);
void describe_everything(struct cluster *c, uint32_t slot);
void end_the_next_task(struct cluster *c);
void end_the_next_task_or_worker(struct cluster *c);

/* features.c: the loads that add one feature to a plain one. */
void set_up_qoses(struct cluster *c);
void set_up_tight_qoses(struct cluster *c);
void set_up_one_qos(struct cluster *c);
void set_up_pinned_tasks(struct cluster *c);
void set_up_data(struct cluster *c);
void describe_qos(struct cluster *c, uint32_t slot);
void describe_one_qos(struct cluster *c, uint32_t slot);
void describe_own_account(struct cluster *c, uint32_t slot);
void describe_dependency(struct cluster *c, uint32_t slot);
void describe_preferred(struct cluster *c, uint32_t slot);
void describe_own_labels(struct cluster *c, uint32_t slot);
void describe_inputs(struct cluster *c, uint32_t slot);
void turn_a_reader_over(struct cluster *c);

/* scan.c: the mean time that a linear scan takes for the events from `first_step` on. */
double scan_mean_ns(const struct cluster *c, size_t first_step);

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *zeroed(size_t count, size_t element_size);

/* Follows every call into the library: stops if it failed, and notes how long it took. */
static inline void after(struct cluster *c, const char *call, lsched_status status)
{
    if (status < 0)
        die("%s: %s: %s", call, lsched_status_name(status), lsched_last_error(c->s));
    if (c->meter.clock != CLOCK_KIND_NONE)
        meter_call_ended(&c->meter, call);
}

#define CALL(c, function, ...) after(c, #function, function((c)->s, __VA_ARGS__))

#endif
