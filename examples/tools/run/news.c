#include "news.h"

#include "workspace.h"

#include <stdlib.h>

static lsched_status ask_driver(struct run *run, struct news *news)
{
    lsched_driver_event event = {.size = sizeof event};
    lsched_status status = lsched_driver_next(run->driver, 0, &event);

    if (status != LSCHED_OK)
        return status;
    *news = (struct news){.kind = event.kind,
                          .state = event.state,
                          .task = event.task,
                          .seen_ns = read_clock(CLOCK_MONOTONIC)};
    if (event.assignment != NULL)
        news->assignment = *event.assignment;
    if (event.update != NULL)
        news->update = *event.update;
    if (event.decision != NULL)
        news->decision = *event.decision;

    /* This cannot wait: if we are killed, the next run must find the process. */
    if (news->update.kind == LSCHED_UPDATE_STARTED && !run->options.slurm && !run->is_broken &&
        !mark_process(run, task_on_line(&run->file, news->task), news->update.native_id))
        run->is_broken = true;
    return LSCHED_OK;
}

lsched_status news_take(struct run *run, struct news *news)
{
    struct news *first = run->first_news;

    if (first == NULL)
        return ask_driver(run, news);
    *news = *first;
    run->first_news = first->next;
    free(first);
    return LSCHED_OK;
}

/* A failure is left for news_take() to meet. */
void news_put_by(struct run *run)
{
    for (struct news news; ask_driver(run, &news) == LSCHED_OK;) {
        struct news *kept = allocate(1, sizeof *kept);
        *kept = news;
        *(run->first_news != NULL ? &run->last_news->next : &run->first_news) = kept;
        run->last_news = kept;
    }
}

void news_discard(struct run *run)
{
    for (struct news news; run->first_news != NULL;)
        news_take(run, &news);
}
