#include "plan/application/health/grace.h"

#include "base/alloc.h"
#include "base/text.h"

typedef struct noted_fault {
    int64_t since_ms;
    bool counts; /* its time is over, or it had none */
    sl_digest spec;
    bool seen; /* since app_grace_retain() */
} noted_fault;

/* By key. It holds what the status may not hold yet, and the spec's digest. */
SL_MEMO_SLOT(faults_of, sl_map, sl_memo_map_done)

static noted_fault first_note(app_context *app, const app_resource *resource, app_health health)
{
    const json_t *stored = sl_json_at(app_stored_entry(app, resource->key), "health");
    int64_t since_ms = sl_json_time(stored, "lastTransitionTime");
    bool was_degraded = sl_equal(sl_json_str(stored, "status"), "Degraded");
    if (since_ms > 0)
        return (noted_fault){SL_MIN(since_ms, app->pass->now_ms), was_degraded};
    return (noted_fault){app->pass->now_ms, was_degraded || health.grace_ms == 0};
}

/* A repair cures nothing, and repairs in a row must not keep a fault from counting. */
static void follow_sync(const app_context *app, noted_fault *fault)
{
    const json_t *state = sl_json_at(app->status, "operationState");
    int64_t started_ms = sl_json_time(state, "startedAt");
    int64_t finished_ms = sl_json_time(state, "finishedAt");
    if (sl_json_int(state, "operation", "sync", "autoHealAttemptsCount") > 0 ||
        sl_json_bool(state, "operation", "sync", "dryRun") ||
        SL_MAX(started_ms, finished_ms) > app->pass->now_ms)
        return;
    if (started_ms > fault->since_ms)
        *fault = (noted_fault){started_ms};
    if (!fault->counts && sl_equal(sl_json_str(state, "phase"), "Succeeded"))
        fault->since_ms = SL_MAX(fault->since_ms, finished_ms);
}

app_health app_apply_grace(app_context *app, const app_resource *resource, app_health health)
{
    sl_pass *pass = app->pass;
    if (health.status != APP_DEGRADED || (health.grace_ms == 0 && !health.may_be_stale)) {
        free(sl_map_remove(faults_of(pass), resource->key));
        return health;
    }

    noted_fault *fault = sl_memo_map_get(faults_of(pass), resource->key, sizeof *fault);
    sl_digest spec = sl_json_digest(sl_pack(pass, "[O?, O?]", sl_json_at(resource->live, "spec"),
                                            sl_json_at(resource->live, "metadata", "uid")));
    if (fault->since_ms == 0)
        *fault = first_note(app, resource, health);
    else if (!sl_equal(fault->spec.hex, spec.hex))
        *fault = (noted_fault){pass->now_ms};
    follow_sync(app, fault);
    fault->spec = spec;
    fault->seen = true;
    fault->counts = fault->counts ||
                    sl_wait_until(pass, fault->since_ms + SL_MAX(health.grace_ms, APP_GRACE_MS));
    return (app_health){fault->counts ? APP_DEGRADED : APP_PROGRESSING, health.message,
                        .since_ms = fault->since_ms};
}

void app_grace_retain(app_context *app)
{
    sl_map *faults = faults_of(app->pass);
    SL_MAP_EACH (entry, faults) {
        noted_fault *fault = entry->value;
        if (fault->seen)
            fault->seen = false;
        else
            free(sl_map_remove(faults, entry->key));
    }
}
