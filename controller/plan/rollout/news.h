/* news.h: what receivers are told of a Rollout. */
#pragma once

#include "plan/notify/notify.h"

/* `present` is what rollout_present_release() gave. */
sl_news rollout_news(sl_arena *arena, const json_t *rollout, sl_release_log present);
