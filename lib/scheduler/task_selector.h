/* Reads the parts of a task's spec that say which workers it may use, and what data it reads. */
#ifndef LSCHED_SCHEDULER_TASK_SELECTOR_H
#define LSCHED_SCHEDULER_TASK_SELECTOR_H

#include "model/inputs.h"
#include "scheduler/handle.h"

/* Makes a part for the spec's inputs, the local ones first and none twice; NULL if it has none. */
lsched_status lsched__read_inputs(lsched *s, const lsched_task_spec *spec, uint64_t task_id,
                                  struct inputs_part **inputs);

/* The selector that has from the spec what `fields` names, and all else from `before`. `inputs` is
 * the part made from that spec. Leaves `selector` NULL if memory ran out. */
lsched_status lsched__read_selector(lsched *s, const lsched_task_spec *spec, uint32_t fields,
                                    const struct inputs_part *inputs, const struct selector *before,
                                    struct selector **selector);

#endif
