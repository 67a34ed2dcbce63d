/* inputs.h: what the flags of `sluice plugin check` and `run` put in place of a release. */
#pragma once

#include "base/error.h"
#include "cli/subcommand.h"

/* clang-format off */
#define SL_PLUGIN_INPUT_FLAGS                                                                      \
    {"config", 'c', "YAML", "The plugin's config, as YAML or JSON, or @FILE"},                     \
    {"resource", 0, "FILE", "Manifest of the object that calls are about; else a small example"},  \
    {"namespace", 'n', "NAME", "Namespace of that object, and of its Secrets"},                    \
    {"secrets", 0, "FILE", "Secret manifests for secretKeyRef; else the cluster's; may be repeated"}, \
    {"set-output", 0, "NAME=VALUE", "What {{outputs.NAME}} stands for; may be repeated"},          \
    {"step", 0, "N", "Number of the step or gate, from 1", "1"},                                   \
    {"wave", 0, "N", "Make it a gate after this wave, from 1"},                                    \
    {"target", 0, "YAML", "Make it a gate of a wave that released this; may be repeated"},         \
    {"objects", 0, "FILE", "For a router: its objects, and perhaps the Rollout; may be repeated"}, \
    {"stable-service", 0, "NAME", "For a router; else the Rollout's, or `stable`"},                \
    {"canary-service", 0, "NAME", "For a router; else the Rollout's, or `canary`"},                \
    SL_CLUSTER_FLAGS
/* clang-format on */

/* All of it lives in the command's arena. */
typedef struct sl_driver_inputs {
    const sl_args *args;
    json_t *config;        /* as it was written; NULL if there is none */
    json_t *resource;      /* NULL for the example */
    const char *namespace; /* NULL unless the flag or the resource has one */
    int64_t step_index, wave_index;
    json_t *targets; /* as in a StepRequest; NULL unless the step is a gate */
    json_t *outputs;
    json_t *objects;          /* the manifests of --objects */
    json_t *secret_manifests; /* NULL without --secrets */

    /* By sl_driver_inputs_fill(). */
    json_t *step_config;
    json_t *secrets; /* the values that it holds */
} sl_driver_inputs;

/* Reads the file, or without one the text. `example` is what the text could have been. */
int sl_driver_read_mapping(sl_arena *arena, const char *path, const char *text, const char *example,
                           json_t **ret, sl_error *err);

/* Returns an exit code. */
int sl_driver_inputs_read(const sl_args *args, sl_driver_inputs *ret);

/* Fills outputs and Secrets into the config, as the controller does for a step. It asks the cluster
 * only if the config names a Secret, and then only without --secrets or with a flag for the
 * cluster.
 */
int sl_driver_inputs_fill(sl_driver_inputs *inputs, sl_error *err);
