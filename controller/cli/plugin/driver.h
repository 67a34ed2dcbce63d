/* driver.h: drives one plugin from the command line, with no cluster. It wraps the
 * controller's own plugin code in calls that block. */
#pragma once

#include "cli/plugin/inputs.h"
#include "plugin/instance.h"

/* clang-format off */
#define SL_DRIVER_FLAGS                                                                            \
    SL_PLUGIN_INPUT_FLAGS,                                                                         \
    {"kind", 0, "KIND", "step, metric or router; else what the plugin says that it serves"},               \
    {"name", 0, "NAME", "Name of the plugin, as in the ConfigMap; else the program's"},            \
    {"env", 'e', "NAME=VALUE", "Add to the plugin's environment; may be repeated"},                \
    {"isolate", 0, NULL, "Confine the plugin, as `isolate: true` does"},                           \
    {"memory", 0, "SIZE", "Stop the plugin past this much memory, such as 256Mi"},                 \
    {"timeout", 0, "DURATION", "Deadline of the start and of each call", "30s"}
/* clang-format on */
#define SL_DRIVER_OPERANDS "PROGRAM [-- ARG...]"

/* Everything that it returns lives as long as the command's arena. */
typedef struct sl_driver {
    sl_arena *arena;
    sl_instance_options options;
    bool kind_given;
    sl_driver_inputs inputs;
    /* Optional, to show the calls. `method` is one of the kind's service. */
    void (*on_sent)(struct sl_driver *driver, const sl_plugin_kind *kind, const char *method,
                    json_t *request);
    void (*on_answered)(const sl_reply *reply, int64_t took_ms);

    uv_loop_t loop;
    uv_timer_t alarm;
    uv_signal_t interrupt;
    sl_host host;
    sl_instance *instance; /* NULL when it is down */
    json_t *about;         /* its InitPluginResponse, once it is ready */
    bool announced;        /* it got as far as a good handshake */
    int down_code;
    const char *down_why;
    bool interrupted; /* every wait ends early while it is set */
} sl_driver;

typedef struct sl_driver_call {
    sl_driver *driver;
    sl_instance_exchange *exchange; /* NULL when it is over */
    sl_reply reply;
    int64_t took_ms;
} sl_driver_call;

/* Reads the flags, and returns an exit code. After SL_EXIT_OK the driver must be closed. */
int sl_driver_open(sl_driver *driver, const sl_args *args);
/* From now on the first SIGINT sets `interrupted`. The second ends the program. */
void sl_driver_catch_interrupt(sl_driver *driver);
/* Stops the plugin and waits for that. No call may be in flight. */
void sl_driver_close(sl_driver *driver);

/* Starts the plugin, and waits for its handshake and InitPlugin. On false, down_why has the
 * error. It may be started again once it is down. */
bool sl_driver_start(sl_driver *driver);
/* Whether to treat the plugin as this kind: by --kind, or else by its reply to InitPlugin. */
bool sl_driver_serves(const sl_driver *driver, const sl_plugin_kind *kind);

/* Whether a call has shown that the plugin does not serve this optional method. */
bool sl_driver_lacks(const sl_driver *driver, const sl_plugin_kind *kind, const char *method);

/* `method` is one of the kind's service, such as "Run". */
sl_driver_call *sl_driver_send(sl_driver *driver, const sl_plugin_kind *kind, const char *method,
                               json_t *request);
/* An interruption cancels the call, which then fails with -ECANCELED. */
const sl_reply *sl_driver_await(sl_driver_call *call);
void sl_driver_cancel(sl_driver_call *call);
/* Ends early if the plugin goes down. */
void sl_driver_sleep(sl_driver *driver, int64_t ms);

/* For messages: the names of all kinds, each with a suffix, as in "steps nor metrics". */
const char *sl_driver_list_kinds(sl_arena *arena, const char *suffix, const char *separator);

/* "RUNNING" for "PHASE_RUNNING"; "" when there is none. */
const char *sl_reply_phase(const sl_reply *reply);
/* SUCCESSFUL, or a measured value. */
bool sl_reply_is_good(const sl_reply *reply);
/* ERROR, FATAL, or no valid reply. */
bool sl_reply_is_error(const sl_reply *reply);
