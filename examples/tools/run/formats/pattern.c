#include "formats/pattern.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NO_ARRAY_TASK_ID UINT32_C(4294967294) /* What Slurm puts for %a outside an array. */

enum {
    MOST_PADDING = 10
};

static void print_part(FILE *out, const char *text, size_t length)
{
    putc('\'', out);
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\'')
            fputs("'\\''", out);
        else
            putc(text[i], out);
    }
    putc('\'', out);
}

void print_quoted(FILE *out, const char *text)
{
    print_part(out, text, strlen(text));
}

static void print_number(FILE *out, int width, uint64_t number)
{
    fprintf(out, "%0*" PRIu64, width, number);
}

/* False if the letter has no meaning. */
static bool print_value(FILE *out, char letter, int width, const struct pattern_values *values)
{
    const struct task *task = values->task;
    uint32_t index = task->index != NO_INDEX ? task->index : NO_ARRAY_TASK_ID;

    if (letter == 'A' && task->index != NO_INDEX)
        print_number(out, width, values->array_job);
    else if (strchr("AJj", letter) != NULL && values->job != 0)
        print_number(out, width, values->job);
    else if (strchr("AJj", letter) != NULL)
        fprintf(out, "\"$(printf %%0%dd \"$SLURM_JOB_ID\")\"", width);
    else if (letter == 'a' || letter == 'b')
        print_number(out, width, letter == 'a' ? index : index % 10);
    else if (letter == 'n' || letter == 't')
        print_number(out, width, 0);
    else if (letter == 'N' && values->node == NULL)
        fputs("\"$SLURMD_NODENAME\"", out);
    else if (letter == 'N' || letter == 'u')
        print_quoted(out, letter == 'N' ? values->node : values->user);
    else if (letter == 'x')
        print_quoted(out, task->name != NULL ? task->name : "lsched-run");
    else if (letter == 's' || letter == '%')
        print_quoted(out, letter == 's' ? "batch" : "%");
    else
        return false;
    return true;
}

/* As in Slurm, a backslash anywhere turns the patterns off, and is dropped unless it is doubled. */
static void print_without_patterns(FILE *out, const char *pattern)
{
    while (*pattern != '\0') {
        pattern += *pattern == '\\';

        size_t length = *pattern != '\0' ? 1 + strcspn(pattern + 1, "\\") : 0;
        print_part(out, pattern, length);
        pattern += length;
    }
}

void pattern_print(FILE *out, const char *pattern, const struct pattern_values *values)
{
    if (strchr(pattern, '\\') != NULL) {
        print_without_patterns(out, pattern);
        return;
    }
    while (*pattern != '\0') {
        size_t length = 1 + strcspn(pattern + 1, "%");
        const char *letter = pattern + 1 + strspn(pattern + 1, "0123456789");
        unsigned long width = letter > pattern + 1 ? strtoul(pattern + 1, NULL, 10) : 1;
        if (*pattern == '%' && *letter != '\0' &&
            print_value(out, *letter, width < MOST_PADDING ? (int)width : MOST_PADDING, values)) {
            pattern = letter + 1;
        } else {
            print_part(out, pattern, length);
            pattern += length;
        }
    }
}
