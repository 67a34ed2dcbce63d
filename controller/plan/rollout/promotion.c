#include "plan/rollout/promotion.h"

#include "plan/rollout/strategy/strategy.h"

static const char *why_no_step_waits(const rollout_spec *spec, const rollout_status *status,
                                     bool lags)
{
    if (status->abort)
        return "the release is aborted";
    if (status->conditions[ROLLOUT_INVALID_SPEC].status)
        return "the spec is invalid";
    if (lags || rollout_status_retry_is_pending(status))
        return "the controller has not yet seen the last change";
    if (status->promote_full || (status->controller_pause && !rollout_status_has_pause(status)))
        return "the release has just been promoted";
    bool at_preview = spec->strategy == &rollout_blue_green && status->runner.paused_ms;
    return status->step < spec->steps.count || at_preview ? NULL : "the release is at no step";
}

sl_promotion rollout_promotion_due(sl_arena *arena, const rollout_spec *spec,
                                   const rollout_status *status, bool lags)
{
    if (spec->paused)
        return (sl_promotion){true, .where = "a person has paused it, which --resume ends"};
    bool blue_green = spec->strategy == &rollout_blue_green;
    if (!status->abort && status->inconclusive_ms && blue_green)
        return (sl_promotion){true,
                              .where = "its analysis is Inconclusive, and --resume runs it again"};
    if (!status->abort && status->inconclusive_ms &&
        status->background.phase == SL_ANALYSIS_INCONCLUSIVE)
        return (sl_promotion){
            true, .where = "its background analysis is Inconclusive, and --resume runs it again"};
    const char *why_not = why_no_step_waits(spec, status, lags);
    if (why_not)
        return (sl_promotion){.where = why_not};
    return (sl_promotion){
        .step = status->step + 1,
        .release = sl_arena_format(arena, "%s-%s", sl_or(status->current_hash, ""),
                                   sl_or(status->steps_hash, "")),
        .where = sl_arena_format(arena, "the release is at %s",
                                 blue_green ? "step 1 (the preview)"
                                            : sl_step_name(arena, spec->steps, status->step)),
    };
}
