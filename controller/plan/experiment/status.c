#include "plan/experiment/status.h"

#include "api/meta.h"
#include "base/text.h"

#define MAX_MESSAGE_BYTES 2000

static const char *const template_phases[] = {
    [TEMPLATE_PROGRESSING] = "Progressing", [TEMPLATE_RUNNING] = "Running",
    [TEMPLATE_SUCCESSFUL] = "Successful",   [TEMPLATE_ERROR] = "Error",
    [TEMPLATE_FAILED] = "Failed",           NULL,
};

static json_t *stored_status(const sl_pass *pass)
{
    return sl_json_at(pass->self->json, "status");
}

void experiment_status_read(experiment_context *ex)
{
    const json_t *self = ex->pass->self->json, *stored = stored_status(ex->pass);
    ex->phase = sl_experiment_phase(self);
    ex->terminated = sl_experiment_was_terminated(self);
    ex->message = experiment_has_ended(ex) ? sl_json_str(stored, "message") : NULL;
    ex->available_ms = sl_json_time(stored, "availableAt");
    ex->runs = sl_json_at(stored, "analysisRuns");
}

void experiment_template_status_read(const experiment_context *ex, experiment_template *template)
{
    template->stored = sl_experiment_template_status(ex->pass->self->json, template->name);
    template->phase = sl_index_or_first(sl_json_str(template->stored, "status"), template_phases);
    template->message = sl_json_str(template->stored, "message");
    template->progress_ms = sl_json_time(template->stored, "lastTransitionTime");
}

static void set_message(sl_pass *pass, json_t *holder, const char *message)
{
    sl_json_set_str(holder, "message",
                    message ? sl_arena_clip(pass->arena, message, MAX_MESSAGE_BYTES) : NULL);
}

static json_t *template_status(sl_pass *pass, const experiment_template *template)
{
    const sl_replica_set *set = &template->set;
    const char *phase = template_phases[template->phase];
    json_t *status = sl_pack(pass, "{s:s, s:I, s:I, s:I, s:I, s:s}", "name", template->name,
                             "replicas", (json_int_t)set->existing, "updatedReplicas",
                             (json_int_t)set->existing, "readyReplicas", (json_int_t)set->ready,
                             "availableReplicas", (json_int_t)set->available, "status", phase);
    set_message(pass, status, template->message);
    sl_json_set_time(status, "lastTransitionTime", template->progress_ms);
    sl_json_set_str(status, "podTemplateHash", set->hash);
    sl_json_set_str(status, "serviceName", template->service ? template->service->ref.name : NULL);
    sl_json_set(status, "collisionCount", sl_json_at(template->stored, "collisionCount"));

    if (!sl_equal(sl_json_str(template->stored, "status"), phase))
        sl_emit_event(pass, template->phase > TEMPLATE_SUCCESSFUL ? SL_WARNING : SL_NORMAL,
                      sl_sprintf(pass, "Template%s", phase), "Template '%s' is %s%s%s",
                      template->name, phase, template->message ? ": " : "",
                      sl_or(template->message, ""));
    return status;
}

static const char *phase_name(const experiment_context *ex)
{
    if (experiment_has_ended(ex))
        return sl_analysis_phase_name(ex->phase);
    SL_EACH (template, ex->templates)
        if (template->phase == TEMPLATE_PROGRESSING)
            return "Pending";
    return ex->available_ms ? "Running" : "Pending";
}

/* The times move only as far as the reason and the status change. */
static void add_condition(sl_pass *pass, json_t *conditions, const char *type, bool holds,
                          const char *reason, const char *message)
{
    const char *status = holds ? "True" : "False";
    const json_t *before = sl_condition_that_is(pass->self->json, type, status);
    sl_time_text now = sl_time_format(pass->now_ms);
    const char *updated = sl_equal(sl_json_str(before, "reason"), reason)
                              ? sl_json_str(before, "lastUpdateTime")
                              : NULL;
    json_t *condition =
        sl_pack(pass, "{s:s, s:s, s:s, s:s, s:s}", "type", type, "status", status, "reason", reason,
                "lastUpdateTime", sl_or(updated, now.text), "lastTransitionTime",
                sl_or(sl_json_str(before, "lastTransitionTime"), now.text));
    set_message(pass, condition, message);
    json_array_append(conditions, condition);
}

static json_t *conditions_for(const experiment_context *ex, const char *phase)
{
    sl_pass *pass = ex->pass;
    json_t *conditions = sl_pack(pass, "[]");
    bool ended = experiment_has_ended(ex), successful = ex->phase == SL_ANALYSIS_SUCCESSFUL;
    const char *reason = ex->terminated               ? SL_EXPERIMENT_TERMINATED
                         : successful                 ? "ExperimentCompleted"
                         : ended                      ? sl_sprintf(pass, "Experiment%s", phase)
                         : sl_equal(phase, "Running") ? "NewReplicaSetAvailable"
                                                      : "ReplicaSetUpdated";
    const char *message = ex->terminated ? "The Experiment was terminated."
                                         : sl_sprintf(pass, "The Experiment is %s.", phase);
    if (ex->invalid && !ended)
        add_condition(pass, conditions, "InvalidSpec", true, "InvalidSpec", ex->invalid);
    else
        add_condition(pass, conditions, "Progressing", !ended, reason, message);
    if (successful)
        add_condition(pass, conditions, SL_EXPERIMENT_COMPLETED, !ex->terminated, reason, message);
    return conditions;
}

static void report_phase(const experiment_context *ex, const char *phase)
{
    sl_pass *pass = ex->pass;
    const json_t *stored = stored_status(pass);
    if (ex->invalid && !experiment_has_ended(ex) &&
        !sl_equal(sl_json_str(sl_condition(pass->self->json, "InvalidSpec"), "message"),
                  ex->invalid))
        sl_emit_event(pass, SL_WARNING, "InvalidSpec", "%s", ex->invalid);
    if (sl_equal(sl_json_str(stored, "phase"), phase))
        return;
    sl_emit_event(pass, ex->phase > SL_ANALYSIS_SUCCESSFUL ? SL_WARNING : SL_NORMAL,
                  ex->terminated ? SL_EXPERIMENT_TERMINATED
                                 : sl_sprintf(pass, "Experiment%s", phase),
                  "Experiment is %s%s%s", ex->terminated ? "over" : phase, ex->message ? ": " : "",
                  sl_or(ex->message, ""));
}

void experiment_status_write(const experiment_context *ex)
{
    sl_pass *pass = ex->pass;
    const char *phase = phase_name(ex);
    json_t *status = sl_pack(pass, "{s:s}", "phase", phase), *templates = sl_pack(pass, "[]");
    SL_EACH (template, ex->templates)
        json_array_append(templates, template_status(pass, template));
    set_message(pass, status, ex->message);
    sl_json_set_time(status, "availableAt", ex->available_ms);
    sl_json_set(status, "templateStatuses", templates);
    sl_json_set(status, "analysisRuns", ex->runs);
    sl_json_set(status, "conditions", conditions_for(ex, phase));
    report_phase(ex, phase);
    sl_set_status(pass, status);
}

void experiment_status_say(sl_pass *pass, const char *message)
{
    json_t *status = sl_pack(pass, "{}");
    json_object_update(status, stored_status(pass));
    set_message(pass, status, message);
    sl_set_status(pass, status);
}
