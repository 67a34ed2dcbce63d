/* Paths, versions, and Argo CD's two ways to make a name for an object. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "lang/rune.h"
#include "lang/semver.h"
#include "lang/template/functions.h"

#define MAX_DNS_NAME 253
#define DEFAULT_SLUG_LENGTH 50

/* ---- Paths, as Go's path package has them. */

static SL_BUILTIN(clean)
{
    bool rooted = *args[0].text == '/';
    sl_values parts = *sl_string_split(work, args[0].text, "/", -1).list;
    size_t kept = 0;
    SL_EACH (part, parts) {
        bool up = sl_equal(part->text, "..");
        if (up && kept && !sl_equal(parts.items[kept - 1].text, ".."))
            kept--;
        else if (*part->text && !sl_equal(part->text, ".") && !(up && rooted))
            parts.items[kept++] = *part;
    }

    sl_buf out = {0};
    for (size_t i = 0; i < kept; i++)
        sl_buf_printf(&out, "%s%s", i || rooted ? "/" : "", parts.items[i].text);
    sl_buf_puts(&out, kept ? "" : rooted ? "/" : ".");
    return sl_string_take(work, &out);
}

static SL_BUILTIN(base)
{
    const char *path = args[0].text, *end = path + strlen(path);
    while (end > path && end[-1] == '/')
        end--;
    const char *start = end;
    while (start > path && start[-1] != '/')
        start--;
    if (start == end)
        return SL_STRING(*path ? "/" : ".");
    return sl_string_copy(work, start, (size_t)(end - start));
}

static SL_BUILTIN(folder)
{
    const char *path = args[0].text, *slash = strrchr(path, '/');
    sl_value head = sl_string_copy(work, path, slash ? (size_t)(slash - path) + 1 : 0);
    return clean(work, &head, 1);
}

static SL_BUILTIN(extension)
{
    const char *dot = strrchr(args[0].text, '.');
    return SL_STRING(dot && !strchr(dot, '/') ? dot : "");
}

static SL_BUILTIN(is_absolute)
{
    return SL_BOOL(*args[0].text == '/');
}

static SL_BUILTIN(semver_compare)
{
    const sl_constraint *constraint = NULL;
    sl_semver version;
    sl_error why;
    sl_spend(work, strlen(args[0].text));
    if (sl_constraint_parse(work->arena, args[0].text, &constraint, &why) < 0)
        return sl_work_set_error(work, "%s", why.text);
    if (!sl_semver_parse(args[1].text, &version))
        return sl_work_set_error(work, "\"%.64s\" is not a version", args[1].text);
    return SL_BOOL(sl_constraint_allows(constraint, &version));
}

/* ---- Names. */

static SL_BUILTIN(normalize)
{
    char name[MAX_DNS_NAME + 1] = {0};
    size_t length = 0;
    for (const char *c = args[0].text; *c && length < MAX_DNS_NAME;) {
        uint32_t rune = sl_rune_case(sl_rune_next(&c), false);
        name[length++] = (char)(rune == '.' || (rune < 0x80 && isalnum((int)rune)) ? rune : '-');
    }
    size_t start = strspn(name, "-.");
    while (length > start && !isalnum((unsigned char)name[length - 1]))
        length--;
    return sl_string_copy(work, name + start, length - start);
}

/* slugify [LENGTH [AT_WORD]] NAME */
static SL_BUILTIN(slugify)
{
    if (args[count - 1].type != SL_TYPE_STRING ||
        (count > 1 && (args[0].type != SL_TYPE_INT || args[0].integer < 0)) ||
        (count > 2 && args[1].type != SL_TYPE_BOOL))
        return sl_work_set_error(work, "write it as slugify [LENGTH [true|false]] NAME");
    size_t limit = count > 1 ? (size_t)args[0].integer : DEFAULT_SLUG_LENGTH;
    bool at_word = count < 3 || args[1].flag;

    const char *name = normalize(work, &args[count - 1], 1).text;
    sl_buf slug = {0};
    for (size_t i = 0; name[i] && (at_word || i < limit); i++) {
        if (!isalnum((unsigned char)name[i]))
            continue;
        sl_buf_puts(&slug, i && !isalnum((unsigned char)name[i - 1]) ? "-" : "");
        sl_buf_putc(&slug, name[i]);
    }
    if (limit && slug.length > limit) {
        const char *dash = memrchr(slug.data, '-', limit + 1);
        sl_buf_truncate(&slug, dash ? (size_t)(dash - slug.data) : limit);
    }
    return sl_string_take(work, &slug);
}

const sl_builtin sl_template_names[] = {
    {"clean", "s", clean},
    {"base", "s", base},
    {"dir", "s", folder},
    {"ext", "s", extension},
    {"isAbs", "s", is_absolute},
    {"semverCompare", "ss", semver_compare},
    {"normalize", "s", normalize},
    {"slugify", "aa*", slugify},
    {0},
};
