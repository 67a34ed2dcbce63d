#include "domain/measurement.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

/* What follows the first `mark` in the text, or NULL. */
static const char *after(const char *text, const char *mark)
{
    const char *found = text ? strstr(text, mark) : NULL;
    return found ? found + strlen(mark) : NULL;
}

/* The text up to the first of the `ends`, or all of it. */
static char *until(sl_arena *arena, const char *text, const char *const *ends)
{
    size_t length = strlen(text);
    for (; *ends; ends++) {
        const char *end = strstr(text, *ends);
        length = end ? SL_MIN(length, (size_t)(end - text)) : length;
    }
    return sl_arena_strndup(arena, text, length);
}

/* A condition may have quotes of its own, so it ends at the one that ends a clause. */
static const char *condition_at(sl_arena *arena, const char *text)
{
    return until(arena, sl_arena_format(arena, "%s; ", text), SL_STRINGS("\"; ", "\". ", "\".; "));
}

json_t *sl_measurement_in(sl_arena *arena, const char *text)
{
    const char *name = after(text, "Metric \""), *verdict = after(name, "\" assessed ");
    if (!verdict)
        return NULL;
    json_t *found = sl_arena_pack(arena, "{}");
    sl_json_set_str(found, "metric", until(arena, name, SL_STRINGS("\" assessed ")));

    const char *value = after(verdict, "the value ");
    const char *bare = sl_skip_prefix(value, "is ");
    if (bare) {
        sl_json_set_str(found, "value", until(arena, bare, SL_STRINGS("; ", ". ", ", and ")));
        return found;
    }
    for (const char *const *field = SL_STRINGS("successCondition", "failureCondition"); *field;
         field++) {
        const char *condition = after(value, sl_arena_format(arena, " %s \"", *field));
        if (!condition)
            continue;
        sl_json_set_str(found, "value",
                        until(arena, value, SL_STRINGS(" does not meet ", " meets ")));
        sl_json_set_str(found, "condition", condition_at(arena, condition));
        sl_json_set_str(found, "conditionField", *field);
    }
    return found;
}
