/* monitor.h: /healthz, /readyz and /metrics. */
#pragma once

#include "engine/engine.h"
#include "web/object_gauges.h"
#include "web/server.h"

/* Starts as {0}. */
typedef struct sl_monitor {
    sl_engine *engine;
    sl_object_gauges gauges;
} sl_monitor;

/* The monitor and the engine must last for as long as the server runs. */
void sl_monitor_serve(sl_monitor *monitor, sl_server *server, sl_engine *engine);
void sl_monitor_done(sl_monitor *monitor);
