#include "formats/json.h"

#include "formats/common.h"

void json_print_string(FILE *out, const char *text)
{
    if (text == NULL) {
        fputs("null", out);
        return;
    }
    putc('"', out);
    for (size_t length; *text != '\0'; text += length > 0 ? length : 1) {
        length = character_length(text);
        if (length == 0)
            fputs("\\ufffd", out);
        else if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else if (is_unsafe_character(text, length)) /* Its last byte is its code. */
            fprintf(out, "\\u%04x", (unsigned char)text[length - 1]);
        else
            fwrite(text, 1, length, out);
    }
    putc('"', out);
}
