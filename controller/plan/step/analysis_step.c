#include "plan/step/analysis_step.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/step/analysis_template.h"
#include "plan/step/outputs.h"

static const sl_step_verdict verdicts[] = {
    [SL_ANALYSIS_RUNNING] = SL_STEP_RUNNING,
    [SL_ANALYSIS_SUCCESSFUL] = SL_STEP_PASSED,
    [SL_ANALYSIS_INCONCLUSIVE] = SL_STEP_INCONCLUSIVE,
    [SL_ANALYSIS_ERROR] = SL_STEP_FAILED,
    [SL_ANALYSIS_FAILED] = SL_STEP_FAILED,
};

sl_step_verdict sl_step_verdict_of(sl_analysis_phase phase)
{
    return verdicts[phase];
}

sl_analysis_record sl_analysis_record_read(const json_t *json)
{
    if (sl_empty(sl_json_str(json, "name")))
        return (sl_analysis_record){0};
    return (sl_analysis_record){sl_json_str(json, "name"),
                                sl_analysis_phase_named(sl_json_str(json, "status")),
                                sl_json_str(json, "message")};
}

void sl_analysis_record_write(json_t *holder, const char *key, sl_analysis_record record)
{
    json_auto_t *json = json_object();
    if (record.name) {
        sl_json_set_str(json, "name", record.name);
        sl_json_set_str(json, "status", sl_analysis_phase_name(record.phase));
        sl_json_set_str(json, "message", record.message);
    }
    sl_json_set(holder, key, json);
}

static const sl_object *any_run(sl_pass *pass, const char *name)
{
    return sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_analysis_run, name));
}

/* A run that an earlier object of the same name left behind says nothing about this release. */
const sl_object *sl_analysis_own_run(sl_pass *pass, const char *name)
{
    const sl_object *run = name ? any_run(pass, name) : NULL;
    return run && sl_is_controlled_by(run->json, pass->self->uid) ? run : NULL;
}

static const char *free_name(sl_pass *pass, const char *wanted)
{
    const char *name = wanted;
    for (int attempt = 1; any_run(pass, name); attempt++)
        name = sl_sprintf(pass, "%s.%d", wanted, attempt);
    return name;
}

static json_t *run_metadata(sl_step_runner *runner, const sl_analysis_start *start,
                            const char *name)
{
    sl_pass *pass = runner->pass;
    json_t *extra = sl_json_at(start->block->value, "analysisRunMetadata");
    json_t *labels = sl_pack(pass, "{}"), *annotations = sl_pack(pass, "{}");
    json_object_update(labels, sl_json_at(extra, "labels"));
    json_object_update(labels, runner->run_labels);
    json_object_update(labels, start->labels);
    sl_json_set_str(labels, SL_INSTANCE_ID_LABEL, pass->settings->instance_id);
    json_object_update(annotations, sl_json_at(extra, "annotations"));
    json_object_update(annotations, runner->run_annotations);
    return sl_pack(pass, "{s:s, s:s, s:O, s:O}", "name", name, "namespace",
                   pass->self->ref.namespace, "labels", labels, "annotations", annotations);
}

static sl_step_result create_run(sl_step_runner *runner, sl_analysis_record *record,
                                 const sl_analysis_start *start)
{
    sl_pass *pass = runner->pass;
    sl_analysis_use use = {start->block->value, runner->stable_revision, runner->new_revision,
                           start->background, .outputs = sl_outputs_of(runner)};
    json_t *spec = NULL;
    sl_error why;
    if (sl_analysis_spec_build(pass, &use, &spec, &why) < 0)
        return (sl_step_result){SL_STEP_RUNNING, sl_arena_strdup(pass->arena, why.text),
                                .stuck = true};

    const char *name = record->name;
    if (!name || any_run(pass, name))
        name = free_name(pass, start->name);
    json_t *run =
        sl_pack(pass, "{s:O, s:O}", "metadata", run_metadata(runner, start, name), "spec", spec);
    sl_set_controller(run, pass->self->json);
    *SL_PUSH(pass->arena, runner->runs_to_create) = run;
    *record = (sl_analysis_record){name, SL_ANALYSIS_RUNNING};
    const char *refusal =
        sl_refusal_of(pass, sl_ref_in_namespace(pass, &sl_kind_analysis_run, name));
    return (sl_step_result){SL_STEP_RUNNING,
                            sl_or(refusal, sl_sprintf(pass, "AnalysisRun %s is Running", name))};
}

sl_step_result sl_analysis_follow(sl_step_runner *runner, sl_analysis_record *record,
                                  const sl_analysis_start *start)
{
    sl_pass *pass = runner->pass;
    const sl_object *run = sl_analysis_own_run(pass, record->name);
    if (run) {
        record->phase = sl_analysis_phase_of(sl_json_at(run->json, "status"));
        record->message = sl_json_str(run->json, "status", "message");
    } else if (record->phase == SL_ANALYSIS_RUNNING) {
        sl_step_result result = create_run(runner, record, start);
        result.starting = true;
        return result;
    }

    bool terminated = run && record->phase == SL_ANALYSIS_SUCCESSFUL &&
                      sl_json_bool(run->json, "spec", "terminate");
    const char *message =
        sl_sprintf(pass, "AnalysisRun %s %s %s%s%s", record->name, terminated ? "was" : "is",
                   terminated ? "terminated" : sl_analysis_phase_name(record->phase),
                   record->message ? ": " : "", sl_or(record->message, ""));
    return (sl_step_result){verdicts[record->phase], message, .skipped = terminated};
}

void sl_analysis_stop(sl_step_runner *runner, const char *name)
{
    if (!sl_contains(runner->runs_to_stop, name))
        *SL_PUSH(runner->pass->arena, runner->runs_to_stop) = name;
}

void sl_analysis_drop(sl_step_runner *runner, sl_analysis_record *record)
{
    if (record->name)
        sl_analysis_stop(runner, record->name);
    *record = (sl_analysis_record){0};
}

void sl_analysis_abort(sl_step_runner *runner, sl_analysis_record *record)
{
    if (verdicts[record->phase] != SL_STEP_FAILED)
        sl_analysis_drop(runner, record);
}

static const char *step_run_name(const sl_step_runner *runner, size_t index)
{
    return sl_sprintf(runner->pass, "%s-%zu", runner->run_prefix, index);
}

void sl_analysis_step_forget_others(sl_step_runner *runner, size_t index)
{
    const char *name = runner->state.analysis.name;
    if (!name)
        return;
    const sl_object *run = sl_analysis_own_run(runner->pass, name);
    const char *suffix = sl_skip_prefix(name, step_run_name(runner, index));
    bool belongs = run ? sl_equal(sl_label(run->json, SL_ANALYSIS_STEP_LABEL),
                                  sl_sprintf(runner->pass, "%zu", index))
                       : suffix && (*suffix == '\0' || *suffix == '.');
    if (!belongs)
        sl_analysis_drop(runner, &runner->state.analysis);
}

static sl_step_result run_step(sl_step_runner *runner, size_t index)
{
    sl_pass *pass = runner->pass;
    sl_analysis_step_forget_others(runner, index);
    sl_analysis_start start = {runner->steps.items[index].analysis, step_run_name(runner, index),
                               sl_pack(pass, "{s:s, s:s}", SL_ANALYSIS_TYPE_LABEL, "Step",
                                       SL_ANALYSIS_STEP_LABEL, sl_sprintf(pass, "%zu", index))};
    return sl_analysis_follow(runner, &runner->state.analysis, &start);
}

static void parse_step(sl_field *analysis, sl_step *step)
{
    sl_analysis_block_check(analysis, false);
    step->analysis = analysis;
}

const sl_step_type sl_analysis_step = {"analysis", parse_step, run_step, .untimed = true};

void sl_analysis_terminate(sl_pass *pass, const sl_object *run)
{
    if (sl_json_bool(run->json, "spec", "terminate") ||
        sl_analysis_phase_of(sl_json_at(run->json, "status")) != SL_ANALYSIS_RUNNING)
        return;
    /* Guarded by the UID alone: the run's version moves with every measurement. */
    json_t *patch =
        sl_pack(pass, "{s:{s:s}, s:{s:b}}", "metadata", "uid", run->uid, "spec", "terminate", true);
    sl_begin_independent_writes(pass);
    sl_write(pass, (sl_request){SL_MERGE, run->ref, .body = patch});
}

void sl_step_runner_act(const sl_step_runner *runner)
{
    sl_pass *pass = runner->pass;
    SL_EACH (name, runner->runs_to_stop) {
        const sl_object *run = sl_analysis_own_run(pass, *name);
        if (run)
            sl_analysis_terminate(pass, run);
    }
    SL_EACH (run, runner->runs_to_create) {
        sl_begin_independent_writes(pass);
        sl_create(pass, pass->self->ref.cluster, &sl_kind_analysis_run, *run);
    }
}
