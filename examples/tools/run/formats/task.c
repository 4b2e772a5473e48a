#include "formats/task.h"

bool request_read(const char *text, struct request *request, lsched_error *error)
{
    request->sbatch = (lsched_sbatch_request){.size = sizeof request->sbatch};
    if (text[0] == '-')
        return lsched_sbatch_parse(text, &request->sbatch, request->storage,
                                   sizeof request->storage, error) == LSCHED_OK;
    request->sbatch.command = text;
    return true;
}

const lsched_sbatch_request *task_read(const struct task *task, struct request *request)
{
    request_read(task->text, request, NULL);
    return &request->sbatch;
}
