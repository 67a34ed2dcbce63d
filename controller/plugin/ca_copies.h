/* ca_copies.h: CA certificates for an isolated plugin. A cluster may keep them beside the pod's
 * token, where no rule can open them for long: a rule is for one file, which the kubelet replaces,
 * or for a whole folder. So the plugin gets copies. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* For each variable in env that names certificates which a confined process could not read, copies
 * them into `folder` and replaces the variable. Nothing but certificates and revocation lists is
 * copied, so a variable cannot be used to reach a token or a key. */
int sl_ca_copies_make(sl_arena *arena, char **env, const char *folder, sl_error *err);
