/* Writes to Applications: at most one to each in a pass, on condition that it is as it was seen. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "model/rollback.h"
#include "plan/appset/run.h"

/* So that a failure or an abort is not kept waiting behind thousands of writes. */
#define MAX_WRITES 100
#define DEFAULT_RETRIES 5
#define REFRESH_AFTER_MS (2 * SL_SECOND)
#define REPAIRS_FORGOTTEN_AFTER_MS (10 * SL_MINUTE)

/* ---- Operations. */

static json_t *operation_new(sl_pass *pass, const json_t *spec, const char *reason)
{
    const json_t *policy = sl_json_at(spec, "syncPolicy");
    json_t *retry = sl_keep(pass, json_deep_copy(sl_json_at(policy, "retry")));
    /* With it, Argo CD would retry at the newest revision, which no earlier wave may have had. */
    json_object_del(retry, "refresh");
    json_t *operation = sl_pack(pass, "{s:{s:s, s:b}, s:O}", "initiatedBy", "username",
                                "applicationset-controller", "automated", true, "retry",
                                retry ? retry : sl_pack(pass, "{s:i}", "limit", DEFAULT_RETRIES));
    json_t *sync = sl_json_ensure(operation, "sync");
    sl_json_set_bool(sync, "prune", sl_json_bool(policy, "automated", "prune"));
    sl_json_set(sync, "syncOptions", sl_json_at(policy, "syncOptions"));
    sl_operation_set_info(operation, "Reason", reason);
    return operation;
}

static json_t *delivery(const appset_run *run, const appset_member *member)
{
    sl_pass *pass = run->pass;
    bool rollback = appset_reversed(&run->release);
    sl_revisions revisions;
    json_t *spec = appset_entry_spec(pass->arena, member->target, &revisions);
    json_t *operation =
        operation_new(pass, spec,
                      sl_text(pass, "ApplicationSet %s, step %zu%s", pass->self->ref.name,
                              member->wave + 1, rollback ? ", rolling back" : ""));
    sl_operation_pin(operation, sl_sources_parse(sl_field_root(pass->arena, spec)), revisions);
    sl_operation_set_info(operation, APPSET_RELEASE_INFO, appset_tag(run, rollback));
    if (rollback)
        sl_operation_set_info(operation, SL_ROLLBACK_INFO, run->release.stable.id);
    return operation;
}

/* The last sync over again, with its marks, whatever release that was. */
static json_t *repair(const appset_run *run, const appset_member *member, const json_t *live)
{
    sl_pass *pass = run->pass;
    const appset_operation *last = &member->seen->operation;
    json_t *again = appset_last_sync(pass->arena, live, true);
    json_t *operation = operation_new(pass, sl_json_at(live, "spec"), "repairing drift");
    json_object_update(sl_json_at(operation, "sync"), sl_json_at(again, "sync"));
    SL_JSON_EACH (item, sl_json_at(again, "info"))
        if (sl_after(sl_json_str(item, "name"), "sluice.dev/"))
            sl_operation_set_info(operation, sl_json_str(item, "name"),
                                  sl_or(sl_json_str(item, "value"), ""));

    bool in_a_row = pass->now_ms < last->finished_ms + REPAIRS_FORGOTTEN_AFTER_MS;
    sl_operation_set_info(operation, APPSET_REPAIR_INFO,
                          sl_text(pass, "%" PRId64, in_a_row ? last->repairs + 1 : 1));
    return operation;
}

/* Under RollingUpdate an Application syncs itself, except to roll back or to try again. */
static bool delivers_by_operation(const appset_run *run, const appset_member *member)
{
    if (member->action != APPSET_DELIVER || member->seen->operation.busy)
        return false;
    return run->strategy.staging == APPSET_STAGES_SYNCS || appset_reversed(&run->release) ||
           member->seen->spec == member->target->spec;
}

/* ---- Specs. */

typedef struct spec_choice {
    bool wished;
    const appset_entry *entry; /* with neither, it keeps the spec that it has */
} spec_choice;

static spec_choice choose_spec(const appset_run *run, const appset_member *member)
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
        return (spec_choice){run->up_to_date && release->phase == APPSET_PHASE_HEALTHY &&
                             member->wave == APPSET_NO_WAVE};
    default:
        return (spec_choice){true};
    }
}

/* NULL if it needs no other than it has. */
static json_t *new_spec(const appset_run *run, appset_member *member)
{
    spec_choice choice = choose_spec(run, member);
    if (choice.entry && choice.entry->spec != member->seen->spec)
        return appset_entry_spec(run->pass->arena, choice.entry, NULL);
    if (choice.wished && member->wish && member->wish->spec != member->seen->spec)
        return sl_json_at(appset_wished(run, member), "spec");
    return NULL;
}

/* ---- Requests. */

static void create(const appset_run *run, appset_member *member, json_t *spec)
{
    sl_pass *pass = run->pass;
    json_t *application = appset_wished(run, member);
    sl_json_set_str(sl_json_at(application, "metadata"), "namespace", pass->self->ref.namespace);
    sl_set_controller(application, pass->self->json);
    json_object_set(application, "spec", spec);
    if (delivers_by_operation(run, member))
        json_object_set(application, "operation", delivery(run, member));
    sl_create(pass, NULL, &sl_kind_application, application);
}

static void put(json_t *patch, const char *path, json_t *value)
{
    json_array_append_new(patch,
                          json_pack("{s:s, s:s, s:O}", "op", "add", "path", path, "value", value));
}

static void put_metadata(const appset_run *run, appset_member *member, json_t *patch)
{
    sl_pass *pass = run->pass;
    json_t *wished = appset_wished(run, member), *metadata = sl_json_at(wished, "metadata");
    json_t *finalizers = sl_json_at(metadata, "finalizers");
    put(patch, "/metadata/labels", sl_json_ensure(metadata, "labels"));
    put(patch, "/metadata/annotations", sl_json_ensure(metadata, "annotations"));
    put(patch, "/metadata/finalizers", finalizers ? finalizers : sl_pack(pass, "[]"));
    if (sl_controller_of(sl_parsed(pass, member->live)))
        return;
    sl_set_controller(wished, pass->self->json);
    put(patch, "/metadata/ownerReferences", sl_json_at(metadata, "ownerReferences"));
}

/* Argo CD looks at an Application only every few minutes unless it is asked to. */
static void ask_for_fresh_health(sl_pass *pass, const appset_member *member)
{
    if (member->verdict.needs_fresh_health && !member->seen->refreshing &&
        sl_reached(pass, member->seen->operation.finished_ms + REFRESH_AFTER_MS))
        sl_patch(
            pass, member->live,
            sl_pack(pass, "{s:{s:{s:s}}}", "metadata", "annotations", APPSET_REFRESH, "normal"));
}

/* A JSON Patch, since a merge patch would leave parts of an older operation in place, and cannot
 * carry the nulls that Helm's values use. */
static void update(const appset_run *run, appset_member *member, json_t *spec)
{
    sl_pass *pass = run->pass;
    bool relabel = run->generated && member->wish && member->wish->metadata_differs;
    if (!spec && !relabel && member->action == APPSET_DO_NOTHING) {
        ask_for_fresh_health(pass, member);
        return;
    }

    json_t *patch =
        sl_pack(pass, "[{s:s, s:s, s:s}]", "op", "test", "path", "/metadata/resourceVersion",
                "value", sl_text(pass, "%" PRIu64, member->live->version));
    if (relabel)
        put_metadata(run, member, patch);
    if (spec)
        put(patch, "/spec", spec);
    if (delivers_by_operation(run, member))
        put(patch, "/operation", delivery(run, member));
    else if (member->action == APPSET_REPAIR)
        put(patch, "/operation", repair(run, member, sl_parsed(pass, member->live)));
    else if (member->action == APPSET_TERMINATE)
        put(patch, "/status/operationState/phase", sl_pack(pass, "s", "Terminating"));
    sl_write(pass, (sl_request){SL_JSON_PATCH, member->live->ref, .body = patch});
}

static void write_member(const appset_run *run, appset_member *member)
{
    if (member->left_out || member->seen->deleting || (member->wish && member->wish->fault[0]))
        return;
    json_t *spec = new_spec(run, member);
    if (member->live)
        update(run, member, spec);
    else if (spec && run->generated)
        create(run, member, spec);
}

/* A slip in the template's name would make strays of all, so any trouble stays the deletions. */
static void delete_strays(const appset_run *run)
{
    sl_pass *pass = run->pass;
    if (!run->generated || !run->spec.may_delete ||
        sl_equal(run->trouble.reason, "ApplicationValidationError"))
        return;
    SL_EACH (stray, run->strays) {
        if (pass->writes.count >= MAX_WRITES)
            return;
        appset_sighting seen = appset_sighting_of(pass->arena, sl_parsed(pass, stray));
        if (seen.deleting || appset_is_left_out(pass, &seen))
            continue;
        sl_delete(pass, stray);
        sl_record(pass, SL_NORMAL, "Deleted", "deleted Application \"%s\"", stray->ref.name);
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

void appset_write_applications(appset_run *run)
{
    sl_pass *pass = run->pass;
    size_t first = pass->writes.count;
    /* Those with an action come first: the release waits for them. */
    for (int urgent = 1; urgent >= 0; urgent--)
        SL_EACH (member, run->members)
            if (((*member)->action != APPSET_DO_NOTHING) == urgent &&
                pass->writes.count < MAX_WRITES)
                write_member(run, *member);
    delete_strays(run);
    rotate_writes(pass, first);
    if (pass->writes.count >= MAX_WRITES)
        sl_wake_at(pass, pass->now_ms);
}
