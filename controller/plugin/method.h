/* method.h: the calls of plugin.proto, and what makes a reply to each of them valid. */
#pragma once

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "base/buf.h"
#include "base/mask.h"
#include "plugin/kind.h"

#define SL_PLUGIN_MAX_MESSAGE_BYTES SL_KIB      /* a longer `message` is cut */
#define SL_PLUGIN_MAX_STATE_BYTES (16 * SL_KIB) /* of status_json, and of each map */
#define SL_PLUGIN_MAX_STATE_DEPTH 64
#define SL_PLUGIN_MAX_LOG_LINE_BYTES 400
#define SL_PLUGIN_MAX_PROBLEMS 50

typedef struct sl_method {
    const char *name; /* "StepPlugin/Run" */
    const ProtobufCMessageDescriptor *request, *response;
    bool optional; /* UNIMPLEMENTED, like a reply with no phase, means success */
    /* Optional: checks what only this method's reply has. */
    int (*check)(const json_t *reply, sl_error *err);
} sl_method;

/* NULL if there is none of that name. */
const sl_method *sl_method_find(const char *name);

/* The kind whose service has this method. NULL for InitPlugin, which every plugin serves. */
const sl_plugin_kind *sl_method_kind(const sl_method *method);

/* What to hide in a reply, as the forms of redact.h. Either may be NULL. */
typedef struct sl_reply_secrets {
    const json_t *own; /* of this call: hidden everywhere */
    /* From all of the plugin's recent calls: hidden only in messages. Hiding these in data too
     * would let one team's short secret corrupt another team's results. */
    const json_t *all;
    sl_mask_secrets values; /* the call's secrets themselves, for state.h */
} sl_reply_secrets;

/* Decodes and checks a reply. Fails with -EBADMSG. */
int sl_method_read_reply(const sl_method *method, const sl_buf *bytes, sl_reply_secrets secrets,
                         json_t **ret, sl_error *err);
