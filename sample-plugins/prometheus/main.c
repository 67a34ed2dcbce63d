/* prometheus: a metric that is the result of a PromQL query. */
#include <sluice/plugin.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "common/endpoint.h"
#include "prometheus/moment.h"
#include "prometheus/result.h"

typedef struct config {
    const char *address;
    const char *query;
    json_t *range;
    endpoint endpoint;
} config;

static int read_config(json_t *json, config *ret, sl_error *err)
{
    *ret = (config){
        .address = getenv("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS"),
        .endpoint.timeout_ms = 30 * SL_SECOND,
    };
    return options_read(
        json,
        OPTIONS({"address", .string = &ret->address, .required = sl_empty(ret->address)},
                {"query", .string = &ret->query, .required = true},
                {"rangeQuery", .any = &ret->range},
                {"timeout", .seconds_as_ms = &ret->endpoint.timeout_ms},
                ENDPOINT_OPTIONS(&ret->endpoint)),
        err);
}

static int add_range(sl_buf *form, json_t *range, sl_error *err)
{
    struct {
        const char *name, *text;
    } bounds[] = {{"start"}, {"end"}};
    int64_t step_ms = 0;
    int r = options_read(range,
                         OPTIONS({"start", .string = &bounds[0].text, .required = true},
                                 {"end", .string = &bounds[1].text, .required = true},
                                 {"step", .duration_as_ms = &step_ms, .required = true}),
                         err);
    if (r < 0)
        return r;

    int64_t now_ms = sl_now_ms();
    for (size_t i = 0; i < SL_COUNT(bounds); i++) {
        int64_t ms = 0;
        r = moment_parse(bounds[i].text, now_ms, &ms, err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s", bounds[i].name);
        sl_buf_printf(form, "&%s=%.3f", bounds[i].name, (double)ms / SL_SECOND);
    }
    sl_buf_printf(form, "&step=%.3f", (double)step_ms / SL_SECOND);
    return 0;
}

/* The address may have a path, as behind a proxy, and parameters of its own. */
static char *query_url(const config *cfg, const char *parameters)
{
    size_t length = strcspn(cfg->address, "?");
    const char *own = cfg->address + length;
    while (length > 0 && cfg->address[length - 1] == '/')
        length--;

    sl_buf url = {0};
    sl_buf_printf(&url, "%.*s/api/v1/%s%s", (int)length, cfg->address,
                  cfg->range ? "query_range" : "query", own);
    if (parameters)
        sl_buf_printf(&url, "%c%s", *own ? '&' : '?', parameters);
    return sl_buf_take(&url);
}

/* POST, because queries can be long. Some proxies allow only GET. */
static int send_query(sluice_call *call, const config *cfg, const char *form, sl_http_response *ret,
                      sl_error *err)
{
    SL_AUTO_FREE char *post_url = query_url(cfg, NULL);
    const sl_http_request post = {.url = post_url, .body = form, .follow_redirects = true};
    int r = endpoint_send(&cfg->endpoint, call, post, NULL, ret, err);
    if (r < 0 || (ret->status != 403 && ret->status != 405 && ret->status != 501))
        return r;

    sl_http_response_done(ret);
    SL_AUTO_FREE char *get_url = query_url(cfg, form);
    const sl_http_request get = {.url = get_url, .follow_redirects = true};
    return endpoint_send(&cfg->endpoint, call, get, NULL, ret, err);
}

static sluice_phase measure(sluice_call *call, const sluice_metric *metric)
{
    SL_AUTO_ARENA arena = {0};
    sl_error err;
    config cfg;
    if (read_config(metric->config, &cfg, &err) < 0)
        return sluice_reply_error(call, "config: %s", err.text);
    sl_json_set_str(metric->result_metadata, "ResolvedPrometheusQuery", cfg.query);

    SL_AUTO_BUF form = {0};
    sl_buf_printf(&form, "query=%s", sl_arena_own(&arena, sl_url_escape(cfg.query)));
    if (cfg.range && add_range(&form, cfg.range, &err) < 0)
        return sluice_reply_error(call, "config: rangeQuery: %s", err.text);

    SL_AUTO_RESPONSE response = {0};
    if (send_query(call, &cfg, sl_buf_text(&form), &response, &err) < 0)
        return sluice_reply_error(call, "%s", err.text);

    json_auto_t *answer = NULL;
    if (sl_json_parse(sl_buf_text(&response.body), response.body.length, &answer, &err) == -E2BIG)
        return sluice_reply_error(call, "the result: %s; aggregate it in the query", err.text);
    if (response.status / 100 != 2 || !sl_equal(sl_json_str(answer, "status"), "success"))
        return sluice_reply_error(call, "%s answered %s",
                                  sl_arena_own(&arena, sl_url_origin(cfg.address)),
                                  response_summary(&arena, &response));
    return reply_with_result(call, metric, answer);
}

int main(void)
{
    static const sluice_plugin plugin = {
        .type = "prometheus",
        .version = SLUICE_VERSION,
        .metric_run = measure,
    };
    return serve_with_http(&plugin);
}
