#include "datadog/result.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"

#define MAX_GROUPS_SHOWN 100
#define MAX_NAME_BYTES 200

static sluice_phase reply_with_complaint(query *q, const char *complaint)
{
    return sluice_reply_error(q->call, "Datadog refuses the query: %s", complaint);
}

static sluice_phase reply_misshapen(query *q, const char *what)
{
    return sluice_reply_error(q->call, "the answer is not Datadog's: %s", what);
}

sluice_phase reply_with_series(query *q, const json_t *answer)
{
    /* Such an answer has the status 200, and looks like one with no data. */
    const char *status = sl_json_str(answer, "status");
    if (status && !sl_equal(status, "ok"))
        return reply_with_complaint(q, sl_or(sl_json_str(answer, "error"), "it gives no reason"));
    const json_t *series = sl_json_at(answer, "series");
    if (!json_is_array(series) && !status)
        return reply_misshapen(q, "it has no series");
    if (json_array_size(series) > 1)
        sl_json_set_str(q->metric->metadata, "warnings",
                        sl_arena_format(&q->arena, "only the first of %zu series is judged",
                                        json_array_size(series)));

    /* The latest points may have yet to get their values. */
    const json_t *points = sl_json_at(json_array_get(series, 0), "pointlist");
    for (size_t i = json_array_size(points); i-- > 0;) {
        const json_t *value = json_array_get(json_array_get(points, i), 1);
        if (json_is_number(value))
            return sluice_reply_number(q->call, json_number_value(value));
        if (!json_is_null(value))
            return reply_misshapen(q, "a point is not a time and a number");
    }
    return reply_first_series_is_empty(q, json_array_size(series), json_null(), "default()");
}

/* ---- Version 2. */

typedef struct row {
    size_t index;
    double value;
} row;

static int by_value(const void *left, const void *right)
{
    double a = ((const row *)left)->value, b = ((const row *)right)->value;
    return (a > b) - (a < b);
}

static bool is_group(const json_t *column)
{
    return sl_equal(sl_json_str(column, "type"), "group");
}

/* Each tag has a column of its own, and each of its cells is a list. */
static const char *name_of(sl_arena *arena, const json_t *columns, size_t index)
{
    sl_strings tags = {0};
    SL_JSON_EACH (column, columns)
        if (is_group(column))
            SL_JSON_EACH (tag, json_array_get(sl_json_at(column, "values"), index))
                *SL_PUSH(arena, tags) = sl_or(json_string_value(tag), "");
    return sl_arena_clip(arena, sl_join(arena, tags, ","), MAX_NAME_BYTES);
}

/* Of too many groups, the lowest and the highest are shown, since either may be the bad one. */
static void show_groups(query *q, const json_t *columns, row *rows, size_t count)
{
    bool too_many = count > MAX_GROUPS_SHOWN;
    if (too_many) {
        qsort(rows, count, sizeof *rows, by_value);
        sl_json_set_str(q->metric->metadata, "groups_truncated", "true");
    }
    json_t *groups = sl_arena_pack(&q->arena, "[]");
    for (size_t i = 0; i < count; i++)
        if (!too_many || i < MAX_GROUPS_SHOWN / 2 || i >= count - MAX_GROUPS_SHOWN / 2)
            json_array_append_new(groups, json_pack("{s:s, s:f}", "name",
                                                    name_of(&q->arena, columns, rows[i].index),
                                                    "value", rows[i].value));
    sl_json_set_str(
        q->metric->metadata, "groups",
        sl_arena_own(&q->arena, json_dumps(groups, JSON_COMPACT | JSON_REAL_PRECISION(15))));
}

sluice_phase reply_with_scalars(query *q, const json_t *answer)
{
    const char *complaint =
        sl_or(sl_json_str(answer, "errors"), sl_json_str(answer, "data", "errors"));
    if (!sl_empty(complaint))
        return reply_with_complaint(q, complaint);
    if (!json_is_object(sl_json_at(answer, "data")))
        return reply_misshapen(q, "it has no data");

    const json_t *columns = sl_json_at(answer, "data", "attributes", "columns"), *numbers = NULL;
    bool grouped = false;
    SL_JSON_EACH (column, columns) {
        grouped |= is_group(column);
        if (!numbers && sl_one_of(sl_json_str(column, "type"), SL_STRINGS("number", "")))
            numbers = sl_json_at(column, "values");
    }

    SL_LIST(row) rows = {0};
    SL_LIST(double) values = {0};
    SL_JSON_EACH (value, numbers) {
        if (json_is_null(value))
            continue;
        if (!json_is_number(value))
            return reply_misshapen(q, "a value is not a number");
        *SL_PUSH(&q->arena, rows) = (row){value_index, json_number_value(value)};
        *SL_PUSH(&q->arena, values) = json_number_value(value);
    }
    if (values.count == 0)
        return reply_no_data(q, json_null(), "default()");
    if (!grouped)
        return sluice_reply_number(q->call, values.items[0]);
    show_groups(q, columns, rows.items, rows.count);
    return sluice_reply_numbers(q->call, values.items, values.count);
}
