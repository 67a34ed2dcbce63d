/* aws_access.h: what isolation leaves to the bundled plugins that call AWS as the controller. */
#pragma once

#include "io/aws/environment.h"
#include "plugin/spec.h"

#define SL_AWS_ACCESS_VARIABLES SL_AWS_VARIABLES, "SLUICE_SIGV4_ADDRESSES"

bool sl_has_aws_access(const sl_plugin_spec *entry);

/* The paths that a process with this environment must read to get its tokens. */
sl_strings sl_aws_token_paths(sl_arena *arena, char *const *env);
