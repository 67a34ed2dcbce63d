#include "base/json_write.h"

#include <string.h>

#include "base/alloc.h"

typedef struct member {
    const char *key;
    const json_t *value;
} member;

static void write_escape(sl_buf *out, char c)
{
    static const char bytes[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *known = c ? strchr(bytes, c) : NULL;
    if (known)
        sl_buf_append(out, (char[]){'\\', letters[known - bytes]}, 2);
    else
        sl_buf_printf(out, "\\u%04X", c);
}

static void write_string(sl_buf *out, const char *text, size_t length)
{
    sl_buf_putc(out, '"');
    size_t written = 0;
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] >= ' ' && text[i] != '"' && text[i] != '\\')
            continue;
        sl_buf_append(out, text + written, i - written);
        write_escape(out, text[i]);
        written = i + 1;
    }
    sl_buf_append(out, text + written, length - written);
    sl_buf_putc(out, '"');
}

static void write_array(sl_buf *out, const json_t *array, bool sort_keys)
{
    sl_buf_putc(out, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i > 0)
            sl_buf_putc(out, ',');
        sl_json_write(out, json_array_get(array, i), sort_keys);
    }
    sl_buf_putc(out, ']');
}

static int compare_members(const void *a, const void *b)
{
    return strcmp(((const member *)a)->key, ((const member *)b)->key);
}

static void write_object(sl_buf *out, const json_t *object, bool sort_keys)
{
    SL_AUTO_FREE member *members = sl_realloc(NULL, json_object_size(object), sizeof *members);
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value)
        members[count++] = (member){key, value};
    if (sort_keys)
        qsort(members, count, sizeof *members, compare_members);

    sl_buf_putc(out, '{');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            sl_buf_putc(out, ',');
        write_string(out, members[i].key, strlen(members[i].key));
        sl_buf_putc(out, ':');
        sl_json_write(out, members[i].value, sort_keys);
    }
    sl_buf_putc(out, '}');
}

static void write_number(sl_buf *out, const json_t *number)
{
    char text[32]; /* 17 digits, two signs, a point and an exponent */
    sl_buf_append(out, text, json_dumpb(number, text, sizeof text, JSON_ENCODE_ANY));
}

void sl_json_write(sl_buf *out, const json_t *value, bool sort_keys)
{
    if (json_is_string(value))
        write_string(out, json_string_value(value), json_string_length(value));
    else if (json_is_object(value))
        write_object(out, value, sort_keys);
    else if (json_is_array(value))
        write_array(out, value, sort_keys);
    else if (json_is_number(value))
        write_number(out, value);
    else
        sl_buf_puts(out, json_is_true(value) ? "true" : json_is_false(value) ? "false" : "null");
}
