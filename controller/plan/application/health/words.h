/* words.h: what the words in a custom resource's status say about it. A text is split at changes
 * of case and at all but letters, so "UpdateFailed", "update_failed" and "UPDATE FAILED" are alike.
 */
#pragma once

#include "base/arena.h"

typedef enum app_tone {
    APP_TONE_NONE, /* nothing that a release should wait for */
    APP_TONE_GOOD,
    APP_TONE_BUSY,
    APP_TONE_BAD,   /* a fault, which its controller may yet overcome */
    APP_TONE_FINAL, /* its controller has given up */
} app_tone;

/* Of a phase or a state, a condition's reason, or the type of a condition that is True. */
app_tone app_tone_of(sl_arena *arena, const char *text);
