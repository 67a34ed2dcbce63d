/* script.h: requests as lines of JSON, so that those of a run can be played to a real server.
 *
 *     {verb: "merge", kind: "Rollout", namespace, name, subresource, query, body, manager, dryRun}
 */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "pass/effect.h"

void sim_script_write(FILE *out, const sl_request *request);
/* The request borrows from the line. */
int sim_script_read(const json_t *line, sl_request *ret, sl_error *err);
