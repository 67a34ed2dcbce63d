#include "plan/application/difference.h"

#include <string.h>

#include "api/field_set.h"
#include "api/meta.h"
#include "base/text.h"
#include "domain/command_log.h"
#include "domain/rollback.h"
#include "domain/rolled_back.h"
#include "domain/routed.h"
#include "plan/application/compare.h"
#include "plan/application/ownership.h"
#include "plan/notify/notify.h"

const char *const app_state_annotations[] = {SL_HISTORY_ANNOTATION,
                                             SL_COMMANDS_ANNOTATION,
                                             SL_NOTICES_ANNOTATION,
                                             SL_NOTIFIED_ANNOTATION,
                                             SL_ROLLED_BACK_ANNOTATION,
                                             SL_ROUTING_ANNOTATION,
                                             NULL};

/* Other annotations that the comparison leaves out: Sluice's own, and those that controllers keep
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

/* A new reference, which shares with the object all that it leaves alone. */
static json_t *normalized(const json_t *object, sl_field_paths_list ignored)
{
    json_t *copy = ignored.count ? json_deep_copy(object) : json_copy((json_t *)object);
    json_object_del(copy, "status");
    SL_EACH (paths, ignored)
        sl_field_paths_remove(*paths, copy);

    json_t *metadata = json_copy(sl_json_ensure(copy, "metadata"));
    json_object_set_new(copy, "metadata", metadata);
    json_t *annotations = json_copy(sl_json_ensure(metadata, "annotations"));
    json_object_set_new(metadata, "annotations", annotations);
    json_object_del(metadata, "resourceVersion");
    json_object_del(metadata, "generation");
    json_object_del(metadata, "managedFields");
    for (size_t i = 0; i < SL_COUNT(bookkeeping); i++)
        json_object_del(annotations, bookkeeping[i]);
    for (const char *const *key = app_state_annotations; *key; key++)
        json_object_del(annotations, *key);
    return copy;
}

/* Spreads every bit over the whole word, so that sums of hashes do not cancel out. */
static uint64_t mixed(uint64_t hash)
{
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return hash ^ hash >> 32;
}

/* Every pass hashes every manifest and object, so this makes no text. The order of members does not
 * count. */
static uint64_t hash_of(const json_t *value)
{
    uint64_t hash = mixed(SL_HASH_SEED + json_typeof(value)), bits = 0;
    const char *key, *text = json_string_value(value);
    json_t *member;
    json_object_foreach ((json_t *)value, key, member)
        hash += mixed(sl_hash(hash_of(member), key));
    SL_JSON_EACH (element, value)
        hash = mixed(hash + hash_of(element));
    for (size_t at = 0; text && at <= json_string_length(value); at += strlen(text + at) + 1)
        hash = sl_hash(hash, text + at);
    double real = json_real_value(value);
    memcpy(&bits, &real, sizeof bits);
    return mixed(hash ^ bits ^ (uint64_t)json_integer_value(value));
}

int64_t app_compared_hash(const json_t *object, sl_field_paths_list ignored)
{
    json_auto_t *copy = normalized(object, ignored);
    return (int64_t)(hash_of(copy) | 1);
}

json_t *app_compared_part(sl_pass *pass, const json_t *object, sl_field_paths_list ignored)
{
    return sl_keep(pass, normalized(object, ignored));
}

static json_t *normal(const app_compared *compared, const json_t *object)
{
    return app_compared_part(compared->app->pass, object, compared->ignored);
}

static json_t *fields_of(const app_compared *compared, const json_t *object, unsigned owners)
{
    return app_fields_of(compared->app, compared->manifest, object, owners);
}

static const char *describe(const app_compared *compared, sl_strings steps)
{
    return app_field_and_writer(compared->app, compared->manifest, compared->live, steps);
}

const char *app_difference_by_dry_run(const app_compared *compared, app_applied applied)
{
    sl_arena *arena = compared->app->pass->arena;
    const json_t *result = normal(compared, applied.reply->body);
    const json_t *live = normal(compared, compared->live);
    if (sl_json_equal(result, live))
        return NULL;

    unsigned ours = APP_OWNER_APPLY | (applied.client_side ? APP_OWNER_PATCH : 0);
    const json_t *after = fields_of(compared, applied.reply->body, ours);
    sl_strings steps = sl_field_set_difference(arena, after, result, live);
    if (steps.count == 0)
        steps =
            sl_field_set_difference(arena, fields_of(compared, compared->live, ours), result, live);
    /* A patch owns only what it changes, and some servers keep no managedFields. */
    return steps.count > 0 || applied.client_side || !after ? describe(compared, steps) : NULL;
}

static bool has_values(const json_t *live, const json_t *wanted)
{
    bool all = json_is_object(wanted)  ? json_is_object(live) || !live
               : json_is_array(wanted) ? json_array_size(live) == json_array_size(wanted)
                                       : sl_json_equal(live, wanted);
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)wanted, key, member)
        all = all && has_values(json_object_get(live, key), member);
    SL_JSON_EACH (element, wanted)
        all = all && has_values(json_array_get(live, element_index), element);
    return all;
}

const char *app_difference_by_values(const app_compared *compared)
{
    const json_t *body = normal(compared, compared->body), *live = normal(compared, compared->live);
    const json_t *ours = fields_of(compared, compared->live,
                                   APP_OWNER_APPLY | APP_OWNER_CLIENT_SIDE | APP_OWNER_PATCH);
    sl_strings steps = sl_field_set_difference(compared->app->pass->arena, ours, body, live);
    return steps.count > 0 || !ours || !has_values(live, body) ? describe(compared, steps) : NULL;
}

const char *app_difference_left_by(const app_compared *compared, unsigned owners)
{
    sl_pass *pass = compared->app->pass;
    const json_t *set = fields_of(compared, compared->live, owners);
    if (!set)
        return NULL;

    /* What Argo CD has added to track the object was never in the source. */
    json_t *live = sl_keep(pass, json_deep_copy(normal(compared, compared->live)));
    const char *label = compared->app->settings.tracking_label;
    if (label && sl_equal(sl_label(live, label), compared->app->instance))
        json_object_del(sl_json_at(live, "metadata", "labels"), label);
    json_object_del(sl_json_at(live, "metadata", "annotations"), SL_ARGOCD "installation-id");

    set = sl_keep(pass, sl_field_set_within(set, live));
    sl_strings steps = sl_field_set_missing(pass->arena, set, compared->body);
    return steps.count ? sl_sprintf(pass, "%s, which has left the source",
                                    sl_field_set_path(pass->arena, steps))
                       : NULL;
}
