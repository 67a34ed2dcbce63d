/* The nodes of a canary's steps. */
#include <inttypes.h>

#include "api/meta.h"
#include "domain/experiment.h"
#include "status_tree/rollout/view.h"
#include "status_tree/traffic_text.h"

static bool is_over(const rollout_view *v, size_t index)
{
    return !v->stale && index < v->status.step;
}

/* Whether the status says for certain that the step is over and did not pass. */
static bool was_skipped(const rollout_view *v, size_t index)
{
    return is_over(v, index) && !v->status.passed.passed[index] &&
           (v->status.passed.complete || sl_equal(v->revision, "1"));
}

static const char *step_phase(const rollout_view *v, size_t index)
{
    const rollout_status *status = &v->status;
    if (was_skipped(v, index))
        return "Skipped";
    /* Under a spec that is refused, the list of steps may not be the one that ran. */
    if (is_over(v, index))
        return status->passed.passed[index] && !status->conditions[ROLLOUT_INVALID_SPEC].status
                   ? "Done"
                   : "Ended";
    if (v->stale || status->abort || index > status->step)
        return "Pending";
    return rollout_status_has_pause(status) || v->spec.paused ? "Paused" : "Running";
}

static const char *plugin_step_phase(const rollout_view *v, const sl_plugin_entry *run)
{
    if (run->disabled)
        return "Skipped";
    if (sl_plugin_entry_finished(run))
        return sl_plugin_phase_name(run->phase);
    if (v->status.abort)
        return "Aborted";
    if (is_over(v, run->index))
        return "Stopped";
    return run->phase == SL_PLUGIN_ERROR ? "Error" : "Running";
}

static void add_plugin_step(const rollout_view *v, json_t *parent, size_t index, sl_node_text text)
{
    const sl_plugin_entry *run = sl_plugin_entry_find(v->entries, index, SL_PLUGIN_RUN);
    if (run && !v->stale) {
        int64_t calls = run->pacing.answers;
        text.phase = plugin_step_phase(v, run);
        text.message = run->message;
        text.detail =
            calls ? sl_sprintf(v->pass, "%" PRId64 " run%s", calls, calls == 1 ? "" : "s") : NULL;
    } else if (is_over(v, index)) {
        text.phase = "Skipped";
    }
    json_t *node = sl_node_add(v->pass, parent, text);

    SL_EACH (entry, v->entries)
        if (entry->index == index && entry->operation != SL_PLUGIN_RUN && !entry->cleanup.dormant)
            sl_node_add(v->pass, node,
                        (sl_node_text){"Call", sl_plugin_operation_name(entry->operation),
                                       sl_plugin_phase_name(entry->phase),
                                       entry->cleanup.superseded ? "of an earlier attempt" : NULL,
                                       entry->message});
}

static const json_t *step_run(const rollout_view *v, size_t index)
{
    if (index > v->status.step && !v->status.abort)
        return NULL;
    const json_t *run =
        rollout_view_run(v, SL_ANALYSIS_STEP_LABEL, sl_sprintf(v->pass, "%zu", index));
    /* A run that passed, of a step that was skipped, belongs to an earlier attempt. */
    bool passed = sl_analysis_phase_of(sl_json_at(run, "status")) == SL_ANALYSIS_SUCCESSFUL &&
                  !sl_json_bool(run, "spec", "terminate");
    return passed && was_skipped(v, index) ? NULL : run;
}

/* An Experiment's name ends in the revision and the index, and then in the number of an attempt. */
static bool is_named_for(const rollout_view *v, const sl_object *experiment, size_t index)
{
    const char *prefix =
        sl_sprintf(v->pass, "%s-%s-%s-%zu", v->rollout->ref.name, sl_or(v->status.current_hash, ""),
                   sl_or(v->revision, ""), index);
    const char *rest = sl_skip_prefix(experiment->ref.name, prefix);
    return rest && (*rest == '\0' || *rest == '-');
}

static const sl_object *step_experiment(const rollout_view *v, size_t index)
{
    if (v->stale || (index > v->status.step && !v->status.abort))
        return NULL;
    const char *current = sl_json_str(v->rollout->json, "status", "canary", "currentExperiment");
    bool is_current = index == v->status.step && !v->status.abort;
    sl_objects owned = sl_owned_if_readable(v->pass, v->rollout, &sl_kind_experiment);
    const sl_object *newest = NULL;
    SL_EACH (each, owned)
        if (is_current ? sl_equal(each->ref.name, current) : is_named_for(v, each, index))
            newest =
                !newest || sl_created_ms(each->json) >= sl_created_ms(newest->json) ? each : newest;
    /* One that passed, of a step that was skipped, belongs to an earlier attempt. */
    bool passed = newest && sl_experiment_phase(newest->json) == SL_ANALYSIS_SUCCESSFUL &&
                  !sl_experiment_was_terminated(newest->json);
    return passed && was_skipped(v, index) ? NULL : newest;
}

static void add_experiment_step(const rollout_view *v, json_t *parent, size_t index,
                                sl_node_text text)
{
    const sl_object *experiment = step_experiment(v, index);
    if (!experiment) {
        sl_node_add(v->pass, parent, text);
        return;
    }
    sl_node_text own = sl_experiment_text(v->pass, experiment->json);
    text.phase = sl_equal(own.phase, "Pending") ? "Progressing" : own.phase;
    text.detail = experiment->ref.name;
    text.message = own.message;
    json_t *node = sl_node_add(v->pass, parent, text);
    sl_json_set_str(node, "experiment", experiment->ref.name);
    sl_status_tree_experiment_parts(v->pass, node, experiment, v->rollout->json);
}

static const char *scale_text(const rollout_view *v, const json_t *scale)
{
    if (sl_json_at(scale, "replicas"))
        return sl_sprintf(v->pass, "%" PRId64 " pod%s", sl_json_int(scale, "replicas"),
                          sl_json_int(scale, "replicas") == 1 ? "" : "s");
    return sl_json_at(scale, "weight")
               ? sl_traffic_percent(v->pass->arena, v->rollout->json, sl_json_int(scale, "weight"))
               : "as the traffic";
}

/* The step's key, with its main value. */
static const char *step_title(const rollout_view *v, const char *key, const json_t *member)
{
    sl_pass *pass = v->pass;
    const char *value = NULL;
    if (sl_equal(key, "setWeight"))
        value = sl_traffic_percent(pass->arena, v->rollout->json, sl_json_to_safe_int(member));
    else if (sl_equal(key, "setCanaryScale"))
        value = scale_text(v, member);
    else if (sl_one_of(key, SL_STRINGS("plugin", "setHeaderRoute", "setMirrorRoute")))
        value = sl_or(sl_json_str(member, "name"), "");
    else if (sl_json_at(member, "duration"))
        value = sl_json_plain(pass->arena, sl_json_at(member, "duration"));
    return value ? sl_sprintf(pass, "%s %s", key, value) : key;
}

/* From the JSON, so that a step which Sluice refuses is shown too. */
static void add_step(const rollout_view *v, json_t *parent, json_t *step, size_t index)
{
    sl_pass *pass = v->pass;
    const char *key = sl_or(json_object_iter_key(json_object_iter(step)), "empty");
    const json_t *member = sl_json_at(step, key);
    sl_node_text text = {"Step", step_title(v, key, member), step_phase(v, index)};
    if (sl_equal(key, "plugin")) {
        add_plugin_step(v, parent, index, text);
    } else if (sl_equal(key, "analysis")) {
        sl_status_tree_analysis(pass, parent, step_run(v, index), text);
    } else if (sl_equal(key, "experiment")) {
        add_experiment_step(v, parent, index, text);
    } else {
        if (sl_ends_with(key, "Route"))
            text.detail = sl_or(sl_traffic_route_text(pass->arena, step), "takes it away");
        if (sl_equal(key, "pause") && !sl_json_at(member, "duration") &&
            sl_equal(text.phase, "Paused") && !v->status.conditions[ROLLOUT_INVALID_SPEC].status)
            text.message = sl_sprintf(
                pass, "waiting for a person. To go on: sluice promote rollout/%s -n %s %s",
                v->rollout->ref.name, v->rollout->ref.namespace,
                v->spec.paused ? "--resume" : sl_sprintf(pass, "--step %zu", index + 1));
        sl_node_add(pass, parent, text);
    }
}

void rollout_view_add_steps(const rollout_view *v, json_t *parent)
{
    SL_JSON_EACH (step, v->spec.steps_json)
        add_step(v, parent, step, step_index);
    if (sl_json_at(v->rollout->json, "spec", "strategy", "canary", "analysis"))
        sl_status_tree_analysis(v->pass, parent, rollout_view_run(v, SL_ANALYSIS_STEP_LABEL, NULL),
                                (sl_node_text){"Analysis", "background analysis"});
}
