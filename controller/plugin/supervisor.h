/* supervisor.h: keeps one configured plugin available. It finds an instance for each call. When
 * the entry changes, it lets the old version serve until the new one has answered InitPlugin. Each
 * version has a runner (runner.h). Loop thread only. */
#pragma once

#include <sys/queue.h>

#include "plugin/instance.h"
#include "plugin/spec.h"

typedef struct sl_supervisor sl_supervisor;

/* A call that waits for an instance. */
typedef struct sl_waiter {
    /* Gets a ready instance, or else NULL and the reason. It runs once, perhaps from within a call
     * to this module, so it must not call this module itself. */
    void (*cb)(sl_instance *instance, int code, const char *why, void *userdata);
    void *userdata;

    sl_supervisor *supervisor; /* NULL unless it is waiting */
    TAILQ_ENTRY(sl_waiter) link;
} sl_waiter;

/* The host must outlive the supervisor. Call sl_supervisor_configure() next. */
sl_supervisor *sl_supervisor_new(sl_host *host);
/* Fails the calls that wait. Calls in flight finish. */
void sl_supervisor_free(sl_supervisor *supervisor);

/* The entry of the version that would serve until `entry` is ready, or NULL. */
const sl_plugin_spec *sl_supervisor_outgoing(const sl_supervisor *supervisor,
                                             const sl_plugin_spec *entry);
/* Holds that version to the keys that its own location has now. Call sl_supervisor_configure()
 * next. */
void sl_supervisor_update_outgoing(sl_supervisor *supervisor, json_t *access);

/* Copies the entry. `access` is as for sl_fetch_start(). */
void sl_supervisor_configure(sl_supervisor *supervisor, const sl_plugin_spec *entry,
                             json_t *access);
const sl_plugin_spec *sl_supervisor_entry(const sl_supervisor *supervisor);
sl_plugin_status sl_supervisor_status(const sl_supervisor *supervisor);

void sl_supervisor_wait(sl_supervisor *supervisor, sl_waiter *waiter);
/* Stops waiting. Does nothing if the waiter is not waiting. */
void sl_waiter_leave(sl_waiter *waiter);
/* Why the waiters are waiting, in words that follow "it is". */
const char *sl_supervisor_activity(const sl_supervisor *supervisor);

/* Call it when a call that was sent has ended. One without an error resets the back-off. */
void sl_supervisor_note_reply(sl_supervisor *supervisor, const char *error);
