#include "plan/step/analysis_step.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/step/analysis_template.h"

#define STEP_INDEX_LABEL "step-index"

static sl_step_verdict verdict_of(const char *phase)
{
    if (sl_equal(phase, "Successful"))
        return SL_STEP_PASSED;
    if (sl_equal(phase, "Inconclusive"))
        return SL_STEP_INCONCLUSIVE;
    return sl_one_of(phase, SL_STRINGS("Failed", "Error")) ? SL_STEP_FAILED : SL_STEP_RUNNING;
}

bool sl_analysis_finished(const char *phase)
{
    return verdict_of(phase) != SL_STEP_RUNNING;
}

static const sl_object *any_run(sl_pass *pass, const char *name)
{
    return sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_analysis_run, name));
}

/* A run that an earlier object of the same name left behind says nothing about this release. */
static const sl_object *own_run(sl_pass *pass, const char *name)
{
    const sl_object *run = name ? any_run(pass, name) : NULL;
    return run && sl_equal(sl_json_str(sl_controller_of(run->json), "uid"), pass->self->uid) ? run
                                                                                             : NULL;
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

static json_t *record_of(sl_pass *pass, const char *name, const char *phase, const char *message)
{
    json_t *record = sl_pack(pass, "{s:s, s:s}", "name", name, "status", phase);
    sl_json_set_str(record, "message", message);
    return record;
}

static sl_step_result create_run(sl_step_runner *runner, json_t **record,
                                 const sl_analysis_start *start)
{
    sl_pass *pass = runner->pass;
    sl_analysis_use use = {start->block->value, runner->stable_revision, runner->new_revision,
                           start->background};
    json_t *spec = NULL;
    sl_error why;
    if (sl_analysis_spec_build(pass, &use, &spec, &why) < 0)
        return (sl_step_result){SL_STEP_RUNNING, sl_arena_strdup(pass->arena, why.text)};

    const char *name = sl_json_str(*record, "name");
    if (!name || any_run(pass, name))
        name = free_name(pass, start->name);
    json_t *run =
        sl_pack(pass, "{s:O, s:O}", "metadata", run_metadata(runner, start, name), "spec", spec);
    sl_set_controller(run, pass->self->json);
    *SL_PUSH(pass->arena, runner->runs_to_create) = run;
    *record = record_of(pass, name, "Running", NULL);
    return (sl_step_result){SL_STEP_RUNNING, sl_sprintf(pass, "AnalysisRun %s is Running", name)};
}

sl_step_result sl_analysis_follow(sl_step_runner *runner, json_t **record,
                                  const sl_analysis_start *start)
{
    sl_pass *pass = runner->pass;
    const char *name = sl_json_str(*record, "name");
    const sl_object *run = own_run(pass, name);
    if (run) {
        /* Pending is shown as Running, which spares the owner a write. */
        const char *phase = sl_json_str(run->json, "status", "phase");
        *record = record_of(pass, name, sl_analysis_finished(phase) ? phase : "Running",
                            sl_json_str(run->json, "status", "message"));
    } else if (!sl_analysis_finished(sl_json_str(*record, "status"))) {
        sl_step_result result = create_run(runner, record, start);
        result.starting = true;
        return result;
    }

    const char *phase = sl_json_str(*record, "status"), *words = sl_json_str(*record, "message");
    return (sl_step_result){verdict_of(phase),
                            sl_sprintf(pass, "AnalysisRun %s is %s%s%s", name, phase,
                                       words ? ": " : "", sl_or(words, ""))};
}

void sl_analysis_stop(sl_step_runner *runner, const char *name)
{
    SL_EACH (listed, runner->runs_to_stop)
        if (sl_equal(*listed, name))
            return;
    *SL_PUSH(runner->pass->arena, runner->runs_to_stop) = name;
}

void sl_analysis_drop(sl_step_runner *runner, json_t **record)
{
    if (*record)
        sl_analysis_stop(runner, sl_json_str(*record, "name"));
    *record = NULL;
}

void sl_analysis_abort(sl_step_runner *runner, json_t **record)
{
    if (verdict_of(sl_json_str(*record, "status")) != SL_STEP_FAILED)
        sl_analysis_drop(runner, record);
}

static const char *step_run_name(const sl_step_runner *runner, size_t index)
{
    return sl_sprintf(runner->pass, "%s-%zu", runner->run_prefix, index);
}

void sl_analysis_step_forget_others(sl_step_runner *runner, size_t index)
{
    const char *name = sl_json_str(runner->state.analysis, "name");
    if (!name)
        return;
    const sl_object *run = own_run(runner->pass, name);
    const char *suffix = sl_skip_prefix(name, step_run_name(runner, index));
    bool belongs = run ? sl_equal(sl_label(run->json, STEP_INDEX_LABEL),
                                  sl_sprintf(runner->pass, "%zu", index))
                       : suffix && (*suffix == '\0' || *suffix == '.');
    if (!belongs)
        sl_analysis_drop(runner, &runner->state.analysis);
}

sl_step_result sl_analysis_step_run(sl_step_runner *runner, size_t index)
{
    sl_pass *pass = runner->pass;
    sl_analysis_step_forget_others(runner, index);
    sl_analysis_start start = {runner->steps.items[index].analysis, step_run_name(runner, index),
                               sl_pack(pass, "{s:s, s:s}", "rollout-type", "Step", STEP_INDEX_LABEL,
                                       sl_sprintf(pass, "%zu", index))};
    return sl_analysis_follow(runner, &runner->state.analysis, &start);
}

static void terminate(sl_pass *pass, const sl_object *run)
{
    if (sl_json_bool(run->json, "spec", "terminate") ||
        sl_analysis_finished(sl_json_str(run->json, "status", "phase")))
        return;
    /* Guarded by the UID alone: the run's version moves with every measurement. */
    json_t *patch =
        sl_pack(pass, "{s:{s:s}, s:{s:b}}", "metadata", "uid", run->uid, "spec", "terminate", true);
    sl_write(pass, (sl_request){SL_MERGE, run->ref, .body = patch});
}

void sl_step_runner_act(sl_step_runner *runner)
{
    sl_pass *pass = runner->pass;
    SL_EACH (name, runner->runs_to_stop) {
        const sl_object *run = own_run(pass, *name);
        if (run)
            terminate(pass, run);
    }
    SL_EACH (run, runner->runs_to_create)
        sl_create(pass, pass->self->ref.cluster, &sl_kind_analysis_run, *run);
}
