/* supervisor.h: keeps one configured plugin available. It fetches the program, starts an instance
 * when a call needs one, backs off after failures, and replaces the instance when the entry
 * changes. Loop thread only. */
#pragma once

#include <sys/queue.h>

#include "plugin/config.h"
#include "plugin/instance.h"

typedef struct sl_supervisor sl_supervisor;

/* A call's place in the line for an instance. */
typedef struct sl_waiter {
    /* Runs once, perhaps from within any call to this module, which it must not call in turn. It
     * gets a ready instance, or else NULL and the reason. */
    void (*cb)(sl_instance *instance, int code, const char *why, void *userdata);
    void *userdata;

    sl_supervisor *supervisor; /* NULL unless it is waiting */
    TAILQ_ENTRY(sl_waiter) link;
} sl_waiter;

/* The host must outlive it. It must be configured before anything else. */
sl_supervisor *sl_supervisor_new(sl_host *host);
/* Turns away the waiters. Calls in flight finish. */
void sl_supervisor_free(sl_supervisor *supervisor);

/* Copies the entry. `headers` is for a download: an object of strings, or a string that says why
 * they cannot be had. */
void sl_supervisor_configure(sl_supervisor *supervisor, const sl_plugin_spec *entry,
                             json_t *headers);
const sl_plugin_spec *sl_supervisor_entry(const sl_supervisor *supervisor);

void sl_supervisor_wait(sl_supervisor *supervisor, sl_waiter *waiter);
/* Leaves the line, if it is in one. */
void sl_waiter_leave(sl_waiter *waiter);
/* Why the waiters are waiting, in words that follow "it is". */
const char *sl_supervisor_activity(const sl_supervisor *supervisor);

/* A call was answered, so the next failure is the first again. */
void sl_supervisor_note_success(sl_supervisor *supervisor);
