#include "plan/analysis/analysis.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/analysis/run.h"

/* When this process first planned the run, whose first status may be written later. */
SL_MEMO_SLOT(first_pass_ms, int64_t, NULL)

static const analysis_provider *provider_of(const sl_analysis_metric *metric)
{
    return metric->plugin ? &analysis_plugin_provider : &analysis_job_provider;
}

static bool has_ended(const json_t *status)
{
    return sl_analysis_phase_of(status) != SL_ANALYSIS_RUNNING;
}

/* The first verdict is final: a Rollout may have acted on it. */
static void end_run(analysis_run *run, sl_analysis_phase verdict, const char *message)
{
    run->stopping = true;
    if (has_ended(run->status))
        return;
    sl_json_set_str(run->status, "phase", sl_analysis_phase_name(verdict));
    sl_json_set_str(run->status, "message", message);
    sl_json_set_time(run->status, "completedAt", run->pass->now_ms);

    /* A plain success needs no event: the status says it all. */
    if (message)
        sl_emit_event(run->pass, SL_WARNING,
                      verdict == SL_ANALYSIS_SUCCESSFUL
                          ? "AnalysisRunUnproven"
                          : sl_sprintf(run->pass, "AnalysisRun%s", sl_analysis_phase_name(verdict)),
                      "%s", message);
}

/* Returns whether the metric has nothing more to do. */
static bool advance(analysis_run *run, const sl_analysis_metric *metric)
{
    analysis_series series = analysis_series_in(run, metric, run->status);
    if (has_ended(series.result))
        return true;

    if (run->stopping)
        analysis_series_drop_rate_limited(&series);
    analysis_reading reading = {0};
    analysis_measuring state = provider_of(metric)->measure(&series, &reading);
    if (state == ANALYSIS_MEASURING_READ)
        analysis_series_record(&series, &reading);
    bool idle = state != ANALYSIS_MEASURING_WAIT && !series.open;
    analysis_series_assess(&series, idle);
    return has_ended(series.result) || (run->stopping && idle);
}

static bool advance_all(analysis_run *run)
{
    bool all_done = true;
    SL_EACH (metric, run->spec.metrics)
        all_done &= advance(run, metric);
    return all_done;
}

/* A bad verdict does not wait for the other metrics: they are wound up after it. */
static void end_if_bad(analysis_run *run)
{
    const char *why = NULL;
    sl_analysis_phase worst = analysis_run_worst(run, &why);
    if (worst != SL_ANALYSIS_SUCCESSFUL)
        end_run(run, worst, why);
}

/* Reads the Secrets between measurements too, which keeps their lookups alive. Returns why they
 * cannot be read for the time being, or NULL. */
static const char *check_secrets(analysis_run *run)
{
    json_t *args = NULL;
    sl_error why;
    int r = run->stopping ? 0 : analysis_run_args(run, &args, &why);
    if (analysis_secret_error_lasts(r))
        end_run(run, SL_ANALYSIS_ERROR,
                sl_sprintf(run->pass, "Unable to resolve metric arguments: %s", why.text));
    run->calling |= r == -EINPROGRESS;
    return r < 0 && r != -EINPROGRESS ? sl_arena_strdup(run->pass->arena, why.text) : NULL;
}

static void measure(analysis_run *run)
{
    run->stopping = run->spec.terminate || has_ended(run->status);
    end_if_bad(run);
    const char *blocked_reason = check_secrets(run);

    bool was_stopping = run->stopping;
    bool all_done = advance_all(run);
    end_if_bad(run);
    if (run->stopping && !was_stopping)
        advance_all(run);
    if (all_done)
        end_run(run, SL_ANALYSIS_SUCCESSFUL, analysis_run_caveats(run));

    if (!has_ended(run->status)) {
        sl_json_set_str(run->status, "phase", "Running");
        sl_json_set_str(run->status, "message", sl_or(blocked_reason, analysis_run_progress(run)));
    }
    analysis_run_summarise(run);
}

static void note_start(analysis_run *run)
{
    if (sl_json_time(run->status, "startedAt") || has_ended(run->status))
        return;
    int64_t *first_ms = first_pass_ms(run->pass);
    if (!*first_ms)
        *first_ms = run->pass->now_ms;
    sl_json_set_time(run->status, "startedAt", *first_ms);
}

static bool has_expired(const analysis_run *run)
{
    sl_analysis_phase verdict = sl_analysis_phase_of(run->status);
    int64_t ttl_ms = verdict == SL_ANALYSIS_SUCCESSFUL ? run->spec.ttl_success_ms
                     : verdict == SL_ANALYSIS_FAILED   ? run->spec.ttl_failure_ms
                                                       : run->spec.ttl_other_ms;
    int64_t completed_ms = sl_json_time(run->status, "completedAt");
    return has_ended(run->status) && completed_ms && ttl_ms >= 0 && !run->calling &&
           !run->cleaning_up && sl_wait_until(run->pass, completed_ms + ttl_ms);
}

void sl_analysis_plan(sl_pass *pass)
{
    const sl_object *self = pass->self;
    if (sl_being_deleted(self->json))
        return;

    const json_t *stored = sl_json_at(self->json, "status");
    analysis_run run = {
        pass, .secrets = sl_keep(pass, json_array()),
        .status = sl_keep(pass, json_is_object(stored) ? json_deep_copy(stored) : json_object())};
    note_start(&run);

    sl_error why;
    bool valid = sl_analysis_parse(pass->arena, self->json, &run.spec, &why) == 0;
    if (valid)
        measure(&run);
    else
        end_run(&run, SL_ANALYSIS_ERROR, sl_sprintf(pass, "Analysis spec invalid: %s", why.text));

    /* The write waits a moment for the replies that are on their way, so a round of quick
     * measurements costs one write. Nothing is lost: the next pass finds the same replies. */
    sl_set_status_debounced(pass, run.status, run.calling && !has_ended(run.status));
    if (!pass->writes.count && has_expired(&run)) {
        sl_delete(pass, self);
        return;
    }
    for (size_t i = 0; valid && i < run.spec.metrics.count; i++) {
        analysis_series series = analysis_series_in(&run, &run.spec.metrics.items[i], stored);
        provider_of(series.metric)->tidy(&series);
    }
}

int sl_analysis_validate(sl_arena *arena, json_t *object, sl_error *err)
{
    if (sl_ends_with(sl_json_str(object, "kind"), "Template"))
        return sl_analysis_template_check(arena, object, err);
    return sl_analysis_parse(arena, object, &(sl_analysis){0}, err);
}
