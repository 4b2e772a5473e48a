/* Checks the reservations, the forecasts and the index against the books. */
#ifndef LSCHED_POLICY_AUDIT_H
#define LSCHED_POLICY_AUDIT_H

#include "policy/policy.h"

/* Needs no memory, and leaves all as it was. */
lsched_status lsched__policy_audit(struct policy *policy, lsched_error *error);

#endif
