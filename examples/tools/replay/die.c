#include "replay.h"

#include <stdarg.h>
#include <stdlib.h>

_Noreturn void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("lsched-replay: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void *allocate(size_t count, size_t element_size)
{
    void *memory = calloc(count > 0 ? count : 1, element_size);
    if (memory == NULL)
        die("out of memory");
    return memory;
}
