/* influxdb: a metric that is the list of the values that a Flux query gives. */
#include <math.h>

#include "base/json.h"
#include "common/hosted.h"
#include "influxdb/tables.h"

#define TIMEOUT_MS (30 * SL_SECOND)

typedef struct config {
    const char *query, *profile_name;
    profile profile;
} config;

static void read_config(const reader *in, const json_t *json, config *ret)
{
    *ret = (config){0};
    options_read(in, "", json,
                 OPTIONS({"query", .string = &ret->query, .required = true},
                         {"profile", .string = &ret->profile_name},
                         PROFILE_OPTIONS(&ret->profile)));
}

static void validate(sluice_call *call, const sluice_validation *validation)
{
    SL_AUTO_ARENA arena = {0};
    config cfg;
    read_config(&(reader){call, &arena, validation}, validation->config, &cfg);
}

static sluice_phase reply_with_values(query *q)
{
    sl_error err;
    flux_values values;
    if (flux_values_parse(&q->arena, sl_buf_text(&q->response.body), &values, &err) < 0)
        return sluice_reply_error(q->call, "InfluxDB's answer: %s", err.text);
    size_t rows = json_array_size(values.all);
    if (values.missing == rows)
        return sluice_reply_error(q->call, "no data: the query found %s",
                                  rows ? "no row with a _value" : "no rows");
    if (values.floats.count == rows)
        return sluice_reply_numbers(q->call, values.floats.items, rows);
    SL_EACH (number, values.floats)
        if (!isfinite(*number))
            return sluice_reply_error(q->call, "the result has a NaN or an infinity beside values "
                                               "that are not floats; filter them in the query");
    return sluice_reply_json(q->call, values.all);
}

static sluice_phase measure(sluice_call *call, const sluice_metric *metric)
{
    AUTO_QUERY q = {call, metric};
    sl_arena *arena = &q.arena;
    config cfg;
    read_config(&(reader){call, arena}, metric->config, &cfg);
    if (sluice_problems(call))
        return reply_with_problems(call);

    const char *token = NULL, *org = NULL, *address = NULL;
    if (!profile_get(&q, &cfg.profile, "authToken", NULL, &token) ||
        !profile_get(&q, &cfg.profile, "org", NULL, &org) ||
        !profile_get_url(&q, &cfg.profile, "address", NULL, &address))
        return q.phase;

    endpoint to = {TIMEOUT_MS, .header_values = sl_arena_pack(arena, "{s:s+}", "Authorization",
                                                              "Token ", token)};
    json_t *body = sl_arena_pack(arena, "{s:{s:[s, s, s], s:s, s:b}, s:s, s:s}", "dialect",
                                 "annotations", "datatype", "group", "default", "delimiter", ",",
                                 "header", true, "query", cfg.query, "type", "flux");
    sl_http_request request = {.url = sl_arena_format(arena, "%s/api/v2/query?org=%s", address,
                                                      sl_arena_own(arena, sl_url_escape(org))),
                               .body = sl_arena_own(arena, sl_json_dump(body))};
    return query_send(&q, &to, request) ? reply_with_values(&q) : q.phase;
}

int main(void)
{
    return serve_provider("influxdb", validate, measure);
}
