#include "api/server.h"

#include <inttypes.h>
#include <string.h>

#include "api/kinds.h"
#include "api/meta.h"
#include "api/patch.h"
#include "api/script.h"
#include "base/clock.h"
#include "base/text.h"

/* Each change takes the next. As in a real cluster, no object has a very low one. */
#define FIRST_VERSION 100

typedef struct stored {
    sl_ref ref;
    json_t *object;
    json_t *applied; /* the body of the last apply */
} stored;

/* One request, while it is served. */
typedef struct job {
    sim_api *api;
    const sl_request *request;
    const sim_kind *kind;
    int64_t planned_ms;
} job;

static const sl_reply conflict = {-ESTALE, "the object has been modified"};

void sim_api_done(sim_api *api)
{
    sl_map_done(&api->objects, NULL);
}

/* ---- Reading. */

typedef struct key {
    char text[400];
} key;

static key key_of(sl_ref ref)
{
    key made;
    snprintf(made.text, sizeof made.text, "%s/%s/%s", ref.kind->plural,
             ref.kind->namespaced ? sl_or(ref.namespace, "") : "", sl_or(ref.name, ""));
    return made;
}

static stored *find(const sim_api *api, sl_ref ref)
{
    return sl_map_get(&api->objects, key_of(ref).text);
}

json_t *sim_api_get(const sim_api *api, sl_ref ref)
{
    const stored *found = find(api, ref);
    return found ? found->object : NULL;
}

/* Only "key" and "key=value". */
static bool has_labels(const json_t *object, const char *selector)
{
    if (!selector)
        return true;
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

static bool shows(sl_ref scope, sl_ref ref, const json_t *object)
{
    return !scope.kind || (sl_equal(scope.kind->plural, ref.kind->plural) &&
                           (sl_empty(scope.namespace) || !ref.kind->namespaced ||
                            sl_equal(scope.namespace, ref.namespace)) &&
                           has_labels(object, scope.kind->selector));
}

sl_objects sim_api_list(const sim_api *api, sl_arena *arena, sl_ref scope)
{
    sl_objects found = {0};
    SL_MAP_EACH (slot, &api->objects) {
        const stored *each = slot->value;
        if (shows(scope, each->ref, each->object))
            *SL_PUSH(arena, found) = (sl_object){each->ref, sl_uid(each->object),
                                                 sl_version(each->object), each->object};
    }
    return found;
}

void sim_api_load(const sim_api *api, sl_table *table)
{
    if (table->state == SL_TABLE_READY)
        return;
    sl_objects objects = sim_api_list(api, api->arena, table->scope);
    SL_EACH (object, objects)
        sl_table_put(table, object->json);
    sl_table_set_state(table, SL_TABLE_READY, NULL);
}

bool sim_is(const sim_change *change, const sl_kind *kind, const char *name)
{
    return sl_equal(change->ref.kind->name, kind->name) &&
           (!name || sl_equal(change->ref.name, name));
}

const char *sim_change_type(const sim_change *change)
{
    return !change->after ? "DELETED" : change->before ? "MODIFIED" : "ADDED";
}

json_t *sim_change_object(const sim_change *change)
{
    return change->after ? change->after : change->before;
}

static uint64_t latest_version(const sim_api *api)
{
    return FIRST_VERSION + api->log.count;
}

const sim_change *sim_api_next_change(const sim_api *api, sl_ref scope, uint64_t *version)
{
    for (*version = SL_MAX(*version, FIRST_VERSION); *version < latest_version(api); ++*version) {
        const sim_change *change = &api->log.items[*version - FIRST_VERSION];
        if (shows(scope, change->ref, sim_change_object(change)))
            return change;
    }
    return NULL;
}

static sl_reply list(sim_api *api, const sl_request *request)
{
    const char *name =
        sl_skip_prefix(sl_json_str(request->query, "fieldSelector"), "metadata.name=");
    json_t *items = json_array();
    sl_objects objects = sim_api_list(api, api->arena, request->ref);
    SL_EACH (object, objects)
        if ((!name || sl_equal(name, object->ref.name)) &&
            has_labels(object->json, sl_json_str(request->query, "labelSelector")))
            json_array_append(items, object->json);
    return (sl_reply){
        .body = sl_arena_pack(api->arena, "{s:{s:o}, s:o}", "metadata", "resourceVersion",
                              json_sprintf("%" PRIu64, latest_version(api)), "items", items)};
}

/* ---- Writing. */

static json_t *keep(const job *j, json_t *value)
{
    return sl_arena_json(j->api->arena, value);
}

/* A copy whose own members and metadata may be replaced. What lies deeper is shared. */
static json_t *successor(const job *j, json_t *object)
{
    json_t *copy = keep(j, json_copy(object)), *metadata = sl_json_at(object, "metadata");
    json_object_set_new(copy, "metadata", metadata ? json_copy(metadata) : json_object());
    return copy;
}

static json_t *metadata_of(const json_t *object)
{
    return json_object_get(object, "metadata");
}

static void set_time(const job *j, json_t *object, const char *name)
{
    sl_json_set_time(metadata_of(object), name, *j->api->now_ms / SL_SECOND * SL_SECOND);
}

static void drop_empty_metadata(const job *j, json_t *object)
{
    for (const char *const *name = SL_STRINGS("labels", "annotations", "finalizers"); *name; name++)
        sl_json_set(metadata_of(object), *name,
                    keep(j, json_incref(sl_json_at(object, "metadata", *name))));
}

static void next_generation(const job *j, json_t *object)
{
    if (j->kind->has_generation)
        sl_json_set_int(metadata_of(object), "generation", sl_generation(object) + 1);
}

/* With no `after`, removes the object. The log then has it as it last was, at a new version. */
static void commit(const job *j, const char *name, json_t *after)
{
    sim_api *api = j->api;
    sl_ref ref = {NULL, j->kind->kind, j->request->ref.namespace, name};
    stored *slot = find(api, ref);
    if (j->request->dry_run)
        return;
    if (!slot) {
        slot = SL_NEW(api->arena, stored, 1);
        slot->ref = sl_ref_copy(api->arena, ref);
        sl_map_put(&api->objects, key_of(ref).text, slot);
    }

    sim_change change = {slot->ref, after ? slot->object : successor(j, slot->object), after,
                         j->planned_ms};
    json_object_set_new(metadata_of(sim_change_object(&change)), "resourceVersion",
                        json_sprintf("%" PRIu64, latest_version(api) + 1));
    slot->object = after;
    if (!after)
        sl_map_remove(&api->objects, key_of(ref).text);
    *SL_PUSH(api->arena, api->log) = change;
    if (api->changed)
        api->changed(&change, api->userdata);
}

void sim_api_restore(sim_api *api, json_t *object)
{
    const sim_kind *kind = sim_kind_named(sl_json_str(object, "kind"));
    job j = {api, &(sl_request){.ref.namespace = sl_namespace(object)}, kind};
    commit(&j, sl_name(object), successor(&j, object));
}

static void note_applied(const job *j)
{
    stored *slot = find(j->api, j->request->ref);
    if (slot && j->request->verb == SL_APPLY && !j->request->dry_run)
        slot->applied = keep(j, json_deep_copy(j->request->body));
}

static sl_reply create(const job *j)
{
    const sl_kind *kind = j->kind->kind;
    json_t *object = keep(j, sl_json_merge(NULL, j->request->body));
    json_t *metadata = sl_json_ensure(object, "metadata");
    sl_ref ref = {NULL, kind, j->request->ref.namespace, sl_name(object)};
    if (find(j->api, ref))
        return (sl_reply){-EEXIST, "already exists"};
    if (j->request->verb == SL_APPLY && sl_uid(object))
        return conflict;

    sl_json_set_str(object, "apiVersion", kind->api_version);
    sl_json_set_str(object, "kind", kind->name);
    sl_json_set_str(metadata, "namespace", kind->namespaced ? ref.namespace : NULL);
    json_object_set_new(metadata, "uid", json_sprintf("uid-%" PRIu64, latest_version(j->api) + 1));
    json_object_del(metadata, "resourceVersion");
    json_object_del(metadata, "generation");
    if (j->kind->has_status)
        json_object_del(object, "status");
    drop_empty_metadata(j, object);
    next_generation(j, object);
    set_time(j, object, "creationTimestamp");
    commit(j, ref.name, object);
    note_applied(j);
    return (sl_reply){.body = object};
}

/* What the request makes of the object; NULL if a test in it fails. */
static json_t *wanted_of(const job *j, const stored *current)
{
    const json_t *body = j->request->body;
    switch (j->request->verb) {
    case SL_REPLACE:
        return keep(j, sl_json_merge(NULL, body));
    case SL_JSON_PATCH:
        return keep(j, sim_json_patch(current->object, body));
    case SL_APPLY:
        return keep(j, sim_apply(current->object, current->applied, body));
    default:
        return keep(j, sim_merge_patch(current->object, body));
    }
}

static void take_member(json_t *object, const char *name, const json_t *source)
{
    json_t *value = json_object_get(source, name);
    if (value)
        json_object_set(object, name, value);
    else
        json_object_del(object, name);
}

/* Whether anything differs that a generation counts. */
static bool is_new_generation(const job *j, const json_t *before, json_t *after)
{
    json_auto_t *rest = json_copy(after);
    take_member(rest, "metadata", before);
    if (j->kind->has_status)
        take_member(rest, "status", before);
    return !sl_json_equal(before, rest);
}

/* Keeps of the wanted object only what this request may change. */
static json_t *admit(const job *j, json_t *before, json_t *wanted)
{
    bool status_only = j->request->subresource;
    json_t *after = successor(j, status_only ? before : wanted);
    if (j->kind->has_status)
        take_member(after, "status", status_only ? wanted : before);

    for (const char *const *name =
             SL_STRINGS("name", "namespace", "uid", "resourceVersion", "generation",
                        "creationTimestamp", "deletionTimestamp");
         *name; name++)
        take_member(metadata_of(after), *name, metadata_of(before));
    drop_empty_metadata(j, after);
    if (is_new_generation(j, before, after))
        next_generation(j, after);
    return after;
}

static bool meets(const json_t *object, const json_t *preconditions, const char *name)
{
    const char *wanted = sl_json_str(preconditions, name);
    return !wanted || sl_equal(wanted, sl_json_str(object, "metadata", name));
}

static json_t *finalizers_of(const json_t *object)
{
    return sl_json_at(object, "metadata", "finalizers");
}

static bool adds_finalizer(const json_t *before, const json_t *after)
{
    SL_JSON_EACH (finalizer, finalizers_of(after))
        if (!sl_finalizer(before, json_string_value(finalizer)))
            return true;
    return false;
}

static sl_reply update(const job *j, const stored *current)
{
    json_t *before = current->object, *wanted = wanted_of(j, current);
    if (!wanted || !meets(before, metadata_of(wanted), "resourceVersion"))
        return conflict;
    if (!meets(before, metadata_of(wanted), "uid"))
        return j->request->verb == SL_REPLACE ? conflict
                                              : (sl_reply){-EINVAL, "metadata.uid is immutable"};

    json_t *after = admit(j, before, wanted);
    if (sl_being_deleted(before) && adds_finalizer(before, after))
        return (sl_reply){-EINVAL, "no new finalizers can be added if the object is being deleted"};
    note_applied(j);
    if (sl_being_deleted(after) && !finalizers_of(after))
        commit(j, current->ref.name, NULL);
    else if (!sl_json_equal(before, after))
        commit(j, current->ref.name, after);
    return (sl_reply){.body = after};
}

static sl_reply delete_object(const job *j, const stored *current)
{
    json_t *before = current->object;
    const json_t *preconditions = sl_json_at(j->request->body, "preconditions");
    if (!meets(before, preconditions, "uid") || !meets(before, preconditions, "resourceVersion"))
        return conflict;

    json_t *after = successor(j, before), *finalizers = keep(j, json_array());
    const char *policy = sl_json_str(j->request->body, "propagationPolicy");
    SL_JSON_EACH (finalizer, finalizers_of(before))
        if (!policy || !sl_equal(json_string_value(finalizer), SIM_FOREGROUND))
            json_array_append(finalizers, finalizer);
    if (sl_equal(policy, "Foreground"))
        json_array_append_new(finalizers, json_string(SIM_FOREGROUND));
    sl_json_set(metadata_of(after), "finalizers", finalizers);
    if (!finalizers_of(after)) {
        commit(j, current->ref.name, NULL);
        return (sl_reply){.body = keep(j, json_pack("{s:s}", "kind", "Status"))};
    }

    if (!sl_being_deleted(before)) {
        set_time(j, after, "deletionTimestamp");
        next_generation(j, after);
    }
    if (!sl_json_equal(before, after))
        commit(j, current->ref.name, after);
    return (sl_reply){.body = after};
}

sl_reply sim_api_serve(sim_api *api, const sl_request *request, int64_t planned_ms)
{
    if (request->path)
        return (sl_reply){.body = sim_discovery(api->arena, request->path)};
    job j = {api, request, sim_kind_named(request->ref.kind->name), planned_ms};
    if (!j.kind)
        return (sl_reply){-ENOENT, "the server could not find the requested resource"};
    if (api->recording)
        sim_script_write(api->recording, request);

    if (request->verb == SL_GET && sl_empty(request->ref.name))
        return list(api, request);
    if (request->verb == SL_CREATE)
        return create(&j);
    const stored *current = find(api, request->ref);
    if (!current && request->verb == SL_APPLY)
        return create(&j);
    if (!current || (request->subresource && !j.kind->has_status))
        return (sl_reply){-ENOENT, "not found"};
    if (request->verb == SL_GET)
        return (sl_reply){.body = current->object};
    return request->verb == SL_DELETE ? delete_object(&j, current) : update(&j, current);
}
