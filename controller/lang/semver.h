/* semver.h: semantic versions, and the constraint language of Helm and Argo CD ("~1.2",
 * "^1 || 2.x", "1.2 - 1.4"). docs/charts.md describes the language. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

#define SL_SEMVER_MAX_BYTES 256
#define SL_CONSTRAINT_MAX_BYTES 512

typedef struct sl_semver {
    uint64_t parts[3]; /* major, minor, patch */
    int given;         /* how many of them were written; the others are 0 */
    const char *pre;   /* the prerelease, in the text that was parsed; it has no NUL of its own */
    size_t pre_length;
} sl_semver;

/* As lenient as Helm: a leading "v" is allowed, and so is "1.2". Accepts NULL. */
bool sl_semver_parse(const char *text, sl_semver *ret);

/* Negative, 0 or positive, by precedence: build metadata does not count. */
int sl_semver_compare(const sl_semver *a, const sl_semver *b);

/* Those of `texts` that are versions, newest first and without repeats. Spellings of equal
 * precedence have a fixed order, the fullest first. */
sl_strings sl_semver_sort(sl_arena *arena, sl_strings texts);

typedef struct sl_constraint sl_constraint;

/* *ret lives as long as the arena. */
int sl_constraint_parse(sl_arena *arena, const char *text, const sl_constraint **ret,
                        sl_error *err);
bool sl_constraint_allows(const sl_constraint *constraint, const sl_semver *version);

/* The first of `versions` that the constraint allows, or NULL. */
const char *sl_constraint_first(const sl_constraint *constraint, sl_strings versions);

/* A revision as a range: NULL if it is one version ("1.2" is), or no constraint at all. */
const sl_constraint *sl_range_parse(sl_arena *arena, const char *revision);
