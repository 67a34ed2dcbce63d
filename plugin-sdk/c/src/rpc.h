/* rpc.h: a gRPC server that gives each call a thread. */
#pragma once

#include "sluice/plugin.h"

typedef struct sluice__server sluice__server;

/* Serves in the background on a unix socket. Returns NULL, once gRPC has logged why, on failure.
 * The plugin must outlive the server. */
sluice__server *sluice__server_start(const sluice_plugin *plugin, const char *socket_path);

/* Cancels every call, waits for the handlers and frees the server. Returns false if some are
 * still running after grace_seconds; then all that is left to do is to end the process. */
bool sluice__server_stop(sluice__server *server, int grace_seconds);
