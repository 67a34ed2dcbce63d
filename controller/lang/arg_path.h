/* arg_path.h: a fieldRef's path, as spec.containers[0].image or metadata.labels['a.b/c']. */
#pragma once

#include <jansson.h>

#include "base/arena.h"

/* The part of `value` that the path leads to, or NULL. */
const json_t *sl_arg_path_follow(sl_arena *arena, const json_t *value, const char *path);
