#include "cli/diff/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"

#define MAX_NAMED_APPLICATIONS 12

typedef struct printer {
    sl_arena *arena;
    bool colour;
} printer;

/* The sign chooses the colour. */
SL_PRINTF(3, 4) static void line(const printer *p, int sign, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text =
        sl_arena_own(p->arena, sl_printable(sl_arena_vformat(p->arena, format, args)));
    va_end(args);
    const char *code = sign == '+'   ? "32"
                       : sign == '-' ? "31"
                       : sign == '~' ? "33"
                       : sign == '@' ? "2"
                       : sign == '#' ? "1"
                                     : NULL;
    if (p->colour && code)
        printf("\033[%sm%s\033[0m\n", code, text);
    else
        puts(text);
}

static const char *title_of(const printer *p, const json_t *entry)
{
    const char *namespace = sl_or(sl_json_str(entry, "namespace"), "");
    return sl_arena_format(p->arena, "%s %s%s%s", sl_or(sl_json_str(entry, "kind"), ""), namespace,
                           *namespace ? "/" : "", sl_or(sl_json_str(entry, "name"), ""));
}

static const char *value_text(const printer *p, const json_t *value)
{
    return sl_or(sl_json_plain(p->arena, value), "\"\"");
}

static void print_field(const printer *p, const json_t *field)
{
    const json_t *from = json_object_get(field, "from"), *to = json_object_get(field, "to");
    const char *path = sl_or(sl_json_str(field, "path"), "");
    const char *remark = sl_arena_format(
        p->arena, "%s%s", sl_json_bool(field, "random") ? " (a new random value)" : "",
        sl_json_bool(field, "truncated") ? " (cut)" : "");
    if (from && to)
        line(p, ' ', "      ~ %s: %s -> %s%s", path, value_text(p, from), value_text(p, to),
             remark);
    else if (from || to)
        line(p, to ? '+' : '-', "      %c %s: %s%s", to ? '+' : '-', path,
             value_text(p, to ? to : from), remark);
    else
        line(p, ' ', "      ~ %s:%s", path, remark);
    SL_JSON_EACH (each, sl_json_at(field, "lines")) {
        const char *text = sl_or(json_string_value(each), " ");
        line(p, *text, "          %c%s%s", *text, *text == '@' ? "" : " ", text + 1);
    }
}

static void print_note(const printer *p, const json_t *entry, int indent)
{
    if (sl_json_str(entry, "note"))
        line(p, '~', "%*s! %s", indent, "", sl_json_str(entry, "note"));
}

static void print_object(const printer *p, const json_t *object)
{
    const char *change = sl_json_str(object, "change");
    int sign = sl_equal(change, "added") ? '+' : sl_equal(change, "removed") ? '-' : '~';
    line(p, sign, "  %c %s (%s)", sign, title_of(p, object), sl_or(change, ""));
    print_note(p, object, 6);
    SL_JSON_EACH (field, sl_json_at(object, "fields"))
        print_field(p, field);
    if (sl_json_int(object, "omittedFields"))
        line(p, '@', "      and %" PRId64 " more fields", sl_json_int(object, "omittedFields"));
}

static void print_group(const printer *p, const json_t *group)
{
    sl_strings names = {0};
    SL_JSON_EACH (name, sl_json_at(group, "applications"))
        *SL_PUSH(p->arena, names) = sl_or(json_string_value(name), "");
    if (names.count == 1)
        line(p, '#', "Application %s", names.items[0]);
    else if (names.count > 1)
        line(p, '#', "%zu Applications: %s", names.count,
             sl_join_some(p->arena, names, MAX_NAMED_APPLICATIONS));
    SL_JSON_EACH (object, sl_json_at(group, "objects"))
        print_object(p, object);
    if (sl_json_int(group, "omittedObjects"))
        line(p, '@', "  %" PRId64 " objects are not listed", sl_json_int(group, "omittedObjects"));
    if (sl_json_at(group, "hooks"))
        line(p, ' ', "  Hooks that would run:");
    SL_JSON_EACH (hook, sl_json_at(group, "hooks")) {
        line(p, ' ', "      %s (%s)", title_of(p, hook), sl_or(sl_json_str(hook, "phase"), ""));
        print_note(p, hook, 10);
    }
    if (sl_json_at(group, "kept"))
        line(p, ' ', "  No longer wanted, but not deleted:");
    SL_JSON_EACH (kept, sl_json_at(group, "kept"))
        line(p, ' ', "      %s: %s", title_of(p, kept), sl_or(sl_json_str(kept, "note"), ""));
}

void sl_diff_print(const json_t *result, bool colour)
{
    SL_AUTO_ARENA arena = {0};
    printer p = {&arena, colour};
    const json_t *groups = sl_json_at(result, "groups");
    SL_JSON_EACH (group, groups) {
        if (group_index > 0)
            putchar('\n');
        print_group(&p, group);
    }
    if (json_array_size(groups) + json_array_size(sl_json_at(result, "errors")) == 0)
        puts("Nothing would change.");
    SL_JSON_EACH (skipped, sl_json_at(result, "skipped"))
        line(&p, '@', "Application %s is left alone: %s",
             sl_or(sl_json_str(skipped, "application"), ""),
             sl_or(sl_json_str(skipped, "message"), ""));
    if (sl_json_bool(result, "truncated"))
        line(&p, '~', "This diff is cut to its limits of size; the places are marked above.");
}
