/* Invariants of our own, never a caller's mistakes. A Debug build stops at the instruction that
 * breaks one, without a word, since the library prints nothing; other builds skip the check. */
#ifndef LSCHED_BASE_INVARIANT_H
#define LSCHED_BASE_INVARIANT_H

#ifdef LSCHED_CHECK_INVARIANTS
#define ASSERT(holds) ((holds) ? (void)0 : __builtin_trap())
#else
#define ASSERT(holds) ((void)sizeof(!(holds)))
#endif

#endif
