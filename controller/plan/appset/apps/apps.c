/* Joins the generated Applications with the live ones. The memo holds the drafts until a
 * generator's inputs change, and a dossier on each Application until it or its draft does. So a
 * pass that one Application caused parses that one alone. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/generate/render.h"
#include "plan/appset/run.h"

#define GENERATED "drafts"
#define CACHE "dossiers"

typedef struct cache_entry {
    uint64_t version;          /* of the live object, or 0 */
    uint64_t cache_generation; /* of the drafts, or 0 if there were none */
    appset_observed observed;
    appset_desired desired;
} cache_entry;

static int regenerate(appset_run *run, const char *spec_mark)
{
    sl_pass *pass = run->pass;
    appset_generation generation = {pass->arena, pass, &run->spec, sl_pack(pass, "{}")};
    appset_rendering rendering;
    sl_error why;
    int r = appset_render(&generation, &rendering, &why);
    run->waiting |= r == -EINPROGRESS;
    if (r < 0 && r != -EINPROGRESS)
        appset_set_error(run, rendering.reason, "%s", why.text);
    if (r < 0 || pass->missing)
        return -EAGAIN;

    json_int_t cache_generation = sl_json_int(pass->memo, GENERATED, "edition") + 1;
    json_object_set_new(pass->memo, GENERATED,
                        json_pack("{s:I, s:s, s:O, s:O, s:O}", "edition", cache_generation, "spec",
                                  spec_mark, "inputs", generation.inputs, "texts", rendering.texts,
                                  "duplicates", rendering.duplicates));
    return 0;
}

static json_t *current_generated_apps(appset_run *run)
{
    sl_pass *pass = run->pass;
    const char *mark =
        sl_sprintf(pass, "%s %lld", pass->self->uid, (long long)sl_generation(pass->self->json));
    const json_t *kept = sl_json_at(pass->memo, GENERATED);
    bool stands = sl_equal(sl_json_str(kept, "spec"), mark) &&
                  appset_inputs_stand(pass, sl_json_at(kept, "inputs"));
    return stands || regenerate(run, mark) == 0 ? sl_json_at(pass->memo, GENERATED) : NULL;
}

static const cache_entry *cache_entry_for(const appset_run *run, appset_app *member,
                                          uint64_t cache_generation)
{
    sl_pass *pass = run->pass;
    json_t *memo = sl_json_ensure(pass->memo, CACHE);
    const cache_entry *kept = appset_memo_get(memo, member->name);
    uint64_t version = member->live ? member->live->version : 0;
    if (kept && kept->version == version && kept->cache_generation == cache_generation)
        return kept;

    cache_entry made = {version, cache_generation};
    if (member->live)
        made.observed = appset_observed_of(pass->arena, sl_parsed(pass, member->live));
    if (member->generated_json)
        made.desired = appset_desired_of(run, member);
    if (member->generated_json && !made.desired.error[0] &&
        sl_json_bool(pass->memo, GENERATED, "duplicates", member->name))
        snprintf(made.desired.error, sizeof made.desired.error, APPSET_DUPLICATE_NAME,
                 member->name);
    return appset_memo_put(memo, member->name, &made, sizeof made);
}

static int compare_with_member(const void *name, const void *member)
{
    return strcmp(name, (*(const appset_app *const *)member)->name);
}

bool appset_has_app(const appset_run *run, const char *name)
{
    return run->members.count > 0 && bsearch(name, run->members.items, run->members.count,
                                             sizeof(appset_app *), compare_with_member);
}

bool appset_is_left_out(sl_pass *pass, const appset_observed *observed)
{
    return observed->left_out_until_ms == INT64_MAX ||
           !sl_wait_until(pass, observed->left_out_until_ms);
}

static void add_app(appset_run *run, const char *name, const char *generated_json, sl_object *live,
                    uint64_t cache_generation)
{
    sl_pass *pass = run->pass;
    appset_app *member = SL_NEW(pass->arena, appset_app, 1);
    *member = (appset_app){name, generated_json, .live = live, .wave = APPSET_NO_WAVE};
    const cache_entry *facts = cache_entry_for(run, member, cache_generation);
    member->observed = &facts->observed;
    member->desired = generated_json ? &facts->desired : NULL;
    member->left_out = appset_is_left_out(pass, member->observed);
    if (generated_json && facts->desired.error[0])
        appset_set_error(run, "ApplicationValidationError", "%s", facts->desired.error);
    *SL_PUSH(pass->arena, run->members) = member;
}

/* One that the set does not own: to adopt, or else to keep away from. */
static sl_object *find_unowned(sl_pass *pass, const char *name)
{
    return *name ? (sl_object *)sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_application, name))
                 : NULL;
}

/* Both lists are in order of name. */
static void join(appset_run *run, const json_t *generated_apps, sl_objects owned)
{
    sl_pass *pass = run->pass;
    uint64_t cache_generation = (uint64_t)sl_json_int(generated_apps, "edition");
    json_t *texts = sl_json_at(generated_apps, "texts"), *text;
    const char *name;
    size_t next = 0;
    json_object_foreach (texts, name, text) {
        for (; next < owned.count && strcmp(owned.items[next].ref.name, name) < 0; next++)
            *SL_PUSH(pass->arena, run->obsolete) = owned.items[next];
        bool is_owned = next < owned.count && sl_equal(owned.items[next].ref.name, name);
        add_app(run, name, json_string_value(text),
                is_owned ? &owned.items[next++] : find_unowned(pass, name), cache_generation);
    }
    for (; next < owned.count; next++)
        *SL_PUSH(pass->arena, run->obsolete) = owned.items[next];

    json_t *cache = sl_json_at(pass->memo, CACHE);
    void *spare;
    if (json_object_size(cache) > run->members.count)
        json_object_foreach_safe (cache, spare, name, text)
            if (!json_object_get(texts, name))
                json_object_del(cache, name);
}

static void check_rollback_is_possible(appset_run *run)
{
    SL_EACH (member, run->members)
        if ((*member)->desired->follows_moving_revision && run->spec.strategy.rolls_back) {
            appset_set_error(run, "ApplicationSetRolloutError", APPSET_CANNOT_ROLL_BACK,
                             (*member)->name);
            run->generated = false;
        }
}

void appset_collect_apps(appset_run *run, bool generate)
{
    sl_objects owned = sl_owned_unparsed(run->pass, run->pass->self, &sl_kind_application);
    const json_t *generated_apps = generate ? current_generated_apps(run) : NULL;
    run->generated = generated_apps != NULL;
    if (!generated_apps) {
        SL_EACH (object, owned)
            add_app(run, object->ref.name, NULL, object, 0);
        return;
    }
    join(run, generated_apps, owned);
    check_rollback_is_possible(run);
}
