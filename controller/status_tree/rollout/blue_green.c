/* The nodes of a blue-green release: its stages, and the pods that its Services select. */
#include "api/argo.h"
#include "api/meta.h"
#include "domain/next_step.h"
#include "domain/rollout_pause.h"
#include "status_tree/rollout/view.h"

static const json_t *stored(const rollout_view *v, const char *key)
{
    return sl_json_at(v->rollout->json, "status", "blueGreen", key);
}

static bool has_switched(const rollout_view *v)
{
    return !v->stale && !v->status.abort && v->status.current_hash &&
           sl_equal(json_string_value(stored(v, "activeSelector")), v->status.current_hash);
}

static bool is_past_pause(const rollout_view *v)
{
    return !v->stale && !v->status.abort &&
           (sl_json_to_bool(stored(v, "scaleUpPreviewCheckPoint")) ||
            rollout_status_promoted(&v->status) || has_switched(v));
}

typedef struct analysis_stage {
    const char *name, *key, *type;
    bool is_behind; /* the release has gone past it */
} analysis_stage;

static void add_analysis(const rollout_view *v, json_t *parent, analysis_stage stage)
{
    if (!sl_json_at(v->blue_green, stage.key))
        return;
    const json_t *record = stored(v, sl_sprintf(v->pass, "%sRunStatus", stage.key));
    const json_t *run = rollout_view_run(v, SL_ANALYSIS_TYPE_LABEL, stage.type);
    /* A run that the status does not name belongs to an earlier attempt, or was cut short. */
    bool named = run && sl_equal(sl_name(run), sl_json_str(record, "name"));
    if (!named && !v->status.abort && !(stage.is_behind && sl_json_bool(run, "spec", "terminate")))
        run = NULL;

    const char *phase = v->stale ? NULL : sl_json_str(record, "status");
    if (sl_equal(phase, "Successful"))
        phase = "Ended";
    sl_status_tree_analysis(
        v->pass, parent, run,
        (sl_node_text){"Stage", stage.name, sl_or(phase, stage.is_behind ? "Skipped" : "Pending")});
}

static const char *who_promotes(const rollout_view *v)
{
    int64_t seconds = sl_json_int(v->blue_green, "autoPromotionSeconds");
    if (json_is_false(sl_json_at(v->blue_green, "autoPromotionEnabled")))
        return "manual";
    return seconds > 0
               ? sl_sprintf(v->pass, "after %s", sl_duration_format(seconds * SL_SECOND).text)
               : "automatic";
}

static void add_promotion(const rollout_view *v, json_t *parent)
{
    sl_node_text text = {"Stage", "promotion", .detail = who_promotes(v)};
    if (has_switched(v)) {
        text.phase = "Done";
    } else if (!v->stale && v->status.abort && stored(v, "postPromotionAnalysisRunStatus")) {
        text.phase = "Undone";
    } else if (is_past_pause(v)) {
        text.phase = "Running";
    } else if (!v->stale && v->status.runner.paused_ms) {
        int64_t end_ms = sl_blue_green_promotes_at_ms(v->rollout->json);
        sl_rollout_words words = sl_rollout_words_of(v->pass->arena, v->rollout->json);
        text.phase = "Paused";
        text.message = end_ms ? sl_sprintf(v->pass, "until %s", sl_time_format(end_ms).text)
                              : sl_with_next_step(v->pass->arena, "waiting for a person",
                                                  (sl_next_step){"go on", words.command});
    }
    sl_node_add(v->pass, parent, text);
}

static void add_service(const rollout_view *v, json_t *parent, const char *role)
{
    sl_pass *pass = v->pass;
    const char *name = sl_json_str(v->blue_green, sl_sprintf(pass, "%sService", role));
    const char *hash = json_string_value(stored(v, sl_sprintf(pass, "%sSelector", role)));
    const json_t *set = rollout_view_set(v, hash);
    if (sl_empty(name))
        return;
    sl_node_text text = {"Service", name, "Pending", role};
    if (set) {
        text.phase = sl_json_int(set, "status", "availableReplicas") ? "Serving" : "Progressing";
        text.detail = sl_sprintf(pass, "%s, revision %s, %s", role,
                                 sl_or(sl_annotation(set, SL_REVISION_ANNOTATION), "1"),
                                 sl_or(sl_first_image(set), "no image"));
    } else if (!sl_empty(hash)) {
        text.phase = "Unknown";
        text.detail = sl_sprintf(pass, "%s, pods %s", role, hash);
    }
    json_t *node = sl_node_add(pass, parent, text);
    sl_json_set_str(node, "namespace", v->rollout->ref.namespace);
    sl_json_set_str(node, "role", role);
    sl_json_set_str(node, "hash", hash);
}

void rollout_view_add_blue_green(const rollout_view *v, json_t *parent)
{
    add_analysis(v, parent,
                 (analysis_stage){"pre-promotion analysis", "prePromotionAnalysis", "PrePromotion",
                                  is_past_pause(v)});
    add_promotion(v, parent);
    add_analysis(v, parent,
                 (analysis_stage){"post-promotion analysis", "postPromotionAnalysis",
                                  "PostPromotion",
                                  !v->stale && rollout_status_promoted(&v->status)});
    add_service(v, parent, "active");
    add_service(v, parent, "preview");
}
