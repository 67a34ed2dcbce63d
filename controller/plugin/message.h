/* message.h: protobuf messages to and from the JSON form that pass/effect.h describes. Both ways
 * walk protobuf-c's descriptors, so a field added to plugin.proto needs no code here. */
#pragma once

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>

#include "base/buf.h"
#include "base/error.h"

/* Appends the wire form. A member that the message lacks, or of the wrong type, is an error. */
int sl_message_encode(const ProtobufCMessageDescriptor *type, json_t *value, sl_buf *out,
                      sl_error *err);

/* Unknown fields are skipped. An unknown enum value, and a string that is not UTF-8 or holds a NUL,
 * are errors that name the field. */
int sl_message_decode(const ProtobufCMessageDescriptor *type, const void *bytes, size_t length,
                      json_t **ret, sl_error *err);
