#include <libsched/resources.h>

#include <string.h>

_Static_assert(offsetof(lsched_resources, stated) == LSCHED_MAX_RESOURCES * sizeof(int64_t),
               "the amounts are laid out as one array, in the order of their numbers");

lsched_status lsched_resources_set(lsched_resources *resources, uint32_t resource, int64_t amount)
{
    if (resources == NULL || resource >= LSCHED_MAX_RESOURCES || amount < 0)
        return LSCHED_E_INVALID;

    memcpy((char *)resources + resource * sizeof amount, &amount, sizeof amount);
    resources->stated |= UINT64_C(1) << resource;
    return LSCHED_OK;
}

int64_t lsched_resources_get(const lsched_resources *resources, uint32_t resource)
{
    int64_t amount = 0;

    if (resources != NULL && resource < LSCHED_MAX_RESOURCES)
        memcpy(&amount, (const char *)resources + resource * sizeof amount, sizeof amount);
    return amount;
}
