#include "plan/application/compare.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "lang/glob.h"
#include "model/meta.h"
#include "model/rollback.h"
#include "model/secret.h"

/* Argo CD's, so that either can take over from the other and still remove what leaves a source. */
#define FIELD_MANAGER "argocd-controller"
#define CANARY_LABEL "rollouts-pod-template-hash"
#define ASK_AGAIN_MS (10 * SL_SECOND)

/* ---- What does not count. */

static bool rule_covers(const sl_ignore_rule *rule, const sl_resource *resource)
{
    return sl_glob_match(rule->group, resource->group) &&
           sl_glob_match(rule->kind, resource->id.kind) &&
           (!rule->namespace || sl_equal(rule->namespace, resource->id.namespace)) &&
           (!rule->name || sl_equal(rule->name, resource->id.name));
}

bool sl_has_ignore_rule(const sl_app *app, const sl_resource *resource)
{
    SL_EACH (rule, app->spec.ignored)
        if (rule_covers(rule, resource))
            return true;
    return false;
}

/* Autoscalers are watched only once some replicas differ, and count whoever made them. */
static bool is_autoscaled(sl_app *app, const sl_manifest *manifest)
{
    const sl_resource *resource = manifest->resource;
    const json_t *wanted = sl_json_at(manifest->object, "spec", "replicas");
    if (!wanted || !resource->live || !resource->id.namespace ||
        sl_json_equal(wanted, sl_json_at(resource->live, "spec", "replicas")))
        return false;

    const sl_kind kind = {"autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers",
                          .namespaced = true, .by_namespace = resource->ref.kind->by_namespace};
    sl_ref ref = {app->cluster->id, sl_kind_copy(app->pass->arena, &kind), resource->id.namespace};
    if (sl_unwatchable(app->pass, ref))
        return false;
    sl_objects autoscalers = sl_list(app->pass, ref);
    SL_EACH (autoscaler, autoscalers) {
        const json_t *scaled = sl_json_at(autoscaler->json, "spec", "scaleTargetRef");
        if (sl_equal(sl_json_str(scaled, "kind"), resource->id.kind) &&
            sl_equal(sl_json_str(scaled, "name"), resource->id.name))
            return true;
    }
    return false;
}

static void add_pointer(sl_arena *arena, sl_place_list *places, const char *pointer)
{
    sl_places_from_pointer(arena, pointer, SL_PUSH(arena, *places), NULL);
}

sl_place_list sl_ignored_places(sl_app *app, const sl_manifest *manifest, bool by_rule)
{
    sl_arena *arena = app->pass->arena;
    const json_t *selector = sl_json_at(manifest->object, "spec", "selector");
    sl_place_list places = {0};
    if (sl_after(manifest->resource->key, "/Service:") && !sl_json_at(selector, CANARY_LABEL))
        add_pointer(arena, &places, "/spec/selector/" CANARY_LABEL);
    if (is_autoscaled(app, manifest))
        add_pointer(arena, &places, "/spec/replicas");
    SL_EACH (rule, app->spec.ignored)
        if (by_rule && rule_covers(rule, manifest->resource))
            SL_EACH (place, rule->places)
                *SL_PUSH(arena, places) = *place;
    return places;
}

json_t *sl_manifest_keeping(sl_pass *pass, const sl_manifest *manifest, sl_place_list places,
                            const json_t *live)
{
    json_t *body = sl_keep(pass, json_deep_copy(manifest->object));
    SL_EACH (place, places)
        sl_places_copy(*place, live, body);
    return body;
}

/* Ours, and those that controllers keep changing, each time at the cost of a dry run. */
static const char *const bookkeeping[] = {
    SL_LAST_APPLIED,
    SL_ROLLBACK_ANNOTATION,
    SL_ATTEMPT_ANNOTATION,
    "deployment.kubernetes.io/revision",
    "rollout.argoproj.io/revision",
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

sl_request sl_manifest_apply(sl_pass *pass, const sl_manifest *manifest, json_t *body, bool dry_run)
{
    json_t *query = manifest->role.options.skip_validation
                        ? sl_pack(pass, "{s:s}", "fieldValidation", "Ignore")
                        : NULL;
    sl_ref ref = manifest->resource->ref;
    ref.name = sl_name(body);
    return (sl_request){
        SL_APPLY, ref, .query = query, .body = body, .manager = FIELD_MANAGER, .dry_run = dry_run};
}

bool sl_reply_is_invalid(const sl_reply *reply)
{
    /* An apply with a field that the schema lacks is answered with 500. */
    return reply->code == -EINVAL ||
           (reply->code == -EIO && strstr(reply->error, "failed to create typed patch object"));
}

const char *sl_manifest_refusal(sl_pass *pass, const sl_manifest *manifest, const sl_reply *reply)
{
    if (!sl_after(manifest->resource->key, "/Secret:"))
        return reply->error;
    json_t *secrets = sl_pack(pass, "[]"), *value;
    const char *key;
    json_object_foreach (sl_json_at(manifest->object, "data"), key, value) {
        if (!json_is_string(value) && !json_is_null(value))
            return sl_text(pass, "data.%s: must be a string in base64", key);
        const char *plain = sl_arena_own(pass->arena, sl_secret_value(manifest->object, key));
        json_array_append(secrets, value);
        json_array_append_new(secrets, sl_json_text(sl_or(plain, "")));
    }
    return sl_redact(pass->arena, reply->error, secrets);
}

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
