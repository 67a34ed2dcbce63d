/* Checks of an Application that has been rendered. */
#include <string.h>

#include "api/meta.h"
#include "base/regex.h"
#include "base/text.h"
#include "plan/appset/generate/render.h"
#include "plan/source/source.h"

#define LABEL_CHARACTERS SL_NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define MAX_LABEL_LENGTH 63

static bool is_label_value(const char *text)
{
    if (sl_empty(text))
        return true;
    size_t length = strlen(text);
    return length <= MAX_LABEL_LENGTH && sl_has_only(text, LABEL_CHARACTERS) &&
           !strchr("-._", text[0]) && !strchr("-._", text[length - 1]);
}

const char *appset_application_error(sl_arena *arena, const json_t *application)
{
    const char *name = sl_or(sl_name(application), "");
    if (!sl_is_valid_name(name))
        return sl_arena_format(arena,
                               "spec.template.metadata.name: \"%.64s\" is not a valid name: use "
                               "lower-case letters, digits, '-' and '.', with a letter or digit at "
                               "each end and on each side of a dot%s",
                               name,
                               strchr(name, '/') ? "; for a pull request, use number or "
                                                   "branch_slug. Until then the set deletes nothing"
                                                 : "");
    const char *key;
    json_t *value, *labels = sl_json_at(application, "metadata", "labels");
    json_object_foreach (labels, key, value) {
        const char *text = json_string_value(value);
        if (!is_label_value(text))
            return sl_arena_format(
                arena, "spec.template.metadata.labels.%s: \"%.64s\" is not a valid label for %s",
                key, text, name);
    }
    return NULL;
}

bool appset_follows_moving_revision(sl_arena *arena, json_t *spec)
{
    static const char exact[] =
        "^([0-9a-f]{40}|(sha256:)?[0-9a-f]{64}|v?\\d+\\.\\d+\\.\\d+([-+_][\\w.+-]+)?)$";
    sl_sources sources = sl_sources_parse(sl_field_root(arena, spec));
    SL_EACH (source, sources)
        if (sl_regex_test(exact, sl_or(source->target_revision, ""), NULL) != 1)
            return true;
    return false;
}
