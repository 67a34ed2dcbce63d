#include "pass/store.h"

#include <string.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

static void table_free(void *pointer)
{
    sl_table *table = pointer;
    sl_map_done(&table->owned, NULL);
    sl_map_done(&table->entries, free);
    sl_arena_done(&table->arena);
    free(table->problem);
    free(table);
}

void sl_store_done(sl_store *store)
{
    sl_map_done(&store->tables, table_free);
}

static sl_ref scope_of(const sl_store *store, sl_ref ref)
{
    bool narrow = ref.kind->by_namespace || (store->by_namespace && sl_empty(ref.cluster));
    return (sl_ref){sl_or(ref.cluster, ""), ref.kind,
                    narrow && ref.kind->namespaced ? sl_or(ref.namespace, NULL) : NULL, NULL};
}

static char *table_id(sl_ref scope)
{
    return sl_format("%s|%s|%s|%s|%s|%d", scope.cluster, scope.kind->api_version,
                     scope.kind->plural, sl_or(scope.namespace, ""),
                     sl_or(scope.kind->selector, ""), scope.kind->metadata_only);
}

sl_table *sl_store_find(const sl_store *store, sl_ref ref)
{
    SL_AUTO_FREE char *id = table_id(scope_of(store, ref));
    return sl_map_get(&store->tables, id);
}

sl_table *sl_store_table(sl_store *store, sl_ref ref)
{
    sl_table *table = sl_store_find(store, ref);
    if (table)
        return table;
    table = sl_alloc(sizeof *table);
    table->store = store;
    table->scope = sl_ref_copy(&table->arena, scope_of(store, ref));
    table->id = sl_arena_own(&table->arena, table_id(table->scope));
    sl_map_put(&store->tables, table->id, table);
    return table;
}

void sl_store_drop(sl_store *store, sl_table *table)
{
    table_free(sl_map_remove(&store->tables, table->id));
}

static void notify(const sl_table *table, const sl_entry *before, const sl_entry *after)
{
    if (table->store->changed)
        table->store->changed(table, before, after, table->store->userdata);
}

void sl_table_set_state(sl_table *table, sl_table_state state, const char *problem)
{
    if (table->state == state && sl_equal(table->problem, problem))
        return;
    table->state = state;
    sl_replace(&table->problem, problem);
    notify(table, NULL, NULL);
}

bool sl_table_is_refused(const sl_table *table)
{
    return table->state == SL_TABLE_FAILED && (table->denied || table->unserved);
}

static char *entry_key(const sl_table *table, const char *namespace, const char *name)
{
    return sl_format("%s/%s", table->scope.kind->namespaced ? sl_or(namespace, "") : "",
                     sl_or(name, ""));
}

static const sl_entry *visible(const sl_entry *entry)
{
    return entry && entry->text ? entry : NULL;
}

const sl_entry *sl_table_get(const sl_table *table, const char *namespace, const char *name)
{
    SL_AUTO_FREE char *key = entry_key(table, namespace, name);
    return visible(sl_map_get(&table->entries, key));
}

static sl_entry *entry_new(sl_entry fields)
{
    const char **strings[] = {&fields.namespace, &fields.name, &fields.uid, &fields.owner,
                              &fields.text};
    size_t count = SL_COUNT(strings) - !fields.text, size = sizeof fields;
    for (size_t i = 0; i < count; i++)
        size += strlen(sl_or(*strings[i], "")) + 1;

    sl_entry *entry = sl_alloc(size);
    char *next = (char *)(entry + 1);
    for (size_t i = 0; i < count; i++) {
        const char *text = sl_or(*strings[i], "");
        *strings[i] = next;
        next = stpcpy(next, text) + 1;
    }
    *entry = fields;
    return entry;
}

static void disown(sl_table *table, const sl_entry *entry)
{
    sl_entry *first = sl_map_get(&table->owned, entry->owner);
    sl_entry **link = &first;
    while (*link && *link != entry)
        link = &(*link)->sibling;
    if (*link)
        *link = entry->sibling;
    if (first)
        sl_map_put(&table->owned, entry->owner, first);
    else
        sl_map_remove(&table->owned, entry->owner);
}

/* Puts `after`, which may be NULL, in the place of whatever the key had. */
static void swap(sl_table *table, const char *key, sl_entry *after)
{
    sl_entry *before =
        after ? sl_map_put(&table->entries, key, after) : sl_map_remove(&table->entries, key);
    if (before && *before->owner)
        disown(table, before);
    if (after && *after->owner)
        after->sibling = sl_map_put(&table->owned, after->owner, after);
    if (visible(before) || visible(after))
        notify(table, visible(before), visible(after));
    free(before);
}

/* List items come without a kind, and objects watched as metadata with the wrong one. */
static char *trimmed_text(const sl_kind *kind, const json_t *object)
{
    json_t *metadata = sl_json_at(object, "metadata");
    json_auto_t *kept = kind->metadata_only
                            ? json_pack("{s:o}", "metadata", json_deep_copy(metadata))
                            : json_copy((json_t *)object);
    /* kubectl keeps a copy of the whole object here, a Secret's data included. */
    if (kind->metadata_only)
        json_object_del(sl_json_at(kept, "metadata", "annotations"), SL_LAST_APPLIED);
    sl_json_set_str(kept, "apiVersion", kind->api_version);
    sl_json_set_str(kept, "kind", kind->name);
    return sl_json_dump(kept);
}

static bool is_newer(const sl_entry *known, const json_t *object)
{
    return !known || (known->version < sl_version(object) &&
                      (known->text || !sl_equal(known->uid, sl_uid(object))));
}

static void take_in(sl_table *table, const json_t *object, bool listed)
{
    if (sl_empty(sl_name(object)))
        return;
    SL_AUTO_FREE char *key = entry_key(table, sl_namespace(object), sl_name(object));
    sl_entry *known = sl_map_get(&table->entries, key);
    bool overruled = listed && known && known->heard == SL_HEARD_BEFORE_LIST;
    if (listed && known)
        known->heard = SL_HEARD_IN_LIST;
    if (!overruled && !is_newer(known, object))
        return;

    SL_AUTO_FREE char *text = trimmed_text(table->scope.kind, object);
    if (overruled && sl_equal(known->text, text))
        return;
    swap(table, key,
         entry_new((sl_entry){.namespace = sl_namespace(object),
                              .name = sl_name(object),
                              .uid = sl_uid(object),
                              .owner = sl_json_str(sl_controller_of(object), "uid"),
                              .text = text,
                              .version = sl_version(object),
                              .heard = listed ? SL_HEARD_IN_LIST : SL_HEARD_SINCE}));
}

void sl_table_put(sl_table *table, const json_t *object)
{
    take_in(table, object, false);
}

void sl_table_remove(sl_table *table, const json_t *object)
{
    SL_AUTO_FREE char *key = entry_key(table, sl_namespace(object), sl_name(object));
    const sl_entry *known = sl_map_get(&table->entries, key);
    if (known && (sl_equal(known->uid, sl_uid(object)) || known->version <= sl_version(object)))
        swap(table, key, NULL);
}

void sl_table_list_begin(sl_table *table)
{
    SL_MAP_EACH (slot, &table->entries)
        ((sl_entry *)slot->value)->heard = SL_HEARD_BEFORE_LIST;
}

void sl_table_list_item(sl_table *table, const json_t *object)
{
    take_in(table, object, true);
}

void sl_table_list_end(sl_table *table, uint64_t version)
{
    SL_MAP_EACH (slot, &table->entries) {
        const sl_entry *entry = slot->value;
        if (entry->heard == SL_HEARD_BEFORE_LIST ||
            (entry->heard == SL_HEARD_SINCE && entry->version <= version))
            swap(table, slot->key, NULL);
    }
    table->version = version;
}

void sl_table_wrote(sl_table *table, const json_t *object)
{
    /* If the watch is past this version, it has told us of it, and perhaps of a deletion since. */
    if (sl_version(object) > table->version)
        sl_table_put(table, object);
}

void sl_table_deleted(sl_table *table, const char *namespace, const char *name, const char *uid)
{
    const sl_entry *known = sl_table_get(table, namespace, name);
    if (!known || !sl_equal(known->uid, uid))
        return;
    SL_AUTO_FREE char *key = entry_key(table, namespace, name);
    sl_heard heard = known->heard == SL_HEARD_IN_LIST ? SL_HEARD_IN_LIST : SL_HEARD_SINCE;
    swap(table, key,
         entry_new((sl_entry){namespace, name, uid, .version = known->version, .heard = heard}));
}

uint64_t sl_topic(const sl_table *table, sl_aspect aspect, const char *key, const char *subkey)
{
    return sl_hash(sl_hash(sl_hash(SL_HASH_SEED + aspect, table->id), key), subkey);
}
