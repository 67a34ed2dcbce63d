/* step.h: pause, analysis and plugin steps. A runner is one list of them in one attempt at a
 * release: a canary's steps, or the gates after a wave. Its owner is the pass's own object.
 *
 * The owner keeps the index and the runner's state in its status. Each pass goes:
 *
 *     sl_step_runner runner = {pass, steps, ..., .state = <from the status>};
 *     while (index < count && (result = sl_step_run(&runner, index)).verdict == SL_STEP_PASSED)
 *         index++;
 *     sl_step_runner_settle(&runner);
 *     sl_set_status(pass, <with index and runner.state>);
 *     sl_step_runner_act(&runner);
 *
 * Nothing is called or created unless that status write succeeds, so every step is on record before
 * it starts. */
#pragma once

#include "api/field.h"
#include "pass/pass.h"

#define SL_PAUSE_FOR_EVER (-1)

typedef struct sl_step {
    enum {
        SL_STEP_OTHER, /* the owner's own, such as setWeight */
        SL_STEP_PAUSE,
        SL_STEP_ANALYSIS,
        SL_STEP_PLUGIN,
    } kind;
    int64_t pause_ms;
    sl_field *analysis; /* templates, args and the rest */
    const char *plugin;
    json_t *config; /* the plugin's, or NULL */
} sl_step;

typedef SL_LIST(sl_step) sl_steps;

/* Reads the `pause`, `analysis` or `plugin` member of a step; more than one is an error. With none
 * it gives SL_STEP_OTHER. The caller refuses the members that it does not know. */
sl_step sl_step_parse(sl_field *step);

/* All zero at first. The JSON is never changed in place, so it may be lent from the status. */
typedef struct sl_step_runner_state {
    int64_t paused_ms; /* when the current pause step began */
    json_t *analysis;  /* the current analysis step's run: {name, status, message} */
    json_t *plugins;   /* a list in the form of a Rollout's stepPluginStatuses */
} sl_step_runner_state;

typedef struct sl_step_runner {
    sl_pass *pass;
    sl_steps steps;
    sl_step_runner_state state;

    /* For StepRequest, and for an analysis argument's podTemplateHashValue. */
    const char *stable_revision, *new_revision;
    json_t *resource;   /* what plugins are shown in place of the owner; optional */
    int64_t wave_index; /* gates only */
    json_t *targets;    /* gates only: a list of plugin.proto's Target in its JSON form */

    /* AnalysisRuns are named PREFIX-INDEX, then with .1, .2 for later attempts. The prefix must
     * differ between the runners of one owner. */
    const char *run_prefix;
    json_t *run_labels, *run_annotations; /* optional */

    /* Private. */
    bool unsaved; /* state.plugins has entries that the status does not have yet */
    SL_LIST(json_t *) runs_to_create;
    sl_strings runs_to_stop;
} sl_step_runner;

typedef enum sl_step_verdict {
    SL_STEP_RUNNING,
    SL_STEP_PAUSED, /* in a pause step; the owner ends one that has no duration by skipping it */
    SL_STEP_INCONCLUSIVE, /* a person decides */
    SL_STEP_PASSED,
    SL_STEP_FAILED,
} sl_step_verdict;

typedef struct sl_step_result {
    sl_step_verdict verdict;
    /* Why it waits or failed, in the plugin's or the analysis's own words, without naming the step.
     * It may be NULL. */
    const char *message;
    /* In the pass that takes in a plugin's reply: that it did, and whether the plugin said that it
     * waits for a person or an hour. */
    bool answered, waiting;
    bool starting; /* the AnalysisRun does not exist yet */
} sl_step_result;

/* Starts or continues a step that is not SL_STEP_OTHER. A call in flight is cancelled by the first
 * pass that does not run its step. FAILED and INCONCLUSIVE are repeated for as long as it is run.
 */
sl_step_result sl_step_run(sl_step_runner *runner, size_t index);

/* These three only record what is to be done, and may be repeated at every pass. `reason` is passed
 * on to the plugins. */

/* The steps before `index` are over, finished or not: a person skipped them. Unfinished plugin
 * steps are terminated. With `index` at SIZE_MAX, so is whatever else runs. */
void sl_step_runner_skip(sl_step_runner *runner, size_t index, const char *reason);
/* The release is aborted: the analysis is stopped, and the plugin steps that began and did not fail
 * are undone, last first. */
void sl_step_runner_abort(sl_step_runner *runner, const char *reason);
/* The runner starts again, for a retry or a newer release. Call it once, while the runner still
 * names the old revisions. What runs is terminated, and the old state is dropped once its plugins
 * have been told; until then, only plugin steps wait. */
void sl_step_runner_reset(sl_step_runner *runner, const char *reason);

/* Forgets the current pause and stops the current analysis, when the owner moves past a step that
 * had not passed or wants it run afresh. */
void sl_step_runner_leave_step(sl_step_runner *runner);

/* Makes the Terminate and Abort calls that are on record, one at a time and each at most
 * SL_CLOSING_ATTEMPTS times. Call it at every pass. True once there are none left to make. */
#define SL_CLOSING_ATTEMPTS 3
bool sl_step_runner_settle(sl_step_runner *runner);
/* What went wrong in a Terminate or Abort, naming the plugin; or NULL. */
const char *sl_step_runner_error(const sl_step_runner *runner);

/* Creates and stops AnalysisRuns. Call it after the write that stores the state. */
void sl_step_runner_act(sl_step_runner *runner);
