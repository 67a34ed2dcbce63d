#include "plan/application/render/key.h"

#include <string.h>

#include "base/text.h"
#include "plan/source/operation.h"

static json_t *one_or_all(sl_pass *pass, const json_t *holder, const char *one, const char *all)
{
    json_t *list = sl_json_at(holder, all);
    return json_array_size(list) > 0 ? list : sl_pack(pass, "[O*]", sl_json_at(holder, one));
}

/* The holders are in the form of an operation's `sync`. */
static app_render_key key_from(const app_context *app, const json_t *sources,
                               const json_t *revisions, const char *digests)
{
    sl_pass *pass = app->pass;
    json_t *basis = sl_pack(pass, "[O, O]", one_or_all(pass, sources, "source", "sources"),
                            one_or_all(pass, revisions, "revision", "revisions"));
    json_t *place = sl_pack(pass, "[s, s?]", app->cluster->server, app->spec.destination.namespace);
    bool has_digests = digests && !sl_has_only(digests, ",");
    return (app_render_key){
        sl_sprintf(pass, "%.32s", sl_json_digest(basis).hex),
        sl_sprintf(pass, "%.16s", sl_json_digest(place).hex),
        has_digests ? sl_sprintf(pass, "%.32s", sl_sha256(digests, strlen(digests)).hex) : ""};
}

app_render_key app_render_key_of(const app_context *app, sl_sources sources, sl_revisions revisions)
{
    json_t *operation = sl_pack(app->pass, "{}");
    sl_operation_pin(operation, sources, revisions);
    const json_t *sync = sl_json_at(operation, "sync");
    return key_from(app, sync, sync, sl_operation_info(operation, SL_DIGESTS_INFO));
}

app_render_key app_render_key_synced(const app_context *app)
{
    const json_t *application = app->pass->self->json;
    const json_t *state = sl_json_at(application, "status", "operationState"),
                 *result = sl_json_at(state, "syncResult"),
                 *operation = sl_json_at(state, "operation");
    if (result && !sl_json_bool(operation, "sync", "dryRun"))
        return key_from(app, result, result, sl_operation_info(operation, SL_DIGESTS_INFO));
    return key_from(app, sl_last_in_history(application), sl_last_in_history(application), NULL);
}

app_render_key app_render_key_in_sync(const app_context *app)
{
    const json_t *sync = sl_json_at(app->pass->self->json, "status", "sync");
    if (!sl_equal(sl_json_str(sync, "status"), "Synced"))
        sync = NULL;
    return key_from(app, sl_json_at(sync, "comparedTo"), sync, NULL);
}

bool app_render_key_asks_for(app_render_key key, app_render_key other)
{
    return sl_equal(key.id, other.id) && sl_equal(key.place, other.place) &&
           (sl_empty(key.digests) || sl_equal(key.digests, other.digests));
}
