/* parts.h: what several scenarios use. */
#pragma once

#include "world.h"

/* Why a plugin fails a step, and why a chart does not render. A status must repeat these. */
#define SIM_VERDICT "the smoke tests fail"
#define SIM_BROKEN "the template is broken"

/* A Rollout with one pod, no steps, and a progress deadline that no run reaches. It spells out
 * the defaults of the CRD, which the simulated API server does not know. */
json_t *sim_rollout(world *w, const char *name, const char *image);
json_t *sim_canary_of(const json_t *rollout);
/* Of anything that has a pod template. */
const char *sim_image_of(const json_t *holder);
/* The Rollout itself, or the Deployment that its workloadRef names; NULL if that is gone. */
const json_t *sim_template_holder(world *w, const json_t *rollout);
/* Whether a Rollout says that it is Healthy on the spec that it has now. */
bool sim_is_healthy(const json_t *rollout);

/* A step or gate whose config has a secret in it, and that number. */
json_t *sim_plugin_step(world *w, const char *plugin, int64_t number);
/* Whether a plugin's call is answered with a verdict. If not, *ret is the answer: that it is still
 * running, an error, or that a Terminate or an Abort is done. */
bool sim_is_verdict_due(world *w, const sl_plugin_call *call, sl_reply *ret);
sl_reply sim_verdict(world *w, bool passes);

/* The AnalysisTemplate `errors`, whose metric plugin is told the argument `subject`, `count` times.
 */
void sim_create_analysis_template(world *w, int count);
/* `argument` is the YAML of its value or valueFrom. */
json_t *sim_analysis_step(world *w, const char *argument);
/* What a call of that metric is about; NULL if the call is another. */
const char *sim_metric_subject(world *w, const sl_plugin_call *call);
sl_reply sim_measurement(world *w, bool passes);

/* In a registry, variant N of a chart is version 1.N.0; in Git it is a commit with that number. */
const char *sim_version(world *w, int64_t variant);
const char *sim_commit(world *w, int64_t variant);
/* From either, or from an image that is a number. */
int64_t sim_variant(const char *revision);
/* The variant that a render job is asked for. */
int64_t sim_variant_to_render(const sl_job *job);
/* The answer to a job that asks for a chart's digest. */
sl_reply sim_digest(world *w, const sl_job *job);
