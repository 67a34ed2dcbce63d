#include "plan/application/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/meta.h"
#include "plan/application/discovery.h"

typedef struct taking {
    sl_app *app;
    sl_inventory items;
    json_t *places; /* by key */
} taking;

static sl_item *item_for(taking *t, sl_identity id)
{
    sl_arena *arena = t->app->pass->arena;
    const char *key = sl_resource_key(arena, id);
    const json_t *place = json_object_get(t->places, key);
    if (place)
        return &t->items.items[json_integer_value(place)];

    json_object_set_new(t->places, key, json_integer((json_int_t)t->items.count));
    sl_item *item = SL_PUSH(arena, t->items);
    *item = (sl_item){sl_resource_find(t->app, id)};
    sl_role_parse(arena, item->resource->live, t->app->spec.options, &item->role, NULL);
    return item;
}

/* The cluster may have been upgraded past the version that an entry names. */
static sl_item *item_for_entry(taking *t, const json_t *entry)
{
    sl_identity id = sl_entry_identity(t->app->pass->arena, entry);
    id.api_version = sl_discover_version(t->app, id.api_version);
    return item_for(t, id);
}

static void add_target(taking *t, const sl_target *target, bool desired)
{
    SL_EACH (manifest, target->manifests) {
        if (!sl_name(manifest->object) ||
            sl_target_find(target, manifest->resource->key) != manifest)
            continue;
        sl_item *item = item_for(t, manifest->resource->id);
        if (!item->desired)
            item->role = manifest->role;
        if (desired)
            item->desired = manifest;
        else
            item->syncing = true;
    }
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const sl_item *)a)->resource->key, ((const sl_item *)b)->resource->key);
}

sl_inventory sl_inventory_take(sl_app *app, const sl_target *desired, const sl_target *syncing)
{
    taking t = {app, .places = sl_pack(app->pass, "{}")};
    if (desired)
        add_target(&t, desired, true);
    if (syncing)
        add_target(&t, syncing, false);

    /* A hook with a generated name is known only for as long as its operation is the last, or the
     * list would grow with each sync. */
    SL_JSON_EACH (entry, sl_json_at(app->pass->self->json, "status", "resources"))
        if (!sl_json_bool(entry, "hook") || !desired)
            item_for_entry(&t, entry)->recorded = entry;

    const json_t *state = sl_json_at(app->status, "operationState");
    bool applied = sl_equal(sl_json_str(state, "phase"), "Succeeded") &&
                   !sl_json_bool(state, "operation", "sync", "dryRun");
    SL_JSON_EACH (result, sl_json_at(state, "syncResult", "resources")) {
        const char *key =
            sl_resource_key(app->pass->arena, sl_entry_identity(app->pass->arena, result));
        if (sl_json_at(result, "hookType"))
            item_for_entry(&t, result);
        else if (applied && json_object_get(t.places, key))
            item_for_entry(&t, result)->synced = sl_equal(sl_json_str(result, "status"), "Synced");
    }
    if (t.items.count > 1)
        qsort(t.items.items, t.items.count, sizeof *t.items.items, by_key);
    return t.items;
}

bool sl_item_is_prunable(const sl_app *app, const sl_item *item)
{
    /* It would take all that the Application still wants with it, volumes too. */
    bool is_destination =
        sl_equal(sl_after(item->resource->key, "/Namespace:/"), app->spec.destination.namespace) &&
        app->spec.destination.namespace;
    return !item->role.hook && !is_destination && sl_resource_is_ours(app, item->resource);
}

bool sl_inventory_has_recorded(sl_app *app, const sl_target *target)
{
    sl_arena *arena = app->pass->arena;
    json_t *recorded = sl_pack(app->pass, "{}");
    SL_JSON_EACH (entry, sl_json_at(app->pass->self->json, "status", "resources"))
        json_object_set(recorded, sl_resource_key(arena, sl_entry_identity(arena, entry)), entry);
    SL_EACH (manifest, target->manifests)
        if (!manifest->role.hook && !json_object_get(recorded, manifest->resource->key))
            return false;
    return true;
}
