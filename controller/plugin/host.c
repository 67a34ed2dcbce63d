#include "plugin/host.h"

#include <stdlib.h>

#include "io/reexec.h"
#include "plugin/kind.h"

void sl_host_done(sl_host *host)
{
    sl_rpc_close(host->rpc);
    sl_janitor_unref(host->janitor);
    free(host->cache_folder);
    free(host->kubeconfig);
    json_decref(host->digests);
    *host = (sl_host){0};
}

sl_rpc *sl_host_rpc(sl_host *host)
{
    if (!host->rpc)
        host->rpc = sl_rpc_new(host->loop);
    return host->rpc;
}

void sl_host_note_change(const sl_host *host)
{
    if (host->observer.changed)
        host->observer.changed(host->observer.userdata);
}

const char *sl_bundled_path(sl_arena *arena, const char *name)
{
    return sl_arena_format(arena, "%s/libexec/sluice/plugins/%s", sl_install_prefix(arena),
                           sl_bundled_program(name));
}
