#include "plan/step/validation.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/analysis.h"
#include "domain/argo_lease.h"
#include "domain/plugin_config.h"
#include "lang/outputs.h"
#include "plan/step/analysis_template.h"

/* A new version of a plugin may accept what the last one refused. */
#define REFUSAL_MAX_AGE_MS (10 * SL_SECOND)
#define MAX_REFUSAL_BYTES SL_KIB

SL_MEMO_SLOT(first_asked_ms, int64_t, NULL)

sl_validation sl_validation_begin(sl_pass *pass, bool new_attempt, const char *stored_record)
{
    if (new_attempt || !*first_asked_ms(pass))
        *first_asked_ms(pass) = pass->now_ms;
    return (sl_validation){pass, *first_asked_ms(pass) + SL_VALIDATION_WAIT_MS, stored_record};
}

static void refuse(sl_validation *check, const char *name, const char *why)
{
    sl_pass *pass = check->pass;
    if (!check->refusal && why)
        check->refusal =
            sl_arena_clip(pass->arena, sl_sprintf(pass, "%s: %s", name, why), MAX_REFUSAL_BYTES);
}

/* The problems that the plugin has named, "" for none, or NULL while it has given no answer. */
static const char *answer_to(sl_pass *pass, sl_plugin_call call, const char *field,
                             bool *ret_pending)
{
    const sl_reply *reply = sl_lookup_plugin(pass, call, 0);
    *ret_pending = !reply;
    if (reply && reply->last_good)
        reply = reply->last_good;
    if (!reply || reply->code < 0)
        return NULL;
    return sl_join(pass->arena, sl_validate_problems(pass->arena, call.request, reply->body, field),
                   "; ");
}

/* Returns why the plugin refuses, or NULL. A failed call is no new refusal. */
static const char *ask(sl_validation *check, const char *service, const char *plugin,
                       json_t *config, const char *name)
{
    sl_pass *pass = check->pass;
    sl_plugin_policy policy = sl_plugin_policy_of(pass, service, plugin);
    if (policy.code == -SL_EDISABLED)
        return NULL;
    if (policy.code < 0) {
        check->record = sl_or(check->record, check->stored_record);
        return policy.error;
    }

    sl_plugin_call call = {
        plugin, sl_sprintf(pass, "%s/Validate", service),
        sl_validate_request(pass->arena, pass->self->json, service, plugin, config)};
    const char *field =
        sl_equal(service, SL_STEP_SERVICE) ? "config" : sl_sprintf(pass, "provider.%s", plugin);
    const char *digest = sl_sprintf(pass, "%.10s: ", sl_json_digest(call.request).hex);
    bool pending;
    const char *problems = answer_to(pass, call, field, &pending);
    if (!problems)
        problems = sl_skip_prefix(sl_or(check->stored_record, ""), digest);
    if (sl_empty(problems)) {
        if (pending && !check->awaited && !sl_wait_until(pass, check->wait_until_ms))
            check->awaited = sl_sprintf(pass, "validating %s", name);
        return NULL;
    }

    sl_lookup_plugin(pass, call, REFUSAL_MAX_AGE_MS);
    if (!check->record)
        check->record = sl_arena_clip(pass->arena, sl_sprintf(pass, "%s%s", digest, problems),
                                      MAX_REFUSAL_BYTES);
    return problems;
}

static void check_outputs(sl_validation *check, json_t *value, const char *name)
{
    const char *output =
        check->has_outputs ? NULL : sl_output_first_named(check->pass->arena, value);
    if (output)
        refuse(
            check, name,
            sl_sprintf(check->pass, "{{outputs.%.64s}}: no plugin step comes before it", output));
}

void sl_validate_analysis(sl_validation *check, json_t *block, bool background, const char *name)
{
    sl_pass *pass = check->pass;
    check_outputs(check, sl_json_at(block, "args"), name);

    /* A template that is missing or invalid is for the analysis itself to report. */
    sl_analysis_use use = {block, .background = background, .ahead = true,
                           .unknown_args = sl_pack(pass, "{}")};
    json_t *spec = NULL;
    sl_analysis analysis;
    if (pass->settings->analyses_elsewhere || sl_analysis_spec_build(pass, &use, &spec, NULL) < 0 ||
        sl_analysis_parse(pass->arena, sl_pack(pass, "{s:O}", "spec", spec), &analysis, NULL) < 0)
        return;

    json_object_update(analysis.args, use.unknown_args);
    SL_EACH (metric, analysis.metrics) {
        if (!metric->plugin || metric->dry_run)
            continue;
        const char *subject = sl_sprintf(pass, "%s, metric %s", name, metric->name);
        const char *record = check->record;
        const char *why =
            ask(check, SL_METRIC_SERVICE, metric->plugin,
                sl_validate_metric_config(pass->arena, metric, analysis.args), subject);
        /* Argo Rollouts would take the measurements, and has other providers. */
        if (why && sl_argo_holds_lease(pass))
            check->record = record;
        else if (why)
            refuse(check, subject, sl_sprintf(pass, "plugin %s: %s", metric->plugin, why));
    }
}

void sl_validate_step(sl_validation *check, const sl_step *step, const char *name)
{
    if (step->type == &sl_analysis_step)
        sl_validate_analysis(check, step->analysis->value, false, name);
    if (step->type != &sl_plugin_step)
        return;
    refuse(check, name, ask(check, SL_STEP_SERVICE, step->plugin, step->config, name));
    check_outputs(check, step->config, name);
    sl_strings faults = sl_config_findings_of(check->pass->arena, step->config, "config").faults;
    if (faults.count &&
        sl_plugin_policy_of(check->pass, SL_STEP_SERVICE, step->plugin).code != -SL_EDISABLED)
        refuse(check, name, faults.items[0]);
}

const char *sl_validation_hold(const sl_validation *check)
{
    return check->refusal ? sl_sprintf(check->pass, "the release is held by %s", check->refusal)
                          : check->awaited;
}

void sl_validation_announce(sl_pass *pass, const char *refusal, const char *stored_message)
{
    if (refusal && !strstr(sl_or(stored_message, ""), refusal))
        sl_emit_event(pass, SL_WARNING, "PluginRefused", "The release is held by %s", refusal);
}
