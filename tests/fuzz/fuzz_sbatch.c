/* Strings of sbatch options: the long form that is handed on asks for no less, and is stable. */
#include "fuzz.h"

static void check_request(const lsched_sbatch_request *request, const char *text)
{
    const lsched_resources *asked = &request->resources;

    REQUIRE(asked->millicores >= 0 && asked->millicores <= LSCHED_MAX_MILLI);
    REQUIRE(asked->milligpus >= 0 && asked->milligpus <= LSCHED_MAX_MILLI);
    REQUIRE(asked->memory_bytes >= 0 && asked->memory_bytes <= LSCHED_MAX_AMOUNT);
    REQUIRE(asked->disk_bytes >= 0 && asked->disk_bytes <= LSCHED_MAX_AMOUNT);
    REQUIRE(request->time_limit_ns >= 0 && request->nodes >= 1);
    for (uint64_t i = 0; i < request->dependency_count; i++)
        REQUIRE(strlen(request->dependencies[i]) > 0);
    REQUIRE(request->command == NULL ||
            (request->command > text && request->command <= text + strlen(text)));
}

static void check_long_form(const lsched_sbatch_request *first)
{
    static char storage[LSCHED_SBATCH_STORAGE_SIZE];
    lsched_sbatch_request second = {.size = sizeof second};
    lsched_error error;

    /* Spelling options out, and rounding amounts up, can take a string past a stated limit. */
    if (lsched_sbatch_parse(first->options, &second, storage, sizeof storage, &error) !=
        LSCHED_OK) {
        REQUIRE(strlen(first->options) > LSCHED_SBATCH_MAX_BYTES ||
                strstr(error.message, "too large") != NULL);
        return;
    }
    REQUIRE(same_text(second.options, first->options));
    REQUIRE(second.resources.millicores >= first->resources.millicores);
    REQUIRE(second.resources.memory_bytes >= first->resources.memory_bytes);
    REQUIRE(second.resources.disk_bytes >= first->resources.disk_bytes);
    REQUIRE(second.resources.milligpus == first->resources.milligpus);
    REQUIRE(second.resources.stated == first->resources.stated);
    REQUIRE(second.time_limit_ns >= first->time_limit_ns);
    REQUIRE(second.nodes == first->nodes && second.flags == first->flags);
    REQUIRE(same_text(second.qos, first->qos) && same_text(second.partition, first->partition));
    REQUIRE(same_text(second.account, first->account) && same_text(second.gres, first->gres));
    REQUIRE(same_text(second.directory, first->directory));
    REQUIRE(same_text(second.slurm_only, first->slurm_only));
    REQUIRE(same_text(second.unknown, first->unknown));
    REQUIRE(second.job_name == NULL && second.dependency_count == 0 && second.command == NULL);
}

static void check_scant_storage(const char *text, size_t size, const char *options)
{
    lsched_sbatch_request request = {.size = sizeof request};
    char *storage = malloc(size);

    if (lsched_sbatch_parse(text, &request, storage, size, NULL) == LSCHED_OK)
        REQUIRE(same_text(request.options, options));
    free(storage);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    static char storage[2 * LSCHED_SBATCH_STORAGE_SIZE]; /* More than is stated must not help. */
    lsched_sbatch_request request = {.size = sizeof request};
    char *text = copy_of(bytes, count);
    lsched_error error = {""};

    if (lsched_sbatch_parse(text, &request, storage, sizeof storage / 2, &error) == LSCHED_OK) {
        check_request(&request, text);
        check_long_form(&request);
        check_scant_storage(text, count + 1, request.options);
    } else {
        REQUIRE(is_one_line(error.message) && request.options == NULL);
        REQUIRE(lsched_sbatch_parse(text, &request, storage, sizeof storage, NULL) != LSCHED_OK);
    }
    free(text);
    return 0;
}
