#include "plan/experiment/spec.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/experiment.h"

#define DEFAULT_DEADLINE_SECONDS 600
#define DEFAULT_SCALE_DOWN_DELAY_SECONDS 30

static experiment_template_spec parse_template(sl_field *field, int64_t deadline_ms)
{
    sl_field_only(field, SL_STRINGS("name", "replicas", "minReadySeconds", "selector", "template",
                                    "service"));
    sl_field *template = sl_field_at(field, "template"), *service = sl_field_at(field, "service");
    experiment_template_spec out = {
        .name = sl_field_required(field, "name"),
        .replicas = sl_field_int(field, "replicas", 1, 0, INT32_MAX),
        .min_ready_seconds = sl_field_int(field, "minReadySeconds", 0, 0, INT32_MAX),
        .selector = sl_field_selector(field, "selector"),
        .template = template->value,
        .has_service = service->value != NULL,
        .service_name = sl_or(sl_field_str(service, "name", NULL), NULL),
    };
    if (out.min_ready_seconds * SL_SECOND > deadline_ms)
        sl_field_fail(sl_field_at(field, "minReadySeconds"),
                      "must not be more than progressDeadlineSeconds");

    sl_field *containers = sl_field_at(sl_field_at(template, "spec"), "containers");
    if (!sl_field_count(containers))
        sl_field_fail(template->value ? containers : template, "is required");
    json_t *labels = sl_field_string_map(sl_field_at(template, "metadata"), "labels");
    sl_field_string_map(sl_field_at(template, "metadata"), "annotations");
    if (sl_selector_matches(out.selector, NULL))
        sl_field_fail(sl_field_at(field, "selector"), "is required, and must name a label");
    else if (!sl_selector_matches(out.selector, labels))
        sl_field_fail(sl_field_at(field, "selector"), "does not match the template's labels");
    return out;
}

static void check_value_from(sl_field *from)
{
    sl_field *secret = sl_field_at(from, "secretKeyRef"), *field = sl_field_at(from, "fieldRef");
    sl_field_only(from, SL_STRINGS("secretKeyRef", "fieldRef"));
    sl_field_only(secret, SL_STRINGS("name", "key"));
    sl_field_only(field, SL_STRINGS("fieldPath"));
    if (secret->value) {
        sl_field_required(secret, "name");
        sl_field_required(secret, "key");
    }
    if (field->value)
        sl_field_required(field, "fieldPath");
}

int experiment_spec_parse(sl_arena *arena, json_t *object, experiment_spec *out, sl_error *err)
{
    sl_field *spec = sl_field_at(sl_field_root(arena, object), "spec");
    sl_field_only(spec, SL_STRINGS("templates", "duration", "progressDeadlineSeconds", "terminate",
                                   "analyses", "scaleDownDelaySeconds", "dryRun",
                                   "measurementRetention", "analysisRunMetadata"));
    sl_experiment_block_check(spec);
    bool timed = !sl_empty(sl_json_str(spec->value, "duration"));
    *out = (experiment_spec){
        .field = spec,
        .duration_ms = timed ? sl_field_duration(spec, "duration", -1) : -1,
        .deadline_ms = SL_SECOND * sl_field_int(spec, "progressDeadlineSeconds",
                                                DEFAULT_DEADLINE_SECONDS, 1, INT32_MAX),
        .scale_down_delay_ms =
            SL_SECOND * sl_field_int(spec, "scaleDownDelaySeconds",
                                     DEFAULT_SCALE_DOWN_DELAY_SECONDS, 0, INT32_MAX),
        .terminate = sl_field_bool(spec, "terminate", false),
    };

    sl_field *templates = sl_field_at(spec, "templates");
    for (size_t i = 0; i < sl_field_count(templates); i++)
        *SL_PUSH(arena, out->templates) =
            parse_template(sl_field_item(templates, i), out->deadline_ms);
    sl_field *analyses = sl_field_at(spec, "analyses");
    for (size_t i = 0; i < sl_field_count(analyses); i++) {
        sl_field *args = sl_field_at(sl_field_item(analyses, i), "args");
        for (size_t j = 0; j < sl_field_count(args); j++)
            check_value_from(sl_field_at(sl_field_item(args, j), "valueFrom"));
    }

    int r = sl_field_check(spec, err);
    if (r < 0)
        out->templates.count = 0;
    return r;
}
