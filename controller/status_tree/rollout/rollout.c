/* A Rollout's own node: its phase, and what to do about it. */
#include <inttypes.h>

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
#include "plan/step/plugin_entry.h"
#include "status_tree/advice.h"
#include "status_tree/history.h"
#include "status_tree/people.h"
#include "status_tree/rollout/view.h"

/* ---- Whether the stored phase still holds. It is trusted where the reader may not look. */

/* `sluice restart` names the next second, and the controller says nothing until that has come. */
static bool restart_is_ahead(const rollout_view *v)
{
    int64_t asked = v->spec.restart_ms / SL_SECOND;
    return asked > v->status.restarted_ms / SL_SECOND && asked <= v->pass->now_ms / SL_SECOND + 1;
}

static bool may_read(const rollout_view *v, const sl_kind *kind)
{
    return !sl_unwatchable(v->pass, (sl_ref){NULL, kind, v->rollout->ref.namespace});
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
static bool pods_contradict_health(const rollout_view *v)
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
    return deep && pods_contradict_health(v) ? NULL : "Healthy";
}

/* ---- The Rollout's own node. */

/* After an abort or a rollback, the newest revision is not what runs. Only a deep tree knows the
 * stable image. */
static const char *detail_of(const rollout_view *v, const char *phase)
{
    sl_pass *pass = v->pass;
    const char *runs = sl_first_image(rollout_view_set(v, v->status.stable_hash));
    const char *wanted = sl_first_image(v->rollout->json);
    const char *revision = sl_sprintf(pass, "revision %s", sl_or(v->revision, "1"));
    bool aborted = rollout_status_release_is_aborted(&v->status);
    if (phase && runs && wanted && !sl_equal(runs, wanted) &&
        (sl_equal(phase, "RolledBack") || (aborted && v->status.pods.updated == 0)))
        return sl_sprintf(pass, "runs %s, wanted %s", runs, wanted);
    if (aborted)
        return sl_sprintf(pass, "%s aborted", revision);
    if (v->blue_green && !v->stale && v->status.stable_hash &&
        !rollout_status_promoted(&v->status)) {
        const char *active = sl_json_str(v->rollout->json, "status", "blueGreen", "activeSelector");
        return sl_sprintf(pass, "%s, %s", revision,
                          sl_equal(active, v->status.current_hash) ? "active" : "in preview");
    }
    if (!v->status.abort && v->status.step < v->spec.steps.count)
        revision = sl_sprintf(pass, "%s, step %zu of %zu", revision, v->status.step + 1,
                              v->spec.steps.count);
    const char *share = rollout_view_share(v);
    return share ? sl_sprintf(pass, "%s, %s", revision, share) : revision;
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
        sl_advise_to_roll_back(pass, node, rollout,
                               v->sets.count ? sl_history(pass, v->rollout) : NULL);
    else if (!stuck)
        sl_advise_to_correct(pass, node);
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
            sl_status_tree_analysis(
                v->pass, node, run->json,
                (sl_node_text){"Analysis",
                               sl_sprintf(v->pass, "analysis of revision %" PRId64, before)});
}

json_t *sl_status_tree_rollout(sl_pass *pass, json_t *parent, const sl_object *rollout, bool deep)
{
    rollout_view v = {pass, rollout, .status = rollout_status_read(rollout->json),
                      .revision = sl_annotation(rollout->json, SL_REVISION_ANNOTATION),
                      .blue_green = sl_json_at(rollout->json, "spec", "strategy", "blueGreen")};
    rollout_spec_parse(pass->arena, rollout->json, &v.spec, NULL);
    v.split = rollout_split_read(pass->arena, rollout->json);
    v.stale = status_is_stale(&v);

    const char *phase = phase_of(&v, deep);
    v.sets = deep ? sl_owned_if_readable(pass, rollout, &sl_kind_replica_set) : (sl_objects){0};
    json_t *node =
        sl_node_for(pass, parent, rollout->json,
                    (sl_node_text){.phase = phase, detail_of(&v, phase), message_of(&v, phase)});
    sl_json_set_str(node, "strategy", v.blue_green ? "blueGreen" : "canary");
    if (!parent)
        sl_node_conclude(node, SL_STRINGS("Degraded", "RolledBack"));
    sl_node_set_promotion(node, rollout_promotion_due(pass->arena, &v.spec, &v.status, v.stale));
    advise(&v, node);
    if (!deep)
        return node;

    v.runs = sl_owned_if_readable(pass, rollout, &sl_kind_analysis_run);
    v.entries = sl_plugin_entries_parse(pass->arena, v.status.runner.plugins);
    if (v.blue_green) {
        rollout_view_add_blue_green(&v, node);
    } else {
        rollout_view_add_steps(&v, node);
        rollout_view_add_routing(&v, node);
    }
    add_earlier_failure(&v, node);
    rollout_view_add_replica_sets(&v, node);
    return node;
}
