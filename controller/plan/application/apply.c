#include "plan/application/apply.h"

#include <string.h>

#include "api/field_set.h"
#include "api/meta.h"
#include "base/text.h"
#include "domain/secret.h"
#include "plan/application/ownership.h"

#define UNKNOWN_FIELD "field not declared in schema"
#define MISSHAPEN "failed to create typed patch object"

sl_request app_server_side_apply(sl_pass *pass, const app_manifest *manifest, json_t *body,
                                 bool dry_run)
{
    json_t *query = manifest->role.options.skip_validation
                        ? sl_pack(pass, "{s:s}", "fieldValidation", "Ignore")
                        : NULL;
    sl_ref ref = manifest->resource->ref;
    ref.name = sl_name(body);
    return (sl_request){SL_APPLY,
                        ref,
                        .query = query,
                        .body = body,
                        .manager = APP_FIELD_MANAGER,
                        .dry_run = dry_run,
                        .managed_fields = dry_run};
}

/* The merge patch that removes what we had set, sets the body, and keeps what others have set. */
static json_t *patch_for(app_context *app, const app_manifest *manifest, const json_t *body,
                         const json_t *live)
{
    sl_pass *pass = app->pass;
    json_t *rest = sl_keep(pass, json_deep_copy(live));
    sl_field_set_remove(app_fields_of(app, manifest, live, APP_OWNER_APPLY | APP_OWNER_TO_TAKE),
                        rest);
    json_t *wanted = sl_keep(pass, sl_json_merge(rest, body));
    sl_field_set_fill(app_fields_of(app, manifest, live, APP_OWNER_OTHER), live, wanted);
    /* It shows that the object has come from a client-side apply, and is no field of ours. */
    if (sl_annotation(live, SL_LAST_APPLIED))
        sl_json_set_str(sl_json_ensure(wanted, "metadata", "annotations"), SL_LAST_APPLIED,
                        sl_annotation(live, SL_LAST_APPLIED));
    /* The server has filled in rollingUpdate, and refuses it beside the type Recreate or OnDelete.
     */
    for (const char *const *key = SL_STRINGS("strategy", "updateStrategy"); *key; key++)
        if (sl_equal(manifest->resource->group, "apps") &&
            sl_one_of(sl_json_str(body, "spec", *key, "type"),
                      SL_STRINGS("Recreate", "OnDelete")) &&
            !sl_json_at(body, "spec", *key, "rollingUpdate"))
            json_object_del(sl_json_at(wanted, "spec", *key), "rollingUpdate");

    json_t *patch = sl_keep(pass, sl_json_diff(live, wanted));
    return patch ? patch : sl_pack(pass, "{}");
}

const sl_reply *app_client_side_apply(app_context *app, const app_manifest *manifest, json_t *body,
                                      const char *id, bool dry_run)
{
    sl_pass *pass = app->pass;
    sl_request request = app_server_side_apply(pass, manifest, body, dry_run);
    const sl_reply *read = app_call(app, sl_sprintf(pass, "%s read", id),
                                    (sl_request){SL_GET, request.ref, .managed_fields = true});
    if (!read || (read->code < 0 && read->code != -ENOENT))
        return read;

    const json_t *live = read->body;
    /* Argo CD's client-side apply passes over unknown fields, so an object that it made may have
     * had them all along. */
    bool lenient = request.query || app_fields_of(app, manifest, live, APP_OWNER_CLIENT_SIDE);
    request.query = sl_pack(pass, "{s:s}", "fieldValidation", lenient ? "Ignore" : "Strict");
    request.manager = APP_PATCH_MANAGER;
    request.verb = live ? SL_MERGE : SL_CREATE;
    request.body =
        live ? patch_for(app, manifest, body, live) : sl_keep(pass, json_deep_copy(body));
    /* Both the body and the patch were worked out from a version of the object. */
    const json_t *older = sl_version(body) < sl_version(live) ? body : live;
    sl_json_set(sl_json_ensure(request.body, "metadata"), "resourceVersion",
                dry_run ? NULL : sl_json_at(older, "metadata", "resourceVersion"));

    const sl_reply *reply = app_call(app, sl_sprintf(pass, "%s patch", id), request);
    if (!reply || reply->code != -EEXIST)
        return reply;
    app_call_again(app, pass->now_ms);
    app->busy = true;
    return NULL;
}

app_applied app_manifest_apply(app_context *app, const app_manifest *manifest, json_t *body,
                               const char *id, bool dry_run)
{
    const sl_reply *first =
        app_call(app, id, app_server_side_apply(app->pass, manifest, body, dry_run));
    if (!first || !app_reply_is_invalid(first))
        return (app_applied){first};

    const sl_reply *second = app_client_side_apply(app, manifest, body, id, dry_run);
    bool unknown = strstr(first->error, UNKNOWN_FIELD);
    if (second && second->code == 0)
        return (app_applied){second, true, unknown ? first->error : NULL};
    /* The first refusal says more, unless it is only about the shape. The second quotes the whole
     * object if the server cannot decode it. */
    bool says_more = !second || (app_reply_is_misshapen(first) && !unknown &&
                                 !strstr(first->error, "expected ") &&
                                 !strstr(second->error, "patch: Invalid value"));
    return (app_applied){says_more ? second : first};
}

bool app_reply_is_misshapen(const sl_reply *reply)
{
    return reply->code == -EIO && strstr(reply->error, MISSHAPEN);
}

bool app_reply_is_invalid(const sl_reply *reply)
{
    return reply->code == -EINVAL || app_reply_is_misshapen(reply);
}

bool app_reply_is_collision(const sl_reply *reply)
{
    return reply->code == -EINVAL && strstr(reply->error, " already ");
}

const char *app_manifest_refusal(sl_pass *pass, const app_manifest *manifest, const sl_reply *reply)
{
    const char *text =
        strstr(reply->error, UNKNOWN_FIELD)
            ? sl_sprintf(pass, "%s; remove it, or set the sync option Validate=false", reply->error)
        : reply->code == -ENOENT && sl_skip_prefix(reply->error, "namespaces \"")
            ? sl_sprintf(pass,
                         "%s; create it. The sync option CreateNamespace=true creates the "
                         "destination's namespace",
                         reply->error)
            : reply->error;
    if (!sl_skip_prefix(manifest->resource->key, "/Secret:"))
        return text;
    json_t *secrets = sl_pack(pass, "[]"), *value;
    const char *key;
    json_object_foreach (sl_json_at(manifest->object, "data"), key, value) {
        if (!json_is_string(value) && !json_is_null(value))
            return sl_sprintf(pass, "data.%s: must be a string in base64", key);
        const char *plain = sl_arena_own(pass->arena, sl_secret_value(manifest->object, key));
        json_array_append(secrets, value);
        json_array_append_new(secrets, sl_json_text(sl_or(plain, "")));
    }
    return sl_redact_message(pass->arena, text, secrets);
}
