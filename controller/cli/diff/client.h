/* client.h: asks for a diff, without waiting for the answer. The requests make progress
 * whenever the session runs its loop. */
#pragma once

#include "cli/session.h"

typedef struct sl_diff_request sl_diff_request;

/* `object` is a Rollout, an Application or an ApplicationSet. `to` is NULL for its present release.
 * A Rollout's diff is worked out at once from the session's cache. */
sl_diff_request *sl_diff_ask(sl_session *session, sl_ref object, const char *to) SL_NONNULL;

/* Returns -EINPROGRESS until there is an answer; call it a few times a second. *ret is then a new
 * reference to the result, whose format docs/diff.md has:
 *
 *     {groups: [{applications: [NAME],
 *                objects: [{kind, namespace?, name, change, note?, omittedFields?,
 *                           fields: [{path, from?, to?, lines?, hidden?, random?, truncated?}]}],
 *                hooks?: [{kind, namespace?, name, phase, note?}],
 *                kept?: [{kind, namespace?, name, note}], omittedObjects?}],
 *      errors: [{application, message}], skipped?: [{application, message}], truncated?}
 *
 * `from` and `to` are any JSON, and absent where the field is. A value of several lines has `lines`
 * in their place: strings that begin with "-", "+", " " or "@". A Rollout's group names no
 * Application. Later calls give the same answer. */
int sl_diff_poll(sl_diff_request *request, json_t **ret, sl_error *err);

/* Frees the request, answered or not, and has the controller stop its work. Call it before the
 * session is closed. Accepts NULL. */
void sl_diff_cancel(sl_diff_request *request);
