#include "plan/application/render/amend.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/render/live.h"
#include "plan/application/render/values.h"

int app_render_follow_lookups(app_render_order order, app_render_record *record, sl_error *err)
{
    app_context *app = order.app;
    json_t *changed = sl_pack(app->pass, "[]"); /* of [manifest, live object] */
    SL_JSON_EACH (manifest, record->manifests) {
        if (!sl_json_find(record->lookups, "kind", sl_json_str(manifest, "kind")))
            continue;
        const app_resource *resource = app_live_resource(app, manifest);
        json_t *live = NULL;
        int r = app_live_is_looked_up(record->lookups, resource)
                    ? app_live_like_manifest(app, resource, &live, err)
                    : 0;
        if (r < 0)
            return r;
        if (live && !app_values_are_live(manifest, manifest, live))
            json_array_append_new(changed, json_pack("[O, O]", manifest, live));
    }
    if (json_array_size(changed) == 0)
        return 0;

    app_fresh_render fresh;
    int r = order.capabilities ? app_render_fresh(order, true, &fresh, err) : -EINPROGRESS;
    if (r < 0)
        return r;
    SL_JSON_EACH (pair, changed) {
        json_t *manifest = json_array_get(pair, 0);
        json_auto_t *before = json_deep_copy(manifest);
        app_values_follow(manifest, app_values_namesake(fresh.record.manifests, manifest, 0),
                          json_array_get(pair, 1));
        r |= !sl_json_equal(before, manifest);
    }
    return r;
}

/* A new render, made as the record was, with the record's random values. *ret_twins is NULL if the
 * two are equal anyway. */
static int render_again(app_render_order order, const app_render_record *record,
                        app_render_record *ret, const json_t **ret_twins, sl_error *err)
{
    app_fresh_render fresh;
    int r = app_render_fresh(order, record->found, &fresh, err);
    if (r < 0)
        return r;
    *ret = fresh.record;
    if (sl_json_equal(ret->manifests, record->manifests))
        return 0;
    r = app_render_twin(order.app, &fresh, ret_twins, err);
    if (r < 0)
        return r;

    size_t count = json_array_size(ret->manifests);
    json_t *unmatched = sl_pack(order.app->pass, "[]");
    SL_JSON_EACH (stored, record->manifests)
        if (!app_values_namesake(ret->manifests, stored, stored_index))
            json_array_append(unmatched, stored);
    SL_JSON_EACH (manifest, ret->manifests) {
        const json_t *twin = app_values_counterpart(*ret_twins, manifest, manifest_index, count);
        if (!twin)
            continue;
        if (sl_equal(sl_name(twin), sl_name(manifest))) {
            app_values_carry(manifest, twin,
                             app_values_namesake(record->manifests, manifest, manifest_index));
            continue;
        }
        /* Objects with random names pair off by kind, in order. */
        SL_JSON_EACH (stored, unmatched) {
            if (sl_equal(sl_json_str(stored, "kind"), sl_json_str(manifest, "kind"))) {
                app_values_carry(manifest, twin, stored);
                json_array_remove(unmatched, stored_index);
                break;
            }
        }
    }
    return 0;
}

int app_render_add_objects(app_render_order order, app_render_record *record,
                           const char **ret_held_back, sl_error *err)
{
    sl_pass *pass = order.app->pass;
    app_render_record now;
    const json_t *twins = NULL;
    int r = render_again(order, record, &now, &twins, err);
    if (r < 0 || !twins)
        return r;

    SL_JSON_EACH (stored, record->manifests) {
        if (!sl_json_equal(stored, app_values_namesake(now.manifests, stored, stored_index))) {
            *ret_held_back =
                sl_sprintf(pass, "%s %s", sl_json_str(stored, "kind"), sl_or(sl_name(stored), ""));
            break;
        }
    }
    SL_JSON_EACH (manifest, now.manifests) {
        if (!app_values_namesake(record->manifests, manifest, manifest_index) &&
            app_values_namesake(twins, manifest, manifest_index)) {
            json_array_append(record->manifests, manifest);
            r = 1;
        }
    }
    return r;
}

int app_render_renew(app_render_order order, app_render_record *record, sl_error *err)
{
    app_render_record now;
    const json_t *twins = NULL;
    int r = render_again(order, record, &now, &twins, err);
    if (r < 0)
        return r;
    r = !sl_json_equal(now.manifests, record->manifests);
    *record = now;
    return r;
}
