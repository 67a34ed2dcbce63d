/* Sprig's functions on strings. The string is the last argument, so that it can be piped in. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "lang/print.h"
#include "lang/rune.h"
#include "lang/template/functions.h"

/* ---- Tests and cuts. Sprig counts in bytes. */

static SL_BUILTIN(contains)
{
    return SL_BOOL(strstr(args[1].text, args[0].text) != NULL);
}

static SL_BUILTIN(has_prefix)
{
    return SL_BOOL(sl_skip_prefix(args[1].text, args[0].text) != NULL);
}

static SL_BUILTIN(has_suffix)
{
    return SL_BOOL(sl_ends_with(args[1].text, args[0].text));
}

static SL_BUILTIN(trim_prefix)
{
    const char *rest = sl_skip_prefix(args[1].text, args[0].text);
    return rest ? SL_STRING(rest) : args[1];
}

static SL_BUILTIN(trim_suffix)
{
    if (!sl_ends_with(args[1].text, args[0].text))
        return args[1];
    return sl_string_copy(work, args[1].text, strlen(args[1].text) - strlen(args[0].text));
}

static SL_BUILTIN(trim_all)
{
    const char *start = NULL, *end = NULL;
    size_t set_length = strlen(args[0].text);
    sl_spend(work, set_length * strlen(args[1].text) / SL_KIB);
    for (const char *next = args[1].text; *next && !work->code;) {
        const char *rune = next;
        sl_rune_next(&next);
        if (!memmem(args[0].text, set_length, rune, (size_t)(next - rune))) {
            start = start ? start : rune;
            end = next;
        }
    }
    return start ? sl_string_copy(work, start, (size_t)(end - start)) : SL_STRING("");
}

static SL_BUILTIN(truncate_to)
{
    int64_t keep = args[0].integer, length = (int64_t)strlen(args[1].text);
    if (keep < 0)
        return SL_STRING(args[1].text + SL_MAX(length + keep, 0));
    return sl_string_copy(work, args[1].text, (size_t)SL_MIN(keep, length));
}

static SL_BUILTIN(substring)
{
    int64_t start = args[0].integer, end = args[1].integer, length = (int64_t)strlen(args[2].text);
    if (start < 0)
        start = 0;
    else if (end < 0 || end > length)
        end = length;
    if (start > end || end > length)
        return sl_work_set_error(work, "%" PRId64 " to %" PRId64 " is out of range", start, end);
    return sl_string_copy(work, args[2].text + start, (size_t)(end - start));
}

static SL_BUILTIN(abbreviate)
{
    int64_t width = args[0].integer;
    if (width < 4 || (int64_t)strlen(args[1].text) <= width)
        return args[1];
    return SL_STRING(sl_arena_format(work->arena, "%.*s...", (int)width - 3, args[1].text));
}

/* ---- Rewriting. */

static SL_BUILTIN(title)
{
    sl_buf out = {0};
    bool in_word = false;
    for (const char *c = args[0].text; *c;) {
        uint32_t rune = sl_rune_next(&c);
        sl_rune_put(&out, in_word ? rune : sl_rune_case(rune, true));
        in_word = rune >= 0x80 || rune == '_' || isalnum((int)rune);
    }
    return sl_string_take(work, &out);
}

static SL_BUILTIN(no_space)
{
    sl_buf out = {0};
    for (const char *c = args[0].text; *c; c++)
        if (!isspace((unsigned char)*c))
            sl_buf_putc(&out, *c);
    return sl_string_take(work, &out);
}

static SL_BUILTIN(repeat)
{
    if (args[0].integer < 0)
        return sl_work_set_error(work, "the count is negative");
    sl_buf out = {0};
    for (int64_t i = 0; i < args[0].integer && *args[1].text && sl_work_fits(work, out.length); i++)
        sl_buf_puts(&out, args[1].text);
    return sl_string_take(work, &out);
}

/* An empty `from` is found before each character and at the end. */
static void put_replaced(sl_work *work, sl_buf *out, const char *text, const char *from,
                         const char *to)
{
    for (const char *found; sl_work_fits(work, out->length) && (found = strstr(text, from));) {
        sl_buf_append(out, text, (size_t)(found - text));
        sl_buf_puts(out, to);
        text = found + strlen(from);
        if (!*from && !*text)
            break;
        if (!*from) {
            sl_rune_next(&text);
            sl_buf_append(out, found, (size_t)(text - found));
        }
    }
    sl_buf_puts(out, text);
}

static SL_BUILTIN(replace)
{
    sl_buf out = {0};
    put_replaced(work, &out, args[2].text, args[0].text, args[1].text);
    return sl_string_take(work, &out);
}

static sl_value indent_after(sl_work *work, const char *lead, sl_value width, const char *text)
{
    sl_value margin = repeat(work, (sl_value[]){width, SL_STRING(" ")}, 2);
    if (work->code)
        return SL_NIL;
    sl_buf out = {0};
    sl_buf_printf(&out, "%s%s", lead, margin.text);
    put_replaced(work, &out, text, "\n", sl_arena_format(work->arena, "\n%s", margin.text));
    return sl_string_take(work, &out);
}

static SL_BUILTIN(indent)
{
    return indent_after(work, "", args[0], args[1].text);
}

static SL_BUILTIN(newline_indent)
{
    return indent_after(work, "\n", args[0], args[1].text);
}

static SL_BUILTIN(plural)
{
    return args[args[2].integer != 1];
}

/* ---- From other values. Sprig leaves out those that are nil. */

static SL_BUILTIN(to_string)
{
    return SL_STRING(sl_value_text(work, args[0]));
}

static sl_value join_values(sl_work *work, const sl_value *values, size_t count,
                            const char *separator, char quote)
{
    sl_buf out = {0};
    bool first = true;
    for (size_t i = 0; i < count && sl_spend(work, 1) && sl_work_fits(work, out.length); i++) {
        if (values[i].type == SL_TYPE_NIL)
            continue;
        const char *text = sl_value_text(work, values[i]);
        sl_buf_puts(&out, first ? "" : separator);
        if (quote == '"')
            sl_template_quote(&out, text);
        else
            sl_buf_printf(&out, quote ? "'%s'" : "%s", text);
        first = false;
    }
    return sl_string_take(work, &out);
}

static SL_BUILTIN(cat)
{
    return join_values(work, args, count, " ", 0);
}

static SL_BUILTIN(quote)
{
    return join_values(work, args, count, " ", '"');
}

static SL_BUILTIN(single_quote)
{
    return join_values(work, args, count, " ", '\'');
}

/* Anything but a list counts as a list of one. */
static sl_values items_of(const sl_value *value)
{
    return value->type == SL_TYPE_LIST ? *value->list : (sl_values){(sl_value *)value, 1};
}

static SL_BUILTIN(join)
{
    sl_values items = items_of(&args[1]);
    return join_values(work, items.items, items.count, args[0].text, 0);
}

static SL_BUILTIN(to_strings)
{
    sl_value strings = sl_list_new(work);
    sl_values items = items_of(&args[0]);
    for (size_t i = 0; i < items.count && sl_spend(work, 1); i++)
        if (items.items[i].type != SL_TYPE_NIL)
            sl_list_add(work, strings, to_string(work, &items.items[i], 1));
    return strings;
}

static int alphabetically(const void *a, const void *b)
{
    return strcmp(((const sl_value *)a)->text, ((const sl_value *)b)->text);
}

static SL_BUILTIN(sort_alpha)
{
    sl_value given = args[0].type == SL_TYPE_LIST ? args[0] : to_string(work, args, 1);
    sl_value strings = to_strings(work, &given, 1);
    SL_EACH (string, *strings.list)
        if (!sl_spend_bytes(work, strlen(string->text)))
            return SL_NIL;
    if (strings.list->count > 1)
        qsort(strings.list->items, strings.list->count, sizeof(sl_value), alphabetically);
    return strings;
}

/* ---- Splitting. */

static SL_BUILTIN(split_list)
{
    return sl_string_split(work, args[1].text, args[0].text, -1);
}

/* The pieces under the keys _0, _1 and so on. With three arguments, the second limits them. */
static SL_BUILTIN(split)
{
    sl_value pieces = sl_string_split(work, args[count - 1].text, args[0].text,
                                      count == 3 ? args[1].integer : -1);
    sl_value map = sl_members_new(work);
    map.map->of_strings = true;
    for (size_t i = 0; i < pieces.list->count && !work->code; i++)
        sl_members_put(work, map, sl_arena_format(work->arena, "_%zu", i), pieces.list->items[i]);
    return map;
}

const sl_builtin sl_template_strings[] = {
    {"contains", "ss", contains},
    {"hasPrefix", "ss", has_prefix},
    {"hasSuffix", "ss", has_suffix},
    {"trim", "s", sl_builtin_trim},
    {"trimPrefix", "ss", trim_prefix},
    {"trimSuffix", "ss", trim_suffix},
    {"trimAll", "ss", trim_all},
    {"trunc", "is", truncate_to},
    {"substr", "iis", substring},
    {"abbrev", "is", abbreviate},
    {"lower", "s", sl_builtin_lower},
    {"upper", "s", sl_builtin_upper},
    {"title", "s", title},
    {"nospace", "s", no_space},
    {"repeat", "is", repeat},
    {"replace", "sss", replace},
    {"indent", "is", indent},
    {"nindent", "is", newline_indent},
    {"plural", "ssi", plural},
    {"toString", "a", to_string},
    {"toStrings", "a", to_strings},
    {"cat", "a*", cat},
    {"quote", "a*", quote},
    {"squote", "a*", single_quote},
    {"join", "sa", join},
    {"sortAlpha", "a", sort_alpha},
    {"splitList", "ss", split_list},
    {"split", "ss", split},
    {"splitn", "sis", split},
    {0},
};
