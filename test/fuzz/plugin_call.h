/* plugin_call.h: calls a plugin that is linked in, as the controller would: from the bytes of the
 * request, through the C SDK, to the controller's check of the reply. */
#pragma once

#include <sluice/plugin.h>

#include "fuzz.h"

/* `name` is that of a method. `request` is as in plugin/message.h, with JSON fields as values.
 * Returns the reply, or NULL if the request or the reply is refused. */
json_t *fuzz_call_plugin(sl_arena *arena, const sluice_plugin *plugin, const char *name,
                         const json_t *request);

/* The members of a request that Validate and Describe take. */
json_t *fuzz_validate_request(sl_arena *arena, const json_t *request);
