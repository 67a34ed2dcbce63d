#include "cli/plugin_requests.h"

#include <assert.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

#define EXAMPLE_METRIC "example"
#define EXAMPLE_UID "00000000-0000-4000-8000-000000000000"

static void begin_step(sl_driver *driver, json_t *request, const char *id)
{
    (void)driver;
    sl_json_set_str(request, "execution_id", id);
    sl_json_set_str(request, "stable_revision", "stable");
    sl_json_set_str(request, "new_revision", "new");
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
                        sl_json_load(sl_or(driver->config_json, "{}")));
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

static const sl_driver_script scripts[] = {
    [SL_STEP_PLUGINS] = {"step", "Rollout", "Run", "Abort", "reason", begin_step, continue_step},
    [SL_METRIC_PLUGINS] = {"measurement", "AnalysisRun", "Resume", NULL, NULL, begin_measurement,
                           continue_measurement},
};
static_assert(SL_COUNT(scripts) == SL_PLUGIN_KIND_COUNT, "each kind of plugin needs a script");

const sl_driver_script *sl_driver_script_of(const sl_plugin_kind *kind)
{
    return &scripts[kind->id];
}

static json_t *example_object(sl_arena *arena, const char *kind)
{
    return sl_arena_pack(arena, "{s:s, s:s, s:{s:s, s:s, s:s}, s:{}, s:{}}", "apiVersion",
                         "argoproj.io/v1alpha1", "kind", kind, "metadata", "namespace", "default",
                         "name", "example", "uid", EXAMPLE_UID, "spec", "status");
}

static json_t *describe_resource(sl_arena *arena, const json_t *object)
{
    return sl_arena_pack(arena, "{s:s*, s:s, s:s*, s:s, s:s}", "kind", sl_json_str(object, "kind"),
                         "namespace",
                         sl_or(sl_json_str(object, "metadata", "namespace"), "default"), "name",
                         sl_json_str(object, "metadata", "name"), "uid",
                         sl_or(sl_json_str(object, "metadata", "uid"), EXAMPLE_UID), "json",
                         sl_arena_own(arena, sl_json_dump(object)));
}

json_t *sl_driver_request(sl_driver *driver, const sl_plugin_kind *kind)
{
    sl_arena *arena = driver->arena;
    const sl_driver_script *script = sl_driver_script_of(kind);
    const json_t *object =
        driver->resource ? driver->resource : example_object(arena, script->resource_kind);
    const char *id =
        sl_arena_format(arena, "cli-%" PRIx64 "-%" PRIx64, (uint64_t)sl_now_ms(), uv_hrtime());

    json_t *request = sl_arena_json(arena, json_object());
    sl_json_set(request, "resource", describe_resource(arena, object));
    sl_json_set_str(request, "plugin_name", driver->options.program.name);
    sl_json_set_str(request, "config_json", driver->config_json);
    script->fill_first(driver, request, id);
    return request;
}

json_t *sl_driver_follow(sl_driver *driver, const sl_plugin_kind *kind, json_t *request,
                         const sl_reply *reply)
{
    json_t *next = sl_arena_json(driver->arena, json_copy(request));
    sl_driver_script_of(kind)->fill_next(driver, next, reply);
    return next;
}

json_t *sl_driver_with_reason(sl_driver *driver, const sl_plugin_kind *kind, json_t *request,
                              const char *reason)
{
    json_t *copy = sl_arena_json(driver->arena, json_copy(request));
    const char *field = sl_driver_script_of(kind)->reason_field;
    if (field)
        sl_json_set_str(copy, field, reason);
    return copy;
}
