#include "plan/diff/preview.h"

#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "plan/application/admit.h"
#include "plan/application/compare.h"
#include "plan/application/last_sync.h"
#include "plan/application/sync.h"
#include "plan/diff/refusal.h"
#include "plan/diff/secrecy.h"
#include "plan/source/operation.h"
#include "plan/source/resolve.h"

/* Each pass reads the replies of all that are open. */
#define MAX_OPEN_COMPARISONS 16

typedef struct progress {
    json_t *compared;   /* by key: the object's entry, {problem}, or {} if it stays as it is */
    bool needs_secrecy; /* which takes more renders, and so waits for the first change */
} progress;

static void progress_done(void *value)
{
    json_decref(((progress *)value)->compared);
}

SL_MEMO_SLOT(progress_of, progress, progress_done)

typedef struct previewing {
    app_context *app;
    const char *diff_uid;
    app_attempt attempt;
    diff_secrecy secrecy;
    bool has_secrecy;
    size_t open_comparisons;
    json_t *objects, *hooks, *kept;
    const char *problem;
} previewing;

/* ---- Entries. */

static json_t *entry_for(sl_pass *pass, app_identity id, const char *change)
{
    json_t *entry = sl_pack(pass, "{s:s, s:s*, s:s, s:s*}", "kind", id.kind, "namespace",
                            id.namespace, "name", id.name, "change", change);
    if (change)
        json_object_set_new(entry, "fields", json_array());
    return entry;
}

/* A name that is not known before the sync ends in "*". */
static json_t *masked_entry(sl_pass *pass, const app_manifest *manifest, const diff_mask *mask,
                            const char *change)
{
    app_identity id = manifest->resource->id;
    const char *dash = strrchr(id.name, '-');
    if (!sl_name(manifest->object))
        id.name = sl_sprintf(pass, "%s*", id.name);
    else if (json_object_get(mask->random, id.name))
        id.name = sl_sprintf(pass, "%.*s*", dash ? (int)(dash - id.name + 1) : 0, id.name);
    return entry_for(pass, id, change);
}

static diff_fields fields_of(sl_pass *pass, const app_manifest *manifest, const app_effect *effect)
{
    if (effect->before)
        return diff_fields_between(
            pass->arena, "",
            (diff_states){effect->before, effect->after, manifest->object, effect->refusal});
    json_t *object = sl_keep(pass, json_deep_copy(manifest->object));
    json_t *metadata = sl_json_at(object, "metadata");
    json_object_del(object, "apiVersion");
    json_object_del(object, "kind");
    json_object_del(metadata, "name");
    json_object_del(metadata, "namespace");
    json_object_del(sl_json_at(metadata, "annotations"), SL_TRACKING_ANNOTATION);
    json_object_del(sl_json_at(metadata, "annotations"), SL_LAST_APPLIED);
    sl_json_set(metadata, "annotations", sl_json_at(metadata, "annotations"));
    sl_json_set(object, "metadata", metadata);
    return diff_fields_between(pass->arena, "", (diff_states){.after = object});
}

static void note_refusal(sl_pass *pass, json_t *entry, const diff_mask *mask, diff_refusal refusal)
{
    if (refusal.outlook)
        sl_json_set_str(entry, "note",
                        sl_sprintf(pass, "%s: %s", refusal.outlook,
                                   diff_show_message(pass->arena, mask, refusal.words)));
}

/* ---- Tasks. */

/* As in progress.compared; NULL while it is not known. */
static json_t *compare(previewing *p, const app_task *task)
{
    sl_pass *pass = p->app->pass;
    app_effect effect;
    app_match match = app_compare_effect(p->app, task->manifest, &effect);
    if (match == APP_MATCH_SAME || match == APP_MATCH_PENDING)
        return match == APP_MATCH_SAME ? sl_pack(pass, "{}") : NULL;
    progress_of(pass)->needs_secrecy = true;
    diff_refusal refusal = {0};
    int r = 0;
    if (!task->resource->live)
        r = diff_refusal_of_creation(&p->attempt, task, &refusal);
    else if (effect.refusal)
        r = diff_refusal_of_change(&p->attempt, task, effect.refusal, &refusal);
    if (r < 0 || !p->has_secrecy)
        return NULL;

    diff_fields fields = fields_of(pass, task->manifest, &effect);
    diff_mask mask = diff_mask_for(p->app, &p->secrecy, task->manifest, fields);
    if (match == APP_MATCH_UNKNOWN)
        return sl_pack(pass, "{s:s}", "problem",
                       sl_sprintf(pass, "cannot compare %s: %s", task->resource->title,
                                  diff_show_message(pass->arena, &mask, effect.refusal)));
    json_t *entry = masked_entry(pass, task->manifest, &mask, effect.before ? "changed" : "added");
    diff_show_fields(pass->arena, &mask, fields, entry);
    note_refusal(pass, entry, &mask, refusal);
    return entry;
}

static void add_apply(previewing *p, const app_task *task)
{
    json_t *compared = progress_of(p->app->pass)->compared;
    json_t *entry = json_object_get(compared, task->resource->key);
    if (!entry && p->open_comparisons < MAX_OPEN_COMPARISONS)
        entry = compare(p, task);
    if (!entry || app_view_incomplete(p->app)) {
        p->open_comparisons++;
        return;
    }
    json_object_set(compared, task->resource->key, entry);
    p->problem = sl_or(p->problem, sl_json_str(entry, "problem"));
    if (sl_json_at(entry, "change"))
        json_array_append(p->objects, entry);
}

/* With a reason, the object stays. */
static void add_removal(previewing *p, app_identity id, const char *reason_to_stay,
                        app_consent consent)
{
    if (!reason_to_stay && consent == APP_CONSENT_REFUSED)
        reason_to_stay = "its annotations keep it";
    json_t *entry = entry_for(p->app->pass, id, reason_to_stay ? NULL : "removed");
    sl_json_set_str(entry, "note",
                    sl_or(reason_to_stay,
                          consent == APP_CONSENT_ASK ? "a person must confirm it first" : NULL));
    json_array_append(reason_to_stay ? p->kept : p->objects, entry);
}

static bool runs_as_hook(const app_task *task)
{
    return app_task_renews(task) && task->manifest && task->phase <= APP_POST_SYNC;
}

/* Hooks run only if something brings a sync about. */
static int add_hooks(previewing *p, const json_t *subject)
{
    app_context *app = p->app;
    const app_target *target = p->attempt.target;
    if (json_array_size(p->objects) == 0 && !app_hooks_are_new(app, target) &&
        (!sl_json_bool(subject, "delivered") || app_last_sync_tried(app, target)))
        return 0;
    int code = 0;
    SL_EACH (task, p->attempt.tasks) {
        if (!runs_as_hook(task))
            continue;
        progress_of(app->pass)->needs_secrecy = true;
        /* An object that each sync replaces has been compared already. */
        diff_refusal refusal = {0};
        if ((task->role.hook && diff_refusal_of_creation(&p->attempt, task, &refusal) < 0) ||
            !p->has_secrecy) {
            code = -EINPROGRESS;
            continue;
        }
        diff_mask mask = diff_mask_for(app, &p->secrecy, task->manifest, (diff_fields){0});
        json_t *entry = masked_entry(app->pass, task->manifest, &mask, NULL);
        sl_json_set_str(entry, "phase", app_sync_phase_names[task->phase]);
        note_refusal(app->pass, entry, &mask, refusal);
        json_array_append(p->hooks, entry);
    }
    return code;
}

/* ---- Syncs and deletions. */

/* As a sync does, this asks the sources anew unless the pin has their digests. The Application's
 * own lookups are left alone, since a newer answer there would start an automated sync. */
static int resolve(const previewing *p, const json_t *pin, sl_revisions *ret, sl_error *err)
{
    sl_pass *pass = p->app->pass;
    sl_sources sources = p->app->spec.sources;
    sl_revisions named = sl_operation_revisions(pass->arena, pin, sources.count);
    if (named.count > 0 && sl_operation_info(pin, SL_DIGESTS_INFO)) {
        *ret = named;
        return 0;
    }
    sl_sources wanted = sl_sources_at(pass->arena, sources, named);
    sl_set_lookups_owner(pass, p->diff_uid);
    int r = sl_sources_resolve(pass, wanted, &p->app->project, 0, ret, err);
    sl_set_lookups_owner(pass, NULL);
    return r;
}

static int preview_sync(previewing *p, const json_t *subject, sl_error *err)
{
    app_context *app = p->app;
    app_target *target = SL_NEW(app->pass->arena, app_target, 1);
    sl_revisions revisions = {0};
    int r = resolve(p, sl_json_at(subject, "pin"), &revisions, err);
    if (r == 0)
        r = app_target_load(app, app->spec.sources, revisions, app->spec.options, target, err);
    if (r < 0)
        return r;
    p->attempt = (app_attempt){app, target, "diff"};
    app_sync_prepare(&p->attempt, &(app_operation){.options = app->spec.options, .prune = true},
                     app_inventory_take(app, NULL, target));
    if (app_view_incomplete(app))
        return -EINPROGRESS;

    progress *kept = progress_of(app->pass);
    bool needed_secrecy = kept->needs_secrecy;
    r = needed_secrecy ? diff_secrecy_find(&p->attempt, &p->secrecy, err) : -EINPROGRESS;
    if (r < 0 && r != -EINPROGRESS)
        return r;
    p->has_secrecy = r == 0;

    const char *reason_to_stay = !app->spec.prune ? "pruning is off"
                                 : app_target_is_empty(target) && !app->spec.allow_empty
                                     ? APP_EMPTY_TARGET
                                     : NULL;
    SL_EACH (task, p->attempt.tasks) {
        if (!task->manifest)
            add_removal(p, task->resource->id, reason_to_stay, task->role.options.to_prune);
        else if (!task->role.hook)
            add_apply(p, task);
    }
    r = p->open_comparisons > 0 ? -EINPROGRESS : add_hooks(p, subject);
    if (kept->needs_secrecy && !needed_secrecy)
        sl_wake_at(app->pass, app->pass->now_ms);
    return r;
}

static void preview_deletion(previewing *p)
{
    app_context *app = p->app;
    const char *reason_to_stay = sl_finalizer(app->next, SL_RESOURCES_FINALIZER)
                                     ? NULL
                                     : "the Application has no finalizer that deletes it";
    app_inventory inventory = app_inventory_take(app, NULL, NULL);
    SL_EACH (item, inventory)
        if (app_item_is_deletable(app, item))
            add_removal(p, item->resource->id, reason_to_stay, item->role.options.to_delete);
}

int diff_preview_of(sl_pass *pass, const json_t *subject, const char *diff_uid, diff_preview *ret,
                    sl_error *err)
{
    if (!progress_of(pass)->compared)
        progress_of(pass)->compared = json_object();
    app_context *app = app_open(pass);
    app->preview = true;
    int r = app_admit(app, err);
    if (r < 0)
        return r;

    previewing p = {app, diff_uid, .objects = sl_pack(pass, "[]"), .hooks = sl_pack(pass, "[]"),
                    .kept = sl_pack(pass, "[]")};
    sl_ref self = pass->self->ref;
    bool goes = !sl_json_at(subject, "spec");
    if (goes || !pass->self->version)
        json_array_append(
            p.objects,
            entry_for(pass, (app_identity){NULL, self.kind->name, self.namespace, self.name},
                      goes ? "removed" : "added"));
    if (goes)
        preview_deletion(&p);
    else
        r = preview_sync(&p, subject, err);
    if (app->unreachable)
        return sl_error_set(err, -EIO, "cannot read the cluster %s: %s", app->cluster->title,
                            app->unreachable);
    if (r < 0 || app_view_incomplete(app))
        return r < 0 ? r : -EINPROGRESS;

    json_t *change = sl_pack(pass, "{s:O}", "objects", p.objects);
    sl_json_set(change, "hooks", p.hooks);
    sl_json_set(change, "kept", p.kept);
    bool any = json_array_size(p.objects) > 0 || json_object_size(change) > 1;
    *ret = (diff_preview){app->spec.destination.namespace, any ? change : NULL, p.problem};
    return 0;
}
