#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/rollout/spec.h"
#include "status_tree/node.h"

/* What the steps of one Rollout have in common. */
typedef struct canary {
    sl_pass *pass;
    const json_t *rollout, *status;
    const char *revision;
    sl_objects runs;
    int64_t index;
    bool aborted;
} canary;

/* A value that is one number with a long fraction, in brackets or not, is cut to four digits. */
static const char *rounded(sl_pass *pass, const char *value)
{
    if (!value || strlen(value) < 10 || !strchr(value, '.'))
        return value;
    bool listed = *value == '[';
    char *end = NULL;
    double number = strtod(value + listed, &end);
    return sl_equal(end, listed ? "]" : "") ? sl_sprintf(pass, listed ? "[%.4g]" : "%.4g", number)
                                            : value;
}

void sl_status_tree_metrics(sl_pass *pass, json_t *parent, const json_t *run)
{
    SL_JSON_EACH (result, sl_json_at(run, "status", "metricResults")) {
        const json_t *taken = sl_json_at(result, "measurements");
        const json_t *last = json_array_get(taken, json_array_size(taken) - 1);
        const char *value = rounded(pass, sl_json_str(last, "value"));
        const char *tally =
            sl_sprintf(pass, "%" PRId64 " of %" PRId64 " passed", sl_json_int(result, "successful"),
                       sl_json_int(result, "count"));
        json_t *node = sl_node_add(
            pass, parent,
            (sl_node_text){"Metric", sl_json_str(result, "name"), sl_json_str(result, "phase"),
                           sl_empty(value) ? tally
                                           : sl_sprintf(pass, "%s, last %.80s", tally, value),
                           sl_or(sl_json_str(last, "message"), sl_json_str(result, "message"))});

        json_t *points = sl_keep(pass, json_array());
        SL_JSON_EACH (measurement, taken)
            json_array_append_new(points, json_pack("{s:O*, s:O*, s:O*}", "phase",
                                                    sl_json_at(measurement, "phase"), "value",
                                                    sl_json_at(measurement, "value"), "finishedAt",
                                                    sl_json_at(measurement, "finishedAt")));
        sl_json_set(node, "measurements", points);
    }
}

/* The newest run of this revision for a step; with no index, for the background analysis. */
static const json_t *run_of(const canary *c, const char *index)
{
    const sl_object *newest = NULL;
    SL_EACH (run, c->runs) {
        bool ours = sl_equal(sl_label(run->json, "step-index"), index) &&
                    sl_equal(sl_annotation(run->json, SL_REVISION_ANNOTATION), c->revision);
        if (ours && (!newest || sl_created_ms(run->json) >= sl_created_ms(newest->json)))
            newest = run;
    }
    return newest ? newest->json : NULL;
}

static const json_t *plugin_entry(const canary *c, int64_t index, const char *operation)
{
    const json_t *found = NULL;
    SL_JSON_EACH (entry, sl_json_at(c->status, "canary", "stepPluginStatuses"))
        if (sl_json_int(entry, "index") == index &&
            sl_equal(sl_json_str(entry, "operation"), operation))
            found = entry;
    return found;
}

static void add_plugin_step(const canary *c, json_t *parent, int64_t index, sl_node_text text)
{
    const json_t *run = plugin_entry(c, index, "Run");
    int64_t calls = sl_json_int(run, "executions");
    if (run && (c->aborted || index >= c->index || !sl_equal(sl_json_str(run, "phase"), "Running")))
        text.phase = sl_json_bool(run, "disabled") ? "Skipped" : sl_json_str(run, "phase");
    if (!run && index < c->index)
        text.phase = "Skipped";
    if (c->aborted && sl_equal(text.phase, "Running"))
        text.phase = "Aborted";
    text.message = sl_json_str(run, "message");
    text.detail =
        calls ? sl_sprintf(c->pass, "%" PRId64 " run%s", calls, calls == 1 ? "" : "s") : NULL;
    json_t *node = sl_node_add(c->pass, parent, text);

    for (const char *const *call = SL_STRINGS("Terminate", "Abort"); *call; call++) {
        const json_t *entry = plugin_entry(c, index, *call);
        if (entry)
            sl_node_add(c->pass, node,
                        (sl_node_text){"Call", *call, sl_json_str(entry, "phase"),
                                       .message = sl_json_str(entry, "message")});
    }
}

static void add_analysis(const canary *c, json_t *parent, const json_t *run, sl_node_text text)
{
    if (run) {
        text.phase = sl_json_bool(run, "spec", "terminate") ? "Stopped"
                                                            : sl_json_str(run, "status", "phase");
        text.detail = sl_name(run);
        text.message = sl_json_str(run, "status", "message");
    } else if (sl_equal(text.phase, "Done")) {
        text.detail = "skipped, or its run has been deleted";
    }
    sl_status_tree_metrics(c->pass, sl_node_add(c->pass, parent, text), run);
}

static void add_step(const canary *c, json_t *parent, json_t *step, int64_t index)
{
    sl_pass *pass = c->pass;
    const char *what = sl_or(json_object_iter_key(json_object_iter(step)), "empty");
    const json_t *duration = sl_json_at(step, "pause", "duration");
    bool paused =
        sl_json_at(c->status, "pauseConditions") || sl_json_bool(c->rollout, "spec", "paused");
    sl_node_text text = {"Step", what, "Pending"};
    if (index < c->index)
        text.phase = sl_equal(c->revision, "1") ? "Skipped" : "Done";
    else if (index == c->index && !c->aborted)
        text.phase = paused ? "Paused" : "Running";

    if (sl_equal(what, "plugin")) {
        text.name = sl_sprintf(pass, "plugin %s", sl_or(sl_json_str(step, "plugin", "name"), ""));
        add_plugin_step(c, parent, index, text);
    } else if (sl_equal(what, "analysis")) {
        bool reached = index <= c->index || c->aborted;
        add_analysis(c, parent, reached ? run_of(c, sl_sprintf(pass, "%" PRId64, index)) : NULL,
                     text);
    } else {
        if (sl_equal(what, "setWeight"))
            text.name = sl_sprintf(pass, "setWeight %" PRId64 "%%", sl_json_int(step, what));
        else if (duration)
            text.name = sl_sprintf(pass, "pause %s", sl_json_plain(pass->arena, duration));
        else if (sl_equal(what, "pause") && sl_equal(text.phase, "Paused"))
            text.message =
                sl_sprintf(pass, "waits for `sluice promote rollout/%s`", sl_name(c->rollout));
        sl_node_add(pass, parent, text);
    }
}

static sl_objects owned_if_allowed(sl_pass *pass, const sl_object *rollout, const sl_kind *kind)
{
    sl_ref ref = {NULL, kind, rollout->ref.namespace};
    return sl_unwatchable(pass, ref) ? (sl_objects){0} : sl_owned(pass, rollout, kind);
}

static void add_replica_set(const canary *c, json_t *parent, const json_t *set)
{
    const char *hash = sl_label(set, SL_HASH_LABEL);
    const char *role = sl_equal(hash, sl_json_str(c->status, "stableRS"))         ? "stable"
                       : sl_equal(hash, sl_json_str(c->status, "currentPodHash")) ? "canary"
                                                                                  : "old";
    int64_t wanted = sl_json_int(set, "spec", "replicas");
    int64_t available = sl_json_int(set, "status", "availableReplicas");
    if (wanted == 0 && sl_json_int(set, "status", "replicas") == 0)
        return;
    const json_t *container =
        json_array_get(sl_json_at(set, "spec", "template", "spec", "containers"), 0);
    sl_node_for(
        c->pass, parent, set,
        (sl_node_text){.phase = available == wanted && wanted ? "Healthy" : "Progressing",
                       .detail = sl_sprintf(c->pass, "%s, %" PRId64 "/%" PRId64 " pods, %s", role,
                                            available, wanted,
                                            sl_or(sl_json_str(container, "image"), "no image")),
                       .message = sl_json_str(sl_condition(set, "ReplicaFailure"), "message")});
}

/* `sluice restart` names the next second, and the controller says nothing until that has come. */
static bool restart_is_ahead(const canary *c)
{
    int64_t asked = sl_json_time(c->rollout, "spec", "restartAt") / SL_SECOND;
    int64_t done = sl_json_time(c->status, "restartedAt") / SL_SECOND;
    return asked > done && asked <= c->pass->now_ms / SL_SECOND + 1;
}

/* An edit of the workload that holds the template leaves the Rollout's generation as it is. If the
 * reader may not see the workload, the status has to be believed. */
static bool workload_is_ahead(const canary *c)
{
    rollout_spec spec;
    if (!sl_json_at(c->rollout, "spec", "workloadRef") || sl_condition(c->rollout, "InvalidSpec") ||
        rollout_spec_parse(c->pass->arena, (json_t *)c->rollout, &spec, NULL) < 0)
        return false;
    sl_ref ref = {NULL, spec.workload.kind, sl_namespace(c->rollout), spec.workload.name};
    const sl_object *workload = sl_unwatchable(c->pass, ref) ? NULL : sl_get(c->pass, ref);
    int64_t observed = 0;
    sl_parse_int(sl_json_str(c->status, "workloadObservedGeneration"), &observed);
    return workload && observed != sl_generation(workload->json);
}

/* The status's own phase may be older than the spec or the workload, or than a person's retry or
 * restart. */
static const char *phase_of(const canary *c)
{
    int64_t observed = 0;
    sl_parse_int(sl_json_str(c->status, "observedGeneration"), &observed);
    bool retried =
        !c->aborted && sl_skip_prefix(sl_json_str(c->status, "message"), "RolloutAborted");
    if (observed < sl_generation(c->rollout) || retried || workload_is_ahead(c))
        return NULL;
    const char *phase = sl_json_str(c->status, "phase");
    return sl_equal(phase, "Healthy") && restart_is_ahead(c) ? "Progressing" : phase;
}

json_t *sl_status_tree_rollout(sl_pass *pass, json_t *parent, const sl_object *rollout, bool deep)
{
    const json_t *status = sl_json_at(rollout->json, "status");
    const json_t *strategy = sl_json_at(rollout->json, "spec", "strategy", "canary");
    const json_t *steps = sl_json_at(strategy, "steps");
    canary c = {pass,
                rollout->json,
                status,
                sl_annotation(rollout->json, SL_REVISION_ANNOTATION),
                .index = sl_json_int(status, "currentStepIndex"),
                .aborted = sl_json_bool(status, "abort")};

    const char *phase = phase_of(&c);
    const char *detail = sl_sprintf(pass, "revision %s", sl_or(c.revision, "1"));
    if (!c.aborted && c.index < (int64_t)json_array_size(steps))
        detail = sl_sprintf(pass, "%s, step %" PRId64 " of %zu", detail, c.index + 1,
                            json_array_size(steps));
    json_t *node = sl_node_for(
        pass, parent, c.rollout,
        (sl_node_text){.phase = phase,
                       .detail = detail,
                       .message = phase ? sl_json_str(status, "message") : SL_UNSEEN_CHANGE});
    if (!parent && sl_one_of(phase, SL_STRINGS("Healthy", "Degraded")))
        sl_json_set_str(node, "outcome", sl_equal(phase, "Healthy") ? "succeeded" : "failed");
    if (!deep)
        return node;

    c.runs = owned_if_allowed(pass, rollout, &sl_kind_analysis_run);
    SL_JSON_EACH (step, steps)
        add_step(&c, node, step, (int64_t)step_index);
    if (sl_json_at(strategy, "analysis"))
        add_analysis(&c, node, run_of(&c, NULL), (sl_node_text){"Analysis", "background analysis"});
    sl_objects sets = owned_if_allowed(pass, rollout, &sl_kind_replica_set);
    SL_EACH (set, sets)
        add_replica_set(&c, node, set->json);
    return node;
}
