#include "api/field_set.h"
#include "base/json.h"
#include "support/check.h"

#define PORT(number, protocol) "'k:{\"port\":" #number ",\"protocol\":\"" #protocol "\"}'"
#define NAMED(name) "'k:{\"name\":\"" #name "\"}'"
#define ENV "f:env: {" NAMED(A) ": {.: {}, f:value: {}}, " NAMED(B) ": {.: {}, f:value: {}}}"

static const struct row {
    const char *name, *set, *a, *b;
    const char *missing;    /* from a */
    const char *difference; /* between a and b */
} rows[] = {
    {"the same", "f:a: {f:b: {}}", "a: {b: 1, c: 1}", "a: {b: 1, c: 2}", "", ""},
    {"a leaf is a whole", "f:a: {}", "a: {b: 1}", "a: {b: 1, c: 2}", "", "a"},
    {"a null is absent", "f:a: {}", "a: null", "{}", "a", ""},
    {"an element by its keys", ENV, "env: [{name: A, value: x}]", "env: [{name: A, value: y}]",
     "env[name=B]", "env[name=A].value"},
    {"the order of elements", ENV, "env: [{name: A, value: x}, {name: B, value: x}]",
     "env: [{name: B, value: x}, {name: A, value: x}]", "", "env"},
    {"an element of another's", ENV, "env: [{name: A, value: x}, {name: B, value: x}]",
     "env: [{name: A, value: x}, {name: C}, {name: B, value: x}]", "", ""},
    {"a key that has a default", "f:ports: {" PORT(53, TCP) ": {}, " PORT(53, UDP) ": {}}",
     "ports: [{port: 53}]", "ports: [{port: 53}]", "ports[port=53,protocol=UDP]", ""},
    {"an element by its value", "f:finalizers: {'v:\"a\"': {}}", "finalizers: [b]",
     "finalizers: [a]", "finalizers[\"a\"]", "finalizers[\"a\"]"},
    {"a step of no known form is shown whole", "f:a: {b: {}}", "a: 1", "a: 1", "a[b]", ""},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *set = yaml(row->set), *a = yaml(row->a), *b = yaml(row->b);
    assert_string_equal(sl_field_set_path(&arena, sl_field_set_missing(&arena, set, a)),
                        row->missing);
    assert_string_equal(sl_field_set_path(&arena, sl_field_set_difference(&arena, set, a, b)),
                        row->difference);
}

static void fields_are_narrowed_copied_and_removed(void **state)
{
    (void)state;
    json_auto_t *set = yaml("{" ENV ", f:labels: {.: {}, f:x: {}}}");
    json_auto_t *from = yaml("{env: [{name: A, value: a}, {name: B, value: b}], labels: {x: 1}}");
    json_auto_t *to = yaml("{env: [{name: A, value: old}], other: 1}");
    json_auto_t *part = sl_field_set_within(set, to);
    assert_json(part, "f:env: {" NAMED(A) ": {.: {}, f:value: {}}}");

    sl_field_set_fill(set, from, to);
    assert_json(to,
                "{env: [{name: A, value: old}, {name: B, value: b}], labels: {x: 1}, other: 1}");
    sl_field_set_overwrite(set, from, to);
    assert_json_has(to, "env: [{value: a}, {value: b}]");
    sl_field_set_remove(set, to);
    assert_json(to, "other: 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fields_are_narrowed_copied_and_removed)};
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
