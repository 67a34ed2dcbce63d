#include "plan/rollout/experiment_spec.h"

#include "api/meta.h"
#include "domain/experiment.h"
#include "plan/replicaset/template.h"
#include "plan/step/analysis_template.h"
#include "plan/step/outputs.h"

/* Returns the template's weight. */
static int64_t parse_template(sl_field *template)
{
    sl_field_only(template, SL_STRINGS("name", "specRef", "replicas", "metadata", "selector",
                                       "weight", "service"));
    sl_field_required(template, "specRef");
    sl_field_choice(template, "specRef", 0, SL_STRINGS("canary", "stable"));
    sl_field_selector(template, "selector");
    sl_field *metadata = sl_field_at(template, "metadata");
    sl_field_only(metadata, SL_STRINGS("labels", "annotations"));
    sl_field_string_map(metadata, "labels");
    sl_field_string_map(metadata, "annotations");

    int64_t weight = sl_field_int(template, "weight", 0, 0, INT32_MAX);
    if (weight && !sl_field_int(template, "replicas", 1, 0, INT32_MAX))
        sl_field_fail(sl_field_at(template, "replicas"), "must be at least 1 to take a weight");
    return weight;
}

void rollout_experiment_parse(sl_field *experiment, sl_step *step)
{
    sl_field_only(experiment, SL_STRINGS("templates", "duration", "analyses", "dryRun",
                                         "analysisRunMetadata", "scaleDownDelaySeconds"));
    sl_experiment_block_check(experiment);
    sl_field *templates = sl_field_at(experiment, "templates");
    for (size_t i = 0; i < sl_field_count(templates); i++)
        step->weight += parse_template(sl_field_item(templates, i));
    sl_field *analyses = sl_field_at(experiment, "analyses");
    for (size_t i = 0; i < sl_field_count(analyses); i++)
        sl_analysis_args_check(sl_field_at(sl_field_item(analyses, i), "args"));
    step->experiment = experiment;
}

static json_t *template_for(sl_pass *pass, const json_t *written, const json_t *replica_set)
{
    const json_t *source = sl_json_at(replica_set, "spec");
    const json_t *chosen = sl_json_at(written, "selector");
    json_t *template = sl_pack(
        pass, "{s:O, s:O*, s:O*, s:o*, s:o*}", "name", sl_json_at(written, "name"), "replicas",
        sl_json_at(written, "replicas"), "minReadySeconds", sl_json_at(source, "minReadySeconds"),
        "selector", json_deep_copy(chosen ? chosen : sl_json_at(source, "selector")), "template",
        json_deep_copy(sl_json_at(source, "template")));

    json_t *metadata = sl_json_ensure(template, "template", "metadata");
    json_t *selected = sl_json_ensure(template, "selector", "matchLabels");
    json_object_del(sl_json_at(metadata, "labels"), SL_HASH_LABEL);
    json_object_del(selected, SL_HASH_LABEL);
    sl_role_metadata_swap(metadata, NULL, sl_json_at(written, "metadata"), NULL);
    json_object_update(selected, sl_json_at(written, "metadata", "labels"));

    if (sl_json_at(written, "weight") || sl_json_at(written, "service"))
        sl_json_set_str(sl_json_ensure(template, "service"), "name",
                        sl_json_str(written, "service", "name"));
    return template;
}

static int add_templates(const rollout_context *ro, const json_t *block, json_t *spec,
                         sl_error *err)
{
    json_t *templates = sl_pack(ro->pass, "[]");
    SL_JSON_EACH (written, sl_json_at(block, "templates")) {
        const char *role = sl_json_str(written, "specRef");
        const sl_replica_set *set = sl_equal(role, "stable") ? ro->stable : ro->seen->current;
        if (!set->object)
            return sl_error_set(err, -ENOENT, "template %s: the %s ReplicaSet %s does not exist",
                                sl_json_str(written, "name"), role, set->name);
        json_array_append(templates, template_for(ro->pass, written, set->object->json));
    }
    sl_json_set(spec, "templates", templates);
    return 0;
}

/* What only the Rollout knows is filled in. The Experiment's own tags stay. */
static int add_analyses(const rollout_context *ro, const json_t *block, json_t *spec, sl_error *err)
{
    json_t *analyses = sl_keep(ro->pass, json_deep_copy(sl_json_at(block, "analyses")));
    SL_JSON_EACH (analysis, analyses) {
        sl_analysis_use use = {analysis, ro->stable->hash, ro->seen->current->hash,
                               .outputs = sl_outputs_of(&ro->runner)};
        int r = sl_analysis_args_resolve(ro->pass, &use, err);
        if (r < 0)
            return sl_error_wrap(err, r, "analysis %s", sl_json_str(analysis, "name"));
    }
    sl_json_set(spec, "analyses", analyses);
    return 0;
}

/* A route reaches a template's Service by the port that it uses for the Rollout's own. */
static json_t *routed_ports(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    SL_EACH (field, ro->seen->spec.services) {
        const char *name = json_string_value((*field)->value);
        const sl_object *service =
            sl_empty(name) ? NULL : sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_service, name));
        if (!service)
            continue;
        json_t *ports = sl_keep(pass, json_deep_copy(sl_json_at(service->json, "spec", "ports")));
        SL_JSON_EACH (port, ports)
            json_object_del(port, "nodePort");
        return ports;
    }
    return NULL;
}

static const char *traffic_annotation(const rollout_context *ro, const json_t *block)
{
    json_t *weighted = sl_pack(ro->pass, "[]");
    SL_JSON_EACH (template, sl_json_at(block, "templates"))
        if (sl_json_int(template, "weight"))
            json_array_append(weighted, sl_json_at(template, "name"));
    if (!json_array_size(weighted))
        return NULL;
    json_t *traffic =
        sl_pack(ro->pass, "{s:O, s:O*}", "templates", weighted, "ports", routed_ports(ro));
    return sl_arena_own(ro->pass->arena, sl_json_dump(traffic));
}

int rollout_experiment_build(const rollout_context *ro, const sl_step *step, const char *name,
                             json_t **ret, sl_error *err)
{
    sl_pass *pass = ro->pass;
    const json_t *self = pass->self->json, *block = step->experiment->value;
    json_t *experiment = sl_pack(pass, "{s:{s:s, s:s}, s:o}", "metadata", "name", name, "namespace",
                                 pass->self->ref.namespace, "spec", json_deep_copy(block));
    json_t *spec = sl_json_at(experiment, "spec");
    sl_json_set(spec, "progressDeadlineSeconds",
                sl_json_at(self, "spec", "progressDeadlineSeconds"));
    int r = add_templates(ro, block, spec, err);
    if (r < 0 || (r = add_analyses(ro, block, spec, err)) < 0)
        return r;

    json_t *labels = sl_json_ensure(experiment, "metadata", "labels");
    json_object_update(labels, sl_json_at(self, "metadata", "labels"));
    sl_json_set_str(labels, SL_HASH_LABEL, ro->seen->current->hash);
    json_t *annotations = sl_json_ensure(experiment, "metadata", "annotations");
    json_object_update(annotations, ro->runner.run_annotations);
    sl_json_set_str(annotations, SL_EXPERIMENT_TRAFFIC_ANNOTATION, traffic_annotation(ro, block));
    sl_set_controller(experiment, self);
    *ret = experiment;
    return 0;
}
