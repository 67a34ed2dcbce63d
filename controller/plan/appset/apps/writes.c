/* Writes to Applications: at most one to each in a pass, on condition that it is as it was seen. */
#include <inttypes.h>
#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/run.h"

/* A pass's writes go one after another, and the next pass waits for them all. So there are few when
 * a release moves: an abort, or the next wave, must not be kept waiting. Chores are the writes that
 * the release does not wait for. */
#define MAX_WRITES 100
#define MAX_ACTIONS 20
#define MAX_BACKGROUND_WRITES 3
/* A pass takes time with the set's size, so a huge set gets through its chores in this many. */
#define MOST_PASSES 400
#define REFRESH_AFTER_MS (2 * SL_SECOND)

/* Under RollingUpdate an Application syncs itself, except to roll back or to try again. */
static bool delivers_by_operation(const appset_run *run, const appset_app *member)
{
    if (member->action != APPSET_DELIVER || member->observed->operation.busy)
        return false;
    return run->strategy.staging == APPSET_STAGES_SYNCS || appset_reversed(&run->release) ||
           member->observed->spec == member->target->spec;
}

/* ---- Specs. */

typedef struct spec_choice {
    bool wanted;
    const appset_entry *entry; /* with neither, it keeps the spec that it has */
} spec_choice;

static bool is_kept_waiting(const appset_run *run, const appset_app *member)
{
    const appset_release *release = &run->release;
    return !run->just_begun && (release->phase == APPSET_PHASE_HALTED ||
                                (appset_under_way(release) && member->wave > release->wave));
}

static spec_choice choose_spec(const appset_run *run, const appset_app *member)
{
    const appset_release *release = &run->release;
    if (member->action == APPSET_DELIVER)
        return (spec_choice){.entry = member->target};
    if (appset_reversed(release) && run->strategy.staging == APPSET_STAGES_SYNCS)
        return (spec_choice){.entry = member->stable};
    if (!run->generated)
        return (spec_choice){0};

    switch (run->spec.strategy.staging) {
    case APPSET_STAGES_SYNCS:
        return (spec_choice){!run->waiting && !run->just_begun && !appset_reversed(release)};
    case APPSET_STAGES_SPECS:
        if (!member->live && is_kept_waiting(run, member))
            return (spec_choice){.entry = member->stable};
        return (spec_choice){run->up_to_date && release->phase == APPSET_PHASE_HEALTHY &&
                             member->wave == APPSET_NO_WAVE};
    default:
        return (spec_choice){true};
    }
}

/* NULL if it needs no other than it has. */
static json_t *new_spec(const appset_run *run, appset_app *member)
{
    spec_choice choice = choose_spec(run, member);
    if (choice.entry && choice.entry->spec != member->observed->spec)
        return appset_entry_spec(run->pass->arena, choice.entry, NULL);
    if (choice.wanted && member->desired && member->desired->spec != member->observed->spec)
        return sl_json_at(appset_desired_manifest(run, member), "spec");
    return NULL;
}

/* ---- Requests. */

static void create(const appset_run *run, appset_app *member, json_t *spec)
{
    sl_pass *pass = run->pass;
    json_t *application = appset_desired_manifest(run, member);
    sl_json_set_str(sl_json_at(application, "metadata"), "namespace", pass->self->ref.namespace);
    sl_set_controller(application, pass->self->json);
    json_object_set(application, "spec", spec);
    if (delivers_by_operation(run, member))
        json_object_set(application, "operation", appset_delivery(run, member));
    sl_create(pass, NULL, &sl_kind_application, application);
}

static void put(json_t *patch, const char *path, json_t *value)
{
    json_array_append_new(patch,
                          json_pack("{s:s, s:s, s:O}", "op", "add", "path", path, "value", value));
}

static void put_metadata(const appset_run *run, appset_app *member, json_t *patch)
{
    sl_pass *pass = run->pass;
    json_t *wanted = appset_desired_manifest(run, member),
           *metadata = sl_json_at(wanted, "metadata");
    json_t *finalizers = sl_json_at(metadata, "finalizers");
    put(patch, "/metadata/labels", sl_json_ensure(metadata, "labels"));
    put(patch, "/metadata/annotations", sl_json_ensure(metadata, "annotations"));
    put(patch, "/metadata/finalizers", finalizers ? finalizers : sl_pack(pass, "[]"));
    if (sl_controller_of(sl_parsed(pass, member->live)))
        return;
    sl_set_controller(wanted, pass->self->json);
    put(patch, "/metadata/ownerReferences", sl_json_at(metadata, "ownerReferences"));
}

/* Argo CD looks at an Application only every few minutes unless it is asked to. */
static void ask_for_fresh_health(sl_pass *pass, const appset_app *member)
{
    if (member->verdict.needs_fresh_health && !member->observed->refreshing &&
        sl_wait_until(pass, member->observed->operation.finished_ms + REFRESH_AFTER_MS))
        sl_patch(pass, member->live,
                 sl_pack(pass, "{s:{s:{s:s}}}", "metadata", "annotations", SL_REFRESH_ANNOTATION,
                         "normal"));
}

/* A JSON Patch, since a merge patch would leave parts of an older operation in place, and cannot
 * carry the nulls that Helm's values use. */
static void update(const appset_run *run, appset_app *member, json_t *spec)
{
    sl_pass *pass = run->pass;
    bool relabel = run->generated && member->desired && member->desired->metadata_differs;
    if (!spec && !relabel && member->action == APPSET_DO_NOTHING) {
        ask_for_fresh_health(pass, member);
        return;
    }

    json_t *patch =
        sl_pack(pass, "[{s:s, s:s, s:s}]", "op", "test", "path", "/metadata/resourceVersion",
                "value", sl_sprintf(pass, "%" PRIu64, member->live->version));
    if (relabel)
        put_metadata(run, member, patch);
    if (spec)
        put(patch, "/spec", spec);
    if (delivers_by_operation(run, member))
        put(patch, "/operation", appset_delivery(run, member));
    else if (member->action == APPSET_REPAIR)
        put(patch, "/operation", appset_repair(run, member));
    else if (member->action == APPSET_TERMINATE)
        put(patch, "/status/operationState/phase", sl_pack(pass, "s", "Terminating"));
    sl_write(pass, (sl_request){SL_JSON_PATCH, member->live->ref, .body = patch});
}

static void write_member(const appset_run *run, appset_app *member)
{
    if (member->left_out || member->observed->deleting ||
        (member->desired && member->desired->error[0]))
        return;
    json_t *spec = new_spec(run, member);
    if (member->live)
        update(run, member, spec);
    else if (spec)
        create(run, member, spec);
}

/* A slip in the template's name would make strays of all, so any trouble stays the deletions. */
static void delete_obsolete(const appset_run *run, size_t limit)
{
    sl_pass *pass = run->pass;
    if (!run->generated || !run->spec.may_delete ||
        sl_equal(run->error.reason, "ApplicationValidationError"))
        return;
    SL_EACH (app, run->obsolete) {
        if (pass->writes.count >= limit)
            return;
        appset_observed observed = appset_observed_of(pass->arena, sl_parsed(pass, app));
        if (observed.deleting || appset_is_left_out(pass, &observed))
            continue;
        sl_delete(pass, app);
        sl_emit_event(pass, SL_NORMAL, "Deleted", "deleted Application \"%s\"", app->ref.name);
    }
}

/* A refused write ends the pass, so another goes first each time: an Application that the server
 * will not take must not keep the rest from being written. */
static void rotate_writes(sl_pass *pass, size_t first)
{
    size_t count = pass->writes.count - first;
    if (!pass->refusal || count < 2)
        return;
    int64_t turn = sl_json_int(pass->memo, "refusals") + 1;
    sl_json_set_int(pass->memo, "refusals", turn);
    sl_request *rotated = SL_NEW(pass->arena, sl_request, count);
    for (size_t i = 0; i < count; i++)
        rotated[i] = pass->writes.items[first + (i + (size_t)turn) % count];
    memcpy(pass->writes.items + first, rotated, count * sizeof *rotated);
}

/* How many writes this pass may make, when one of a release that moves may make `few`. */
static size_t room(const appset_run *run, size_t few)
{
    /* After a refusal, a few that are refused again must not fill every pass. */
    if (!appset_moving(&run->release) || run->pass->refusal)
        return MAX_WRITES;
    return SL_MAX(run->members.count / MOST_PASSES, few);
}

void appset_write_applications(appset_run *run)
{
    sl_pass *pass = run->pass;
    size_t first = pass->writes.count, limit = first + room(run, MAX_ACTIONS);
    SL_EACH (member, run->members)
        if ((*member)->action != APPSET_DO_NOTHING && pass->writes.count < limit)
            write_member(run, *member);

    limit = first + room(run, MAX_BACKGROUND_WRITES);
    SL_EACH (member, run->members)
        if ((*member)->action == APPSET_DO_NOTHING && pass->writes.count < limit)
            write_member(run, *member);
    delete_obsolete(run, limit);
    rotate_writes(pass, first);
    if (pass->writes.count >= limit)
        sl_wake_at(pass, pass->now_ms);
}
