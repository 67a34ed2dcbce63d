#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/json.h"
#include "support/check.h"

static const struct change {
    const char *name, *from, *to;
    const char *patch; /* NULL if there is nothing to change */
} changes[] = {
    {"equal", "{a: {b: [1]}}", "{a: {b: [1]}}"},
    {"order does not count", "{a: 1, b: 2}", "{b: 2, a: 1}"},
    {"null is absent", "{a: null, c: [{d: null}]}", "{b: null, c: [{}]}"},
    {"only what differs", "{a: {b: 1, c: 2}, d: 3}", "{a: {b: 1, c: 4}, d: 3}", "{a: {c: 4}}"},
    {"a removal", "{a: {b: 1, c: 2}}", "{a: {c: 2}}", "{a: {b: null}}"},
    {"a removal by null", "{a: 1}", "{a: null}", "{a: null}"},
    {"a list goes whole", "{a: [1, 2]}", "{a: [1]}", "{a: [1]}"},
    {"a mapping for a scalar", "{a: 1}", "{a: {b: 1}}", "{a: {b: 1}}"},
    {"a scalar for a mapping", "{a: {b: 1}}", "{a: 1}", "{a: 1}"},
    {"an empty mapping is something", "{}", "{a: {}}", "{a: {}}"},
    {"false and 0 are something", "{}", "{a: false, b: 0}", "{a: false, b: 0}"},
    {"text is no number", "{a: 1}", "{a: '1'}", "{a: '1'}"},
};

static void check_change(void **state)
{
    const struct change *row = *state;
    json_auto_t *from = yaml(row->from), *to = yaml(row->to), *untouched = yaml(row->from);
    json_auto_t *want = row->patch ? yaml(row->patch) : NULL;
    json_auto_t *patch = sl_json_diff(from, to);
    assert_true(want ? json_equal(patch, want) : !patch);
    assert_int_equal(sl_json_equal(from, to), !want);

    json_auto_t *merged = sl_json_merge(from, patch);
    assert_true(sl_json_equal(merged, to));
    assert_true(json_equal(from, untouched));
}

static const struct text {
    const char *name, *text, *want, *error;
} texts[] = {
    {"any value", " 1.5 ", "1.5"},
    {"keys in their own order", "{\"b\": 1, \"a\": 2}", "{\"b\":1,\"a\":2}"},
    {"an escaped NUL", "\"a\\u0000b\"", "\"a\\u0000b\""},
    {"an integer beyond 64 bits", "[100000000000000000000, 1]", "[1e20,1]"},
    {"the ends of 64 bits", "[9223372036854775807,-9223372036854775808]",
     "[9223372036854775807,-9223372036854775808]"},
    {"escapes in keys and values", "{\"\\u00e9\\\"\": \"\\\\\"}", "{\"é\\\"\":\"\\\\\"}"},
    {"control characters", "\"\\u001f\\n\\/\"", "\"\\u001F\\n/\""},
    {"the longest real", "-2.2250738585072014e-308", "-2.2250738585072014e-308"},
    {"the last of two equal keys", "{\"a\": 1, \"a\": 2}", "{\"a\":2}"},
    {"a NUL in a key", "{\"a\\u0000\": 1}", .error = "NUL byte in object key"},
    {"a leading zero", "01", .error = "invalid token"},
    {"a comma too many", "[1,]", .error = "column 4"},
    {"a string that does not end", "\"a\\\"", .error = "premature end"},
    {"bytes that are not UTF-8", "\"\xff\"", .error = "unable to decode"},
    {"nothing", "", .error = "not JSON: line 1"},
    {"more after the value", "{} {}", .error = "end of file expected"},
    {"a fault is placed but not quoted", "{\n\"token\": hunter}", .error = "line 2, column 15"},
};

static void check_text(void **state)
{
    const struct text *row = *state;
    json_auto_t *value = NULL;
    sl_error err;
    int r = sl_json_parse(row->text, strlen(row->text), &value, &err);
    assert_int_equal(r, row->error ? -EINVAL : 0);
    if (row->error) {
        assert_contains(err.text, row->error);
        assert_null(strstr(err.text, "hunter"));
        return;
    }
    SL_AUTO_FREE char *text = sl_json_dump(value);
    assert_string_equal(text, row->want);
}

static const struct text replies[] = {
    {"an object", "{\"metadata\":{\"managedFields\":[{\"a\":\"]\\\"\"}],\"name\":\"n\"}}",
     "{\"metadata\":{\"name\":\"n\"}}"},
    {"a list", "{\"items\":[{\"metadata\":{\"managedFields\":[]}}]}",
     "{\"items\":[{\"metadata\":{}}]}"},
    {"an event", "{\"object\":{\"metadata\":{\"managedFields\":[]}}}",
     "{\"object\":{\"metadata\":{}}}"},
    {"a user's data stays", "{\"spec\":{\"metadata\":{\"managedFields\":[]}}}",
     "{\"spec\":{\"metadata\":{\"managedFields\":[]}}}"},
    {"a NUL in a key", "{\"a\\u0000\":1}", "{\"a?\":1}"},
    {"cut short", "{\"metadata\":{\"managedFields\":[{\"", "null"},
};

static void check_reply(void **state)
{
    const struct text *row = *state;
    json_auto_t *value = sl_json_load_reply(row->text, strlen(row->text));
    SL_AUTO_FREE char *text = sl_json_dump(value);
    assert_string_equal(text, row->want);
}

static void foreign_text_has_limits_that_stored_text_has_not(void **state)
{
    (void)state;
    SL_AUTO_BUF deep = {0}, wide = {0};
    for (int i = 0; i < 2 * 10000; i++)
        sl_buf_putc(&deep, i < 10000 ? '[' : ']');
    for (int i = 0; i < SL_JSON_MAX_VALUES; i++)
        sl_buf_puts(&wide, i ? ",0" : "[0");
    sl_buf_putc(&wide, ']');

    json_t *none = NULL;
    sl_error err;
    assert_int_equal(sl_json_parse(deep.data, deep.length, &none, &err), -EINVAL);
    assert_contains(err.text, "nested deeper than 2048");
    assert_int_equal(sl_json_parse(wide.data, wide.length, &none, &err), -E2BIG);
    assert_contains(err.text, "more than 250000 values");

    json_auto_t *tall = sl_json_load_stored(deep.data), *broad = sl_json_load_stored(wide.data);
    assert_non_null(tall);
    assert_int_equal(json_array_size(broad), SL_JSON_MAX_VALUES);
}

static void a_nul_after_a_number_is_refused_with_a_reason(void **state)
{
    (void)state;
    json_t *none = NULL;
    sl_error err;
    assert_int_equal(sl_json_parse("3\0", 2, &none, &err), -EINVAL);
    assert_contains(err.text, "NUL byte");
}

static void a_merge_drops_new_nulls_and_shares_nothing(void **state)
{
    (void)state;
    json_auto_t *target = yaml("{kept: {}}"), *patch = yaml("{a: {b: null, c: [1]}}");
    json_auto_t *merged = sl_json_merge(target, patch), *want = yaml("{kept: {}, a: {c: [1]}}");
    assert_true(json_equal(merged, want));
    assert_ptr_not_equal(sl_json_at(merged, "kept"), sl_json_at(target, "kept"));
    assert_ptr_not_equal(sl_json_at(merged, "a", "c"), sl_json_at(patch, "a", "c"));
}

static void a_real_equals_its_integer(void **state)
{
    (void)state;
    json_auto_t *real = sl_json_load("{\"a\": 1.0}"), *whole = sl_json_load("{\"a\": 1}");
    assert_null(sl_json_diff(real, whole));
}

static void setters_remove_what_is_empty(void **state)
{
    (void)state;
    json_auto_t *object = yaml("{s: a, i: 1, b: true, t: x, l: [1]}"), *none = json_array();
    sl_json_set_str(object, "s", "");
    sl_json_set_int(object, "i", 0);
    sl_json_set_bool(object, "b", false);
    sl_json_set_time(object, "t", 0);
    sl_json_set(object, "l", none);
    assert_int_equal(json_object_size(object), 0);

    sl_json_set_str(sl_json_ensure(object, "a", "b"), "c", "x\xff");
    assert_json(object, "{a: {b: {c: 'x?'}}}");
}

static void a_digest_ignores_order_alone(void **state)
{
    (void)state;
    json_auto_t *a = yaml("{x: 1, z: 2}"), *b = yaml("{z: 2, x: 1}"), *c = yaml("{x: 2, z: 1}");
    assert_string_equal(sl_json_digest(a).hex, sl_json_digest(b).hex);
    assert_string_not_equal(sl_json_digest(a).hex, sl_json_digest(c).hex);
}

/* Releases store digests, so the text that they are made of may never change. */
static void digests_are_those_that_earlier_releases_stored(void **state)
{
    (void)state;
    json_auto_t *value = sl_json_load(
        "{\"b\": [1, -0.5, 1e21, 0.1, 2.0, true, null, {}, []], \"\\u00e9\": 1, \"B\": "
        "\"<&>/\\\"\\\\\\n\\t\\u001b\\u007f\\u0000\\u2028\\ud83d\\ude00\", \"ba\": {\"z\": 1, "
        "\"\": 2}}");
    assert_string_equal(sl_json_digest(value).hex,
                        "3cda9b1911e4ea8c3753d415bd974f97f5668bf13fd0c09a9a78581805443cfb");
    assert_string_equal(sl_json_digest(NULL).hex, sl_sha256("null", 4).hex);
}

static void a_stored_integer_leaves_room_to_count(void **state)
{
    (void)state;
    json_auto_t *value =
        yaml("{most: 9223372036854775807, least: -9223372036854775808, real: 8.9e18, usual: -7}");
    assert_int_equal(sl_json_int(value, "most"), 0);
    assert_int_equal(sl_json_int(value, "least"), 0);
    assert_int_equal(sl_json_int(value, "real"), 0);
    assert_int_equal(sl_json_int(value, "usual"), -7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(foreign_text_has_limits_that_stored_text_has_not),
        cmocka_unit_test(a_nul_after_a_number_is_refused_with_a_reason),
        cmocka_unit_test(a_merge_drops_new_nulls_and_shares_nothing),
        cmocka_unit_test(a_real_equals_its_integer),
        cmocka_unit_test(a_stored_integer_leaves_room_to_count),
        cmocka_unit_test(setters_remove_what_is_empty),
        cmocka_unit_test(a_digest_ignores_order_alone),
        cmocka_unit_test(digests_are_those_that_earlier_releases_stored),
    };
    return RUN_ROWS(changes, check_change) + RUN_ROWS(texts, check_text) +
           RUN_ROWS(replies, check_reply) + cmocka_run_group_tests(tests, NULL, NULL);
}
