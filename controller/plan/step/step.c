#include "plan/step/step.h"

#include "base/json.h"
#include "plan/step/analysis_step.h"
#include "plan/step/analysis_template.h"
#include "plan/step/plugin_step.h"

sl_step sl_step_parse(sl_field *step)
{
    sl_field *pause = sl_field_at(step, "pause");
    sl_field *analysis = sl_field_at(step, "analysis");
    sl_field *plugin = sl_field_at(step, "plugin");
    if (!!pause->value + !!analysis->value + !!plugin->value > 1)
        sl_field_fail(step, "a step does one thing; split this one");

    if (pause->value) {
        sl_field_only(pause, SL_STRINGS("duration"));
        return (sl_step){SL_STEP_PAUSE,
                         .pause_ms = sl_field_duration(pause, "duration", SL_PAUSE_FOR_EVER)};
    }
    if (analysis->value) {
        sl_analysis_block_check(analysis, false);
        return (sl_step){SL_STEP_ANALYSIS, .analysis = analysis};
    }
    if (plugin->value) {
        sl_field_only(plugin, SL_STRINGS("name", "config"));
        return (sl_step){SL_STEP_PLUGIN, .plugin = sl_field_required(plugin, "name"),
                         .config = sl_field_at(plugin, "config")->value};
    }
    return (sl_step){SL_STEP_OTHER};
}

static sl_step_result run_pause(sl_step_runner *runner, int64_t duration_ms)
{
    if (!runner->state.paused_ms)
        runner->state.paused_ms = runner->pass->now_ms;
    bool over = duration_ms != SL_PAUSE_FOR_EVER &&
                sl_wait_until(runner->pass, runner->state.paused_ms + duration_ms);
    return (sl_step_result){over ? SL_STEP_PASSED : SL_STEP_PAUSED};
}

static sl_step_result run_by_kind(sl_step_runner *runner, size_t index)
{
    const sl_step *step = &runner->steps.items[index];
    switch (step->kind) {
    case SL_STEP_PAUSE:
        return run_pause(runner, step->pause_ms);
    case SL_STEP_ANALYSIS:
        return sl_analysis_step_run(runner, index);
    case SL_STEP_PLUGIN:
        return sl_plugin_step_run(runner, index);
    case SL_STEP_OTHER:
        break;
    }
    return (sl_step_result){SL_STEP_RUNNING};
}

sl_step_result sl_step_run(sl_step_runner *runner, size_t index)
{
    sl_step_result result = run_by_kind(runner, index);
    if (result.verdict == SL_STEP_PASSED)
        sl_step_runner_leave_step(runner);
    return result;
}

void sl_step_runner_leave_step(sl_step_runner *runner)
{
    runner->state.paused_ms = 0;
    sl_analysis_drop(runner, &runner->state.analysis);
}

void sl_step_runner_skip(sl_step_runner *runner, size_t index, const char *reason)
{
    if (index >= runner->steps.count || runner->steps.items[index].kind != SL_STEP_PAUSE)
        runner->state.paused_ms = 0;
    sl_analysis_step_forget_others(runner, index);
    sl_plugin_steps_terminate(runner, index, reason);
}

void sl_step_runner_abort(sl_step_runner *runner, const char *reason)
{
    runner->state.paused_ms = 0;
    sl_analysis_abort(runner, &runner->state.analysis);
    sl_plugin_steps_undo(runner, reason);
}

void sl_step_runner_reset(sl_step_runner *runner, const char *reason)
{
    sl_step_runner_leave_step(runner);
    sl_plugin_steps_terminate(runner, SIZE_MAX, reason);
    sl_plugin_steps_supersede(runner);
}
