#include "plan/experiment/analyses.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/step/analysis_step.h"
#include "plan/step/experiment_analysis.h"

/* A template that is applied together with the Experiment may reach the cache after it. */
#define TEMPLATE_GRACE_MS (10 * SL_SECOND)
/* A measurement that falls due after the end holds it only once it is this late. Otherwise several
 * metrics could take turns in holding it for ever. */
#define MEASUREMENT_GRACE_MS (5 * SL_SECOND)

static json_t *analyses_of(const experiment_context *ex)
{
    return sl_json_at(ex->spec.field->value, "analyses");
}

static sl_analysis_record record_of(const json_t *entry)
{
    return (sl_analysis_record){sl_or(sl_json_str(entry, "analysisRun"), NULL),
                                sl_analysis_phase_of(entry), sl_json_str(entry, "message")};
}

static sl_analysis_record record_named(const experiment_context *ex, const json_t *analysis)
{
    return record_of(sl_json_find(ex->runs, "name", sl_json_str(analysis, "name")));
}

/* A run's progress changes with every measurement, and is not worth a write here. */
static json_t *entry_for(sl_pass *pass, const char *name, sl_analysis_record record)
{
    json_t *entry = sl_pack(pass, "{s:s, s:s, s:s}", "name", sl_or(name, ""), "analysisRun",
                            sl_or(record.name, ""), "phase", sl_analysis_phase_name(record.phase));
    if (record.phase != SL_ANALYSIS_RUNNING)
        sl_json_set_str(entry, "message", record.message);
    return entry;
}

static void cannot_start(experiment_context *ex, int code, const char *why)
{
    sl_pass *pass = ex->pass;
    const char *message = sl_arena_strdup(pass->arena, why);
    if (code != -EAGAIN && sl_wait_until(pass, sl_created_ms(pass->self->json) + TEMPLATE_GRACE_MS))
        experiment_end(ex, SL_ANALYSIS_ERROR, message);
    if (!experiment_has_ended(ex))
        ex->message = message;
    ex->held = true;
}

void experiment_analyses_check(experiment_context *ex)
{
    sl_pass *pass = ex->pass;
    sl_error why;
    int r = ex->available_ms ? 0 : sl_experiment_analyses_check(pass, ex->spec.field, &why);
    if (r < 0) {
        cannot_start(ex, r, why.text);
        return;
    }
    const char *problem =
        json_array_size(analyses_of(ex))
            ? sl_unwatchable(pass, sl_ref_in_namespace(pass, &sl_kind_analysis_run, NULL))
            : NULL;
    if (problem)
        cannot_start(ex, -EAGAIN, sl_sprintf(pass, "cannot read AnalysisRuns: %s", problem));
}

static json_t *tags_of(const experiment_context *ex)
{
    sl_arena *arena = ex->pass->arena;
    json_t *tags = sl_experiment_tags(arena, ex->available_ms, ex->spec.duration_ms);
    SL_EACH (template, ex->templates)
        sl_experiment_tags_add(arena, tags, template->name, template->set.hash, template->set.name);
    return tags;
}

static bool has_all_replica_sets(const experiment_context *ex)
{
    SL_EACH (template, ex->templates)
        if (!template->set.object && !template_has_ended(template))
            return false;
    return true;
}

static sl_step_result follow(experiment_context *ex, const json_t *analysis,
                             sl_analysis_record *record)
{
    sl_pass *pass = ex->pass;
    const char *name = sl_json_str(analysis, "name");
    json_t *block = NULL;
    if (record->phase == SL_ANALYSIS_RUNNING && !sl_analysis_own_run(pass, record->name)) {
        sl_error why;
        if (!has_all_replica_sets(ex))
            return (sl_step_result){SL_STEP_RUNNING, "its pods do not exist", .starting = true};
        int r = sl_experiment_analysis_block(pass, ex->spec.field->value, analysis, tags_of(ex),
                                             &block, &why);
        if (r < 0) {
            cannot_start(ex, r, sl_sprintf(pass, "analysis %s: %s", name, why.text));
            return (sl_step_result){SL_STEP_RUNNING, ex->message, .starting = true};
        }
    }
    sl_analysis_start start = {sl_field_root(pass->arena, block),
                               sl_sprintf(pass, "%s-%s", pass->self->ref.name, name),
                               .background = !sl_json_bool(analysis, "requiredForCompletion")};
    return sl_analysis_follow(&ex->runner, record, &start);
}

static void note_required(experiment_context *ex, experiment_analyses *out, sl_step_result result,
                          sl_analysis_record record)
{
    const sl_object *run = sl_analysis_own_run(ex->pass, record.name);
    out->has_required = true;
    if (result.verdict == SL_STEP_RUNNING && !out->awaited)
        out->awaited = result.starting
                           ? result.message
                           : sl_sprintf(ex->pass, "waiting for AnalysisRun %s", record.name);
    if (run)
        out->required_ended_ms =
            SL_MAX(out->required_ended_ms, sl_json_time(run->json, "status", "completedAt"));
}

experiment_analyses experiment_analyses_follow(experiment_context *ex)
{
    sl_pass *pass = ex->pass;
    experiment_analyses out = {0};
    json_t *runs = sl_pack(pass, "[]");
    const char *cut_short = NULL;
    SL_JSON_EACH (analysis, analyses_of(ex)) {
        const char *name = sl_json_str(analysis, "name");
        sl_analysis_record record = record_named(ex, analysis);
        sl_step_result result = follow(ex, analysis, &record);
        json_array_append(runs, entry_for(pass, name, record));
        const char *message = sl_sprintf(pass, "analysis %s: %s", name, result.message);
        if (record.phase > SL_ANALYSIS_SUCCESSFUL)
            experiment_end(ex, record.phase, message);
        if (!sl_json_bool(analysis, "requiredForCompletion"))
            continue;
        note_required(ex, &out, result, record);
        cut_short = result.skipped ? message : cut_short;
    }
    if (cut_short)
        experiment_terminate(ex, cut_short);
    ex->runs = runs;
    return out;
}

const char *experiment_analyses_overdue(const experiment_context *ex, int64_t end_ms)
{
    sl_pass *pass = ex->pass;
    int64_t due_by_ms = SL_MAX(end_ms, pass->now_ms - MEASUREMENT_GRACE_MS);
    SL_JSON_EACH (analysis, analyses_of(ex)) {
        sl_analysis_record record = record_named(ex, analysis);
        if (sl_json_bool(analysis, "requiredForCompletion") || record.phase != SL_ANALYSIS_RUNNING)
            continue;
        const sl_object *run = sl_analysis_own_run(pass, record.name);
        sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_analysis_run, record.name);
        const char *why = run ? sl_analysis_overdue(pass, run, due_by_ms)
                              : sl_or(sl_refusal_of(pass, ref), "its run has yet to be created");
        if (why)
            return sl_sprintf(pass, "waiting for analysis %s: %s", sl_json_str(analysis, "name"),
                              why);
    }
    return NULL;
}

/* The entries of an Experiment that has ended follow their runs to their ends. */
static json_t *final_entries(const experiment_context *ex)
{
    sl_pass *pass = ex->pass;
    json_t *runs = sl_pack(pass, "[]");
    SL_JSON_EACH (entry, ex->runs) {
        sl_analysis_record record = record_of(entry);
        const sl_object *run = sl_analysis_own_run(pass, record.name);
        if (run) {
            record.phase = sl_analysis_phase_of(sl_json_at(run->json, "status"));
            record.message = sl_json_str(run->json, "status", "message");
        }
        if (run || record.phase != SL_ANALYSIS_RUNNING)
            json_array_append(runs, entry_for(pass, sl_json_str(entry, "name"), record));
    }
    return runs;
}

void experiment_analyses_take_failure(experiment_context *ex)
{
    sl_pass *pass = ex->pass;
    if (!json_array_size(ex->runs) ||
        sl_unwatchable(pass, sl_ref_in_namespace(pass, &sl_kind_analysis_run, NULL)))
        return;
    const json_t *entries = final_entries(ex);
    SL_JSON_EACH (entry, entries) {
        sl_analysis_record record = record_of(entry);
        if (record.phase > SL_ANALYSIS_SUCCESSFUL)
            experiment_end(ex, record.phase,
                           sl_sprintf(pass, "analysis %s: AnalysisRun %s is %s: %s",
                                      sl_json_str(entry, "name"), sl_or(record.name, ""),
                                      sl_analysis_phase_name(record.phase),
                                      sl_or(record.message, "it has no message")));
    }
}

/* The pods do not wait for the kind: a run that is not stopped now is found later. */
void experiment_analyses_conclude(experiment_context *ex)
{
    sl_pass *pass = ex->pass;
    bool ended = experiment_has_ended(ex);
    if (ended)
        ex->runner.runs_to_create.count = 0;
    if (!sl_is_loaded(pass, sl_ref_in_namespace(pass, &sl_kind_analysis_run, NULL)))
        return;
    if (ended)
        ex->runs = final_entries(ex);
    sl_objects owned = sl_owned_unparsed(pass, pass->self, &sl_kind_analysis_run);
    SL_EACH (run, owned)
        if (ended || !sl_json_find(ex->runs, "analysisRun", run->ref.name))
            sl_analysis_stop(&ex->runner, run->ref.name);
}
