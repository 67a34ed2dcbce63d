#include "plugin/kind.h"

#include <assert.h>

#include "base/json.h"
#include "base/text.h"

static int check_step_outcome(const json_t *reply, sl_error *err)
{
    const char *phase = sl_json_str(reply, "phase");
    if (sl_equal(phase, "PHASE_INCONCLUSIVE"))
        return sl_error_set(err, -EBADMSG, "phase: INCONCLUSIVE is for measurements, not steps");
    return phase ? 0 : sl_error_set(err, -ENODATA, "it has no phase");
}

static int check_measurement_outcome(const json_t *reply, sl_error *err)
{
    for (const char *const *key = SL_STRINGS("phase", "number", "numbers", "json", "text"); *key;
         key++)
        if (json_object_get(reply, *key))
            return 0;
    return sl_error_set(err, -ENODATA, "it has no phase and no value");
}

static const sl_plugin_kind kinds[] = {
    {
        .id = SL_STEP_PLUGINS,
        .name = "step",
        .service = "StepPlugin",
        .config_key = "stepPlugins",
        .argo_cookie = "step",
        .serves_field = "serves_steps",
        .requeue_field = "requeue_after_ms",
        .bundled = SL_STRINGS("webhook"),
        .check_outcome = check_step_outcome,
    },
    {
        .id = SL_METRIC_PLUGINS,
        .name = "metric",
        .service = "MetricPlugin",
        .config_key = "metricProviderPlugins",
        .argo_cookie = "metricprovider",
        .serves_field = "serves_metrics",
        .requeue_field = "resume_after_ms",
        .bundled = SL_STRINGS("prometheus", "web"),
        .check_outcome = check_measurement_outcome,
    },
};
static_assert(SL_COUNT(kinds) == SL_PLUGIN_KIND_COUNT, "each kind of plugin needs a row");

const sl_plugin_kind *const sl_plugin_kinds = kinds;

const sl_plugin_kind *sl_plugin_kind_of_service(const char *service)
{
    SL_EACH_PLUGIN_KIND (kind)
        if (sl_equal(kind->service, service))
            return kind;
    return NULL;
}
