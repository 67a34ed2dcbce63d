/* Which pods of a ReplicaSet stay when it shrinks, and which go. */
#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "plan/rollout/pods/pods.h"

#define COST_ANNOTATION "controller.kubernetes.io/pod-deletion-cost"
#define LOWEST_COST "-2147483647"

static bool is_ready(const json_t *pod)
{
    return sl_condition_that_is(pod, "Ready", "True");
}

static int64_t cost_of(const json_t *pod)
{
    int64_t cost = 0;
    return sl_parse_int(sl_annotation(pod, COST_ANNOTATION), &cost) ? cost : 0;
}

/* Much as the ReplicaSet would choose. The cost keeps a choice that has been made. */
static int stayers_first(const void *left, const void *right)
{
    const json_t *a = ((const rollout_pod *)left)->json, *b = ((const rollout_pod *)right)->json;
    if (is_ready(a) != is_ready(b))
        return is_ready(a) ? -1 : 1;
    if (cost_of(a) != cost_of(b))
        return cost_of(a) > cost_of(b) ? -1 : 1;
    if (sl_created_ms(a) != sl_created_ms(b))
        return sl_created_ms(a) < sl_created_ms(b) ? -1 : 1;
    return strcmp(sl_or(sl_name(a), ""), sl_or(sl_name(b), ""));
}

/* Guarded by the UID alone, since a pod's version moves with its status. NULL if there is none. */
static json_t *patch_for(sl_pass *pass, const json_t *pod, bool stays)
{
    const char *label = stays ? "true" : "false";
    bool is_cheapest = sl_equal(sl_annotation(pod, COST_ANNOTATION), LOWEST_COST);
    if (sl_equal(sl_label(pod, SL_SERVING_LABEL), label) && is_cheapest != stays)
        return NULL;
    json_t *metadata =
        sl_pack(pass, "{s:s?, s:{s:s}}", "uid", sl_uid(pod), "labels", SL_SERVING_LABEL, label);
    if (is_cheapest == stays)
        json_object_set_new(metadata, "annotations",
                            json_pack("{s:s?}", COST_ANNOTATION, stays ? NULL : LOWEST_COST));
    return sl_pack(pass, "{s:O}", "metadata", metadata);
}

/* Until the ReplicaSet's controller has seen the label in its template, it may make pods without.
 */
static bool labels_new_pods(const json_t *replica_set)
{
    return sl_label(sl_json_at(replica_set, "spec", "template"), SL_SERVING_LABEL) &&
           sl_json_int(replica_set, "status", "observedGeneration") >= sl_generation(replica_set);
}

SL_MEMO_SLOT(has_patched, bool, NULL)

int rollout_leavers_choose(rollout_context *ro, const sl_replica_set *set, int64_t staying)
{
    sl_pass *pass = ro->pass;
    /* After a refusal the list stands, and the engine's back-off sets the pace. */
    if (*has_patched(pass) && !pass->refusal)
        rollout_pods_changed(pass);
    *has_patched(pass) = false;
    rollout_pods all = {0}, own = {0};
    int r = labels_new_pods(set->object->json) ? rollout_pods_list(ro->seen, &all, NULL) : -EAGAIN;
    if (r < 0)
        return r;
    SL_EACH (pod, all)
        if (pod->set == set)
            *SL_PUSH(pass->arena, own) = *pod;
    if (own.count > 1)
        qsort(own.items, own.count, sizeof *own.items, stayers_first);

    size_t before = ro->pod_patches.count;
    SL_EACH (pod, own) {
        sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_pod, sl_name(pod->json));
        json_t *patch = patch_for(pass, pod->json, pod - own.items < staying);
        if (patch)
            *SL_PUSH(pass->arena, ro->pod_patches) = (sl_request){SL_MERGE, ref, .body = patch};
    }
    return ro->pod_patches.count > before ? -EAGAIN : 0;
}

bool rollout_leavers_linger(const rollout_context *ro, const sl_replica_set *set)
{
    rollout_pods live = {0}, terminating = {0};
    int r = rollout_pods_list(ro->seen, &live, NULL);
    if (r == 0)
        r = rollout_pods_list_terminating(ro->seen, &terminating, NULL);
    if (r < 0)
        return r != -EACCES;
    SL_EACH (pod, live)
        if (pod->set == set && !sl_equal(sl_label(pod->json, SL_SERVING_LABEL), "true"))
            return false;
    SL_EACH (pod, terminating) {
        const char *grace_ends = sl_json_str(pod->json, "metadata", "deletionTimestamp");
        if (pod->set == set && sl_time_parse(grace_ends) > ro->pass->now_ms)
            return true;
    }
    return false;
}

void rollout_leavers_label(const rollout_context *ro)
{
    if (!ro->pod_patches.count)
        return;
    sl_begin_independent_writes(ro->pass);
    SL_EACH (patch, ro->pod_patches)
        sl_write(ro->pass, *patch);
    *has_patched(ro->pass) = true;
    if (!ro->pass->refusal)
        sl_wake_at(ro->pass, ro->pass->now_ms);
}
