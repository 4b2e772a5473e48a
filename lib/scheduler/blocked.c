/* Calls that say why a task waits. */
#include "scheduler/explain.h"
#include "scheduler/sentences.h"

const char *lsched_reason_name(uint32_t reason)
{
    static const char names[][20] = {
        "UNKNOWN",   "HELD",     "NOT_BEFORE", "DEPENDENCY",  "NO_MATCHING_WORKER",
        "TOO_LARGE", "CAPACITY", "LIMIT",      "RESERVATION", "DATA",
        "PAUSED",    "DECLINED", "PREEMPTION", "JOB_PENDING"};

    return names[reason < sizeof names / sizeof names[0] ? reason : 0];
}

/* What has been found about one task, and where it goes. */
struct answer {
    const struct books *books;
    const struct task *task;
    struct worker *worker; /* If not NULL, the only one to consider. */
    size_t count, unsaid;
    lsched_blocker *blockers;
    size_t element_size, capacity;
    lsched_error line;
};

static lsched_status ask(lsched *s, struct answer *answer,
                         void (*add)(void *, const struct blocker *))
{
    struct why_query why_query = {
        .report = add, .context = answer, .reasons = UINT32_MAX, .worker = answer->worker};

    if (answer->task->state != LSCHED_TASK_QUEUED)
        return LSCHED_OK;
    if (lsched__why_query_open(&why_query, &s->policy)) {
        lsched__why(&why_query, answer->task);
        if (lsched__why_query_close(&why_query))
            return LSCHED_OK;
    }
    return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory to find why task %" PRIu64 " waits",
                  answer->task->link.id);
}

static void add_blocker(void *context, const struct blocker *blocker)
{
    struct answer *answer = context;

    if (answer->count++ >= answer->capacity)
        return;

    lsched_blocker written = {.reason = blocker->reason,
                              .scope = blocker->scope,
                              .resource = blocker->resource,
                              .needed = blocker->needed,
                              .available = blocker->available,
                              .total = blocker->total,
                              .until_ns = blocker->until_ns,
                              .worker = blocker->worker,
                              .other_task = blocker->other_task,
                              .data = blocker->data,
                              .task_ahead = blocker->task_ahead};
    if (blocker->name != NULL)
        copy_name(written.name, blocker->name);
    if (blocker->account_ahead != NULL)
        copy_name(written.account_ahead, blocker->account_ahead->name);

    if (blocker->qos != NULL)
        copy_name(written.qos, blocker->qos->name);
    if (blocker->account != NULL)
        copy_name(written.account, blocker->account->name);
    lsched__say_blocker(&answer->line, answer->books, answer->task, answer->worker, blocker,
                        NAME_THE_TASK);
    memcpy(written.text, answer->line.message, strlen(answer->line.message) + 1);
    lsched__write_element(answer->blockers, answer->element_size, answer->count - 1, &written,
                          sizeof written);
}

lsched_status lsched_task_why(lsched *s, uint64_t id, lsched_blocker *blockers, size_t element_size,
                              size_t capacity, size_t *count)
{
    struct task *task;

    LSCHED_TRY(need_list(s, blockers, element_size, capacity, count, "lsched_blocker"));
    LSCHED_TRY(need_task(s, id, &task));

    struct answer answer = {.books = &s->books,
                            .task = task,
                            .blockers = blockers,
                            .element_size = element_size,
                            .capacity = capacity};

    LSCHED_TRY(ask(s, &answer, add_blocker));
    *count = answer.count;
    return LSCHED_OK;
}

/* Once a sentence does not fit the line whole, the rest are only counted. */
static void add_sentence(void *context, const struct blocker *blocker)
{
    const size_t room = LSCHED_MESSAGE_SIZE - sizeof ". . There are 4294967295 more reasons";
    struct answer *answer = context;
    lsched_error sentence;

    if (answer->count++ == 0) {
        lsched__say_blocker(&answer->line, answer->books, answer->task, answer->worker, blocker,
                            NAME_THE_TASK);
        return;
    }
    if (answer->unsaid == 0)
        lsched__say_blocker(&sentence, answer->books, answer->task, answer->worker, blocker,
                            SAY_ALSO);
    if (answer->unsaid == 0 && strlen(answer->line.message) + strlen(sentence.message) <= room)
        lsched__say(&answer->line, "%s. %s", answer->line.message, sentence.message);
    else
        answer->unsaid++;
}

lsched_status lsched__explain(lsched *s, const struct task *task, struct worker *worker,
                              lsched_error *line)
{
    struct answer answer = {.books = &s->books, .task = task, .worker = worker};

    LSCHED_TRY(ask(s, &answer, add_sentence));
    if (answer.count == 0)
        lsched__say(line, "task %" PRIu64 " can start", task->link.id);
    else if (answer.unsaid > 0)
        lsched__say(line, "%s. There %s %zu more reason%s", answer.line.message,
                    answer.unsaid == 1 ? "is" : "are", answer.unsaid,
                    answer.unsaid == 1 ? "" : "s");
    else
        *line = answer.line;
    return LSCHED_OK;
}

static void copy_cut(char *text, size_t text_size, const char *line)
{
    size_t length = strlen(line);

    if (length >= text_size) {
        length = text_size - 1;
        while (length > 0 && ((unsigned char)line[length] & 0xc0) == 0x80)
            length--;
    }
    memcpy(text, line, length);
    text[length] = '\0';
}

static const char *cause_of_failure(const struct task *task)
{
    switch (task->failed_by) {
    case LSCHED_EVENT_DEPENDENCY_FAILED:
        return ": a task that it depends on did not end DONE";
    case LSCHED_EVENT_TOO_MANY_FAILURES:
        return ": it failed with no retry left";
    case LSCHED_EVENT_TOO_MANY_LOSSES:
        return ": its worker was lost with no retry left";
    case LSCHED_EVENT_EXPIRED:
        return ": it was still queued at the latest time for its start";
    default:
        return "";
    }
}

lsched_status lsched_task_explain(lsched *s, uint64_t id, char *text, size_t text_size)
{
    struct task *task;

    LSCHED_TRY(need_task(s, id, &task));
    LSCHED_TRY(need_pointer(s, text, "text"));
    if (text_size == 0)
        return REFUSE(s, LSCHED_E_INVALID, "text_size is 0");

    lsched_error line;
    if (task->attempt != NULL)
        lsched__say(&line, "task %" PRIu64 " is %s on worker %" PRIu64 "%s", id,
                    lsched_state_name(task->state), task->attempt->worker->link.id,
                    attempt_is_preempted(task->attempt) ? ", and is being preempted" : "");
    else if (task->state != LSCHED_TASK_QUEUED)
        lsched__say(&line, "task %" PRIu64 " is %s%s", id, lsched_state_name(task->state),
                    cause_of_failure(task));
    else
        LSCHED_TRY(lsched__explain(s, task, NULL, &line));
    copy_cut(text, text_size, line.message);
    return LSCHED_OK;
}
