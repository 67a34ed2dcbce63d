/* context.h: what a pass has read and decided about an Experiment. */
#pragma once

#include "domain/experiment.h"
#include "plan/experiment/spec.h"
#include "plan/replicaset/read.h"
#include "plan/step/step.h"

/* On an Experiment that a person has aborted: the message that it is to fail with. */
#define EXPERIMENT_ABORT_ANNOTATION "sluice.dev/abort"

/* Argo's TemplateStatusCode. The last three are final. */
typedef enum template_phase {
    TEMPLATE_PROGRESSING,
    TEMPLATE_RUNNING,
    TEMPLATE_SUCCESSFUL,
    TEMPLATE_ERROR,
    TEMPLATE_FAILED,
} template_phase;

/* A template of the spec, or what is left of one that the spec no longer has. */
typedef struct experiment_template {
    const char *name;
    const experiment_template_spec *spec; /* NULL if the spec lacks it, or is invalid */
    const json_t *stored;                 /* its entry in the status, or NULL */
    sl_replica_set set;                   /* all zero until it exists */
    const sl_object *service;             /* its own, or NULL */
    bool weighted;                        /* the Rollout means to give it traffic */

    template_phase phase;
    const char *message;
    int64_t progress_ms; /* when it last came nearer to running: the deadline's start */
} experiment_template;

typedef struct experiment_context {
    sl_pass *pass;
    experiment_spec spec;
    const char *invalid; /* why the spec is refused, or NULL */
    SL_LIST(experiment_template) templates;
    const sl_object *rollout; /* its owner, or NULL */
    json_t *routed_ports;     /* see SL_EXPERIMENT_TRAFFIC_ANNOTATION */

    sl_analysis_phase phase;
    bool terminated;
    const char *message;
    bool held; /* nothing is created or scaled up in this pass */
    int64_t available_ms;
    sl_step_runner runner; /* only for its AnalysisRuns */
    json_t *runs;          /* status.analysisRuns */
} experiment_context;

static inline bool experiment_has_ended(const experiment_context *ex)
{
    return ex->phase != SL_ANALYSIS_RUNNING;
}

static inline bool template_has_ended(const experiment_template *template)
{
    return template->phase >= TEMPLATE_SUCCESSFUL;
}

/* The first verdict is final: a Rollout may have acted on it. */
static inline void experiment_end(experiment_context *ex, sl_analysis_phase verdict,
                                  const char *message)
{
    if (experiment_has_ended(ex))
        return;
    ex->phase = verdict;
    ex->message = message;
}

/* As under Argo, the phase is Successful. A condition says that it was cut short. */
static inline void experiment_terminate(experiment_context *ex, const char *message)
{
    ex->terminated |= !experiment_has_ended(ex);
    experiment_end(ex, SL_ANALYSIS_SUCCESSFUL, message);
}
