#include "lang/yaml_edit.h"

#include <string.h>

#include "base/text.h"
#include "base/yaml.h"
#include "lang/yaml_walk.h"

typedef struct search {
    sl_arena *arena;
    const json_t *path;
    SL_LIST(sl_yaml_place) places; /* one for each document */
} search;

static bool leads_to(const sl_yaml_place *place, const json_t *path)
{
    if (place->depth > json_array_size(path))
        return false;
    for (size_t i = 0; i < place->depth; i++) {
        const json_t *want = json_array_get(path, i);
        const sl_yaml_step *step = &place->steps[i];
        if (step->key ? !json_is_string(want) || !sl_equal(step->key, json_string_value(want))
                      : !json_is_integer(want) || step->index != (size_t)json_integer_value(want))
            return false;
    }
    return true;
}

/* Of a key that is repeated, the last counts, as it does for whoever reads the file. */
static void visit(const sl_yaml_place *place, void *userdata)
{
    search *s = userdata;
    if (place->depth == 0)
        *SL_PUSH(s->arena, s->places) = (sl_yaml_place){0};
    if (!leads_to(place, s->path))
        return;
    bool arrived = place->depth == json_array_size(s->path);
    s->places.items[place->document] = (sl_yaml_place){
        .scalar = arrived ? sl_arena_strdup(s->arena, place->scalar) : NULL,
        .start = place->start,
        .end = place->end,
    };
}

int sl_yaml_find(sl_arena *arena, const sl_buf *text, const json_t *path, sl_strings *ret,
                 sl_error *err)
{
    search s = {arena, path};
    int r = sl_yaml_walk(sl_buf_text(text), text->length, visit, &s, err);
    if (r < 0)
        return r;
    *ret = (sl_strings){0};
    SL_EACH (place, s.places)
        *SL_PUSH(arena, *ret) = place->scalar;
    return 0;
}

static const char *skip_characters(const char *text, size_t count)
{
    for (; *text && count; count--)
        do
            text++;
        while (((unsigned char)*text & 0xc0) == 0x80);
    return text;
}

/* The last, since an anchor or a tag may come before the value. */
static const char *last_occurrence(const char *start, const char *end, const char *part)
{
    size_t length = strlen(part);
    for (size_t room = (size_t)(end - start); length && room >= length; room--)
        if (memcmp(start + room - length, part, length) == 0)
            return start + room - length;
    return NULL;
}

static bool reads_as(const sl_buf *text, size_t document, const json_t *path, const char *value)
{
    SL_AUTO_ARENA arena = {0};
    sl_strings found = {0};
    return sl_yaml_find(&arena, text, path, &found, NULL) == 0 && document < found.count &&
           sl_equal(found.items[document], value);
}

int sl_yaml_edit(const sl_buf *text, size_t document, const json_t *path, const char *value,
                 sl_buf *out, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    search s = {&arena, path};
    const char *all = sl_buf_text(text);
    if (!sl_utf8_valid(all, text->length) || strlen(all) != text->length)
        return sl_error_set(err, -EINVAL, "the file is not UTF-8");
    int r = sl_yaml_walk(all, text->length, visit, &s, err);
    if (r < 0)
        return r;
    if (document >= s.places.count || !s.places.items[document].scalar)
        return sl_error_set(err, -ENOENT, "the value is absent, or comes from an alias");

    const sl_yaml_place *place = &s.places.items[document];
    const char *start = skip_characters(sl_skip_byte_order_mark(all), place->start);
    const char *end = skip_characters(start, place->end - place->start);
    const char *old = last_occurrence(start, end, place->scalar);
    SL_AUTO_BUF changed = {0};
    if (old) {
        const char *rest = old + strlen(place->scalar);
        json_auto_t *meaning = sl_yaml_plain(value);
        const char *quote = rest == end && !json_is_string(meaning) ? "\"" : "";
        sl_buf_append(&changed, all, (size_t)(old - all));
        sl_buf_printf(&changed, "%s%s%s%s", quote, value, quote, rest);
    }
    if (!reads_as(&changed, document, path, value))
        return sl_error_set(err, -EINVAL, "the value is empty, escaped or split: write it plainly");
    sl_buf_append(out, changed.data, changed.length);
    return 0;
}
