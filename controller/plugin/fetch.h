/* fetch.h: turns a plugin's location into a verified program on this machine. Each fetch has a
 * thread to itself, so that a slow server holds up no other plugin and no job. Loop thread only. */
#pragma once

#include "plugin/host.h"
#include "plugin/spec.h"

typedef struct sl_fetch sl_fetch;

/* One of `program` and `why` is NULL, and the other is lent. */
typedef void sl_fetch_cb(const char *program, const char *why, void *userdata);

/* Not for a sidecar. Copies what it needs. cb runs exactly once, later, unless the fetch is
 * cancelled first.
 *
 * `access` is what the entry's Secrets give: for a download an object of headers, for a registry
 * {repository} as in domain/repository.h, and otherwise NULL. A string is the error from reading
 * them. */
sl_fetch *sl_fetch_start(const sl_host *host, const sl_plugin_spec *entry, const json_t *access,
                         sl_fetch_cb *cb, void *userdata);
/* The keys that `access` holds a plugin to, or NULL. */
const char *sl_fetch_signing_keys(const json_t *access);
/* Accepts NULL. */
void sl_fetch_cancel(sl_fetch *fetch);
