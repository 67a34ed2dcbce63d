/* host.h: what all plugins share. gRPC and the janitor start at their first use, so a controller
 * that calls no plugin pays for neither. Loop thread only. */
#pragma once

#include "base/arena.h"
#include "io/janitor.h"
#include "plugin/rpc.h"
#include "plugin/status.h"

/* Initialise it with the loop and, optionally, the folder and the kubeconfig. It owns both
 * strings. */
typedef struct sl_host {
    uv_loop_t *loop;
    char *cache_folder, *kubeconfig;
    json_t *digests; /* an array: the sha256 of each entry that has one */
    sl_rpc *rpc;
    sl_janitor *janitor; /* let go with the last instance */
    size_t instances;
    sl_plugin_observer observer;
} sl_host;

/* Every instance must have ended, or been retired and had its calls cancelled. */
void sl_host_done(sl_host *host);

sl_rpc *sl_host_rpc(sl_host *host);

/* Tells the observer that a plugin's status may have changed. */
void sl_host_note_change(const sl_host *host);

/* Where the bundled plugin of that name is, or would be: ../libexec/sluice/plugins/NAME, as seen
 * from this executable. */
const char *sl_bundled_path(sl_arena *arena, const char *name);
