#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "base/encode.h"
#include "base/text.h"
#include "pass/pass.h"

sl_ref sl_ref_in_namespace(const sl_pass *pass, const sl_kind *kind, const char *name)
{
    return (sl_ref){pass->self->ref.cluster, kind, pass->self->ref.namespace, name};
}

sl_ref sl_ref_in_controller_namespace(const sl_pass *pass, const sl_kind *kind, const char *name)
{
    return (sl_ref){NULL, kind, pass->settings->home_namespace, name};
}

static void subscribe(sl_pass *pass, uint64_t topic)
{
    *SL_PUSH(pass->arena, pass->topics) = topic;
}

static const sl_table *use_table(sl_pass *pass, sl_ref ref)
{
    sl_table *table = sl_store_table(pass->store, ref);
    SL_EACH (used, pass->tables)
        if (*used == table)
            return table;
    *SL_PUSH(pass->arena, pass->tables) = table;
    subscribe(pass, sl_topic(table, SL_ASPECT_STATE, NULL, NULL));
    return table;
}

/* NULL, and a void pass, unless the table can be trusted. */
static const sl_table *read_table(sl_pass *pass, sl_ref ref, sl_aspect aspect, const char *key,
                                  const char *subkey)
{
    const sl_table *table = use_table(pass, ref);
    subscribe(pass, sl_topic(table, aspect, key, subkey));
    if (table->state == SL_TABLE_READY)
        return table;
    pass->missing = table;
    return NULL;
}

const char *sl_unwatchable(sl_pass *pass, sl_ref ref)
{
    const sl_table *table = use_table(pass, ref);
    if (table->state == SL_TABLE_LOADING && pass->loading_limit_ms &&
        sl_wait_until(pass, pass->loading_limit_ms))
        return sl_sprintf(pass, "the API server has yet to list %s", ref.kind->plural);
    return table->state == SL_TABLE_FAILED ? sl_arena_strdup(pass->arena, table->problem) : NULL;
}

bool sl_is_denied(sl_pass *pass, sl_ref ref)
{
    const sl_table *table = use_table(pass, ref);
    return table->state == SL_TABLE_FAILED && table->denied;
}

void sl_limit_loading(sl_pass *pass, int64_t until_ms)
{
    pass->loading_limit_ms = until_ms;
}

bool sl_is_loaded(sl_pass *pass, sl_ref ref)
{
    return use_table(pass, ref)->state == SL_TABLE_READY;
}

/* The entry may be replaced while the pass's writes are under way, so its names are copied. Its
 * text is read only while the planner runs. */
static sl_object object_of(sl_pass *pass, sl_ref where, const sl_entry *entry)
{
    where.namespace = sl_arena_strdup(pass->arena, entry->namespace);
    where.name = sl_arena_strdup(pass->arena, entry->name);
    return (sl_object){.ref = where,
                       .uid = sl_arena_strdup(pass->arena, entry->uid),
                       .version = entry->version,
                       .text = entry->text};
}

json_t *sl_parsed(sl_pass *pass, sl_object *object)
{
    if (!object->json)
        object->json = sl_keep(pass, sl_json_load_stored(object->text));
    return object->json;
}

uint64_t sl_objects_version(sl_objects objects)
{
    uint64_t hash = SL_HASH_SEED;
    SL_EACH (object, objects)
        hash = sl_hash(hash ^ object->version, object->uid);
    return hash | 1;
}

static const char *namespace_of(sl_ref ref)
{
    return ref.kind->namespaced ? ref.namespace : NULL;
}

const sl_object *sl_get(sl_pass *pass, sl_ref ref)
{
    const sl_table *table = read_table(pass, ref, SL_ASPECT_OBJECT, namespace_of(ref), ref.name);
    const sl_entry *entry = table ? sl_table_get(table, ref.namespace, ref.name) : NULL;
    if (!entry)
        return NULL;
    sl_object *object = SL_NEW(pass->arena, sl_object, 1);
    *object = object_of(pass, ref, entry);
    sl_parsed(pass, object);
    return object;
}

static int compare_objects(const void *left, const void *right)
{
    const sl_ref *a = &((const sl_object *)left)->ref, *b = &((const sl_object *)right)->ref;
    int order = strcmp(a->namespace, b->namespace);
    return order ? order : strcmp(a->name, b->name);
}

static sl_objects sorted(sl_objects objects)
{
    if (objects.count > 1)
        qsort(objects.items, objects.count, sizeof *objects.items, compare_objects);
    return objects;
}

sl_objects sl_list_unparsed(sl_pass *pass, sl_ref ref)
{
    const char *namespace = namespace_of(ref);
    const sl_table *table = read_table(pass, ref, SL_ASPECT_NAMESPACE, namespace, NULL);
    sl_objects found = {0};
    if (!table)
        return found;
    SL_MAP_EACH (slot, &table->entries) {
        const sl_entry *entry = slot->value;
        if (entry->text && (sl_empty(namespace) || sl_equal(entry->namespace, namespace)))
            *SL_PUSH(pass->arena, found) = object_of(pass, ref, entry);
    }
    return sorted(found);
}

sl_objects sl_owned_unparsed(sl_pass *pass, const sl_object *owner, const sl_kind *kind)
{
    sl_ref ref = {owner->ref.cluster, kind, owner->ref.namespace, NULL};
    const sl_table *table = read_table(pass, ref, SL_ASPECT_OWNER, owner->uid, NULL);
    sl_objects found = {0};
    /* Anyone can name any owner, but only an object in the owner's namespace really has it. */
    for (const sl_entry *entry = table ? sl_map_get(&table->owned, owner->uid) : NULL; entry;
         entry = entry->sibling)
        if (sl_empty(ref.namespace) || sl_equal(entry->namespace, ref.namespace))
            *SL_PUSH(pass->arena, found) = object_of(pass, ref, entry);
    return sorted(found);
}

static sl_objects all_parsed(sl_pass *pass, sl_objects objects)
{
    SL_EACH (object, objects)
        sl_parsed(pass, object);
    return objects;
}

sl_objects sl_list(sl_pass *pass, sl_ref ref)
{
    return all_parsed(pass, sl_list_unparsed(pass, ref));
}

sl_objects sl_owned(sl_pass *pass, const sl_object *owner, const sl_kind *kind)
{
    return all_parsed(pass, sl_owned_unparsed(pass, owner, kind));
}

json_t *sl_config_map_data(sl_pass *pass, const char *name)
{
    const sl_object *map =
        sl_get(pass, sl_ref_in_controller_namespace(pass, &sl_kind_config_map, name));
    return map ? sl_json_at(map->json, "data") : NULL;
}

const char *sl_config(sl_pass *pass, const char *key)
{
    return sl_json_str(sl_config_map_data(pass, pass->settings->config_map), key);
}

sl_plugin_policy sl_plugin_policy_of(sl_pass *pass, const char *service, const char *plugin)
{
    /* Only to be planned again when the ConfigMap changes. */
    sl_config(pass, "pluginDefaults");
    if (!pass->plugin_policy)
        return (sl_plugin_policy){SL_DEFAULT_CLEANUP_TIMEOUT_MS};
    return pass->plugin_policy(pass->arena, service, plugin, pass->self->ref.namespace,
                               pass->userdata);
}
