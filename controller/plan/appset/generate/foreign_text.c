#include "plan/appset/generate/foreign_text.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

#define YAML_INDICATORS "\"'\\{}[],:#&*!|>%@`?~"

static bool has_syntax(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && (strpbrk(text, YAML_INDICATORS) || *text == '-');
}

/* A text with YAML's syntax is replaced in its copies too, such as a generator's `values`. A plain
 * one is not, so that the title 3 leaves the set's own 3 a number. */
static void add_stand_in(sl_arena *arena, json_t *value, json_t *stand_ins)
{
    const char *text = json_string_value(value);
    if (!text)
        return;
    json_t *stand_in = sl_json_ensure(stand_ins, text);
    sl_json_set_str(stand_in, "word",
                    sl_arena_format(arena, "text%.32s", sl_sha256(text, strlen(text)).hex));
    if (!has_syntax(value))
        json_array_append(sl_json_ensure_array(stand_in, "only"), value);
}

json_t *appset_stand_ins(sl_arena *arena, const json_t *row)
{
    json_t *stand_ins = sl_arena_json(arena, json_object());
    for (const char *const *key = SL_STRINGS("title", "branch", "target_branch"); *key; key++)
        add_stand_in(arena, sl_json_at(row, *key), stand_ins);
    /* A label such as 3 may be meant as a number. */
    SL_JSON_EACH (label, sl_json_at(row, "labels"))
        if (has_syntax(label))
            add_stand_in(arena, label, stand_ins);
    return stand_ins;
}

json_t *appset_restore_texts(sl_arena *arena, json_t *value, json_t *stand_ins)
{
    if (!json_object_size(stand_ins))
        return value;
    const char *json = sl_arena_own(arena, sl_json_dump(value)), *text;
    json_t *stand_in;
    json_object_foreach (stand_ins, text, stand_in) {
        char *quoted = sl_arena_own(arena, sl_json_dump(sl_arena_json(arena, json_string(text))));
        quoted[strlen(quoted) - 1] = '\0';
        json = sl_arena_own(arena, sl_replace_all(json, sl_json_str(stand_in, "word"), quoted + 1));
    }
    return sl_arena_json(arena, sl_json_load_stored(json));
}
