/* web: a metric that is a value from an HTTP response. */
#include <sluice/plugin.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "common/endpoint.h"
#include "lang/jsonpath.h"

typedef struct config {
    endpoint endpoint;
    sl_http_request request;
    const char *content_type;
    const sl_jsonpath *path;
} config;

static void read_body(const reader *in, const json_t *json_body, config *cfg)
{
    sl_http_request *request = &cfg->request;
    if (!sl_one_of(request->method, SL_STRINGS("GET", "POST", "PUT")))
        sluice_problem(in->call, "method", "must be GET, POST or PUT");
    if (request->body && json_body)
        sluice_problem(in->call, "", "has both body and jsonBody");
    if (sl_equal(request->method, "GET")) {
        if ((request->body || json_body) && !option_is_pending(in, "method"))
            sluice_problem(in->call, "method", "a body needs POST or PUT");
        return;
    }

    cfg->content_type = json_body ? "application/json" : "text/plain; charset=utf-8";
    request->body =
        json_body ? sl_arena_own(in->arena, sl_json_dump(json_body)) : sl_or(request->body, "");
}

static void read_config(const reader *in, const json_t *json, config *ret)
{
    *ret = (config){
        .endpoint.timeout_ms = 10 * SL_SECOND,
        .request = {.method = "GET", .follow_redirects = true},
    };
    const char *path = "{$}";
    json_t *json_body = NULL;
    options_read(in, "", json,
                 OPTIONS({"url", .url = &ret->request.url, .required = true},
                         {"method", .string = &ret->request.method},
                         {"body", .string = &ret->request.body}, {"jsonBody", .any = &json_body},
                         {"jsonPath", .string = &path},
                         {"timeoutSeconds", .seconds_as_ms = &ret->endpoint.timeout_ms},
                         ENDPOINT_OPTIONS(&ret->endpoint)));
    endpoint_read(in, &ret->endpoint);
    sl_error err;
    if (sl_jsonpath_parse(in->arena, path, &ret->path, &err) < 0)
        sluice_problem(in->call, "jsonPath", "%s", err.text);
    read_body(in, json_body, ret);
}

static void validate(sluice_call *call, const sluice_validation *validation)
{
    SL_AUTO_ARENA arena = {0};
    config cfg;
    read_config(&(reader){call, &arena, validation}, validation->config, &cfg);
}

static sluice_phase reply_with_value(sluice_call *call, const config *cfg, const sl_buf *body)
{
    const char *text = sl_buf_text(body);
    if (strlen(text) != body->length)
        return sluice_reply_error(call, "the response is neither JSON nor text");

    /* Text is judged by the conditions too: a 200 that says DOWN must not pass. */
    json_auto_t *document = NULL;
    sl_error err;
    int r = sl_json_parse(text, body->length, &document, &err);
    if (r == -E2BIG)
        return sluice_reply_error(call, "the response: %s", err.text);
    if (r < 0)
        return sluice_reply_text(call, text);

    json_auto_t *matches = NULL;
    if (sl_jsonpath_find(cfg->path, document, &matches, &err) < 0)
        return sluice_reply_error(call, "jsonPath: %s", err.text);
    return sluice_reply_json(call, json_array_get(matches, 0));
}

static sluice_phase measure(sluice_call *call, const sluice_metric *metric)
{
    SL_AUTO_ARENA arena = {0};
    sl_error err;
    config cfg;
    read_config(&(reader){call, &arena}, metric->config, &cfg);
    if (sluice_problems(call))
        return reply_with_problems(call);

    SL_AUTO_RESPONSE response = {0};
    if (endpoint_send(&cfg.endpoint, call, cfg.request, cfg.content_type, &response, &err) < 0)
        return sluice_reply_error(call, "%s", err.text);
    if (response.status / 100 != 2)
        return sluice_reply_error(call, "%s answered %s",
                                  sl_arena_own(&arena, sl_url_origin(cfg.request.url)),
                                  response_summary(&arena, &response));
    return reply_with_value(call, &cfg, &response.body);
}

int main(void)
{
    static const sluice_plugin plugin = {
        .type = "web",
        .version = SLUICE_VERSION,
        .metric_validate = validate,
        .metric_run = measure,
    };
    return serve_with_http(&plugin);
}
