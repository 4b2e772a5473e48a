#include "backend/sbatch/catalog.h"

#include "base/error.h"

#include <stdbool.h>
#include <string.h>

/* In strcmp order. */
static const struct option_kind kinds[] = {
    {"account", 'A', VALUE_TEXT, OPTION_ACCOUNT},
    {"acctg-freq", 0, VALUE_TEXT, OPTION_OTHER},
    {"array", 'a', VALUE_REFUSED, OPTION_OTHER},
    {"batch", 0, VALUE_TEXT, OPTION_OTHER},
    {"bb", 0, VALUE_TEXT, OPTION_OTHER},
    {"bbf", 0, VALUE_TEXT, OPTION_OTHER},
    {"begin", 'b', VALUE_TEXT, OPTION_OTHER},
    {"chdir", 'D', VALUE_TEXT, OPTION_CHDIR},
    {"cluster", 0, VALUE_REFUSED, OPTION_OTHER},
    {"cluster-constraint", 0, VALUE_TEXT, OPTION_OTHER},
    {"clusters", 'M', VALUE_REFUSED, OPTION_OTHER},
    {"comment", 0, VALUE_REFUSED, OPTION_OTHER},
    {"constraint", 'C', VALUE_TEXT, OPTION_OTHER},
    {"container", 0, VALUE_TEXT, OPTION_OTHER},
    {"container-id", 0, VALUE_TEXT, OPTION_OTHER},
    {"contiguous", 0, VALUE_NONE, OPTION_OTHER},
    {"core-spec", 'S', VALUE_TEXT, OPTION_OTHER},
    {"cores-per-socket", 0, VALUE_TEXT, OPTION_OTHER},
    {"cpu-freq", 0, VALUE_TEXT, OPTION_OTHER},
    {"cpus-per-gpu", 0, VALUE_COUNT, OPTION_CPUS_PER_GPU},
    {"cpus-per-task", 'c', VALUE_CORES, OPTION_CPUS_PER_TASK},
    {"deadline", 0, VALUE_TEXT, OPTION_OTHER},
    {"delay-boot", 0, VALUE_TEXT, OPTION_OTHER},
    {"dependency", 'd', VALUE_TEXT, OPTION_DEPENDENCY},
    {"distribution", 'm', VALUE_TEXT, OPTION_OTHER},
    {"error", 'e', VALUE_TEXT, OPTION_ERROR},
    {"exclude", 'x', VALUE_TEXT, OPTION_OTHER},
    {"exclusive", 0, VALUE_OPTIONAL, OPTION_EXCLUSIVE},
    {"export", 0, VALUE_TEXT, OPTION_OTHER},
    {"export-file", 0, VALUE_TEXT, OPTION_OTHER},
    {"extra", 0, VALUE_TEXT, OPTION_OTHER},
    {"extra-node-info", 'B', VALUE_TEXT, OPTION_OTHER},
    {"get-user-env", 0, VALUE_OPTIONAL, OPTION_OTHER},
    {"gid", 0, VALUE_TEXT, OPTION_OTHER},
    {"gpu-bind", 0, VALUE_TEXT, OPTION_OTHER},
    {"gpu-freq", 0, VALUE_TEXT, OPTION_OTHER},
    {"gpus", 'G', VALUE_GPUS, OPTION_GPUS},
    {"gpus-per-node", 0, VALUE_GPUS, OPTION_GPUS_PER_NODE},
    {"gpus-per-socket", 0, VALUE_GPUS, OPTION_GPUS_PER_SOCKET},
    {"gpus-per-task", 0, VALUE_GPUS, OPTION_GPUS_PER_TASK},
    {"gres", 0, VALUE_GRES, OPTION_GRES},
    {"gres-flags", 0, VALUE_TEXT, OPTION_OTHER},
    {"help", 'h', VALUE_REFUSED_FLAG, OPTION_OTHER},
    {"hint", 0, VALUE_TEXT, OPTION_OTHER},
    {"hold", 'H', VALUE_NONE, OPTION_HOLD},
    {"ignore-pbs", 0, VALUE_NONE, OPTION_OTHER},
    {"input", 'i', VALUE_TEXT, OPTION_INPUT},
    {"job-name", 'J', VALUE_TEXT, OPTION_JOB_NAME},
    {"kill-on-invalid-dep", 0, VALUE_TEXT, OPTION_OTHER},
    {"licenses", 'L', VALUE_TEXT, OPTION_OTHER},
    {"mail-type", 0, VALUE_TEXT, OPTION_OTHER},
    {"mail-user", 0, VALUE_TEXT, OPTION_OTHER},
    {"mcs-label", 0, VALUE_TEXT, OPTION_OTHER},
    {"mem", 0, VALUE_SIZE, OPTION_MEM},
    {"mem-bind", 0, VALUE_TEXT, OPTION_OTHER},
    {"mem-per-cpu", 0, VALUE_SIZE, OPTION_MEM_PER_CPU},
    {"mem-per-gpu", 0, VALUE_SIZE, OPTION_MEM_PER_GPU},
    {"mincpus", 0, VALUE_COUNT, OPTION_MINCPUS},
    {"network", 0, VALUE_TEXT, OPTION_OTHER},
    {"nice", 0, VALUE_NICE, OPTION_NICE},
    {"no-kill", 'k', VALUE_OPTIONAL, OPTION_OTHER},
    {"no-requeue", 0, VALUE_NONE, OPTION_NO_REQUEUE},
    {"nodefile", 'F', VALUE_TEXT, OPTION_OTHER},
    {"nodelist", 'w', VALUE_TEXT, OPTION_OTHER},
    {"nodes", 'N', VALUE_NODES, OPTION_NODES},
    {"ntasks", 'n', VALUE_COUNT, OPTION_NTASKS},
    {"ntasks-per-core", 0, VALUE_TEXT, OPTION_OTHER},
    {"ntasks-per-gpu", 0, VALUE_COUNT, OPTION_NTASKS_PER_GPU},
    {"ntasks-per-node", 0, VALUE_COUNT, OPTION_NTASKS_PER_NODE},
    {"ntasks-per-socket", 0, VALUE_TEXT, OPTION_OTHER},
    {"open-mode", 0, VALUE_TEXT, OPTION_OTHER},
    {"output", 'o', VALUE_TEXT, OPTION_OUTPUT},
    {"overcommit", 'O', VALUE_NONE, OPTION_OVERCOMMIT},
    {"oversubscribe", 's', VALUE_NONE, OPTION_OTHER},
    {"parsable", 0, VALUE_NONE, OPTION_OTHER},
    {"partition", 'p', VALUE_TEXT, OPTION_PARTITION},
    {"power", 0, VALUE_TEXT, OPTION_OTHER},
    {"prefer", 0, VALUE_TEXT, OPTION_OTHER},
    {"priority", 0, VALUE_INTEGER, OPTION_PRIORITY},
    {"profile", 0, VALUE_TEXT, OPTION_OTHER},
    {"propagate", 0, VALUE_OPTIONAL, OPTION_OTHER},
    {"qos", 'q', VALUE_TEXT, OPTION_QOS},
    {"quiet", 'Q', VALUE_REFUSED_FLAG, OPTION_OTHER},
    {"reboot", 0, VALUE_NONE, OPTION_OTHER},
    {"requeue", 0, VALUE_OPTIONAL, OPTION_REQUEUE},
    {"reservation", 0, VALUE_TEXT, OPTION_RESERVATION},
    {"segment", 0, VALUE_TEXT, OPTION_OTHER},
    {"signal", 0, VALUE_TEXT, OPTION_OTHER},
    {"sockets-per-node", 0, VALUE_TEXT, OPTION_OTHER},
    {"spread-job", 0, VALUE_NONE, OPTION_OTHER},
    {"switches", 0, VALUE_TEXT, OPTION_OTHER},
    {"test-only", 0, VALUE_REFUSED_FLAG, OPTION_OTHER},
    {"thread-spec", 0, VALUE_TEXT, OPTION_OTHER},
    {"threads-per-core", 0, VALUE_TEXT, OPTION_OTHER},
    {"time", 't', VALUE_TIME, OPTION_TIME},
    {"time-min", 0, VALUE_TIME, OPTION_TIME_MIN},
    {"tmp", 0, VALUE_SIZE, OPTION_TMP},
    {"tres-bind", 0, VALUE_TEXT, OPTION_OTHER},
    {"tres-per-task", 0, VALUE_TEXT, OPTION_TRES_PER_TASK},
    {"uid", 0, VALUE_TEXT, OPTION_OTHER},
    {"usage", 0, VALUE_REFUSED_FLAG, OPTION_OTHER},
    {"use-min-nodes", 0, VALUE_NONE, OPTION_OTHER},
    {"verbose", 'v', VALUE_NONE, OPTION_OTHER},
    {"version", 'V', VALUE_REFUSED_FLAG, OPTION_OTHER},
    {"wait", 'W', VALUE_REFUSED_FLAG, OPTION_OTHER},
    {"wait-all-nodes", 0, VALUE_TEXT, OPTION_OTHER},
    {"wckey", 0, VALUE_TEXT, OPTION_OTHER},
    {"wrap", 0, VALUE_REFUSED, OPTION_OTHER},
};

#define KIND_COUNT (sizeof kinds / sizeof *kinds)

/* Those that only some versions have. They are apart so that they make no abbreviation ambiguous
 * which other versions take, as --res for --reservation. */
static const struct option_kind rare_kinds[] = {
    {"autocomplete", 0, VALUE_REFUSED, OPTION_OTHER},
    {"consolidate-segments", 0, VALUE_NONE, OPTION_OTHER},
    {"container-type", 0, VALUE_TEXT, OPTION_OTHER},
    {"context", 0, VALUE_TEXT, OPTION_OTHER},
    {"external", 0, VALUE_REFUSED_FLAG, OPTION_OTHER},
    {"mem-update", 0, VALUE_TEXT, OPTION_OTHER},
    {"ntasks-per-tres", 0, VALUE_COUNT, OPTION_NTASKS_PER_GPU},
    {"oom-kill-step", 0, VALUE_OPTIONAL, OPTION_OTHER},
    {"resources", 0, VALUE_TEXT, OPTION_OTHER},
    {"resv-ports", 0, VALUE_OPTIONAL, OPTION_OTHER},
    {"runtime", 0, VALUE_TEXT, OPTION_OTHER},
    {"spread-segments", 0, VALUE_NONE, OPTION_OTHER},
    {"stepmgr", 0, VALUE_NONE, OPTION_OTHER},
};

/* What DRMAA's native specification calls some of them, and an old name that sbatch still takes. */
static const char aliases[][2][16] = {{"job_name", "job-name"},
                                      {"time_limit", "time"},
                                      {"share", "oversubscribe"},
                                      {"tasks-per-node", "ntasks-per-node"}};

static size_t first_not_before(const char *name)
{
    size_t low = 0, high = KIND_COUNT;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(kinds[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_abbreviated(size_t index, const char *name)
{
    return index < KIND_COUNT && strncmp(kinds[index].name, name, strlen(name)) == 0;
}

/* NULL unless it stands for exactly one. */
static const struct option_kind *rare_kind(const char *name)
{
    const struct option_kind *found = NULL;

    for (size_t i = 0; i < sizeof rare_kinds / sizeof *rare_kinds; i++) {
        if (strncmp(rare_kinds[i].name, name, strlen(name)) != 0)
            continue;
        if (found != NULL)
            return NULL;
        found = &rare_kinds[i];
    }
    return found;
}

lsched_status lsched__option_by_name(const char *name, const struct option_kind **kind,
                                     lsched_error *error)
{
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++)
        name = strcmp(name, aliases[i][0]) == 0 ? aliases[i][1] : name;

    size_t first = first_not_before(name);
    *kind = is_abbreviated(first, name) ? &kinds[first] : rare_kind(name);
    if (!is_abbreviated(first, name) || strcmp(kinds[first].name, name) == 0 ||
        !is_abbreviated(first + 1, name))
        return LSCHED_OK;
    return lsched__fail(error, LSCHED_E_INVALID, "--%s is ambiguous: it could be --%s or --%s",
                        name, kinds[first].name, kinds[first + 1].name);
}

const struct option_kind *lsched__option_by_letter(char letter)
{
    for (size_t i = 0; i < KIND_COUNT; i++) {
        if (kinds[i].letter == letter)
            return &kinds[i];
    }
    return NULL;
}
