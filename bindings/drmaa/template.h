/* Job templates: attributes as the caller wrote them, checked one by one. */
#ifndef DRMAA_TEMPLATE_H
#define DRMAA_TEMPLATE_H

#include "list.h"

enum attribute {
    COMMAND,
    SUBMISSION_STATE,
    DIRECTORY,
    CATEGORY,
    NATIVE_SPECIFICATION,
    BLOCK_EMAIL,
    START_TIME,
    JOB_NAME,
    INPUT_PATH,
    OUTPUT_PATH,
    ERROR_PATH,
    JOIN_FILES,
    DEADLINE,
    WALL_LIMIT,
    SOFT_WALL_LIMIT,
    RUN_LIMIT,
    SOFT_RUN_LIMIT,
    ARGUMENTS, /* From here on they are vectors. */
    ENVIRONMENT,
    EMAIL,
    ATTRIBUTE_COUNT
};

/* Guarded by the session's lock. */
struct drmaa_job_template_s {
    struct list values[ATTRIBUTE_COUNT];
};

/* Of a scalar: its value, or else its default, which is mostly "". */
const char *attribute_of(const drmaa_job_template_t *template, enum attribute attribute);

#endif
