#include "plan/rollout/status.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"
#include "domain/rolled_back.h"
#include "plan/rollout/rollback.h"
#include "plan/rollout/strategy/strategy.h"

/* Under status.canary whatever the strategy, since clean-ups outlast a change of it. */
#define PLUGIN_ENTRIES "stepPluginStatuses"

#define REASON_ALL_RECORDED "AllStepsRecorded"
#define REASON_SOME_RECORDED "LaterStepsRecorded"

static const char *const condition_types[ROLLOUT_CONDITION_TYPES] = {
    "Available",      "Progressing", "Healthy",     "Completed",     "Paused",
    "ReplicaFailure", "InvalidSpec", "StepsPassed", "PluginRefused", SL_ROLLOUT_ROLLED_BACK};

static const struct {
    const char *status, *reason;
} state_conditions[] = {
    [ROLLOUT_STATE_PROGRESSING] = {"True", "ReplicaSetUpdated"},
    [ROLLOUT_STATE_PLUGIN_WAITING] = {"True", "StepPluginWaiting"},
    [ROLLOUT_STATE_PAUSED] = {"Unknown", "RolloutPaused"},
    [ROLLOUT_STATE_TIMED_OUT] = {"False", "ProgressDeadlineExceeded"},
    [ROLLOUT_STATE_ABORTED] = {"False", "RolloutAborted"},
    [ROLLOUT_STATE_COMPLETE] = {"True", "NewReplicaSetAvailable"},
};

/* ---- Reading. Anyone may have written the status, so each number is brought into a safe range. */

static int64_t count_at(const json_t *object, const char *key)
{
    return sl_clamp(sl_json_int(object, key), 0, INT32_MAX);
}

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
        .waited_seconds = count_at(json, "totalManualPauseDurationSeconds"),
        .has_waited = sl_json_at(json, "totalManualPauseDurationSeconds"),
    };
}

static rollout_condition read_condition(const json_t *json)
{
    return (rollout_condition){text_at(json, "status"), text_at(json, "reason"),
                               text_at(json, "message"), sl_json_time(json, "lastUpdateTime"),
                               sl_json_time(json, "lastTransitionTime")};
}

/* Argo has more reasons for a release that is under way. */
static rollout_state state_of(const rollout_condition *progressing)
{
    if (!progressing->status)
        return ROLLOUT_STATE_NEW;
    for (size_t state = ROLLOUT_STATE_PROGRESSING; state < SL_COUNT(state_conditions); state++)
        if (sl_equal(progressing->reason, state_conditions[state].reason))
            return (rollout_state)state;
    return ROLLOUT_STATE_PROGRESSING;
}

rollout_status rollout_status_read(const json_t *rollout)
{
    const json_t *json = sl_json_at(rollout, "status");
    const rollout_strategy *strategy = rollout_strategy_of(rollout);
    rollout_status status = {
        .observed_generation = generation_at(json, "observedGeneration"),
        .workload_generation = generation_at(json, "workloadObservedGeneration"),
        .collisions = SL_MIN(count_at(json, "collisionCount"), INT32_MAX / 2),
        .current_hash = text_at(json, "currentPodHash"),
        .stable_hash = text_at(json, "stableRS"),
        .steps_hash = text_at(json, "currentStepHash"),
        .selector = text_at(json, "selector"),
        .step = (size_t)sl_clamp(sl_json_int(json, "currentStepIndex"), 0, ROLLOUT_MAX_STEPS),
        .has_steps = sl_json_at(json, "currentStepIndex"),
        .abort = sl_json_bool(json, "abort"),
        .promote_full = sl_json_bool(json, "promoteFull"),
        .aborted_ms = sl_json_time(json, "abortedAt"),
        .controller_pause = sl_json_bool(json, "controllerPause"),
        .inconclusive_ms = SL_MAX(pause_start(json, ROLLOUT_PAUSE_INCONCLUSIVE),
                                  pause_start(json, ROLLOUT_PAUSE_EXPERIMENT)),
        .runner = {.paused_ms = pause_start(json, strategy->pause_reason),
                   .plugins = sl_json_at(json, "canary", PLUGIN_ENTRIES)},
        .pods = {count_at(json, "replicas"), count_at(json, "updatedReplicas"),
                 count_at(json, "readyReplicas"), count_at(json, "availableReplicas"),
                 count_at(json, "HPAReplicas")},
        .restarted_ms = sl_json_time(json, "restartedAt"),
        .duration = read_duration(sl_json_at(json, "duration")),
        .phase = text_at(json, "phase"),
        .message = text_at(json, "message"),
    };
    for (int type = 0; type < ROLLOUT_CONDITION_TYPES; type++)
        status.conditions[type] = read_condition(
            sl_json_find(sl_json_at(json, "conditions"), "type", condition_types[type]));
    status.state = state_of(&status.conditions[ROLLOUT_PROGRESSING]);
    status.state_since_ms = status.conditions[ROLLOUT_PROGRESSING].updated_ms;
    const rollout_condition *steps = &status.conditions[ROLLOUT_STEPS_PASSED];
    status.passed = rollout_passed_steps_parse(steps->message, sl_or(status.current_hash, ""),
                                               sl_equal(steps->reason, REASON_ALL_RECORDED));
    status.refusal = status.conditions[ROLLOUT_PLUGIN_REFUSED].message;
    strategy->read_status(json, &status);
    return status;
}

/* ---- Writing. */

void rollout_status_store_state(rollout_status *status, const char *message, int64_t now_ms)
{
    rollout_condition *condition = &status->conditions[ROLLOUT_PROGRESSING];
    rollout_condition_set(condition, state_conditions[status->state].status,
                          state_conditions[status->state].reason, message, now_ms);
    condition->updated_ms = status->state_since_ms;
}

void rollout_status_store_passed(sl_pass *pass, rollout_status *status)
{
    const char *message = rollout_passed_steps_format(pass->arena, &status->passed,
                                                      status->current_hash, status->step);
    rollout_condition_set(&status->conditions[ROLLOUT_STEPS_PASSED],
                          message && status->has_steps ? "True" : NULL,
                          status->passed.complete ? REASON_ALL_RECORDED : REASON_SOME_RECORDED,
                          message, pass->now_ms);
}

void rollout_status_store_refusal(rollout_status *status, int64_t now_ms)
{
    rollout_condition_set(&status->conditions[ROLLOUT_PLUGIN_REFUSED],
                          status->refusal ? "True" : NULL, "ConfigRefused", status->refusal,
                          now_ms);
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

    const rollout_strategy *strategy = rollout_strategy_of(pass->self->json);
    json_t *pauses = sl_pack(pass, "[]");
    add_pause(pauses, rollout_status_inconclusive_reason(status), status->inconclusive_ms);
    add_pause(pauses, strategy->pause_reason, status->runner.paused_ms);
    sl_json_set(json, "pauseConditions", pauses);
    rollout_strategy_write_status(strategy, json, status);
    json_t *canary = sl_json_ensure(json, "canary");
    sl_json_set(canary, PLUGIN_ENTRIES, status->runner.plugins);
    bool ping_pong = sl_json_at(pass->self->json, "spec", "strategy", "canary", "pingPong");
    if (ping_pong && status->split.exists)
        sl_json_set_str(canary, "stablePingPong", status->split.ping_is_stable ? "ping" : "pong");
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
    json_t *json = sl_keep(pass, json_is_object(stored) ? json_deep_copy(stored) : json_object());
    set_generation(pass, json, "observedGeneration", status->observed_generation);
    set_generation(pass, json, "workloadObservedGeneration", status->workload_generation);
    sl_json_set_int(json, "collisionCount", status->collisions);
    write_release(pass, json, status);

    sl_json_set_str(json, "selector", status->selector);
    sl_json_set_int(json, "replicas", status->pods.total);
    sl_json_set_int(json, "HPAReplicas", status->pods.scaled);
    sl_json_set_int(json, "updatedReplicas", status->pods.updated);
    sl_json_set_int(json, "readyReplicas", status->pods.ready);
    sl_json_set_int(json, "availableReplicas", status->pods.available);
    sl_json_set_time(json, "restartedAt", status->restarted_ms);

    sl_json_set(json, "duration", duration_json(pass, &status->duration));
    sl_json_set(json, "conditions", conditions_json(pass, status->conditions));
    rollout_split_write(pass->arena, json, &status->split);
    sl_json_set_str(json, "phase", status->phase);
    sl_json_set_str(json, "message", status->message);
    return json;
}

bool rollout_status_is_current(const rollout_status *status, const json_t *rollout,
                               const json_t *workload)
{
    return status->observed_generation == sl_generation(rollout) &&
           !status->conditions[ROLLOUT_INVALID_SPEC].status &&
           (!workload || status->workload_generation == sl_generation(workload)) &&
           rollout_rollback_is_reported(status, rollout, workload);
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
