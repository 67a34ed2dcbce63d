/* Input: a value on one line, then a file in which to set a[1].v to it. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "fuzz.h"
#include "lang/yaml_edit.h"
#include "lang/yaml_walk.h"

typedef struct outline {
    sl_arena *arena;
    sl_strings values; /* each as its document, depth, key and text */
} outline;

static void note(const sl_yaml_place *place, void *userdata)
{
    outline *o = userdata;
    const char *key = place->depth ? place->steps[place->depth - 1].key : NULL;
    *SL_PUSH(o->arena, o->values) =
        sl_arena_format(o->arena, "%zu %zu %s: %s", place->document, place->depth, sl_or(key, ""),
                        sl_or(place->scalar, ""));
}

static sl_strings written_values(sl_arena *arena, const sl_buf *text)
{
    outline o = {arena};
    REQUIRE(sl_yaml_walk(text->data, text->length, note, &o, NULL) == 0);
    return o.values;
}

static void check_one_scalar_changed(sl_arena *arena, const sl_buf *before, const sl_buf *after)
{
    sl_strings old = written_values(arena, before), new = written_values(arena, after);
    REQUIRE(old.count == new.count);
    size_t changes = 0;
    for (size_t i = 0; i < old.count; i++)
        changes += !sl_equal(old.items[i], new.items[i]);
    REQUIRE(changes <= 1);
}

/* Whoever reads the file gets the new value, as a string, and all else as it was. */
static void check_meaning(const sl_buf *before, const sl_buf *after, const char *value)
{
    json_auto_t *want = NULL;
    json_auto_t *got = NULL;
    /* Aliases follow their anchor, and a tag may give the value another type. */
    if (strpbrk(before->data, "*!") || sl_yaml_parse(before->data, before->length, &want, NULL) < 0)
        return;
    REQUIRE(sl_yaml_parse(after->data, after->length, &got, NULL) == 0);
    json_t *holder = json_array_get(sl_json_at(want, "a"), 1);
    REQUIRE(json_object_set_new(holder, "v", json_string(value)) == 0);
    REQUIRE(json_equal(got, want));
}

void fuzz_one(fuzz_input *in)
{
    const char *value = fuzz_line(in);
    json_t *path = sl_arena_pack(in->arena, "[s, i, s]", "a", 1, "v");
    SL_AUTO_BUF before = {0}, after = {0};
    sl_buf_append(&before, in->text, in->length);
    sl_error err = {""};
    if (fuzz_refused(sl_yaml_edit(&before, 0, path, value, &after, &err), &err)) {
        REQUIRE(after.length == 0);
        return;
    }
    check_one_scalar_changed(in->arena, &before, &after);
    check_meaning(&before, &after, value);
}
