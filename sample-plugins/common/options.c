#include "common/options.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define MAX_SECONDS 86400

static int read_seconds(const json_t *value, int64_t *ms, sl_error *err)
{
    int64_t seconds = json_integer_value(value);
    if (!json_is_integer(value) || seconds < 0 || seconds > MAX_SECONDS)
        return sl_error_set(err, -EINVAL, "must be a whole number of seconds, up to %d",
                            MAX_SECONDS);
    if (seconds > 0)
        *ms = seconds * SL_SECOND;
    return 0;
}

static int read_duration(const json_t *value, int64_t *ms, sl_error *err)
{
    if (!json_is_string(value))
        return sl_error_set(err, -EINVAL, "must be a duration such as 30s");
    int r = sl_duration_parse(json_string_value(value), ms, err);
    if (r < 0)
        return r;
    return *ms > 0 ? 0 : sl_error_set(err, -EINVAL, "must be longer than 0");
}

static int read_value(const option *row, json_t *value, sl_error *err)
{
    if (row->object)
        return options_read(value, row->object, err);
    if (row->seconds_as_ms)
        return read_seconds(value, row->seconds_as_ms, err);
    if (row->duration_as_ms)
        return read_duration(value, row->duration_as_ms, err);

    if (row->string) {
        *row->string = json_string_value(value);
        if (!*row->string || strlen(*row->string) != json_string_length(value))
            return sl_error_set(err, -EINVAL, "must be text");
    } else if (row->flag) {
        *row->flag = json_is_true(value);
        if (!json_is_boolean(value))
            return sl_error_set(err, -EINVAL, "must be true or false");
    } else if (row->list) {
        *row->list = value;
        if (!json_is_array(value))
            return sl_error_set(err, -EINVAL, "must be a list");
    } else {
        *row->any = value;
    }
    return 0;
}

static bool is_known(const option *table, const char *name)
{
    while (table->name && !sl_equal(table->name, name))
        table++;
    return table->name != NULL;
}

static bool is_absent(const json_t *value)
{
    return !value || json_is_null(value) || (json_is_string(value) && !json_string_length(value));
}

int options_read(json_t *config, const option *table, sl_error *err)
{
    if (!json_is_object(config))
        return sl_error_set(err, -EINVAL, "must be an object");
    for (void *it = json_object_iter(config); it; it = json_object_iter_next(config, it))
        if (!is_known(table, json_object_iter_key(it)))
            return sl_error_set(err, -EINVAL, "%s: no such option", json_object_iter_key(it));

    for (const option *row = table; row->name; row++) {
        json_t *value = json_object_get(config, row->name);
        if (is_absent(value) && row->required)
            return sl_error_set(err, -EINVAL, "%s: is required", row->name);
        int r = is_absent(value) ? 0 : read_value(row, value, err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s", row->name);
    }
    return 0;
}
