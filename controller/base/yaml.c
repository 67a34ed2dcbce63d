#include "base/yaml.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <yaml.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml_hint.h"

/* What jansson and malloc take for each part of a value, besides its text. */
#define OBJECT_BYTES 224
#define MEMBER_BYTES 112
#define ARRAY_BYTES 128
#define ELEMENT_BYTES 24
#define STRING_BYTES 80
#define NUMBER_BYTES 32

typedef struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors;
    json_t *lines; /* NULL unless they are wanted */
    sl_buf path;
    size_t memory, path_bytes;
    bool as_kustomize;
    sl_error *err;
} reader;

static json_t *plain_number(const char *text)
{
    if (!isdigit((unsigned char)text[strspn(text, "+-.")]))
        return NULL;
    SL_AUTO_FREE char *digits = sl_replace_all(text, "_", "");
    const char *magnitude = digits + (*digits == '+' || *digits == '-');
    int base = sl_skip_prefix(magnitude, "0b") ? 2 : sl_skip_prefix(magnitude, "0o") ? 8 : 0;
    const char *start = base ? magnitude + 2 : digits;

    char *end = NULL;
    errno = 0;
    long long integer = strtoll(start, &end, base);
    if (!errno && !*end && isalnum((unsigned char)*(base ? start : magnitude)))
        return json_integer(base && *digits == '-' ? -integer : integer);

    if (!sl_has_only(digits, SL_DIGITS "+-.eE"))
        return NULL;
    double real = strtod(digits, &end);
    if (*end || !isfinite(real))
        return NULL;
    /* Go writes a whole float without its point, so it reaches Kubernetes as an integer. */
    bool whole = fabs(real) < 1e15 && real == (double)(json_int_t)real;
    return whole ? json_integer((json_int_t)real) : json_real(real);
}

json_t *sl_yaml_plain(const char *text)
{
    if (sl_one_of(text, SL_STRINGS("", "~", "null", "Null", "NULL")))
        return json_null();
    if (sl_one_of(text, SL_STRINGS("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on",
                                   "On", "ON")))
        return json_true();
    if (sl_one_of(text, SL_STRINGS("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off",
                                   "Off", "OFF")))
        return json_false();
    json_t *number = plain_number(text);
    return number ? number : sl_json_text(text);
}

static int refuse(reader *in, int code, const char *why)
{
    return sl_error_set(in->err, code, "line %zu: %s", in->event.start_mark.line + 1, why);
}

static size_t line_of_offset(const yaml_parser_t *parser, size_t offset)
{
    const unsigned char *text = parser->input.string.start;
    size_t line = 0;
    for (size_t i = 0; i < offset && text + i < parser->input.string.end; i++)
        line += text[i] == '\n';
    return line;
}

/* libyaml often notices a fault only in the next line. Lines count from 0. */
static const char *find_hint(const yaml_parser_t *parser, size_t *line)
{
    const char *at = (const char *)parser->input.string.start, *found = NULL;
    const char *end = (const char *)parser->input.string.end;
    size_t last = *line, first = parser->context ? SL_MIN(parser->context_mark.line, last) : last;
    first = parser->error == YAML_SCANNER_ERROR ? first : last;
    for (size_t number = 0; at < end && number <= last; number++) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        size_t length = (size_t)((line_end ? line_end : end) - at);
        const char *hint = number + 1 >= first ? sl_yaml_line_hint(at, length) : NULL;
        if (hint) {
            found = hint;
            *line = number;
        }
        at += length + (line_end != NULL);
    }
    return found;
}

int sl_yaml_next(yaml_parser_t *parser, yaml_event_t *event, sl_error *err)
{
    yaml_event_delete(event);
    if (yaml_parser_parse(parser, event))
        return 0;
    if (parser->error == YAML_READER_ERROR)
        return sl_error_set(err, -EINVAL, "line %zu: %s",
                            line_of_offset(parser, parser->problem_offset) + 1, parser->problem);
    size_t line = parser->problem_mark.line;
    const char *hint = find_hint(parser, &line);
    if (hint)
        return sl_error_set(err, -EINVAL, "line %zu: %s", line + 1, hint);
    return sl_error_set(err, -EINVAL, "line %zu: %s%s%s", line + 1,
                        sl_or(parser->problem, "not YAML"), parser->context ? " " : "",
                        sl_or(parser->context, ""));
}

static int advance(reader *in)
{
    return sl_yaml_next(&in->parser, &in->event, in->err);
}

/* The memory that a value takes, not counting its members. */
static size_t own_size(const json_t *value)
{
    if (json_is_string(value))
        return STRING_BYTES + json_string_length(value);
    return json_is_object(value) ? OBJECT_BYTES : json_is_array(value) ? ARRAY_BYTES : NUMBER_BYTES;
}

static size_t member_size(const char *key)
{
    return MEMBER_BYTES + strlen(key);
}

static int charge(reader *in, const json_t *value, int depth)
{
    in->memory += own_size(value);
    if (depth > SL_YAML_MAX_DEPTH)
        return refuse(in, -E2BIG, "nested more than 200 deep");
    if (in->memory > SL_YAML_MAX_MEMORY)
        return refuse(in, -E2BIG, "takes more than 64 MiB of memory, with aliases expanded");
    return 0;
}

/* An alias counts as much as the tree that it names. That stops an alias bomb. */
static int charge_tree(reader *in, json_t *value, int depth)
{
    in->memory += json_array_size(value) * ELEMENT_BYTES;
    int r = charge(in, value, depth);
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        in->memory += member_size(key);
        r = r < 0 ? r : charge_tree(in, member, depth + 1);
    }
    SL_JSON_EACH (element, value)
        r = r < 0 ? r : charge_tree(in, element, depth + 1);
    return r;
}

/* A key is repeated in the path of every value below it, so paths need a limit of their own. */
static void note_line(reader *in, size_t line)
{
    if (!in->lines || in->path_bytes > SL_YAML_MAX_BYTES ||
        json_object_get(in->lines, sl_buf_text(&in->path)))
        return;
    in->path_bytes += member_size(sl_buf_text(&in->path)) + NUMBER_BYTES;
    json_object_set_new(in->lines, sl_buf_text(&in->path), json_integer((json_int_t)line + 1));
}

static int read_value(reader *in, int depth, json_t **ret);

static json_t *scalar(const reader *in)
{
    const yaml_event_t *event = &in->event;
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;
    bool typed =
        tag ? sl_one_of(tag, SL_STRINGS(YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG, YAML_NULL_TAG))
            : event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    json_t *value = typed ? sl_yaml_plain(text) : json_stringn(text, event->data.scalar.length);
    if (in->as_kustomize && json_is_boolean(value) && !strchr("tTfF", text[0]))
        return sl_json_text(text);
    return value ? value : sl_json_text(text);
}

/* Nothing is copied until the whole stream is known to be within the limits. */
static int read_alias(reader *in, int depth, json_t **ret)
{
    json_t *value = json_object_get(in->anchors, (const char *)in->event.data.alias.anchor);
    if (!value)
        return refuse(in, -EINVAL, "alias of an anchor that is not defined above it");
    int r = charge_tree(in, value, depth);
    if (r < 0)
        return r;
    *ret = json_incref(value);
    return 0;
}

static int read_elements(reader *in, int depth, json_t *array)
{
    size_t path_length = in->path.length;
    int r;
    while ((r = advance(in)) == 0 && in->event.type != YAML_SEQUENCE_END_EVENT) {
        if (in->lines)
            sl_buf_printf(&in->path, "[%zu]", json_array_size(array));
        json_t *element = NULL;
        r = read_value(in, depth + 1, &element);
        if (r < 0)
            return r;
        json_array_append_new(array, element);
        in->memory += ELEMENT_BYTES;
        sl_buf_truncate(&in->path, path_length);
    }
    return r;
}

/* `<<` adds the keys that the mapping does not set itself; of several sources the first wins. */
static int merge_keys(reader *in, json_t *object, json_t *source)
{
    if (json_is_object(source))
        return json_object_update_missing(object, source);
    SL_JSON_EACH (element, source)
        if (json_object_update_missing(object, element) < 0)
            return refuse(in, -EINVAL, "<< takes a mapping or a list of mappings");
    return json_is_array(source) ? 0 : refuse(in, -EINVAL, "<< takes a mapping or a list of them");
}

static int read_member(reader *in, int depth, json_t *object)
{
    size_t line = in->event.start_mark.line;
    bool plain = in->event.type == YAML_SCALAR_EVENT &&
                 in->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    json_auto_t *key = NULL;
    int r = read_value(in, depth + 1, &key);
    if (r < 0)
        return r;
    if (json_is_object(key) || json_is_array(key))
        return refuse(in, -EINVAL, "a key must be a scalar; is a {{template}} missing its quotes?");
    SL_AUTO_FREE char *name =
        json_is_string(key) ? sl_strdup(json_string_value(key)) : sl_json_dump(key);
    /* To YAML such a space is a letter, so the line would end up in the wrong mapping. */
    const char *hint = plain ? sl_yaml_space_hint(name, strlen(name)) : NULL;
    if (hint)
        return refuse(in, -EINVAL, hint);
    /* A key's value is freed and only its text is kept, unless the key has an anchor. */
    in->memory += member_size(name) - (key->refcount == 1 ? own_size(key) : 0);

    if (in->lines)
        sl_buf_printf(&in->path, "%s%s", in->path.length ? "." : "", name);
    note_line(in, line);
    json_auto_t *value = NULL;
    r = advance(in);
    if (r == 0)
        r = read_value(in, depth + 1, &value);
    if (r < 0)
        return r;
    if (plain && sl_equal(name, "<<"))
        return merge_keys(in, object, value);
    if (in->as_kustomize && json_is_null(value) && in->event.type == YAML_SCALAR_EVENT &&
        in->event.data.scalar.length == 0)
        return 0;
    /* As in kubectl and Helm, the last of two equal keys wins: real charts rely on it. */
    json_object_set(object, name, value);
    return 0;
}

static int read_members(reader *in, int depth, json_t *object)
{
    size_t path_length = in->path.length;
    int r;
    while ((r = advance(in)) == 0 && in->event.type != YAML_MAPPING_END_EVENT) {
        r = read_member(in, depth, object);
        if (r < 0)
            return r;
        sl_buf_truncate(&in->path, path_length);
    }
    return r;
}

/* Reads the value that starts at the current event, and stops on its last event. */
static int read_value(reader *in, int depth, json_t **ret)
{
    const yaml_event_t *event = &in->event;
    note_line(in, event->start_mark.line);
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(in, depth, ret);

    SL_AUTO_FREE char *anchor = NULL;
    json_auto_t *value = NULL;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = sl_strdup((const char *)event->data.scalar.anchor);
        value = scalar(in);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = sl_strdup((const char *)event->data.sequence_start.anchor);
        value = json_array();
    } else {
        anchor = sl_strdup((const char *)event->data.mapping_start.anchor);
        value = json_object();
    }
    in->memory += anchor ? member_size(anchor) : 0;
    int r = charge(in, value, depth);
    if (r == 0 && event->type != YAML_SCALAR_EVENT)
        r = (json_is_array(value) ? read_elements : read_members)(in, depth, value);
    if (r < 0)
        return r;
    if (anchor)
        json_object_set(in->anchors, anchor, value);
    *ret = json_incref(value);
    return 0;
}

static int read_documents(reader *in, json_t *documents, json_t *all_lines)
{
    int r;
    while ((r = advance(in)) == 0 && in->event.type != YAML_STREAM_END_EVENT) {
        if (in->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        json_auto_t *lines = all_lines ? json_object() : NULL;
        json_auto_t *document = NULL;
        in->lines = lines;
        r = advance(in);
        if (r == 0)
            r = read_value(in, 0, &document);
        if (r < 0)
            return r;
        if (json_is_null(document))
            continue;
        json_array_append(documents, document);
        in->memory += ELEMENT_BYTES;
        if (all_lines)
            json_array_append(all_lines, lines);
    }
    return r;
}

/* Gives each place that shares a container with another a copy of its own. */
static json_t *unshare_value(json_t *value)
{
    if (!json_is_object(value) && !json_is_array(value))
        return json_incref(value);
    if (value->refcount > 1)
        return json_deep_copy(value);
    for (void *it = json_object_iter(value); it; it = json_object_iter_next(value, it))
        json_object_iter_set_new(value, it, unshare_value(json_object_iter_value(it)));
    SL_JSON_EACH (element, value)
        json_array_set_new(value, element_index, unshare_value(element));
    return json_incref(value);
}

/* JSON is YAML, but for surrogate pairs, long keys and some control characters. Text that is not
 * JSON either keeps the error that it has. */
static int read_as_json(reader *in, const char *text, size_t length, json_t *documents,
                        json_t *all_lines)
{
    size_t mark = sizeof SL_BYTE_ORDER_MARK - 1;
    size_t skipped = length >= mark && memcmp(text, SL_BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    json_auto_t *document = NULL;
    if (json_array_size(documents) > 0 ||
        sl_json_parse(text + skipped, length - skipped, &document, NULL) < 0)
        return -EINVAL;
    json_array_append(documents, document);
    if (all_lines)
        json_array_append_new(all_lines, json_pack("{s:i}", "", 1));
    in->memory = 0;
    return charge_tree(in, document, 0);
}

static int parse_all(const char *text, size_t length, bool as_kustomize, json_t **ret,
                     json_t **ret_lines, sl_error *err)
{
    if (length > SL_YAML_MAX_BYTES)
        return sl_error_set(err, -E2BIG, "line 1: larger than 32 MiB");

    json_auto_t *documents = json_array();
    json_auto_t *lines = ret_lines ? json_array() : NULL;
    json_auto_t *anchors = json_object();
    sl_error cause;
    reader in = {.anchors = anchors, .as_kustomize = as_kustomize, .err = &cause};
    yaml_parser_initialize(&in.parser);
    yaml_parser_set_input_string(&in.parser, (const unsigned char *)(text ? text : ""), length);
    int r = read_documents(&in, documents, lines);
    if (r == -EINVAL)
        r = read_as_json(&in, text ? text : "", length, documents, lines);
    yaml_event_delete(&in.event);
    yaml_parser_delete(&in.parser);
    sl_buf_done(&in.path);
    if (r < 0)
        return sl_error_set(err, r, "%s", cause.text);

    bool has_anchors = json_object_size(anchors) > 0;
    json_object_clear(anchors);
    *ret = has_anchors ? unshare_value(documents) : json_incref(documents);
    if (ret_lines)
        *ret_lines = json_incref(lines);
    return 0;
}

int sl_yaml_parse_all(const char *text, size_t length, json_t **ret, json_t **ret_lines,
                      sl_error *err)
{
    return parse_all(text, length, false, ret, ret_lines, err);
}

static int parse_one(const char *text, size_t length, bool as_kustomize, json_t **ret,
                     sl_error *err)
{
    json_auto_t *documents = NULL;
    int r = parse_all(text, length, as_kustomize, &documents, NULL, err);
    if (r < 0)
        return r;
    if (json_array_size(documents) > 1)
        return sl_error_set(err, -EINVAL, "line 1: expected one YAML document, found %zu",
                            json_array_size(documents));
    *ret = json_array_size(documents) ? json_incref(json_array_get(documents, 0)) : json_null();
    return 0;
}

int sl_yaml_parse(const char *text, size_t length, json_t **ret, sl_error *err)
{
    return parse_one(text, length, false, ret, err);
}

int sl_yaml_parse_as_kustomize(const char *text, size_t length, json_t **ret, sl_error *err)
{
    return parse_one(text, length, true, ret, err);
}
