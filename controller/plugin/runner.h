/* runner.h: takes one version of a plugin's entry to a ready instance. It fetches the program,
 * starts it when asked to, backs off after failures, and stops it when it is idle. Loop thread
 * only. */
#pragma once

#include "plugin/instance.h"
#include "plugin/spec.h"

typedef struct sl_runner sl_runner;

/* These run from the loop, never from within a call to this module. */
typedef struct sl_runner_events {
    /* Whether to start the program now that it is fetched. It must not call this module. */
    bool (*is_needed)(const sl_runner *runner, void *userdata);
    /* It is ready, or its back-off is over, or it has failed with `failure`. This may free it. */
    void (*changed)(sl_runner *runner, const char *failure, void *userdata);
} sl_runner_events;

/* `access` is as for sl_fetch_start(). The host and the events must outlive the runner. */
sl_runner *sl_runner_new(sl_host *host, const sl_plugin_spec *entry, json_t *access,
                         const sl_runner_events *events, void *userdata);
/* Calls in flight finish. Accepts NULL. */
void sl_runner_free(sl_runner *runner);

/* Takes over an entry that is for the same process. With new `access`, a fetch that has not
 * succeeded starts over. */
void sl_runner_update(sl_runner *runner, const sl_plugin_spec *entry, json_t *access);
const sl_plugin_spec *sl_runner_entry(const sl_runner *runner);

/* Takes the next step towards an instance, and returns the instance if it is ready. */
sl_instance *sl_runner_advance(sl_runner *runner);

/* Whether it has answered InitPlugin, and either runs or can be started again as it was. */
bool sl_runner_is_proven(const sl_runner *runner);

typedef struct sl_runner_status {
    sl_instance *ready;   /* or NULL */
    const char *activity; /* what it is doing to get ready, in words that follow "it is"; or NULL */
    const json_t *about;  /* its last InitPluginResponse, or NULL */
    const char *failure;  /* the last one, unless it has been ready since */
    /* With `failure`: the one that began this run of failures, and its time. Later ones can differ
     * at every try, as when they quote a line with a time. */
    const char *first_failure;
    int64_t first_failure_ms;
    int64_t backoff_ms; /* what is left of it */
} sl_runner_status;

sl_runner_status sl_runner_status_of(const sl_runner *runner);

/* The pause after its last failure, if the back-off could grow to longest_ms. */
int64_t sl_runner_pause_ms(const sl_runner *runner, int64_t longest_ms);

/* Resets the back-off. */
void sl_runner_note_success(sl_runner *runner);
