#include "plan/rollout/news.h"

#include "domain/rollout_pause.h"
#include "plan/rollout/status.h"

sl_news rollout_news(sl_arena *arena, const json_t *rollout, sl_release_log present)
{
    rollout_status status = rollout_status_read(rollout);
    sl_news news = {.health = status.phase,
                    .message = sl_rollout_words_of(arena, rollout).message,
                    .since_ms = SL_MAX(status.state_since_ms,
                                       status.conditions[ROLLOUT_INVALID_SPEC].transition_ms),
                    .wait = sl_person_wait_of_rollout(arena, rollout)};
    /* The phase is Degraded only because the spec is not what runs. */
    if (sl_equal(status.conditions[ROLLOUT_ROLLED_BACK].reason, "RolledBack"))
        news.health = "Healthy";
    if (present.count)
        news.release =
            *sl_release_log_find(sl_release_log_read(arena, rollout, present), &present.items[0]);
    return news;
}
