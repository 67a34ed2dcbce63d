/* versions.h: which versions an object is to have, and which its status tells of. */
#pragma once

#include "domain/named_version.h"
#include "pass/pass.h"

typedef SL_LIST(sl_named_version) sl_named_versions;

typedef struct sl_object_versions {
    sl_named_versions wanted;   /* by the spec, or found in its source */
    sl_named_versions released; /* those that the outcome of its status tree is about */
    sl_named_versions stable;   /* of a set's last release that finished */
    sl_named_versions restored; /* those that a rollback goes back to, or has gone back to */
} sl_object_versions;

/* Of a Rollout, an Application or an ApplicationSet. */
sl_object_versions sl_versions_of(sl_pass *pass, const sl_object *object);

bool sl_versions_have(sl_named_versions versions, sl_named_version asked);
