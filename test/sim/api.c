#include "api.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "json_patch.h"
#include "model/meta.h"
#include "world.h"

typedef struct stored {
    sl_ref ref;
    json_t *object;
    json_t *applied; /* the body of the last apply */
} stored;

void sim_api_done(sim_api *api)
{
    sl_map_done(&api->objects, NULL);
}

static json_t *keep(sim_api *api, json_t *value)
{
    return sl_arena_json(&api->world->arena, value);
}

static const char *key_of(sl_arena *arena, sl_ref ref)
{
    return sl_arena_format(arena, "%s%s", sl_or(ref.cluster, ""), sl_ref_path(arena, ref));
}

static stored *find(sim_api *api, sl_ref ref)
{
    SL_AUTO_ARENA arena = {0};
    return sl_map_get(&api->objects, key_of(&arena, ref));
}

json_t *sim_api_get(sim_api *api, sl_ref ref)
{
    const stored *found = find(api, ref);
    return found ? found->object : NULL;
}

/* Only "key" and "key=value". */
static bool has_labels(const json_t *object, const char *selector)
{
    SL_AUTO_ARENA arena = {0};
    sl_strings terms = sl_split(&arena, selector, ',');
    SL_EACH (term, terms) {
        sl_strings sides = sl_split(&arena, *term, '=');
        const char *value = sl_label(object, sides.items[0]);
        if (!value || (sides.count > 1 && !sl_equal(value, sides.items[1])))
            return false;
    }
    return true;
}

bool sim_api_shows(sl_ref scope, sl_ref ref, const json_t *object)
{
    return !scope.kind ||
           (sl_equal(scope.kind->plural, ref.kind->plural) &&
            sl_equal(scope.cluster, ref.cluster) &&
            (sl_empty(scope.namespace) || sl_equal(scope.namespace, sl_namespace(object))) &&
            has_labels(object, scope.kind->selector));
}

sl_objects sim_api_list(sim_api *api, sl_arena *arena, sl_ref ref)
{
    sl_objects found = {0};
    SL_MAP_EACH (slot, &api->objects) {
        const stored *each = slot->value;
        if (sim_api_shows(ref, each->ref, each->object))
            *SL_PUSH(arena, found) = (sl_object){each->ref, sl_uid(each->object),
                                                 sl_version(each->object), each->object};
    }
    return found;
}

void sim_api_load(sim_api *api, sl_table *table)
{
    SL_AUTO_ARENA arena = {0};
    sl_objects objects = sim_api_list(api, &arena, table->scope);
    sl_table_list_begin(table);
    SL_EACH (object, objects)
        sl_table_list_item(table, object->json);
    sl_table_list_end(table, api->version);
    sl_table_set_state(table, SL_TABLE_READY, NULL);
}

static void stamp(sim_api *api, json_t *object)
{
    json_object_set_new(sl_json_ensure(object, "metadata"), "resourceVersion",
                        json_sprintf("%" PRIu64, ++api->version));
}

/* With no `after`, removes the object. The log then has it as it last was, at a new version. */
static void commit(sim_api *api, sl_ref ref, json_t *after, sim_change change)
{
    world *w = api->world;
    const char *key = key_of(&w->arena, ref);
    stored *slot = sl_map_get(&api->objects, key);
    change.ref = sl_ref_copy(&w->arena, ref);
    change.before = slot ? slot->object : NULL;
    change.after = after;

    if (!after) {
        change.before = keep(api, json_deep_copy(change.before));
        stamp(api, change.before);
        sl_map_remove(&api->objects, key);
    } else {
        stamp(api, after);
        if (!slot)
            sl_map_put(&api->objects, key, slot = SL_NEW(&w->arena, stored, 1));
        slot->ref = change.ref;
        slot->object = after;
    }
    if (w->verbose)
        sim_trace(
            w, "%s changes %s: %s", change.by_controller ? "SLUICE" : "someone",
            sl_ref_text(&w->arena, ref),
            sl_arena_own(&w->arena, sl_json_dump(keep(api, sl_json_diff(change.before, after)))));
    *SL_PUSH(&w->arena, api->log) = change;
    w->scenario->check(w, &change);
}

static sl_reply create(sim_api *api, const sl_request *request, sim_change author)
{
    json_t *object = keep(api, sl_json_merge(NULL, request->body));
    json_t *metadata = sl_json_ensure(object, "metadata");
    sl_ref ref = request->ref;
    ref.name = sl_or(sl_name(request->body),
                     sim_text(api->world, "%s%" PRIu64,
                              sl_or(sl_json_str(metadata, "generateName"), ""), api->version));
    if (find(api, ref))
        return (sl_reply){-EEXIST, "already exists"};

    sl_json_set_str(object, "apiVersion", ref.kind->api_version);
    sl_json_set_str(object, "kind", ref.kind->name);
    sl_json_set_str(metadata, "name", ref.name);
    sl_json_set_str(metadata, "namespace", ref.kind->namespaced ? ref.namespace : NULL);
    sl_json_set_str(metadata, "uid", sim_text(api->world, "uid-%" PRIu64, api->version + 1));
    sl_json_set_int(metadata, "generation", 1);
    sl_json_set_time(metadata, "creationTimestamp", api->world->now_ms / SL_SECOND * SL_SECOND);
    if (!request->dry_run) {
        commit(api, ref, object, author);
        find(api, ref)->applied = keep(api, json_deep_copy(request->body));
    }
    return (sl_reply){.body = object};
}

/* Planners learn nothing from has_status of the kinds that they find by discovery. */
static bool has_status(const sl_kind *kind)
{
    return !sl_one_of(kind->name, SL_STRINGS("Application", "AnalysisRun"));
}

static bool differs_outside(const json_t *a, const json_t *b, const char *const *ignored)
{
    json_auto_t *diff = sl_json_diff(a, b);
    for (; *ignored; ignored++)
        json_object_del(diff, *ignored);
    return json_object_size(diff) > 0;
}

/* Keeps of the wanted object only what this request may change. */
static json_t *admit(sim_api *api, const sl_request *request, json_t *before, json_t *wanted)
{
    bool apart = has_status(request->ref.kind);
    json_t *after = keep(api, json_deep_copy(request->subresource ? before : wanted));
    if (apart)
        sl_json_set(after, "status", sl_json_at(request->subresource ? wanted : before, "status"));

    json_t *metadata = sl_json_ensure(after, "metadata");
    for (const char *const *key = SL_STRINGS("name", "namespace", "uid", "resourceVersion",
                                             "creationTimestamp", "deletionTimestamp");
         *key; key++)
        sl_json_set(metadata, *key, sl_json_at(before, "metadata", *key));
    bool grown = differs_outside(before, after, SL_STRINGS("metadata", apart ? "status" : ""));
    sl_json_set_int(metadata, "generation", sl_generation(before) + grown);
    return after;
}

/* What the request makes of the object; NULL if a test in it fails. */
static json_t *changed(sim_api *api, const sl_request *request, const stored *current)
{
    switch (request->verb) {
    case SL_REPLACE:
        return keep(api, sl_json_merge(NULL, request->body));
    case SL_JSON_PATCH:
        return keep(api, sim_json_patch(current->object, request->body));
    case SL_APPLY: {
        json_auto_t *dropped = sl_json_diff(current->applied, request->body);
        json_auto_t *without = sl_json_merge(current->object, dropped);
        return keep(api, sl_json_merge(without, request->body));
    }
    default:
        return keep(api, sl_json_merge(current->object, request->body));
    }
}

static bool meets(const json_t *object, const json_t *preconditions)
{
    for (const char *const *key = SL_STRINGS("uid", "resourceVersion"); *key; key++) {
        const char *wanted = sl_json_str(preconditions, *key);
        if (wanted && !sl_equal(wanted, sl_json_str(object, "metadata", *key)))
            return false;
    }
    return true;
}

static bool has_finalizers(const json_t *object)
{
    return json_array_size(sl_json_at(object, "metadata", "finalizers")) > 0;
}

static sl_reply update(sim_api *api, const sl_request *request, stored *current, sim_change author)
{
    json_t *before = current->object, *wanted = changed(api, request, current);
    if (!wanted || !meets(before, sl_json_at(wanted, "metadata")))
        return (sl_reply){-ESTALE, "the object has been modified"};

    json_t *after = admit(api, request, before, wanted);
    if (request->dry_run)
        return (sl_reply){.body = after};
    if (request->verb == SL_APPLY)
        current->applied = keep(api, json_deep_copy(request->body));
    if (sl_being_deleted(after) && !has_finalizers(after))
        commit(api, request->ref, NULL, author);
    else if (!sl_json_equal(before, after))
        commit(api, request->ref, after, author);
    return (sl_reply){.body = after};
}

static sl_reply delete_object(sim_api *api, const sl_request *request, json_t *object,
                              sim_change author)
{
    if (!meets(object, sl_json_at(request->body, "preconditions")))
        return (sl_reply){-ESTALE, "the precondition failed"};
    if (!has_finalizers(object)) {
        if (!request->dry_run)
            commit(api, request->ref, NULL, author);
        return (sl_reply){.body = keep(api, json_pack("{s:s}", "kind", "Status"))};
    }
    if (!sl_being_deleted(object) && !request->dry_run) {
        object = keep(api, json_deep_copy(object));
        json_t *metadata = sl_json_ensure(object, "metadata");
        sl_json_set_time(metadata, "deletionTimestamp", api->world->now_ms / SL_SECOND * SL_SECOND);
        sl_json_set_int(metadata, "generation", sl_generation(object) + 1);
        commit(api, request->ref, object, author);
    }
    return (sl_reply){.body = object};
}

static sl_reply list(sim_api *api, const sl_request *request)
{
    json_t *items = json_array();
    sl_objects objects = sim_api_list(api, &api->world->arena, request->ref);
    SL_EACH (object, objects)
        if (has_labels(object->json, sl_json_str(request->query, "labelSelector")))
            json_array_append(items, object->json);
    return (sl_reply){.body = keep(api, json_pack("{s:o}", "items", items))};
}

static sl_reply discover(sim_api *api, const char *path)
{
    static const sl_kind *const kinds[] = {&sl_kind_rollout,    &sl_kind_analysis_template,
                                           &sl_kind_config_map, &sl_kind_deployment,
                                           &sl_kind_namespace,  &sl_kind_secret,
                                           &sl_kind_service};

    json_t *body = sim_yaml(
        api->world, "{major: '1', minor: '34', gitVersion: v1.34.0, resources: [], groups: ["
                    "{name: apps, versions: [{groupVersion: apps/v1}]},"
                    " {name: argoproj.io, versions: [{groupVersion: argoproj.io/v1alpha1}]}]}");
    for (size_t i = 0; i < SL_COUNT(kinds); i++)
        if (sl_equal(strchr(path + 1, '/'), sim_text(api->world, "/%s", kinds[i]->api_version)))
            json_array_append_new(sl_json_at(body, "resources"),
                                  json_pack("{s:s, s:s, s:b, s:[s,s,s,s,s,s]}", "name",
                                            kinds[i]->plural, "kind", kinds[i]->name, "namespaced",
                                            kinds[i]->namespaced, "verbs", "get", "list", "watch",
                                            "create", "patch", "delete"));
    return (sl_reply){.body = body};
}

sl_reply sim_api_serve(sim_api *api, const sl_request *request, sim_change author)
{
    if (request->path)
        return discover(api, request->path);
    if (request->verb == SL_GET && sl_empty(request->ref.name))
        return list(api, request);

    stored *current = request->verb == SL_CREATE ? NULL : find(api, request->ref);
    if (!current)
        return request->verb == SL_CREATE || request->verb == SL_APPLY
                   ? create(api, request, author)
                   : (sl_reply){-ENOENT, "not found"};
    if (request->verb == SL_GET)
        return (sl_reply){.body = current->object};
    if (request->verb == SL_DELETE)
        return delete_object(api, request, current->object, author);
    return update(api, request, current, author);
}
