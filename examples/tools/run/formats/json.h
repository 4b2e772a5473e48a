/* Writing JSON. */
#ifndef RUN_FORMATS_JSON_H
#define RUN_FORMATS_JSON_H

#include <stdio.h>

/* NULL gives null. Bytes that are not UTF-8 become U+FFFD. */
void json_print_string(FILE *out, const char *text);

#endif
