#include "plan/application/stuck_pods.h"

#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/compare.h"
#include "plan/application/health/check.h"
#include "plan/application/health/pods.h"

#define WARNING "StuckPodWarning"
#define TRY_AGAIN_MS (30 * SL_SECOND)
/* The kubelet first sets Ready to False about when it starts the pod. */
#define FIRST_REPORT_MS (5 * SL_SECOND)

typedef struct replacements {
    /* By the StatefulSet's key, the pod whose deletion is not answered yet. The call must be
     * repeated until then, although the pod may be seen to be gone earlier. */
    json_t *pending;
    int64_t refusals; /* in the id of the calls, so that each is followed by another call */
} replacements;

static void replacements_done(void *value)
{
    json_decref(((replacements *)value)->pending);
}

SL_MEMO_SLOT(memo_of, replacements, replacements_done)

static bool was_never_ready(const json_t *pod)
{
    int64_t unready_ms = sl_json_time(sl_condition(pod, "Ready"), "lastTransitionTime");
    return sl_equal(sl_json_str(pod, "status", "phase"), "Pending") ||
           unready_ms <= sl_json_time(pod, "status", "startTime") + FIRST_REPORT_MS;
}

/* Whether Kubernetes would make the pod again from the newest template. */
static bool would_be_updated(const json_t *set, const json_t *pod, bool is_current)
{
    const json_t *strategy = sl_json_at(set, "spec", "updateStrategy");
    const char *dash = strrchr(sl_or(sl_name(pod), ""), '-');
    int64_t ordinal = 0;
    if (!dash || !sl_parse_int(dash + 1, &ordinal) || ordinal > SL_JSON_MAX_INT)
        return false;
    ordinal -= sl_json_int(set, "spec", "ordinals", "start");
    /* Without `rollingUpdate`, it fills the places below the count of old pods with old pods. */
    return sl_json_at(strategy, "rollingUpdate")
               ? ordinal >= sl_json_int(strategy, "rollingUpdate", "partition")
               : ordinal >= sl_json_int(set, "status", "currentReplicas") - is_current;
}

static bool is_stuck(sl_pass *pass, const json_t *set, const json_t *pod, bool newest_in_doubt)
{
    const char *revision = sl_label(pod, "controller-revision-hash");
    const char *newest = sl_json_str(set, "status", "updateRevision");
    bool is_current = sl_equal(revision, sl_json_str(set, "status", "currentRevision"));
    if (!revision || !newest || sl_equal(revision, newest) || (is_current && newest_in_doubt) ||
        sl_condition_that_is(pod, "Ready", "True") || !would_be_updated(set, pod, is_current))
        return false;
    /* Without a probe, a container that keeps crashing is ready for a moment at each start. */
    if (app_container_backoff(pod))
        return true;
    /* A pod of the template that ran before may only be starting, as after a node's drain. */
    return was_never_ready(pod) &&
           (!is_current || sl_wait_until(pass, sl_created_ms(pod) + APP_GRACE_MS));
}

/* Until its own pods are ready, the newest template may be the broken one. */
static bool newest_is_in_doubt(const json_t *set, const json_t *pods)
{
    SL_JSON_EACH (pod, pods)
        if (sl_equal(sl_label(pod, "controller-revision-hash"),
                     sl_json_str(set, "status", "updateRevision")) &&
            !sl_condition_that_is(pod, "Ready", "True"))
            return true;
    return false;
}

static json_t *stuck_pod_of(app_context *app, const app_resource *set)
{
    const json_t *spec = sl_json_at(set->live, "spec");
    if (!sl_skip_prefix(set->key, "apps/StatefulSet:") || !app_resource_is_ours(app, set) ||
        sl_being_deleted(set->live) ||
        sl_equal(sl_json_str(spec, "updateStrategy", "type"), "OnDelete") ||
        sl_equal(sl_json_str(spec, "podManagementPolicy"), "Parallel"))
        return NULL;
    const json_t *pods = app_pods_if_unready(app, set);
    bool in_doubt = newest_is_in_doubt(set->live, pods);
    SL_JSON_EACH (pod, pods)
        if (is_stuck(app->pass, set->live, pod, in_doubt))
            return pod;
    return NULL;
}

/* A template that someone else has edited is no release, so its pods are left alone. */
static bool is_as_synced(app_context *app, const app_resource *set, const app_target *syncing)
{
    app_target synced = {0};
    if (!syncing && app_target_load_synced(app, &synced, NULL) < 0)
        return false;
    const app_manifest *manifest = app_target_find(syncing ? syncing : &synced, set->key);
    const char *error = NULL;
    return manifest && app_compare(app, manifest, &error) == APP_MATCH_SAME;
}

/* The pod was read some seconds ago, so the deletion names its version. Adds the pod to `pending`
 * until the call is answered. Returns the warning. */
static const char *replace(app_context *app, const app_resource *set, json_t *pod, json_t *pending)
{
    sl_pass *pass = app->pass;
    replacements *memo = memo_of(pass);
    app_resource stuck = {.ref = {app->cluster->id, &sl_kind_pod, set->id.namespace, sl_name(pod)},
                          .live = pod};
    const char *id = sl_sprintf(pass, "replace %s %" PRIu64 " %" PRId64, sl_or(sl_uid(pod), ""),
                                sl_version(pod), memo->refusals);
    const sl_reply *reply =
        sl_call_cluster(pass, id, app_resource_deletion(pass, &stuck, "Background"));
    if (!reply) {
        json_object_set(pending, set->key, pod);
        return sl_json_str(sl_condition(pass->self->json, WARNING), "message");
    }
    if (reply->code == 0 && sl_json_at(memo->pending, set->key))
        sl_emit_event(pass, SL_NORMAL, "PodReplaced",
                      "deleted the pod %s, which was not ready and kept %s from its new template",
                      sl_name(pod), set->title);
    if (reply->code == 0 || reply->code == -ENOENT || reply->code == -ESTALE)
        return NULL;
    if (sl_wait_until(pass, reply->started_ms + TRY_AGAIN_MS)) {
        memo->refusals++;
        sl_wake_at(pass, pass->now_ms);
    }
    return sl_sprintf(pass,
                      "%s waits for the pod %s of an earlier template, which cannot be deleted: %s",
                      set->title, sl_name(pod), reply->error);
}

void app_replace_stuck_pods(app_context *app, app_inventory inventory, const app_target *syncing)
{
    replacements *memo = memo_of(app->pass);
    json_t *pending = json_object();
    const char *warning = NULL;
    SL_EACH (item, inventory) {
        const app_resource *set = item->resource;
        json_t *pod = stuck_pod_of(app, set);
        if (pod && (!is_as_synced(app, set, syncing) || app_view_incomplete(app)))
            continue;
        if (!pod && set->live)
            pod = sl_json_at(memo->pending, set->key);
        if (pod)
            warning = sl_or(replace(app, set, pod, pending), warning);
    }
    sl_keep(app->pass, memo->pending);
    memo->pending = pending;
    app_condition(app, WARNING, warning);
}
