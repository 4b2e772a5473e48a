#include "formats/task.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool request_read(const char *text, struct request *request, lsched_error *error)
{
    static const char *const names[OWN_COUNT] = {
        [OWN_ARRAY] = "array",       [OWN_DEPENDENCY] = "dependency", [OWN_INPUT] = "input",
        [OWN_OUTPUT] = "output",     [OWN_ERROR] = "error",           [OWN_OPEN_MODE] = "open-mode",
        [OWN_CLUSTERS] = "clusters", [OWN_COMMENT] = "comment",       [OWN_QUIET] = "quiet",
        [OWN_WAIT] = "wait"};

    request->text = NULL;
    request->sbatch = (lsched_sbatch_request){.size = sizeof request->sbatch};
    if (text[0] != '-')
        request->sbatch.command = text;
    else if (lsched_sbatch_parse_own(text, names, request->own, OWN_COUNT, &request->sbatch,
                                     request->storage, sizeof request->storage, error) != LSCHED_OK)
        return false;

    /* A template leaves a value empty for a task that has no such thing. */
    for (size_t i = 0; i < OWN_COUNT; i++) {
        if (text[0] != '-' || (request->own[i] != NULL && request->own[i][0] == '\0'))
            request->own[i] = NULL;
    }
    request->text = text;
    return true;
}

const lsched_sbatch_request *task_read(const struct task *task, struct request *request)
{
    if (request->text != task->text)
        request_read(task->text, request, NULL);
    return &request->sbatch;
}

struct label task_label(const struct task *task)
{
    struct label label;
    size_t used = 0, size = sizeof label.text;

    if (task->name != NULL)
        used += (size_t)snprintf(label.text, size, "%.*s%s", MAX_LABEL_NAME, task->name,
                                 task->shares_name ? ":" : "");
    if (task->name == NULL || task->shares_name)
        used += (size_t)snprintf(label.text + used, size - used, "%" PRIu32, task->line);
    if (task->index != NO_INDEX)
        snprintf(label.text + used, size - used, "_%" PRIu32, task->index);
    return label;
}

bool has_file_name(const struct task *task)
{
    return task->name != NULL && !task->shares_name && task->name[0] != '\0' &&
           task->name[0] != '.' && strchr(task->name, '/') == NULL &&
           strlen(task->name) <= MAX_LABEL_NAME;
}
