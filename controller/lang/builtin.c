#include "lang/builtin.h"

#include <ctype.h>
#include <string.h>

#include "lang/rune.h"

/* Compiling a pattern takes about as much time and memory as this many other steps. */
#define REGEX_STEPS 50
#define MATCH_STEPS_PER_STEP 16

static size_t parameter_count(const sl_builtin *builtin)
{
    return strcspn(builtin->signature, "?*");
}

char sl_builtin_parameter(const sl_builtin *builtin, size_t index)
{
    return builtin->signature[SL_MIN(index, parameter_count(builtin) - 1)];
}

bool sl_builtin_takes_count(sl_work *work, const sl_builtin *builtin, size_t count)
{
    size_t declared = parameter_count(builtin);
    char mark = builtin->signature[declared];
    size_t least = declared - (mark != '\0');
    if (count >= least && (mark == '*' || count <= declared))
        return true;

    size_t bound = count < least ? least : declared;
    const char *side = count < least ? "at least " : "at most ";
    sl_work_set_error(work, "%s takes %s%zu argument%s, not %zu", builtin->name, mark ? side : "",
                      bound, bound == 1 ? "" : "s", count);
    return false;
}

bool sl_builtin_takes(sl_work *work, const sl_builtin *builtin, size_t index, sl_type type)
{
    static const struct {
        char letter;
        sl_type types[2];
        const char *name;
    } kinds[] = {
        {'b', {SL_TYPE_BOOL, SL_TYPE_BOOL}, "a bool"},
        {'i', {SL_TYPE_INT, SL_TYPE_INT}, "an int"},
        {'n', {SL_TYPE_INT, SL_TYPE_FLOAT}, "a number"},
        {'s', {SL_TYPE_STRING, SL_TYPE_STRING}, "a string"},
        {'l', {SL_TYPE_LIST, SL_TYPE_LIST}, "a list"},
        {'m', {SL_TYPE_MAP, SL_TYPE_MAP}, "a map"},
    };
    char letter = sl_builtin_parameter(builtin, index);
    for (size_t i = 0; i < SL_COUNT(kinds) && type != SL_TYPE_ANY; i++) {
        if (kinds[i].letter == letter && type != kinds[i].types[0] && type != kinds[i].types[1]) {
            sl_work_set_error(work, "argument %zu of %s must be %s, not %s", index + 1,
                              builtin->name, kinds[i].name, sl_type_name(type));
            return false;
        }
    }
    return true;
}

sl_value sl_builtin_call(sl_work *work, const sl_builtin *builtin, sl_values args)
{
    sl_builtin_takes_count(work, builtin, args.count);
    for (size_t i = 0; i < args.count && !work->code; i++)
        if (sl_builtin_takes(work, builtin, i, args.items[i].type) &&
            args.items[i].type == SL_TYPE_STRING)
            sl_spend(work, strlen(args.items[i].text) / SL_BYTES_PER_STEP);
    if (!sl_spend(work, 1))
        return SL_NIL;

    sl_value result = builtin->run(work, args.items, args.count);
    if (!work->code)
        return result;
    work->why = sl_arena_format(work->arena, "%s: %s", builtin->name, work->why);
    return SL_NIL;
}

sl_regex *sl_work_regex(sl_work *work, const char *pattern)
{
    sl_regex *regex = NULL;
    sl_error why;
    if (sl_spend(work, REGEX_STEPS + strlen(pattern)) &&
        sl_regex_compile(work->arena, pattern, &regex, &why) < 0)
        sl_work_set_error(work, "%s", why.text);
    return regex && sl_spend(work, sl_regex_size(regex) / SL_BYTES_PER_STEP) ? regex : NULL;
}

bool sl_work_search(sl_work *work, sl_regex *regex, const char *text, size_t offset,
                    sl_regex_match *ret)
{
    if (!sl_spend(work, 1 + strlen(text) / SL_KIB))
        return false;
    sl_error why;
    int r = sl_regex_find(regex, text, offset, ret, &why);
    if (r < 0)
        sl_work_set_error(work, "%s", why.text);
    return sl_spend(work, sl_regex_cost(regex) / MATCH_STEPS_PER_STEP) && r > 0;
}

sl_value sl_string_split(sl_work *work, const char *text, const char *separator, int64_t limit)
{
    sl_value pieces = sl_list_new(work);
    if (limit == 0 || (!*text && !*separator))
        return pieces;
    while (!work->code && (limit < 0 || --limit > 0)) {
        const char *end = strstr(text, separator);
        if (!*separator)
            sl_rune_next(&end);
        if (!end || !*end)
            break;
        sl_list_add(work, pieces, sl_string_copy(work, text, (size_t)(end - text)));
        text = end + strlen(separator);
    }
    sl_list_add(work, pieces, SL_STRING(text));
    return pieces;
}

static sl_value change_case(sl_work *work, const char *text, bool upper)
{
    sl_buf out = {0};
    while (*text)
        sl_rune_put(&out, sl_rune_case(sl_rune_next(&text), upper));
    return sl_string_take(work, &out);
}

SL_BUILTIN(sl_builtin_lower)
{
    return change_case(work, args[0].text, false);
}

SL_BUILTIN(sl_builtin_upper)
{
    return change_case(work, args[0].text, true);
}

SL_BUILTIN(sl_builtin_trim)
{
    const char *start = args[0].text, *end = start + strlen(start);
    while (isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return sl_string_copy(work, start, (size_t)(end - start));
}

SL_BUILTIN(sl_builtin_first)
{
    return args[0].list->count ? args[0].list->items[0] : SL_NIL;
}

SL_BUILTIN(sl_builtin_last)
{
    return args[0].list->count ? args[0].list->items[args[0].list->count - 1] : SL_NIL;
}
