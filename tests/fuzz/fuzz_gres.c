/* Lists of generic resources: each version's spelling says the same as the others. */
#include "fuzz.h"

#include "backend/slurm/cluster.h"

static const struct {
    uint32_t major, minor;
} versions[] = {{20, 11}, {22, 5}, {24, 5}};

/* NULL if the list is refused. */
static char *respell(const char *list, size_t version)
{
    size_t size = 8 * strlen(list) + (*list == '\0');
    char *result = malloc(size);
    lsched_error error = {""};

    if (lsched_sbatch_tres_per_node(list, versions[version].major, versions[version].minor, result,
                                    size, &error) == LSCHED_OK)
        return result;
    REQUIRE(is_one_line(error.message));
    REQUIRE(strstr(error.message, "cannot hold") == NULL || strstr(list, "hold") != NULL);
    free(result);
    return NULL;
}

static int64_t milligpus_in(const char *list)
{
    return lsched__milligpus_in(lsched__span(list), false, lsched__span(""));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    char *list = copy_of(bytes, count), *bare = respell(list, 0);
    int64_t milligpus = milligpus_in(list);

    REQUIRE(milligpus >= 0 && milligpus <= LSCHED_MAX_MILLI);
    REQUIRE(lsched__milligpus_in(lsched__span(list), true, lsched__span("a100")) >= 0);
    for (size_t i = 0; bare != NULL && i < sizeof versions / sizeof *versions; i++) {
        char *spelled = respell(list, i);
        REQUIRE(spelled != NULL && is_one_line(spelled) && milligpus_in(spelled) == milligpus);

        char *back = respell(spelled, 0);
        REQUIRE(same_text(back, bare));
        free(back);
        free(spelled);
    }
    free(bare);
    free(list);
    return 0;
}
