#include "status_tree/rollback_wait.h"

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/release/app_state.h"
#include "plan/rollout/status.h"
#include "status_tree/node.h"

#define SUCCEEDED "succeeded"
#define FAILED "failed"

static bool phase_is(const json_t *node, const char *const *phases)
{
    return sl_one_of(sl_json_str(node, "phase"), phases);
}

static const char *of_set(sl_pass *pass, const sl_object *set, json_t *root)
{
    const json_t *member = sl_status_tree_waves(pass, sl_pack(pass, "{}"), set);
    if (member) {
        const char *why = sl_json_str(member, "message");
        sl_json_set_str(root, "message",
                        sl_sprintf(pass, "Application %s is %s%s%s", sl_json_str(member, "name"),
                                   sl_json_str(member, "phase"), why ? ": " : "", sl_or(why, "")));
        return phase_is(member, SL_STRINGS("Degraded", "Failed")) ||
                       sl_equal(why, APPSET_NO_EARLIER_RELEASE)
                   ? FAILED
                   : NULL;
    }
    int64_t counted = 0, healthy = 0;
    SL_JSON_EACH (step, sl_json_at(set->json, "status", "release", "steps")) {
        counted += sl_json_int(step, "applications");
        healthy += sl_json_int(step, "healthy");
    }
    /* If every Application is left out, none has gone back. */
    return counted && healthy == counted ? SUCCEEDED : NULL;
}

/* Objects that only the spec's release has are Missing. One of the target's would also be drift. */
static const char *of_application(sl_pass *pass, const json_t *app, const json_t *root)
{
    if (!appset_observed_of(pass->arena, app).health_postdates_sync ||
        sl_condition(app, "DriftWarning"))
        return NULL;
    SL_JSON_EACH (resource, sl_json_at(app, "status", "resources"))
        if (!sl_one_of(sl_json_str(resource, "health", "status"),
                       SL_STRINGS("", "Healthy", "Missing")))
            return NULL;
    SL_JSON_EACH (child, sl_json_at(root, "children"))
        if (sl_equal(sl_json_str(child, "kind"), "Rollout") &&
            !phase_is(child, SL_STRINGS("Healthy", "Missing")))
            return NULL;
    return SUCCEEDED;
}

/* The ReplicaSet is read, since the stored status may be older than its pods. */
static const char *of_rollout(sl_pass *pass, const sl_object *rollout)
{
    const char *stable = rollout_status_read(rollout->json).stable_hash;
    sl_objects sets = sl_owned(pass, rollout, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (sl_equal(sl_label(set->json, SL_HASH_LABEL), stable) &&
            sl_json_int(set->json, "status", "availableReplicas") >=
                sl_json_int(set->json, "spec", "replicas"))
            return SUCCEEDED;
    return NULL;
}

/* Without an outcome, the root of a set or a Rollout is about an earlier spec. */
static const char *outcome_of(sl_pass *pass, const sl_object *object, json_t *root)
{
    if (phase_is(root, SL_STRINGS("Degraded", "Failed", "Halted")))
        return sl_json_at(root, "outcome") ? FAILED : NULL;
    if (object->ref.kind == &sl_kind_application)
        return phase_is(root, SL_STRINGS("RolledBack", "OutOfSync", "Missing"))
                   ? of_application(pass, object->json, root)
                   : NULL;
    if (!phase_is(root, SL_STRINGS("RolledBack")) || !sl_json_at(root, "outcome"))
        return NULL;
    return object->ref.kind == &sl_kind_rollout ? of_rollout(pass, object)
                                                : of_set(pass, object, root);
}

void sl_rollback_wait_judge(sl_pass *pass, const sl_object *object, json_t *root)
{
    sl_json_set_str(root, "outcome", outcome_of(pass, object, root));
}
