#include "plan/application/render/values.h"
#include "support/check.h"

static const struct carry_row {
    const char *name, *manifest, *twin, *earlier, *want;
} carries[] = {
    {"a random value", "{a: r1, b: new}", "{a: r2, b: new}", "{a: old, b: old}",
     "{a: old, b: new}"},
    {"one that was not there before", "{a: r1}", "{a: r2}", "{}", "{a: r1}"},
    {"an element, by name", "{env: [{name: a, value: r1}]}", "{env: [{name: a, value: r2}]}",
     "{env: [{name: injected, value: x}, {name: a, value: old}]}",
     "{env: [{name: a, value: old}]}"},
    {"an element, by place", "{args: [a, r1]}", "{args: [a, r2]}", "{args: [b, old]}",
     "{args: [a, old]}"},
    {"a random order", "{env: [{name: a}, {name: b}]}", "{env: [{name: b}, {name: a}]}",
     "{env: [{name: b}, {name: a}]}", "{env: [{name: b}, {name: a}]}"},
    {"a random key", "{labels: {r1: x}}", "{labels: {r2: x}}", "{labels: {old: x}}",
     "{labels: {old: x}}"},
    {"with no twin, every value", "{a: 1, b: {c: 2}}", NULL, "{a: 3, b: {c: 4, d: 5}}",
     "{a: 3, b: {c: 4}}"},
};

static void check_carry(void **state)
{
    const struct carry_row *row = *state;
    json_auto_t *manifest = yaml(row->manifest), *twin = row->twin ? yaml(row->twin) : NULL,
                *earlier = yaml(row->earlier);
    app_values_carry(manifest, twin, earlier);
    assert_json(manifest, row->want);
}

static const struct live_row {
    const char *name, *manifest, *twin, *live;
    bool want;
} lives[] = {
    {"the server's defaults", "{a: 1}", "{a: 1}", "{a: 1, b: 2}", true},
    {"another steady value", "{a: 1}", "{a: 1}", "{a: 2}", false},
    {"a steady value that is missing", "{a: {b: x}}", "{a: {b: x}}", "{}", false},
    {"another random value", "{a: r1}", "{a: r2}", "{a: r3}", true},
    {"the same words around a random one", "a: host=x r1", "a: host=x r2", "a: host=x r3", true},
    {"other words around it", "a: host=x r1", "a: host=x r2", "a: host=y r3", false},
    {"those in base64", "a: eCByMQ==", "a: eCByMg==", "a: eSByMw==", false},
    {"what is empty", "{a: null, b: '', c: false, d: []}", "{a: null, b: '', c: false, d: []}",
     "{}", true},
    {"quantities and replicas", "{replicas: 1, resources: {cpu: 0.5}}",
     "{replicas: 1, resources: {cpu: 0.5}}", "{replicas: 9, resources: {cpu: 500m}}", true},
};

static void check_live(void **state)
{
    const struct live_row *row = *state;
    json_auto_t *manifest = yaml(row->manifest), *twin = yaml(row->twin), *live = yaml(row->live);
    assert_int_equal(app_values_are_live(manifest, twin, live), row->want);
}

static const struct follow_row {
    const char *name, *manifest, *rendered, *live, *want;
} follows[] = {
    {"a value that the chart copies", "{a: old}", "{a: edit}", "{a: edit}", "{a: edit}"},
    {"drift in one that it does not", "{a: old}", "{a: old}", "{a: edit}", "{a: old}"},
    {"a random one", "{a: old}", "{a: r1}", "{a: edit}", "{a: old}"},
    {"a mapping that it copies whole", "{data: {a: x}}", "{data: {a: y, b: z}}",
     "{data: {a: y, b: z}}", "{data: {a: y, b: z}}"},
};

static void check_follow(void **state)
{
    const struct follow_row *row = *state;
    json_auto_t *manifest = yaml(row->manifest), *rendered = yaml(row->rendered),
                *live = yaml(row->live);
    app_values_follow(manifest, rendered, live);
    assert_json(manifest, row->want);
}

static void a_new_object_gets_the_values_that_it_shares(void **state)
{
    (void)state;
    /* In base64, r1 is cjE=, r2 is cjI= and old is b2xk. */
    json_auto_t *manifests = yaml("[{kind: B, v: r1, own: x1}, {kind: A, v: cjE=}]"),
                *twins = yaml("[{kind: B, v: r2, own: x2}, {kind: A, v: cjI=}]"),
                *earlier = yaml("[null, {kind: A, v: b2xk}]");
    app_values_carry_all(manifests, twins, earlier);
    assert_json(manifests, "[{kind: B, v: old, own: x1}, {kind: A, v: b2xk}]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_object_gets_the_values_that_it_shares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_ROWS(carries, check_carry) +
           RUN_ROWS(lives, check_live) + RUN_ROWS(follows, check_follow);
}
