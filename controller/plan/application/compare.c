#include "plan/application/compare.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "plan/application/difference.h"
#include "plan/application/ignore.h"
#include "plan/application/ownership.h"
#include "plan/application/routing.h"

#define ASK_AGAIN_MS (10 * SL_SECOND)
#define LONGEST_ASK_AGAIN_MS (5 * SL_MINUTE)

/* ---- The memo. */

/* What dry runs have shown about one state of a live object. Each hash is 0 for none. */
typedef struct comparison {
    int64_t live;
    int64_t same;         /* the one manifest that the object matches */
    int64_t different[2]; /* manifests that differ; a pass has two targets at most */
    /* When an answer came that rests on a refusal, or 0; and how many such have lapsed. */
    int64_t doubtful_ms, lapsed;

    char *difference, *unknown_fields;
    bool to_take_over;
} comparison;

static void comparison_free(void *value)
{
    comparison *known = value;
    free(known->difference);
    free(known->unknown_fields);
    free(known);
}

static void comparisons_done(void *map)
{
    sl_map_done(map, comparison_free);
}

SL_MEMO_SLOT(comparisons, sl_map, comparisons_done)

static int64_t state_of(app_context *app, const app_resource *resource, const json_t *live,
                        sl_field_paths_list ignored)
{
    uint64_t object = resource->ref.kind->metadata_only
                          ? sl_version(live)
                          : (uint64_t)app_compared_hash(live, ignored);
    uint64_t rules = sl_hash(app->settings.hash ^ app->spec.ignored_hash ^ ignored.count, "");
    /* A mark stops counting when its Rollout goes, with no change to the object. */
    rules += app_abandoned_marks(app, live).count;
    return (int64_t)sl_hash(object, "") ^ (int64_t)rules;
}

static int64_t hash_of_wanted(app_context *app, const app_manifest *manifest, const json_t *live,
                              sl_field_paths_list ignored)
{
    return app_compared_hash(app_manifest_as_routed(app, manifest, live), ignored);
}

static bool has_lapsed(app_context *app, const comparison *known)
{
    if (!known->doubtful_ms)
        return false;
    int64_t wait_ms = sl_backoff_ms(known->lapsed + 1, ASK_AGAIN_MS, LONGEST_ASK_AGAIN_MS);
    return (app_refresh_request(app) && app_refresh_since(app) > known->doubtful_ms) ||
           sl_wait_until(app->pass, known->doubtful_ms + wait_ms);
}

/* The hashes and times that still hold. */
static comparison recall(app_context *app, const app_resource *resource, int64_t state)
{
    comparison *known = sl_map_get(comparisons(app->pass), resource->key);
    if (!known || known->live != state)
        return (comparison){state};
    if (has_lapsed(app, known)) {
        known->same = known->different[0] = known->different[1] = known->doubtful_ms = 0;
        known->lapsed++;
    }
    return *known;
}

static void remember(app_context *app, const app_resource *resource, comparison known,
                     app_comparison_notes notes)
{
    if (app_view_incomplete(app))
        return;
    comparison *kept = sl_memo_map_get(comparisons(app->pass), resource->key, sizeof known);
    known.difference = kept->difference;
    known.unknown_fields = kept->unknown_fields;
    known.to_take_over = notes.to_take_over;
    sl_replace(&known.difference, notes.difference);
    sl_replace(&known.unknown_fields, notes.unknown_fields);
    *kept = known;
    if (known.doubtful_ms)
        sl_wake_at(app->pass, known.doubtful_ms + ASK_AGAIN_MS);
}

app_comparison_notes app_compare_notes(const app_context *app, const app_resource *resource)
{
    const comparison *known = sl_map_get(comparisons(app->pass), resource->key);
    return known ? (app_comparison_notes){known->difference, known->unknown_fields,
                                          known->to_take_over}
                 : (app_comparison_notes){0};
}

void app_compare_note_applied(app_context *app, const app_manifest *manifest, app_applied applied)
{
    app_resource *resource = manifest->resource;
    json_t *result = applied.reply->body;
    if (sl_version(result) > sl_version(resource->live))
        resource->live = result;
    sl_field_paths_list ignored = app_ignored_paths(app, manifest, true);
    remember(app, resource,
             (comparison){state_of(app, resource, result, ignored),
                          hash_of_wanted(app, manifest, result, ignored),
                          .doubtful_ms = applied.unknown_fields ? app->pass->now_ms : 0},
             (app_comparison_notes){.unknown_fields = applied.unknown_fields,
                                    .to_take_over = applied.client_side});
}

void app_compare_retain(app_context *app, const json_t *keys)
{
    sl_map *known = comparisons(app->pass);
    SL_MAP_EACH (entry, known)
        if (!json_object_get(keys, entry->key))
            comparison_free(sl_map_remove(known, entry->key));
}

/* ---- Asking the server. */

typedef struct inquiry {
    app_compared compared;
    const char *id;
    app_comparison_notes notes;
    bool doubtful;
    const char *error;
    app_applied applied; /* the dry run that a difference was judged by */
} inquiry;

static app_match unanswered(const inquiry *asking)
{
    return asking->error ? APP_MATCH_UNKNOWN : APP_MATCH_PENDING;
}

static bool has_failed(const sl_reply *reply)
{
    return reply->code < 0 && !app_reply_is_invalid(reply);
}

static bool read_live(inquiry *asking)
{
    app_compared *compared = &asking->compared;
    compared->live =
        app_resource_read(compared->app, compared->manifest->resource, asking->id, &asking->error);
    return compared->live;
}

/* The server has failed to answer, as while a webhook is down. The object's values may still show
 * that it is the same. */
static app_match judge_unaided(inquiry *asking, const sl_reply *failure)
{
    const app_compared *compared = &asking->compared;
    if (!read_live(asking))
        return unanswered(asking);
    if (app_difference_by_values(compared)) {
        app_call_again(compared->app, failure->started_ms + ASK_AGAIN_MS);
        asking->error = app_manifest_refusal(compared->app->pass, compared->manifest, failure);
        return APP_MATCH_UNKNOWN;
    }
    asking->doubtful = true;
    asking->notes.to_take_over =
        app_fields_of(compared->app, compared->manifest, compared->live, APP_OWNER_TO_TAKE);
    return APP_MATCH_SAME;
}

/* Looks at the object as the server has it now, since the cache lacks its managedFields, and may
 * have read it under an older schema. */
static app_match judge(inquiry *asking, json_t *body, app_applied applied)
{
    const app_compared *compared = &asking->compared;
    app_context *app = compared->app;
    if (!read_live(asking))
        return unanswered(asking);

    /* Only another patch shows which of a patch's fields are defaults. */
    if (applied.reply->code == 0 && !applied.client_side &&
        app_difference_left_by(compared, APP_OWNER_PATCH)) {
        applied = (app_applied){
            app_client_side_apply(app, compared->manifest, body, asking->id, true), true};
        if (!applied.reply)
            return APP_MATCH_PENDING;
        if (has_failed(applied.reply))
            return judge_unaided(asking, applied.reply);
    }

    asking->applied = applied;
    bool refused = applied.reply->code < 0;
    const char *difference =
        refused ? app_difference_by_values(compared) : app_difference_by_dry_run(compared, applied);
    if (!difference)
        difference = app_difference_left_by(compared, APP_OWNER_CLIENT_SIDE);
    asking->doubtful = refused || applied.unknown_fields;
    asking->notes = (app_comparison_notes){
        difference, applied.unknown_fields,
        app_fields_of(app, compared->manifest, compared->live, APP_OWNER_TO_TAKE)};
    if (!difference)
        return APP_MATCH_SAME;

    /* The server's object is newer than the cached one, so someone else may have made the
     * difference. */
    bool behind = SL_MAX(sl_version(applied.reply->body), sl_version(compared->live)) >
                  sl_version(compared->manifest->resource->live);
    app->busy |= behind;
    return behind ? APP_MATCH_PENDING : APP_MATCH_DIFFERENT;
}

static app_match ask(inquiry *asking)
{
    app_compared *compared = &asking->compared;
    app_context *app = compared->app;
    const app_manifest *manifest = compared->manifest;
    sl_strings managers = app_trusted_managers(app, manifest->resource);
    compared->live = manifest->resource->live;
    if ((manifest->resource->ref.kind->metadata_only || managers.count > 0) && !read_live(asking))
        return unanswered(asking);

    json_t *body = app_manifest_keeping(app, manifest, compared->ignored, managers, compared->live);
    compared->body = body;
    app_applied applied = app_manifest_apply(app, manifest, body, asking->id, true);
    if (!applied.reply)
        return APP_MATCH_PENDING;
    if (has_failed(applied.reply))
        return judge_unaided(asking, applied.reply);

    const json_t *result = applied.reply->body;
    bool plainly_same = result && !applied.client_side &&
                        app_compared_hash(result, compared->ignored) ==
                            app_compared_hash(compared->live, compared->ignored) &&
                        !app_fields_of(app, manifest, result, APP_OWNER_TO_TAKE);
    return plainly_same ? APP_MATCH_SAME : judge(asking, body, applied);
}

app_match app_compare_effect(app_context *app, const app_manifest *manifest, app_effect *ret)
{
    sl_pass *pass = app->pass;
    const app_resource *resource = manifest->resource;
    *ret = (app_effect){0};
    if (!resource->live)
        return APP_MATCH_DIFFERENT;
    sl_field_paths_list ignored = app_ignored_paths(app, manifest, true);
    inquiry asking = {{app, manifest, ignored},
                      sl_sprintf(pass, "effect %s %s %" PRIx64, app->instance, resource->key,
                                 (uint64_t)state_of(app, resource, resource->live, ignored))};
    app_match match = ask(&asking);
    ret->refusal = asking.error;
    if (match != APP_MATCH_DIFFERENT)
        return match;

    /* A sync takes over the fields of a client-side apply, and then removes those that have left
     * the source. Only a patch shows that. */
    const app_compared *compared = &asking.compared;
    const sl_reply *reply = asking.applied.reply;
    if (reply->code == 0 && !asking.applied.client_side &&
        app_difference_left_by(compared, APP_OWNER_CLIENT_SIDE))
        reply = app_client_side_apply(app, manifest, (json_t *)compared->body, asking.id, true);
    if (!reply)
        return APP_MATCH_PENDING;
    *ret = (app_effect){
        app_compared_part(pass, compared->live, ignored),
        app_compared_part(pass, reply->code == 0 ? reply->body : compared->body, ignored),
        reply->code == 0 ? NULL : app_manifest_refusal(pass, manifest, reply)};
    return match;
}

app_match app_compare(app_context *app, const app_manifest *manifest, const char **ret_error)
{
    const app_resource *resource = manifest->resource;
    if (!resource->live)
        return APP_MATCH_DIFFERENT;
    sl_field_paths_list ignored = app_ignored_paths(app, manifest, true);
    int64_t wanted = hash_of_wanted(app, manifest, resource->live, ignored);
    comparison known = recall(app, resource, state_of(app, resource, resource->live, ignored));
    if (known.same == wanted)
        return APP_MATCH_SAME;
    if (known.same || known.different[0] == wanted || known.different[1] == wanted)
        return APP_MATCH_DIFFERENT;

    inquiry asking = {{app, manifest, ignored},
                      sl_sprintf(app->pass, "compare %s %" PRIx64 " %" PRIx64 " %" PRId64,
                                 resource->key, (uint64_t)known.live, (uint64_t)wanted,
                                 known.lapsed)};
    app_match match = ask(&asking);
    if (asking.error)
        *ret_error = asking.error;
    comparison learnt = {known.live, .lapsed = known.lapsed,
                         .doubtful_ms = asking.doubtful ? app->pass->now_ms : known.doubtful_ms};
    if (match == APP_MATCH_SAME) {
        learnt.same = wanted;
    } else {
        learnt.different[0] = wanted;
        learnt.different[1] = known.different[0];
    }
    if (match == APP_MATCH_SAME || match == APP_MATCH_DIFFERENT)
        remember(app, resource, learnt, asking.notes);
    return match;
}
