/* named_version.h: versions as people write and read them. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/arena.h"

/* A chart's version, a Git tag or commit, or an image's tag. */
typedef struct sl_named_version {
    const char *name; /* of the chart, repository or image; NULL for any */
    const char *text;
} sl_named_version;

/* "VERSION" or "NAME=VERSION". NULL gives a NULL text. */
sl_named_version sl_named_version_parse(sl_arena *arena, const char *text);
/* The NAME of a source: the last part of its `chart`, or else of its `repoURL`. */
const char *sl_source_name(const json_t *source);

/* Spellings of one version are equal, and a commit equals its first 7 digits or more. */
bool sl_version_matches(sl_named_version asked, sl_named_version found);
/* Whether it matches any of [{name, version}]. */
bool sl_versions_include(const json_t *versions, sl_named_version asked);

/* A commit or a digest by its first digits, and any other version whole. */
const char *sl_version_short(sl_arena *arena, const char *version);
