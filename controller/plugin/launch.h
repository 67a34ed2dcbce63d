/* launch.h: the processes of one instance: the plugin, and the bridge if it turns out to be a
 * plugin for Argo Rollouts. The two live and die together. Loop thread only. */
#pragma once

#include "plugin/child.h"
#include "plugin/host.h"
#include "plugin/kind.h"

typedef struct sl_launch sl_launch;

typedef struct sl_program {
    const char *name; /* as in the ConfigMap */
    const sl_plugin_kind *kind;
    const char *path;
    sl_strings args;
    sl_strings env;              /* "NAME=value" */
    const sl_plugin_spec *entry; /* for its `isolate`, `memory` and `envFrom`; may be NULL */
} sl_program;

/* A copy that lives in the arena. */
sl_program sl_program_copy(sl_arena *arena, const sl_program *program);

/* Both run from the loop, never from within a call to this module, and may stop the launch. */
typedef struct sl_launch_events {
    /* gRPC is served at `target`. */
    void (*listening)(const char *target, void *userdata);
    /* The launch has failed, and the caller must stop it. */
    void (*failed)(int code, const char *why, void *userdata);
} sl_launch_events;

/* Copies the program, and shares secret_forms (see redact.h). The code of a failure is
 * -SL_EWRONGKIND if it is a plugin for Argo Rollouts of another kind. */
sl_launch *sl_launch_start(sl_host *host, const sl_program *program, json_t *secret_forms,
                           const sl_launch_events *events, void *userdata);

/* Runs a script for one call, in the environment and under the limits of any plugin. It fills in
 * the options' program and env. */
int sl_launch_once(sl_host *host, const sl_program *program, sl_child_options options,
                   sl_child **ret, sl_error *err);

/* As sl_child_set_busy(). Accepts NULL. */
void sl_launch_set_busy(sl_launch *launch, bool busy);

/* The id of the plugin's process, and of its process group. 0 once it has exited. */
pid_t sl_launch_pid(const sl_launch *launch);

/* As sl_child_stop(). No event comes after this. Accepts NULL. */
void sl_launch_stop(sl_launch *launch, int signal_number);
