#include "lang/edits.h"
#include "support/check.h"

#define WEIGHTS(stable, canary)                                                                    \
    "to: [{name: stable, weight: " #stable "}, {name: canary, weight: " #canary "}]"
#define HEADER_RULE "{path: /, header: beta, to: [{name: canary}]}"

static const struct row {
    const char *name, *from, *to, *target, *want;
} rows[] = {
    {"members are set and removed", "{a: 1, b: 2}", "{a: 3, c: 4}", "{a: 1, b: 2, d: 5}",
     "{a: 3, c: 4, d: 5}"},
    {"a new map joins the target's", "{}", "{labels: {a: x}}", "{labels: {b: z}}",
     "{labels: {a: x, b: z}}"},
    {"a removed map keeps what others added", "{labels: {a: x}}", "{}", "{labels: {a: x, b: z}}",
     "{labels: {b: z}}"},
    {"an element is found by its name", "{" WEIGHTS(100, 0) "}", "{" WEIGHTS(90, 10) "}",
     "{to: [{name: other}, {name: canary}, {name: stable, port: 81}]}",
     "{to: [{name: other}, {name: canary, weight: 10}, {name: stable, port: 81, weight: 90}]}"},
    {"an element without a name is found after it has changed and moved",
     "{rules: [{path: /, kind: Prefix, " WEIGHTS(100, 0) "}]}",
     "{rules: [{path: /, kind: Prefix, " WEIGHTS(90, 10) "}]}",
     "{rules: [{path: /, to: [{name: docs}]}, {path: /shop, " WEIGHTS(100, 0) "}]}",
     "{rules: [{path: /, to: [{name: docs}]}, {path: /shop, " WEIGHTS(90, 10) "}]}"},
    {"a new element keeps its place", "{rules: [{path: /, " WEIGHTS(100, 0) "}]}",
     "{rules: [" HEADER_RULE ", {path: /, " WEIGHTS(100, 0) "}]}",
     "{rules: [{path: /, " WEIGHTS(1, 1) "}, {path: /docs}]}",
     "{rules: [" HEADER_RULE ", {path: /, " WEIGHTS(1, 1) "}, {path: /docs}]}"},
    {"a new element follows the one that it followed", "{l: [a, b, c]}", "{l: [a, b, x, c]}",
     "{l: [z, a, b, c]}", "{l: [z, a, b, x, c]}"},
    {"an element that is there already is not repeated", "{rules: []}",
     "{rules: [" HEADER_RULE "]}", "{rules: [" HEADER_RULE "]}", "{rules: [" HEADER_RULE "]}"},
    {"an element is removed after defaults were added to it", "{rules: [" HEADER_RULE "]}",
     "{rules: []}", "{rules: [{path: /, header: beta, kind: Exact, to: [{name: canary}]}]}",
     "{rules: []}"},
    {"an element that is only alike is not removed", "{rules: [" HEADER_RULE "]}", "{rules: []}",
     "{rules: [{path: /, header: staff, to: [{name: canary}]}]}",
     "{rules: [{path: /, header: staff, to: [{name: canary}]}]}"},
    {"an element that has gone stays gone", "{" WEIGHTS(100, 0) "}", "{" WEIGHTS(90, 10) "}",
     "{to: [{name: other}]}", "{to: [{name: other}]}"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_t *from = sl_arena_json(&arena, yaml(row->from)),
           *to = sl_arena_json(&arena, yaml(row->to));
    const json_t *edits = sl_edits_between(&arena, from, to);
    assert_true(sl_json_equal(sl_edits_apply(&arena, edits, from), to));
    assert_true(sl_json_equal(sl_edits_undo(&arena, edits, to), from));
    assert_json(sl_edits_apply(&arena, edits, sl_arena_json(&arena, yaml(row->target))), row->want);
}

static json_t *numbers(sl_arena *arena, int first, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(first + i));
    return sl_arena_pack(arena, "{s:o}", "list", list);
}

static void long_lists_are_merged_only_if_that_takes_few_steps(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    json_t *from = numbers(&arena, 0, 50000), *longer = numbers(&arena, 0, 50001);
    const json_t *edits = sl_edits_between(&arena, from, longer);
    assert_json(edits, "{from: {list: [49999]}, to: {list: [49999, 50000]}}");
    assert_true(sl_json_equal(sl_edits_apply(&arena, edits, from), longer));

    edits = sl_edits_between(&arena, from, numbers(&arena, 50000, 50000));
    assert_true(sl_json_equal(sl_edits_apply(&arena, edits, longer), longer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_lists_are_merged_only_if_that_takes_few_steps)};
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
