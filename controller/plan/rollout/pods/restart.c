#include "api/meta.h"
#include "base/clock.h"
#include "plan/rollout/pods/pods.h"
#include "plan/rollout/resize.h"

/* In the memo: [{name, uid}] while evictions are under way, and {error, retryAt} after
 * one was refused, as by a PodDisruptionBudget. Losing either only costs another look at the pods.
 */
#define EVICTIONS "evictions"
#define REFUSAL "evictionRefusal"
#define RETRY_MS (5 * SL_SECOND)

/* Pods know their age to the second, and Go clients round the status likewise. */
static int64_t whole_seconds(int64_t ms)
{
    return ms / SL_SECOND * SL_SECOND;
}

static bool is_due(const rollout_context *ro)
{
    int64_t at_ms = ro->spec.restart_ms;
    return at_ms && whole_seconds(at_ms) != whole_seconds(ro->was.restarted_ms) &&
           sl_wait_until(ro->pass, at_ms);
}

static bool is_available(const rollout_context *ro, const rollout_pod *pod)
{
    const json_t *ready = sl_condition_that_is(pod->json, "Ready", "True");
    int64_t settle_ms = sl_json_int(pod->set->object->json, "spec", "minReadySeconds") * SL_SECOND;
    return ready && (!settle_ms ||
                     sl_json_time(ready, "lastTransitionTime") + settle_ms <= ro->pass->now_ms);
}

static const sl_reply *evict(sl_pass *pass, const json_t *victim)
{
    const char *name = sl_json_str(victim, "name"), *uid = sl_json_str(victim, "uid");
    json_t *body = sl_pack(pass, "{s:s, s:s, s:{s:s, s:s}, s:{s:{s:s}}}", "apiVersion", "policy/v1",
                           "kind", "Eviction", "metadata", "name", name, "namespace",
                           pass->self->ref.namespace, "deleteOptions", "preconditions", "uid", uid);
    return sl_call_cluster(pass, sl_sprintf(pass, "evict %s", uid),
                           (sl_request){SL_CREATE, sl_ref_in_namespace(pass, &sl_kind_pod, name),
                                        .subresource = "eviction", .body = body});
}

static void follow_evictions(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    bool done = true;
    SL_JSON_EACH (victim, sl_json_at(pass->memo, EVICTIONS)) {
        const sl_reply *reply = evict(pass, victim);
        done &= reply != NULL;
        if (reply && reply->code < 0 && reply->code != -ENOENT && reply->code != -ESTALE)
            json_object_set_new(pass->memo, REFUSAL,
                                json_pack("{s:s, s:I}", "error", reply->error, "retryAt",
                                          (json_int_t)pass->now_ms + RETRY_MS));
    }
    if (done) {
        sl_keep(pass, json_incref(sl_json_at(pass->memo, EVICTIONS)));
        json_object_del(pass->memo, EVICTIONS);
        rollout_pods_forget(ro);
    }
}

static void explain(rollout_context *ro, const char *blocked_reason)
{
    ro->unfinished = blocked_reason
                         ? sl_sprintf(ro->pass, "rollout is restarting: %s", blocked_reason)
                         : "rollout is restarting";
}

bool rollout_restart_observe(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    if (!is_due(ro)) {
        json_object_del(pass->memo, EVICTIONS);
        json_object_del(pass->memo, REFUSAL);
        return true;
    }
    explain(ro, sl_json_str(pass->memo, REFUSAL, "error"));
    if (sl_json_at(pass->memo, EVICTIONS)) {
        follow_evictions(ro);
        return false;
    }

    sl_error why;
    int r = rollout_pods_list(ro, &ro->restart.pods, &why);
    if (r < 0 && r != -EINPROGRESS)
        explain(ro, why.text);
    if (r < 0)
        return r != -EINPROGRESS;

    ro->restart.listed = true;
    SL_EACH (set, ro->sets) {
        int64_t available = 0;
        SL_EACH (pod, ro->restart.pods)
            available += pod->set == set && is_available(ro, pod);
        ro->restart.counts_lag |= available < set->pods.available;
        set->pods.available = SL_MIN(set->pods.available, available);
    }
    return true;
}

static bool is_old(const rollout_context *ro, const rollout_pod *pod)
{
    return sl_created_ms(pod->json) < whole_seconds(ro->spec.restart_ms);
}

/* The stable pods go first. One that is not ready costs no availability. */
static json_t *choose_victims(const rollout_context *ro)
{
    int64_t at_once = SL_MAX(rollout_resize_bounds(ro).unavailable, 1);
    int64_t spare = at_once - SL_MAX(ro->spec.replicas - rollout_resize_serving(ro), 0);

    json_t *victims = sl_pack(ro->pass, "[]");
    for (int stable = 1; stable >= 0; stable--)
        SL_EACH (pod, ro->restart.pods)
            if (is_old(ro, pod) && (pod->set == ro->stable) == stable &&
                (!sl_condition_that_is(pod->json, "Ready", "True") || spare-- > 0))
                json_array_append_new(victims, json_pack("{s:s, s:s}", "name", sl_name(pod->json),
                                                         "uid", sl_uid(pod->json)));
    return victims;
}

void rollout_restart_decide(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    if (!ro->restart.listed)
        return;
    bool any_old = false;
    SL_EACH (pod, ro->restart.pods)
        any_old |= is_old(ro, pod);
    /* After the restart the ReplicaSets' counts are trusted again, so they must have caught up. */
    if (!any_old && !ro->restart.counts_lag) {
        ro->status.restarted_ms = ro->spec.restart_ms;
        ro->unfinished = NULL;
        return;
    }

    if (!rollout_resize_is_settled(ro) ||
        !sl_wait_until(pass, sl_json_int(pass->memo, REFUSAL, "retryAt")))
        return;
    json_t *victims = choose_victims(ro);
    if (json_array_size(victims)) {
        json_object_set(pass->memo, EVICTIONS, victims);
        follow_evictions(ro);
    }
}
