/* rollout_pause.h: a paused Rollout, in words for people. Its own status.message has only the
 * reason that Argo's clients read, such as CanaryPauseStep. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct sl_rollout_words {
    const char *message; /* status.message, with a pause spelt out */
    const char *command; /* that ends the pause, if only a person can; else NULL */
} sl_rollout_words;

sl_rollout_words sl_rollout_words_of(sl_arena *arena, const json_t *rollout);

/* When a blue-green's pause ends by itself; 0 if it is not in one, or only a person can end it. */
int64_t sl_blue_green_promotes_at_ms(const json_t *rollout);
