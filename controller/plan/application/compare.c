#include "plan/application/compare.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/rollback.h"
#include "plan/application/apply.h"
#include "plan/application/ignore.h"

#define ASK_AGAIN_MS (10 * SL_SECOND)

/* ---- What does not count. */

/* Annotations that the comparison leaves out: Sluice's own, and those that controllers keep
 * changing. Each change would cost a dry run. */
static const char *const bookkeeping[] = {
    SL_LAST_APPLIED,
    SL_ROLLBACK_ANNOTATION,
    APP_ATTEMPT_ANNOTATION,
    "deployment.kubernetes.io/revision",
    SL_REVISION_ANNOTATION,
    "autoscaling.alpha.kubernetes.io/conditions",
    "autoscaling.alpha.kubernetes.io/current-metrics",
};

/* A hash of the parts of an object that the comparison looks at. */
static int64_t normalized_hash(const json_t *object, sl_field_paths_list ignored)
{
    json_auto_t *copy = json_deep_copy(object);
    json_object_del(copy, "status");
    SL_EACH (paths, ignored)
        sl_field_paths_remove(*paths, copy);

    json_t *metadata = sl_json_ensure(copy, "metadata");
    json_t *annotations = sl_json_ensure(metadata, "annotations");
    json_object_del(metadata, "resourceVersion");
    json_object_del(metadata, "generation");
    for (size_t i = 0; i < SL_COUNT(bookkeeping); i++)
        json_object_del(annotations, bookkeeping[i]);
    return (int64_t)sl_hash(SL_HASH_SEED, sl_json_digest(copy).hex);
}

/* ---- The memo. */

/* What dry runs have shown about one state of a live object. Every member is a hash, or 0 for
 * none. */
typedef struct comparison {
    int64_t live;
    int64_t same;         /* the one manifest that the object matches */
    int64_t different[2]; /* manifests that differ; a pass has two targets at most */
} comparison;

SL_MEMO_SLOT(comparisons, sl_map, sl_memo_map_done)

static int64_t state_of(const app_context *app, const app_resource *resource, const json_t *live,
                        sl_field_paths_list ignored)
{
    json_auto_t *basis =
        json_pack("[I, I, O?]",
                  resource->ref.kind->metadata_only ? (json_int_t)sl_version(live)
                                                    : normalized_hash(live, ignored),
                  (json_int_t)ignored.count, sl_json_at(app->next, "spec", "ignoreDifferences"));
    return (int64_t)sl_hash(SL_HASH_SEED, sl_json_digest(basis).hex);
}

static comparison load_comparison(const app_context *app, const app_resource *resource,
                                  int64_t state)
{
    const comparison *known = sl_map_get(comparisons(app->pass), resource->key);
    return known && known->live == state ? *known : (comparison){state};
}

static void remember(const app_context *app, const app_resource *resource, comparison known)
{
    if (!app_view_incomplete(app))
        *(comparison *)sl_memo_map_get(comparisons(app->pass), resource->key, sizeof known) = known;
}

void app_compare_note_applied(app_context *app, const app_manifest *manifest, json_t *result)
{
    app_resource *resource = manifest->resource;
    if (sl_version(result) > sl_version(resource->live))
        resource->live = result;
    sl_field_paths_list ignored = app_ignored_paths(app, manifest, true);
    remember(app, resource,
             (comparison){state_of(app, resource, result, ignored),
                          normalized_hash(manifest->object, ignored)});
}

void app_compare_retain(app_context *app, const json_t *keys)
{
    sl_map *known = comparisons(app->pass);
    SL_MAP_EACH (entry, known)
        if (!json_object_get(keys, entry->key))
            free(sl_map_remove(known, entry->key));
}

/* ---- Asking the server. */

static app_match dry_run(app_context *app, const app_manifest *manifest,
                         sl_field_paths_list ignored, const char *occasion, const char **ret_error)
{
    sl_pass *pass = app->pass;
    const char *error = NULL;
    const json_t *live = app_resource_whole(app, manifest->resource, NULL, &error);
    if (error)
        *ret_error = error;
    if (!live)
        return error ? APP_MATCH_UNKNOWN : APP_MATCH_PENDING;

    json_t *body = app_manifest_keeping(pass, manifest, ignored, live);
    const sl_reply *reply = app_call(app, occasion, app_manifest_apply(pass, manifest, body, true));
    if (!reply)
        return APP_MATCH_PENDING;
    if (app_reply_is_invalid(reply))
        return APP_MATCH_DIFFERENT;
    if (reply->code < 0) {
        app_call_again(app, reply->started_ms + ASK_AGAIN_MS);
        *ret_error = app_manifest_refusal(pass, manifest, reply);
        return APP_MATCH_UNKNOWN;
    }
    if (normalized_hash(reply->body, ignored) == normalized_hash(live, ignored))
        return APP_MATCH_SAME;

    /* The server's object is newer than the cached one, so someone else may have made the
     * difference. */
    bool behind = sl_version(reply->body) > sl_version(manifest->resource->live);
    app->busy |= behind;
    return behind ? APP_MATCH_PENDING : APP_MATCH_DIFFERENT;
}

app_match app_compare(app_context *app, const app_manifest *manifest, const char **ret_error)
{
    const app_resource *resource = manifest->resource;
    if (!resource->live)
        return APP_MATCH_DIFFERENT;
    sl_field_paths_list ignored = app_ignored_paths(app, manifest, true);
    int64_t wanted = normalized_hash(manifest->object, ignored);
    comparison known =
        load_comparison(app, resource, state_of(app, resource, resource->live, ignored));
    if (known.same == wanted)
        return APP_MATCH_SAME;
    if (known.same || known.different[0] == wanted || known.different[1] == wanted)
        return APP_MATCH_DIFFERENT;

    const char *occasion = sl_sprintf(app->pass, "compare %s %" PRIx64 " %" PRIx64, resource->key,
                                      (uint64_t)known.live, (uint64_t)wanted);
    app_match match = dry_run(app, manifest, ignored, occasion, ret_error);
    if (match == APP_MATCH_SAME)
        remember(app, resource, (comparison){known.live, wanted});
    else if (match == APP_MATCH_DIFFERENT)
        remember(app, resource, (comparison){known.live, 0, {wanted, known.different[0]}});
    return match;
}
