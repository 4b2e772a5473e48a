/* Matches many offers with a large frontier in less than the product of their sizes.
 *
 * Where more of one resource means less of another, both are large. Seen in their first two places
 * the offers form a staircase, and a binary search tells that a point is above it. */
#ifndef LSCHED_INDEX_STAIRCASE_H
#define LSCHED_INDEX_STAIRCASE_H

#include "index/frontier.h"

/* Whether that is quicker than trying each of these points as an offer. */
static inline bool staircase_pays(const struct points *offers, size_t offer_width,
                                  const struct frontier *frontier, size_t width)
{
    return width > 2 && (size_t)(offers->end - offers->start) > 16 * offer_width &&
           (size_t)(frontier->whole.end - frontier->whole.start) > 128 * width;
}

/* Drops the offers that no point of the frontier fits. It has no parts. */
void lsched__keep_useful_offers(struct points *offers, const struct frontier *frontier,
                                size_t width);

#endif
