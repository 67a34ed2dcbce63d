/* Sprig's functions on regular expressions, each of which takes the pattern and then the text. */
#include <string.h>

#include "base/text.h"
#include "lang/rune.h"
#include "lang/template/functions.h"

#define NAME_CHARACTERS "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

typedef struct search {
    sl_work *work;
    sl_regex *regex;
    const char *text;
    sl_regex_match match;
    size_t start, end; /* of the match */
    size_t found;      /* how many so far */
} search;

static search search_for(sl_work *work, const sl_value *args)
{
    return (search){work, sl_work_regex(work, args[0].text), args[1].text};
}

/* As in Go, an empty match that touches the one before does not count. */
static bool next_match(search *s)
{
    if (!sl_work_search(s->work, s->regex, s->text, s->end, &s->match))
        return false;
    if (s->found && s->match.groups[0].end == s->end) {
        const char *further = s->text + s->end;
        if (!*further)
            return false;
        sl_rune_next(&further);
        if (!sl_work_search(s->work, s->regex, s->text, (size_t)(further - s->text), &s->match))
            return false;
    }
    s->start = s->match.groups[0].start;
    s->end = s->match.groups[0].end;
    s->found++;
    return true;
}

static sl_value piece(const search *s, size_t from, size_t to)
{
    return sl_string_copy(s->work, s->text + from, to - from);
}

static SL_BUILTIN(match)
{
    search s = search_for(work, args);
    return SL_BOOL(next_match(&s));
}

static SL_BUILTIN(find)
{
    search s = search_for(work, args);
    return next_match(&s) ? piece(&s, s.start, s.end) : SL_STRING("");
}

static SL_BUILTIN(find_all)
{
    search s = search_for(work, args);
    sl_value matches = sl_list_new(work);
    while ((int64_t)s.found != args[2].integer && next_match(&s))
        sl_list_add(work, matches, piece(&s, s.start, s.end));
    return matches;
}

static SL_BUILTIN(split)
{
    search s = search_for(work, args);
    sl_value pieces = sl_list_new(work);
    int64_t limit = args[2].integer;
    size_t from = 0, last_start = 0;
    while (limit && (int64_t)pieces.list->count + 1 != limit && next_match(&s)) {
        if (s.end)
            sl_list_add(work, pieces, piece(&s, from, s.start));
        from = s.end;
        last_start = s.start;
    }
    if (limit && (s.text[last_start] || (!*s.text && *args[0].text)))
        sl_list_add(work, pieces, SL_STRING(s.text + from));
    return pieces;
}

static void put_group(const search *s, sl_buf *out, const char *pattern, const char *name)
{
    int64_t number = 0;
    bool numbered = sl_parse_int(name, &number);
    if (numbered && (size_t)number < SL_COUNT(s->match.groups))
        sl_buf_append(out, s->text + s->match.groups[number].start,
                      s->match.groups[number].end - s->match.groups[number].start);
    else if (numbered || strstr(pattern, sl_arena_format(s->work->arena, "<%s>", name)))
        sl_work_set_error(s->work, "only the groups $0 to $9 can be used, not $%.40s", name);
}

/* $1 and ${1} are groups, and $$ is a dollar. A group that does not exist is empty. */
static void expand(const search *s, sl_buf *out, const char *pattern, const char *replacement)
{
    for (const char *c = replacement; *c && sl_work_fits(s->work, out->length);) {
        bool braced = c[1] == '{';
        const char *name = c + 1 + braced;
        size_t length = *c == '$' ? strspn(name, NAME_CHARACTERS) : 0;
        if (length && (!braced || name[length] == '}')) {
            put_group(s, out, pattern, sl_string_copy(s->work, name, length).text);
            c = name + length + braced;
        } else {
            sl_buf_putc(out, *c);
            c += 1 + (*c == '$' && c[1] == '$');
        }
    }
}

static sl_value replace(sl_work *work, const sl_value *args, bool literal)
{
    search s = search_for(work, args);
    sl_buf out = {0};
    size_t from = 0;
    for (; sl_work_fits(work, out.length) && next_match(&s); from = s.end) {
        sl_buf_append(&out, s.text + from, s.start - from);
        if (literal)
            sl_buf_puts(&out, args[2].text);
        else
            expand(&s, &out, args[0].text, args[2].text);
    }
    sl_buf_puts(&out, s.text + from);
    return sl_string_take(work, &out);
}

static SL_BUILTIN(replace_all)
{
    return replace(work, args, false);
}

static SL_BUILTIN(replace_all_literal)
{
    return replace(work, args, true);
}

static SL_BUILTIN(quote_meta)
{
    sl_buf out = {0};
    for (const char *c = args[0].text; *c; c++) {
        if (strchr("\\.+*?()|[]{}^$", *c))
            sl_buf_putc(&out, '\\');
        sl_buf_putc(&out, *c);
    }
    return sl_string_take(work, &out);
}

const sl_builtin sl_template_regexes[] = {
    {"regexMatch", "ss", match},
    {"mustRegexMatch", "ss", match},
    {"regexFind", "ss", find},
    {"mustRegexFind", "ss", find},
    {"regexFindAll", "ssi", find_all},
    {"mustRegexFindAll", "ssi", find_all},
    {"regexSplit", "ssi", split},
    {"mustRegexSplit", "ssi", split},
    {"regexReplaceAll", "sss", replace_all},
    {"mustRegexReplaceAll", "sss", replace_all},
    {"regexReplaceAllLiteral", "sss", replace_all_literal},
    {"mustRegexReplaceAllLiteral", "sss", replace_all_literal},
    {"regexQuoteMeta", "s", quote_meta},
    {0},
};
