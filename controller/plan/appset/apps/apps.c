/* The memo keeps the generated Applications until a generator's inputs change, and the facts about
 * each Application until it changes or is generated again. So a pass that one Application caused
 * parses that one alone. */
#include "plan/appset/apps/apps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/generate/render.h"

static const char *const states[] = {"Waiting", "Pending", "Progressing", "Healthy"};

const char *appset_state_name(appset_state state)
{
    return states[state];
}

/* ---- Generating. */

typedef struct generated_apps {
    uint64_t serial;    /* counts how often the generators have run */
    int64_t generation; /* of the set */
    json_t *inputs, *texts, *duplicates;
} generated_apps;

static void generated_apps_done(void *value)
{
    generated_apps *generated = value;
    json_decref(generated->inputs);
    json_decref(generated->texts);
    json_decref(generated->duplicates);
}

SL_MEMO_SLOT(kept_generated_apps, generated_apps, generated_apps_done)

/* Brings the memo up to date. */
static int generate(sl_pass *pass, const appset_spec *spec, appset_errors *errors)
{
    generated_apps *kept = kept_generated_apps(pass);
    int64_t set_generation = sl_generation(pass->self->json);
    if (kept->texts && kept->generation == set_generation &&
        appset_inputs_unchanged(pass, kept->inputs))
        return 0;

    appset_generation generation = {pass->arena, pass, spec, sl_pack(pass, "{}")};
    appset_rendering rendering;
    sl_error why;
    int r = appset_render(&generation, &rendering, &why);
    if (r < 0 && r != -EINPROGRESS)
        appset_set_error(errors, rendering.error, "%s", why.text);
    if (r < 0 || pass->missing)
        return r < 0 ? r : -EINPROGRESS;

    generated_apps_done(kept);
    *kept = (generated_apps){kept->serial + 1, set_generation, json_incref(generation.inputs),
                             json_incref(rendering.texts), json_incref(rendering.duplicates)};
    return 0;
}

/* ---- Joining. */

typedef struct app_facts {
    uint64_t version; /* of the live object, or 0 */
    uint64_t serial;  /* of the generated Applications, or 0 */
    appset_observed observed;
    appset_desired desired;
} app_facts;

SL_MEMO_SLOT(kept_facts, sl_map, sl_memo_map_done)

static const app_facts *facts_of(sl_pass *pass, const appset_spec *spec, const appset_app *app)
{
    const generated_apps *generated = kept_generated_apps(pass);
    app_facts *facts = sl_memo_map_get(kept_facts(pass), app->name, sizeof *facts);
    uint64_t version = app->live ? app->live->version : 0;
    uint64_t serial = app->generated_json ? generated->serial : 0;
    if (facts->version == version && facts->serial == serial)
        return facts;

    *facts = (app_facts){version, serial};
    if (app->live)
        facts->observed = appset_observed_of(pass->arena, sl_parsed(pass, app->live));
    if (!app->generated_json)
        return facts;
    facts->desired = appset_desired_of(pass, spec, app->generated_json, app->live);
    if (!facts->desired.error[0] && sl_json_bool(generated->duplicates, app->name))
        snprintf(facts->desired.error, sizeof facts->desired.error, APPSET_DUPLICATE_NAME,
                 app->name);
    return facts;
}

static void add_app(sl_pass *pass, const appset_spec *spec, appset_apps *apps, appset_app app)
{
    const app_facts *facts = facts_of(pass, spec, &app);
    app.observed = &facts->observed;
    app.desired = app.generated_json ? &facts->desired : NULL;
    app.left_out = appset_is_left_out(pass, app.observed);
    *SL_PUSH(pass->arena, *apps) = app;
}

/* An Application that the set does not own, and will adopt unless it has another owner. */
static sl_object *find_unowned(sl_pass *pass, const char *name)
{
    return *name ? (sl_object *)sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_application, name))
                 : NULL;
}

/* The generated and the owned Applications are both in order of name. */
static void join(sl_pass *pass, const appset_spec *spec, sl_objects owned, appset_apps *apps)
{
    json_t *texts = kept_generated_apps(pass)->texts, *text;
    const char *name;
    size_t next = 0;
    json_object_foreach (texts, name, text) {
        for (; next < owned.count && strcmp(owned.items[next].ref.name, name) < 0; next++)
            *SL_PUSH(pass->arena, apps->obsolete) = owned.items[next];
        bool is_owned = next < owned.count && sl_equal(owned.items[next].ref.name, name);
        sl_object *live = is_owned ? &owned.items[next++] : find_unowned(pass, name);
        add_app(pass, spec, apps, (appset_app){name, json_string_value(text), .live = live});
    }
    for (; next < owned.count; next++)
        *SL_PUSH(pass->arena, apps->obsolete) = owned.items[next];
}

static void forget_other_facts(sl_pass *pass, const appset_apps *apps)
{
    sl_map *facts = kept_facts(pass);
    if (facts->count > apps->count)
        SL_MAP_EACH (entry, facts)
            if (!appset_find_app(apps, entry->key))
                free(sl_map_remove(facts, entry->key));
}

static void read_listings(sl_pass *pass, appset_apps *apps)
{
    const json_t *list = sl_json_at(pass->self->json, "status", "applicationStatus");
    SL_JSON_EACH (entry, list) {
        appset_app *app =
            (appset_app *)appset_find_app(apps, sl_or(sl_json_str(entry, "application"), ""));
        for (size_t state = 0; app && state < SL_COUNT(states); state++)
            if (sl_equal(sl_json_str(entry, "status"), states[state]))
                app->listed = (appset_listing){state, sl_json_str(entry, "lastTransitionTime"),
                                               sl_json_int(entry, "observedGeneration")};
    }
}

appset_apps appset_collect_apps(sl_pass *pass, const appset_spec *spec, appset_errors *errors)
{
    sl_objects owned = sl_owned_unparsed(pass, pass->self, &sl_kind_application);
    int r = spec ? generate(pass, spec, errors) : -EINVAL;
    appset_apps apps = {.generated = r == 0, .waiting = r == -EINPROGRESS};
    if (apps.generated)
        join(pass, spec, owned, &apps);
    else
        SL_EACH (object, owned)
            add_app(pass, spec, &apps, (appset_app){object->ref.name, .live = object});
    forget_other_facts(pass, &apps);
    read_listings(pass, &apps);

    SL_EACH (app, apps)
        if (appset_app_error(app)) {
            appset_set_error(errors, APPSET_ERROR_APPLICATION, "%s", appset_app_error(app));
            apps.any_invalid = true;
        }
    return apps;
}

/* ---- Reading. */

static int compare_with_app(const void *name, const void *app)
{
    return strcmp(name, ((const appset_app *)app)->name);
}

const appset_app *appset_find_app(const appset_apps *apps, const char *name)
{
    return apps->count
               ? bsearch(name, apps->items, apps->count, sizeof *apps->items, compare_with_app)
               : NULL;
}

const char *appset_app_error(const appset_app *app)
{
    return app->desired && app->desired->error[0] ? app->desired->error : NULL;
}

bool appset_is_left_out(sl_pass *pass, const appset_observed *observed)
{
    return observed->left_out_until_ms == INT64_MAX ||
           !sl_wait_until(pass, observed->left_out_until_ms);
}
