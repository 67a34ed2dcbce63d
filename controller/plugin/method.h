/* method.h: the calls of plugin.proto, and what makes a reply to each of them valid. */
#pragma once

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "base/buf.h"
#include "base/error.h"

#define SL_PLUGIN_MAX_MESSAGE_BYTES SL_KIB      /* a longer `message` is cut */
#define SL_PLUGIN_MAX_STATE_BYTES (16 * SL_KIB) /* of status_json, and of each metadata map */
#define SL_PLUGIN_MAX_STATE_DEPTH 64

typedef enum sl_plugin_role {
    SL_STEP_PLUGIN,
    SL_METRIC_PLUGIN,
    SL_PLUGIN_ROLES,
} sl_plugin_role;

typedef struct sl_method {
    const char *name; /* "StepPlugin/Run" */
    sl_plugin_role role;
    const ProtobufCMessageDescriptor *request, *response;
    bool optional; /* UNIMPLEMENTED, like a reply with no phase, means success */
} sl_method;

/* NULL if there is none of that name. */
const sl_method *sl_method_find(const char *name);

/* Decodes and checks a reply, and hides `secret_forms` (see redact.h) in it. Fails with -EBADMSG.
 */
int sl_method_read_reply(const sl_method *method, const sl_buf *bytes, const json_t *secret_forms,
                         json_t **ret, sl_error *err);
