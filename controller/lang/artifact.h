/* artifact.h: a program as an artifact in an OCI registry: its address, and where its manifests
 * say that the program is. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct sl_artifact {
    const char *repository;   /* "oci://HOST/PATH" */
    const char *tag, *digest; /* at least one is not NULL; the digest decides */
} sl_artifact;

/* "oci://HOST/PATH:TAG", "...@sha256:HEX", or both. The error does not quote the text, which may
 * hold a password. */
int sl_artifact_parse(sl_arena *arena, const char *text, sl_artifact *ret, sl_error *err);

/* The digest of an index's manifest for Linux on that CPU, or else of one for no platform. */
int sl_artifact_for_platform(sl_arena *arena, const json_t *index, const char *architecture,
                             const char **ret, sl_error *err);

/* A manifest's only layer, or else the one whose title is `name` or "plugin". */
int sl_artifact_layer(sl_arena *arena, const json_t *manifest, const char *name, const json_t **ret,
                      sl_error *err);
