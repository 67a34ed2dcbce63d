/* Input: {provider, request, answer: {status, headers, body}}: the name of a bundled metric plugin,
 * a MetricRequest as in plugin_call.h, and what every server says to it.
 *
 * The build renames each plugin's main(). By the linker's --wrap, that hands its handlers over
 * instead of serving them, and no request leaves the process. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "io/http.h"
#include "plugin_call.h"

typedef int main_fn(void);
main_fn cloudwatch_main, datadog_main, graphite_main, influxdb_main, newrelic_main, prometheus_main;

static const struct {
    const char *name;
    main_fn *main;
} providers[] = {
    {"cloudwatch", cloudwatch_main}, {"datadog", datadog_main},   {"graphite", graphite_main},
    {"influxdb", influxdb_main},     {"newrelic", newrelic_main}, {"prometheus", prometheus_main},
};

static sluice_plugin served;
static const json_t *answer;

int __wrap_serve_with_http(const sluice_plugin *plugin);
int __wrap_sl_http_send(const sl_http_request *request, sl_http_response *ret, sl_error *err);

int __wrap_serve_with_http(const sluice_plugin *plugin)
{
    served = *plugin;
    return 0;
}

int __wrap_sl_http_send(const sl_http_request *request, sl_http_response *ret, sl_error *err)
{
    REQUIRE(request->url);
    int64_t status = sl_json_int(answer, "status");
    if (status < 100 || status > 999)
        return sl_error_set(err, -EIO, "the server is down");
    const json_t *body = sl_json_at(answer, "body");
    SL_AUTO_FREE char *text = sl_json_dump(body);
    *ret = (sl_http_response){(int)status, json_deep_copy(sl_json_at(answer, "headers"))};
    sl_buf_puts(&ret->body, sl_or(json_string_value(body), text));
    return 0;
}

void fuzz_one(fuzz_input *in)
{
    /* With these, the AWS credential chain ends at its first link. */
    setenv("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE", 1);
    setenv("AWS_SECRET_ACCESS_KEY", "example", 1);
    setenv("AWS_REGION", "eu-west-1", 1);

    const json_t *input = fuzz_mapping(in), *request = sl_json_at(input, "request");
    answer = sl_json_at(input, "answer");
    for (size_t i = 0; i < SL_COUNT(providers); i++) {
        if (!sl_equal(sl_json_str(input, "provider"), providers[i].name))
            continue;
        providers[i].main();
        fuzz_call_plugin(in->arena, &served, "MetricPlugin/Validate",
                         fuzz_validate_request(in->arena, request));
        const json_t *reply = fuzz_call_plugin(in->arena, &served, "MetricPlugin/Run", request);
        /* Whatever has no phase is a measurement, and a server's refusal must not give one. */
        REQUIRE(!reply || sl_json_int(answer, "status") == 200 || sl_json_str(reply, "phase"));
    }
}
