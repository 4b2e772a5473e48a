/* Brings the forecasts, the views of reservations and the index up to date with the books. It
 * decides nothing, so a question may call it. */
#ifndef LSCHED_POLICY_REFRESH_H
#define LSCHED_POLICY_REFRESH_H

#include "policy/policy.h"

/* False if memory ran out. What was done by then stays done. */
bool lsched__refresh(struct policy *policy);
/* The same, but it leaves a newcomer out of the index. */
bool lsched__catch_up(struct policy *policy);

#endif
