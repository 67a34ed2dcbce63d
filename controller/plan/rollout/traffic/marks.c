#include "plan/rollout/traffic/marks.h"

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "domain/routed.h"
#include "lang/edits.h"

static const char *rollout_name(const rollout_marker *marker)
{
    const sl_ref *self = &marker->pass->self->ref;
    return sl_sprintf(marker->pass, "%s/%s", self->namespace, self->name);
}

static const char *key_of(const rollout_marker *marker)
{
    json_t *owner = sl_pack(marker->pass, "[s, s]", rollout_name(marker), marker->router);
    return sl_sprintf(marker->pass, SL_ROUTED_PREFIX "%.10s", sl_json_digest(owner).hex);
}

json_t *rollout_mark_of(const rollout_marker *marker, const rollout_routing_object *object)
{
    const char *text = object->object ? sl_annotation(object->object->json, key_of(marker)) : NULL;
    json_t *mark = text ? sl_keep(marker->pass, sl_json_load(text)) : NULL;
    return sl_equal(sl_json_str(mark, "rollout"), rollout_name(marker)) ? mark : NULL;
}

json_t *rollout_routed_content(sl_pass *pass, const json_t *object)
{
    json_t *content = sl_keep(pass, json_deep_copy(object)), *value;
    if (!json_is_object(content))
        return NULL;
    json_t *labels = sl_pack(pass, "{}"), *annotations = sl_pack(pass, "{}");
    json_object_update(labels, sl_json_at(object, "metadata", "labels"));
    const char *key;
    json_object_foreach (sl_json_at(object, "metadata", "annotations"), key, value)
        if (!sl_skip_prefix(key, SL_ROUTED_PREFIX))
            json_object_set(annotations, key, value);
    for (const char *const *name = SL_STRINGS("apiVersion", "kind", "status"); *name; name++)
        json_object_del(content, *name);
    json_object_set_new(content, "metadata",
                        json_pack("{s:O, s:O}", "labels", labels, "annotations", annotations));
    return content;
}

static json_t *content_of(const rollout_marker *marker, const rollout_routing_object *object)
{
    return rollout_routed_content(marker->pass, object->object->json);
}

static void add_write(const rollout_marker *marker, const rollout_routing_object *object,
                      json_t *body)
{
    *SL_PUSH(marker->pass->arena, *marker->writes) =
        (rollout_route_write){object->ref, object->object, body};
}

/* With no mark, takes it away. */
static bool write_content(const rollout_marker *marker, const rollout_routing_object *object,
                          const json_t *content, const json_t *mark)
{
    sl_pass *pass = marker->pass;
    json_t *wanted = rollout_routed_content(pass, content);
    json_t *body =
        object->object ? sl_keep(pass, sl_json_diff(content_of(marker, object), wanted)) : wanted;
    if (!body && sl_json_equal(mark, rollout_mark_of(marker, object)))
        return false;
    body = body ? body : sl_pack(pass, "{}");
    json_object_set_new(sl_json_ensure(body, "metadata", "annotations"), key_of(marker),
                        mark ? json_string(sl_arena_own(pass->arena, sl_json_dump(mark)))
                             : json_null());
    if (!object->object) {
        sl_json_set_str(sl_json_at(body, "metadata"), "name", object->ref.name);
        sl_json_set_str(sl_json_at(body, "metadata"), "namespace", object->ref.namespace);
        sl_set_controller(body, pass->self->json);
    }
    add_write(marker, object, body);
    return true;
}

static void remove_hashes(json_t *value, const json_t *destinations)
{
    SL_JSON_EACH (destination, destinations)
        if (sl_json_at(value, SL_HASH_LABEL) &&
            sl_json_equal(sl_json_at(value, SL_HASH_LABEL), sl_json_at(destination, "hash")))
            json_object_del(value, SL_HASH_LABEL);
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        remove_hashes(member, destinations);
    SL_JSON_EACH (element, value)
        remove_hashes(element, destinations);
}

/* What the object would be without the router. One that Argo Rollouts has routed has no mark to say
 * so, and the way back without hashes comes nearest. */
static json_t *unrouted(const rollout_marker *marker, const rollout_routing_object *object,
                        json_t *wanted, json_t *back, const json_t *stamp)
{
    const json_t *mark = rollout_mark_of(marker, object);
    if (mark)
        return sl_edits_undo(marker->pass->arena, sl_json_at(mark, "edits"),
                             content_of(marker, object));
    json_t *present = content_of(marker, object);
    json_t *bare = sl_keep(marker->pass,
                           json_deep_copy(back && sl_json_equal(wanted, present) ? back : present));
    remove_hashes(sl_json_at(bare, "spec"), sl_json_at(stamp, "destinations"));
    return bare;
}

bool rollout_mark_route(const rollout_marker *marker, const rollout_routing_object *object,
                        json_t *wanted, json_t *back, const json_t *stamp)
{
    sl_arena *arena = marker->pass->arena;
    json_t *mark = sl_arena_json(arena, json_deep_copy(stamp));
    sl_json_set_str(mark, "rollout", rollout_name(marker));
    bool ours =
        !object->object || sl_is_controlled_by(object->object->json, marker->pass->self->uid);
    if (!ours)
        sl_json_set(mark, "edits",
                    sl_edits_between(arena, unrouted(marker, object, wanted, back, stamp), wanted));
    sl_json_set(mark, "back", back ? sl_edits_between(arena, wanted, back) : NULL);
    return write_content(marker, object, wanted, mark);
}

static bool names_hash(json_t *value, const char *hash)
{
    bool found = hash && sl_equal(sl_json_str(value, SL_HASH_LABEL), hash);
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        found = found || names_hash(member, hash);
    SL_JSON_EACH (element, value)
        found = found || names_hash(element, hash);
    return found;
}

const char *rollout_mark_rival(const rollout_marker *marker, const rollout_routing_object *object,
                               json_t *wanted)
{
    json_t *live = object->object ? object->object->json : NULL, *text;
    const char *key;
    json_object_foreach (sl_json_at(live, "metadata", "annotations"), key, text) {
        const json_t *mark = sl_skip_prefix(key, SL_ROUTED_PREFIX)
                                 ? sl_keep(marker->pass, sl_json_load(json_string_value(text)))
                                 : NULL;
        const char *rollout = sl_json_str(mark, "rollout");
        SL_JSON_EACH (destination, sl_json_at(mark, "destinations")) {
            const char *hash = sl_json_str(destination, "hash");
            if (destination_index < 2 && rollout && !sl_equal(rollout, rollout_name(marker)) &&
                names_hash(sl_json_at(live, "spec"), hash) &&
                !names_hash(sl_json_at(wanted, "spec"), hash))
                return sl_sprintf(marker->pass,
                                  "%s sends that traffic to the pods of Rollout %.320s. If that is "
                                  "gone, remove the annotation %s",
                                  sl_ref_text(marker->pass->arena, object->ref), rollout, key);
        }
    }
    return NULL;
}

static json_t *way_back(const rollout_marker *marker, const rollout_routing_object *object)
{
    const json_t *back = sl_json_at(rollout_mark_of(marker, object), "back");
    json_t *home = sl_edits_apply(marker->pass->arena, back, content_of(marker, object));
    return json_is_object(home) ? rollout_routed_content(marker->pass, home)
                                : content_of(marker, object);
}

bool rollout_mark_go_back(const rollout_marker *marker, const rollout_routing_object *object,
                          const json_t *stamp)
{
    return rollout_mark_route(marker, object, way_back(marker, object), NULL, stamp);
}

bool rollout_mark_release(const rollout_marker *marker, const rollout_routing_object *object)
{
    sl_pass *pass = marker->pass;
    const json_t *mark = rollout_mark_of(marker, object);
    if (!mark)
        return false;
    if (sl_is_controlled_by(object->object->json, pass->self->uid) &&
        !sl_being_deleted(object->object->json)) {
        add_write(marker, object, NULL);
        return true;
    }
    json_t *content = way_back(marker, object);
    remove_hashes(sl_json_at(content, "spec"), sl_json_at(mark, "destinations"));
    if (sl_equal(sl_annotation(content, SL_MANAGED_BY_ANNOTATION), pass->self->ref.name))
        json_object_del(sl_json_at(content, "metadata", "annotations"), SL_MANAGED_BY_ANNOTATION);
    return write_content(marker, object, content, NULL);
}

void rollout_route_writes_list(sl_pass *pass, rollout_route_writes writes)
{
    SL_EACH (write, writes) {
        sl_begin_independent_writes(pass);
        if (!write->object)
            sl_create(pass, NULL, write->ref.kind, write->body);
        else if (write->body)
            sl_patch(pass, write->object, write->body);
        else
            sl_delete(pass, write->object);
    }
}
