/* A manifest with the edits of the Rollouts that route its object. */
#include "domain/routed.h"
#include "lang/edits.h"
#include "support/check.h"

static json_t *route(sl_arena *arena, const char *rules)
{
    const char *text = sl_arena_format(
        arena, "{apiVersion: a.io/v1, kind: Route, metadata: {name: web}, spec: {rules: %s}}",
        rules);
    return sl_arena_json(arena, yaml(text));
}

static void mark(sl_arena *arena, json_t *live, const char *digest, json_t *from, json_t *to)
{
    json_t *value = sl_arena_pack(arena, "{s:O}", "edits", sl_edits_between(arena, from, to));
    sl_json_set_str(sl_json_ensure(live, "metadata", "annotations"),
                    sl_arena_format(arena, SL_ROUTED_PREFIX "%s", digest),
                    sl_arena_own(arena, sl_json_dump(value)));
}

static void the_rules_of_several_rollouts_keep_their_order(void **state)
{
    (void)state;
    static const char all[] = "[{name: own}, {name: a}, {name: b}]";
    static const char *const without[] = {"[{name: own}, {name: b}]", "[{name: own}, {name: a}]"};
    for (size_t first = 0; first < 2; first++) {
        SL_AUTO_ARENA arena = {0};
        json_t *live = route(&arena, all);
        mark(&arena, live, "1", route(&arena, without[first]), route(&arena, all));
        mark(&arena, live, "2", route(&arena, without[1 - first]), route(&arena, all));
        json_t *result = sl_routed_overlay(&arena, live, route(&arena, "[{name: own}]"));
        assert_json(sl_json_at(result, "spec", "rules"), all);
        assert_json(sl_json_at(result, "metadata"), "{name: web}");
    }
}

static void what_others_have_changed_is_not_taken(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    json_t *live = route(&arena, "[{name: own, weight: 70, port: 81}, {name: stray}]");
    json_t *manifest = route(&arena, "[{name: own, weight: 100, port: 80}]");
    mark(&arena, live, "1", manifest, route(&arena, "[{name: own, weight: 70, port: 80}]"));
    assert_json(sl_json_at(sl_routed_overlay(&arena, live, manifest), "spec", "rules"),
                "[{name: own, weight: 70, port: 80}]");
}

static void a_mark_cannot_rename_the_manifest(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    json_t *live = route(&arena, "[]"), *other = route(&arena, "[]");
    sl_json_set_str(sl_json_at(other, "metadata"), "name", "other");
    mark(&arena, live, "1", route(&arena, "[]"), other);
    assert_json(sl_json_at(sl_routed_overlay(&arena, live, route(&arena, "[]")), "metadata"),
                "{name: web}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rules_of_several_rollouts_keep_their_order),
        cmocka_unit_test(what_others_have_changed_is_not_taken),
        cmocka_unit_test(a_mark_cannot_rename_the_manifest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
