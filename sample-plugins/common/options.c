#include "common/options.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "io/http.h"

#define MAX_SECONDS 86400

/* An argument, an output or a Secret is text, even where it stands for a number or a flag. Validate
 * sees those as pending, so it can refuse any other text there. */
static const char *filled_in(const reader *in, const json_t *value)
{
    return in->validation ? NULL : json_string_value(value);
}

static int read_seconds(const reader *in, const json_t *value, int64_t *ms, sl_error *err)
{
    int64_t seconds = json_integer_value(value);
    bool whole = json_is_integer(value) || sl_parse_int(filled_in(in, value), &seconds);
    if (!whole || seconds < 0 || seconds > MAX_SECONDS)
        return sl_error_set(err, -EINVAL, "must be a whole number of seconds, up to %d",
                            MAX_SECONDS);
    if (seconds > 0)
        *ms = seconds * SL_SECOND;
    return 0;
}

static int read_flag(const reader *in, const json_t *value, bool *flag, sl_error *err)
{
    const char *text = filled_in(in, value);
    if (!json_is_boolean(value) && !sl_one_of(text, SL_STRINGS("true", "false")))
        return sl_error_set(err, -EINVAL, "must be true or false");
    *flag = json_is_true(value) || sl_equal(text, "true");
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

static int read_string(const json_t *value, const char **string, sl_error *err)
{
    const char *text = json_string_value(value);
    if (!text || strlen(text) != json_string_length(value))
        return sl_error_set(err, -EINVAL, "must be text");
    *string = text;
    return 0;
}

static int read_url(const reader *in, const json_t *value, const char **url, sl_error *err)
{
    int r = read_string(value, url, err);
    if (r < 0)
        return r;
    const char *origin = sl_arena_own(in->arena, sl_url_origin(*url));
    if (!sl_skip_prefix(origin, "http://") && !sl_skip_prefix(origin, "https://"))
        return sl_error_set(err, -EINVAL, "is not an http:// or https:// URL%s",
                            strchr(sl_or(*url, ""), ' ') ? ": write a space as %20" : "");
    return 0;
}

static int read_count(const json_t *value, int64_t *count, sl_error *err)
{
    if (!json_is_integer(value) || json_integer_value(value) < 0)
        return sl_error_set(err, -EINVAL, "must be a whole number, 0 or more");
    *count = json_integer_value(value);
    return 0;
}

static int read_names(const reader *in, const json_t *value, sl_strings *names, sl_error *err)
{
    if (!json_is_array(value))
        return sl_error_set(err, -EINVAL, "must be a list of names");
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *name = json_string_value(json_array_get(value, i));
        if (sl_empty(name))
            return sl_error_set(err, -EINVAL, "must be a list of names, and entry %zu is none", i);
        *SL_PUSH(in->arena, *names) = name;
    }
    return 0;
}

static int read_string_map(json_t *value, json_t **map, sl_error *err)
{
    if (!json_is_object(value))
        return sl_error_set(err, -EINVAL, "must be an object");
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member)
        if (!json_is_string(member))
            return sl_error_set(err, -EINVAL, "%s must be text: put it in quotes", key);
    *map = value;
    return 0;
}

static int read_value(const reader *in, const option *row, json_t *value, sl_error *err)
{
    if (row->seconds_as_ms)
        return read_seconds(in, value, row->seconds_as_ms, err);
    if (row->duration_as_ms)
        return read_duration(value, row->duration_as_ms, err);
    if (row->string)
        return read_string(value, row->string, err);
    if (row->url)
        return read_url(in, value, row->url, err);
    if (row->flag)
        return read_flag(in, value, row->flag, err);
    if (row->count)
        return read_count(value, row->count, err);
    if (row->names)
        return read_names(in, value, row->names, err);
    if (row->string_map)
        return read_string_map(value, row->string_map, err);
    if (row->list && !json_is_array(value))
        return sl_error_set(err, -EINVAL, "must be a list");
    *(row->list ? row->list : row->any) = value;
    return 0;
}

static bool is_absent(const json_t *value)
{
    return !value || json_is_null(value) || (json_is_string(value) && !json_string_length(value));
}

bool option_is_pending(const reader *in, const char *field)
{
    return in->validation && sluice_is_pending(in->validation, field);
}

static bool read_option(const reader *in, const char *field, json_t *value, const option *row)
{
    if (option_is_pending(in, field))
        return false;
    if (is_absent(value)) {
        if (row->required)
            sluice_problem(in->call, field, "is required");
        return !row->required;
    }
    if (row->object)
        return options_read(in, field, value, row->object);

    sl_error err;
    int r = read_value(in, row, value, &err);
    if (r < 0)
        sluice_problem(in->call, field, "%s", err.text);
    return r == 0;
}

bool options_read(const reader *in, const char *field, const json_t *object, const option *table)
{
    if (option_is_pending(in, field))
        return false;
    if (!json_is_object(object)) {
        sluice_problem(in->call, field, "must be an object");
        return false;
    }

    sl_strings names = {0};
    for (const option *row = table; row->name; row++)
        *SL_PUSH(in->arena, names) = row->name;
    *SL_PUSH(in->arena, names) = NULL;
    sluice_refuse_unknown_keys(in->call, field, object, names.items);

    bool known = true;
    for (const option *row = table; row->name; row++) {
        const char *path =
            sl_arena_format(in->arena, "%s%s%s", field, *field ? "." : "", row->name);
        known &= read_option(in, path, json_object_get(object, row->name), row);
    }
    return known;
}

sluice_phase reply_with_problems(sluice_call *call)
{
    return sluice_reply_fatal(call, "config: %s", sluice_problems(call));
}
