/* message.h: protobuf messages to and from JSON. Both directions walk protobuf-c's descriptors, so
 * they handle a new field of any proto3 type without new code. Limits and redaction do not come by
 * themselves: method.c must name each field of a reply that can hold a plugin's own text.
 *
 * In JSON, a field has its name in the .proto file, and its value is:
 *
 *     enum            its name, such as "PHASE_RUNNING"
 *     integer         a number; but a uint64 above INT64_MAX is a string of digits
 *     float, double   a number, or "NaN", "Infinity" or "-Infinity"
 *     bytes           base64
 *     map             an object, with integer and boolean keys written as text
 *
 * Decoding leaves out a field that has its default value, unless the field is in a oneof. */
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
