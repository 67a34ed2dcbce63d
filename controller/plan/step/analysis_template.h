/* analysis_template.h: from an `analysis` block, as a canary or a gate writes it, to the spec of an
 * AnalysisRun.
 *
 *     analysis:
 *       templates: [{templateName: error-rate}, {templateName: latency, clusterScope: true}]
 *       args: [{name: hash, valueFrom: {podTemplateHashValue: Latest}}]
 *       dryRun: [{metricName: latency}]
 *       measurementRetention: [{metricName: errors, limit: 20}]
 *       analysisRunMetadata: {labels: {...}, annotations: {...}}
 */
#pragma once

#include "api/field.h"
#include "pass/pass.h"

typedef struct sl_analysis_use {
    json_t *block;
    /* What `podTemplateHashValue: Stable` and `Latest` stand for. */
    const char *stable_revision, *new_revision;
    /* A step must end, so only a background analysis may have a metric that runs for ever. */
    bool background;
    /* Only a check, before the step is reached: a `fieldRef` may name a field that is not set yet.
     */
    bool ahead;
    /* Optional, with `ahead`: gains "args.NAME": "{{args.NAME}}" for each argument whose value in
     * the spec only stands in for one that is not known yet. */
    json_t *unknown_args;
    const json_t *outputs; /* without `ahead`; see outputs.h */
} sl_analysis_use;

/* Checks the block's own shape, offline; errors go to the field. Only a background block may have
 * `startingStep`. That and `analysisRunMetadata` are for the caller to act on. */
void sl_analysis_block_check(sl_field *block, bool background);
/* The same for its `args` alone. */
void sl_analysis_args_check(sl_field *args);

/* Gives each of the block's own `args` its value, in place. */
int sl_analysis_args_resolve(sl_pass *pass, const sl_analysis_use *use, sl_error *err);

/* Reads the templates from the cache, those without clusterScope from self's namespace, and merges
 * them with the block; a `fieldRef` reads self. The spec has been validated, and lives in the
 * pass's arena. Fails with -ENOENT if a template is missing, -EAGAIN if it cannot be read now, else
 * -EINVAL; the text names the template, and the caller adds the block's path. It calls nothing
 * and writes nothing, so it also serves to validate a block ahead of its step. */
int sl_analysis_spec_build(sl_pass *pass, const sl_analysis_use *use, json_t **ret, sl_error *err);
