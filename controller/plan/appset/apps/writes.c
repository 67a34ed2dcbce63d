#include "plan/appset/apps/writes.h"

#include <inttypes.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/clock.h"
#include "plan/appset/apps/operations.h"
#include "plan/appset/release/abort.h"
#include "plan/appset/release/app_state.h"
#include "plan/source/operation.h"

#define REFRESH_AFTER_MS (2 * SL_SECOND)

static json_t *desired_manifest(const appset_plan *plan, const appset_app *app)
{
    return appset_desired_manifest(plan->pass, &plan->in->spec, app->generated_json, app->live);
}

/* Under RollingUpdate an Application syncs itself, except to roll back or to try again. */
static bool delivers_by_operation(const appset_plan *plan, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    if (member->action != APPSET_DELIVER || observed->operation.busy)
        return false;
    return plan->strategy.staging == APPSET_STAGES_SYNCS || appset_reversed(&plan->release) ||
           observed->spec == member->target->spec;
}

/* ---- Specs. */

/* With neither member set, the Application keeps the spec that it has. */
typedef struct spec_choice {
    bool generated;
    const appset_entry *entry;
} spec_choice;

static bool is_kept_waiting(const appset_plan *plan, const appset_member *member)
{
    const appset_release *release = &plan->release;
    return !plan->selected->just_begun &&
           (release->phase == APPSET_PHASE_HALTED ||
            (appset_under_way(release) && member->wave > release->wave));
}

static spec_choice choose_spec(const appset_plan *plan, const appset_member *member)
{
    const appset_release *release = &plan->release;
    const appset_selection *selected = plan->selected;
    if (member->action == APPSET_DELIVER)
        return (spec_choice){.entry = member->target};
    if (appset_reversed(release) && plan->strategy.staging == APPSET_STAGES_SYNCS)
        return (spec_choice){.entry = member->fallback};
    if (!plan->in->usable)
        return (spec_choice){0};

    switch (plan->in->spec.strategy.staging) {
    case APPSET_STAGES_SYNCS:
        return (spec_choice){!plan->in->waiting && !selected->just_begun &&
                             !appset_reversed(release)};
    case APPSET_STAGES_SPECS:
        if (!member->app->live && is_kept_waiting(plan, member))
            return (spec_choice){.entry = appset_entry_to_restore(plan, member)};
        return (spec_choice){selected->up_to_date && release->phase == APPSET_PHASE_HEALTHY &&
                             member->wave == APPSET_NO_WAVE};
    default:
        return (spec_choice){true};
    }
}

/* NULL if the Application has the right spec already. */
static json_t *new_spec(const appset_plan *plan, const appset_member *member)
{
    const appset_app *app = member->app;
    spec_choice choice = choose_spec(plan, member);
    if (choice.entry && choice.entry->spec != app->observed->spec)
        return appset_entry_spec(plan->pass->arena, choice.entry, NULL);
    if (choice.generated && app->desired->spec != app->observed->spec)
        return sl_json_at(desired_manifest(plan, app), "spec");
    return NULL;
}

/* ---- Requests. */

/* Under RollingUpdate an Application that is made again would sync itself, but with canary steps.
 */
static bool restores_by_operation(const appset_plan *plan, const appset_member *member,
                                  const json_t *spec)
{
    return member->fallback && member->action != APPSET_DELIVER &&
           choose_spec(plan, member).entry == member->fallback && sl_sync_is_automated(spec);
}

static void create(const appset_plan *plan, const appset_member *member, json_t *spec)
{
    sl_pass *pass = plan->pass;
    json_t *application = desired_manifest(plan, member->app);
    sl_json_set_str(sl_json_at(application, "metadata"), "namespace", pass->self->ref.namespace);
    sl_set_controller(application, pass->self->json);
    json_object_set(application, "spec", spec);
    if (delivers_by_operation(plan, member))
        json_object_set(application, "operation", appset_delivery(plan, member));
    else if (restores_by_operation(plan, member, spec))
        json_object_set(application, "operation", appset_restoration(plan, member));
    sl_create(pass, NULL, &sl_kind_application, application);
}

static void put(json_t *patch, const char *path, json_t *value)
{
    json_array_append_new(patch,
                          json_pack("{s:s, s:s, s:O}", "op", "add", "path", path, "value", value));
}

static bool abort_request_differs(const appset_plan *plan, const appset_member *member)
{
    return member->app->observed->abort_tag !=
           (appset_aborts_canaries(plan, member) ? plan->release_tag : 0);
}

static void put_annotations(const appset_plan *plan, const appset_member *member, bool relabel,
                            json_t *patch)
{
    sl_pass *pass = plan->pass;
    const json_t *base =
        relabel ? desired_manifest(plan, member->app) : sl_parsed(pass, member->app->live);
    json_t *annotations = sl_pack(pass, "{}");
    json_object_update(annotations, sl_json_at(base, "metadata", "annotations"));
    if (abort_request_differs(plan, member))
        sl_json_set_str(annotations, SL_ABORT_CANARIES_ANNOTATION,
                        appset_aborts_canaries(plan, member) ? appset_tag(plan, false) : NULL);
    put(patch, "/metadata/annotations", annotations);
}

static void put_metadata(const appset_plan *plan, const appset_app *app, json_t *patch)
{
    sl_pass *pass = plan->pass;
    json_t *wanted = desired_manifest(plan, app), *metadata = sl_json_at(wanted, "metadata");
    json_t *finalizers = sl_json_at(metadata, "finalizers");
    put(patch, "/metadata/labels", sl_json_ensure(metadata, "labels"));
    put(patch, "/metadata/finalizers", finalizers ? finalizers : sl_pack(pass, "[]"));
    if (sl_controller_of(sl_parsed(pass, app->live)))
        return;
    sl_set_controller(wanted, pass->self->json);
    put(patch, "/metadata/ownerReferences", sl_json_at(metadata, "ownerReferences"));
}

/* Argo CD looks at an Application only every few minutes, and Sluice writes a status only when it
 * changes, unless they are asked for a refresh. */
static void ask_for_fresh_health(sl_pass *pass, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    if (observed->refreshing)
        return;
    if (member->verdict.unconfirmed ||
        (member->verdict.needs_fresh_health &&
         sl_wait_until(pass, observed->operation.finished_ms + REFRESH_AFTER_MS)))
        sl_patch(pass, member->app->live,
                 sl_pack(pass, "{s:{s:{s:s}}}", "metadata", "annotations", SL_REFRESH_ANNOTATION,
                         "normal"));
}

/* A JSON Patch, since a merge patch would leave parts of an older operation in place, and cannot
 * carry the nulls that Helm's values use. */
static void update(const appset_plan *plan, const appset_member *member, json_t *spec)
{
    sl_pass *pass = plan->pass;
    const appset_app *app = member->app;
    bool relabel = plan->in->usable && app->desired->metadata_differs;
    bool annotate = relabel || abort_request_differs(plan, member);
    if (!spec && !annotate && member->action == APPSET_DO_NOTHING) {
        ask_for_fresh_health(pass, member);
        return;
    }

    json_t *patch =
        sl_pack(pass, "[{s:s, s:s, s:s}]", "op", "test", "path", "/metadata/resourceVersion",
                "value", sl_sprintf(pass, "%" PRIu64, app->live->version));
    if (relabel)
        put_metadata(plan, app, patch);
    if (annotate)
        put_annotations(plan, member, relabel, patch);
    if (spec)
        put(patch, "/spec", spec);
    if (delivers_by_operation(plan, member))
        put(patch, "/operation", appset_delivery(plan, member));
    else if (member->action == APPSET_REPAIR)
        put(patch, "/operation", appset_repair(plan, member));
    else if (member->action == APPSET_TERMINATE && app->observed->operation.running)
        put(patch, "/status/operationState/phase", sl_pack(pass, "s", "Terminating"));
    else if (member->action == APPSET_TERMINATE)
        json_array_append(patch, sl_pack(pass, "{s:s, s:s}", "op", "remove", "path", "/operation"));
    sl_write(pass, (sl_request){SL_JSON_PATCH, app->live->ref, .body = patch});
}

static void write_member(const appset_plan *plan, const appset_member *member)
{
    const appset_app *app = member->app;
    if (app->left_out || app->observed->deleting || appset_app_error(app))
        return;
    sl_begin_independent_writes(plan->pass);
    json_t *spec = new_spec(plan, member);
    if (app->live)
        update(plan, member, spec);
    else if (spec)
        create(plan, member, spec);
}

static void delete_obsolete(sl_pass *pass, sl_object *application)
{
    appset_observed observed = appset_observed_of(pass->arena, sl_parsed(pass, application));
    if (observed.deleting || appset_is_left_out(pass, &observed))
        return;
    sl_begin_independent_writes(pass);
    sl_delete(pass, application);
    sl_emit_event(pass, SL_NORMAL, "Deleted", "deleted Application \"%s\"", application->ref.name);
}

/* ---- The budget. */

static bool was_refused(sl_pass *pass, const char *name)
{
    return sl_refusal_of(pass, sl_ref_in_namespace(pass, &sl_kind_application, name));
}

/* Lists the writes to the Applications that were `refused`, or to the others, until the pass has
 * `limit` writes. */
static void write_some(const appset_plan *plan, bool refused, size_t limit)
{
    sl_pass *pass = plan->pass;
    const appset_inputs *in = plan->in;
    SL_EACH (member, plan->members)
        if (member->action != APPSET_DO_NOTHING && pass->writes.count < limit &&
            was_refused(pass, member->app->name) == refused)
            write_member(plan, member);
    SL_EACH (member, plan->members)
        if (member->action == APPSET_DO_NOTHING && pass->writes.count < limit &&
            was_refused(pass, member->app->name) == refused)
            write_member(plan, member);

    /* A mistake in the template's name makes every Application obsolete, so nothing is deleted
     * while any name is invalid. */
    if (!in->usable || !in->spec.may_delete || in->apps.any_invalid)
        return;
    SL_EACH (application, in->apps.obsolete)
        if (pass->writes.count < limit && was_refused(pass, application->ref.name) == refused)
            delete_obsolete(pass, application);
}

void appset_write_applications(const appset_plan *plan)
{
    sl_pass *pass = plan->pass;
    size_t limit = pass->writes.count + APPSET_WRITE_BUDGET;
    write_some(plan, false, limit);
    if (pass->writes.count >= limit)
        sl_wake_at(pass, pass->now_ms);
    /* Outside the budget, or enough refused writes would keep the others from ever being sent. */
    if (pass->refusal)
        write_some(plan, true, SIZE_MAX);
}
