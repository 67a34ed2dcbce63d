#include "plan/application/compare.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "model/rollback.h"
#include "plan/application/apply.h"
#include "plan/application/ignore.h"

#define ASK_AGAIN_MS (10 * SL_SECOND)

/* ---- What does not count. */

/* Ours, and those that controllers keep changing, each time at the cost of a dry run. */
static const char *const bookkeeping[] = {
    SL_LAST_APPLIED,
    SL_ROLLBACK_ANNOTATION,
    SL_ATTEMPT_ANNOTATION,
    "deployment.kubernetes.io/revision",
    SL_REVISION_ANNOTATION,
    "autoscaling.alpha.kubernetes.io/conditions",
    "autoscaling.alpha.kubernetes.io/current-metrics",
};

/* A hash of all that counts in an object. */
static int64_t essence(const json_t *object, sl_place_list ignored)
{
    json_auto_t *copy = json_deep_copy(object);
    json_object_del(copy, "status");
    SL_EACH (place, ignored)
        sl_places_remove(*place, copy);

    json_t *metadata = sl_json_ensure(copy, "metadata");
    json_t *annotations = sl_json_ensure(metadata, "annotations");
    json_object_del(metadata, "resourceVersion");
    json_object_del(metadata, "generation");
    for (size_t i = 0; i < SL_COUNT(bookkeeping); i++)
        json_object_del(annotations, bookkeeping[i]);
    return (int64_t)sl_hash(SL_HASH_SEED, sl_json_digest(copy).hex);
}

/* ---- The memo. */

/* What is known about one state of a live object. All are hashes, and 0 is none. */
typedef struct knowledge {
    json_int_t live;
    json_int_t same;         /* a manifest that it matches, and so matches no other */
    json_int_t different[2]; /* as many as there are targets in a pass */
} knowledge;

static int64_t state_of(const sl_app *app, const sl_resource *resource, const json_t *live,
                        sl_place_list ignored)
{
    json_auto_t *basis = json_pack(
        "[I, I, O?]",
        resource->ref.kind->metadata_only ? (json_int_t)sl_version(live) : essence(live, ignored),
        (json_int_t)ignored.count, sl_json_at(app->next, "spec", "ignoreDifferences"));
    return (int64_t)sl_hash(SL_HASH_SEED, sl_json_digest(basis).hex);
}

static knowledge recall(const sl_app *app, const sl_resource *resource, int64_t state)
{
    knowledge known = {0};
    json_unpack(sl_json_at(app->pass->memo, "compared", resource->key), "[I, I, I, I]", &known.live,
                &known.same, &known.different[0], &known.different[1]);
    return known.live == state ? known : (knowledge){state};
}

static void remember(const sl_app *app, const sl_resource *resource, knowledge known)
{
    if (!sl_app_blind(app))
        json_object_set_new(sl_json_ensure(app->pass->memo, "compared"), resource->key,
                            json_pack("[I, I, I, I]", known.live, known.same, known.different[0],
                                      known.different[1]));
}

void sl_compare_note_applied(sl_app *app, const sl_manifest *manifest, json_t *result)
{
    sl_resource *resource = manifest->resource;
    if (sl_version(result) > sl_version(resource->live))
        resource->live = result;
    sl_place_list ignored = sl_ignored_places(app, manifest, true);
    remember(
        app, resource,
        (knowledge){state_of(app, resource, result, ignored), essence(manifest->object, ignored)});
}

void sl_compare_retain(sl_app *app, const json_t *keys)
{
    json_t *compared = sl_json_at(app->pass->memo, "compared"), *known;
    const char *key;
    void *next;
    json_object_foreach_safe (compared, next, key, known)
        if (!json_object_get(keys, key))
            json_object_del(compared, key);
}

/* ---- Asking the server. */

static sl_match dry_run(sl_app *app, const sl_manifest *manifest, sl_place_list ignored,
                        const char *occasion, const char **ret_error)
{
    sl_pass *pass = app->pass;
    const char *error = NULL;
    const json_t *live = sl_resource_whole(app, manifest->resource, NULL, &error);
    if (error)
        *ret_error = error;
    if (!live)
        return error ? SL_MATCH_UNKNOWN : SL_MATCH_PENDING;

    json_t *body = sl_manifest_keeping(pass, manifest, ignored, live);
    const sl_reply *reply =
        sl_app_call(app, occasion, sl_manifest_apply(pass, manifest, body, true));
    if (!reply)
        return SL_MATCH_PENDING;
    if (sl_reply_is_invalid(reply))
        return SL_MATCH_DIFFERENT;
    if (reply->code < 0) {
        sl_app_call_again(app, reply->started_ms + ASK_AGAIN_MS);
        *ret_error = sl_manifest_refusal(pass, manifest, reply);
        return SL_MATCH_UNKNOWN;
    }
    if (essence(reply->body, ignored) == essence(live, ignored))
        return SL_MATCH_SAME;

    /* The server had a later object than ours, so the difference may be someone else's doing. */
    bool behind = sl_version(reply->body) > sl_version(manifest->resource->live);
    app->busy |= behind;
    return behind ? SL_MATCH_PENDING : SL_MATCH_DIFFERENT;
}

sl_match sl_compare(sl_app *app, const sl_manifest *manifest, const char **ret_error)
{
    const sl_resource *resource = manifest->resource;
    if (!resource->live)
        return SL_MATCH_DIFFERENT;
    sl_place_list ignored = sl_ignored_places(app, manifest, true);
    int64_t wanted = essence(manifest->object, ignored);
    knowledge known = recall(app, resource, state_of(app, resource, resource->live, ignored));
    if (known.same == wanted)
        return SL_MATCH_SAME;
    if (known.same || known.different[0] == wanted || known.different[1] == wanted)
        return SL_MATCH_DIFFERENT;

    const char *occasion = sl_text(app->pass, "compare %s %" PRIx64 " %" PRIx64, resource->key,
                                   (uint64_t)known.live, (uint64_t)wanted);
    sl_match match = dry_run(app, manifest, ignored, occasion, ret_error);
    if (match == SL_MATCH_SAME)
        remember(app, resource, (knowledge){known.live, wanted});
    else if (match == SL_MATCH_DIFFERENT)
        remember(app, resource, (knowledge){known.live, 0, {wanted, known.different[0]}});
    return match;
}
