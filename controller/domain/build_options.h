/* build_options.h: `kustomize.buildOptions` of argocd-cm. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

#define SL_BUILD_OPTIONS "kustomize.buildOptions"

typedef struct sl_build_options {
    bool unrestricted;       /* a kustomization may read any file of its repository */
    sl_strings flags;        /* for kustomize, each as one word */
    sl_strings api_versions; /* that charts see, besides the destination's */
    sl_strings refused;      /* names of flags that would run programs, or that are unknown */
} sl_build_options;

/* NULL gives the defaults. The result lives in the arena. */
sl_build_options sl_build_options_parse(sl_arena *arena, const char *text);
