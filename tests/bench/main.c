/* lsched-bench: runs one load through the public API, and prints what an event costs. */
#include "bench.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* So that callgrind need not slow the set-up down, which takes far longer than the events. */
#if __has_include(<valgrind/callgrind.h>)
#include <valgrind/callgrind.h>
#else
#define CALLGRIND_START_INSTRUMENTATION
#define CALLGRIND_STOP_INSTRUMENTATION
#endif

#define UNSET UINT64_MAX
#define MAX_WORKERS 1000000
#define MAX_QUEUED 40000000
#define MAX_EVENTS UINT64_C(10000000000)

static const char usage[] =
    "Usage: lsched-bench LOAD [options]\n"
    "\n"
    "One event: advance the clock; finish, retrieve and forget a random running task; submit\n"
    "one; schedule until idle. The new task asks for what the old one did, so the mix of requests\n"
    "is steady. The clock's step is 10 minutes over the tasks running at the start, so a task\n"
    "runs for about 10 minutes: 4 ms a step for uniform at 10,000 workers. In mixed and\n"
    "everything, the clock goes to the end of the task whose run time is over first.\n"
    "\n"
    "  --workers W   workers, each with 16 cores, 64 GiB of memory and 256 GiB of disk\n"
    "  --queued Q    tasks queued at the start\n"
    "  --events N    events to measure\n"
    "  --warmup N    events to run before those (the default grows with W)\n"
    "  --seed S      for the requests and the order of finishing (default 1)\n"
    "  --clock C     wall (default); cpu, which other programs do not disturb but which is slow\n"
    "                to read; or none, for counting instructions. It is read once a call.\n"
    "  --baseline    time a linear scan on the same events (1,000 of them, evenly spaced)\n"
    "  --audit       recount the library's books at the end\n"
    "\n"
    "Bytes are those asked of the allocator, and 16 a block. Loads, and their default W, Q, N "
    "and warm-up:\n"
    "\n";

_Noreturn void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("lsched-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void *zeroed(size_t count, size_t element_size)
{
    void *memory = calloc(count, element_size);
    if (memory == NULL)
        die("out of memory");
    return memory;
}

static _Noreturn void help(void)
{
    fputs(usage, stdout);
    for (const struct load *load = loads; load < loads + load_count; load++)
        printf("  %-15s %s\n  %-15s (%u, %u, %u, %u)\n", load->name, load->about, "", load->workers,
               load->queued, load->events, load->warmup);
    exit(0);
}

static uint64_t number(const char *option, const char *text, uint64_t least, uint64_t most)
{
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end != '\0' || value < least || value > most)
        die("%s takes a number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", option, least, most,
            text);
    return value;
}

static enum clock_kind clock_named(const char *name)
{
    static const char *const names[] = {"wall", "cpu", "none"};
    for (enum clock_kind kind = CLOCK_KIND_WALL; kind <= CLOCK_KIND_NONE; kind++)
        if (strcmp(name, names[kind]) == 0)
            return kind;
    die("--clock takes wall, cpu or none, not \"%s\"", name);
}

static const struct load *load_named(const char *name)
{
    for (const struct load *load = loads; load < loads + load_count; load++)
        if (strcmp(name, load->name) == 0)
            return load;
    die("there is no load \"%s\"; --help lists them", name);
}

static void set_option(struct settings *settings, int option)
{
    switch (option) {
    case 'w':
        settings->workers = number("--workers", optarg, 1, MAX_WORKERS);
        break;
    case 'q':
        settings->queued = number("--queued", optarg, 0, MAX_QUEUED);
        break;
    case 'e':
        settings->events = number("--events", optarg, 1, MAX_EVENTS);
        break;
    case 'u':
        settings->warmup = number("--warmup", optarg, 0, MAX_EVENTS);
        break;
    case 's':
        settings->seed = number("--seed", optarg, 0, UINT32_MAX);
        break;
    case 'c':
        settings->clock = clock_named(optarg);
        break;
    case 'b':
        settings->baseline = true;
        break;
    case 'a':
        settings->audit = true;
        break;
    case 'h':
        help();
    default:
        die("see --help");
    }
}

static void fit_to_load(struct settings *settings)
{
    const struct load *load = settings->load;
    if (settings->workers == UNSET)
        settings->workers = load->workers;
    if (settings->events == UNSET)
        settings->events = load->event == remove_a_worker ? settings->workers : load->events;
    if (settings->warmup == UNSET)
        settings->warmup = load->warmup * settings->workers / load->workers;
    if (load->queued == 0 && settings->queued != UNSET && settings->queued != 0)
        fprintf(stderr, "lsched-bench: nothing waits in %s, so --queued is ignored\n", load->name);
    if (load->queued == 0 || settings->queued == UNSET)
        settings->queued = load->queued;

    if (load->event == remove_a_worker && settings->warmup + settings->events > settings->workers)
        die("%s has at most one event a worker", load->name);
    if (load->event == move_an_account && settings->warmup + settings->events > USERS)
        die("%s has at most one event a user", load->name);
    if (settings->baseline && !load->scannable)
        die("the linear scan does not know the rules that %s is about", load->name);
    if (settings->baseline && settings->clock == CLOCK_KIND_NONE)
        die("--baseline needs a clock");
}

static struct settings read_settings(int argc, char **argv)
{
    static const struct option options[] = {
        {"workers", required_argument, NULL, 'w'}, {"queued", required_argument, NULL, 'q'},
        {"events", required_argument, NULL, 'e'},  {"warmup", required_argument, NULL, 'u'},
        {"seed", required_argument, NULL, 's'},    {"clock", required_argument, NULL, 'c'},
        {"baseline", no_argument, NULL, 'b'},      {"audit", no_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},          {0}};
    struct settings settings = {
        .workers = UNSET, .queued = UNSET, .events = UNSET, .warmup = UNSET, .seed = 1};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        set_option(&settings, option);
    if (optind != argc - 1)
        die("name one load; --help lists them");
    settings.load = load_named(argv[optind]);
    fit_to_load(&settings);
    return settings;
}

static double percent(int64_t part, int64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static bool nearly_used_up(const lsched_limit *limit, const lsched_load *load)
{
    return percent(load->used.millicores, limit->resources.millicores) >= 90;
}

/* Shows that the limits do bind. */
static void print_limits(struct cluster *c)
{
    unsigned binding = 0;
    for (uint32_t user = 1; user <= c->settings.load->users; user++) {
        lsched_account_info info = {.size = sizeof info};
        CALL(c, lsched_account_get, c->user_names[user], &info);
        binding += nearly_used_up(&info.limit, &info.load);
    }
    printf("users at 90%% of their limit: %u\n", binding);
    if (urgent_limit_millicores(&c->settings) != 0) {
        lsched_qos_info info = {.size = sizeof info};
        CALL(c, lsched_qos_get, "urgent", &info);
        printf("QOS limit in use: %.1f %%\n",
               percent(info.load.used.millicores, info.limit.resources.millicores));
    }
}

static int64_t reserved_workers(struct cluster *c)
{
    lsched_worker_info info = {.size = sizeof info};
    int64_t reserved = 0;
    for (uint64_t id = 1; id <= c->settings.workers; id++)
        reserved += lsched_worker_get(c->s, id, &info) == LSCHED_OK && info.reserved_for != 0;
    return reserved;
}

static void print_cluster(struct cluster *c, const lsched_stats *end)
{
    printf("load: %s\n", c->settings.load->name);
    printf("workers: %" PRIu64 "\n", c->settings.workers);
    printf("events: %" PRIu64 "\n", c->settings.events);
    printf("clock step: %.3f ms\n", (double)c->step_ns / LSCHED_MILLISECOND);
    printf("queued at the end: %" PRIu64 "\n", end->tasks[LSCHED_TASK_QUEUED]);
    printf("running at the end: %" PRIu64 "\n", end->tasks[LSCHED_TASK_ASSIGNED]);
    printf("cores in use: %.1f %%\n", percent(end->used.millicores, end->total.millicores));
    printf("memory in use: %.1f %%\n", percent(end->used.memory_bytes, end->total.memory_bytes));
    printf("workers reserved: %.1f %%\n", percent(reserved_workers(c), (int64_t)end->workers));
    if (c->settings.load->limits != LIMITS_NONE)
        print_limits(c);
}

static void print_work(const lsched_stats *start, const lsched_stats *end, double events)
{
    printf("starts an event: %.3f\n", (double)(end->assignments - start->assignments) / events);
    printf("index visits an event: %.1f\n",
           (double)(end->index_visits - start->index_visits) / events);
}

static void print_memory(const struct cluster *c, size_t bytes_before)
{
    if (c->bytes_per_queued_task != 0)
        printf("bytes a queued task: %.1f\n", c->bytes_per_queued_task);
    printf("bytes before the events: %zu\n", bytes_before);
    printf("bytes after the events: %zu\n", c->meter.bytes);
    printf("bytes at the peak: %zu\n", c->meter.peak_bytes);
    printf("peak resident memory: %.1f MiB\n", (double)peak_resident_bytes() / LSCHED_MIB);
}

static double mean_ns(const struct meter *meter)
{
    return (double)meter->total_ns / (double)meter->events;
}

static void print_times(const struct meter *meter, struct longest_call in_set_up)
{
    printf("mean time: %.3f us\n", mean_ns(meter) / 1e3);
    printf("99th percentile: %.3f us\n", (double)meter_percentile_ns(meter, 99) / 1e3);
    printf("worst time: %.3f us\n", (double)meter->worst_ns / 1e3);
    printf("longest call: %.3f us in %s\n", (double)meter->longest.ns / 1e3, meter->longest.name);
    printf("longest call of the set-up: %.3f us in %s\n", (double)in_set_up.ns / 1e3,
           in_set_up.name);
}

static void benchmark(struct cluster *c)
{
    cluster_set_up(c);
    struct longest_call in_set_up = c->meter.longest;
    run_events(c, c->settings.warmup);

    lsched_stats start = cluster_stats(c);
    size_t bytes_before = c->meter.bytes, first_step = c->step_count;
    CALLGRIND_START_INSTRUMENTATION;
    run_events(c, c->settings.events);
    CALLGRIND_STOP_INSTRUMENTATION;
    c->meter.clock = CLOCK_KIND_NONE;
    lsched_stats end = cluster_stats(c);

    print_cluster(c, &end);
    print_work(&start, &end, (double)c->settings.events);
    print_memory(c, bytes_before);
    if (c->settings.clock != CLOCK_KIND_NONE)
        print_times(&c->meter, in_set_up);
    if (c->settings.baseline) {
        double scan_ns = scan_mean_ns(c, first_step);
        printf("baseline mean time: %.3f us\n", scan_ns / 1e3);
        printf("baseline ratio: %.2f\n", scan_ns / mean_ns(&c->meter));
    }
    if (c->settings.audit) {
        after(c, "lsched_audit", lsched_audit(c->s));
        puts("audit: clean");
    }
    cluster_tear_down(c);
}

int main(int argc, char **argv)
{
    static struct cluster cluster;
    cluster.settings = read_settings(argc, argv);
    benchmark(&cluster);
    return 0;
}
