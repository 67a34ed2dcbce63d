/* source_repos.h: an AppProject's `sourceRepos`, which hold for a chart's dependencies too. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/arena.h"

/* Whether one of the patterns allows the URL, and none that begins with "!" denies it. */
bool sl_source_repos_allow(sl_arena *arena, const json_t *patterns, const char *url);
