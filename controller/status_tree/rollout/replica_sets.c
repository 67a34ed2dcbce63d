/* The nodes of a Rollout's ReplicaSets. */
#include <inttypes.h>

#include "api/argo.h"
#include "api/meta.h"
#include "status_tree/rollout/view.h"

static const char *role_of(const rollout_view *v, const char *hash)
{
    bool stable = sl_equal(hash, v->status.stable_hash);
    bool current = sl_equal(hash, v->status.current_hash);
    if (!v->blue_green)
        return stable ? "stable" : current ? "canary" : "old";
    if (sl_equal(hash, sl_json_str(v->rollout->json, "status", "blueGreen", "activeSelector")))
        return "active";
    return stable ? "stable" : current ? "preview" : "old";
}

/* Available pods are not enough: they must also be the pods that should run. */
static const char *phase_of(const rollout_view *v, const json_t *set, int64_t requested,
                            int64_t available)
{
    const char *hash = sl_label(set, SL_HASH_LABEL);
    bool stable = sl_equal(hash, v->status.stable_hash);
    bool current = sl_equal(hash, v->status.current_hash);
    if (v->status.abort && current && !stable)
        return "Aborted";
    if (!stable && !current && requested && sl_annotation(set, SL_SCALE_DOWN_DEADLINE_ANNOTATION))
        return "Waiting";
    bool wanted = v->status.abort ? stable && requested == v->spec.replicas : stable || current;
    return wanted && requested && available == requested ? "Healthy" : "Progressing";
}

static void add_replica_set(const rollout_view *v, json_t *parent, const json_t *set)
{
    int64_t requested = sl_json_int(set, "spec", "replicas");
    int64_t available = sl_json_int(set, "status", "availableReplicas");
    if (requested == 0 && sl_json_int(set, "status", "replicas") == 0)
        return;
    json_t *node = sl_node_for(
        v->pass, parent, set,
        (sl_node_text){.phase = phase_of(v, set, requested, available),
                       .detail = sl_sprintf(v->pass, "%s, %" PRId64 "/%" PRId64 " pods, %s",
                                            role_of(v, sl_label(set, SL_HASH_LABEL)), available,
                                            requested, sl_or(sl_first_image(set), "no image")),
                       .message = sl_json_str(sl_condition(set, "ReplicaFailure"), "message")});
    sl_node_tell_scale_down(v->pass, node, set);
}

void rollout_view_add_replica_sets(const rollout_view *v, json_t *parent)
{
    SL_EACH (set, v->sets)
        add_replica_set(v, parent, set->json);
}
