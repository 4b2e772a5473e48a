/* What scontrol, sinfo and sacctmgr print, and the jobs planned from it. The input is the reports
 * in the order of `enum cluster_report`, then a job's options on each line, with "~" between the
 * parts. */
#include "fuzz.h"

#include "backend/slurm/plan.h"
#include "base/memory.h"

static void check_summary(const lsched_slurm_cluster *summary)
{
    const lsched_resources *total = &summary->total;

    REQUIRE((summary->nodes > 0) == (total->millicores > 0));
    REQUIRE(total->millicores <= LSCHED_MAX_MILLI);
    REQUIRE(total->milligpus >= 0 && total->milligpus <= LSCHED_MAX_MILLI);
    REQUIRE(total->memory_bytes >= 0 && total->memory_bytes <= LSCHED_MAX_AMOUNT);
    REQUIRE(total->disk_bytes >= 0 && total->disk_bytes <= LSCHED_MAX_AMOUNT);
}

static void check_plan(const struct cluster *cluster, const char *options,
                       const lsched_allocator *allocator)
{
    static struct planner planner;
    static struct plan plan;
    lsched_job_spec spec = {.size = sizeof spec, .sbatch_options = options};
    struct text words = {.allocator = allocator};
    lsched_error error = {""};

    REQUIRE(lsched__planner_init(&planner, &(lsched_slurm_options){0}, NULL) == LSCHED_OK);
    if (lsched__plan(&plan, &planner, cluster, &spec, &error) != LSCHED_OK) {
        REQUIRE(is_one_line(error.message));
        return;
    }

    /* sbatch would take any other word for the script. */
    lsched__plan_write(&plan, false, &words);
    for (const char *word = words.data; word < words.data + words.length; word += strlen(word) + 1)
        REQUIRE(strncmp(word, "--", 2) == 0 && word[2] != '\0');
    lsched__text_free(&words);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    struct span rest = {(const char *)bytes, count}, line;
    struct cluster cluster = {0};
    lsched_allocator allocator;

    REQUIRE(lsched__allocator_init(&allocator, NULL, NULL) == LSCHED_OK);
    for (enum cluster_report report = 0; report < REPORT_COUNT; report++) {
        struct span part = lsched__span_cut(&rest, '~');
        cluster.reports[report] =
            (struct text){.data = copy_of(part.start, part.length), .length = part.length};
        REQUIRE(lsched__cluster_read(&cluster, report, &allocator));
    }
    check_summary(&cluster.summary);
    while (lsched__span_next_line(&rest, &line)) {
        char *options = copy_of(line.start, line.length);
        check_plan(&cluster, options, &allocator);
        free(options);
    }
    lsched__cluster_free(&cluster, &allocator);
    return 0;
}
