#include "plan/rollout/strategy/canary_validation.h"

sl_validation rollout_canary_validate(const rollout_context *ro, const rollout_canary_spec *canary)
{
    const rollout_status *status = &ro->status;
    sl_steps steps = ro->seen->spec.steps;
    sl_validation check =
        sl_validation_begin(ro->pass, ro->restarted_steps || ro->retried, status->refusal);
    if (status->abort)
        return check;

    size_t first = status->step + sl_step_has_begun(&ro->runner, status->step);
    for (size_t index = 0; index <= steps.count; index++) {
        if (canary->analysis && !status->background.name && index == canary->starting_step)
            sl_validate_analysis(&check, canary->analysis->value, true, "the background analysis");
        if (index == steps.count)
            break;
        if (index >= first)
            sl_validate_step(&check, &steps.items[index],
                             sl_step_name(ro->pass->arena, steps, index));
        check.has_outputs |= steps.items[index].type == &sl_plugin_step;
    }
    return check;
}
