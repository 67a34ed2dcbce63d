#include "plan/rollout/experiment_step.h"

#include <stdlib.h>

#include "api/meta.h"
#include "domain/experiment.h"
#include "plan/rollout/experiment_spec.h"
#include "plan/rollout/history.h"
#include "plan/step/analysis_step.h"
#include "plan/step/experiment_analysis.h"

static sl_ref experiment_ref(const sl_pass *pass, const char *name)
{
    return sl_ref_in_namespace(pass, &sl_kind_experiment, name);
}

/* One that is being deleted counts as gone: whatever its phase, the step has to run again. */
static const sl_object *own_experiment(sl_pass *pass, const char *name)
{
    const sl_object *found = name ? sl_get(pass, experiment_ref(pass, name)) : NULL;
    return found && !sl_being_deleted(found->json) &&
                   sl_is_controlled_by(found->json, pass->self->uid)
               ? found
               : NULL;
}

int rollout_experiment_check(const rollout_observed *seen, const sl_step *step, sl_error *err)
{
    const char *problem = sl_unwatchable(seen->pass, experiment_ref(seen->pass, NULL));
    if (problem)
        return sl_error_set(err, -EAGAIN,
                            "%s: cannot read Experiments: %s. `sluice install` has their CRD, and "
                            "the rights to them",
                            sl_field_path(step->experiment), problem);
    return sl_experiment_analyses_check(seen->pass, step->experiment, err);
}

/* ---- The step. */

static const char *free_name(const sl_step_runner *runner, size_t index)
{
    sl_pass *pass = runner->pass;
    const char *wanted = sl_sprintf(pass, "%s-%zu", runner->run_prefix, index), *name = wanted;
    for (int attempt = 1; sl_get(pass, experiment_ref(pass, name)); attempt++)
        name = sl_sprintf(pass, "%s-%d", wanted, attempt);
    return name;
}

static sl_step_result start(sl_step_runner *runner, size_t index)
{
    sl_pass *pass = runner->pass;
    const char *name = runner->state.experiment;
    if (!name || sl_get(pass, experiment_ref(pass, name)))
        name = free_name(runner, index);
    runner->state.experiment = name;

    json_t *experiment = NULL;
    sl_error why;
    if (rollout_experiment_build(runner->context, &runner->steps.items[index], name, &experiment,
                                 &why) < 0)
        return (sl_step_result){SL_STEP_RUNNING, sl_arena_strdup(pass->arena, why.text),
                                .stuck = true};
    const char *refusal = sl_refusal_of(pass, experiment_ref(pass, name));
    return (sl_step_result){SL_STEP_RUNNING,
                            sl_or(refusal, sl_sprintf(pass, "Experiment %s is Pending", name)),
                            .stuck = refusal != NULL};
}

/* To terminate an Experiment that has no end of its own is the way to end it, and the release goes
 * on. Any other was cut short, so a person decides. */
static sl_step_result judge_terminated(sl_pass *pass, const sl_object *experiment)
{
    if (sl_experiment_is_open_ended(experiment->json) &&
        sl_json_at(experiment->json, "status", "availableAt"))
        return (sl_step_result){SL_STEP_PASSED, .skipped = true};
    return (sl_step_result){
        SL_STEP_INCONCLUSIVE,
        sl_sprintf(pass, "Experiment %s was terminated before its end", experiment->ref.name)};
}

static sl_step_result judge(sl_pass *pass, const sl_object *experiment)
{
    if (sl_experiment_was_terminated(experiment->json))
        return judge_terminated(pass, experiment);
    const json_t *status = sl_json_at(experiment->json, "status");
    const char *message = sl_json_str(status, "message");
    return (sl_step_result){
        sl_step_verdict_of(sl_experiment_phase(experiment->json)),
        sl_sprintf(pass, "Experiment %s is %s%s%s", experiment->ref.name,
                   sl_or(sl_json_str(status, "phase"), "Pending"), sl_empty(message) ? "" : ": ",
                   sl_or(message, "")),
        .stuck = sl_condition_that_is(experiment->json, "InvalidSpec", "True") != NULL};
}

static sl_step_result run_step(sl_step_runner *runner, size_t index)
{
    const rollout_context *ro = runner->context;
    const sl_object *experiment = own_experiment(runner->pass, runner->state.experiment);
    if (!experiment)
        return start(runner, index);

    sl_step_result result = judge(runner->pass, experiment);
    const rollout_status *stored = &ro->seen->stored;
    bool promoted = stored->controller_pause && !rollout_status_has_pause(stored);
    return result.verdict == SL_STEP_INCONCLUSIVE && promoted ? start(runner, index) : result;
}

const sl_step_type rollout_experiment_step = {"experiment", rollout_experiment_parse, run_step,
                                              .untimed = true};

/* The step that the recorded Experiment belongs to, or NULL. */
static const sl_step *current_step(const rollout_context *ro)
{
    sl_steps steps = ro->seen->spec.steps;
    if (!ro->runner.state.experiment || ro->status.abort || ro->status.step >= steps.count)
        return NULL;
    const sl_step *step = &steps.items[ro->status.step];
    return step->type == &rollout_experiment_step ? step : NULL;
}

/* ---- Traffic. */

/* The Experiment's status may lag, so its pods and its Service are looked at too. */
static bool is_serving(sl_pass *pass, const sl_object *experiment, const json_t *status)
{
    const char *name = sl_json_str(status, "serviceName");
    if (!sl_equal(sl_json_str(status, "status"), "Running") || sl_empty(name))
        return false;
    const sl_object *service = sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_service, name));
    if (!service || !sl_is_controlled_by(service->json, experiment->uid))
        return false;
    const sl_replica_set *set = sl_replica_set_by_hash(sl_replica_sets_of(pass, experiment),
                                                       sl_json_str(status, "podTemplateHash"));
    return set && set->requested && set->available >= set->requested;
}

rollout_destinations rollout_experiment_destinations(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    rollout_destinations out = {0};
    const sl_step *step = current_step(ro);
    const sl_object *experiment =
        step && step->weight ? own_experiment(pass, ro->runner.state.experiment) : NULL;
    if (!experiment || sl_experiment_phase(experiment->json) != SL_ANALYSIS_RUNNING ||
        sl_json_bool(experiment->json, "spec", "terminate"))
        return out;

    bool began = sl_json_at(experiment->json, "status", "availableAt");
    SL_JSON_EACH (template, sl_json_at(step->experiment->value, "templates")) {
        const json_t *status =
            sl_experiment_template_status(experiment->json, sl_json_str(template, "name"));
        /* The templates are compared with each other, so their traffic starts together. */
        if (!began && !sl_equal(sl_json_str(status, "status"), "Running"))
            return (rollout_destinations){0};
        int64_t weight = sl_json_int(template, "weight");
        if (weight && is_serving(pass, experiment, status))
            *SL_PUSH(pass->arena, out) = (rollout_destination){
                sl_json_str(status, "serviceName"), sl_json_str(status, "podTemplateHash"), weight};
    }
    return out;
}

/* ---- Writes. */

static void create_current(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    const sl_step *step = current_step(ro);
    const char *name = ro->runner.state.experiment;
    json_t *experiment = NULL;
    if (!step || sl_get(pass, experiment_ref(pass, name)) ||
        rollout_experiment_build(ro, step, name, &experiment, NULL) < 0)
        return;
    sl_begin_independent_writes(pass);
    sl_create(pass, pass->self->ref.cluster, &sl_kind_experiment, experiment);
    sl_emit_event(pass, SL_NORMAL, "ExperimentCreated", "Created Experiment '%s'", name);
}

/* To delete an Experiment would take its pods at once, though they wait out a delay. */
static bool has_wound_down(const json_t *experiment)
{
    SL_JSON_EACH (template, sl_json_at(experiment, "status", "templateStatuses"))
        if (sl_json_int(template, "replicas") || sl_json_at(template, "serviceName"))
            return false;
    return true;
}

/* No abort waits for the kind: an Experiment that is not terminated now is found later. */
void rollout_experiments_write(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    if (!sl_is_loaded(pass, experiment_ref(pass, NULL)))
        return;
    sl_objects owned = sl_owned(pass, pass->self, &sl_kind_experiment), ended = {0};
    SL_EACH (experiment, owned) {
        if (sl_equal(experiment->ref.name, ro->runner.state.experiment) ||
            sl_being_deleted(experiment->json))
            continue;
        if (sl_experiment_phase(experiment->json) == SL_ANALYSIS_RUNNING)
            sl_analysis_terminate(pass, experiment);
        else
            *SL_PUSH(pass->arena, ended) = *experiment;
    }
    if (ro->seen->spec_error.message)
        return;
    create_current(ro);
    sl_objects surplus = rollout_history_surplus(ro->seen, ended);
    SL_EACH (experiment, surplus)
        if (has_wound_down(experiment->json))
            rollout_history_delete(pass, experiment);
}
