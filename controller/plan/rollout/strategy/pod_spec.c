#include "plan/rollout/strategy/pod_spec.h"

#include "base/json.h"
#include "base/text.h"
#include "plan/step/analysis_template.h"

json_t *rollout_pod_metadata_parse(sl_field *strategy, const char *key, const rollout_spec *spec)
{
    sl_field *metadata = sl_field_at(strategy, key);
    sl_field_only(metadata, SL_STRINGS("labels", "annotations"));
    sl_field_string_map(metadata, "annotations");

    const char *label;
    json_t *value, *labels = sl_field_string_map(metadata, "labels");
    json_object_foreach (labels, label, value)
        if (sl_json_at(spec->selector, "matchLabels", label))
            sl_field_fail(sl_field_at(sl_field_at(metadata, "labels"), label),
                          "is part of spec.selector, so it cannot change on live pods");
    return metadata->value;
}

void rollout_anti_affinity_parse(sl_field *strategy, rollout_spec *spec)
{
    const char *const preferred_key = "preferredDuringSchedulingIgnoredDuringExecution";
    const char *const required_key = "requiredDuringSchedulingIgnoredDuringExecution";
    sl_field *rule = sl_field_at(strategy, "antiAffinity");
    sl_field_only(rule, SL_STRINGS(preferred_key, required_key));
    sl_field *preferred = sl_field_at(rule, preferred_key);
    if (rule->value && !preferred->value == !sl_field_at(rule, required_key)->value)
        sl_field_fail(rule, "must have exactly one of %s and %s", preferred_key, required_key);
    if (preferred->value && !sl_field_int(preferred, "weight", 0, 1, 100))
        sl_field_fail(sl_field_at(preferred, "weight"), "is required");
    spec->anti_affinity = rule->value;
}

const char *rollout_service_parse(sl_field *strategy, const char *key, rollout_spec *spec)
{
    const char *name = sl_or(sl_field_str(strategy, key, NULL), NULL);
    if (!name)
        return NULL;
    SL_EACH (other, spec->services)
        if (sl_equal(json_string_value((*other)->value), name)) {
            sl_field_fail(*other, "must differ from %s", key);
            return NULL;
        }
    *SL_PUSH(strategy->arena, spec->services) = sl_field_at(strategy, key);
    return name;
}

sl_field *rollout_analysis_parse(sl_field *block, bool background)
{
    if (block->value)
        sl_analysis_block_check(block, background);
    return json_array_size(sl_json_at(block->value, "templates")) ? block : NULL;
}
