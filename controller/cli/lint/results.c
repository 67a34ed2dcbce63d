/* Warns of a condition that cannot fit the shape of a bundled provider's result. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "lang/condition.h"

static const struct {
    const char *provider;
    const char *samples; /* one of each shape */
    const char *advice;
} shapes[] = {
    {"cloudWatch", "[[{\"Values\": [1.0]}]]", "a list of series, as in result[0].Values[0]"},
    {"datadog", "[1.0, [1.0]]", "a float, or with `by` a list of floats"},
    {"graphite", "[[1.0]]", "a list of floats, as in result[0]"},
    {"influxdb", "[[1.0]]", "a list of values, as in result[0]"},
    {"newRelic", "[{}, [{}]]", "a row or a list of rows, as in result.NAME"},
};

/* A sample also lacks items and members that a real result may have, which is no misfit. */
static bool misfits(sl_arena *arena, const char *condition, json_t *sample)
{
    sl_error why;
    sl_condition_input input = {sl_value_from_json(arena, sample)};
    return sl_condition_test(condition, input, &why) < 0 &&
           (strstr(why.text, "has no members") ||
            ((strstr(why.text, "cannot apply") || strstr(why.text, "cannot compare")) &&
             (strstr(why.text, " map") || strstr(why.text, " list"))));
}

void lint_result_shape(lint_subject *subject, sl_field *metric, const char *provider)
{
    size_t row = 0;
    while (row < SL_COUNT(shapes) && !sl_equal(provider, shapes[row].provider))
        row++;
    if (row == SL_COUNT(shapes))
        return;

    sl_arena *arena = subject->arena;
    json_t *samples = sl_arena_json(arena, sl_json_load(shapes[row].samples));
    if (sl_equal(provider, "datadog") &&
        sl_one_of(sl_json_str(metric->value, "provider", provider, "apiVersion"),
                  SL_STRINGS("", "v1")))
        json_array_remove(samples, 1);
    for (const char *const *key = SL_STRINGS("successCondition", "failureCondition"); *key; key++) {
        const char *condition = sl_json_str(metric->value, *key);
        bool fits = !condition;
        SL_JSON_EACH (sample, samples)
            fits = fits || !misfits(arena, condition, sample);
        if (!fits)
            lint_warn(subject, "%s: does not fit the result of %s, which is %s",
                      sl_field_path(sl_field_at(metric, *key)), provider, shapes[row].advice);
    }
}
