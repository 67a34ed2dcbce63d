#include "scenarios/parts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/meta.h"
#include "base/text.h"
#include "people.h"
#include "promises.h"

json_t *sim_rollout(world *w, const char *name, const char *image)
{
    return sim_yaml(w,
                    "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: %s},"
                    " spec: {replicas: 1, progressDeadlineSeconds: 36000, revisionHistoryLimit: 1,"
                    " selector: {matchLabels: {app: %s}},"
                    " strategy: {canary: {dynamicStableScale: false}},"
                    " template: {metadata: {labels: {app: %s}},"
                    "  spec: {containers: [{name: c, image: '%s'}]}}}}",
                    name, name, name, image);
}

json_t *sim_canary_of(const json_t *rollout)
{
    return sl_json_at(rollout, "spec", "strategy", "canary");
}

const char *sim_image_of(const json_t *holder)
{
    return sl_json_str(
        json_array_get(sl_json_at(holder, "spec", "template", "spec", "containers"), 0), "image");
}

const json_t *sim_template_holder(world *w, const json_t *rollout)
{
    const char *name = sl_json_str(rollout, "spec", "workloadRef", "name");
    return name ? sim_get(w, &sl_kind_deployment, name) : rollout;
}

bool sim_is_healthy(const json_t *rollout)
{
    int64_t observed = 0;
    return sl_equal(sl_json_str(rollout, "status", "phase"), "Healthy") &&
           sl_parse_int(sl_json_str(rollout, "status", "observedGeneration"), &observed) &&
           observed == sl_generation(rollout);
}

/* ---- Plugins. */

json_t *sim_plugin_step(world *w, const char *plugin, int64_t number)
{
    return sim_yaml(
        w, "{plugin: {name: %s, config: {token: " SIM_SECRET_REF ", number: %" PRId64 "}}}", plugin,
        number);
}

bool sim_is_verdict_due(world *w, const sl_plugin_call *call, sl_reply *ret)
{
    bool runs = sl_equal(call->method, "StepPlugin/Run");
    if (runs && sim_chance(w, 60))
        return true;

    /* It is careless, and repeats its config. */
    const char *phase = !runs && sim_chance(w, 50) ? "PHASE_SUCCESSFUL"
                        : sim_chance(w, 80)        ? "PHASE_RUNNING"
                                                   : "PHASE_ERROR";
    *ret = (sl_reply){.body = sim_pack(w, "{s:s, s:s*, s:i}", "phase", phase, "message",
                                       sl_json_str(call->request, "config_json"),
                                       "requeue_after_ms", 1000)};
    return false;
}

sl_reply sim_verdict(world *w, bool passes)
{
    return (sl_reply){.body = sim_pack(w, "{s:s, s:s*}", "phase",
                                       passes ? "PHASE_SUCCESSFUL" : "PHASE_FAILED", "message",
                                       passes ? NULL : SIM_VERDICT)};
}

void sim_create_analysis_template(world *w, int count)
{
    sim_create(w, &sl_kind_analysis_template,
               sim_yaml(w,
                        "{metadata: {name: errors}, spec: {args: [{name: subject}], metrics: ["
                        "{name: error-rate, count: %d, interval: 1s,"
                        " successCondition: 'result < 0.5',"
                        " provider: {plugin: {acme/errors: {of: '{{args.subject}}'}}}}]}}",
                        count));
}

json_t *sim_analysis_step(world *w, const char *argument)
{
    return sim_yaml(
        w, "{analysis: {templates: [{templateName: errors}], args: [{name: subject, %s}]}}",
        argument);
}

const char *sim_metric_subject(world *w, const sl_plugin_call *call)
{
    if (!sl_equal(call->method, "MetricPlugin/Run"))
        return NULL;
    json_t *config =
        sl_arena_json(&w->arena, sl_json_load(sl_json_str(call->request, "config_json")));
    return sl_json_str(config, "of");
}

sl_reply sim_measurement(world *w, bool passes)
{
    return (sl_reply){.body = sim_pack(w, "{s:f}", "number", passes ? 0.25 : 0.75)};
}

/* ---- Sources. */

const char *sim_version(world *w, int64_t variant)
{
    return sim_text(w, "1.%" PRId64 ".0", variant);
}

const char *sim_commit(world *w, int64_t variant)
{
    return sim_text(w, "%039" PRId64 "f", variant);
}

int64_t sim_variant(const char *revision)
{
    return strtoll(sl_or(sl_skip_prefix(revision, "1."), sl_or(revision, "0")), NULL, 10);
}

int64_t sim_variant_to_render(const sl_job *job)
{
    return sim_variant(
        sl_json_str(json_array_get(sl_json_at(job->input, "sources"), 0), "revision"));
}

sl_reply sim_digest(world *w, const sl_job *job)
{
    const char *version = sl_json_str(job->input, "version");
    return (sl_reply){.body = sim_pack(w, "{s:s, s:o}", "version", version, "digest",
                                       json_sprintf("sha256:%064" PRId64, sim_variant(version)))};
}
