#include "plan/application/repair.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/task.h"
#include "plan/source/operation.h"

/* A JSON object from a hash of each resource's key to its count. */
#define COUNTS_INFO "sluice.dev/repair-counts"

static const char *short_key(sl_pass *pass, const char *key)
{
    return sl_sprintf(pass, "%" PRIx64, sl_hash(SL_HASH_SEED, key) >> 24);
}

static json_t *counts_in(sl_pass *pass, const json_t *operation)
{
    json_t *counts = sl_keep(pass, sl_json_load(sl_operation_info(operation, COUNTS_INFO)));
    return json_is_object(counts) ? counts : sl_pack(pass, "{}");
}

static void store(sl_pass *pass, json_t *operation, const json_t *counts)
{
    if (json_object_size(counts) > 0)
        sl_operation_set_info(operation, COUNTS_INFO,
                              sl_arena_own(pass->arena, sl_json_dump(counts)));
}

/* A calm forgets the counts, except of objects that are calm only because repairs have stopped. */
static json_t *counts_now(app_context *app)
{
    if (app->repair_counts)
        return app->repair_counts;
    const json_t *stored = app->pass->self->json;
    const json_t *state = sl_json_at(stored, "status", "operationState");
    json_t *counts = counts_in(app->pass, sl_json_at(state, "operation")), *count;
    int64_t finished_ms = sl_json_time(state, "finishedAt");
    bool calm = finished_ms && app->pass->now_ms - finished_ms > APP_CALM_MS;
    const char *key;
    void *next;
    json_object_foreach_safe (counts, next, key, count)
        if (calm && (sl_json_to_int(count) < APP_MOST_REPAIRS ||
                     !sl_condition(stored, SL_SELF_HEAL_WARNING)))
            json_object_del(counts, key);
    return app->repair_counts = counts;
}

void app_repairs_carry(app_context *app, json_t *operation)
{
    if (app_operation_repairs(operation))
        store(app->pass, operation, counts_now(app));
    else
        app->repair_counts = sl_pack(app->pass, "{}");
}

void app_repairs_count(app_context *app, json_t *operation, const json_t *results)
{
    sl_pass *pass = app->pass;
    if (!app_operation_repairs(operation))
        return;
    json_t *counts = counts_in(pass, operation);
    SL_JSON_EACH (result, results) {
        if (sl_json_at(result, "hookType") || !sl_equal(sl_json_str(result, "status"), "Synced") ||
            sl_equal(sl_json_str(result, "message"), APP_UNCHANGED))
            continue;
        const char *key = short_key(pass, app_entry_key(pass->arena, result));
        sl_json_set_int(counts, key, sl_json_int(counts, key) + 1);
    }
    store(pass, operation, counts);
    app->repair_counts = counts;
}

bool app_repairs_are_over(app_context *app, const app_resource *resource)
{
    return sl_json_int(counts_now(app), short_key(app->pass, resource->key)) >= APP_MOST_REPAIRS;
}

bool app_job_has_expired(const app_manifest *manifest)
{
    return !manifest->resource->live && sl_skip_prefix(manifest->resource->key, "batch/Job:") &&
           sl_json_at(manifest->object, "spec", "ttlSecondsAfterFinished");
}
