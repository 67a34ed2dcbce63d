#include "plan/diff/subjects.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/named_version.h"
#include "domain/rollback.h"
#include "domain/rolled_back.h"
#include "pass/command.h"
#include "plan/application/release_log.h"
#include "plan/appset/apps/apps.h"
#include "plan/appset/release/snapshot.h"
#include "plan/appset/release/state.h"
#include "plan/appset/release_log.h"
#include "plan/chart/policy.h"
#include "plan/diff/diff.h"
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

/* ---- A release that is kept. */

/* Finds the release whose id is `to`, by the rules of `sluice rollback`. Returns 1 and sets *ret to
 * its place in `kept`, or returns 0 if `to` is a version. */
static int find_release(sl_pass *pass, sl_release_log kept, const char *to, size_t *ret,
                        sl_error *err)
{
    const char *id = sl_skip_prefix(to, SL_DIFF_ID_PREFIX);
    sl_named_version asked = sl_named_version_parse(pass->arena, to);
    const sl_release_entry *by_id = NULL, *by_version = NULL;
    SL_EACH (release, kept) {
        if (sl_equal(release->id, sl_or(id, to)))
            by_id = release;
        if (!id && sl_versions_include(release->versions, asked))
            by_version = release;
    }
    if (!by_id && !id)
        return 0;
    if (!by_id)
        return sl_error_set(err, -ENOENT,
                            "no release that is kept has the id %.128s. To see its releases: %s",
                            id, sl_command_for_self(pass, "history"));
    if (by_version && !sl_versions_include(by_id->versions, asked))
        return sl_error_set(err, -EINVAL,
                            "%s is both an id and a version. Write --to " SL_DIFF_ID_PREFIX
                            "%s for the first, or --to " SL_DIFF_ID_PREFIX "%s for the second",
                            to, to, by_version->id);
    *ret = (size_t)(by_id - kept.items);
    return 1;
}

/* Gives the subject the operation's sources and revisions. */
static void follow_operation(sl_pass *pass, json_t *operation, json_t *subject)
{
    sl_field *sync = sl_field_root(pass->arena, sl_json_at(operation, "sync"));
    sl_sources sources = sl_sources_parse(sync);
    if (sl_field_check(sync, NULL) < 0)
        return;
    sl_sources_write(sl_json_at(subject, "spec"), sources);
    if (sl_operation_revisions(pass->arena, operation, sources.count).count > 0)
        sl_json_set(subject, "pin", operation);
}

/* While an Application goes back, and while its spec is refused, its release is what the rollback
 * syncs. */
static void follow_rollback(sl_pass *pass, const json_t *application, json_t *subject)
{
    json_t *operation = sl_json_at(application, "operation");
    if (!sl_rolled_back_message(application) && !sl_operation_info(operation, SL_ROLLBACK_INFO))
        return;
    if (!operation)
        operation = sl_json_at(application, "status", "operationState", "operation");
    follow_operation(pass, operation, subject);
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

/* *ret is NULL if `to` is a version. The present release counts too, finished or not. */
static int find_set_release(sl_pass *pass, const appset_release *release, const char *to,
                            const appset_release_ref **ret, sl_error *err)
{
    sl_release_log kept = appset_kept_releases(pass->arena, release);
    if (release->current.id && !appset_history_find(release, release->current.id))
        *SL_PUSH(pass->arena, kept) = (sl_release_entry){release->current.id};
    size_t place = 0;
    int r = find_release(pass, kept, to, &place, err);
    *ret = r <= 0                           ? NULL
           : place < release->history.count ? &release->history.items[place]
                                            : &release->current;
    return r;
}

static int load_release(set_view *set, const char *to, sl_error *err)
{
    sl_pass *pass = set->pass;
    appset_release release =
        appset_release_read(pass->arena, sl_json_at(pass->self->json, "status"));
    const appset_release_ref *wanted =
        appset_reversed(&release) ? &release.rollback.target : &release.current;
    int r = to ? find_set_release(pass, &release, to, &wanted, err) : 0;
    if (r < 0)
        return r;
    /* The set has changed, and the release for that is about to begin. */
    bool outdated =
        !to && wanted == &release.current && wanted->generation != sl_generation(pass->self->json);
    if (!wanted || !wanted->id || outdated)
        return 0;
    set->goes_back = wanted != &release.current;
    r = appset_snapshot_load(pass, wanted->id, &set->snapshot, err);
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

/* Returns 1 if `to` has named a release. */
static int add_application(sl_pass *pass, const char *to, json_t *subjects, sl_error *err)
{
    const sl_object *self = pass->self;
    json_t *subject = sl_pack(pass, "{s:s, s:o}", "name", self->ref.name, "spec",
                              json_deep_copy(sl_json_ensure(self->json, "spec")));
    json_array_append(subjects, subject);
    if (!to) {
        follow_rollback(pass, self->json, subject);
        return 0;
    }
    size_t place = 0;
    int r = find_release(pass, app_kept_releases(pass->arena, self->json), to, &place, err);
    if (r <= 0)
        return r;
    json_t *entry = json_array_get(sl_json_at(self->json, "status", "history"), place);
    follow_operation(pass, sl_pack(pass, "{s:O}", "sync", entry), subject);
    return sl_json_at(subject, "pin")
               ? 1
               : sl_error_set(err, -ENOENT,
                              "status.history lacks the source or the revision of release %s; "
                              "name a version instead",
                              to);
}

int diff_subjects(sl_pass *pass, const char *to, json_t **ret, sl_error *err)
{
    *ret = sl_pack(pass, "[]");
    int r = pass->self->ref.kind == &sl_kind_application_set ? add_set(pass, to, *ret, err)
                                                             : add_application(pass, to, *ret, err);
    return r == 0 && to ? set_version(pass, *ret, to, err) : SL_MIN(r, 0);
}
