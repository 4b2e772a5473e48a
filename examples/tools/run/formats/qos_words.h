/* A QOS in sacctmgr's words, such as "gpu Priority=10 GrpTRES=cpu=4,gres/gpu=1 MaxJobs=2". */
#ifndef RUN_FORMATS_QOS_WORDS_H
#define RUN_FORMATS_QOS_WORDS_H

#include "formats/common.h"

/* Changes `text`, and `spec->name` points into it. */
bool qos_parse(char *text, lsched_qos_spec *spec, struct problem *problem);

#endif
