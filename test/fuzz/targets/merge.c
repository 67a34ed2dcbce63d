/* Input: {a, b, live, fields}: two manifests, a live object, and a set of its managedFields. All
 * that compares or merges such values gets them. */
#include "api/field_set.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/routed.h"
#include "fuzz.h"
#include "kube/go_json.h"
#include "lang/edits.h"
#include "plan/application/render/values.h"
#include "plan/diff/fields.h"
#include "plan/diff/lines.h"

static json_t *copy(sl_arena *arena, const json_t *value)
{
    return sl_arena_json(arena, json_deep_copy(value));
}

static void check_edits(sl_arena *arena, json_t *a, json_t *b, const json_t *live)
{
    const json_t *edits = sl_edits_between(arena, a, b);
    REQUIRE(!edits == sl_json_equal(a, b));
    sl_edits_undo(arena, edits, sl_edits_apply(arena, edits, live));

    /* Whoever may annotate a live object must not redirect the sync of its manifest. */
    json_t *marked = copy(arena, live);
    json_t *mark = sl_arena_pack(arena, "{s:O*}", "edits", edits);
    sl_json_set_str(sl_json_ensure(marked, "metadata", "annotations"), SL_ROUTED_PREFIX "a",
                    sl_arena_own(arena, sl_json_dump(mark)));
    const json_t *routed = sl_routed_overlay(arena, marked, a);
    REQUIRE(
        sl_json_equal(sl_json_at(routed, "metadata", "name"), sl_json_at(a, "metadata", "name")));
}

static void check_fields(sl_arena *arena, const json_t *set, const json_t *a, const json_t *live)
{
    const json_t *within = sl_arena_json(arena, sl_field_set_within(set, a));
    REQUIRE(sl_field_set_missing(arena, within, a).count == 0);
    sl_strings missing = sl_field_set_missing(arena, set, a);
    REQUIRE(missing.count == 0 || sl_field_set_has(set, missing));
    sl_field_set_path(arena, missing);
    sl_field_set_path(arena, sl_field_set_difference(arena, set, a, live));
    REQUIRE(sl_field_set_difference(arena, set, a, a).count == 0);

    json_t *changed = copy(arena, a);
    sl_field_set_overwrite(set, copy(arena, live), changed);
    sl_field_set_fill(set, copy(arena, live), changed);
    sl_field_set_remove(set, changed);
}

static void check_random_values(sl_arena *arena, json_t *a, json_t *b, json_t *live)
{
    app_values_are_live(a, b, live);
    app_values_were_changed(a, live);
    app_values_follow(copy(arena, a), copy(arena, b), copy(arena, live));
    app_values_carry_all(sl_arena_pack(arena, "[O, O]", copy(arena, a), copy(arena, b)),
                         sl_arena_pack(arena, "[O, O]", copy(arena, b), copy(arena, a)),
                         sl_arena_pack(arena, "[O, n]", copy(arena, live)));

    /* A chart that renders the same twice has no random value to carry. */
    json_t *steady = copy(arena, a);
    app_values_carry(steady, a, copy(arena, live));
    REQUIRE(sl_json_equal(steady, a));
}

static void check_diff(sl_arena *arena, const json_t *a, const json_t *b)
{
    REQUIRE(diff_fields_between(arena, "", (diff_states){a, a}).count == 0);
    diff_fields fields = diff_fields_between(arena, "", (diff_states){a, b, .stated = b});
    SL_EACH (field, fields) {
        sl_strings from = diff_split_lines(arena, json_string_value(field->from)),
                   to = diff_split_lines(arena, json_string_value(field->to));
        diff_lines lines = diff_lines_between(arena, from, to);
        size_t count = from.count;
        SL_EACH (line, lines)
            count = count + (line->sign == '+') - (line->sign == '-');
        REQUIRE(count == to.count);
    }
}

void fuzz_one(fuzz_input *in)
{
    const json_t *input = fuzz_mapping(in);
    json_t *a = sl_json_at(input, "a"), *b = sl_json_at(input, "b"),
           *live = sl_json_at(input, "live");
    if (!json_is_object(a) || !json_is_object(b) || !json_is_object(live))
        return;
    json_auto_t *original = json_deep_copy(input);
    check_edits(in->arena, a, b, live);
    check_fields(in->arena, sl_json_at(input, "fields"), a, live);
    check_random_values(in->arena, a, b, live);
    check_diff(in->arena, a, b);
    REQUIRE(json_equal(input, original));

    const char *text = sl_arena_own(in->arena, sl_go_json_dump(a));
    REQUIRE(sl_arena_json(in->arena, sl_json_load_stored(text)));
}
