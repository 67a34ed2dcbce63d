#include "plan/diff/subjects.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/named_version.h"
#include "domain/rollback.h"
#include "domain/rolled_back.h"
#include "plan/appset/apps/apps.h"
#include "plan/appset/release/snapshot.h"
#include "plan/appset/release/state.h"
#include "plan/chart/policy.h"
#include "plan/source/operation.h"

/* ---- Another version. */

static json_t *sources_of(sl_pass *pass, const json_t *subjects)
{
    json_t *all = sl_pack(pass, "[]");
    SL_JSON_EACH (subject, subjects) {
        json_t *several = sl_json_at(subject, "spec", "sources");
        if (json_array_size(several) > 0)
            json_array_extend(all, several);
        else
            json_array_append(all, sl_json_at(subject, "spec", "source"));
    }
    return all;
}

static const char *followed_chart(sl_pass *pass)
{
    sl_chart_policy policy;
    bool one = sl_chart_is_followed(pass->self->json) &&
               sl_chart_policy_parse(pass->arena, pass->self->json, &policy, NULL) == 0 &&
               policy.rules.count == 1;
    if (!one)
        return NULL;
    const sl_chart_rule *rule = policy.rules.items;
    return sl_source_name(
        sl_pack(pass, "{s:s?, s:s?}", "chart", rule->chart, "repoURL", rule->url));
}

static int set_version(sl_pass *pass, const json_t *subjects, const char *to, sl_error *err)
{
    const json_t *sources = sources_of(pass, subjects);
    sl_strings names = {0};
    SL_JSON_EACH (source, sources)
        if (!sl_contains(names, sl_source_name(source)))
            *SL_PUSH(pass->arena, names) = sl_source_name(source);
    if (names.count == 0)
        return 0;

    sl_named_version asked = sl_named_version_parse(pass->arena, to);
    const char *known = sl_join_some(pass->arena, names, 8);
    const char *name = asked.name         ? asked.name
                       : names.count == 1 ? names.items[0]
                                          : followed_chart(pass);
    if (!name)
        return sl_error_set(err, -EINVAL, "it has several sources (%s), so write --to NAME=%s",
                            known, to);
    if (!sl_contains(names, name))
        return sl_error_set(err, -EINVAL, "it has no source named \"%s\", only %s", name, known);
    SL_JSON_EACH (source, sources)
        if (sl_equal(sl_source_name(source), name))
            sl_json_set_str(source, "targetRevision", asked.text);
    return 0;
}

/* ---- Rollbacks. */

/* While an Application goes back, and while its spec is refused, its release is what the rollback
 * syncs. */
static void follow_rollback(sl_pass *pass, const json_t *application, json_t *subject)
{
    json_t *operation = sl_json_at(application, "operation");
    if (!sl_rolled_back_message(application) && !sl_operation_info(operation, SL_ROLLBACK_INFO))
        return;
    if (!operation)
        operation = sl_json_at(application, "status", "operationState", "operation");
    sl_field *sync = sl_field_root(pass->arena, sl_json_at(operation, "sync"));
    sl_sources sources = sl_sources_parse(sync);
    if (sl_field_check(sync, NULL) < 0)
        return;
    sl_sources_write(sl_json_at(subject, "spec"), sources);
    if (sl_operation_revisions(pass->arena, operation, sources.count).count > 0)
        sl_json_set(subject, "pin", operation);
}

/* ---- A set's Applications. */

typedef struct set_view {
    sl_pass *pass;
    appset_spec spec;
    const appset_snapshot *snapshot; /* NULL for what the set describes */
    bool goes_back;
    const char *to;
} set_view;

static const char *why_skipped(const set_view *set, const appset_app *app,
                               const appset_entry *entry)
{
    if (app->left_out)
        return "it has the annotation " APPSET_LEAVE_OUT;
    if (set->goes_back && !entry)
        return "the release to return to did not have it";
    if (set->spec.strategy.staging == APPSET_STAGES_SYNCS &&
        (entry ? entry->wave : app->desired->wave) == APPSET_NO_WAVE)
        return "it is in no wave, so the set does not sync it";
    return NULL;
}

static json_t *subject_of(const set_view *set, const appset_app *app)
{
    sl_pass *pass = set->pass;
    const appset_entry *entry = appset_entry_of(set->snapshot, app->name);
    json_t *subject = sl_pack(pass, "{s:s, s:s*, s:s*}", "name", app->name, "error",
                              appset_app_error(app), "skipped", why_skipped(set, app, entry));
    if (json_object_size(subject) > 1)
        return subject;

    sl_revisions revisions = {0};
    json_t *spec =
        entry
            ? appset_entry_spec(pass->arena, entry, &revisions)
            : sl_json_at(appset_desired_manifest(pass, &set->spec, app->generated_json, app->live),
                         "spec");
    json_object_set_new(subject, "spec", json_deep_copy(spec));
    sl_json_set_bool(subject, "delivered", set->spec.strategy.staging == APPSET_STAGES_SYNCS);
    if (revisions.count > 0)
        sl_operation_pin(sl_json_ensure(subject, "pin"),
                         sl_sources_parse(sl_field_root(pass->arena, spec)), revisions);
    else if (app->live && !set->to)
        follow_rollback(pass, sl_parsed(pass, app->live), subject);
    return subject;
}

static int load_release(set_view *set, const char *to, sl_error *err)
{
    sl_pass *pass = set->pass;
    appset_release release =
        appset_release_read(pass->arena, sl_json_at(pass->self->json, "status"));
    const appset_release_ref *wanted = to ? appset_history_find(&release, to)
                                       : appset_reversed(&release) ? &release.rollback.target
                                                                   : &release.current;
    /* The set has changed, and the release for that is about to begin. */
    bool outdated =
        wanted == &release.current && wanted->generation != sl_generation(pass->self->json);
    if (!wanted || !wanted->id || outdated)
        return 0;
    set->goes_back = wanted != &release.current;
    int r = appset_snapshot_load(pass, wanted->id, &set->snapshot, err);
    return r == 0 && !set->snapshot
               ? sl_error_set(err, -ENOENT, "the record of its release %s is gone", wanted->id)
               : r;
}

/* Returns 1 if `to` has named a release. */
static int add_set(sl_pass *pass, const char *to, json_t *subjects, sl_error *err)
{
    set_view set = {pass, .to = to};
    int r = appset_spec_parse(pass->arena, pass->self->json, &set.spec, err);
    if (r == 0)
        r = load_release(&set, to, err);
    if (r < 0)
        return r;
    appset_errors errors = {pass->arena};
    appset_apps apps = appset_collect_apps(pass, &set.spec, &errors);
    if (!apps.generated)
        return apps.waiting ? -EINPROGRESS : sl_error_set(err, -EINVAL, "%s", errors.message);

    SL_EACH (app, apps)
        json_array_append(subjects, subject_of(&set, app));
    SL_EACH (object, apps.obsolete) {
        appset_observed observed = appset_observed_of(pass->arena, sl_parsed(pass, object));
        bool stays =
            !set.spec.may_delete || apps.any_invalid || appset_is_left_out(pass, &observed);
        json_array_append_new(
            subjects,
            json_pack("{s:s, s:s*}", "name", object->ref.name, "skipped",
                      stays ? "the set no longer makes it, and may not delete it" : NULL));
    }
    return to && set.snapshot;
}

static void add_application(sl_pass *pass, const char *to, json_t *subjects)
{
    const sl_object *self = pass->self;
    json_t *subject = sl_pack(pass, "{s:s, s:o}", "name", self->ref.name, "spec",
                              json_deep_copy(sl_json_ensure(self->json, "spec")));
    if (!to)
        follow_rollback(pass, self->json, subject);
    json_array_append(subjects, subject);
}

int diff_subjects(sl_pass *pass, const char *to, json_t **ret, sl_error *err)
{
    *ret = sl_pack(pass, "[]");
    int r = 0;
    if (pass->self->ref.kind == &sl_kind_application_set)
        r = add_set(pass, to, *ret, err);
    else
        add_application(pass, to, *ret);
    return r == 0 && to ? set_version(pass, *ret, to, err) : SL_MIN(r, 0);
}
