#include "plan/application/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/discovery.h"

#define MAX_FORMER_HOOKS 100

typedef struct taking {
    app_context *app;
    app_inventory items;
    json_t *index_of; /* by key */
} taking;

static app_item *item_for(taking *t, app_identity id)
{
    sl_arena *arena = t->app->pass->arena;
    const char *key = app_resource_key(arena, id);
    const json_t *index = json_object_get(t->index_of, key);
    if (index)
        return &t->items.items[json_integer_value(index)];

    json_object_set_new(t->index_of, key, json_integer((json_int_t)t->items.count));
    app_item *item = SL_PUSH(arena, t->items);
    *item = (app_item){app_resource_find(t->app, id)};
    app_role_parse(arena, item->resource->live, t->app->spec.options, &item->role, NULL);
    return item;
}

/* The cluster may have been upgraded past the version that an entry names. */
static app_item *item_for_entry(taking *t, const json_t *entry)
{
    app_identity id = app_entry_identity(t->app->pass->arena, entry);
    id.api_version = app_discover_version(t->app, id.api_version);
    return item_for(t, id);
}

static bool is_excluded(const app_context *app, const json_t *entry)
{
    return app_settings_exclude(&app->settings, app->cluster->server, sl_json_str(entry, "group"),
                                sl_json_str(entry, "kind"));
}

static void add_target(taking *t, const app_target *target, bool desired)
{
    SL_EACH (manifest, target->manifests) {
        if (!sl_name(manifest->object) ||
            app_target_find(target, manifest->resource->key) != manifest)
            continue;
        app_item *item = item_for(t, manifest->resource->id);
        if (!item->desired)
            item->role = manifest->role;
        if (desired)
            item->desired = manifest;
        else
            item->syncing = true;
    }
}

/* A hook that has left the source is not pruned, but stays listed so that it is deleted with the
 * Application. Names may be new at each sync, so the list has a limit, and leaves out the
 * generated ones. */
static void add_former_hooks(taking *t)
{
    app_context *app = t->app;
    sl_arena *arena = app->pass->arena;
    size_t count = 0;
    SL_JSON_EACH (entry, sl_json_at(app->pass->self->json, "status", "resources")) {
        if (count == MAX_FORMER_HOOKS || !sl_json_bool(entry, "hook") || is_excluded(app, entry))
            continue;
        app_identity id = app_entry_identity(arena, entry);
        if (json_object_get(t->index_of, app_resource_key(arena, id)))
            continue;
        id.api_version = app_discover_version(app, id.api_version);
        const json_t *live = app_resource_find(app, id)->live;
        app_role role;
        app_role_parse(arena, live, app->spec.options, &role, NULL);
        if (role.hook && !sl_json_at(live, "metadata", "generateName")) {
            item_for(t, id)->recorded = entry;
            count++;
        }
    }
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const app_item *)a)->resource->key, ((const app_item *)b)->resource->key);
}

app_inventory app_inventory_take(app_context *app, const app_target *desired,
                                 const app_target *syncing)
{
    taking t = {app, .index_of = sl_pack(app->pass, "{}")};
    if (desired)
        add_target(&t, desired, true);
    if (syncing)
        add_target(&t, syncing, false);

    SL_JSON_EACH (entry, sl_json_at(app->pass->self->json, "status", "resources"))
        if ((!sl_json_bool(entry, "hook") || !desired) && !is_excluded(app, entry))
            item_for_entry(&t, entry)->recorded = entry;

    const json_t *state = sl_json_at(app->status, "operationState");
    bool applied = sl_equal(sl_json_str(state, "phase"), "Succeeded") &&
                   !sl_json_bool(state, "operation", "sync", "dryRun");
    SL_JSON_EACH (result, sl_json_at(state, "syncResult", "resources")) {
        const char *key = app_entry_key(app->pass->arena, result);
        if (sl_json_at(result, "hookType") && !is_excluded(app, result))
            item_for_entry(&t, result);
        else if (applied && json_object_get(t.index_of, key))
            item_for_entry(&t, result)->synced = sl_equal(sl_json_str(result, "status"), "Synced");
    }
    if (desired)
        add_former_hooks(&t);
    if (t.items.count > 1)
        qsort(t.items.items, t.items.count, sizeof *t.items.items, by_key);
    return t.items;
}

static bool lists_namespace(const json_t *application, const char *name)
{
    SL_JSON_EACH (entry, sl_json_at(application, "status", "resources"))
        if (sl_equal(sl_json_str(entry, "kind"), "Namespace") && !sl_json_at(entry, "group") &&
            sl_equal(sl_json_str(entry, "name"), name))
            return true;
    return false;
}

static bool has_same_cluster(const app_context *app, json_t *application)
{
    sl_field *field =
        sl_field_root(app->pass->arena, sl_json_at(application, "spec", "destination"));
    const sl_known_cluster *cluster = NULL;
    return sl_cluster_find(app->pass, sl_destination_parse(field), &cluster, NULL) == 0 &&
           sl_equal(cluster->id, app->cluster->id);
}

static bool is_shared_namespace(const app_context *app, const app_resource *resource)
{
    sl_pass *pass = app->pass;
    if (!sl_skip_prefix(resource->key, "/Namespace:"))
        return false;
    const char *quoted = sl_sprintf(pass, "\"%s\"", resource->id.name);
    sl_objects others =
        sl_list_unparsed(pass, sl_ref_in_namespace(pass, pass->self->ref.kind, NULL));
    SL_EACH (other, others)
        if (!sl_equal(other->uid, pass->self->uid) && strstr(other->text, quoted) &&
            !sl_being_deleted(sl_parsed(pass, other)) &&
            lists_namespace(other->json, resource->id.name) && has_same_cluster(app, other->json))
            return true;
    return false;
}

bool app_item_is_deletable(const app_context *app, const app_item *item)
{
    return app_resource_is_ours(app, item->resource) && !is_shared_namespace(app, item->resource);
}

bool app_item_is_prunable(const app_context *app, const app_item *item)
{
    /* Pruning the destination's namespace would delete all that the Application still wants,
     * volumes too. */
    bool is_destination = sl_equal(sl_skip_prefix(item->resource->key, "/Namespace:/"),
                                   app->spec.destination.namespace) &&
                          app->spec.destination.namespace;
    return !item->role.hook && !is_destination && app_item_is_deletable(app, item);
}

bool app_inventory_has_recorded(app_context *app, const app_target *target)
{
    SL_EACH (manifest, target->manifests)
        if (!manifest->role.hook && !app_stored_entry(app, manifest->resource->key))
            return false;
    return true;
}
