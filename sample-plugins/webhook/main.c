/* webhook: a step that POSTs the release to a URL, and lets the answer decide. */
#include <sluice/plugin.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "common/endpoint.h"

#define MAX_RETRY_AFTER_SECONDS 3600

typedef struct config {
    const char *url;
    endpoint endpoint;
    json_t *payload;
    int64_t interval_ms;
    bool waiting;
} config;

static int read_config(json_t *json, config *ret, sl_error *err)
{
    *ret = (config){.endpoint.timeout_ms = 10 * SL_SECOND, .interval_ms = 5 * SL_SECOND};
    return options_read(json,
                        OPTIONS({"url", .string = &ret->url, .required = true},
                                {"payload", .any = &ret->payload},
                                {"interval", .duration_as_ms = &ret->interval_ms},
                                {"waiting", .flag = &ret->waiting},
                                {"timeoutSeconds", .seconds_as_ms = &ret->endpoint.timeout_ms},
                                ENDPOINT_OPTIONS(&ret->endpoint)),
                        err);
}

static json_t *describe_targets(const sluice_step *step)
{
    json_t *targets = json_array();
    for (size_t i = 0; i < step->n_targets; i++) {
        const sluice_target *t = &step->targets[i];
        json_array_append_new(targets,
                              json_pack("{s:s, s:s, s:s, s:O, s:O}", "application", t->application,
                                        "cluster", t->cluster, "namespace", t->namespace_name,
                                        "stableVersions", t->stable_versions, "newVersions",
                                        t->new_versions));
    }
    return targets;
}

static json_t *describe_images(const sluice_step *step)
{
    json_t *images = json_object();
    SL_JSON_EACH (container,
                  sl_json_at(step->resource.object, "spec", "template", "spec", "containers"))
        sl_json_set_str(images, sl_or(sl_json_str(container, "name"), ""),
                        sl_json_str(container, "image"));
    return images;
}

/* Never the whole resource: its spec holds this step's headers, and other steps' too. */
static char *describe(const sluice_step *step, const char *event, json_t *payload)
{
    json_auto_t *body = json_pack(
        "{s:s, s:s, s:s, s:s, s:s, s:i, s:s, s:s, s:O*}", "event", event, "executionId",
        step->execution_id, "kind", step->resource.kind, "namespace", step->resource.namespace_name,
        "name", step->resource.name, "stepIndex", step->step_index, "stableRevision",
        step->stable_revision, "newRevision", step->new_revision, "payload", payload);
    sl_json_set_str(body, "reason", step->reason);
    if (sl_equal(step->resource.kind, "ApplicationSet")) {
        json_object_set_new(body, "waveIndex", json_integer(step->wave_index));
        json_object_set_new(body, "targets", describe_targets(step));
    } else {
        json_object_set_new(body, "images", describe_images(step));
    }
    return sl_json_dump(body);
}

static int64_t poll_after_ms(const config *cfg, const sl_http_response *response)
{
    int64_t seconds = 0;
    if (!sl_parse_int(sl_json_str(response->headers, "retry-after"), &seconds) || seconds <= 0)
        return cfg->interval_ms;
    return SL_MIN(seconds, MAX_RETRY_AFTER_SECONDS) * SL_SECOND;
}

/* The rest of 4xx is about our credentials, our address or our pace, and not about the release. */
static bool is_refusal(int status)
{
    return status / 100 == 4 && status != 401 && status != 404 && status != 405 && status != 407 &&
           status != 408 && status != 429;
}

static sluice_phase judge(sluice_call *call, const config *cfg, const sl_http_response *response)
{
    SL_AUTO_ARENA arena = {0};
    const char *host = sl_arena_own(&arena, sl_url_origin(cfg->url));
    const char *summary =
        sl_arena_format(&arena, "%s answered %s", host, response_summary(&arena, response));
    const char *words = sl_or(response_words(&arena, response), summary);

    if (response->status == 202 && cfg->waiting)
        return sluice_reply_waiting(call, poll_after_ms(cfg, response), "%s", words);
    if (response->status == 202)
        return sluice_reply_running(call, poll_after_ms(cfg, response), "%s", words);
    if (response->status / 100 == 2)
        return sluice_reply_successful(call, "%s", words);
    if (is_refusal(response->status))
        return sluice_reply_failed(call, "%s", summary);
    return sluice_reply_error(call, "%s", summary);
}

static sluice_phase post(sluice_call *call, const sluice_step *step, const char *event)
{
    sl_error err;
    config cfg;
    if (read_config(step->config, &cfg, &err) < 0)
        return sluice_reply_error(call, "config: %s", err.text);

    /* Redirects are not followed: the 200 of a login page would pass the step. */
    SL_AUTO_FREE char *body = describe(step, event, cfg.payload);
    const sl_http_request request = {.url = cfg.url, .body = body, .max_bytes = SL_MIB};
    SL_AUTO_RESPONSE response = {0};
    if (endpoint_send(&cfg.endpoint, call, request, "application/json", &response, &err) < 0)
        return sluice_reply_error(call, "%s", err.text);
    return judge(call, &cfg, &response);
}

static sluice_phase run(sluice_call *call, const sluice_step *step)
{
    return post(call, step, "run");
}

static sluice_phase terminate(sluice_call *call, const sluice_step *step)
{
    return post(call, step, "terminate");
}

static sluice_phase undo(sluice_call *call, const sluice_step *step)
{
    return post(call, step, "abort");
}

int main(void)
{
    static const sluice_plugin plugin = {
        .type = "webhook",
        .version = SLUICE_VERSION,
        .step_run = run,
        .step_terminate = terminate,
        .step_abort = undo,
    };
    return serve_with_http(&plugin);
}
