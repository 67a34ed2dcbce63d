#include "domain/rollout_pause.h"

#include "api/field.h"
#include "api/meta.h"
#include "base/text.h"

static const char *promote(sl_arena *arena, const json_t *rollout, size_t step)
{
    return sl_arena_format(arena, "sluice promote rollout/%s -n %s %s", sl_or(sl_name(rollout), ""),
                           sl_or(sl_namespace(rollout), ""),
                           step ? sl_arena_format(arena, "--step %zu", step) : "--resume");
}

/* 0 unless the step is a pause that ends by itself. */
static int64_t end_of_pause(sl_arena *arena, const json_t *rollout, const json_t *step)
{
    const json_t *pause =
        sl_json_find(sl_json_at(rollout, "status", "pauseConditions"), "reason", "CanaryPauseStep");
    int64_t duration_ms =
        sl_field_duration(sl_field_root(arena, sl_json_at(step, "pause")), "duration", -1);
    int64_t end_ms = sl_json_time(pause, "startTime") + duration_ms;
    return pause && duration_ms >= 0 ? end_ms - end_ms % SL_SECOND : 0;
}

sl_rollout_words sl_rollout_words_of(sl_arena *arena, const json_t *rollout)
{
    const json_t *status = sl_json_at(rollout, "status");
    const json_t *steps = sl_json_at(rollout, "spec", "strategy", "canary", "steps");
    const char *message = sl_json_str(status, "message"), *rest = NULL;
    size_t index = (size_t)sl_clamp(sl_json_int(status, "currentStepIndex"), 0, INT32_MAX);
    const json_t *step = json_array_get(steps, index);

    if ((rest = sl_skip_prefix(message, "manually paused")))
        return (sl_rollout_words){sl_arena_format(arena, "paused by a person%s", rest),
                                  promote(arena, rollout, 0)};
    if ((rest = sl_skip_prefix(message, "InconclusiveAnalysisRun"))) {
        const char *why = sl_json_str(sl_condition(rollout, "Paused"), "message");
        bool background =
            sl_equal(sl_json_str(status, "canary", "currentBackgroundAnalysisRunStatus", "status"),
                     "Inconclusive");
        return (sl_rollout_words){sl_arena_format(arena, "paused by an inconclusive analysis%s%s%s",
                                                  why ? ": " : "", sl_or(why, ""), rest),
                                  promote(arena, rollout, background ? 0 : index + 1)};
    }
    if (!step || !(rest = sl_skip_prefix(message, "CanaryPauseStep")))
        return (sl_rollout_words){message};

    int64_t end_ms = end_of_pause(arena, rollout, step);
    const char *until = end_ms ? sl_arena_format(arena, " until %s", sl_time_format(end_ms).text)
                               : ", waiting for a person";
    return (sl_rollout_words){sl_arena_format(arena, "paused at canary step %zu of %zu%s%s",
                                              index + 1, json_array_size(steps), until, rest),
                              end_ms ? NULL : promote(arena, rollout, index + 1)};
}
