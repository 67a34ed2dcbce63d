/* instance.h: one process of a plugin, one connection to a sidecar, or one version of a script,
 * from its start through InitPlugin and any number of calls to its end. An instance is never
 * restarted: the supervisor makes a new one. Loop thread only. No callback runs from within a call
 * to this module. */
#pragma once

#include "pass/effect.h"
#include "plugin/launch.h"
#include "plugin/method.h"

typedef struct sl_instance sl_instance;
typedef struct sl_instance_exchange sl_instance_exchange;

typedef struct sl_instance_options {
    sl_program program;
    const char *socket; /* for a sidecar; only program.name is used then */
    bool script;        /* the program runs once for each call: see script_call.h */
    int64_t start_ms;   /* the time for the handshake, and again for InitPlugin */

    /* `about` is its InitPluginResponse, lent. Calls may now be made. */
    void (*on_ready)(json_t *about, void *userdata);
    /* The instance has ended, and its calls have failed with this same error. It frees itself. */
    void (*on_down)(int code, const char *why, void *userdata);
    void *userdata;
} sl_instance_options;

/* Copies the options. */
sl_instance *sl_instance_start(sl_host *host, const sl_instance_options *options);

/* Stops and frees the instance once its calls have ended. Neither on_ready nor on_down runs after
 * this. Accepts NULL. */
void sl_instance_retire(sl_instance *instance);

/* True once the plugin has printed its handshake. */
bool sl_instance_announced(const sl_instance *instance);
/* False when a sidecar has closed the connection, or a script's file has changed. What is there now
 * needs an instance of its own. */
bool sl_instance_current(const sl_instance *instance);
/* How long it has been without a call. */
int64_t sl_instance_idle_ms(const sl_instance *instance);
/* The InitPluginResponse of a ready instance, lent. */
json_t *sl_instance_about(const sl_instance *instance);
/* Whether a call of this optional method has shown that the plugin does not serve it. Such a call
 * gets an empty reply. */
bool sl_instance_lacks(const sl_instance *instance, const sl_method *method);
/* 0 for a sidecar or a script. */
pid_t sl_instance_pid(const sl_instance *instance);

typedef struct sl_instance_request {
    const sl_method *method;
    json_t *request;
    const json_t *secrets;
    int64_t timeout_ms;
    /* Gets the reply that pass/effect.h describes, but without the plugin's timing settings
     * applied. It runs exactly once unless the call is cancelled, and must not call this module. */
    void (*on_reply)(const sl_reply *reply, void *userdata);
    void *userdata;
} sl_instance_request;

/* Call it only after on_ready. Fails if the request does not fit the method. *ret is valid until
 * the reply. */
int sl_instance_call(sl_instance *instance, const sl_instance_request *given,
                     sl_instance_exchange **ret, sl_error *err);
/* Accepts NULL. */
void sl_instance_cancel(sl_instance_exchange *exchange);
