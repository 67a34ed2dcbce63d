#include "plan/rollout/status.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"

static const char *const condition_types[ROLLOUT_CONDITION_TYPES] = {
    "Available", "Progressing", "Healthy", "Completed", "Paused", "ReplicaFailure", "InvalidSpec"};

static const char *text_at(const json_t *object, const char *key)
{
    return sl_or(sl_json_str(object, key), NULL);
}

/* Generations are strings in a Rollout's status. */
static int64_t generation_at(const json_t *object, const char *key)
{
    int64_t generation = 0;
    return sl_parse_int(sl_json_str(object, key), &generation) ? generation : 0;
}

static int64_t pause_start(const json_t *status, const char *reason)
{
    return sl_json_time(sl_json_find(sl_json_at(status, "pauseConditions"), "reason", reason),
                        "startTime");
}

static rollout_duration read_duration(const json_t *json)
{
    return (rollout_duration){
        .started_ms = sl_json_time(json, "rolloutStartedAt"),
        .finished_ms = sl_json_time(json, "finishedAt"),
        .outcome = text_at(json, "completionStatus"),
        .waiting_since_ms = sl_json_time(json, "manualPauseStartedAt"),
        .waited_seconds = sl_json_int(json, "totalManualPauseDurationSeconds"),
        .has_waited = sl_json_at(json, "totalManualPauseDurationSeconds"),
    };
}

static rollout_condition read_condition(const json_t *json)
{
    return (rollout_condition){text_at(json, "status"), text_at(json, "reason"),
                               text_at(json, "message"), sl_json_time(json, "lastUpdateTime"),
                               sl_json_time(json, "lastTransitionTime")};
}

rollout_status rollout_status_read(const json_t *rollout)
{
    const json_t *json = sl_json_at(rollout, "status"), *canary = sl_json_at(json, "canary");
    rollout_status status = {
        .observed_generation = generation_at(json, "observedGeneration"),
        .workload_generation = generation_at(json, "workloadObservedGeneration"),
        .collisions = sl_json_int(json, "collisionCount"),
        .current_hash = text_at(json, "currentPodHash"),
        .stable_hash = text_at(json, "stableRS"),
        .steps_hash = text_at(json, "currentStepHash"),
        .selector = text_at(json, "selector"),
        .step = (size_t)SL_MAX(sl_json_int(json, "currentStepIndex"), 0),
        .has_steps = sl_json_at(json, "currentStepIndex"),
        .abort = sl_json_bool(json, "abort"),
        .promote_full = sl_json_bool(json, "promoteFull"),
        .aborted_ms = sl_json_time(json, "abortedAt"),
        .controller_pause = sl_json_bool(json, "controllerPause"),
        .inconclusive_ms = pause_start(json, ROLLOUT_PAUSE_INCONCLUSIVE),
        .runner = {pause_start(json, ROLLOUT_PAUSE_STEP),
                   sl_analysis_record_read(sl_json_at(canary, "currentStepAnalysisRunStatus")),
                   sl_json_at(canary, "stepPluginStatuses")},
        .background =
            sl_analysis_record_read(sl_json_at(canary, "currentBackgroundAnalysisRunStatus")),
        .pods = {sl_json_int(json, "replicas"), sl_json_int(json, "updatedReplicas"),
                 sl_json_int(json, "readyReplicas"), sl_json_int(json, "availableReplicas")},
        .restarted_ms = sl_json_time(json, "restartedAt"),
        .duration = read_duration(sl_json_at(json, "duration")),
        .phase = text_at(json, "phase"),
        .message = text_at(json, "message"),
    };
    for (int type = 0; type < ROLLOUT_CONDITION_TYPES; type++)
        status.conditions[type] = read_condition(
            sl_json_find(sl_json_at(json, "conditions"), "type", condition_types[type]));
    return status;
}

static void set_generation(sl_pass *pass, json_t *object, const char *key, int64_t generation)
{
    sl_json_set_str(object, key, generation ? sl_sprintf(pass, "%" PRId64, generation) : NULL);
}

static void add_pause(json_t *list, const char *reason, int64_t start_ms)
{
    if (start_ms)
        json_array_append_new(list, json_pack("{s:s, s:s}", "reason", reason, "startTime",
                                              sl_time_format(start_ms).text));
}

static void write_release(sl_pass *pass, json_t *json, const rollout_status *status)
{
    sl_json_set_str(json, "currentPodHash", status->current_hash);
    sl_json_set_str(json, "stableRS", status->stable_hash);
    sl_json_set_str(json, "currentStepHash", status->steps_hash);
    sl_json_set(json, "currentStepIndex",
                status->has_steps ? sl_keep(pass, json_integer((json_int_t)status->step)) : NULL);
    sl_json_set_bool(json, "abort", status->abort);
    sl_json_set_time(json, "abortedAt", status->aborted_ms);
    sl_json_set_bool(json, "promoteFull", status->promote_full);
    sl_json_set_bool(json, "controllerPause", status->controller_pause);

    json_t *pauses = sl_pack(pass, "[]");
    add_pause(pauses, ROLLOUT_PAUSE_INCONCLUSIVE, status->inconclusive_ms);
    add_pause(pauses, ROLLOUT_PAUSE_STEP, status->runner.paused_ms);
    sl_json_set(json, "pauseConditions", pauses);

    json_t *canary = sl_json_ensure(json, "canary");
    sl_analysis_record_write(canary, "currentStepAnalysisRunStatus", status->runner.analysis);
    sl_analysis_record_write(canary, "currentBackgroundAnalysisRunStatus", status->background);
    sl_json_set(canary, "stepPluginStatuses", status->runner.plugins);
}

static json_t *duration_json(sl_pass *pass, const rollout_duration *duration)
{
    json_t *json = sl_pack(pass, "{}");
    sl_json_set_time(json, "rolloutStartedAt", duration->started_ms);
    sl_json_set_time(json, "finishedAt", duration->finished_ms);
    sl_json_set_str(json, "completionStatus", duration->outcome);
    sl_json_set_time(json, "manualPauseStartedAt", duration->waiting_since_ms);
    if (duration->has_waited)
        json_object_set_new(json, "totalManualPauseDurationSeconds",
                            json_integer(duration->waited_seconds));
    return json;
}

static json_t *conditions_json(sl_pass *pass, const rollout_condition *conditions)
{
    json_t *list = sl_pack(pass, "[]");
    for (int type = 0; type < ROLLOUT_CONDITION_TYPES; type++) {
        const rollout_condition *condition = &conditions[type];
        if (condition->status)
            json_array_append_new(
                list, json_pack("{s:s, s:s, s:s, s:o, s:s, s:s}", "type", condition_types[type],
                                "status", condition->status, "reason", sl_or(condition->reason, ""),
                                "message", sl_json_text(condition->message), "lastUpdateTime",
                                sl_time_format(condition->updated_ms).text, "lastTransitionTime",
                                sl_time_format(condition->transition_ms).text));
    }
    return list;
}

json_t *rollout_status_json(sl_pass *pass, const rollout_status *status)
{
    const json_t *stored = sl_json_at(pass->self->json, "status");
    json_t *json = sl_keep(pass, stored ? json_deep_copy(stored) : json_object());
    set_generation(pass, json, "observedGeneration", status->observed_generation);
    set_generation(pass, json, "workloadObservedGeneration", status->workload_generation);
    sl_json_set_int(json, "collisionCount", status->collisions);
    write_release(pass, json, status);

    sl_json_set_str(json, "selector", status->selector);
    sl_json_set_int(json, "replicas", status->pods.total);
    sl_json_set_int(json, "HPAReplicas", status->pods.total);
    sl_json_set_int(json, "updatedReplicas", status->pods.updated);
    sl_json_set_int(json, "readyReplicas", status->pods.ready);
    sl_json_set_int(json, "availableReplicas", status->pods.available);
    sl_json_set_time(json, "restartedAt", status->restarted_ms);

    sl_json_set(json, "duration", duration_json(pass, &status->duration));
    sl_json_set(json, "conditions", conditions_json(pass, status->conditions));
    sl_json_set_str(json, "phase", status->phase);
    sl_json_set_str(json, "message", status->message);
    return json;
}

bool rollout_status_is_current(const rollout_status *status, const json_t *rollout,
                               const json_t *workload)
{
    return status->observed_generation == sl_generation(rollout) &&
           !status->conditions[ROLLOUT_INVALID_SPEC].status &&
           (!workload || status->workload_generation == sl_generation(workload));
}

void rollout_condition_set(rollout_condition *condition, const char *status, const char *reason,
                           const char *message, int64_t now_ms)
{
    bool flipped = !sl_equal(condition->status, status);
    bool changed = flipped || !sl_equal(condition->reason, reason);
    *condition =
        (rollout_condition){status, reason, message, changed ? now_ms : condition->updated_ms,
                            flipped ? now_ms : condition->transition_ms};
}
