/* The standard's two ways of writing time. */
#ifndef DRMAA_TIMES_H
#define DRMAA_TIMES_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define SPAN_FORMAT "[[h:]m:]s"
#define MOMENT_FORMAT "[[[[CC]YY/]MM/]DD] hh:mm[:ss] [{-|+}UU:uu]"

bool read_span(const char *text, int64_t *ns);

/* What the text leaves out is chosen to give the first such moment that is not before `now`. */
bool read_moment(const char *text, time_t now, time_t *moment);

#endif
