/* outputs.h: what plugin steps hand to later steps, as {{outputs.NAME}}. The latest step that gave
 * an output of that name counts. */
#pragma once

#include "plan/step/step.h"

/* By name: a string, or a masked part as domain/secret.h has it. Those of the runner's steps
 * that have passed come on top of `runner->outputs`. */
json_t *sl_outputs_of(const sl_step_runner *runner);
/* Adds those of a runner's state to such an object. */
void sl_outputs_add(sl_pass *pass, json_t *outputs, sl_step_runner_state state);

/* A copy of the config, which may be NULL, with the tags in its strings filled in. An output that
 * holds a Secret's value is left for sl_secret_fill(). Fails with -ENOENT if an output is missing.
 */
int sl_outputs_fill_config(sl_pass *pass, const json_t *outputs, json_t *config, json_t **ret,
                           sl_error *err);
/* The same for a text that is stored as it is, so an output that holds a Secret's value fails. */
int sl_outputs_fill_text(sl_pass *pass, const json_t *outputs, const char *text, const char **ret,
                         sl_error *err);
