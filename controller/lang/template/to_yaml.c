/* toYaml. Go's YAML library is a port of libyaml, so the layout is the same once the order of keys
 * and the choice of quotes are. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/regex.h"
#include "base/text.h"
#include "base/yaml.h"
#include "lang/print.h"
#include "lang/template/functions.h"

/* Times of day and dates, which other YAML readers would not take for strings. */
static const char TIME_PATTERN[] =
    "^([-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\\.[0-9_]*)?|"
    "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt ][0-9:.]+(Z|[-+][0-9:]+)?)?)$";

typedef struct writer {
    sl_work *work;
    sl_regex *times;
    yaml_emitter_t emitter;
    sl_buf out;
} writer;

static int collect(void *userdata, unsigned char *bytes, size_t length)
{
    writer *w = userdata;
    sl_buf_append(&w->out, bytes, length);
    return sl_work_fits(w->work, w->out.length);
}

/* `made` is what the event's initialiser returned. */
static void emit(writer *w, yaml_event_t *event, int made)
{
    if (made && w->work->code)
        yaml_event_delete(event);
    else if (!made || !yaml_emitter_emit(&w->emitter, event))
        sl_work_set_error(w->work, "the value cannot be written as YAML");
}

static void emit_scalar(writer *w, const char *text, yaml_scalar_style_t style)
{
    yaml_event_t event;
    if (sl_spend_bytes(w->work, strlen(text)))
        emit(w, &event,
             yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1,
                                          style));
}

static void emit_string(writer *w, const char *original)
{
    char *text = sl_arena_strdup(w->work->arena, w->work->code ? "" : original);
    sl_utf8_repair(text);
    json_auto_t *meaning = sl_yaml_plain(text);
    bool ambiguous = !json_is_string(meaning) || sl_work_search(w->work, w->times, text, 0, NULL);
    emit_scalar(w, text,
                strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE
                : ambiguous        ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                   : YAML_PLAIN_SCALAR_STYLE);
}

static bool is_letter(char c)
{
    return isalpha((unsigned char)c) || (c & 0x80);
}

/* Letters come after all else, and runs of digits compare as numbers: a2 is before a10. */
static int naturally(const void *left, const void *right)
{
    const char *start = ((const sl_member *)left)->key;
    const char *a = start, *b = ((const sl_member *)right)->key;
    while (*a && *a == *b)
        a++, b++;
    int by_byte = (unsigned char)*a - (unsigned char)*b;
    if (!*a || !*b || (is_letter(*a) && is_letter(*b)))
        return by_byte;
    if (is_letter(*a) || is_letter(*b))
        return is_letter(*a) ? 1 : -1;

    while (a > start && isdigit((unsigned char)a[-1]))
        a--, b--;
    size_t a_digits = strspn(a, SL_DIGITS), b_digits = strspn(b, SL_DIGITS);
    unsigned long long x = a_digits ? strtoull(a, NULL, 10) : 0;
    unsigned long long y = b_digits ? strtoull(b, NULL, 10) : 0;
    if (x != y)
        return x < y ? -1 : 1;
    return a_digits != b_digits ? (int)a_digits - (int)b_digits : by_byte;
}

static void emit_value(writer *w, sl_value value);

static void emit_map(writer *w, const sl_members *map)
{
    if (!sl_spend(w->work, map->count))
        return;
    sl_member *members = SL_NEW(w->work->arena, sl_member, map->count + 1);
    for (size_t i = 0; i < map->count; i++)
        members[i] = map->items[i];
    qsort(members, map->count, sizeof *members, naturally);

    yaml_event_t event;
    emit(w, &event,
         yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE));
    for (size_t i = 0; i < map->count && !w->work->code; i++) {
        emit_string(w, members[i].key);
        emit_value(w, members[i].value);
    }
    emit(w, &event, yaml_mapping_end_event_initialize(&event));
}

static void emit_list(writer *w, const sl_values *list)
{
    yaml_event_t event;
    emit(w, &event,
         yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE));
    for (size_t i = 0; i < list->count && !w->work->code; i++)
        emit_value(w, list->items[i]);
    emit(w, &event, yaml_sequence_end_event_initialize(&event));
}

/* Go gets there by way of JSON, which turns a whole float into an integer. */
static const char *plain_text(sl_work *work, sl_value value)
{
    if (value.type == SL_TYPE_FLOAT && !isfinite(value.real))
        sl_work_set_error(work, "NaN and the infinities cannot be written");
    if (value.type == SL_TYPE_FLOAT && (double)sl_value_integer(value) == value.real)
        value = SL_INT(sl_value_integer(value));
    return value.type == SL_TYPE_NIL ? "null" : sl_value_text(work, value);
}

static void emit_value(writer *w, sl_value value)
{
    if (!sl_descend(w->work))
        return;
    if (value.type == SL_TYPE_MAP)
        emit_map(w, value.map);
    else if (value.type == SL_TYPE_LIST)
        emit_list(w, value.list);
    else if (value.type == SL_TYPE_STRING)
        emit_string(w, value.text);
    else
        emit_scalar(w, plain_text(w->work, value), YAML_PLAIN_SCALAR_STYLE);
    sl_ascend(w->work);
}

SL_BUILTIN(sl_template_to_yaml)
{
    writer w = {work, sl_work_regex(work, TIME_PATTERN)};
    yaml_emitter_initialize(&w.emitter);
    yaml_emitter_set_unicode(&w.emitter, 1);
    yaml_emitter_set_output(&w.emitter, collect, &w);

    /* The stream is never ended, since that may add a "..." line. */
    yaml_event_t event;
    emit(&w, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING));
    emit(&w, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1));
    emit_value(&w, args[0]);
    emit(&w, &event, yaml_document_end_event_initialize(&event, 1));
    yaml_emitter_delete(&w.emitter);

    if (sl_ends_with(sl_buf_text(&w.out), "\n"))
        sl_buf_truncate(&w.out, w.out.length - 1);
    return sl_string_take(work, &w.out);
}
