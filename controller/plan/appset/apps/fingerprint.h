/* fingerprint.h: hashes that stand for parts of an Application, so that a pass over thousands of
 * them compares numbers and parses nothing. Fingerprints are never stored in a cluster. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "plan/source/source.h"

/* Never 0. */
uint64_t appset_hash(const json_t *value);

/* The same for a spec or a part of one, blind to the empty members that Go programs add and drop
 * when they write it back. */
uint64_t appset_hash_spec(const json_t *value);

/* What a sync delivers. A member is 0 when it is not known. */
typedef struct appset_content {
    uint64_t sources, revisions, digests;
} appset_content;

/* Of the `source` or `sources` of a spec, a sync or a status entry; 0 if it has none. */
uint64_t appset_hash_sources(const json_t *holder);
appset_content appset_content_of(uint64_t sources, sl_revisions revisions);

/* Whether `have` is `want`. If `want` names no revisions any will do, and digests count only when
 * both have them. */
bool appset_content_is(appset_content have, appset_content want);
