/* json_patch.h: RFC 6902's add, replace, remove and test. */
#pragma once

#include <jansson.h>

/* A patched copy; NULL if a test fails or a path leads nowhere. */
json_t *sim_json_patch(const json_t *target, const json_t *operations);
