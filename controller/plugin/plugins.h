/* plugins.h: the configured plugins, as the engine sees them. Loop thread only. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "pass/effect.h"
#include "plugin/env_from.h"
#include "plugin/status.h"

typedef struct sl_plugins sl_plugins;
typedef struct sl_plugins_call sl_plugins_call;

typedef struct sl_plugins_options {
    const char *cache_folder; /* for downloads */
    const char *kubeconfig;   /* becomes the plugins' KUBECONFIG; NULL in a cluster */
    const char *context;      /* for the plugins to use instead of its current one; may be NULL */
    /* The leadership check. It runs just before each call is sent, since a call may have waited
     * long for its plugin. */
    bool (*may_call)(void *userdata);
    void *userdata;
    /* Optional: a new reference to the keyring (domain/keyring.h) for locations in a registry,
     * or to a string that says why it is not known. */
    json_t *(*keyring)(void *userdata);
    sl_plugin_observer observer;
} sl_plugins_options;

/* Copies the options. Until it is configured, only the bundled plugins exist. */
int sl_plugins_new(uv_loop_t *loop, const sl_plugins_options *options, sl_plugins **ret,
                   sl_error *err);

/* Stops every plugin. No callback runs after this, and once the loop has run dry every process is
 * gone and all memory is freed. Accepts NULL. */
void sl_plugins_close(sl_plugins *plugins);

/* Applies the `data` of the ConfigMap; NULL if there is none. It is called again whenever that, or
 * a Secret or the keyring that it asked for, changes. If a key is malformed, its last good value
 * stays. Without one, calls to the plugins that it governs fail with -ENOENT. */
int sl_plugins_configure(sl_plugins *plugins, json_t *data, sl_find_secret_fn *secret,
                         void *userdata, sl_error *err);

/* What holds for objects of that namespace. The error lives in the arena. */
sl_plugin_policy sl_plugins_policy(const sl_plugins *plugins, sl_arena *arena, const char *service,
                                   const char *name, const char *namespace);

/* Appends the status of every plugin. */
void sl_plugins_list(const sl_plugins *plugins, sl_arena *arena, sl_plugin_statuses *statuses);

/* The reply is lent. */
typedef void sl_plugins_cb(const sl_reply *reply, void *userdata);

/* Copies what it needs. cb runs exactly once, later, unless the call is cancelled first; the handle
 * is valid until then. pass/effect.h describes the call and its reply. */
sl_plugins_call *sl_plugins_start(sl_plugins *plugins, const sl_plugin_call *wanted,
                                  sl_plugins_cb *cb, void *userdata);
void sl_plugins_cancel(sl_plugins_call *call);
