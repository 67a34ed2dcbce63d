/* Findings, with the place of each. */
#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "cli/lint/lint.h"

#define MAX_FINDINGS 50 /* of one object */

/* If the file lacks the finding's field, the line is that of its nearest ancestor. */
static int64_t line_of(const lint_subject *subject, const char *finding)
{
    char *path = sl_arena_format(subject->arena, "%s%.*s", subject->prefix,
                                 (int)strcspn(finding, ": "), finding);
    for (size_t end = strlen(path); end > 0; end--) {
        if (path[end] && !strchr(".[", path[end]))
            continue;
        path[end] = '\0';
        if (sl_json_at(subject->lines, path))
            return sl_json_int(subject->lines, path);
    }
    return sl_json_int(subject->lines, "");
}

const char *lint_where(const lint_subject *subject, const char *finding)
{
    sl_arena *arena = subject->linter->arena;
    const char *kind = sl_or(sl_json_str(subject->object, "kind"), "document");
    const char *name = sl_or(sl_name(subject->object), "without a name");
    const char *namespace = sl_namespace(subject->object);
    if (subject->file)
        return sl_arena_format(arena, "%s:%" PRId64 ": %s %s", subject->file,
                               line_of(subject, finding), kind, name);
    return sl_arena_format(arena, "%s %s%s%s", kind, sl_or(namespace, ""), namespace ? "/" : "",
                           name);
}

void lint_add(linter *l, bool fault, const char *where, const char *finding)
{
    l->faults += fault;
    l->warnings += !fault;
    char *line = sl_arena_format(l->arena, "%s: %s%s\n", where, fault ? "" : "warning: ", finding);
    /* A name or a value that is quoted may hold a line break. */
    for (char *c = strchr(line, '\n'); c[1]; c = strchr(c, '\n'))
        *c = ' ';
    *SL_PUSH(l->arena, l->output) = line;
}

/* Past the limit a fault is still reported if it is the first, so that the command fails. */
static void report(lint_subject *subject, bool fault, const char *text)
{
    const char *finding = sl_arena_format(subject->arena, "%s%s", sl_or(subject->under, ""), text);
    size_t count = json_object_size(subject->said);
    if (json_object_get(subject->said, finding))
        return;
    json_object_set_new_nocheck(subject->said, finding, json_true());
    if (count < MAX_FINDINGS || (fault && subject->linter->faults == 0))
        lint_add(subject->linter, fault, lint_where(subject, finding), finding);
    else if (count == MAX_FINDINGS)
        lint_add(subject->linter, false, lint_where(subject, ""), "further findings are left out");
}

void lint_fault(lint_subject *subject, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    report(subject, true, sl_arena_vformat(subject->arena, format, args));
    va_end(args);
}

void lint_warn(lint_subject *subject, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    report(subject, false, sl_arena_vformat(subject->arena, format, args));
    va_end(args);
}
