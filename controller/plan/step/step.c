#include "plan/step/step.h"

#include "base/text.h"
#include "plan/step/analysis_step.h"
#include "plan/step/plugin_step.h"

sl_step sl_step_parse(sl_field *step, const sl_step_type *const *types)
{
    sl_strings keys = {0};
    for (size_t i = 0; types[i]; i++)
        *SL_PUSH(step->arena, keys) = types[i]->key;
    const char *choices = sl_join(step->arena, keys, ", ");
    *SL_PUSH(step->arena, keys) = NULL;
    sl_field_only(step, keys.items);

    sl_step out = {types[0]};
    size_t members = 0;
    for (size_t i = 0; types[i]; i++)
        if (sl_field_at(step, types[i]->key)->value) {
            out.type = types[i];
            members++;
        }
    if (members == 1)
        out.type->parse(sl_field_at(step, out.type->key), &out);
    else if (members)
        sl_field_fail(step, "a step does one thing; split this one");
    else
        sl_field_fail(step, "needs one of %s", choices);
    return out;
}

const char *sl_step_name(sl_arena *arena, sl_steps steps, size_t index)
{
    const sl_step *step = &steps.items[index];
    const char *what = step->type->describe ? step->type->describe(arena, step) : step->type->key;
    return sl_arena_format(arena, "step %zu/%zu (%s)", index + 1, steps.count, what);
}

sl_step_result sl_step_poll(sl_step_runner *runner, size_t index)
{
    return runner->steps.items[index].type->run(runner, index);
}

bool sl_step_has_begun(const sl_step_runner *runner, size_t index)
{
    return runner->state.paused_ms || runner->state.analysis.name || runner->state.experiment ||
           sl_plugin_entry_find(sl_plugin_entries_read(runner), index, SL_PLUGIN_RUN);
}

void sl_step_runner_leave_step(sl_step_runner *runner)
{
    runner->state.paused_ms = 0;
    runner->state.experiment = NULL;
    sl_analysis_drop(runner, &runner->state.analysis);
}

/* An Experiment is named PREFIX-INDEX, then with -1, -2 for later attempts. One that Argo's
 * controller made may have another hash in its prefix. */
static bool experiment_belongs(const sl_step_runner *runner, size_t index)
{
    if (index >= runner->steps.count || !runner->steps.items[index].experiment)
        return false;
    const char *name = runner->state.experiment;
    const char *own = sl_skip_prefix(name, runner->run_prefix);
    const char *number = sl_sprintf(runner->pass, "-%zu", index);
    const char *rest = sl_skip_prefix(own, number);
    return own ? rest && (*rest == '\0' || *rest == '-') : sl_ends_with(name, number);
}

void sl_step_runner_skip(sl_step_runner *runner, size_t index, const char *reason)
{
    if (index >= runner->steps.count || runner->steps.items[index].type != &sl_pause_step)
        runner->state.paused_ms = 0;
    if (runner->state.experiment && !experiment_belongs(runner, index))
        runner->state.experiment = NULL;
    sl_analysis_step_forget_others(runner, index);
    sl_plugin_steps_terminate(runner, index, reason);
}

void sl_step_runner_abort(sl_step_runner *runner, const char *reason)
{
    runner->state.paused_ms = 0;
    runner->state.experiment = NULL;
    sl_analysis_abort(runner, &runner->state.analysis);
    sl_plugin_steps_undo(runner, reason);
}

void sl_step_runner_finish(sl_step_runner *runner)
{
    sl_plugin_steps_forget_undo(runner);
}

void sl_step_runner_reset(sl_step_runner *runner, const char *reason, sl_step_undo undo)
{
    sl_step_runner_leave_step(runner);
    sl_plugin_steps_terminate(runner, SIZE_MAX, reason);
    if (undo == SL_UNDO_DROPPED)
        sl_plugin_steps_leave_done(runner, reason);
    if (undo == SL_UNDO_KEPT)
        sl_plugin_steps_keep_undo(runner);
    else
        sl_plugin_steps_forget_undo(runner);
    sl_plugin_steps_supersede(runner);
}
