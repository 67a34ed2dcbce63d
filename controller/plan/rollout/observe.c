#include "plan/rollout/observe.h"

#include "api/meta.h"
#include "base/clock.h"
#include "plan/rollout/pods/pods.h"
#include "plan/rollout/replica_sets.h"
#include "plan/rollout/rollback.h"
#include "plan/rollout/strategy/strategy.h"
#include "plan/rollout/traffic/services.h"
#include "plan/rollout/workload.h"

#define MISSING_GRACE_MS (2 * SL_SECOND)
#define LOADING_GRACE_MS (2 * SL_SECOND)

int rollout_observe_spec(sl_pass *pass, rollout_observed *out, sl_error *err)
{
    *out = (rollout_observed){pass, .stored = rollout_status_read(pass->self->json)};
    out->stored.split = rollout_split_read(pass->arena, pass->self->json);
    out->collisions = out->stored.collisions;
    int r = rollout_spec_parse(pass->arena, pass->self->json, &out->spec, err);
    int workload = rollout_workload_observe(out, r < 0 ? NULL : err);
    if (workload == 0)
        workload = rollout_rollback_observe(out, r < 0 ? NULL : err);
    return r < 0 ? r : workload;
}

/* A new template ends an abort that is tied to the old one. */
static bool stays_aborted(const rollout_observed *seen)
{
    const rollout_status *stored = &seen->stored;
    return rollout_status_abort_stands(stored) &&
           (!stored->aborted_ms || sl_equal(stored->current_hash, seen->current->hash));
}

static int observe_by_spec(sl_pass *pass, rollout_observed *out, sl_error *err)
{
    int r = rollout_observe_spec(pass, out, err);
    if (r == 0)
        r = rollout_replica_sets_observe(out, err);
    /* The way back to the stable pods needs neither Services nor analysis templates. */
    if (r < 0 || stays_aborted(out))
        return r;
    r = rollout_services_check(out, err);
    return r < 0 ? r : out->spec.strategy->check(out, err);
}

SL_MEMO_SLOT(missing_since_ms, int64_t, NULL)

/* A chart's objects arrive in any order. One that is missing gets a moment to appear before the
 * Rollout is called Degraded, which would fail the release that it is part of. */
static bool may_still_appear(sl_pass *pass, bool missing)
{
    int64_t *since_ms = missing_since_ms(pass);
    if (!missing)
        *since_ms = 0;
    else if (!*since_ms)
        *since_ms = pass->now_ms;
    return missing && !sl_wait_until(pass, *since_ms + MISSING_GRACE_MS);
}

/* A change that has yet to be judged may end the abort. Reporting it as aborted meanwhile would
 * fail the release that it is part of. */
static bool change_may_end_abort(const rollout_observed *seen)
{
    const rollout_status *stored = &seen->stored;
    const json_t *workload = rollout_workload_of(seen);
    /* Reporting an error marks the generation as observed, so the report stands for the change. */
    bool reported =
        stored->conditions[ROLLOUT_INVALID_SPEC].status && !sl_equal(stored->phase, "Degraded");
    return stored->aborted_ms &&
           (stored->observed_generation != sl_generation(seen->pass->self->json) ||
            (workload && stored->workload_generation != sl_generation(workload)) || reported);
}

/* An abort needs only the stable ReplicaSet, and a number of pods to bring it to. */
static bool observe_for_abort(rollout_observed *out)
{
    if (!rollout_status_abort_stands(&out->stored) || !rollout_replica_sets_observe_stored(out))
        return false;
    /* `replicas` may be absent because it is misspelt, so its default is no guide. */
    if (out->spec.replicas == ROLLOUT_REPLICAS_INVALID ||
        !sl_json_at(out->pass->self->json, "spec", "replicas")) {
        int64_t last =
            sl_annotation_number(out->stable->object->json, SL_DESIRED_REPLICAS_ANNOTATION);
        out->spec.replicas = sl_clamp(last, out->stable->requested, INT32_MAX);
    }
    return true;
}

SL_MEMO_SLOT(abort_seen_ms, int64_t, NULL)

/* An abort gives the other kinds a moment to load, as after a restart, and then goes on without. */
static void limit_loading_for_abort(sl_pass *pass)
{
    int64_t *since_ms = abort_seen_ms(pass);
    if (!sl_json_bool(pass->self->json, "status", "abort")) {
        *since_ms = 0;
        return;
    }
    if (!*since_ms)
        *since_ms = pass->now_ms;
    sl_limit_loading(pass, *since_ms + LOADING_GRACE_MS);
}

rollout_scope rollout_observe(sl_pass *pass, rollout_observed *out)
{
    limit_loading_for_abort(pass);
    sl_error why;
    int r = observe_by_spec(pass, out, &why);
    bool pending = may_still_appear(pass, r == -ENOENT) || r == -EINPROGRESS;
    if (r == 0) {
        rollout_restart_observe(out);
        return ROLLOUT_SCOPE_ALL;
    }

    bool unreadable = pending || r == -EAGAIN;
    out->spec_error = (rollout_spec_error){sl_arena_strdup(pass->arena, why.text), unreadable};
    if (!(unreadable && change_may_end_abort(out)) && observe_for_abort(out))
        return ROLLOUT_SCOPE_ABORT;
    return pending ? ROLLOUT_SCOPE_NOTHING : ROLLOUT_SCOPE_SPEC_ERROR;
}
