/* Sequences of API calls: the library and the reference scheduler give the same answers. */
#include "fuzz.h"

#include "model/simulation.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    struct choices choices = choices_from_bytes(bytes, count), replay = choices;
    struct outcome outcome = {0};

    if (!simulate(&choices, SCALE_SMALL, NULL, &outcome)) {
        simulate(&replay, SCALE_SMALL, stderr, &outcome);
        violated(outcome.failure, __FILE__, __LINE__);
    }
    return 0;
}
