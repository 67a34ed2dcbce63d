/* push.h: the payloads in which registries and Git hosts say that something was pushed. */
#pragma once

#include <jansson.h>

#include "base/arena.h"

/* The paths of the repositories that were pushed to, as the keys of an object in the arena. */
json_t *sl_pushed_paths(sl_arena *arena, const json_t *payload);
