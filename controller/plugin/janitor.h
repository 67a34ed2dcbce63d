/* janitor.h: the controller's side of the janitor process (see reexec.h), and the private folder
 * that holds the plugins' sockets. Loop thread only. */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "base/error.h"

typedef struct sl_janitor sl_janitor;

/* The caller holds one reference. With the last, the process exits and the folder goes. */
int sl_janitor_start(uv_loop_t *loop, sl_janitor **ret, sl_error *err);
sl_janitor *sl_janitor_ref(sl_janitor *janitor);
/* Accepts NULL. */
void sl_janitor_unref(sl_janitor *janitor);

/* False if somebody has killed it. */
bool sl_janitor_alive(const sl_janitor *janitor);
/* For sl_reexec_report(). */
int sl_janitor_fd(const sl_janitor *janitor);
/* A new folder inside the janitor's, with a path short enough for sockets. The caller frees *ret.
 */
int sl_janitor_make_folder(sl_janitor *janitor, char **ret, sl_error *err);
