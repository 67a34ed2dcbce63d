/* wait.h: that a release waits for a person, and the command that lets it go on. */
#pragma once

#include "base/arena.h"

/* All NULL if it does not wait. */
typedef struct sl_person_wait {
    const char *where, *command;
    const char *release; /* optional: differs between releases */
} sl_person_wait;

/* Neither a pause that ends by itself nor one between releases is such a wait. Accepts NULL. */
sl_person_wait sl_person_wait_of_rollout(sl_arena *arena, const json_t *rollout);
