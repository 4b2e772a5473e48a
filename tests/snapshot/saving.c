#include "snapshot/saving.h"

#include <stdlib.h>

struct saved save(lsched *s, const lsched_save_options *options)
{
    struct saved saved;

    assert_ok(lsched_save_to_buffer(s, options, NULL, 0, &saved.count));
    saved.bytes = malloc(saved.count);
    assert_ok(lsched_save_to_buffer(s, options, saved.bytes, saved.count, &saved.count));
    return saved;
}

lsched *restore(struct saved saved, const lsched_restore_options *options)
{
    lsched_error error;
    lsched *s;

    if (lsched_restore(saved.bytes, saved.count, options, &s, &error) != LSCHED_OK)
        fail_msg("%s", error.message);
    assert_ok(lsched_audit(s));
    return s;
}

lsched *restart(void **state, const lsched_restore_options *options)
{
    struct saved saved = save(*state, NULL);

    lsched_destroy(*state);
    *state = NULL;
    *state = restore(saved, options);
    free(saved.bytes);
    return *state;
}
