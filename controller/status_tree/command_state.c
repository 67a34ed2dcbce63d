#include "status_tree/command_state.h"

#include "api/meta.h"
#include "domain/experiment.h"
#include "domain/rolled_back.h"
#include "domain/rollout_pause.h"
#include "plan/appset/appset.h"
#include "plan/appset/release/release.h"
#include "plan/appset/spec.h"
#include "plan/rollout/promotion.h"
#include "plan/rollout/rollback.h"

/* Whatever else holds a release at a step needs a person: an endless pause, or an analysis that is
 * Inconclusive. */
static bool is_timed_pause(sl_steps steps, size_t index)
{
    return index < steps.count && steps.items[index].type == &sl_pause_step &&
           steps.items[index].pause_ms != SL_PAUSE_FOR_EVER;
}

/* Takes the list over. */
static sl_digest digest_of(const json_t *object, json_t *parts)
{
    json_auto_t *all = json_pack("[s?, s?, o]", sl_uid(object),
                                 sl_annotation(object, SL_ROLLED_BACK_ANNOTATION), parts);
    return sl_json_digest(all);
}

/* ---- Rollouts. */

static const char *pending_for_rollout(const rollout_spec *spec, const rollout_status *status,
                                       bool lags)
{
    if (rollout_status_release_is_aborted(status) && !status->aborted_ms)
        return "an abort";
    if (status->promote_full)
        return lags || rollout_status_has_pause(status) || status->aborted_ms ? "a full promotion"
                                                                              : NULL;
    if (rollout_status_retry_is_pending(status))
        return "a retry";
    if (status->controller_pause && !rollout_status_has_pause(status))
        return "a promotion";
    if (!lags)
        return NULL;
    if (spec->paused && !sl_equal(status->phase, "Paused"))
        return "a pause";
    return spec->restart_ms > status->restarted_ms ? "a restart" : "a change";
}

static sl_command_state of_rollout(sl_arena *arena, json_t *rollout)
{
    rollout_spec spec;
    rollout_spec_parse(arena, rollout, &spec, NULL);
    rollout_status status = rollout_status_read(rollout);
    bool lags = status.observed_generation < sl_generation(rollout);
    sl_promotion due = rollout_promotion_due(arena, &spec, &status, lags);
    bool held = rollout_status_has_pause(&status) && !is_timed_pause(spec.steps, status.step) &&
                !sl_blue_green_promotes_at_ms(rollout);
    bool going_back = sl_json_at(sl_rolled_back_read(arena, rollout), "hash");
    return (sl_command_state){
        .pending = rollout_rollback_is_reported(&status, rollout, NULL)
                       ? pending_for_rollout(&spec, &status, lags)
                   : going_back ? "a rollback"
                                : "a retry",
        .promotion = due,
        .waits_for_person = due.resume || (due.step && held),
        .waits_for_retry = status.abort && status.aborted_ms,
        .digest =
            digest_of(rollout, json_pack("[O?, s?, s?, b]", sl_json_at(rollout, "spec", "template"),
                                         status.current_hash, status.stable_hash, status.abort)),
    };
}

/* ---- ApplicationSets. */

static const char *pending_for_set(const json_t *set, const appset_release *release)
{
    const appset_requests *asked = &release->requests;
    if (asked->rollback_to)
        return "a rollback";
    if (asked->abort)
        return "an abort";
    if (release->phase == APPSET_PHASE_ROLLING_BACK && asked->end_rollback)
        return "the end of the rollback";
    if (asked->retry)
        return "a retry";
    if (release->phase == APPSET_PHASE_PROGRESSING && release->paused_ms)
        return "a pause";
    if (appset_under_way(release) && release->wave < release->waves.count) {
        const appset_wave_record *wave = &release->waves.items[release->wave];
        if (wave->gates_promoted > wave->gates_over)
            return "a promotion";
        if (release->skip_gates && wave->phase == APPSET_WAVE_GATING)
            return "a full promotion";
    }
    return sl_json_int(set, "status", "observedGeneration") < sl_generation(set) ? "a change"
                                                                                 : NULL;
}

static sl_command_state of_set(sl_arena *arena, json_t *set)
{
    appset_release release = appset_release_read(arena, sl_json_at(set, "status"));
    appset_strategy strategy =
        appset_strategy_parse(sl_field_root(arena, sl_json_at(set, "spec", "strategy")));
    sl_promotion due = sl_appset_promotion_due(arena, set);
    bool held = due.step && due.wave <= strategy.waves.count &&
                release.phase == APPSET_PHASE_PAUSED &&
                !is_timed_pause(strategy.waves.items[due.wave - 1].gates, due.step - 1);
    return (sl_command_state){
        .pending = pending_for_set(set, &release),
        .promotion = due,
        .waits_for_person = due.resume || held,
        .waits_for_retry = release.phase == APPSET_PHASE_HALTED,
        .rolling_back = release.phase == APPSET_PHASE_ROLLING_BACK,
        .digest = digest_of(set, json_pack("[s?, I, i, s?, s?, b]", release.current.id,
                                           (json_int_t)release.attempt,
                                           appset_under_way(&release) ? -1 : (int)release.phase,
                                           release.rollback.target.id, release.requests.rollback_to,
                                           release.requests.abort)),
    };
}

/* ---- Applications. */

static sl_command_state of_application(const json_t *app)
{
    const json_t *spec = sl_json_at(app, "spec"), *sync = sl_json_at(app, "status", "sync");
    const json_t *last = sl_json_at(app, "status", "operationState");
    bool asked = sl_json_at(app, "operation");
    bool runs = sl_one_of(sl_json_str(last, "phase"), SL_STRINGS("Running", "Terminating"));
    return (sl_command_state){
        .pending = asked == runs ? NULL
                   : asked       ? "a sync"
                                 : "an abort",
        .digest = digest_of(
            app, json_pack("[O?, O?, O?, O?, b]", spec, sl_json_at(sync, "revision"),
                           sl_json_at(sync, "revisions"), sl_json_at(last, "startedAt"), runs)),
    };
}

/* ---- Experiments. */

static sl_command_state of_experiment(const json_t *experiment)
{
    bool runs = sl_experiment_phase(experiment) == SL_ANALYSIS_RUNNING;
    return (sl_command_state){
        .pending = runs && sl_json_bool(experiment, "spec", "terminate") ? "its end" : NULL,
        .digest = digest_of(experiment, json_boolean(runs)),
    };
}

sl_command_state sl_command_state_of(sl_arena *arena, const sl_object *object)
{
    if (object->ref.kind == &sl_kind_rollout)
        return of_rollout(arena, object->json);
    if (object->ref.kind == &sl_kind_application_set)
        return of_set(arena, object->json);
    if (object->ref.kind == &sl_kind_experiment)
        return of_experiment(object->json);
    return of_application(object->json);
}
