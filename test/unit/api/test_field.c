#include <errno.h>

#include "api/field.h"
#include "support/check.h"

static const struct row {
    const char *name, *spec, *want, *error;
} rows[] = {
    {"fallbacks", "{}", "{count: 1, soak: 5, mode: 0, surge: 1, dry: false}"},
    {"null is absent", "{count: null, unknown: null}", "{count: 1}"},
    {"values", "{count: 0, mode: Rollback, dry: true}", "{count: 0, mode: 1, dry: true}"},
    {"a duration", "{soak: 1m30s}", "{soak: 90000}"},
    {"seconds", "{soak: 30}", "{soak: 30000}"},
    {"seconds in quotes", "{soak: '30'}", "{soak: 30000}"},
    {"a percentage rounds up", "{surge: 25%}", "{surge: 3}"},
    {"a count", "{surge: 4}", "{surge: 4}"},

    {"not a mapping", "[]", .error = "spec: must be a mapping"},
    {"an unknown member", "{cuont: 1}", .error = "spec.cuont: is not supported"},
    {"out of range", "{count: 11}", "{count: 1}", "spec.count: 11 is not between 0 and 10"},
    {"a fraction", "{count: 1.5}", .error = "spec.count: must be a whole number"},
    {"a flag in quotes", "{dry: 'true'}", .error = "spec.dry: must be true or false"},
    {"a bad duration", "{soak: 10x}",
     .error = "spec.soak: \"10x\" is not a duration such as 30s or 1h30m"},
    {"a negative duration", "{soak: -1s}", .error = "spec.soak: must not be negative"},
    {"a bad choice", "{mode: halt}", .error = "spec.mode: \"halt\" is not one of Halt, Rollback"},
    {"a bad amount", "{surge: -5%}",
     .error = "spec.surge: \"-5%\" is neither a count nor a percentage such as 25%"},
    {"not a list", "{names: a}", .error = "spec.names: must be a list"},
    {"an element", "{names: [a, 1]}", .error = "spec.names[1]: must be a string; put it in quotes"},
    {"a label", "{selector: {matchLabels: {a: yes}}}",
     .error = "spec.selector.matchLabels.a: must be a string; put it in quotes"},
    {"something required", "{selector: {matchExpressions: [{key: a}]}}",
     .error = "spec.selector.matchExpressions[0].operator: is required"},
    {"the first fault stands, and reading goes on", "{count: x, mode: x, dry: true}", "{dry: true}",
     "spec.count: must be a whole number"},
};

static json_t *read_spec(sl_field *spec)
{
    sl_field_only(spec, SL_STRINGS("count", "soak", "mode", "surge", "dry", "names", "selector"));
    json_int_t count = sl_field_int(spec, "count", 1, 0, 10);
    json_int_t soak = sl_field_duration(spec, "soak", 5);
    int mode = sl_field_choice(spec, "mode", 0, SL_STRINGS("Halt", "Rollback"));
    json_int_t surge = sl_int_or_percent_of(
        sl_field_int_or_percent(spec, "surge", (sl_int_or_percent){1}), 10, true);
    sl_field_strings(spec, "names");
    sl_field_selector(spec, "selector");
    return sl_arena_pack(spec->arena, "{s:I, s:I, s:i, s:I, s:b}", "count", count, "soak", soak,
                         "mode", mode, "surge", surge, "dry", sl_field_bool(spec, "dry", false));
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_t *object = sl_arena_pack(&arena, "{s:o}", "spec", yaml(row->spec));
    sl_field *spec = sl_field_at(sl_field_root(&arena, object), "spec");
    assert_json_has(read_spec(spec), row->want ? row->want : "{}");

    sl_error err = {""};
    assert_int_equal(sl_field_check(spec, &err), row->error ? -EINVAL : 0);
    assert_string_equal(err.text, row->error ? row->error : "");
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
