#include "base/json_write.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"

static int append(const char *bytes, size_t length, void *out)
{
    sl_buf_append(out, bytes, length);
    return 0;
}

/* Numbers, and strings that need escapes or a check of their UTF-8, are left to jansson. */
static void delegate(sl_buf *out, const json_t *value)
{
    size_t start = out->length;
    if (json_dump_callback(value, append, out, JSON_ENCODE_ANY) < 0) {
        sl_buf_truncate(out, start);
        sl_buf_puts(out, "null");
    }
}

static void write_text(sl_buf *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if ((signed char)text[i] < ' ' || text[i] == '"' || text[i] == '\\') {
            json_auto_t *string = json_stringn_nocheck(text, length);
            delegate(out, string);
            return;
        }
    }
    sl_buf_putc(out, '"');
    sl_buf_append(out, text, length);
    sl_buf_putc(out, '"');
}

static int compare_members(const void *left, const void *right)
{
    return strcmp(json_object_iter_key(*(void *const *)left),
                  json_object_iter_key(*(void *const *)right));
}

static void write_object(sl_buf *out, json_t *object, bool sort_keys)
{
    size_t count = 0;
    void **members = (void **)sl_realloc(NULL, json_object_size(object), sizeof(void *));
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        members[count++] = at;
    if (sort_keys)
        qsort((void *)members, count, sizeof(void *), compare_members);

    sl_buf_putc(out, '{');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            sl_buf_putc(out, ',');
        write_text(out, json_object_iter_key(members[i]), json_object_iter_key_len(members[i]));
        sl_buf_putc(out, ':');
        sl_json_write(out, json_object_iter_value(members[i]), sort_keys);
    }
    sl_buf_putc(out, '}');
    free((void *)members);
}

static void write_array(sl_buf *out, const json_t *array, bool sort_keys)
{
    sl_buf_putc(out, '[');
    SL_JSON_EACH (element, array) {
        if (element_index > 0)
            sl_buf_putc(out, ',');
        sl_json_write(out, element, sort_keys);
    }
    sl_buf_putc(out, ']');
}

void sl_json_write(sl_buf *out, const json_t *value, bool sort_keys)
{
    if (json_is_string(value))
        write_text(out, json_string_value(value), json_string_length(value));
    else if (json_is_object(value))
        write_object(out, (json_t *)value, sort_keys);
    else if (json_is_array(value))
        write_array(out, value, sort_keys);
    else
        delegate(out, value);
}
