#include "plan/application/apply.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/secret.h"

/* Argo CD's field manager, so that either program can remove the fields that the other
 * applied. */
#define FIELD_MANAGER "argocd-controller"

sl_request app_manifest_apply(sl_pass *pass, const app_manifest *manifest, json_t *body,
                              bool dry_run)
{
    json_t *query = manifest->role.options.skip_validation
                        ? sl_pack(pass, "{s:s}", "fieldValidation", "Ignore")
                        : NULL;
    sl_ref ref = manifest->resource->ref;
    ref.name = sl_name(body);
    return (sl_request){
        SL_APPLY, ref, .query = query, .body = body, .manager = FIELD_MANAGER, .dry_run = dry_run};
}

bool app_reply_is_invalid(const sl_reply *reply)
{
    /* An apply with a field that the schema lacks is answered with 500. */
    return reply->code == -EINVAL ||
           (reply->code == -EIO && strstr(reply->error, "failed to create typed patch object"));
}

const char *app_manifest_refusal(sl_pass *pass, const app_manifest *manifest, const sl_reply *reply)
{
    if (!sl_skip_prefix(manifest->resource->key, "/Secret:"))
        return reply->error;
    json_t *secrets = sl_pack(pass, "[]"), *value;
    const char *key;
    json_object_foreach (sl_json_at(manifest->object, "data"), key, value) {
        if (!json_is_string(value) && !json_is_null(value))
            return sl_sprintf(pass, "data.%s: must be a string in base64", key);
        const char *plain = sl_arena_own(pass->arena, sl_secret_value(manifest->object, key));
        json_array_append(secrets, value);
        json_array_append_new(secrets, sl_json_text(sl_or(plain, "")));
    }
    return sl_redact_message(pass->arena, reply->error, secrets);
}
