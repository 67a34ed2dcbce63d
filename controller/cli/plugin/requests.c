#include "cli/plugin/requests.h"

#include <assert.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/plugin_config.h"

#define EXAMPLE_METRIC "example"
#define EXAMPLE_UID "00000000-0000-4000-8000-000000000000"

static void begin_step(sl_driver *driver, json_t *request, const char *id)
{
    sl_json_set_str(request, "execution_id", id);
    sl_json_set_int(request, "step_index", driver->inputs.step_index);
    sl_json_set_str(request, "stable_revision", "stable");
    sl_json_set_str(request, "new_revision", "new");
    sl_json_set_int(request, "wave_index", driver->inputs.wave_index);
    sl_json_set(request, "targets", driver->inputs.targets);
}

static void continue_step(sl_driver *driver, json_t *request, const sl_reply *reply)
{
    (void)driver;
    if (sl_json_str(reply->body, "status_json") && !sl_equal(sl_reply_phase(reply), "ERROR"))
        sl_json_set(request, "status_json", sl_json_at(reply->body, "status_json"));
}

static void begin_measurement(sl_driver *driver, json_t *request, const char *id)
{
    json_t *metric = sl_arena_pack(driver->arena, "{s:s}", "name", EXAMPLE_METRIC);
    json_object_set_new(sl_json_ensure(metric, "provider", "plugin"), driver->options.program.name,
                        driver->inputs.config ? json_incref(driver->inputs.config) : json_object());
    sl_json_set_str(request, "measurement_id", id);
    sl_json_set_str(request, "metric_name", EXAMPLE_METRIC);
    sl_json_set_str(request, "metric_json", sl_arena_own(driver->arena, sl_json_dump(metric)));
}

static void continue_measurement(sl_driver *driver, json_t *request, const sl_reply *reply)
{
    json_t *measurement = sl_arena_pack(driver->arena, "{s:s}", "phase", "Running");
    sl_json_set_time(measurement, "startedAt", sl_now_ms());
    sl_json_set(measurement, "metadata", sl_json_at(reply->body, "metadata"));
    sl_json_set(request, "metadata", sl_json_at(reply->body, "metadata"));
    sl_json_set_str(request, "measurement_json",
                    sl_arena_own(driver->arena, sl_json_dump(measurement)));
}

static const sl_driver_flow flows[] = {
    [SL_STEP_PLUGINS] = {"step", "Rollout", "Run", "Abort", "reason", begin_step, continue_step,
                         .outlives_errors = true, .fills_config = true},
    [SL_METRIC_PLUGINS] = {"measurement", "AnalysisRun", "Resume", NULL, NULL, begin_measurement,
                           continue_measurement},
    [SL_ROUTER_PLUGINS] = {"split", "Rollout"}, /* routing.h has its calls */
};
static_assert(SL_COUNT(flows) == SL_PLUGIN_KIND_COUNT, "each kind of plugin needs a flow");

const sl_driver_flow *sl_driver_flow_of(const sl_plugin_kind *kind)
{
    return &flows[kind->id];
}

/* The object that calls are about, in the namespace that was asked for. */
static json_t *object_of(sl_driver *driver, const sl_plugin_kind *kind)
{
    const sl_driver_inputs *inputs = &driver->inputs;
    const sl_driver_flow *flow = sl_driver_flow_of(kind);
    bool is_gate = inputs->targets && flow->fill_first == begin_step;
    json_t *object =
        inputs->resource
            ? sl_arena_json(driver->arena, json_deep_copy(inputs->resource))
            : sl_arena_pack(driver->arena, "{s:s, s:s, s:{s:s, s:s}, s:{}, s:{}}", "apiVersion",
                            "argoproj.io/v1alpha1", "kind",
                            is_gate ? "ApplicationSet" : flow->resource_kind, "metadata", "name",
                            "example", "uid", EXAMPLE_UID, "spec", "status");
    sl_json_set_str(sl_json_ensure(object, "metadata"), "namespace",
                    sl_or(inputs->namespace, "default"));
    return object;
}

static json_t *describe_resource(sl_arena *arena, const json_t *object)
{
    return sl_arena_pack(arena, "{s:s*, s:s, s:s*, s:s, s:s}", "kind", sl_json_str(object, "kind"),
                         "namespace", sl_json_str(object, "metadata", "namespace"), "name",
                         sl_json_str(object, "metadata", "name"), "uid",
                         sl_or(sl_json_str(object, "metadata", "uid"), EXAMPLE_UID), "json",
                         sl_arena_own(arena, sl_json_dump(object)));
}

const sl_reply *sl_driver_validate(sl_driver *driver, const sl_plugin_kind *kind, json_t *config,
                                   const char **ret_refusal)
{
    sl_arena *arena = driver->arena;
    json_t *request = sl_validate_request(arena, object_of(driver, kind), kind->service,
                                          driver->options.program.name, config);
    const sl_reply *reply = sl_driver_await(sl_driver_send(driver, kind, "Validate", request));
    sl_strings problems = sl_validate_problems(arena, request, reply->body, "config");
    *ret_refusal = problems.count ? sl_join(arena, problems, "; ") : NULL;
    return reply;
}

int sl_driver_prepare(sl_driver *driver, const sl_plugin_kind *kind, sl_error *err)
{
    return sl_driver_flow_of(kind)->fills_config ? sl_driver_inputs_fill(&driver->inputs, err) : 0;
}

json_t *sl_driver_request(sl_driver *driver, const sl_plugin_kind *kind)
{
    sl_arena *arena = driver->arena;
    const sl_driver_flow *flow = sl_driver_flow_of(kind);
    const json_t *config = flow->fills_config ? driver->inputs.step_config : driver->inputs.config;
    const char *id =
        sl_arena_format(arena, "cli-%" PRIx64 "-%" PRIx64, (uint64_t)sl_now_ms(), uv_hrtime());

    json_t *request = sl_arena_json(arena, json_object());
    sl_json_set(request, "resource", describe_resource(arena, object_of(driver, kind)));
    sl_json_set_str(request, "plugin_name", driver->options.program.name);
    if (config)
        sl_json_set_str(request, "config_json", sl_arena_own(arena, sl_json_dump(config)));
    if (flow->fill_first)
        flow->fill_first(driver, request, id);
    return request;
}

json_t *sl_driver_follow(sl_driver *driver, const sl_plugin_kind *kind, json_t *request,
                         const sl_reply *reply)
{
    json_t *next = sl_arena_json(driver->arena, json_copy(request));
    sl_driver_flow_of(kind)->fill_next(driver, next, reply);
    return next;
}

json_t *sl_driver_with_reason(sl_driver *driver, const sl_plugin_kind *kind, json_t *request,
                              const char *reason)
{
    json_t *copy = sl_arena_json(driver->arena, json_copy(request));
    const char *field = sl_driver_flow_of(kind)->reason_field;
    if (field)
        sl_json_set_str(copy, field, reason);
    return copy;
}
