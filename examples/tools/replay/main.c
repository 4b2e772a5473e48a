/* lsched-replay: tries a scheduling policy on a cluster's job log. */
#define _POSIX_C_SOURCE 200809L

#include "replay.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "Usage: lsched-replay [options] LOG|-\n"
    "\n"
    "Replays a job log on one pool of processors. The log is the output of sacct -P with its\n"
    "header line, or in the Standard Workload Format, and may be gzipped.\n"
    "\n"
    "Policy:\n"
    "  --order ORDER    strict, greedy or backfill (the default: EASY backfilling)\n"
    "  --procs N        processors in the pool; by default the log's MaxProcs or MaxNodes, or\n"
    "                   the most that sacct shows in use at once\n"
    "  --fair-share     rank by the recent usage of accounts (groups), then of their users\n"
    "  --half-life T    of that usage, such as 12h, 30d or unlimited (default 7d)\n"
    "  --short-first    let short and small jobs go up to a day ahead of their turn\n"
    "  --user-limit N   most processors that one user holds at a time\n"
    "\n"
    "Output, by default a summary:\n"
    "  --users          add a table of each user's waits and usage\n"
    "  --starts         print only \"job-number start-second\" lines\n"
    "  --csv FILE|-     write a row for each job; with -, print only that\n"
    "  --help, --version\n";

struct arguments {
    struct policy policy;
    const char *log, *csv;
    bool users, starts;
};

static int64_t read_processors(const char *option, const char *text)
{
    char *end;
    long long count = strtoll(text, &end, 10);
    if (*end != '\0' || count < 1 || count > LOG_MAX_PROCESSORS)
        die("%s takes a whole number from 1 to %d, not \"%s\"", option, LOG_MAX_PROCESSORS, text);
    return count;
}

static enum lsched_order read_order(const char *text)
{
    if (strcasecmp(text, "strict") == 0)
        return LSCHED_ORDER_STRICT;
    if (strcasecmp(text, "greedy") == 0)
        return LSCHED_ORDER_GREEDY;
    if (strcasecmp(text, "backfill") != 0)
        die("--order takes strict, greedy or backfill, not \"%s\"", text);
    return LSCHED_ORDER_BACKFILL;
}

static int64_t read_half_life(const char *text)
{
    int64_t ns;
    lsched_error error;
    if (lsched_parse_duration(text, LSCHED_SECOND, &ns, &error) != LSCHED_OK)
        die("--half-life: %s", error.message);
    if (ns < LSCHED_SECOND)
        die("--half-life is at least a second, not \"%s\"", text);
    return ns;
}

static void set_option(struct arguments *arguments, int option)
{
    switch (option) {
    case 'o':
        arguments->policy.order = read_order(optarg);
        break;
    case 'p':
        arguments->policy.processors = read_processors("--procs", optarg);
        break;
    case 'f':
        arguments->policy.fair_share = true;
        break;
    case 'S':
        arguments->policy.short_first = true;
        break;
    case 'd':
        arguments->policy.half_life_ns = read_half_life(optarg);
        break;
    case 'l':
        arguments->policy.user_limit = read_processors("--user-limit", optarg);
        break;
    case 'u':
        arguments->users = true;
        break;
    case 's':
        arguments->starts = true;
        break;
    case 'c':
        arguments->csv = optarg;
        break;
    case 'h':
        fputs(usage, stdout);
        exit(0);
    case 'v':
        printf("lsched-replay %s\n", lsched_version_string());
        exit(0);
    default:
        die("see --help");
    }
}

static bool is_dash(const char *path)
{
    return path != NULL && strcmp(path, "-") == 0;
}

static struct arguments read_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"order", required_argument, NULL, 'o'},     {"procs", required_argument, NULL, 'p'},
        {"fair-share", no_argument, NULL, 'f'},      {"short-first", no_argument, NULL, 'S'},
        {"half-life", required_argument, NULL, 'd'}, {"user-limit", required_argument, NULL, 'l'},
        {"users", no_argument, NULL, 'u'},           {"starts", no_argument, NULL, 's'},
        {"csv", required_argument, NULL, 'c'},       {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},         {0}};
    struct arguments arguments = {0};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        set_option(&arguments, option);
    if (optind != argc - 1)
        die("name one log, or - for standard input; see --help");
    arguments.log = argv[optind];

    if (arguments.users + arguments.starts + is_dash(arguments.csv) > 1)
        die("give only one of --users, --starts and --csv -, as each takes standard output");
    if (arguments.policy.half_life_ns != 0 && !arguments.policy.fair_share)
        die("--half-life does nothing without --fair-share");
    return arguments;
}

static bool is_same_file(int descriptor, const char *path)
{
    struct stat a, b;
    return fstat(descriptor, &a) == 0 && stat(path, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void load_jobs(struct replay *replay, const struct arguments *arguments)
{
    const char *name = is_dash(arguments->log) ? "standard input" : arguments->log;
    int descriptor = is_dash(arguments->log) ? STDIN_FILENO : open(name, O_RDONLY);
    if (descriptor < 0)
        die("%s: %s", name, strerror(errno));
    if (arguments->csv != NULL && is_same_file(descriptor, arguments->csv))
        die("--csv %s would overwrite the log", arguments->csv);

    static struct job_log log;
    read_log(descriptor, name, &log);
    close(descriptor);
    if (log.rows.count == 0)
        die("%s holds no job%s", name,
            log.is_sacct ? " that has run and ended; " SACCT_ADVICE : "");
    bool needs_users =
        arguments->users || replay->policy.fair_share || replay->policy.user_limit != 0;
    if (log.is_sacct && needs_users && !sacct_has_users(&log.sacct))
        die("%s: there is no column User; " SACCT_ADVICE, name);
    if (replay->policy.processors == 0)
        replay->policy.processors = log.max_procs != 0 ? log.max_procs : log.max_nodes;
    if (replay->policy.processors == 0 && !log.is_sacct)
        die("%s has no MaxProcs or MaxNodes header; give --procs", name);
    replay->is_sacct = log.is_sacct;
    if (log.is_sacct)
        take_names(&replay->names, &log.rows);
    choose_jobs(replay, &log.rows);
    rows_free(&log.rows);
}

static void close_output(FILE *file, const char *name)
{
    bool failed = ferror(file) != 0;
    if (fclose(file) != 0 || failed)
        die("cannot write %s: %s", name, strerror(errno));
}

static void write_csv(const struct replay *replay, const char *path)
{
    FILE *file = fopen(path, "w");
    if (file == NULL)
        die("cannot write %s: %s", path, strerror(errno));
    print_csv(replay, file);
    close_output(file, path);
}

int main(int argc, char **argv)
{
    struct arguments arguments = read_arguments(argc, argv);
    struct replay replay = {.policy = arguments.policy};
    load_jobs(&replay, &arguments);
    simulate(&replay);

    if (arguments.csv != NULL && !is_dash(arguments.csv))
        write_csv(&replay, arguments.csv);
    if (is_dash(arguments.csv))
        print_csv(&replay, stdout);
    else if (arguments.starts)
        print_starts(&replay);
    else
        print_summary(&replay);
    if (arguments.users)
        print_users(&replay);
    close_output(stdout, "standard output");
    free(replay.jobs);
    free_names(&replay.names);
    return 0;
}
