#include "cli/dashboard/calls.h"

#include "base/text.h"
#include "cli/dashboard/offers.h"
#include "cli/release_commands.h"
#include "status_tree/attention.h"
#include "status_tree/command_state.h"
#include "status_tree/status_tree.h"

/* What the cache holds may be out of date, and a call that needs the server would hang. */
static int check_contact(const sl_viewer *viewer, sl_error *err)
{
    if (sl_session_is_cut_off(viewer->session))
        return sl_error_set(err, -ETIMEDOUT, "The cluster's API server does not answer.");
    return 0;
}

static int find(const sl_viewer *viewer, const sl_web_request *request, sl_ref *ret, sl_error *err)
{
    const char *namespace = sl_web_query(request, "namespace");
    const char *object = sl_web_query(request, "object");
    if (sl_empty(namespace) || !object)
        return sl_error_set(err, -EINVAL, "namespace and object are required");
    int r = sl_ref_parse(object, ret, err);
    ret->namespace = namespace;
    return r < 0 ? r : check_contact(viewer, err);
}

static bool is_on(const sl_web_request *request, const char *name)
{
    return sl_equal(sl_web_query(request, name), "true");
}

/* ---- Reading. */

typedef json_t *view_fn(sl_pass *pass, const sl_viewer *viewer);

typedef struct viewing {
    const sl_viewer *viewer;
    view_fn *fn;
    json_t *seen;
} viewing;

static int look(sl_pass *pass, void *userdata, sl_error *err)
{
    (void)err;
    viewing *self = userdata;
    json_decref(self->seen);
    self->seen = json_incref(self->fn(pass, self->viewer));
    return 0;
}

static int view(const sl_viewer *viewer, sl_ref object, view_fn *fn, json_t **ret, sl_error *err)
{
    viewing self = {viewer, fn};
    int r = sl_session_run(viewer->session, object, look, &self, err);
    if (r == 0 && object.kind && sl_access_settle(viewer->access))
        r = sl_session_run(viewer->session, object, look, &self, err);
    if (r == 0)
        *ret = SL_TAKE(self.seen);
    json_decref(self.seen);
    return r;
}

static json_t *overview(sl_pass *pass, const sl_viewer *viewer)
{
    return sl_attention(pass, viewer->namespace, false);
}

static json_t *searchable_overview(sl_pass *pass, const sl_viewer *viewer)
{
    return sl_attention(pass, viewer->namespace, true);
}

static json_t *tree_with_offers(sl_pass *pass, const sl_viewer *viewer)
{
    json_t *tree = sl_status_tree(pass, pass->self);
    sl_offers_add(pass, viewer->access, tree);
    return tree;
}

static int outline(sl_web_request *request, json_t **ret, sl_error *err, void *userdata)
{
    const sl_viewer *viewer = userdata;
    sl_ref object = {0};
    int r = sl_web_query(request, "object") ? find(viewer, request, &object, err)
                                            : check_contact(viewer, err);
    view_fn *fn = object.kind                ? tree_with_offers
                  : is_on(request, "search") ? searchable_overview
                                             : overview;
    return r < 0 ? r : view(viewer, object, fn, ret, err);
}

static int diff(sl_web_request *request, json_t **ret, sl_error *err, void *userdata)
{
    sl_viewer *viewer = userdata;
    const char *id = sl_web_query(request, "id");
    sl_ref object = {0};
    int r = sl_empty(id) ? sl_error_set(err, -EINVAL, "id is required")
                         : find(viewer, request, &object, err);
    if (r == 0 && object.kind == &sl_kind_experiment)
        r = sl_error_set(err, -EINVAL, "an Experiment has no diff");
    if (r == 0)
        r = sl_diffs_get(&viewer->diffs, viewer->session, id, object, sl_web_query(request, "to"),
                         ret, err);
    if (r != -EINPROGRESS)
        return r;
    *ret = json_pack("{s:b}", "pending", true);
    return 0;
}

/* ---- Ordering. */

static int read_command(const sl_web_request *request, sl_command *ret, sl_error *err)
{
    const char *verb = sl_web_query(request, "verb");
    if (!sl_one_of(verb,
                   SL_STRINGS("promote", "pause", "abort", "retry", "sync", "restart", "rollback")))
        return sl_error_set(err, -EINVAL,
                            "verb must be promote, pause, abort, retry, sync, restart or rollback");
    *ret = (sl_command){sl_command_verb_named(verb), .full = is_on(request, "full"),
                        .prune = is_on(request, "prune"), .to = sl_web_query(request, "to"),
                        .reason = sl_web_query(request, "reason")};
    sl_promotion_words words = {is_on(request, "resume"), sl_web_query(request, "step"),
                                sl_web_query(request, "wave"), sl_web_query(request, "gate"),
                                sl_web_query(request, "release")};
    return sl_promotion_read(words, &ret->only, err);
}

static int check_state(sl_pass *pass, void *shown, sl_error *err)
{
    if (sl_equal(shown, sl_command_state_of(pass->arena, pass->self).digest.hex))
        return 0;
    return sl_error_set(err, -EBUSY,
                        "%s: nothing was done: its release has changed since the page showed it. "
                        "Look again before you repeat the command",
                        sl_ref_text(pass->arena, pass->self->ref));
}

static int order(sl_web_request *request, json_t **ret, sl_error *err, void *userdata)
{
    (void)ret;
    const sl_viewer *viewer = userdata;
    sl_ref object = {0};
    sl_command command = {0};
    int r = read_command(request, &command, err);
    if (r == 0)
        r = find(viewer, request, &object, err);
    if (r < 0)
        return r;
    const char *shown = sl_web_query(request, "state");
    command.as_compared = shown;
    sl_session_require(viewer->session, shown ? check_state : NULL, (void *)shown);
    r = sl_command_send(viewer->session, object, command, err);
    sl_session_require(viewer->session, NULL, NULL);
    return r;
}

const sl_dashboard_call sl_dashboard_calls[] = {
    {"GET", "/api/outline", outline},
    {"GET", "/api/diff", diff},
    {"POST", "/api/order", order},
    {0},
};
