/* A QOS in sacctmgr's words: what is read is a spec that the scheduler takes or explains. */
#include "fuzz.h"

#include "formats/qos_words.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    char *text = copy_of(bytes, count);
    struct problem problem = {0};
    lsched_qos_spec spec;
    lsched *s;

    if (qos_parse(text, &spec, &problem)) {
        REQUIRE(lsched_create(NULL, &s, NULL) == LSCHED_OK);
        REQUIRE(lsched_qos_add(s, &spec) == LSCHED_OK || is_one_line(lsched_last_error(s)));
        REQUIRE(lsched_audit(s) == LSCHED_OK);
        lsched_destroy(s);
    } else {
        REQUIRE(problem.message[0] != '\0');
    }
    free(text);
    return 0;
}
