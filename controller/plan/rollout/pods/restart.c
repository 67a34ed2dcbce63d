#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "plan/rollout/pods/pods.h"
#include "plan/rollout/resize.h"

#define RETRY_MS (5 * SL_SECOND)

typedef struct victim {
    const char *name, *uid;
} victim;

/* If a restart of the controller loses this, it only costs another list of the pods. */
typedef struct evictions {
    sl_arena arena;          /* holds `victims` */
    SL_LIST(victim) victims; /* whose evictions are under way */
    char *refusal;           /* of the last eviction that failed, as for a PodDisruptionBudget */
    int64_t retry_ms;
} evictions;

static void evictions_done(void *value)
{
    evictions *self = value;
    sl_arena_done(&self->arena);
    free(self->refusal);
    *self = (evictions){0};
}

SL_MEMO_SLOT(evictions_of, evictions, evictions_done)

/* Pods know their age to the second, and Go clients round the status likewise. */
static int64_t whole_seconds(int64_t ms)
{
    return ms / SL_SECOND * SL_SECOND;
}

/* ---- Observing. */

static bool is_due(const rollout_observed *seen)
{
    int64_t at_ms = seen->spec.restart_ms;
    return at_ms && whole_seconds(at_ms) != whole_seconds(seen->stored.restarted_ms) &&
           sl_wait_until(seen->pass, at_ms);
}

static bool is_available(const rollout_pod *pod, int64_t now_ms)
{
    const json_t *ready = sl_condition_that_is(pod->json, "Ready", "True");
    int64_t settle_ms = sl_json_int(pod->set->object->json, "spec", "minReadySeconds") * SL_SECOND;
    return ready && (!settle_ms || sl_json_time(ready, "lastTransitionTime") + settle_ms <= now_ms);
}

void rollout_restart_observe(rollout_observed *seen)
{
    sl_pass *pass = seen->pass;
    seen->restart.due = is_due(seen);
    if (!seen->restart.due || evictions_of(pass)->victims.count)
        return;

    sl_error why;
    int r = rollout_pods_list(seen, &seen->restart.pods, &why);
    seen->restart.counts_known = r != -EINPROGRESS;
    if (r < 0 && r != -EINPROGRESS)
        seen->restart.error = sl_arena_strdup(pass->arena, why.text);
    if (r < 0)
        return;

    seen->restart.listed = true;
    SL_EACH (set, seen->sets) {
        int64_t available = 0;
        SL_EACH (pod, seen->restart.pods)
            available += pod->set == set && is_available(pod, pass->now_ms);
        seen->restart.counts_lag |= available < set->available;
        set->available = SL_MIN(set->available, available);
    }
}

/* ---- Deciding. */

static bool is_old(const rollout_observed *seen, const rollout_pod *pod)
{
    return sl_created_ms(pod->json) < whole_seconds(seen->spec.restart_ms);
}

/* After the restart the ReplicaSets' counts are trusted again, so they must have caught up. */
static bool is_over(const rollout_observed *seen)
{
    SL_EACH (pod, seen->restart.pods)
        if (is_old(seen, pod))
            return false;
    return seen->restart.listed && !seen->restart.counts_lag;
}

/* The stable pods go first. One that is not ready costs no availability. */
static void choose_victims(const rollout_context *ro, evictions *chosen)
{
    sl_bounds bounds = ro->goal.bounds;
    int64_t missing = SL_MAX(bounds.replicas - rollout_sizes_serving(ro->sizes), 0);
    int64_t spare = SL_MAX(bounds.unavailable, 1) - missing;

    sl_arena *arena = &chosen->arena;
    for (int stable = 1; stable >= 0; stable--)
        SL_EACH (pod, ro->seen->restart.pods)
            if (is_old(ro->seen, pod) && (pod->set == ro->stable) == stable &&
                (!sl_condition_that_is(pod->json, "Ready", "True") || spare-- > 0))
                *SL_PUSH(arena, chosen->victims) =
                    (victim){sl_arena_strdup(arena, sl_name(pod->json)),
                             sl_arena_strdup(arena, sl_uid(pod->json))};
}

void rollout_restart_decide(rollout_context *ro)
{
    const rollout_observed *seen = ro->seen;
    evictions *memo = evictions_of(ro->pass);
    if (!seen->restart.due) {
        evictions_done(memo);
        return;
    }
    if (is_over(seen)) {
        ro->status.restarted_ms = seen->spec.restart_ms;
        return;
    }

    const char *error = sl_or(seen->restart.error, memo->refusal);
    ro->unfinished =
        error ? sl_sprintf(ro->pass, "rollout is restarting: %s", error) : "rollout is restarting";
    if (seen->restart.listed && rollout_sizes_at_rest(ro->sizes) &&
        sl_wait_until(ro->pass, memo->retry_ms))
        choose_victims(ro, memo);
}

/* ---- Acting. */

static const sl_reply *evict(sl_pass *pass, const victim *pod)
{
    sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_pod, sl_arena_strdup(pass->arena, pod->name));
    json_t *body = sl_pack(pass, "{s:s, s:s, s:{s:s, s:s}, s:{s:{s:s}}}", "apiVersion", "policy/v1",
                           "kind", "Eviction", "metadata", "name", ref.name, "namespace",
                           ref.namespace, "deleteOptions", "preconditions", "uid", pod->uid);
    return sl_call_cluster(pass, sl_sprintf(pass, "evict %s", pod->uid),
                           (sl_request){SL_CREATE, ref, .subresource = "eviction", .body = body});
}

void rollout_restart_evict(sl_pass *pass)
{
    evictions *memo = evictions_of(pass);
    size_t answered = 0;
    SL_EACH (pod, memo->victims) {
        const sl_reply *reply = evict(pass, pod);
        answered += reply != NULL;
        if (reply && reply->code < 0 && reply->code != -ENOENT && reply->code != -ESTALE) {
            sl_replace(&memo->refusal, reply->error);
            memo->retry_ms = pass->now_ms + RETRY_MS;
        }
    }
    if (!answered || answered < memo->victims.count)
        return;
    sl_arena_done(&memo->arena);
    memo->victims = (__typeof__(memo->victims)){0};
    rollout_pods_changed(pass);
}
