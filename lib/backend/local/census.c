#define _GNU_SOURCE

#include "backend/local/census.h"

#include "base/wide.h"
#include "os/proc.h"

#include <signal.h>
#include <unistd.h>
#include <utlist.h>

/* Process ids take longer than this to come round: there are 32,768 at the least. */
#define YOUNG_NS (100 * LSCHED_MILLISECOND)

#define SHORTEST_SAMPLE_NS (50 * LSCHED_MILLISECOND)
#define LONGEST_SAMPLE_NS LSCHED_SECOND

/* About a hundred times what each costs, so that sampling takes a hundredth of a core at most. */
#define REST_PER_PROBE_NS (LSCHED_MILLISECOND / 5)
#define REST_PER_MEASUREMENT_NS (3 * LSCHED_MILLISECOND)

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

static struct household **bucket_of(struct census *census, struct family family)
{
    return &census->buckets[family.leader % CENSUS_BUCKETS];
}

static struct household *find(struct census *census, struct family family)
{
    struct household *household = *bucket_of(census, family);

    while (household != NULL && household->family.mark != family.mark)
        household = household->next_in_bucket;
    return household;
}

void lsched__census_add(struct census *census, struct household *household, struct family family,
                        int64_t founded_ns)
{
    *household = (struct household){.family = family, .founded_ns = founded_ns};
    LL_PREPEND2(*bucket_of(census, family), household, next_in_bucket);

    int64_t soon_ns = max64(founded_ns + SHORTEST_SAMPLE_NS, census->rest_ns);
    if (census->sample_ns == 0 || census->sample_ns > soon_ns)
        census->sample_ns = soon_ns;
    census->youngest_ns = founded_ns;
}

void lsched__census_remove(struct census *census, struct household *household)
{
    struct household **link = bucket_of(census, household->family);

    while (*link != household)
        link = &(*link)->next_in_bucket;
    *link = household->next_in_bucket;
}

void lsched__census_ask(struct census *census, struct household *household)
{
    household->is_alive = false;
    if (household->is_asking || household->family.mark == 0)
        return;
    household->is_asking = true;
    LL_PREPEND2(census->asking, household, next_asking);
}

void lsched__census_signal(struct census *census, struct household *household, int signal)
{
    if (signal == SIGSTOP || signal == SIGCONT)
        household->signals &= ~(BIT(SIGSTOP) | BIT(SIGCONT));
    household->signals |= BIT(signal);
    lsched__census_ask(census, household);
}

static void answer_one(pid_t pid, struct family family, void *census)
{
    struct household *household = find(census, family);

    if (household == NULL || !household->is_asking)
        return;
    household->is_alive = household->is_alive || lsched__is_alive(pid);
    if (household->signals == 0 || getpgid(pid) == family.leader || !lsched__is_process(pid))
        return;
    for (int signal = 1; signal <= 64; signal++) {
        if ((household->signals & BIT(signal)) != 0)
            kill(pid, signal);
    }
}

void lsched__census_answer(struct census *census, int64_t now_ns)
{
    const struct household *oldest = census->asking;

    if (oldest == NULL)
        return;
    for (struct household *other = census->asking; other != NULL; other = other->next_asking)
        oldest = other->founded_ns < oldest->founded_ns ? other : oldest;
    lsched__visit_families(now_ns - oldest->founded_ns < YOUNG_NS ? oldest->family.leader : 0,
                           answer_one, census);
    for (; census->asking != NULL; census->asking = census->asking->next_asking) {
        census->asking->is_asking = false;
        census->asking->signals = 0;
    }
}

static void measure_one(pid_t pid, struct family family, void *context)
{
    struct census *census = context;
    struct household *household = find(census, family);

    if (household == NULL || !lsched__is_process(pid))
        return;

    struct process_usage usage = lsched__usage_of(pid);
    household->sample_memory_bytes += usage.memory_bytes;
    household->sample_cpu_time_ns += usage.cpu_time_ns;
    household->peak_memory_bytes =
        max64(max64(household->sample_memory_bytes, usage.peak_memory_bytes),
              household->peak_memory_bytes);
    household->cpu_time_ns = max64(household->cpu_time_ns, household->sample_cpu_time_ns);
    census->rest_ns += REST_PER_MEASUREMENT_NS;
}

void lsched__census_sample(struct census *census, int64_t now_ns)
{
    for (size_t i = 0; i < CENSUS_BUCKETS; i++) {
        for (struct household *each = census->buckets[i]; each != NULL; each = each->next_in_bucket)
            each->sample_memory_bytes = each->sample_cpu_time_ns = 0;
    }
    census->rest_ns = now_ns;
    int64_t probes = lsched__visit_families(0, measure_one, census);
    census->rest_ns += probes * REST_PER_PROBE_NS;

    /* A short job needs early samples, and a long one does not need many. */
    int64_t wait_ns =
        min64(max64((now_ns - census->youngest_ns) / 2, SHORTEST_SAMPLE_NS), LONGEST_SAMPLE_NS);
    census->sample_ns = max64(now_ns + wait_ns, census->rest_ns);
}
