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

int64_t sl_blue_green_promotes_at_ms(const json_t *rollout)
{
    const json_t *spec = sl_json_at(rollout, "spec", "strategy", "blueGreen");
    const json_t *pause =
        sl_json_find(sl_json_at(rollout, "status", "pauseConditions"), "reason", "BlueGreenPause");
    int64_t seconds = sl_json_int(spec, "autoPromotionSeconds");
    if (!pause || seconds <= 0 || json_is_false(sl_json_at(spec, "autoPromotionEnabled")))
        return 0;
    int64_t end_ms = sl_json_time(pause, "startTime") + seconds * SL_SECOND;
    return end_ms - end_ms % SL_SECOND;
}

/* A pause that ends at end_ms, or with 0 when a person passes that step. */
static sl_rollout_words pause_words(sl_arena *arena, const json_t *rollout, const char *where,
                                    int64_t end_ms, size_t step, const char *rest)
{
    const char *until = end_ms ? sl_arena_format(arena, " until %s", sl_time_format(end_ms).text)
                               : ", waiting for a person";
    return (sl_rollout_words){sl_arena_format(arena, "paused %s%s%s", where, until, rest),
                              end_ms ? NULL : promote(arena, rollout, step)};
}

/* Only a canary's step can be passed. Any other analysis is run again. */
static sl_rollout_words inconclusive_words(sl_arena *arena, const json_t *rollout, const char *what,
                                           size_t step, const char *rest)
{
    const char *why = sl_json_str(sl_condition(rollout, "Paused"), "message");
    const json_t *background =
        sl_json_at(rollout, "status", "canary", "currentBackgroundAnalysisRunStatus");
    bool runs_again = sl_json_at(rollout, "spec", "strategy", "blueGreen") ||
                      sl_equal(sl_json_str(background, "status"), "Inconclusive");
    return (sl_rollout_words){sl_arena_format(arena, "paused by an inconclusive %s%s%s%s", what,
                                              why ? ": " : "", sl_or(why, ""), rest),
                              promote(arena, rollout, runs_again ? 0 : step)};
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
    if ((rest = sl_skip_prefix(message, "InconclusiveAnalysisRun")))
        return inconclusive_words(arena, rollout, "analysis", index + 1, rest);
    if ((rest = sl_skip_prefix(message, "InconclusiveExperiment")))
        return inconclusive_words(arena, rollout, "experiment", index + 1, rest);
    if ((rest = sl_skip_prefix(message, "BlueGreenPause")))
        return pause_words(arena, rollout, "before its blue-green promotion",
                           sl_blue_green_promotes_at_ms(rollout), 1, rest);
    if (!step || !(rest = sl_skip_prefix(message, "CanaryPauseStep")))
        return (sl_rollout_words){message};
    return pause_words(
        arena, rollout,
        sl_arena_format(arena, "at canary step %zu of %zu", index + 1, json_array_size(steps)),
        end_of_pause(arena, rollout, step), index + 1, rest);
}
