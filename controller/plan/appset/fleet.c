/* Joins the generated Applications with the live ones. The memo holds the drafts until a
 * generator's inputs change, and a dossier on each Application until it or its draft does. So a
 * pass that one Application caused parses that one alone. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/meta.h"
#include "plan/appset/render.h"
#include "plan/appset/run.h"

#define DRAFTS "drafts"
#define DOSSIERS "dossiers"

typedef struct dossier {
    uint64_t version; /* of the live object, or 0 */
    uint64_t edition; /* of the drafts, or 0 if there were none */
    appset_sighting seen;
    appset_wish wish;
} dossier;

static int regenerate(appset_run *run, const char *spec_mark)
{
    sl_pass *pass = run->pass;
    appset_generation generation = {pass->arena, pass, &run->spec, sl_pack(pass, "{}")};
    appset_rendering rendering;
    sl_error why;
    int r = appset_render(&generation, &rendering, &why);
    run->waiting |= r == -EINPROGRESS;
    if (r < 0 && r != -EINPROGRESS)
        appset_complain(run, rendering.reason, "%s", why.text);
    if (r < 0 || pass->missing)
        return -EAGAIN;

    json_t *texts = sl_pack(pass, "{}"), *application;
    const char *name;
    json_object_foreach (rendering.applications, name, application)
        sl_json_set_str(texts, name, sl_arena_own(pass->arena, sl_json_dump(application)));
    json_int_t edition = sl_json_int(pass->memo, DRAFTS, "edition") + 1;
    json_object_set_new(pass->memo, DRAFTS,
                        json_pack("{s:I, s:s, s:O, s:O, s:O}", "edition", edition, "spec",
                                  spec_mark, "inputs", generation.inputs, "texts", texts,
                                  "duplicates", rendering.duplicates));
    return 0;
}

static json_t *current_drafts(appset_run *run)
{
    sl_pass *pass = run->pass;
    const char *mark =
        sl_text(pass, "%s %lld", pass->self->uid, (long long)sl_generation(pass->self->json));
    const json_t *kept = sl_json_at(pass->memo, DRAFTS);
    bool stands = sl_equal(sl_json_str(kept, "spec"), mark) &&
                  appset_inputs_stand(pass, sl_json_at(kept, "inputs"));
    return stands || regenerate(run, mark) == 0 ? sl_json_at(pass->memo, DRAFTS) : NULL;
}

static const dossier *dossier_on(const appset_run *run, appset_member *member, uint64_t edition)
{
    sl_pass *pass = run->pass;
    json_t *memo = sl_json_ensure(pass->memo, DOSSIERS);
    const dossier *kept = appset_memo_get(memo, member->name);
    uint64_t version = member->live ? member->live->version : 0;
    if (kept && kept->version == version && kept->edition == edition)
        return kept;

    dossier made = {version, edition};
    if (member->live)
        made.seen = appset_sighting_of(pass->arena, sl_parsed(pass, member->live));
    if (member->draft)
        made.wish = appset_wish_of(run, member);
    if (member->draft && !made.wish.fault[0] &&
        sl_json_bool(pass->memo, DRAFTS, "duplicates", member->name))
        snprintf(made.wish.fault, sizeof made.wish.fault, APPSET_DUPLICATE_NAME, member->name);
    return appset_memo_put(memo, member->name, &made, sizeof made);
}

static int compare_with_member(const void *name, const void *member)
{
    return strcmp(name, (*(const appset_member *const *)member)->name);
}

bool appset_is_member(const appset_run *run, const char *name)
{
    return run->members.count > 0 && bsearch(name, run->members.items, run->members.count,
                                             sizeof(appset_member *), compare_with_member);
}

bool appset_is_left_out(sl_pass *pass, const appset_sighting *seen)
{
    return seen->left_out_until_ms == INT64_MAX || !sl_reached(pass, seen->left_out_until_ms);
}

static void enlist(appset_run *run, const char *name, const char *draft, sl_object *live,
                   uint64_t edition)
{
    sl_pass *pass = run->pass;
    appset_member *member = SL_NEW(pass->arena, appset_member, 1);
    *member = (appset_member){name, draft, .live = live, .wave = APPSET_NO_WAVE};
    const dossier *facts = dossier_on(run, member, edition);
    member->seen = &facts->seen;
    member->wish = draft ? &facts->wish : NULL;
    member->left_out = appset_is_left_out(pass, member->seen);
    if (draft && facts->wish.fault[0])
        appset_complain(run, "ApplicationValidationError", "%s", facts->wish.fault);
    *SL_PUSH(pass->arena, run->members) = member;
}

/* One that the set does not own: to adopt, or else to keep away from. */
static sl_object *namesake(sl_pass *pass, const char *name)
{
    return *name ? (sl_object *)sl_get(pass, sl_beside(pass, &sl_kind_application, name)) : NULL;
}

/* Both lists are in order of name. */
static void join(appset_run *run, const json_t *drafts, sl_objects owned)
{
    sl_pass *pass = run->pass;
    uint64_t edition = (uint64_t)sl_json_int(drafts, "edition");
    json_t *texts = sl_json_at(drafts, "texts"), *text;
    const char *name;
    size_t next = 0;
    json_object_foreach (texts, name, text) {
        for (; next < owned.count && strcmp(owned.items[next].ref.name, name) < 0; next++)
            *SL_PUSH(pass->arena, run->strays) = owned.items[next];
        bool is_owned = next < owned.count && sl_equal(owned.items[next].ref.name, name);
        enlist(run, name, json_string_value(text),
               is_owned ? &owned.items[next++] : namesake(pass, name), edition);
    }
    for (; next < owned.count; next++)
        *SL_PUSH(pass->arena, run->strays) = owned.items[next];

    json_t *dossiers = sl_json_at(pass->memo, DOSSIERS);
    void *spare;
    if (json_object_size(dossiers) > run->members.count)
        json_object_foreach_safe (dossiers, spare, name, text)
            if (!json_object_get(texts, name))
                json_object_del(dossiers, name);
}

static void check_rollback_is_possible(appset_run *run)
{
    SL_EACH (member, run->members)
        if ((*member)->wish->follows_moving_revision && run->spec.strategy.rolls_back) {
            appset_complain(run, "ApplicationSetRolloutError", APPSET_CANNOT_ROLL_BACK,
                            (*member)->name);
            run->generated = false;
        }
}

void appset_muster(appset_run *run, bool generate)
{
    sl_objects owned = sl_owned_unparsed(run->pass, run->pass->self, &sl_kind_application);
    const json_t *drafts = generate ? current_drafts(run) : NULL;
    run->generated = drafts != NULL;
    if (!drafts) {
        SL_EACH (object, owned)
            enlist(run, object->ref.name, NULL, object, 0);
        return;
    }
    join(run, drafts, owned);
    check_rollback_is_possible(run);
}
