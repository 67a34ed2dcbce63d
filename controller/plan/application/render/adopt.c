#include "plan/application/render/adopt.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/render/live.h"
#include "plan/application/render/values.h"

/* An object with a random name is the one in the status that begins as its name and its twin's do.
 */
static const app_resource *find_by_prefix(app_context *app, const json_t *manifests,
                                          const json_t *manifest, const char *twin_name)
{
    const char *name = sl_or(sl_name(manifest), "");
    size_t length = 0;
    for (size_t i = 0; name[i] && name[i] == twin_name[i]; i++)
        length = name[i] == '-' ? i + 1 : length;

    json_t *candidate = sl_keep(app->pass, json_deep_copy(manifest));
    SL_JSON_EACH (entry, sl_json_at(app->pass->self->json, "status", "resources")) {
        const char *other = sl_or(sl_json_str(entry, "name"), "");
        if (!sl_equal(sl_json_str(entry, "kind"), sl_json_str(manifest, "kind")) ||
            strlen(other) != strlen(name) || strncmp(other, name, length) != 0)
            continue;
        sl_json_set_str(sl_json_ensure(candidate, "metadata"), "name", other);
        if (!app_values_namesake(manifests, candidate, 0))
            return app_live_resource(app, candidate);
    }
    return NULL;
}

/* The live object for each manifest, or null. `twins` may be NULL. */
static int read_live(app_context *app, const json_t *manifests, const json_t *twins, json_t **ret,
                     sl_error *err)
{
    int code = 0;
    *ret = sl_pack(app->pass, "[]");
    SL_JSON_EACH (manifest, manifests) {
        const char *twin_name = sl_name(
            app_values_counterpart(twins, manifest, manifest_index, json_array_size(manifests)));
        const app_resource *resource = twin_name && !sl_equal(twin_name, sl_name(manifest))
                                           ? find_by_prefix(app, manifests, manifest, twin_name)
                                           : app_live_resource(app, manifest);
        json_t *live = NULL;
        /* CRDs are large, and often another chart's. Only one with a conversion webhook's CA
         * counts. */
        bool skips = resource && app_resource_is_crd(resource) &&
                     !sl_json_at(manifest, "spec", "conversion", "webhook");
        int r = skips ? 0 : app_live_like_manifest(app, resource, &live, err);
        if (r < 0 && r != -EINPROGRESS)
            return r;
        code = code ? code : r;
        json_array_append(*ret, live ? live : json_null());
    }
    return code;
}

static const json_t *live_at(const json_t *objects, size_t index)
{
    const json_t *live = json_array_get(objects, index);
    return json_is_object(live) ? live : NULL;
}

static const json_t *twin_at(const json_t *manifests, const json_t *twins, size_t index)
{
    const json_t *manifest = json_array_get(manifests, index);
    const json_t *twin = app_values_counterpart(twins, manifest, index, json_array_size(manifests));
    return twin ? twin : manifest;
}

static size_t count_live(const json_t *objects)
{
    size_t count = 0;
    SL_JSON_EACH (live, objects)
        count += json_is_object(live);
    return count;
}

static bool are_live(const json_t *manifests, const json_t *twins, const json_t *objects)
{
    SL_JSON_EACH (manifest, manifests) {
        const json_t *live = live_at(objects, manifest_index);
        if (live && !app_values_are_live(manifest, twin_at(manifests, twins, manifest_index), live))
            return false;
    }
    return true;
}

/* Random values go together, as a certificate does with its CA. So leftovers of an earlier install
 * give none. What has run its course, or has a random name, is not missed. */
static bool lack_random_values(const json_t *manifests, const json_t *twins, const json_t *objects)
{
    SL_JSON_EACH (manifest, manifests) {
        const json_t *twin = twin_at(manifests, twins, manifest_index);
        const char *kind = sl_json_str(manifest, "kind");
        if (!live_at(objects, manifest_index) && !sl_json_equal(manifest, twin) &&
            !app_live_is_hook(manifest) && sl_equal(sl_name(manifest), sl_name(twin)) &&
            !sl_one_of(kind, SL_STRINGS("Job", "Pod")))
            return true;
    }
    return false;
}

/* Sets *ret_fits if the live objects have all the steady values, and all the random ones. */
static int adopt(app_render_order order, bool look_up, app_render_record *ret, bool *ret_fits,
                 sl_error *err)
{
    app_context *app = order.app;
    app_fresh_render fresh;
    int r = app_render_fresh(order, look_up, &fresh, err);
    if (r < 0)
        return r;
    json_t *manifests = fresh.record.manifests, *objects = NULL;
    r = fresh.record.lookups ? read_live(app, manifests, NULL, &objects, err) : 0;
    if (r < 0)
        return r;
    if (count_live(objects) == 0)
        return -ESRCH;
    *ret = fresh.record;
    *ret_fits = are_live(manifests, NULL, objects);
    /* An object that is missing may have a random name. */
    if (*ret_fits && count_live(objects) == json_array_size(manifests))
        return 0;

    const json_t *twins = NULL;
    r = app_render_twin(app, &fresh, &twins, err);
    if (r == 0)
        r = read_live(app, manifests, twins, &objects, err);
    if (r < 0)
        return r;
    *ret_fits =
        are_live(manifests, twins, objects) && !lack_random_values(manifests, twins, objects);
    app_values_carry_all(manifests, twins, objects);
    return 0;
}

/* Argo CD renders without lookups and Helm with them, so both are tried. */
int app_render_adopt(app_render_order order, bool certain, app_render_record *ret, sl_error *err)
{
    bool fits = false;
    int r = adopt(order, false, ret, &fits, err);
    bool looks_up = r == 0 ? json_array_size(ret->lookups) > 0 : r == -ECHILD;
    if (looks_up && !(fits && certain)) {
        app_render_record with_lookups;
        bool fits_too = false;
        int second = adopt(order, true, &with_lookups, &fits_too, err);
        if (second == 0 && (fits_too || r < 0))
            *ret = with_lookups;
        fits |= fits_too;
        r = r == 0 && second == -ECHILD ? 0 : second;
    }
    return r == 0 && !fits && !certain ? -ESRCH : r;
}
