#include "base/json_read.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"

#define DIGITS_THAT_FIT 18 /* any number of this many digits fits a json_int_t */

typedef struct reader {
    const char *at, *end;
    sl_json_rules left; /* what remains of the limits */
    sl_buf keys;        /* of the members being read, outermost first, each ended by a NUL */
    int error;
} reader;

/* A value's place in a reply of the API server, which decides where managedFields are skipped. */
typedef enum role {
    OTHER,
    RESOURCE,
    ITEMS,
    METADATA,
    UNWANTED,
} role;

static json_t *read_value(reader *in, role as);

/* The next byte that is not white space, or NUL at the end. */
static char peek(reader *in)
{
    for (; in->at < in->end; in->at++)
        if (*in->at != ' ' && *in->at != '\n' && *in->at != '\r' && *in->at != '\t')
            return *in->at;
    return '\0';
}

static bool take(reader *in, char wanted)
{
    bool found = peek(in) == wanted;
    in->at += found;
    return found;
}

static bool take_word(reader *in, const char *word)
{
    size_t length = strlen(word);
    bool found = (size_t)(in->end - in->at) >= length && memcmp(in->at, word, length) == 0;
    in->at += found ? length : 0;
    return found;
}

/* Escapes, UTF-8 and reals are rare and subtle, so jansson reads the token that was just passed. */
static json_t *delegate(const reader *in, const char *start, size_t flags)
{
    return json_loadb(start, (size_t)(in->at - start), JSON_DECODE_ANY | JSON_ALLOW_NUL | flags,
                      NULL);
}

/* Moves past a string. Returns whether it was closed and needs no decoding. */
static bool pass_string(reader *in)
{
    bool plain = true;
    const char *at = in->at + 1;
    for (; at < in->end && *at != '"'; at++) {
        if (*at != '\\' && (signed char)*at >= ' ')
            continue;
        plain = false;
        at += *at == '\\' && at + 1 < in->end;
    }
    in->at = at + (at < in->end);
    return plain && at < in->end;
}

static json_t *read_string(reader *in)
{
    const char *start = in->at;
    return pass_string(in) ? json_stringn_nocheck(start + 1, (size_t)(in->at - start) - 2)
                           : delegate(in, start, 0);
}

static json_t *read_number(reader *in)
{
    const char *start = in->at;
    json_int_t number = 0;
    while (in->at < in->end && isdigit((unsigned char)*in->at) && in->at - start < DIGITS_THAT_FIT)
        number = 10 * number + (*in->at++ - '0');
    const char *after_digits = in->at;
    while (in->at < in->end && *in->at && strchr("0123456789+-.eE", *in->at))
        in->at++;

    if (in->at == after_digits && in->at > start && (*start != '0' || in->at == start + 1))
        return json_integer(number);
    json_t *value = delegate(in, start, 0);
    return value ? value : delegate(in, start, JSON_DECODE_INT_AS_REAL);
}

/* Appends a key and its NUL to in->keys. */
static bool read_key(reader *in)
{
    if (peek(in) != '"')
        return false;
    const char *start = in->at;
    if (pass_string(in)) {
        sl_buf_append(&in->keys, start + 1, (size_t)(in->at - start) - 1);
        in->keys.data[in->keys.length - 1] = '\0';
        return true;
    }
    json_auto_t *key = delegate(in, start, 0);
    for (size_t i = 0; i < json_string_length(key); i++) {
        char c = json_string_value(key)[i];
        if (!c && !in->left.from_cluster)
            return false;
        sl_buf_append(&in->keys, c ? &c : "?", 1);
    }
    sl_buf_putc(&in->keys, '\0');
    return key != NULL;
}

/* Moves past an array or an object, without checking it. */
static void pass_container(reader *in)
{
    size_t depth = 0;
    do {
        char c = *in->at;
        if (c == '"')
            pass_string(in);
        else
            in->at++;
        depth += c == '[' || c == '{';
        depth -= c == ']' || c == '}';
    } while (depth > 0 && in->at < in->end);
}

static role role_of_member(role parent, const char *key)
{
    if (parent == METADATA)
        return sl_equal(key, "managedFields") ? UNWANTED : OTHER;
    if (parent != RESOURCE)
        return OTHER;
    return sl_equal(key, "metadata") ? METADATA
           : sl_equal(key, "items")  ? ITEMS
           : sl_equal(key, "object") ? RESOURCE
                                     : OTHER;
}

static bool read_member(reader *in, json_t *object, role parent)
{
    size_t key = in->keys.length;
    if (!read_key(in) || !take(in, ':'))
        return false;
    role as = role_of_member(parent, in->keys.data + key);
    if (as == UNWANTED && peek(in) == '[') {
        pass_container(in);
    } else {
        json_t *value = read_value(in, as); /* this may reallocate in->keys */
        if (json_object_set_new_nocheck(object, in->keys.data + key, value) < 0)
            return false;
    }
    sl_buf_truncate(&in->keys, key);
    return true;
}

static bool read_element(reader *in, json_t *array, role parent)
{
    return json_array_append_new(array, read_value(in, parent == ITEMS ? RESOURCE : OTHER)) == 0;
}

static json_t *read_container(reader *in, role as)
{
    if (in->left.max_depth == 0) {
        in->error = -ELOOP;
        return NULL;
    }
    bool is_object = *in->at++ == '{';
    char close = is_object ? '}' : ']';
    json_auto_t *container = is_object ? json_object() : json_array();
    if (take(in, close))
        return SL_TAKE(container);

    in->left.max_depth--;
    do {
        if (!(is_object ? read_member : read_element)(in, container, as))
            return NULL;
    } while (take(in, ','));
    in->left.max_depth++;
    return take(in, close) ? SL_TAKE(container) : NULL;
}

static json_t *read_value(reader *in, role as)
{
    if (in->left.max_values-- == 0) {
        in->error = -E2BIG;
        return NULL;
    }
    switch (peek(in)) {
    case '{':
    case '[':
        return read_container(in, as);
    case '"':
        return read_string(in);
    case 't':
        return take_word(in, "true") ? json_true() : NULL;
    case 'f':
        return take_word(in, "false") ? json_false() : NULL;
    case 'n':
        return take_word(in, "null") ? json_null() : NULL;
    default:
        return read_number(in);
    }
}

int sl_json_read(const char *text, size_t length, sl_json_rules rules, json_t **ret)
{
    if (length == 0)
        return -EINVAL;
    reader in = {text, text + length, rules, .error = -EINVAL};
    json_auto_t *value = read_value(&in, rules.from_cluster ? RESOURCE : OTHER);
    sl_buf_done(&in.keys);
    if (!value || peek(&in) || in.at < in.end)
        return in.error;
    *ret = SL_TAKE(value);
    return 0;
}
