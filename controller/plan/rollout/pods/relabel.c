#include "api/meta.h"
#include "plan/replicaset/template.h"
#include "plan/replicaset/write.h"
#include "plan/rollout/pods/pods.h"
#include "plan/rollout/resize.h"

static void relabel_pod(sl_pass *pass, const json_t *pod, const json_t *replica_set)
{
    const json_t *present = sl_json_at(pod, "metadata");
    json_t *wanted = sl_keep(pass, json_deep_copy(present));
    sl_role_metadata_swap(wanted,
                          sl_role_metadata_in(pass, replica_set, SL_STALE_METADATA_ANNOTATION),
                          sl_role_metadata_in(pass, replica_set, SL_ROLE_METADATA_ANNOTATION),
                          sl_json_at(replica_set, "spec", "template", "metadata"));
    if (sl_json_equal(present, wanted))
        return;

    /* Guarded by the UID alone, since a pod's version moves with its status. So the patch must name
     * each key that goes, and never a whole map. */
    sl_json_ensure(wanted, "labels");
    sl_json_ensure(wanted, "annotations");
    json_t *change = sl_keep(pass, sl_json_diff(present, wanted));
    sl_json_set_str(change, "uid", sl_uid(pod));
    sl_write(pass, (sl_request){SL_MERGE, sl_ref_in_namespace(pass, &sl_kind_pod, sl_name(pod)),
                                .body = sl_pack(pass, "{s:O}", "metadata", change)});
}

/* Pods are patched once the ReplicaSet's own controller has seen the new template, so that it makes
 * no more with the old metadata. */
static bool is_due(const rollout_context *ro, const sl_replica_set *set)
{
    const json_t *json = set->object ? set->object->json : NULL;
    return sl_annotation(json, SL_STALE_METADATA_ANNOTATION) &&
           sl_json_int(json, "status", "observedGeneration") >= sl_generation(json) &&
           sl_replica_set_has_role(ro->pass, json, rollout_goal_metadata(&ro->goal, set));
}

void rollout_relabel_decide(rollout_context *ro)
{
    SL_EACH (set, ro->seen->sets) {
        if (!is_due(ro, set))
            continue;
        sl_error why;
        int r = rollout_pods_list(ro->seen, &ro->relabel.pods, &why);
        if (r == 0)
            ro->relabel.set = set;
        else if (r != -EINPROGRESS)
            ro->unfinished = sl_arena_strdup(ro->pass->arena, why.text);
        return;
    }
}

void rollout_relabel_pods(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    const sl_replica_set *set = ro->relabel.set;
    if (!set)
        return;
    sl_begin_independent_writes(pass);
    SL_EACH (pod, ro->relabel.pods)
        if (pod->set == set)
            relabel_pod(pass, pod->json, set->object->json);

    json_t *draft = sl_replica_set_draft(pass, set);
    json_object_del(sl_json_at(draft, "metadata", "annotations"), SL_STALE_METADATA_ANNOTATION);
    sl_replica_set_write(pass, set, draft, false);
    rollout_pods_changed(pass);
}
