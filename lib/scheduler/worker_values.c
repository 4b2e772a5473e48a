#include "scheduler/worker_values.h"

#define ALL_WORKER_FLAGS (LSCHED_WORKER_BATCH_QUEUE | LSCHED_WORKER_DRAINING)

lsched_status lsched__read_worker_spec(lsched *s, lsched_worker_spec *ours,
                                       const lsched_worker_spec *given)
{
    LSCHED_TRY(need_handle(s));
    LSCHED_TRY(lsched__read_struct(ours, sizeof *ours, given, "lsched_worker_spec", &s->error));
    return lsched__check_flags(ours->flags, ALL_WORKER_FLAGS, "lsched_worker_spec.flags",
                               &s->error);
}

static lsched_status read_amounts(lsched *s, struct amounts *amounts, const lsched_resources *given,
                                  const char *field)
{
    const struct catalog *catalog = &s->books.catalog;

    LSCHED_TRY(lsched__amounts_read(amounts, given, catalog, field, &s->error));
    FOR_EACH_BIT (r, amounts->nonzero & catalog->shared)
        return REFUSE(s, LSCHED_E_INVALID, "%s has \"%s\", which belongs to the whole scheduler",
                      field, catalog->names[r]);
    amounts->stated &= ~catalog->shared;
    return LSCHED_OK;
}

static lsched_status read_total(lsched *s, struct amounts *total, const lsched_resources *given,
                                bool batch_queue)
{
    LSCHED_TRY(read_amounts(s, total, given, "the worker's total"));
    if (total->of[GPUS] % LSCHED_GPU != 0)
        return REFUSE(s, LSCHED_E_INVALID,
                      "the worker's total has %" PRId64 " milligpus; it must be whole GPUs",
                      total->of[GPUS]);
    if (!batch_queue && total->of[GPUS] > LSCHED_MAX_GPUS * LSCHED_GPU)
        return REFUSE(s, LSCHED_E_INVALID, "the worker has %" PRId64 " GPUs; the most is %d",
                      total->of[GPUS] / LSCHED_GPU, LSCHED_MAX_GPUS);
    return LSCHED_OK;
}

static lsched_status read_labels(lsched *s, struct labels *labels, const lsched_worker_spec *spec)
{
    struct label_list list;

    LSCHED_TRY(lsched__labels_check(&list, spec->labels, spec->label_count, &s->error));
    if (list.bytes == 0)
        return LSCHED_OK;
    if ((labels->text = lsched__alloc(&s->books.allocator, list.bytes)) == NULL)
        return REFUSE(s, LSCHED_E_NO_MEMORY, "no memory for labels");
    labels->bytes = list.bytes;
    lsched__labels_pack(&list, labels->text);
    return LSCHED_OK;
}

lsched_status lsched__read_worker_values(lsched *s, struct worker_values *values,
                                         const lsched_worker_spec *spec, uint32_t fields,
                                         bool batch_queue)
{
    *values = (struct worker_values){
        .fields = fields,
        .end_ns = spec->end_ns != 0 ? spec->end_ns : LSCHED_NEVER,
        .max_unretrieved = spec->max_unretrieved != 0 ? spec->max_unretrieved : UINT64_MAX};
    if ((fields & LSCHED_WORKER_SET_TOTAL) != 0)
        LSCHED_TRY(read_total(s, &values->total, &spec->total, batch_queue));
    if ((fields & LSCHED_WORKER_SET_OUTSIDE) != 0)
        LSCHED_TRY(read_amounts(s, &values->outside, &spec->outside, "the worker's outside use"));
    if ((fields & LSCHED_WORKER_SET_MAX_REQUEST) != 0)
        LSCHED_TRY(
            read_amounts(s, &values->max_request, &spec->max_request, "the worker's max_request"));
    if ((fields & LSCHED_WORKER_SET_END) != 0)
        LSCHED_TRY(need_not_negative(s, spec->end_ns, "end_ns"));
    return (fields & LSCHED_WORKER_SET_LABELS) != 0 ? read_labels(s, &values->labels, spec)
                                                    : LSCHED_OK;
}
