/* rolled_back.h: what a person's rollback leaves behind. A rollback does not change the spec, which
 * Git or a parent Application would only change back. Instead, the releases that it leaves are
 * refused: while the spec describes one of them, the object keeps what it runs.
 *
 * A set stores its refusals in status.release.refused. An Application or a Rollout stores them as
 * `refused` in the JSON of an annotation, since Argo's CRDs have no field for them. */
#pragma once

#include "pass/pass.h"

#define SL_ROLLED_BACK_ANNOTATION "sluice.dev/rolled-back"
#define SL_MAX_REFUSED_RELEASES 20

/* The condition that an Application or a Rollout has while it goes back, and while its spec is
 * refused. Its message says what runs, what the spec has, and how to release that again. */
#define SL_APPLICATION_ROLLED_BACK "RollbackWarning"
#define SL_ROLLOUT_ROLLED_BACK "RolledBack"
/* That message, or NULL. */
const char *sl_rolled_back_message(const json_t *object);

/* A copy of the annotation's JSON. It is empty if the annotation is absent or damaged. */
json_t *sl_rolled_back_read(sl_arena *arena, const json_t *object);
/* The annotation's text for that JSON, or NULL if it is empty. */
const char *sl_rolled_back_text(sl_arena *arena, const json_t *record);

/* What tells a release from others. */
typedef struct sl_release_key {
    const char *digest; /* of all that it consists of */
    /* [{repoURL, chart, targetRevision, revision}], in a set also with `application`. NULL for a
     * pod template. */
    json_t *versions;
} sl_release_key;

/* A copy of the list `refused` that also refuses `left`. What is refused is the chart versions that
 * `left` has and `target` lacks, or failing those its commits, or failing those its digest. So
 * other values do not bring a bad chart back, and a newer chart is not held up by a commit beside
 * it. */
json_t *sl_refused_with(sl_arena *arena, const json_t *refused, sl_release_key left,
                        sl_release_key target);
/* A copy of the list that no longer refuses that release. */
json_t *sl_refused_without(sl_arena *arena, const json_t *refused, sl_release_key release);
/* The entry of the list that refuses that release, or NULL. */
const json_t *sl_refused_find(const json_t *refused, sl_release_key release);

/* "1.2.0, 4f0c2a9e", of such a list of versions. */
const char *sl_release_versions_text(sl_arena *arena, const json_t *versions);
