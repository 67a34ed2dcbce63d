/* The step that waits for a time, or for a person. */
#include "plan/step/step.h"

static void parse(sl_field *pause, sl_step *step)
{
    sl_field_only(pause, SL_STRINGS("duration"));
    step->pause_ms = sl_field_duration(pause, "duration", SL_PAUSE_FOR_EVER);
}

static sl_step_result run(sl_step_runner *runner, size_t index)
{
    sl_pass *pass = runner->pass;
    int64_t duration_ms = runner->steps.items[index].pause_ms;
    /* A start in the future comes of a wrong clock or an edited status. */
    if (runner->state.paused_ms <= 0 || runner->state.paused_ms > pass->now_ms)
        runner->state.paused_ms = pass->now_ms;
    bool over = duration_ms != SL_PAUSE_FOR_EVER &&
                sl_wait_until(pass, runner->state.paused_ms + duration_ms);
    return (sl_step_result){over ? SL_STEP_PASSED : SL_STEP_PAUSED};
}

const sl_step_type sl_pause_step = {"pause", parse, run, .untimed = true};
