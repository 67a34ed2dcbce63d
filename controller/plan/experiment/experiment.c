#include "plan/experiment/experiment.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/experiment/analyses.h"
#include "plan/experiment/observe.h"
#include "plan/experiment/status.h"
#include "plan/experiment/templates.h"
#include "plan/experiment/traffic.h"

static const char *pods_awaited(const experiment_context *ex)
{
    SL_EACH (template, ex->templates)
        if (template->spec && template->phase == TEMPLATE_PROGRESSING)
            return sl_sprintf(ex->pass, "template %s: %s", template->name, template->message);
    return NULL;
}

static const char *traffic_awaited(const experiment_context *ex)
{
    SL_EACH (template, ex->templates)
        if (template->spec && template->weighted && !experiment_traffic_has_come(ex, template))
            return sl_sprintf(ex->pass, "template %s: waiting for its share of the traffic",
                              template->name);
    return NULL;
}

/* Returns whether all templates are over. One that lacks pods at the end runs on until it has them,
 * or fails at its deadline. */
static bool end_running_templates(experiment_context *ex)
{
    bool all = true;
    SL_EACH (template, ex->templates) {
        if (template->phase == TEMPLATE_RUNNING)
            experiment_template_end(ex, template);
        all &= !template->spec || template_has_ended(template);
    }
    return all;
}

/* The Experiment ends when its required analyses have passed, or without any when its duration has.
 * Its pods go at the end of the duration either way. */
static void run(experiment_context *ex)
{
    sl_pass *pass = ex->pass;
    experiment_analyses analyses = experiment_analyses_follow(ex);
    if (experiment_has_ended(ex) || ex->held)
        return;

    int64_t end_ms = ex->available_ms + ex->spec.duration_ms;
    bool timed = ex->spec.duration_ms >= 0, time_is_up = timed && sl_wait_until(pass, end_ms);
    bool proven = analyses.has_required && !analyses.awaited;
    const char *overdue = NULL;
    if (time_is_up || proven)
        overdue = experiment_analyses_overdue(ex, proven ? analyses.required_ended_ms : end_ms);
    if ((time_is_up || proven) && !overdue && end_running_templates(ex) && !analyses.awaited) {
        experiment_end(ex, SL_ANALYSIS_SUCCESSFUL,
                       proven ? "Required AnalysisRuns completed" : NULL);
        return;
    }

    const char *until =
        timed ? sl_sprintf(pass, "runs until %s", sl_time_format(end_ms - end_ms % SL_SECOND).text)
              : "runs until it is terminated";
    ex->message = sl_or(pods_awaited(ex), sl_or(overdue, sl_or(analyses.awaited, until)));
}

/* The clock starts once all pods are available and have their traffic, so that a slow router takes
 * no time from the comparison. */
static void advance(experiment_context *ex)
{
    experiment_analyses_check(ex);
    if (ex->held)
        return;
    experiment_templates_assess(ex);
    if (experiment_has_ended(ex))
        return;
    if (!ex->available_ms) {
        ex->message = sl_or(pods_awaited(ex), traffic_awaited(ex));
        ex->available_ms = ex->message ? 0 : ex->pass->now_ms;
    }
    if (ex->available_ms)
        run(ex);
}

/* A verdict that an analysis has reached counts, though the Experiment is stopped before it has
 * been read. */
static void stop(experiment_context *ex, const char *message)
{
    sl_pass *pass = ex->pass;
    const char *aborted = sl_annotation(pass->self->json, EXPERIMENT_ABORT_ANNOTATION);
    if (!sl_empty(aborted))
        experiment_end(ex, SL_ANALYSIS_FAILED, aborted);
    experiment_analyses_take_failure(ex);
    experiment_terminate(ex, message);
}

static void decide(experiment_context *ex)
{
    if (experiment_has_ended(ex))
        return;
    if (sl_being_deleted(ex->pass->self->json)) {
        stop(ex, "it was deleted before its end");
    } else if (ex->spec.terminate) {
        stop(ex, "it was terminated");
    } else if (ex->invalid) {
        ex->message = ex->invalid;
        ex->held = true;
    } else {
        advance(ex);
    }
}

void sl_experiment_plan(sl_pass *pass)
{
    const json_t *self = pass->self->json;
    if (sl_being_deleted(self) && !sl_finalizer(self, EXPERIMENT_FINALIZER))
        return;
    experiment_context ex;
    const char *unreadable = experiment_observe(pass, &ex);
    if (unreadable) {
        if (sl_experiment_phase(self) == SL_ANALYSIS_RUNNING)
            experiment_status_say(pass, unreadable);
        return;
    }

    decide(&ex);
    experiment_templates_conclude(&ex);
    experiment_analyses_conclude(&ex);

    experiment_guard_deletion(&ex);
    experiment_status_write(&ex);
    experiment_templates_write(&ex);
    sl_step_runner_act(&ex.runner);
    experiment_allow_deletion(&ex);
}

int sl_experiment_validate(sl_arena *arena, json_t *object, sl_error *err)
{
    return experiment_spec_parse(arena, object, &(experiment_spec){0}, err);
}

int sl_experiment_apply_command(sl_pass *pass, const sl_command *command, sl_error *err)
{
    const json_t *self = pass->self->json;
    if (command->verb != SL_COMMAND_ABORT)
        return sl_error_set(err, -EINVAL, "an Experiment can only be aborted");
    if (sl_experiment_phase(self) != SL_ANALYSIS_RUNNING)
        return sl_error_set(err, -EALREADY, "it has ended already, as %s",
                            sl_json_str(self, "status", "phase"));
    const char *message = sl_sprintf(pass, "it was aborted%s%s%s%s", command->user ? " by " : "",
                                     sl_or(command->user, ""), command->reason ? ": " : "",
                                     sl_or(command->reason, ""));
    sl_patch(pass, pass->self,
             sl_pack(pass, "{s:{s:{s:o}}, s:{s:b}}", "metadata", "annotations",
                     EXPERIMENT_ABORT_ANNOTATION, sl_json_text(message), "spec", "terminate",
                     true));
    return 0;
}
