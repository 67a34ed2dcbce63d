/* graphite: a metric that is the first series of a call of Graphite's render API. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "common/hosted.h"

typedef struct config {
    const char *address, *query;
    endpoint endpoint;
} config;

static void read_config(const reader *in, const json_t *json, config *ret)
{
    *ret = (config){.endpoint.timeout_ms = 10 * SL_SECOND};
    options_read(in, "", json,
                 OPTIONS({"address", .url = &ret->address, .required = true},
                         {"query", .string = &ret->query, .required = true},
                         {"timeout", .seconds_as_ms = &ret->endpoint.timeout_ms},
                         ENDPOINT_OPTIONS(&ret->endpoint)));
    endpoint_read(in, &ret->endpoint);
    if (ret->query && !strstr(ret->query, "target"))
        sluice_problem(in->call, "query", "must have a target, as in target=app.errors&from=-5min");
}

static void validate(sluice_call *call, const sluice_validation *validation)
{
    SL_AUTO_ARENA arena = {0};
    config cfg;
    read_config(&(reader){call, &arena, validation}, validation->config, &cfg);
}

/* The query is a URL's query, which may be spread over lines and need not be escaped. */
static const char *render_url(sl_arena *arena, const config *cfg)
{
    size_t length = strcspn(cfg->address, "?#");
    while (cfg->address[length - 1] == '/')
        length--;
    sl_buf url = {0};
    sl_buf_printf(&url, "%.*s/render?", (int)length, cfg->address);
    for (const unsigned char *c = (const unsigned char *)cfg->query; *c; c++) {
        bool is_escape = *c == '%' && isxdigit(c[1]) && isxdigit(c[2]);
        if (is_escape || isalnum(*c) || strchr("&=+-._", *c))
            sl_buf_putc(&url, (char)*c);
        else if (!isspace(*c))
            sl_buf_printf(&url, "%%%02X", *c);
    }
    /* Of two formats, Graphite takes the last. */
    sl_buf_puts(&url, "&format=json");
    return sl_arena_own(arena, sl_buf_take(&url));
}

/* A point is [value, time]. Some servers write the value as text. */
static bool read_value(const json_t *value, double *ret)
{
    char *end = NULL;
    const char *text = json_string_value(value);
    *ret = text ? strtod(text, &end) : json_number_value(value);
    return text ? *text && !*end : json_is_number(value);
}

static sluice_phase reply_with_points(query *q, const json_t *series)
{
    if (!json_is_array(series))
        return sluice_reply_error(q->call, "the answer is not Graphite's: it is no list of series");
    const json_t *points = sl_json_at(json_array_get(series, 0), "datapoints");
    if (json_array_size(points) == 0)
        return sluice_reply_error(q->call, "no data: no series matches the target");
    if (json_array_size(series) > 1)
        sl_json_set_str(q->metric->metadata, "warnings",
                        sl_arena_format(&q->arena, "only the first of %zu series is judged",
                                        json_array_size(series)));

    SL_LIST(double) values = {0};
    SL_JSON_EACH (point, points) {
        const json_t *value = json_array_get(point, 0);
        if (!json_is_null(value) && !read_value(value, SL_PUSH(&q->arena, values)))
            return sluice_reply_error(q->call, "point %zu of the series is not a number",
                                      point_index);
    }
    return values.count ? sluice_reply_numbers(q->call, values.items, values.count)
                        : reply_first_series_is_empty(q, json_array_size(series),
                                                      sl_arena_pack(&q->arena, "[]"), "len()");
}

static sluice_phase measure(sluice_call *call, const sluice_metric *metric)
{
    AUTO_QUERY q = {call, metric};
    config cfg;
    read_config(&(reader){call, &q.arena}, metric->config, &cfg);
    if (sluice_problems(call))
        return reply_with_problems(call);

    json_t *answer = NULL;
    if (!query_send(&q, &cfg.endpoint, (sl_http_request){.url = render_url(&q.arena, &cfg)}) ||
        !query_json(&q, &answer))
        return q.phase;
    return reply_with_points(&q, answer);
}

int main(void)
{
    return serve_provider("graphite", validate, measure);
}
