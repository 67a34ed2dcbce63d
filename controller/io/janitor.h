/* janitor.h: the controller's side of a janitor process (see reexec.h). Loop thread only. */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "base/error.h"

typedef struct sl_janitor sl_janitor;

/* Starts a janitor if *janitor is NULL or its process has been killed. *janitor holds one
 * reference. With `for_sockets`, the janitor gets a private folder whose path is short enough for
 * unix sockets. When the last reference goes, the process exits and the folder is removed. */
int sl_janitor_ensure(uv_loop_t *loop, bool for_sockets, sl_janitor **janitor, sl_error *err);
sl_janitor *sl_janitor_ref(sl_janitor *janitor);
/* Accepts NULL. */
void sl_janitor_unref(sl_janitor *janitor);

/* For the functions of reexec.h, on any thread, while the caller holds a reference. */
int sl_janitor_fd(const sl_janitor *janitor);
/* A new folder inside the janitor's folder for sockets. The caller frees *ret. */
int sl_janitor_make_folder(sl_janitor *janitor, char **ret, sl_error *err);
