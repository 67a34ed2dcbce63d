#include "plan/rollout/pods/pods.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"

#define MAX_AGE_MS (10 * SL_SECOND)

/* How often this process has changed the pods. */
SL_MEMO_SLOT(changes_of, int64_t, NULL)

void rollout_pods_changed(sl_pass *pass)
{
    ++*changes_of(pass);
    sl_wake_at(pass, pass->now_ms);
}

/* A call is made once for its id, so the id holds all that makes a list out of date. */
static const char *list_id(const rollout_observed *seen)
{
    sl_pass *pass = seen->pass;
    uint64_t newest = 0;
    SL_EACH (set, seen->sets)
        newest = SL_MAX(newest, set->object ? set->object->version : 0);
    int64_t period = pass->now_ms / MAX_AGE_MS;
    sl_wake_at(pass, (period + 1) * MAX_AGE_MS);
    return sl_sprintf(pass, "pods %" PRId64 " %" PRIu64 " %" PRId64, *changes_of(pass), newest,
                      period);
}

static const sl_replica_set *owner_of(const rollout_observed *seen, const json_t *pod)
{
    SL_EACH (set, seen->sets)
        if (set->object && sl_is_controlled_by(pod, set->object->uid))
            return set;
    return NULL;
}

static int list_pods(const rollout_observed *seen, bool terminating, rollout_pods *ret,
                     sl_error *err)
{
    sl_pass *pass = seen->pass;
    const char *selector = sl_arena_own(pass->arena, sl_selector_text(seen->spec.selector));
    sl_request request = {SL_GET, sl_ref_in_namespace(pass, &sl_kind_pod, NULL),
                          .query = sl_pack(pass, "{s:s}", "labelSelector", selector)};
    const sl_reply *reply = sl_call_cluster(pass, list_id(seen), request);
    if (!reply)
        return -EINPROGRESS;
    if (reply->code < 0)
        return sl_error_set(err, reply->code, "cannot list pods: %s", reply->error);

    rollout_pods pods = {0};
    SL_JSON_EACH (json, sl_json_at(reply->body, "items")) {
        rollout_pod pod = {json, owner_of(seen, json)};
        bool ended =
            sl_one_of(sl_json_str(json, "status", "phase"), SL_STRINGS("Failed", "Succeeded"));
        if (pod.set && !ended && sl_being_deleted(json) == terminating)
            *SL_PUSH(pass->arena, pods) = pod;
    }
    *ret = pods;
    return 0;
}

int rollout_pods_list(const rollout_observed *seen, rollout_pods *ret, sl_error *err)
{
    return list_pods(seen, false, ret, err);
}

int rollout_pods_list_terminating(const rollout_observed *seen, rollout_pods *ret, sl_error *err)
{
    return list_pods(seen, true, ret, err);
}
