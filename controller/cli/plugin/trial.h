/* trial.h: one step or measurement that `sluice plugin` has a plugin do, from its first Run
 * to the end of its clean-up. It lives in the driver's arena. */
#pragma once

#include "cli/plugin/requests.h"

/* A person is watching, so a plugin that names no wait gets a shorter one than the controller's. */
#define SL_TRIAL_DEFAULT_WAIT_MS SL_SECOND

/* The last Terminate or Abort. */
typedef struct sl_trial_cleanup {
    json_t *request;
    sl_driver_call *call;  /* the latest */
    const sl_reply *fault; /* the first that was no valid reply, or NULL */
    int errors;            /* in a row */
    bool ended;
} sl_trial_cleanup;

typedef struct sl_trial {
    const sl_plugin_kind *kind;
    json_t *request;       /* for its next call, with the state that the plugin last gave */
    const sl_reply *reply; /* the latest to Run or Resume; NULL while there is none */
    sl_trial_cleanup cleanup;
} sl_trial;

typedef SL_LIST(sl_trial *) sl_trials;

sl_trial *sl_trial_new(sl_driver *driver, const sl_plugin_kind *kind);

/* Waits for the reply to a Run or Resume of the trial, and keeps its state. */
const sl_reply *sl_trial_await(sl_trial *trial, sl_driver_call *call);

/* Whether the controller would send Terminate once the result is no longer needed. */
bool sl_trial_is_unfinished(const sl_trial *trial);
/* Whether it would send Abort if the release failed. */
bool sl_trial_can_be_undone(const sl_trial *trial);

/* Sends Terminate or Abort to all the trials at once, and again while they answer RUNNING, for up
 * to timeout_ms. The controller would also try an error for that long; here it gets three tries. */
void sl_trials_clean_up(sl_driver *driver, sl_trials trials, const char *method, const char *reason,
                        int64_t timeout_ms);

/* Whether the last clean-up succeeded, or the plugin refused the work and so had none to do. */
bool sl_trial_is_clean(const sl_trial *trial);
