#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/json.h"
#include "base/text.h"
#include "plan/diff/result.h"
#include "plan/diff/show.h"
#include "support/check.h"

static json_t *parsed(sl_arena *arena, const char *text)
{
    return text ? sl_arena_json(arena, yaml(text)) : NULL;
}

static void expect(sl_arena *arena, const json_t *got, const char *want)
{
    assert_string_equal(sl_arena_own(arena, sl_json_dump(got)),
                        sl_arena_own(arena, sl_json_dump(parsed(arena, want))));
}

static json_t *shown(sl_arena *arena, const diff_mask *mask, diff_states states)
{
    json_t *entry = sl_arena_pack(arena, "{}");
    diff_show_fields(arena, mask, diff_fields_between(arena, "", states), entry);
    return entry;
}

/* ---- Fields. */

static const struct field_row {
    const char *name, *before, *after, *want;
    const char *stated, *secret, *unsteady;
    bool partial, is_secret;
} field_rows[] = {
    {"a key with a dot is quoted", "a: {b.c: 1}", "a: {b.c: 2}",
     "[{path: 'a[\"b.c\"]', from: 1, to: 2}]"},
    {"a Service's ports go by number", "p: [{name: a, port: 80}]", "p: [{name: b, port: 80}]",
     "[{path: 'p[port=80].name', from: a, to: b}]"},
    {"ports with one number go by name", "p: [{name: a, port: 53}, {name: b, port: 53}]",
     "p: [{name: b, port: 53}]", "[{path: 'p[name=a]', from: {name: a, port: 53}}]"},
    {"a new order is a change", "e: [{name: a}, {name: b}]", "e: [{name: b}, {name: a}]",
     "[{path: e (order), lines: ['@@ line 1', -a, ' b', +a]}]"},
    {"an inserted rule moves no other", "r: [{v: 1}, {v: 2}]", "r: [{v: 0}, {v: 1}, {v: 2}]",
     "[{path: 'r[0]', to: {v: 0}}]"},
    {"an empty mapping is a value", "v: {a: {b: 1}}", "v: {emptyDir: {}}",
     "[{path: v.emptyDir, to: {}}, {path: v.a.b, from: 1}]"},
    {"a value may change its type", "a: {b: 1}", "a: [1]", "[{path: a, from: {b: 1}, to: [1]}]"},
    {"a new field's defaults are left out", "c: []",
     "{c: [{name: a, pull: Always}], p: {a: 1, d: 2}}",
     "[{path: 'c[name=a]', to: {name: a}}, {path: p.a, to: 1}]", "{c: [{name: a}], p: {a: 1}}"},
    {"without a dry run, defaults are no change", "{a: 1, d: 2}", "{a: 2, e: {}}",
     "[{path: a, from: 1, to: 2}]", .partial = true},
    {"stretches far apart are shown apart", "t: \"a\\n1\\n2\\n3\\n4\\n5\\nb\"",
     "t: \"1\\n2\\n3\\n4\\n5\\nc\"",
     "[{path: t, lines: ['@@ line 1', -a, ' 1', ' 2', '@@ line 5', ' 4', ' 5', -b, +c]}]"},
    {"a text that comes or goes is shown by its lines", "a: \"1\\n2\"", "b: \"3\\n\\n4\"",
     "[{path: b, lines: ['@@ line 1', '+3', '+', '+4']}, {path: a, lines: ['@@ line 1', '-1', "
     "'-2']}]"},
    {"a secret is hidden in the lines around a change", "t: \"pw hunter2\\na\"",
     "t: \"pw hunter2\\nb\"",
     "[{path: t, lines: ['@@ line 1', ' pw *****', -a, +b], hidden: true}]",
     .secret = "data: {p: aHVudGVyMg==}"},
    {"only the last line break differs", "t: \"a\\nb\"", "t: \"a\\nb\\n\"",
     "[{path: t, from: \"a\\nb\", to: \"a\\nb\\n\"}]"},
    {"a Secret shows its keys and labels", "{data: {a: YQ==}, metadata: {annotations: {x: a}}}",
     "{data: {b: Yg==}, metadata: {labels: {l: v}}}",
     "[{path: data.b, to: '*****', hidden: true}, {path: data.a, from: '*****', hidden: true},"
     " {path: metadata.labels.l, to: v}, {path: metadata.annotations.x, from: '*****', hidden: "
     "true}]",
     .is_secret = true},
    {"a secret is hidden in text, in base64 and in keys", "u: db://u:hunter2@db",
     "{u: aHVudGVyMg==, e: [{name: a, v: {hunter2: 1}}], hunter2: 1}",
     "[{path: u, from: 'db://u:*****@db', to: '*****', hidden: true},"
     " {path: 'e[name=a]', to: {name: a, v: {'*****': 1}}, hidden: true}, {path: '*****', to: 1}]",
     .secret = "data: {p: aHVudGVyMg==}"},
    {"a short secret is hidden only as a whole value", "a: admin", "a: admin-port",
     "[{path: a, from: '*****', to: admin-port, hidden: true}]", .secret = "data: {p: YWRtaW4=}"},
    {"what an unsteady value replaces is hidden too", "a: old", "a: new",
     "[{path: a, from: '*****', to: '*****', hidden: true}]", .unsteady = "new: true"},
    {"so is what an unsteady line replaces", "t: \"v1\\nx\\nold\"", "t: \"v2\\nx\\nnew\"",
     "[{path: t, lines: ['@@ line 1', -v1, +v2, ' x', '-*****', '+*****'], hidden: true}]",
     .unsteady = "new: true"},
};

static void check_fields(void **state)
{
    const struct field_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_t *secrets = sl_arena_pack(&arena, "[O*]", parsed(&arena, row->secret));
    diff_mask mask = {row->is_secret, diff_secret_forms(&arena, secrets),
                      parsed(&arena, row->unsteady)};
    diff_states states = {parsed(&arena, row->before), parsed(&arena, row->after),
                          parsed(&arena, row->stated), row->partial};
    expect(&arena, sl_json_at(shown(&arena, &mask, states), "fields"), row->want);
}

/* ---- Groups. */

#define SUM(digit) digit "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const struct group_row {
    const char *name;
    const char *applications; /* [name, namespace, text] */
    const char *want;         /* [names, text] */
} group_rows[] = {
    {"own names and namespaces", "[[b, w, b.w.svc], [a, x, a.x.svc], [c, z, c.z.svc]]",
     "[[[a, b, c], <application>.<namespace>.svc]]"},
    {"a name that holds its namespace",
     "[[eu-shop, eu, eu-shop in eu], [us-shop, us, us-shop in us]]",
     "[[[eu-shop, us-shop], <application> in <namespace>]]"},
    {"a text that happens to be a namespace", "[[one, prod, prod], [two, test, prod]]",
     "[[[one, two], prod]]"},
    {"which no later one may vary", "[[one, prod, prod], [two, test, prod], [six, dev, dev]]",
     "[[[one, two], prod], [[six], dev]]"},
    {"other values stay apart", "[[one, ns, v1], [two, ns, v2]]", "[[[one], v1], [[two], v2]]"},
    {"a number is no name", "[['1001', ns, 1001], ['1002', ns, 1002]]",
     "[[['1001'], 1001], [['1002'], 1002]]"},
    {"but a text of digits is", "[['1001', ns, [w1001, 1]], ['1002', ns, [w1002, 1]]]",
     "[[['1001', '1002'], [w<application>, 1]]]"},
    {"nor is a boolean", "[['true', ns, true], ['false', ns, false]]",
     "[[['false'], false], [['true'], true]]"},
    {"nor the letter of an escape", "[['n', ns, \"\\n\"], [t, ns, \"\\t\"]]",
     "[[['n'], \"\\n\"], [[t], \"\\t\"]]"},
    {"nor the kind of change", "[[added, ns, {change: added}], [removed, ns, {change: removed}]]",
     "[[[added], {change: added}], [[removed], {change: removed}]]"},
    {"nor a member of the format", "[[from, ns, {from: 1}], [to, ns, {to: 1}]]",
     "[[[from], {from: 1}], [[to], {to: 1}]]"},
    {"a key within a value may be", "[[one, ns, {to: {one: 1}}], [two, ns, {to: {two: 1}}]]",
     "[[[one, two], {to: {<application>: 1}}]]"},
    {"checksums", "[[one, ns, " SUM("a") "], [two, ns, " SUM("b") "]]",
     "[[[one, two], <checksum>]]"},
    {"but no digests", "[[one, ns, 'w@" SUM("a") "'], [two, ns, 'w@" SUM("b") "']]",
     "[[[one], 'w@" SUM("a") "'], [[two], 'w@" SUM("b") "']]"},
};

static void check_groups(void **state)
{
    const struct group_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *draft = diff_draft_new(), *got = json_array();
    const json_t *applications = parsed(&arena, row->applications);
    SL_JSON_EACH (each, applications)
        diff_draft_add(&arena, draft, json_string_value(json_array_get(each, 0)),
                       json_string_value(json_array_get(each, 1)),
                       sl_arena_pack(&arena, "{s:O}", "v", json_array_get(each, 2)));
    const json_t *result = diff_draft_finish(&arena, draft);
    SL_JSON_EACH (group, sl_json_at(result, "groups"))
        json_array_append_new(
            got, json_pack("[O, O]", sl_json_at(group, "applications"), sl_json_at(group, "v")));
    expect(&arena, got, row->want);
}

/* ---- Limits. */

static void a_large_diff_is_cut_and_says_so(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *draft = diff_draft_new(), *object = json_object();
    for (int i = 0; i < 150; i++)
        sl_json_set_str(object, sl_arena_format(&arena, "k%d", i),
                        sl_arena_format(&arena, "%3000d", i));
    json_t *entry = shown(&arena, &(diff_mask){0}, (diff_states){.after = object});
    assert_int_equal(sl_json_int(entry, "omittedFields"), 50);
    assert_true(sl_json_bool(json_array_get(sl_json_at(entry, "fields"), 0), "truncated"));

    for (int i = 0; i < 30; i++) {
        sl_json_set_str(entry, "name", sl_arena_format(&arena, "%30000d", i));
        diff_draft_add(&arena, draft, sl_arena_format(&arena, "app-%02d", i), NULL,
                       sl_arena_pack(&arena, "{s:[O]}", "objects", entry));
    }
    const json_t *result = diff_draft_finish(&arena, draft), *groups = sl_json_at(result, "groups");
    assert_true(sl_json_bool(result, "truncated"));
    assert_in_range(strlen(sl_arena_own(&arena, sl_json_dump(result))), 1, 610 * SL_KIB);
    const json_t *third = json_array_get(sl_json_at(json_array_get(groups, 2), "objects"), 0);
    assert_int_equal(sl_json_int(third, "omittedFields"), 150);
    assert_int_equal(
        sl_json_int(json_array_get(groups, json_array_size(groups) - 1), "omittedObjects"), 1);
}

/* The controller's loop waits for this, so the work must grow in line with the text. */
static void a_text_that_is_replaced_whole_is_masked_in_one_go(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    SL_AUTO_BUF before = {0};
    SL_AUTO_BUF after = {0};
    for (int i = 0; i < 2000; i++) {
        sl_buf_printf(&before, "old %d\n", i);
        sl_buf_printf(&after, "new %d\n", i);
    }
    diff_fields fields = diff_fields_between(
        &arena, "",
        (diff_states){sl_arena_pack(&arena, "{s:s}", "t", sl_buf_text(&before)),
                      sl_arena_pack(&arena, "{s:s}", "t", sl_buf_text(&after))});
    size_t heap = sl_heap_bytes();
    diff_show_fields(&arena, &(diff_mask){.unsteady = parsed(&arena, "other: true")}, fields,
                     sl_arena_pack(&arena, "{}"));
    assert_in_range(sl_heap_bytes() - heap, 0, 8 * SL_MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_diff_is_cut_and_says_so),
        cmocka_unit_test(a_text_that_is_replaced_whole_is_masked_in_one_go)};
    return RUN_ROWS(field_rows, check_fields) + RUN_ROWS(group_rows, check_groups) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
