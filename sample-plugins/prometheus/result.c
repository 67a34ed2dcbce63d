#include "prometheus/result.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"

#define MAX_WARNING_BYTES 1024

typedef struct samples {
    sl_arena *arena;
    SL_LIST(double) values;
} samples;

/* A sample is [time, "value"]. The value is text so that it can be NaN or +Inf. */
static int add_sample(samples *all, const json_t *sample, sl_error *err)
{
    const char *text = json_string_value(json_array_get(sample, 1));
    char *end = NULL;
    double value = sl_empty(text) ? 0 : strtod(text, &end);
    if (!end || *end)
        return sl_error_set(err, -EINVAL, "a sample of the result is not a number");
    *SL_PUSH(all->arena, all->values) = value;
    return 0;
}

static int add_series(samples *all, const json_t *series, sl_error *err)
{
    /* Reading these as 0, or skipping them, could pass a bad release. */
    if (sl_json_at(series, "histogram") || sl_json_at(series, "histograms"))
        return sl_error_set(err, -EINVAL,
                            "the result is a native histogram; use histogram_quantile()");
    const json_t *values = sl_json_at(series, "values");
    if (!json_is_array(values))
        return add_sample(all, sl_json_at(series, "value"), err);

    SL_JSON_EACH (sample, values) {
        int r = add_sample(all, sample, err);
        if (r < 0)
            return r;
    }
    return 0;
}

static int read_samples(samples *all, const char *type, const json_t *result, sl_error *err)
{
    if (sl_equal(type, "scalar"))
        return add_sample(all, result, err);
    if (!sl_one_of(type, SL_STRINGS("vector", "matrix")) || (result && !json_is_array(result)))
        return sl_error_set(err, -EINVAL, "the result is not a scalar, a vector or a matrix");

    SL_JSON_EACH (series, result) {
        int r = add_series(all, series, err);
        if (r < 0)
            return r;
    }
    return 0;
}

static void keep_warnings(sl_arena *arena, const json_t *warnings, json_t *metadata)
{
    sl_strings quoted = {0};
    SL_JSON_EACH (warning, warnings)
        *SL_PUSH(arena, quoted) =
            sl_arena_format(arena, "\"%s\"", sl_or(json_string_value(warning), ""));
    sl_json_set_str(metadata, "warnings",
                    sl_arena_clip(arena, sl_join(arena, quoted, ", "), MAX_WARNING_BYTES));
}

sluice_phase reply_with_result(sluice_call *call, const sluice_metric *metric, const json_t *answer)
{
    SL_AUTO_ARENA arena = {0};
    keep_warnings(&arena, sl_json_at(answer, "warnings"), metric->metadata);

    sl_error err;
    samples all = {.arena = &arena};
    const char *type = sl_json_str(answer, "data", "resultType");
    if (sl_equal(type, "string"))
        return sluice_reply_fatal(call, "the query gives text, not a scalar, a vector or a matrix");
    if (read_samples(&all, type, sl_json_at(answer, "data", "result"), &err) < 0)
        return sluice_reply_error(call, "%s", err.text);
    if (sl_equal(type, "scalar") && all.values.count == 1)
        return sluice_reply_number(call, all.values.items[0]);
    return sluice_reply_numbers(call, all.values.items, all.values.count);
}
