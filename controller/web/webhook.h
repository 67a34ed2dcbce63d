/* webhook.h: /webhook, where registries and Git hosts say that something was pushed. A payload only
 * says where to look: nothing in it is believed. */
#pragma once

#include "engine/engine.h"
#include "web/server.h"

/* Starts as {0}, and must last as long as the server. */
typedef struct sl_webhook {
    sl_engine *engine;
    int64_t paid_until_ms; /* the rate limit: each refresh moves it further ahead */
} sl_webhook;

/* Borrows the engine for as long as the server runs. */
void sl_webhook_serve(sl_webhook *webhook, sl_server *server, sl_engine *engine);
