/* The functions of text/template itself, and Sprig's for defaults and types. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lang/print.h"
#include "lang/template/functions.h"

const sl_builtin *sl_template_function(const char *name)
{
    static const sl_builtin *const tables[] = {
        sl_template_core, sl_template_strings, sl_template_regexes,   sl_template_lists,
        sl_template_maps, sl_template_numbers, sl_template_encodings, sl_template_names};
    for (size_t i = 0; i < SL_COUNT(tables); i++)
        for (const sl_builtin *function = tables[i]; function->name; function++)
            if (*function->name == *name && strcmp(function->name, name) == 0)
                return function;
    return NULL;
}

bool sl_template_truth(sl_value value)
{
    switch (value.type) {
    case SL_TYPE_BOOL:
        return value.flag;
    case SL_TYPE_INT:
    case SL_TYPE_FLOAT:
        return sl_value_real(value) != 0;
    case SL_TYPE_STRING:
        return *value.text != '\0';
    case SL_TYPE_LIST:
        return value.list->count > 0;
    case SL_TYPE_MAP:
        return value.map->count > 0;
    default:
        return false;
    }
}

sl_value sl_template_zero(sl_value map)
{
    return map.map->of_strings ? SL_STRING("") : SL_NIL;
}

/* ---- Logic. */

/* For `and` and `or`, which get here only if no argument has decided them early. */
static SL_BUILTIN(last_argument)
{
    return args[count - 1];
}

static SL_BUILTIN(is_empty)
{
    return SL_BOOL(!sl_template_truth(args[0]));
}

static SL_BUILTIN(or_default)
{
    return args[count > 1 && sl_template_truth(args[1])];
}

static SL_BUILTIN(coalesce)
{
    for (size_t i = 0; i < count; i++)
        if (sl_template_truth(args[i]))
            return args[i];
    return SL_NIL;
}

static SL_BUILTIN(any)
{
    return SL_BOOL(coalesce(work, args, count).type != SL_TYPE_NIL);
}

static SL_BUILTIN(all)
{
    size_t i = 0;
    while (i < count && sl_template_truth(args[i]))
        i++;
    return SL_BOOL(i == count);
}

static SL_BUILTIN(ternary)
{
    return args[!args[2].flag];
}

static SL_BUILTIN(fail)
{
    return sl_work_set_error(work, "%.500s", args[0].text);
}

/* ---- Comparison. */

static void mismatch(sl_work *work, sl_value a, sl_value b)
{
    bool numbers = sl_type_is_number(a.type) && sl_type_is_number(b.type);
    sl_work_set_error(
        work, "cannot compare %s with %s%s", sl_type_name(a.type), sl_type_name(b.type),
        numbers ? "; numbers in the data are floats, so convert with int or float64" : "");
}

static SL_BUILTIN(eq)
{
    for (size_t i = 1; i < count; i++) {
        bool with_nil = args[0].type == SL_TYPE_NIL || args[i].type == SL_TYPE_NIL;
        if (!with_nil && (args[0].type != args[i].type || args[0].type >= SL_TYPE_LIST))
            mismatch(work, args[0], args[i]);
        if (sl_value_equal(work, args[0], args[i], false))
            return SL_BOOL(true);
    }
    return SL_BOOL(false);
}

static SL_BUILTIN(ne)
{
    return SL_BOOL(!eq(work, args, count).flag);
}

static SL_BUILTIN(lt)
{
    sl_value a = args[0], b = args[1];
    if (a.type == b.type && a.type == SL_TYPE_STRING)
        return SL_BOOL(strcmp(a.text, b.text) < 0);
    if (a.type == b.type && sl_type_is_number(a.type))
        return SL_BOOL(a.type == SL_TYPE_INT ? a.integer < b.integer : a.real < b.real);
    mismatch(work, a, b);
    return SL_BOOL(false);
}

static SL_BUILTIN(le)
{
    return SL_BOOL(lt(work, args, count).flag || eq(work, args, count).flag);
}

static SL_BUILTIN(gt)
{
    return SL_BOOL(!le(work, args, count).flag);
}

static SL_BUILTIN(ge)
{
    return SL_BOOL(!lt(work, args, count).flag);
}

static SL_BUILTIN(deep_equal)
{
    return SL_BOOL(sl_value_equal(work, args[0], args[1], false));
}

/* ---- Containers and kinds. */

static SL_BUILTIN(length)
{
    if (args[0].type == SL_TYPE_STRING)
        return SL_INT(strlen(args[0].text));
    if (args[0].type == SL_TYPE_LIST)
        return SL_INT(args[0].list->count);
    if (args[0].type == SL_TYPE_MAP)
        return SL_INT(args[0].map->count);
    return sl_work_set_error(work, "%s has no length", sl_type_name(args[0].type));
}

static sl_value item_of(sl_work *work, sl_value container, sl_value key)
{
    if (container.type == SL_TYPE_MAP && key.type == SL_TYPE_STRING) {
        const sl_value *member = sl_members_get(container, key.text);
        return member ? *member : sl_template_zero(container);
    }
    if ((container.type != SL_TYPE_LIST && container.type != SL_TYPE_STRING) ||
        key.type != SL_TYPE_INT)
        return sl_work_set_error(work, "cannot index %s with %s", sl_type_name(container.type),
                                 sl_type_name(key.type));
    if (key.integer < 0 || key.integer >= length(work, &container, 1).integer)
        return sl_work_set_error(work, "%" PRId64 " is out of range", key.integer);
    return container.type == SL_TYPE_LIST ? container.list->items[key.integer]
                                          : SL_INT((unsigned char)container.text[key.integer]);
}

static SL_BUILTIN(index_into)
{
    sl_value value = args[0];
    if (value.type == SL_TYPE_NIL)
        return sl_work_set_error(work, "there is nothing to index");
    for (size_t i = 1; i < count; i++)
        value = item_of(work, value, args[i]);
    return value;
}

static SL_BUILTIN(kind_of)
{
    static const char *const kinds[] = {"invalid", "bool",  "int", "float64",
                                        "string",  "slice", "map"};
    return SL_STRING(kinds[args[0].type]);
}

static SL_BUILTIN(kind_is)
{
    return SL_BOOL(sl_equal(args[0].text, kind_of(work, args + 1, 1).text));
}

/* ---- Printing. */

static SL_BUILTIN(print)
{
    sl_buf out = {0};
    for (size_t i = 0; i < count; i++) {
        if (i && args[i - 1].type != SL_TYPE_STRING && args[i].type != SL_TYPE_STRING)
            sl_buf_putc(&out, ' ');
        sl_print(work, &out, args[i]);
    }
    return sl_string_take(work, &out);
}

static SL_BUILTIN(print_line)
{
    sl_buf out = {0};
    for (size_t i = 0; i < count; i++) {
        sl_buf_puts(&out, i ? " " : "");
        sl_print(work, &out, args[i]);
    }
    sl_buf_putc(&out, '\n');
    return sl_string_take(work, &out);
}

typedef void escape_fn(sl_buf *out, unsigned char c);

static sl_value escape(sl_work *work, const sl_value *args, size_t count, escape_fn *put)
{
    sl_value *shown = SL_NEW(work->arena, sl_value, count + 1);
    for (size_t i = 0; i < count; i++)
        shown[i] = args[i].type == SL_TYPE_NIL ? SL_STRING("<no value>") : args[i];
    sl_buf out = {0};
    for (const char *c = print(work, shown, count).text; *c; c++)
        put(&out, (unsigned char)*c);
    return sl_string_take(work, &out);
}

static void put_html(sl_buf *out, unsigned char c)
{
    if (c == '"' || c == '\'')
        sl_buf_printf(out, "&#%d;", c);
    else if (strchr("&<>", c))
        sl_buf_puts(out, c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;");
    else
        sl_buf_putc(out, (char)c);
}

static void put_js(sl_buf *out, unsigned char c)
{
    if (strchr("\\'\"", c))
        sl_buf_printf(out, "\\%c", c);
    else if (c < ' ' || strchr("<>&=", c))
        sl_buf_printf(out, "\\u%04X", c);
    else
        sl_buf_putc(out, (char)c);
}

static void put_query(sl_buf *out, unsigned char c)
{
    if (isalnum(c) || strchr("-_.~ ", c))
        sl_buf_putc(out, (char)(c == ' ' ? '+' : c));
    else
        sl_buf_printf(out, "%%%02X", c);
}

static SL_BUILTIN(html)
{
    return escape(work, args, count, put_html);
}

static SL_BUILTIN(js)
{
    return escape(work, args, count, put_js);
}

static SL_BUILTIN(url_query)
{
    return escape(work, args, count, put_query);
}

const sl_builtin sl_template_core[] = {
    {"and", "aa*", last_argument},
    {"or", "aa*", last_argument},
    {"not", "a", is_empty},
    {"empty", "a", is_empty},
    {"default", "aa*", or_default},
    {"coalesce", "a*", coalesce},
    {"any", "a*", any},
    {"all", "a*", all},
    {"ternary", "aab", ternary},
    {"fail", "s", fail},
    {"eq", "aaa*", eq},
    {"ne", "aa", ne},
    {"lt", "aa", lt},
    {"le", "aa", le},
    {"gt", "aa", gt},
    {"ge", "aa", ge},
    {"deepEqual", "aa", deep_equal},
    {"len", "a", length},
    {"index", "aa*", index_into},
    {"kindOf", "a", kind_of},
    {"kindIs", "sa", kind_is},
    {"print", "a*", print},
    {"println", "a*", print_line},
    {"printf", "sa*", sl_template_printf},
    {"html", "a*", html},
    {"js", "a*", js},
    {"urlquery", "a*", url_query},
    {0},
};
