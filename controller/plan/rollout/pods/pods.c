#include "plan/rollout/pods/pods.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"

#define ROUND "podListRound"
#define MAX_AGE_MS (10 * SL_SECOND)

void rollout_pods_forget(const rollout_context *ro)
{
    sl_json_set_int(ro->pass->memo, ROUND, sl_json_int(ro->pass->memo, ROUND) + 1);
    sl_wake_at(ro->pass, ro->pass->now_ms);
}

/* A call is made once for its id, so the id holds all that makes a list out of date. */
static const char *list_id(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    uint64_t newest = 0;
    SL_EACH (set, ro->sets)
        newest = SL_MAX(newest, set->object ? set->object->version : 0);
    int64_t period = pass->now_ms / MAX_AGE_MS;
    sl_wake_at(pass, (period + 1) * MAX_AGE_MS);
    return sl_sprintf(pass, "pods %" PRId64 " %" PRIu64 " %" PRId64, sl_json_int(pass->memo, ROUND),
                      newest, period);
}

static sl_replica_set *owner_of(const rollout_context *ro, const json_t *pod)
{
    SL_EACH (set, ro->sets)
        if (set->object && sl_equal(set->object->uid, sl_json_str(sl_controller_of(pod), "uid")))
            return set;
    return NULL;
}

int rollout_pods_list(rollout_context *ro, rollout_pods *ret, sl_error *err)
{
    sl_pass *pass = ro->pass;
    const char *selector = sl_arena_own(pass->arena, sl_selector_text(ro->spec.selector));
    sl_request request = {SL_GET, sl_ref_in_namespace(pass, &sl_kind_pod, NULL),
                          .query = sl_pack(pass, "{s:s}", "labelSelector", selector)};
    const sl_reply *reply = sl_call_cluster(pass, list_id(ro), request);
    if (!reply)
        return -EINPROGRESS;
    if (reply->code < 0)
        return sl_error_set(err, reply->code, "cannot list pods: %s", reply->error);

    rollout_pods pods = {0};
    SL_JSON_EACH (json, sl_json_at(reply->body, "items")) {
        rollout_pod pod = {json, owner_of(ro, json)};
        bool ended =
            sl_one_of(sl_json_str(json, "status", "phase"), SL_STRINGS("Failed", "Succeeded"));
        if (pod.set && !ended && !sl_being_deleted(json))
            *SL_PUSH(pass->arena, pods) = pod;
    }
    *ret = pods;
    return 0;
}
