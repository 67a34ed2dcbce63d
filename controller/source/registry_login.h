/* registry_login.h: answers an OCI registry's challenge. */
#pragma once

#include "source/remote.h"

/* The Authorization header with which to repeat a request to `origin` that got a 401 with this
 * WWW-Authenticate header. *ret is NULL if we have nothing to offer. */
int sl_registry_login(sl_remote *remote, const char *origin, const char *challenge,
                      const char **ret, sl_error *err);
