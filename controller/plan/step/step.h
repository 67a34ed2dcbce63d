/* step.h: the steps of a canary, and the gates after a wave. A runner runs one list of steps in one
 * attempt at a release. Its owner is the pass's own object.
 *
 * The owner keeps the current index and the runner's state in its status. Each pass goes:
 *
 *     sl_step_runner runner = {pass, steps, ..., .state = <from the status>};
 *     for (; index < count && sl_step_poll(&runner, index).verdict == SL_STEP_PASSED; index++)
 *         sl_step_runner_leave_step(&runner);
 *     sl_cleanups_settle(&runner);
 *     sl_set_status(pass, <with index and runner.state>);
 *     sl_step_runner_act(&runner);
 *
 * Nothing is called or created unless that status write succeeds, so every step is recorded before
 * it starts. */
#pragma once

#include "api/field.h"
#include "domain/analysis_status.h"
#include "plan/step/plugin_entry.h"

typedef struct sl_step sl_step;
typedef struct sl_step_runner sl_step_runner;

typedef enum sl_step_verdict {
    SL_STEP_RUNNING,
    SL_STEP_PAUSED, /* in a pause step; the owner ends one that has no duration by skipping it */
    SL_STEP_INCONCLUSIVE, /* a person decides */
    SL_STEP_PASSED,
    SL_STEP_FAILED,
} sl_step_verdict;

sl_step_verdict sl_step_verdict_of(sl_analysis_phase phase);

typedef struct sl_step_result {
    sl_step_verdict verdict;
    /* Why the step waits or failed, in the plugin's or the analysis's own words. It does not name
     * the step, and may be NULL. */
    const char *message;
    bool answered; /* this pass took in a plugin's reply */
    bool waiting;  /* that reply says that the plugin waits for a person or a time of day */
    bool starting; /* the AnalysisRun does not exist yet */
    bool stuck;    /* nor can it be made, so the progress deadline runs */
    /* The step PASSED without making its check: its plugin is disabled, or its AnalysisRun was
     * terminated. Do not show it as passed. */
    bool skipped;
} sl_step_result;

/* ---- Types of steps. An owner lists the types that it allows, and may add its own. */

typedef struct sl_step_type {
    const char *key; /* the member that a step of this type has: "pause", "setWeight" */
    void (*parse)(sl_field *member, sl_step *step);
    sl_step_result (*run)(sl_step_runner *runner, size_t index);
    /* For messages: "plugin webhook". Without this function, a step is called by its key. */
    const char *(*describe)(sl_arena *arena, const sl_step *step);
    bool untimed; /* the step takes as long as it takes: no progress deadline applies */
} sl_step_type;

extern const sl_step_type sl_pause_step, sl_analysis_step, sl_plugin_step;

#define SL_PAUSE_FOR_EVER (-1)

struct sl_step {
    const sl_step_type *type; /* never NULL, even after an error */
    int64_t weight;           /* setWeight */
    int64_t pause_ms;
    sl_field *analysis; /* templates, args and the rest */
    const char *plugin;
    json_t *config;       /* the plugin's, or NULL */
    sl_field *experiment; /* NULL for any other type of step */
};

typedef SL_LIST(sl_step) sl_steps;

#define SL_STEP_TYPES(...) ((const sl_step_type *const[]){__VA_ARGS__, NULL})

/* Reads a step that has exactly one member, the key of one of `types`. Errors go to the field. */
sl_step sl_step_parse(sl_field *step, const sl_step_type *const *types);

/* "step 2/5 (plugin webhook)" */
const char *sl_step_name(sl_arena *arena, sl_steps steps, size_t index);

/* ---- What the owner stores. */

/* An AnalysisRun, as its owner's status names it: {name, status, message}. */
typedef struct sl_analysis_record {
    const char *name; /* NULL if there is no run */
    sl_analysis_phase phase;
    const char *message;
} sl_analysis_record;

sl_analysis_record sl_analysis_record_read(const json_t *json);
/* Sets the member `key` of `holder`, or removes it if there is no run. */
void sl_analysis_record_write(json_t *holder, const char *key, sl_analysis_record record);

/* All zero at first. */
typedef struct sl_step_runner_state {
    int64_t paused_ms;           /* when the current pause step began */
    sl_analysis_record analysis; /* the run of the current analysis step */
    /* A list in the form of a Rollout's stepPluginStatuses; read it through plugin_entry.h. It is
     * never changed in place, so it may be lent from the status. */
    json_t *plugins;
    const char *experiment; /* the name of the current experiment step's Experiment */
} sl_step_runner_state;

/* ---- Running. */

struct sl_step_runner {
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

    const char *finalizer; /* the owner's, which it has while sl_cleanups_guard_deletion() holds */
    /* From the owner's other runners; both are optional. */
    json_t *outputs;           /* see outputs.h */
    sl_plugin_entries earlier; /* the clean-ups among these go before this runner's */

    const void *context; /* for the owner's own step types */

    /* Private. */
    bool unsaved; /* state.plugins has entries that the status does not have yet */
    SL_LIST(json_t *) runs_to_create;
    sl_strings runs_to_stop;
};

/* Starts or continues a step, and stays at it: PASSED, FAILED and INCONCLUSIVE are repeated for as
 * long as the step is polled. The first pass that does not poll a step cancels its call in flight.
 */
sl_step_result sl_step_poll(sl_step_runner *runner, size_t index);
/* Whether that step, which is the current one, has been polled. Of the owner's own types, only an
 * experiment step ever has. */
bool sl_step_has_begun(const sl_step_runner *runner, size_t index);
/* Forgets the current pause and Experiment, and stops the current analysis. Call it to move past a
 * step, or to run it afresh. */
void sl_step_runner_leave_step(sl_step_runner *runner);

/* The next four only record what is to be done, and cleanup.h does it. `reason` is passed on to
 * the plugins. */

#define SL_REASON_ABORTED "the release was aborted"

/* The steps before `index` are over, finished or not, and unfinished plugin steps among them are
 * terminated. With `index` at SIZE_MAX, so is whatever else runs. It may be repeated. */
void sl_step_runner_skip(sl_step_runner *runner, size_t index, const char *reason);
/* The release is aborted: the analysis is stopped, and the plugin steps that began and did not fail
 * are undone, last first. It may be repeated. */
void sl_step_runner_abort(sl_step_runner *runner, const char *reason);

/* What becomes of the Aborts of an attempt's steps when the next attempt begins. */
typedef enum sl_step_undo {
    SL_UNDO_NOT_NEEDED, /* its release has finished */
    SL_UNDO_KEPT,       /* the same release goes on, and an abort of it undoes them too */
    SL_UNDO_DROPPED,    /* its release is left unfinished, which is worth an event */
} sl_step_undo;

/* The runner starts again, for a retry or a newer release. Call it once, while the runner still
 * names the old revisions. What runs is terminated, and only the clean-ups are kept.
 * Until one has ended, only the steps of its plugin wait. */
void sl_step_runner_reset(sl_step_runner *runner, const char *reason, sl_step_undo undo);
/* The release has finished, so no step of it will be undone. */
void sl_step_runner_finish(sl_step_runner *runner);

/* Creates and stops AnalysisRuns, each in an independent group of writes. Call it after the write
 * that stores the state. */
void sl_step_runner_act(const sl_step_runner *runner);
