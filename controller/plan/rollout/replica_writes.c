#include "plan/rollout/replica_writes.h"

#include "api/meta.h"
#include "plan/replicaset/write.h"
#include "plan/rollout/pods/drain.h"
#include "plan/rollout/release.h"
#include "plan/rollout/replica_sets.h"
#include "plan/rollout/resize.h"

/* Such as kubernetes.io/change-cause, by which people tell revisions apart. */
static void inherit_annotations(const json_t *rollout, json_t *annotations)
{
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(rollout, "metadata", "annotations"), key, value)
        if (!sl_skip_prefix(key, "rollout.argoproj.io/") && !sl_skip_prefix(key, "sluice.dev/") &&
            !sl_one_of(key, SL_STRINGS(SL_LAST_APPLIED, "notified.notifications.argoproj.io")))
            json_object_set(annotations, key, value);
}

static void make_current(const rollout_context *ro, json_t *draft)
{
    sl_pass *pass = ro->pass;
    const rollout_observed *seen = ro->seen;
    json_t *annotations = sl_json_ensure(draft, "metadata", "annotations");
    inherit_annotations(pass->self->json, annotations);
    sl_json_set_str(annotations, ROLLOUT_TEMPLATE_DIGEST_ANNOTATION, seen->template_digest.hex);
    sl_replica_set_renumber(pass, draft, seen->current->revision);
    sl_json_set_int(sl_json_ensure(draft, "spec"), "minReadySeconds", seen->spec.min_ready_seconds);
    /* Promotion removes the rule: with it, Argo Rollouts may not recognise the template. */
    if (seen->spec.anti_affinity)
        sl_replica_set_avoid(pass, draft, seen->spec.anti_affinity,
                             rollout_is_promoted(ro) ? NULL : ro->stable->hash);
}

bool rollout_role_is_pending(const rollout_context *ro, const sl_replica_set *set)
{
    return set->object && (!sl_replica_set_has_role(ro->pass, set->object->json,
                                                    rollout_goal_metadata(&ro->goal, set)) ||
                           sl_annotation(set->object->json, SL_STALE_METADATA_ANNOTATION));
}

static void note_if_active(const rollout_context *ro, const sl_replica_set *set, json_t *draft)
{
    json_t *annotations = sl_json_ensure(draft, "metadata", "annotations");
    if (!ro->sizes.items[set->position].next)
        json_object_del(annotations, ROLLOUT_WAS_ACTIVE_ANNOTATION);
    else if (set == ro->stable && ro->seen->spec.directs_traffic)
        sl_json_set_str(annotations, ROLLOUT_WAS_ACTIVE_ANNOTATION, "true");
}

static json_t *draft_for(const rollout_context *ro, const sl_replica_set *set)
{
    sl_pass *pass = ro->pass;
    const rollout_spec *spec = &ro->seen->spec;
    const sl_pod_group *pods = &ro->sizes.items[set->position];
    json_t *draft = set->object
                        ? sl_replica_set_draft(pass, set)
                        : sl_replica_set_new(pass, spec->template, spec->selector, set->hash);
    sl_replica_set_scale(draft, pods->next);
    rollout_drain_annotate(ro, set, draft);
    note_if_active(ro, set, draft);
    if (ro->seen->spec_error.message)
        return draft; /* an abort takes nothing but sizes from a spec that is refused */

    bool is_current = set == ro->seen->current;
    if (is_current)
        make_current(ro, draft);
    if (!set->object || (!rollout_is_frozen(ro) && pods->next && !pods->retired))
        sl_replica_set_annotate_number(pass, draft, SL_DESIRED_REPLICAS_ANNOTATION, spec->replicas);
    sl_replica_set_give_role(pass, set, draft, rollout_goal_metadata(&ro->goal, set),
                             is_current ? sl_json_at(spec->template, "metadata") : NULL);
    return draft;
}

/* Pods that are unavailable may go even when too few are available. That reasoning holds only for
 * the status that was read, so such a write must not succeed against a later one. */
static bool relies_on_status(const rollout_context *ro, const sl_pod_group *pods)
{
    sl_bounds bounds = ro->goal.bounds;
    if (ro->goal.drains)
        return pods->next < pods->requested && !pods->available;
    return pods->next < pods->requested && pods->available < pods->requested &&
           rollout_sizes_serving(ro->sizes) < bounds.replicas - bounds.unavailable;
}

static bool is_in_use(const rollout_context *ro, const sl_replica_set *set)
{
    bool retired = ro->sizes.items[set->position].retired;
    if (!set->object)
        return set == ro->seen->current && !retired;
    return !retired || set == ro->seen->current || set->requested || rollout_drain_deadline(set) ||
           rollout_role_is_pending(ro, set);
}

void rollout_replica_sets_write(const rollout_context *ro)
{
    SL_EACH (set, ro->seen->sets)
        if (is_in_use(ro, set)) {
            sl_begin_independent_writes(ro->pass);
            sl_replica_set_write(ro->pass, set, draft_for(ro, set),
                                 relies_on_status(ro, &ro->sizes.items[set->position]));
        }
}
