/* Task files: each task can be found and read again, and comes after those that it depends on. */
#include "fuzz.h"

#include "formats/order.h"
#include "formats/task_file.h"

static void check_tasks(const struct task_file *file)
{
    static struct request request;
    bool *is_done = allocate(file->count, sizeof *is_done);

    request.text = NULL;
    for (size_t i = 0; i < file->count; i++) {
        const struct task *task = &file->tasks[file->order[i]];
        const lsched_sbatch_request *sbatch = task_read(task, &request);

        REQUIRE(sbatch->command[0] != '\0' && same_text(sbatch->job_name, task->name));
        REQUIRE(task_with_key(file, task->key) == task &&
                task_with_id(file, id_of_task(file, task)) == task);
        for (uint32_t j = 0; j < task->dependency_count; j++) {
            uint32_t node = get_awaited(file, file->order[i], j).node;
            REQUIRE(is_done[node < file->count ? node : get_awaited(file, node, 0).node]);
        }
        REQUIRE(!is_done[file->order[i]]);
        is_done[file->order[i]] = true;
    }
    free(is_done);
}

/* Were the keys to change, finished tasks would run again. */
static void check_same_keys(const struct task_file *file, char *bytes, size_t count)
{
    struct task_file other;
    struct problem problem;

    REQUIRE(task_file_parse(&other, bytes, count, &problem) && other.count == file->count);
    for (size_t i = 0; i < file->count; i++)
        REQUIRE(task_with_key(&other, file->tasks[i].key) == &other.tasks[i]);
    task_file_free(&other);
}

/* An array of a million tasks takes seconds, and shows nothing that a small one does not. */
static bool may_have_large_array(const uint8_t *bytes, size_t count)
{
    size_t digits = 0;

    for (size_t i = 0; i < count && digits < 3; i++) {
        if (bytes[i] >= '0' && bytes[i] <= '9')
            digits++;
        else if (strchr("'\"\\", bytes[i]) == NULL) /* Quotes do not end a number. */
            digits = 0;
    }
    return digits == 3;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    if (may_have_large_array(bytes, count))
        return 0;

    size_t saved_count;
    char *text = copy_of(bytes, count), *saved = as_saved_on_windows(bytes, count, &saved_count);
    struct task_file file;
    struct problem problem;

    if (task_file_parse(&file, text, count, &problem)) {
        check_tasks(&file);
        if (saved != NULL)
            check_same_keys(&file, saved, saved_count);
    } else {
        REQUIRE(problem.line > 0 && problem.line <= count && problem.message[0] != '\0');
    }
    task_file_free(&file);
    free(saved);
    free(text);
    return 0;
}
