/* monitor.h: /healthz, /readyz and /metrics. */
#pragma once

#include "engine/engine.h"
#include "web/server.h"

/* Borrows the engine for as long as the server runs. */
void sl_monitor_serve(sl_server *server, sl_engine *engine);
