/* finalize.h: the deletion of a set. Kubernetes deletes what the set owns, unless a finalizer asks
 * for more care. */
#pragma once

#include "plan/appset/release/release.h"
#include "plan/appset/spec.h"

/* Adds the finalizer that the spec needs. True if that takes a write, which ends the pass. */
bool appset_guard_deletion(sl_pass *pass, const appset_spec *spec);

/* Adds or removes the finalizer for open plugin gates, in an independent write. */
void appset_guard_gates(sl_pass *pass, const appset_release *release);

/* The whole pass over a set that is being deleted. */
void appset_finalize(sl_pass *pass);
