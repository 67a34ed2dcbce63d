/* The nodes of an Experiment, alone or as a canary's step. */
#include <inttypes.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/experiment.h"
#include "status_tree/advice.h"
#include "status_tree/traffic_text.h"

sl_node_text sl_experiment_text(sl_pass *pass, const json_t *experiment)
{
    sl_node_text text = {.phase = sl_or(sl_json_str(experiment, "status", "phase"), "Pending"),
                         .message = sl_json_str(experiment, "status", "message")};
    if (sl_experiment_was_terminated(experiment))
        text.phase = "Stopped";
    if (sl_condition_that_is(experiment, "InvalidSpec", "True")) {
        text.phase = "Error";
        text.message =
            sl_sprintf(pass, "InvalidSpec: %s",
                       sl_or(sl_json_str(sl_condition(experiment, "InvalidSpec"), "message"), ""));
    }
    if (!sl_json_at(experiment, "status", "phase") && !text.message)
        text.message = SL_UNSEEN_CHANGE;
    return text;
}

/* A template is stored as Successful however the Experiment ended, unless it failed itself. */
static const char *template_phase(const json_t *experiment, const json_t *status)
{
    const char *phase = sl_json_str(status, "status");
    bool cut_short = sl_experiment_was_terminated(experiment) ||
                     sl_experiment_phase(experiment) > SL_ANALYSIS_SUCCESSFUL;
    return cut_short && sl_equal(phase, "Successful") ? "Stopped" : phase;
}

static const char *template_detail(sl_pass *pass, const json_t *template, const json_t *status,
                                   const json_t *rollout)
{
    sl_strings parts = {0};
    int64_t wanted = sl_json_at(template, "replicas") ? sl_json_int(template, "replicas") : 1;
    bool runs = sl_one_of(sl_json_str(status, "status"), SL_STRINGS("Progressing", "Running"));
    if (runs || sl_json_int(status, "replicas"))
        *SL_PUSH(pass->arena, parts) = sl_sprintf(pass, "%" PRId64 "/%" PRId64 " pods",
                                                  sl_json_int(status, "availableReplicas"), wanted);
    *SL_PUSH(pass->arena, parts) =
        sl_or(sl_first_image(sl_pack(pass, "{s:O}", "spec", template)), "no image");

    const char *service = sl_json_str(status, "serviceName");
    const json_t *weights = sl_json_at(rollout, "status", "canary", "weights");
    const json_t *routed =
        service ? sl_json_find(sl_json_at(weights, "additional"), "serviceName", service) : NULL;
    if (routed && sl_json_bool(weights, "verified"))
        *SL_PUSH(pass->arena, parts) =
            sl_sprintf(pass, "%s of the traffic",
                       sl_traffic_percent(pass->arena, rollout, sl_json_int(routed, "weight")));
    else if (service)
        *SL_PUSH(pass->arena, parts) = sl_sprintf(pass, "Service %s", service);
    return sl_join(pass->arena, parts, ", ");
}

static void add_templates(sl_pass *pass, json_t *parent, const sl_object *experiment,
                          const json_t *rollout)
{
    sl_objects sets = sl_owned_if_readable(pass, experiment, &sl_kind_replica_set);
    SL_JSON_EACH (template, sl_json_at(experiment->json, "spec", "templates")) {
        const char *name = sl_json_str(template, "name");
        const json_t *status = sl_experiment_template_status(experiment->json, name);
        json_t *node =
            sl_node_add(pass, parent,
                        (sl_node_text){"Template", name, template_phase(experiment->json, status),
                                       template_detail(pass, template, status, rollout),
                                       sl_json_str(status, "message")});
        SL_EACH (set, sets)
            if (sl_equal(sl_annotation(set->json, SL_EXPERIMENT_TEMPLATE_ANNOTATION), name))
                sl_node_tell_scale_down(pass, node, set->json);
    }
}

static void add_analyses(sl_pass *pass, json_t *parent, const sl_object *experiment)
{
    const json_t *analyses = sl_json_at(experiment->json, "spec", "analyses");
    sl_objects runs =
        analyses ? sl_owned_if_readable(pass, experiment, &sl_kind_analysis_run) : (sl_objects){0};
    SL_JSON_EACH (analysis, analyses) {
        const char *name = sl_or(sl_json_str(analysis, "name"), "");
        const json_t *entry =
            sl_json_find(sl_json_at(experiment->json, "status", "analysisRuns"), "name", name);
        const json_t *run = NULL;
        SL_EACH (each, runs)
            if (sl_equal(each->ref.name, sl_json_str(entry, "analysisRun")))
                run = each->json;
        /* Only the run tells whether it passed or was stopped. */
        const char *phase = sl_json_str(entry, "phase");
        sl_status_tree_analysis(pass, parent, run,
                                (sl_node_text){"Analysis", sl_sprintf(pass, "analysis %s", name),
                                               sl_equal(phase, "Successful") ? "Ended" : phase,
                                               .message = sl_json_str(entry, "message")});
    }
}

void sl_status_tree_experiment_parts(sl_pass *pass, json_t *parent, const sl_object *experiment,
                                     const json_t *rollout)
{
    add_templates(pass, parent, experiment, rollout);
    add_analyses(pass, parent, experiment);
}

json_t *sl_status_tree_experiment(sl_pass *pass, const sl_object *experiment, bool deep)
{
    const json_t *json = experiment->json, *owner = sl_controller_of(json);
    sl_node_text text = sl_experiment_text(pass, json);
    if (sl_equal(sl_json_str(owner, "kind"), sl_kind_rollout.name))
        text.detail =
            sl_sprintf(pass, "a step of rollout/%s", sl_or(sl_json_str(owner, "name"), ""));
    json_t *node = sl_node_for(pass, NULL, json, text);
    sl_advise_on_message(pass, node, NULL);
    if (sl_experiment_phase(json) != SL_ANALYSIS_RUNNING)
        sl_json_set_str(node, "outcome",
                        sl_equal(text.phase, "Successful") ? "succeeded" : "failed");
    else if (sl_equal(text.phase, "Running") && sl_experiment_is_open_ended(json))
        sl_advise(pass, node,
                  "To end it: kubectl patch experiment %s -n %s --type merge -p "
                  "'{\"spec\":{\"terminate\":true}}'",
                  experiment->ref.name, experiment->ref.namespace);
    if (deep)
        sl_status_tree_experiment_parts(pass, node, experiment, NULL);
    return node;
}
