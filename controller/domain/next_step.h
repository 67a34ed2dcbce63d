/* next_step.h: the sentence with which a message says what to do next:
 *
 *     waiting for a person. To go on: sluice promote rollout/cart -n shop --step 2
 *
 * It travels up with its message, so it reaches a reader who has no way into the object's cluster.
 */
#pragma once

#include "base/arena.h"

typedef struct sl_next_step {
    const char *purpose; /* "go on" */
    const char *command;
} sl_next_step;

/* The message as it is, if there is no command. */
const char *sl_with_next_step(sl_arena *arena, const char *message, sl_next_step next);

/* The reverse: returns the message without its last such sentence, and sets *ret if there is one.
 * Only a `sluice` command counts, with nothing in it that a shell would act on. */
const char *sl_take_next_step(sl_arena *arena, const char *message, sl_next_step *ret);
