/* webhook: a step that POSTs the release to a URL, and lets the answer decide. */
#include <sluice/plugin.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "common/endpoint.h"
#include "lang/outputs.h"

#define MAX_RETRY_AFTER_SECONDS 3600
#define MAX_OUTPUT_BYTES (16 * SL_KIB)
#define MAX_OUTPUT_COMPLAINTS 10

typedef struct config {
    const char *url;
    endpoint endpoint;
    json_t *payload;
    int64_t interval_ms;
    bool waiting;
} config;

static void read_config(const reader *in, const json_t *json, config *ret)
{
    *ret = (config){.endpoint.timeout_ms = 10 * SL_SECOND, .interval_ms = 5 * SL_SECOND};
    options_read(in, "", json,
                 OPTIONS({"url", .url = &ret->url, .required = true},
                         {"payload", .any = &ret->payload},
                         {"interval", .duration_as_ms = &ret->interval_ms},
                         {"waiting", .flag = &ret->waiting},
                         {"timeoutSeconds", .seconds_as_ms = &ret->endpoint.timeout_ms},
                         ENDPOINT_OPTIONS(&ret->endpoint)));
    endpoint_read(in, &ret->endpoint);
}

static void validate(sluice_call *call, const sluice_validation *validation)
{
    SL_AUTO_ARENA arena = {0};
    config cfg;
    read_config(&(reader){call, &arena, validation}, validation->config, &cfg);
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

static const char *why_not_an_output(const char *name, const json_t *value, size_t total_bytes)
{
    if (!*name || name[sl_output_name_length(name)])
        return "its name is not letters, digits, \"-\" and \"_\"";
    if (json_is_object(value) || json_is_array(value) || json_is_null(value))
        return "it is not text, a number or a boolean";
    return total_bytes > MAX_OUTPUT_BYTES ? "outputs are limited to 16 KiB" : NULL;
}

/* What does not fit is left out, not refused: a server may have its own use for this member. */
static void take_outputs(sluice_call *call, sl_arena *arena, const sl_http_response *response)
{
    json_auto_t *answer = sl_json_load(sl_buf_text(&response->body));
    size_t used = 0, left_out = 0;
    const char *name;
    json_t *value;
    json_object_foreach (sl_json_at(answer, "outputs"), name, value) {
        const char *text = sl_json_plain(arena, value);
        size_t total = used + strlen(name) + strlen(text);
        const char *why_not = why_not_an_output(name, value, total);
        if (!why_not) {
            sluice_set_output(call, name, "%s", text);
            used = total;
        } else if (left_out++ < MAX_OUTPUT_COMPLAINTS) {
            sluice_log(call, "left out the output \"%s\": %s", strlen(name) <= 100 ? name : "...",
                       why_not);
        }
    }
}

static sluice_phase judge(sluice_call *call, const config *cfg, const char *event,
                          const sl_http_response *response)
{
    SL_AUTO_ARENA arena = {0};
    const char *host = sl_arena_own(&arena, sl_url_origin(cfg->url));
    const char *summary =
        sl_arena_format(&arena, "%s answered %s", host, response_summary(&arena, response));
    const char *words = sl_or(response_words(&arena, response), summary);
    sluice_log(call, "%s: %s", event, summary);
    if (response->status / 100 == 2 && sl_equal(event, "run"))
        take_outputs(call, &arena, response);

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
    SL_AUTO_ARENA arena = {0};
    config cfg;
    read_config(&(reader){call, &arena}, step->config, &cfg);
    if (sluice_problems(call))
        return reply_with_problems(call);

    /* Redirects are not followed: the 200 of a login page would pass the step. */
    SL_AUTO_FREE char *body = describe(step, event, cfg.payload);
    const sl_http_request request = {.url = cfg.url, .body = body, .max_bytes = SL_MIB};
    SL_AUTO_RESPONSE response = {0};
    sl_error err;
    if (endpoint_send(&cfg.endpoint, call, request, "application/json", &response, &err) < 0) {
        sluice_log(call, "%s: %s", event, err.text);
        return sluice_reply_error(call, "%s", err.text);
    }
    return judge(call, &cfg, event, &response);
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
        .step_validate = validate,
        .step_run = run,
        .step_terminate = terminate,
        .step_abort = undo,
    };
    return serve_with_http(&plugin);
}
