#include "backend/slurm/output.h"

#include "backend/slurm/job_tag.h"

#include <libsched/units.h>

#include <string.h>

/* What is left of Slurm's error 4021, "Slurmd could not connect IO", when read as a wait status. */
#define SIGNAL_OF_FAILED_LAUNCH 53

static const struct {
    char word[16];
    enum row_stage stage;
    enum lsched_job_outcome outcome;
} states[] = {
    {"PENDING", ROW_PENDING, 0},
    {"REQUEUED", ROW_PENDING, 0},
    {"REQUEUE_HOLD", ROW_PENDING, 0},
    {"SPECIAL_EXIT", ROW_PENDING, 0},
    {"RESV_DEL_HOLD", ROW_PENDING, 0},
    {"RUNNING", ROW_RUNNING, 0},
    {"SUSPENDED", ROW_RUNNING, 0},
    {"STOPPED", ROW_RUNNING, 0},
    {"COMPLETED", ROW_ENDED, LSCHED_OUTCOME_SUCCEEDED},
    {"FAILED", ROW_ENDED, LSCHED_OUTCOME_FAILED},
    {"CANCELLED", ROW_ENDED, LSCHED_OUTCOME_CANCELLED},
    {"TIMEOUT", ROW_ENDED, LSCHED_OUTCOME_TIMED_OUT},
    {"DEADLINE", ROW_ENDED, LSCHED_OUTCOME_TIMED_OUT},
    {"OUT_OF_MEMORY", ROW_ENDED, LSCHED_OUTCOME_OUT_OF_MEMORY},
    {"NODE_FAIL", ROW_ENDED, LSCHED_OUTCOME_NODE_FAILED},
    {"BOOT_FAIL", ROW_ENDED, LSCHED_OUTCOME_NODE_FAILED},
    {"PREEMPTED", ROW_ENDED, LSCHED_OUTCOME_PREEMPTED},
};

static struct span next_field(struct span *line)
{
    return lsched__span_trim(lsched__span_cut(line, '|'));
}

static bool read_count(struct span text, int64_t *count)
{
    return lsched__span_to_integer(text, count) && *count >= 0 && *count <= UINT32_MAX;
}

static bool read_id(struct span id, int64_t *task)
{
    bool is_task = id.length > 0 && memchr(id.start, '_', id.length) != NULL;
    int64_t job;

    *task = 0;
    return id.length < LSCHED_NATIVE_ID_SIZE && !lsched__span_contains(id, "-") &&
           read_count(lsched__span_cut(&id, '_'), &job) && job > 0 &&
           (!is_task || read_count(id, task));
}

bool lsched__is_job_id(struct span id)
{
    int64_t task;

    return read_id(id, &task);
}

bool lsched__read_duration(struct span text, int64_t *ns)
{
    char copy[32];

    return lsched__span_copy(text, copy, sizeof copy) &&
           lsched_parse_duration(copy, LSCHED_MINUTE, ns, NULL) == LSCHED_OK;
}

static void read_state(struct span field, struct job_row *row)
{
    row->state = lsched__span_cut(&field, ' '); /* "CANCELLED by 1234" */
    row->stage = ROW_CHANGING;
    for (size_t i = 0; i < sizeof states / sizeof *states; i++) {
        if (lsched__span_is(row->state, states[i].word)) {
            row->stage = states[i].stage;
            row->end.outcome = states[i].outcome;
        }
    }
}

/* "status:signal", or from squeue before 23.02 a raw wait status. */
static bool read_exit(struct span field, struct job_end *end)
{
    bool is_raw = !lsched__span_contains(field, ":");
    int64_t status, signal = 0;

    if (!read_count(lsched__span_cut(&field, ':'), &status) ||
        (!is_raw && !read_count(field, &signal)))
        return false;
    end->signal = (int)((is_raw ? status : signal) & 0x7f);
    end->exit_code = (int)((is_raw ? status >> 8 : status) & 0xff);

    bool exited = end->outcome == LSCHED_OUTCOME_SUCCEEDED || end->outcome == LSCHED_OUTCOME_FAILED;
    /* The controller writes a plain 1 for a job that it ends itself, which reads as SIGHUP. */
    if (!exited && end->signal == 1)
        end->signal = 0;
    if (end->outcome == LSCHED_OUTCOME_FAILED && end->signal == SIGNAL_OF_FAILED_LAUNCH) {
        *end = (struct job_end){
            .outcome = LSCHED_OUTCOME_NOT_STARTED,
            .exit_code = -1,
            .detail = "Slurm could not open the job's --input, --output or --error, or "
                      "its log in the state folder"};
    } else if (end->signal != 0 || !exited) {
        end->outcome = exited ? LSCHED_OUTCOME_KILLED : end->outcome;
        end->exit_code = -1;
        end->signal = end->signal <= 64 ? end->signal : 0; /* Beyond are Slurm's own codes. */
    }
    return true;
}

/* The four fields that both formats begin with. */
static bool read_start(struct span *line, struct job_row *row, int64_t *task)
{
    struct span id = next_field(line);

    *row = (struct job_row){0};
    if (!read_id(id, task))
        return false;
    lsched__span_copy(id, row->id, sizeof row->id);
    read_state(next_field(line), row);
    if (row->state.length == 0 || !read_exit(next_field(line), &row->end))
        return false;
    if (!lsched__read_duration(next_field(line), &row->end.run_time_ns))
        row->end.run_time_ns = 0; /* "INVALID", when clocks disagree. */
    return true;
}

/* After the name has been read. */
static void read_comment(struct span comment, int64_t task, struct job_row *row)
{
    struct span id = lsched__span(row->id), array = lsched__span_cut(&id, '_');

    row->array_mark = id.length > 0 ? lsched__array_mark(array, comment) : 0;
    row->has_comment = comment.length > 0;
    row->has_tag = lsched__comment_tag(lsched__span_cut(&comment, COMMENT_RUN_MARK), (uint64_t)task,
                                       &row->tag);
    row->run = comment.length > 0 ? lsched__span_cut(&comment, ' ') : row->name;
}

static void read_free_text(struct span line, struct job_row *row)
{
    int64_t seconds;

    row->reason = lsched__span_trim(lsched__span_cut(&line, '\x1f'));
    if (read_count(lsched__span_cut(&line, '\x1f'), &seconds))
        row->start_time_ns = seconds * LSCHED_SECOND;
    row->node = lsched__span_cut(&line, '\x1f');

    struct span request = lsched__span_cut(&line, '\x1f');
    row->partitions = next_field(&request);
    row->qos = next_field(&request);
    row->tres = next_field(&request);
    row->name = line;
}

bool lsched__row_is_suspended(const struct job_row *row)
{
    return lsched__span_is(row->state, "SUSPENDED");
}

bool lsched__read_squeue_row(struct span line, struct job_row *row)
{
    int64_t task;

    if (!read_start(&line, row, &task) || !read_count(next_field(&line), &row->priority) ||
        !lsched__span_to_integer(next_field(&line), &row->nice) || row->nice < INT32_MIN ||
        row->nice > INT32_MAX || !read_count(next_field(&line), &row->restarts) ||
        !lsched__span_contains(line, "|"))
        return false;

    struct span comment = next_field(&line);
    read_free_text(line, row);
    read_comment(comment, task, row);
    if (row->stage == ROW_RUNNING && lsched__span_is(row->reason, "Prolog"))
        row->stage = ROW_CHANGING; /* The launch may still fail. */
    return true;
}

bool lsched__read_sacct_row(struct span line, struct job_row *row)
{
    int64_t task;

    if (!read_start(&line, row, &task) || !lsched__span_contains(line, "|"))
        return false;
    row->name = next_field(&line);
    read_comment(line, task, row);
    if (row->end.outcome == LSCHED_OUTCOME_FAILED && row->end.exit_code == 0)
        row->end.exit_code = 128; /* Before 25.11, sacct drops that bit. */
    return true;
}

bool lsched__read_sbatch_id(struct span output, int64_t *id)
{
    struct span line;
    int64_t number;

    *id = 0;
    while (lsched__span_next_line(&output, &line)) {
        if (lsched__span_skip(&line, "Submitted batch job ")) /* A wrapper dropped --parsable. */
            line = lsched__span_cut(&line, ' ');
        if (read_count(lsched__span_cut(&line, ';'), &number))
            *id = number;
    }
    return *id > 0;
}

struct span lsched__read_trial_partition(struct span errors)
{
    struct span line;

    while (lsched__span_next_line(&errors, &line)) {
        if (!lsched__span_contains(line, " to start at "))
            continue;
        while (line.length > 0 && !lsched__span_skip(&line, "in partition "))
            lsched__span_cut(&line, ' ');
        return line;
    }
    return lsched__span("");
}

static bool contains_any(struct span text, const char *bar_separated)
{
    char part[64];

    for (struct span rest = lsched__span(bar_separated); rest.length > 0;) {
        lsched__span_copy(lsched__span_cut(&rest, '|'), part, sizeof part);
        if (lsched__span_contains(text, part))
            return true;
    }
    return false;
}

/* sbatch's last word on a submission, or everything if there is none. */
static struct span verdict_in(struct span errors)
{
    struct span rest = errors, line;

    while (lsched__span_next_line(&rest, &line)) {
        if (lsched__span_contains(line, "Batch job submission failed"))
            return line;
    }
    return errors;
}

/* Everyday words count only in the verdict, as a site's banner or its own refusal may have them. */
enum refusal lsched__classify_refusal(struct span errors)
{
    if (contains_any(errors, "Unable to contact slurm|Socket timed out|Zero Bytes|"
                             "Unexpected message|Transport endpoint|Message receive failure|"
                             "Message send failure|Insane message|Header lengths|"
                             "missing socket error") ||
        contains_any(verdict_in(errors),
                     "Unable to contact|timed out|Communication |Connection re|Broken pipe|"
                     "temporarily|try again|standby mode|rate limit|authentication error|"
                     "I/O error writing script"))
        return REFUSAL_OUTAGE;
    /* The line that mentions a "job submit limit" comes with permanent refusals too. */
    if (contains_any(errors, "SubmitJob|MaxJobCount|job queue full|jobs per hour"))
        return REFUSAL_SUBMIT_LIMIT;
    if (contains_any(errors, "array|too long"))
        return REFUSAL_TOO_LARGE;
    return contains_any(verdict_in(errors), "node configuration|Node count|this partition|"
                                            "No partition specified|partition not available|"
                                            "time limit is invalid|More processors")
               ? REFUSAL_WRONG_PLACE
               : REFUSAL_PERMANENT;
}

enum stuck_hold lsched__classify_hold(struct span reason)
{
    if (lsched__span_is(reason, "BadConstraints"))
        return HOLD_BAD_CONSTRAINTS;
    return contains_any(reason, "failed requeued held|failed_requeued_held") ? HOLD_LAUNCH_FAILED
                                                                             : HOLD_NONE;
}

/* Memory is left out: until a job has nodes, what Slurm shows of it may be a guess. */
struct span lsched__shared_limit_in(struct span reason)
{
    if (contains_any(reason, "QOSGrpCpuLimit|QOSMaxCpuPerUser|MaxCpuPerAccount"))
        return lsched__span("cpu");
    if (contains_any(reason, "QOSGrpNodeLimit|QOSMaxNodePerUser|MaxNodePerAccount"))
        return lsched__span("node");
    if (contains_any(reason, "QOSGrpGRES|QOSMaxGRESPerUser|MaxGRESPerAccount"))
        return lsched__span("gres/");
    return lsched__span("");
}

/* Limits that jobs share, such as QOSGrpCpuLimit, mean waiting: the reason does not tell whether a
 * job alone is over one. InvalidAccount does too, as it shows in passing on clusters without
 * accounting. */
enum lsched_job_wait lsched__classify_reason(struct span reason, bool has_choices)
{
    if (lsched__span_skip(&reason, "ReqNodeNotAvail")) /* Names of nodes follow. */
        return LSCHED_WAIT_TURN;
    if (contains_any(reason, "NeverSatisfied|ReservationInvalid| is invalid"))
        return LSCHED_WAIT_NEVER;
    if (contains_any(reason, "not permitted|not in group|NotAllowed|PartitionTimeLimit|"
                             "PartitionNodeLimit|PartitionConfig|InvalidQOS|PerJob|PerNode|QOSMin|"
                             "MaxMemPerLimit"))
        return has_choices ? LSCHED_WAIT_TURN : LSCHED_WAIT_NEVER;
    return contains_any(reason, "held|JobHold|BadConstraints|ReservationDeleted| was deleted|"
                                "special exit state")
               ? LSCHED_WAIT_HELD
               : LSCHED_WAIT_TURN;
}
