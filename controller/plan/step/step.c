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

static sl_step_result run_pause(sl_track *track, int64_t duration_ms)
{
    if (!track->state.paused_ms)
        track->state.paused_ms = track->pass->now_ms;
    bool over = duration_ms != SL_PAUSE_FOR_EVER &&
                sl_reached(track->pass, track->state.paused_ms + duration_ms);
    return (sl_step_result){over ? SL_STEP_PASSED : SL_STEP_PAUSED};
}

static sl_step_result run_by_kind(sl_track *track, size_t index)
{
    const sl_step *step = &track->steps.items[index];
    switch (step->kind) {
    case SL_STEP_PAUSE:
        return run_pause(track, step->pause_ms);
    case SL_STEP_ANALYSIS:
        return sl_analysis_step_run(track, index);
    case SL_STEP_PLUGIN:
        return sl_plugin_step_run(track, index);
    case SL_STEP_OTHER:
        break;
    }
    return (sl_step_result){SL_STEP_RUNNING};
}

sl_step_result sl_step_run(sl_track *track, size_t index)
{
    sl_step_result result = run_by_kind(track, index);
    if (result.verdict == SL_STEP_PASSED)
        sl_track_leave_step(track);
    return result;
}

void sl_track_leave_step(sl_track *track)
{
    track->state.paused_ms = 0;
    sl_analysis_drop(track, &track->state.analysis);
}

void sl_track_skip(sl_track *track, size_t index, const char *reason)
{
    if (index >= track->steps.count || track->steps.items[index].kind != SL_STEP_PAUSE)
        track->state.paused_ms = 0;
    sl_analysis_step_forget_others(track, index);
    sl_plugin_steps_terminate(track, index, reason);
}

void sl_track_abort(sl_track *track, const char *reason)
{
    track->state.paused_ms = 0;
    sl_analysis_abort(track, &track->state.analysis);
    sl_plugin_steps_undo(track, reason);
}

void sl_track_reset(sl_track *track, const char *reason)
{
    sl_track_leave_step(track);
    sl_plugin_steps_terminate(track, SIZE_MAX, reason);
    sl_plugin_steps_supersede(track);
}
