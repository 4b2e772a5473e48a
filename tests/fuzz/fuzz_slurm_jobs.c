/* What squeue, sacct and sbatch print: a row that is accepted makes sense. */
#include "fuzz.h"

#include "backend/slurm/output.h"

static bool is_within(struct span part, struct span whole)
{
    return part.length == 0 ||
           (part.start >= whole.start && part.start + part.length <= whole.start + whole.length);
}

static void check_row(const struct job_row *row, struct span line)
{
    const struct job_end *end = &row->end;

    REQUIRE(lsched__is_job_id(lsched__span(row->id)));
    REQUIRE(row->id[strspn(row->id, "0123456789_")] == '\0'); /* It goes on a command line. */
    REQUIRE(is_within(row->state, line) && is_within(row->name, line));
    REQUIRE(is_within(row->reason, line) && (row->has_comment || !row->has_tag));
    REQUIRE(row->priority >= 0 && row->restarts >= 0);
    if (row->stage != ROW_ENDED)
        return;
    REQUIRE(end->outcome != 0 && end->run_time_ns >= 0);
    REQUIRE(end->exit_code >= -1 && end->exit_code <= 255 && end->signal >= 0 && end->signal <= 64);
    REQUIRE(end->outcome != LSCHED_OUTCOME_SUCCEEDED ||
            (lsched__span_is(row->state, "COMPLETED") && end->signal == 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    struct span output = {(const char *)bytes, count}, line;
    struct job_row row;
    int64_t id;

    if (lsched__read_sbatch_id(output, &id))
        REQUIRE(id > 0 && id <= UINT32_MAX);
    lsched__classify_refusal(output);
    while (lsched__span_next_line(&output, &line)) {
        if (lsched__read_sacct_row(line, &row))
            check_row(&row, line);
        if (!lsched__read_squeue_row(line, &row))
            continue;
        check_row(&row, line);
        if (lsched__classify_hold(row.reason) == HOLD_BAD_CONSTRAINTS)
            REQUIRE(lsched__classify_reason(row.reason, false) == LSCHED_WAIT_HELD);
        else
            REQUIRE(lsched__classify_reason(row.reason, false) != 0);
    }
    return 0;
}
