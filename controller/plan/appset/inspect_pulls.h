/* inspect_pulls.h: what `sluice lint` says of a set that has a pullRequest generator. */
#pragma once

#include "plan/appset/spec.h"

/* Adds "path: cause". */
static inline void appset_warn(sl_strings *warnings, const sl_field *field, const char *cause)
{
    *SL_PUSH(field->arena, *warnings) =
        sl_arena_format(field->arena, "%s: %s", sl_field_path(field), cause);
}

void appset_inspect_pull_requests(sl_field *spec, const appset_spec *parsed, sl_strings *warnings);
