/* session.h: a command's view of a cluster. It runs passes as the engine does, over a cache of just
 * the kinds and namespaces that they read, so commands are planners too. Passes get no async calls.
 */
#pragma once

#include "cli/subcommand.h"
#include "kube/cache.h"
#include "pass/pass.h"

typedef struct sl_session sl_session;

/* From SL_CLUSTER_FLAGS and SL_NAMESPACE_FLAG. */
int sl_session_open(const sl_args *args, sl_session **ret, sl_error *err);
void sl_session_close(sl_session **pointer);
#define SL_AUTO_SESSION SL_CLEANUP(sl_session_close) sl_session

/* Opens a session for the object that the first operand names. With no operand, the reference has
 * no kind. Its namespace is the flag's, else the context's, else "default". Returns an exit
 * code. */
int sl_session_open_on(const sl_args *args, sl_session **ret, sl_ref *ret_object);

/* Turns "rollout/NAME", or the like for a set, an Application or an Experiment, in any of kubectl's
 * spellings, into a reference without a namespace. It borrows from the text. */
int sl_ref_parse(const char *text, sl_ref *ret, sl_error *err);

/* The function may run several times, so it should print nothing until sl_session_run() returns. */
typedef int sl_session_fn(sl_pass *pass, void *userdata, sl_error *err);

/* Runs fn over the object until all that it reads is loaded, then sends its writes and events, and
 * starts over after a conflict. If `self` has no kind, the pass has no object. */
int sl_session_run(sl_session *session, sl_ref self, sl_session_fn *fn, void *userdata,
                   sl_error *err);

/* Until it is called again with NULL, every pass over an object begins with `check`, and fails if
 * that does. So what a command relies on still holds when it starts over after a conflict. */
void sl_session_require(sl_session *session, sl_session_fn *check, void *userdata);

/* For requests in the background. Their callbacks run whenever the session runs its loop. */
sl_cache *sl_session_cache(sl_session *session);

/* Reads one object with a GET, which needs no right to list. *ret is a new reference. */
int sl_session_get(sl_session *session, sl_ref ref, json_t **ret, sl_error *err);

/* Whether the API server has failed to answer for some seconds, so that the cache may be out of
 * date though no watch has ended. It asks in the background, as long as it is called. */
bool sl_session_is_cut_off(sl_session *session);

/* Runs the loop until the cache has changed since the last pass, or for timeout_ms. Returns whether
 * it has. */
bool sl_session_wait(sl_session *session, int64_t timeout_ms);
/* Runs the loop for that long, whatever changes. */
void sl_session_idle(sl_session *session, int64_t ms);
