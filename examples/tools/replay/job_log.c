#include "job_log.h"

#include "swf.h"

#include <string.h>

static bool starts_utf16(const struct job_log *log)
{
    return log->lines_ended == 0 && log->line_length >= 2 &&
           (memcmp(log->line, "\xff\xfe", 2) == 0 || memcmp(log->line, "\xfe\xff", 2) == 0);
}

/* The first row decides the format. SWF is tried first, as any text may follow its numbers. */
static bool read_line(struct job_log *log, char *text)
{
    if (*text == ';')
        return swf_read_header(&log->rows, text, &log->max_procs, &log->max_nodes);
    if (!log->is_sacct && swf_read_row(&log->rows, text))
        return true;
    log->is_sacct = log->is_sacct || (log->rows.count == 0 && sacct_recognises(text));
    return log->is_sacct && sacct_read_line(&log->sacct, &log->rows, text);
}

static bool end_line(struct job_log *log)
{
    char *text = log->line;
    log->line[log->line_length] = '\0';
    if (starts_utf16(log))
        text += 2;
    while (strncmp(text, "\xef\xbb\xbf", 3) == 0) /* On any line, as files get joined. */
        text += 3;
    while (is_blank(*text))
        text++;
    if (*text != '\0' && !read_line(log, text))
        return false;
    log->line_length = 0;
    log->lines_ended++;
    return true;
}

/* All that matters in a log is ASCII, so UTF-16 reads well enough without its zero bytes. */
static bool take_zero_byte(struct job_log *log)
{
    log->utf16 = log->utf16 || starts_utf16(log);
    return log->utf16 ||
           rows_fail(&log->rows,
                     "a zero byte is not text; of compressed files, only gzip's are read");
}

static bool take_line_end(struct job_log *log, char end)
{
    bool rest_of_crlf = end == '\n' && log->after_carriage_return && log->line_length == 0;
    log->after_carriage_return = end == '\r';
    return rest_of_crlf || end_line(log);
}

static bool is_special(char c)
{
    return (unsigned char)c <= '\r' && (c == '\n' || c == '\r' || c == '\0');
}

static bool take_bytes(struct job_log *log, const char *bytes, size_t count)
{
    for (size_t from = 0, to = 0; from < count; from = ++to) {
        while (to < count && !is_special(bytes[to]))
            to++;
        if (to - from > LOG_MAX_LINE - log->line_length)
            return rows_fail(&log->rows, "the line is longer than %d bytes", LOG_MAX_LINE);
        memcpy(log->line + log->line_length, bytes + from, to - from);
        log->line_length += to - from;
        if (to < count &&
            !(bytes[to] == '\0' ? take_zero_byte(log) : take_line_end(log, bytes[to])))
            return false;
    }
    return true;
}

static bool note_line(struct job_log *log, bool is_sound)
{
    if (!is_sound)
        log->error_line = log->lines_ended + 1;
    return is_sound;
}

bool log_feed(struct job_log *log, const char *bytes, size_t count)
{
    return note_line(log, take_bytes(log, bytes, count));
}

bool log_end(struct job_log *log)
{
    return note_line(log, end_line(log));
}
