/* The request is a Diff object, which is created, read until it is answered, and deleted. That
 * needs no right to list or watch. */
#include "cli/diff/client.h"

#include "api/meta.h"
#include "base/alloc.h"
#include "base/text.h"
#include "plan/diff/diff.h"

#define SILENCE_MS (4 * SL_DIFF_HEARTBEAT_MS)
#define READ_EVERY_MS 200
#define INSTALL_CRD "`sluice install --crds diffs | kubectl apply --server-side -f -`"

struct sl_diff_request {
    sl_arena arena;
    sl_cache *cache;
    const char *to;
    sl_ref diff; /* it has a name for as long as the object exists */
    bool sending, cancelled;
    uint64_t version;
    int64_t read_ms, changed_ms;

    int code; /* -EINPROGRESS until there is an answer */
    sl_error why;
    json_t *result;
};

static void send_request(sl_diff_request *self, sl_request request, sl_reply_cb *cb)
{
    self->sending = true;
    sl_cache_send(self->cache, SL_LANE_CALLS, &request, cb, self);
}

static void on_deleted(const sl_reply *reply, void *userdata);

/* Does what is left to do after the answer, or after the caller has gone. */
static void clean_up(sl_diff_request *self)
{
    if (self->sending || (self->code == -EINPROGRESS && !self->cancelled))
        return;
    if (self->diff.name) {
        send_request(self, (sl_request){SL_DELETE, self->diff}, on_deleted);
    } else if (self->cancelled) {
        sl_arena_done(&self->arena);
        free(self);
    }
}

/* The controller removes a Diff that could not be deleted. */
static void on_deleted(const sl_reply *reply, void *userdata)
{
    (void)reply;
    sl_diff_request *self = userdata;
    self->sending = false;
    self->diff.name = NULL;
    clean_up(self);
}

static bool is_silent(const sl_diff_request *self)
{
    return sl_monotonic_ms() - self->changed_ms >= SILENCE_MS;
}

static int read_answer(sl_diff_request *self, const json_t *diff)
{
    if (sl_version(diff) != self->version)
        self->changed_ms = sl_monotonic_ms();
    self->version = sl_version(diff);
    const json_t *status = sl_json_at(diff, "status");
    if (sl_json_at(status, "finishedAt")) {
        self->result =
            sl_arena_json(&self->arena, sl_json_load_stored(sl_json_str(status, "result")));
        return self->result
                   ? 0
                   : sl_error_set(&self->why, -EIO, "%s",
                                  sl_or(sl_json_str(status, "error"), "the answer is empty"));
    }
    if (!is_silent(self))
        return -EINPROGRESS;
    if (status)
        return sl_error_set(&self->why, -ETIMEDOUT,
                            "the controller has stopped working on the diff; see whether it runs");
    return sl_error_set(&self->why, -ETIMEDOUT,
                        "no controller has answered in %d s. One must run the part "
                        "`application` for the namespace %s, and may need the newer roles that "
                        "`sluice install` prints. It can take a minute to notice them",
                        (int)(SILENCE_MS / SL_SECOND), self->diff.namespace);
}

static int explain(sl_diff_request *self, const sl_reply *reply)
{
    sl_error *why = &self->why;
    bool may_pass = reply->code == -EIO || reply->code == -ETIMEDOUT || reply->code == -EAGAIN;
    if (may_pass && self->diff.name && !is_silent(self))
        return -EINPROGRESS;
    if (reply->code == -EACCES)
        return sl_error_set(
            why, reply->code,
            "%s; ask for a binding to the ClusterRole sluice-diff in the namespace %s",
            reply->error, self->diff.namespace);
    if (reply->code == -ENOENT && self->diff.name)
        return sl_error_set(
            why, reply->code,
            "the Diff %s was deleted before it was answered, as happens after %d minutes",
            self->diff.name, (int)(SL_DIFF_LIFETIME_MS / SL_MINUTE));
    if (reply->code == -ENOENT && !sl_skip_prefix(reply->error, "namespaces "))
        return sl_error_set(why, reply->code,
                            "the CRD diffs.sluice.dev is not installed: run " INSTALL_CRD
                            ", and apply the roles that `sluice install` prints");
    return sl_error_set(why, reply->code, "%s", reply->error);
}

static void on_reply(const sl_reply *reply, void *userdata)
{
    sl_diff_request *self = userdata;
    self->sending = false;
    self->read_ms = sl_monotonic_ms();
    if (reply->code == 0 && !self->diff.name)
        self->diff.name = sl_arena_strdup(&self->arena, sl_name(reply->body));
    self->code = reply->code == 0 ? read_answer(self, reply->body) : explain(self, reply);
    if (reply->code == -ECANCELED) /* the session is closing */
        self->diff.name = NULL;
    clean_up(self);
}

static int diff_rollout(sl_pass *pass, void *userdata, sl_error *err)
{
    sl_diff_request *self = userdata;
    json_t *result = NULL;
    int r = sl_diff_rollout(pass, self->to, &result, err);
    self->result = sl_arena_json(&self->arena, json_incref(result));
    return r;
}

sl_diff_request *sl_diff_ask(sl_session *session, sl_ref object, const char *to)
{
    sl_diff_request *self = sl_alloc(sizeof *self);
    *self = (sl_diff_request){.cache = sl_session_cache(session), .code = -EINPROGRESS};
    self->to = sl_arena_strdup(&self->arena, sl_or(to, NULL));
    self->diff = (sl_ref){NULL, &sl_kind_diff, sl_arena_strdup(&self->arena, object.namespace)};
    if (object.kind == &sl_kind_rollout) {
        self->code = sl_session_run(session, object, diff_rollout, self, &self->why);
        return self;
    }
    json_t *body =
        sl_arena_pack(&self->arena, "{s:s, s:s, s:{s:s}, s:{s:s, s:o, s:o*}}", "apiVersion",
                      sl_kind_diff.api_version, "kind", sl_kind_diff.name, "metadata",
                      "generateName", "diff-", "spec", "kind", object.kind->name, "name",
                      sl_json_text(object.name), "to", self->to ? sl_json_text(to) : NULL);
    send_request(self, (sl_request){SL_CREATE, self->diff, .body = body}, on_reply);
    return self;
}

int sl_diff_poll(sl_diff_request *request, json_t **ret, sl_error *err)
{
    if (request->code == -EINPROGRESS && !request->sending &&
        sl_monotonic_ms() - request->read_ms >= READ_EVERY_MS)
        send_request(request, (sl_request){SL_GET, request->diff}, on_reply);
    /* The answer waits for the deletion, since a command exits as soon as it has one. */
    if (request->code == -EINPROGRESS || request->sending)
        return -EINPROGRESS;
    if (request->code < 0)
        return sl_error_set(err, request->code, "%s", request->why.text);
    *ret = json_incref(request->result);
    return 0;
}

void sl_diff_cancel(sl_diff_request *request)
{
    if (!request)
        return;
    request->cancelled = true;
    clean_up(request);
}
