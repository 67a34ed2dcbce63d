#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/next_step.h"
#include "domain/rollback.h"
#include "domain/rolled_back.h"
#include "domain/rollout_pause.h"
#include "plan/rollout/promotion.h"
#include "plan/rollout/replica_sets.h"
#include "plan/rollout/rollback.h"
#include "plan/rollout/strategy/strategy.h"
#include "plan/step/plugin_entry.h"
#include "status_tree/advice.h"
#include "status_tree/people.h"

/* What the nodes of one Rollout have in common. */
typedef struct rollout_view {
    sl_pass *pass;
    const sl_object *rollout;
    rollout_spec spec;
    rollout_status status;
    const char *revision;
    bool stale; /* the status is about an earlier spec, so its steps may be another release's */
    sl_objects runs;
    sl_plugin_entries entries;
} rollout_view;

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
        /* A metric that is terminated is stored as Successful, however little it has measured. */
        const char *phase = sl_json_str(result, "phase");
        if (sl_equal(phase, "Successful") && sl_json_bool(run, "spec", "terminate"))
            phase = "Stopped";
        json_t *node = sl_node_add(
            pass, parent,
            (sl_node_text){"Metric", sl_json_str(result, "name"), phase,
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

/* ---- Steps. */

/* The newest run of this revision for a step; with no index, for the background analysis. */
static const json_t *run_of(const rollout_view *v, const char *index)
{
    const sl_object *newest = NULL;
    SL_EACH (run, v->runs) {
        bool ours = sl_equal(sl_label(run->json, SL_ANALYSIS_STEP_LABEL), index) &&
                    sl_equal(sl_label(run->json, SL_HASH_LABEL), v->status.current_hash) &&
                    sl_equal(sl_annotation(run->json, SL_REVISION_ANNOTATION), v->revision);
        if (ours && (!newest || sl_created_ms(run->json) >= sl_created_ms(newest->json)))
            newest = run;
    }
    return newest && !v->stale ? newest->json : NULL;
}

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

static void add_analysis(const rollout_view *v, json_t *parent, const json_t *run,
                         sl_node_text text)
{
    if (run) {
        text.phase = sl_json_bool(run, "spec", "terminate") ? "Stopped"
                                                            : sl_json_str(run, "status", "phase");
        text.detail = sl_name(run);
        text.message = sl_json_str(run, "status", "message");
    } else if (sl_equal(text.phase, "Done")) {
        text.detail = "its run has been deleted";
    }
    sl_status_tree_metrics(v->pass, sl_node_add(v->pass, parent, text), run);
}

static const json_t *step_run(const rollout_view *v, size_t index)
{
    if (index > v->status.step && !v->status.abort)
        return NULL;
    const json_t *run = run_of(v, sl_sprintf(v->pass, "%zu", index));
    /* A run that passed, of a step that was skipped, belongs to an earlier attempt. */
    bool passed = sl_analysis_phase_of(sl_json_at(run, "status")) == SL_ANALYSIS_SUCCESSFUL &&
                  !sl_json_bool(run, "spec", "terminate");
    return passed && was_skipped(v, index) ? NULL : run;
}

/* From the JSON, so that a step which Sluice refuses is shown too. */
static void add_step(const rollout_view *v, json_t *parent, json_t *step, size_t index)
{
    sl_pass *pass = v->pass;
    const char *what = sl_or(json_object_iter_key(json_object_iter(step)), "empty");
    const json_t *duration = sl_json_at(step, "pause", "duration");
    sl_node_text text = {"Step", what, step_phase(v, index)};
    if (sl_equal(what, "plugin")) {
        text.name = sl_sprintf(pass, "plugin %s", sl_or(sl_json_str(step, "plugin", "name"), ""));
        add_plugin_step(v, parent, index, text);
    } else if (sl_equal(what, "analysis")) {
        add_analysis(v, parent, step_run(v, index), text);
    } else {
        if (sl_equal(what, "setWeight"))
            text.name = sl_sprintf(pass, "setWeight %" PRId64 "%%", sl_json_int(step, what));
        else if (duration)
            text.name = sl_sprintf(pass, "pause %s", sl_json_plain(pass->arena, duration));
        else if (sl_equal(what, "pause") && sl_equal(text.phase, "Paused") &&
                 !v->status.conditions[ROLLOUT_INVALID_SPEC].status)
            text.message = sl_sprintf(
                pass, "waiting for a person. To go on: sluice promote rollout/%s -n %s %s",
                v->rollout->ref.name, v->rollout->ref.namespace,
                v->spec.paused ? "--resume" : sl_sprintf(pass, "--step %zu", index + 1));
        sl_node_add(pass, parent, text);
    }
}

/* ---- ReplicaSets. */

static const char *first_image(const json_t *holder)
{
    return sl_json_str(
        json_array_get(sl_json_at(sl_pod_template_of(holder), "spec", "containers"), 0), "image");
}

static bool may_read(const rollout_view *v, const sl_kind *kind)
{
    return !sl_unwatchable(v->pass, (sl_ref){NULL, kind, v->rollout->ref.namespace});
}

static sl_objects owned_if_allowed(const rollout_view *v, const sl_kind *kind)
{
    return may_read(v, kind) ? sl_owned(v->pass, v->rollout, kind) : (sl_objects){0};
}

/* Available pods are not enough: they must also be the pods that should run. */
static const char *replica_set_phase(const rollout_view *v, const char *hash, int64_t requested,
                                     int64_t available)
{
    bool stable = sl_equal(hash, v->status.stable_hash);
    bool current = sl_equal(hash, v->status.current_hash);
    if (v->status.abort && current && !stable)
        return "Aborted";
    bool wanted = v->status.abort ? stable && requested == v->spec.replicas : stable || current;
    return wanted && requested && available == requested ? "Healthy" : "Progressing";
}

static void add_replica_set(const rollout_view *v, json_t *parent, const json_t *set)
{
    const char *hash = sl_label(set, SL_HASH_LABEL);
    const char *role = sl_equal(hash, v->status.stable_hash)    ? "stable"
                       : sl_equal(hash, v->status.current_hash) ? "canary"
                                                                : "old";
    int64_t requested = sl_json_int(set, "spec", "replicas");
    int64_t available = sl_json_int(set, "status", "availableReplicas");
    if (requested == 0 && sl_json_int(set, "status", "replicas") == 0)
        return;
    sl_node_for(v->pass, parent, set,
                (sl_node_text){
                    .phase = replica_set_phase(v, hash, requested, available),
                    .detail = sl_sprintf(v->pass, "%s, %" PRId64 "/%" PRId64 " pods, %s", role,
                                         available, requested, sl_or(first_image(set), "no image")),
                    .message = sl_json_str(sl_condition(set, "ReplicaFailure"), "message")});
}

/* ---- Whether the stored phase still holds. What the reader may not see has to be believed. */

/* `sluice restart` names the next second, and the controller says nothing until that has come. */
static bool restart_is_ahead(const rollout_view *v)
{
    int64_t asked = v->spec.restart_ms / SL_SECOND;
    return asked > v->status.restarted_ms / SL_SECOND && asked <= v->pass->now_ms / SL_SECOND + 1;
}

static bool workload_is_readable(const rollout_view *v)
{
    return v->spec.workload.kind && may_read(v, v->spec.workload.kind);
}

/* NULL if it is missing. */
static const json_t *workload_of(const rollout_view *v)
{
    sl_ref ref = {NULL, v->spec.workload.kind, v->rollout->ref.namespace, v->spec.workload.name};
    const sl_object *workload = sl_get(v->pass, ref);
    return workload ? workload->json : NULL;
}

/* A change of the workload, or a retry, leaves the Rollout's generation as it is. */
static bool status_is_stale(const rollout_view *v)
{
    const rollout_status *status = &v->status;
    if (status->observed_generation < sl_generation(v->rollout->json))
        return true;
    if (status->conditions[ROLLOUT_INVALID_SPEC].status)
        return false;
    const json_t *workload = workload_is_readable(v) ? workload_of(v) : NULL;
    return rollout_status_retry_is_pending(status) ||
           !rollout_rollback_is_reported(status, v->rollout->json, workload) ||
           (workload_is_readable(v) && status->workload_generation != sl_generation(workload));
}

/* Whether the stable ReplicaSet has lost pods since the status said Healthy, or no longer has the
 * workload's template: a workload that is made again may come back to the same generation. */
static bool pods_belie_health(const rollout_view *v)
{
    if (!v->status.stable_hash || !may_read(v, &sl_kind_replica_set))
        return false;
    sl_objects sets = sl_owned(v->pass, v->rollout, &sl_kind_replica_set);
    const json_t *stable = NULL;
    SL_EACH (set, sets)
        if (sl_equal(sl_label(set->json, SL_HASH_LABEL), v->status.stable_hash))
            stable = set->json;
    if (sl_json_int(stable, "status", "availableReplicas") < v->spec.replicas)
        return true;
    const char *digest = sl_annotation(stable, ROLLOUT_TEMPLATE_DIGEST_ANNOTATION);
    return digest && workload_is_readable(v) &&
           !sl_equal(digest, sl_json_digest(sl_pod_template_of(workload_of(v))).hex);
}

/* NULL if the controller has yet to say. Only a deep tree reads ReplicaSets. */
static const char *phase_of(const rollout_view *v, bool deep)
{
    if (v->stale)
        return NULL;
    const char *rollback = v->status.conditions[ROLLOUT_ROLLED_BACK].reason;
    if (sl_equal(rollback, "RolledBack") && sl_skip_prefix(v->status.message, "RolledBack: "))
        return rollback;
    if (sl_equal(rollback, "RollingBack") && sl_equal(v->status.phase, "Progressing"))
        return rollback;
    if (!sl_equal(v->status.phase, "Healthy"))
        return v->status.phase;
    if (restart_is_ahead(v))
        return "Progressing";
    return deep && pods_belie_health(v) ? NULL : "Healthy";
}

/* ---- The Rollout's own node. */

/* After an abort or a rollback, the newest revision is not what runs. Only a deep tree knows the
 * stable image. */
static const char *detail_of(const rollout_view *v, const char *phase, sl_objects sets)
{
    sl_pass *pass = v->pass;
    const char *runs = NULL, *wanted = first_image(v->rollout->json);
    const char *revision = sl_sprintf(pass, "revision %s", sl_or(v->revision, "1"));
    bool aborted = rollout_status_release_is_aborted(&v->status);
    SL_EACH (set, sets)
        if (sl_equal(sl_label(set->json, SL_HASH_LABEL), v->status.stable_hash))
            runs = first_image(set->json);
    if (phase && runs && wanted && !sl_equal(runs, wanted) &&
        (sl_equal(phase, "RolledBack") || (aborted && v->status.pods.updated == 0)))
        return sl_sprintf(pass, "runs %s, wanted %s", runs, wanted);
    if (aborted)
        return sl_sprintf(pass, "%s aborted", revision);
    if (!v->status.abort && v->status.step < v->spec.steps.count)
        return sl_sprintf(pass, "%s, step %zu of %zu", revision, v->status.step + 1,
                          v->spec.steps.count);
    return revision;
}

static const char *message_of(const rollout_view *v, const char *phase)
{
    sl_pass *pass = v->pass;
    if (!phase)
        return SL_UNSEEN_CHANGE;
    if (sl_equal(phase, "RolledBack"))
        return sl_skip_prefix(v->status.message, "RolledBack: ");
    sl_rollout_words words = sl_rollout_words_of(pass->arena, v->rollout->json);
    return sl_with_next_step(pass->arena, sl_credit_pause(pass, v->rollout->json, words.message),
                             (sl_next_step){"go on", words.command});
}

static void advise(const rollout_view *v, json_t *node)
{
    sl_pass *pass = v->pass;
    const json_t *rollout = v->rollout->json;
    sl_advise_on_promotion(pass, node, rollout);
    bool stuck = sl_advise_on_message(pass, node, NULL);
    bool degraded = sl_equal(sl_json_str(node, "phase"), "Degraded");
    if (!(stuck || degraded || v->status.inconclusive_ms) || v->stale)
        return;
    if (rollout_status_release_is_aborted(&v->status))
        sl_advise_command(pass, node, "try again", "retry", rollout);
    else if (sl_rolled_back_message(rollout))
        sl_advise_on_stuck_rollback(pass, node, rollout);
    else if (v->status.stable_hash && !rollout_status_promoted(&v->status))
        sl_advise_command(pass, node, "go back to the stable pods", "abort", rollout);
    else if (v->revision && !sl_equal(v->revision, "1"))
        sl_advise_command(pass, node, "take it back", "rollback", rollout);
    else if (!stuck)
        sl_advise(pass, node, "Correct what the message names. Sluice then goes on by itself.");
}

/* A rollback begins a new revision, and people still ask what failed in the one before. */
static void add_earlier_failure(const rollout_view *v, json_t *node)
{
    const json_t *rollout = v->rollout->json;
    if (!sl_rollback_marked(rollout) && !sl_rolled_back_message(rollout))
        return;
    int64_t before = sl_annotation_number(rollout, SL_REVISION_ANNOTATION) - 1;
    SL_EACH (run, v->runs)
        if (sl_annotation_number(run->json, SL_REVISION_ANNOTATION) == before &&
            sl_one_of(sl_json_str(run->json, "status", "phase"), SL_STRINGS("Failed", "Error")))
            add_analysis(
                v, node, run->json,
                (sl_node_text){"Analysis",
                               sl_sprintf(v->pass, "analysis of revision %" PRId64, before)});
}

json_t *sl_status_tree_rollout(sl_pass *pass, json_t *parent, const sl_object *rollout, bool deep)
{
    rollout_view v = {pass, rollout, .status = rollout_status_read(rollout->json),
                      .revision = sl_annotation(rollout->json, SL_REVISION_ANNOTATION)};
    rollout_spec_parse(pass->arena, rollout->json, &v.spec, NULL);
    v.stale = status_is_stale(&v);

    const char *phase = phase_of(&v, deep);
    sl_objects sets = deep ? owned_if_allowed(&v, &sl_kind_replica_set) : (sl_objects){0};
    json_t *node = sl_node_for(
        pass, parent, rollout->json,
        (sl_node_text){.phase = phase, detail_of(&v, phase, sets), message_of(&v, phase)});
    if (!parent)
        sl_node_conclude(node, SL_STRINGS("Degraded", "RolledBack"));
    sl_node_set_promotion(node, rollout_promotion_due(pass->arena, &v.spec, &v.status, v.stale));
    advise(&v, node);
    if (!deep)
        return node;

    v.runs = owned_if_allowed(&v, &sl_kind_analysis_run);
    v.entries = sl_plugin_entries_parse(pass->arena, v.status.runner.plugins);
    SL_JSON_EACH (step, v.spec.steps_json)
        add_step(&v, node, step, step_index);
    if (sl_json_at(rollout->json, "spec", "strategy", v.spec.strategy->key, "analysis"))
        add_analysis(&v, node, run_of(&v, NULL), (sl_node_text){"Analysis", "background analysis"});
    add_earlier_failure(&v, node);
    SL_EACH (set, sets)
        add_replica_set(&v, node, set->json);
    return node;
}
