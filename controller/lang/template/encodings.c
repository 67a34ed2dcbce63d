/* JSON, YAML, base64 and digests. */
#include <math.h>
#include <openssl/sha.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/yaml.h"
#include "lang/print.h"
#include "lang/rune.h"
#include "lang/template/functions.h"

/* Parsing takes about one step for this many bytes. */
#define PARSED_BYTES_PER_STEP 8

/* ---- JSON as Go writes it, which jansson cannot: its floats and escapes differ. */

typedef struct writer {
    sl_work *work;
    bool pretty, for_html;
    sl_buf out;
    int level;
} writer;

static void write_string(writer *w, const char *text)
{
    static const char special[] = "\b\f\n\r\t\\\"", letters[] = "bfnrt\\\"";
    sl_buf_putc(&w->out, '"');
    while (*text) {
        const char *start = text, *escaped = strchr(special, *text);
        uint32_t rune = sl_rune_next(&text);
        bool broken = rune >= 0x80 && text == start + 1;
        if (escaped)
            sl_buf_printf(&w->out, "\\%c", letters[escaped - special]);
        else if (rune < ' ' || broken || rune == 0x2028 || rune == 0x2029 ||
                 (w->for_html && strchr("<>&", *start)))
            sl_buf_printf(&w->out, "\\u%04x", rune);
        else
            sl_rune_put(&w->out, rune);
    }
    sl_buf_putc(&w->out, '"');
}

static void break_line(writer *w)
{
    if (w->pretty)
        sl_buf_printf(&w->out, "\n%*s", 2 * w->level, "");
}

static void write_value(writer *w, sl_value value);

static void write_container(writer *w, sl_value value)
{
    bool is_map = value.type == SL_TYPE_MAP;
    size_t count = is_map ? value.map->count : value.list->count;
    sl_buf_putc(&w->out, is_map ? '{' : '[');
    w->level++;
    for (size_t i = 0; i < count && !w->work->code; i++) {
        sl_buf_puts(&w->out, i ? "," : "");
        break_line(w);
        if (is_map) {
            write_string(w, value.map->items[i].key);
            sl_buf_puts(&w->out, w->pretty ? ": " : ":");
        }
        write_value(w, is_map ? value.map->items[i].value : value.list->items[i]);
    }
    w->level--;
    if (count)
        break_line(w);
    sl_buf_putc(&w->out, is_map ? '}' : ']');
}

static void write_value(writer *w, sl_value value)
{
    if (!sl_descend(w->work))
        return;
    if (value.type >= SL_TYPE_LIST)
        write_container(w, value);
    else if (value.type == SL_TYPE_STRING)
        write_string(w, value.text);
    else if (value.type == SL_TYPE_FLOAT && !isfinite(value.real))
        sl_work_set_error(w->work, "JSON cannot hold NaN or an infinity");
    else if (value.type == SL_TYPE_FLOAT)
        sl_print_float(&w->out, value.real, SL_FLOAT_DECIMAL);
    else
        sl_print(w->work, &w->out, value.type == SL_TYPE_NIL ? SL_STRING("null") : value);
    sl_work_fits(w->work, w->out.length);
    sl_ascend(w->work);
}

static sl_value write_json(writer w, sl_value value)
{
    write_value(&w, value);
    return sl_string_take(w.work, &w.out);
}

static SL_BUILTIN(to_json)
{
    return write_json((writer){work, .for_html = true}, args[0]);
}

static SL_BUILTIN(to_pretty_json)
{
    return write_json((writer){work, .pretty = true, .for_html = true}, args[0]);
}

static SL_BUILTIN(to_raw_json)
{
    return write_json((writer){work}, args[0]);
}

/* ---- Reading. */

typedef int parse_fn(const char *text, size_t length, json_t **ret, sl_error *err);

static int parse(sl_work *work, parse_fn *parser, const char *text, sl_value *ret, sl_error *err)
{
    json_t *json = NULL;
    size_t length = strlen(text);
    *ret = SL_NIL;
    int r = sl_spend(work, length / PARSED_BYTES_PER_STEP) ? parser(text, length, &json, err) : 0;
    /* YAML's aliases can make much out of little, so the outcome is paid for too. */
    size_t size = json_dumpb(sl_arena_json(work->arena, json), NULL, 0, JSON_ENCODE_ANY);
    if (r >= 0 && sl_spend(work, size / PARSED_BYTES_PER_STEP))
        *ret = sl_value_from_json(work->arena, json);
    return r;
}

static SL_BUILTIN(from_json)
{
    sl_value value;
    parse(work, sl_json_parse, args[0].text, &value, NULL);
    return value;
}

static sl_value must_parse(sl_work *work, parse_fn *parser, const char *text)
{
    sl_value value;
    sl_error why;
    return parse(work, parser, text, &value, &why) < 0 ? sl_work_set_error(work, "%s", why.text)
                                                       : value;
}

static SL_BUILTIN(must_from_json)
{
    return must_parse(work, sl_json_parse, args[0].text);
}

static sl_value parse_yaml(sl_work *work, const char *text, sl_value empty)
{
    sl_value value = must_parse(work, sl_yaml_parse, text);
    if (value.type != SL_TYPE_NIL && value.type != empty.type)
        return sl_work_set_error(work, "the YAML holds a %s, not a %s", sl_type_name(value.type),
                                 sl_type_name(empty.type));
    return value.type == SL_TYPE_NIL ? empty : value;
}

static SL_BUILTIN(from_yaml)
{
    return parse_yaml(work, args[0].text, sl_members_new(work));
}

static SL_BUILTIN(from_yaml_array)
{
    return parse_yaml(work, args[0].text, sl_list_new(work));
}

/* ---- Bytes. */

static SL_BUILTIN(base64_encode)
{
    char *text = sl_arena_own(work->arena, sl_base64_encode(args[0].text, strlen(args[0].text)));
    return sl_spend_bytes(work, strlen(text)) ? SL_STRING(text) : SL_NIL;
}

static SL_BUILTIN(base64_decode)
{
    size_t length = 0;
    char *text = sl_arena_own(work->arena, sl_base64_decode(args[0].text, &length));
    if (!text || strlen(text) != length)
        return sl_work_set_error(work, "the argument is not the base64 of any text");
    return SL_STRING(text);
}

static SL_BUILTIN(sha256_sum)
{
    return SL_STRING(
        sl_arena_strdup(work->arena, sl_sha256(args[0].text, strlen(args[0].text)).hex));
}

static SL_BUILTIN(sha1_sum)
{
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)args[0].text, strlen(args[0].text), digest);
    SL_AUTO_FREE char *hex = sl_hex_encode(digest, sizeof digest);
    return sl_string_copy(work, hex, strlen(hex));
}

const sl_builtin sl_template_encodings[] = {
    {"toJson", "a", to_json},
    {"mustToJson", "a", to_json},
    {"toPrettyJson", "a", to_pretty_json},
    {"mustToPrettyJson", "a", to_pretty_json},
    {"toRawJson", "a", to_raw_json},
    {"mustToRawJson", "a", to_raw_json},
    {"fromJson", "s", from_json},
    {"mustFromJson", "s", must_from_json},
    {"toYaml", "a", sl_template_to_yaml},
    {"fromYaml", "s", from_yaml},
    {"fromYamlArray", "s", from_yaml_array},
    {"b64enc", "s", base64_encode},
    {"b64dec", "s", base64_decode},
    {"sha256sum", "s", sha256_sum},
    {"sha1sum", "s", sha1_sum},
    {0},
};
