#include "plan/application/ownership.h"

#include "api/field_set.h"
#include "api/meta.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "plan/application/render.h"

#define MIGRATION_ANNOTATION SL_ARGOCD "client-side-apply-migration-manager"

static json_t *entries_of(const json_t *live)
{
    return sl_json_at(live, "metadata", "managedFields");
}

static bool is_our_apply(const json_t *entry)
{
    return sl_equal(sl_json_str(entry, "manager"), APP_FIELD_MANAGER) &&
           sl_equal(sl_json_str(entry, "operation"), "Apply") && !sl_json_at(entry, "subresource");
}

/* The manifest of the last client-side apply, in the form that the server stored; or NULL. */
static json_t *last_applied(sl_pass *pass, const json_t *live)
{
    const char *text = sl_annotation(live, SL_LAST_APPLIED);
    json_t *manifest = text ? sl_keep(pass, sl_json_load(text)) : NULL;
    if (!json_is_object(manifest))
        return NULL;
    json_object_del(manifest, "status");
    if (sl_json_at(manifest, "stringData"))
        json_object_update(sl_json_ensure(manifest, "data"), sl_json_at(manifest, "stringData"));
    sl_json_set_str(sl_json_ensure(manifest, "metadata", "annotations"), SL_LAST_APPLIED, "{}");
    return manifest;
}

/* A server-side apply may state only a part of an object that kubectl made. Taking over kubectl's
 * fields would then delete the rest. */
static bool succeeds_kubectl(const app_manifest *manifest, const json_t *live, const json_t *last)
{
    if (manifest->role.options.migrate || sl_annotation(last, SL_TRACKING_ANNOTATION))
        return true;
    SL_JSON_EACH (entry, entries_of(live))
        if (is_our_apply(entry))
            return false;
    return !manifest->role.options.server_side;
}

/* Of the Helm release that the Application takes the place of, by helm itself or by Flux. */
static bool is_helms(const app_context *app, const json_t *live, const json_t *entry)
{
    return sl_one_of(sl_json_str(entry, "manager"), SL_STRINGS("helm", "helm-controller")) &&
           !sl_json_at(entry, "subresource") && app_render_succeeds_helm(app, live);
}

/* Helm's marks are in no manifest. They stay, so that Helm can take the object back. */
static json_t *without_helms_marks(sl_pass *pass, const json_t *set)
{
    json_t *copy = sl_keep(pass, json_deep_copy(set));
    json_t *annotations = sl_json_at(copy, "f:metadata", "f:annotations"),
           *labels = sl_json_at(copy, "f:metadata", "f:labels");
    json_object_del(annotations, "f:" SL_HELM_RELEASE_NAME);
    json_object_del(annotations, "f:" SL_HELM_RELEASE_NAMESPACE);
    json_object_del(labels, "f:" SL_MANAGED_BY_LABEL);
    json_object_del(labels, ".");
    if (json_object_size(labels) == 0)
        json_object_del(sl_json_at(copy, "f:metadata"), "f:labels");
    return copy;
}

static app_owner owner_of(const app_context *app, const app_manifest *manifest, const json_t *live,
                          const json_t *last, const json_t *entry)
{
    const char *manager = sl_or(sl_json_str(entry, "manager"), "unknown");
    if (is_our_apply(entry))
        return APP_OWNER_APPLY;
    if (is_helms(app, live, entry) && !manifest->role.options.never_migrate)
        return APP_OWNER_PATCH;
    if (!sl_equal(sl_json_str(entry, "operation"), "Update") || sl_json_at(entry, "subresource"))
        return APP_OWNER_OTHER;
    if (sl_equal(manager, APP_PATCH_MANAGER))
        return APP_OWNER_PATCH;
    if (manifest->role.options.never_migrate)
        return APP_OWNER_OTHER;

    bool is_argo =
        sl_one_of(manager, SL_STRINGS(APP_FIELD_MANAGER, "argocd-application-controller"));
    bool is_kubectl = sl_one_of(
        manager, SL_STRINGS("kubectl-client-side-apply", "kubectl", "before-first-apply"));
    if (last && (is_argo || (is_kubectl && succeeds_kubectl(manifest, live, last))))
        return APP_OWNER_CLIENT_SIDE;
    return sl_equal(manager, sl_annotation(app->next, MIGRATION_ANNOTATION)) ? APP_OWNER_NAMED
                                                                             : APP_OWNER_OTHER;
}

static json_t *join(sl_pass *pass, json_t *all, const json_t *set)
{
    if (!all)
        all = sl_pack(pass, "{}");
    json_object_update_recursive(all, sl_keep(pass, json_deep_copy(set)));
    return all;
}

json_t *app_fields_of(const app_context *app, const app_manifest *manifest, const json_t *live,
                      unsigned owners)
{
    sl_pass *pass = app->pass;
    const json_t *last = owners == APP_OWNER_APPLY ? NULL : last_applied(pass, live);
    json_t *all = NULL;
    SL_JSON_EACH (entry, entries_of(live)) {
        app_owner owner = owner_of(app, manifest, live, last, entry);
        const json_t *set = sl_json_at(entry, "fieldsV1");
        if (!(owner & owners))
            continue;
        /* The entry also holds the defaults of its day. An apply that owned those would put
         * today's in their place, and restart pods. */
        if (owner == APP_OWNER_CLIENT_SIDE)
            set = sl_keep(pass, sl_field_set_within(set, last));
        if (is_helms(app, live, entry))
            set = without_helms_marks(pass, set);
        all = join(pass, all, set);
    }
    return all;
}

json_t *app_fields_of_managers(sl_pass *pass, const json_t *live, sl_strings managers)
{
    json_t *all = NULL;
    SL_JSON_EACH (entry, entries_of(live))
        if (sl_contains(managers, sl_json_str(entry, "manager")))
            all = join(pass, all, sl_json_at(entry, "fieldsV1"));
    return all;
}

json_t *app_takeover_patch(const app_context *app, const app_manifest *manifest, const json_t *live)
{
    sl_pass *pass = app->pass;
    const json_t *last = last_applied(pass, live);
    json_t *entries = sl_pack(pass, "[]"), *ours = NULL;
    bool takes = false;
    SL_JSON_EACH (entry, entries_of(live)) {
        app_owner owner = owner_of(app, manifest, live, last, entry);
        takes |= (owner & APP_OWNER_TO_TAKE) != 0;
        if (owner == APP_OWNER_OTHER)
            json_array_append(entries, entry);
        else if (!ours || owner == APP_OWNER_APPLY)
            ours = entry;
    }
    if (!takes)
        return NULL;
    json_array_append_new(
        entries,
        json_pack("{s:s, s:s, s:O?, s:O*, s:s, s:O}", "manager", APP_FIELD_MANAGER, "operation",
                  "Apply", "apiVersion", sl_json_at(ours, "apiVersion"), "time",
                  sl_json_at(ours, "time"), "fieldsType", "FieldsV1", "fieldsV1",
                  app_fields_of(app, manifest, live, APP_OWNER_APPLY | APP_OWNER_TO_TAKE)));
    return sl_pack(pass, "{s:{s:O, s:O?}}", "metadata", "managedFields", entries, "resourceVersion",
                   sl_json_at(live, "metadata", "resourceVersion"));
}

const char *app_field_and_writer(const app_context *app, const app_manifest *manifest,
                                 const json_t *live, sl_strings steps)
{
    sl_pass *pass = app->pass;
    const char *field = steps.count ? sl_field_set_path(pass->arena, steps) : "a field";
    const json_t *latest = NULL;
    SL_JSON_EACH (entry, entries_of(live)) {
        if (owner_of(app, manifest, live, NULL, entry) != APP_OWNER_OTHER)
            continue;
        if (steps.count && sl_field_set_has(sl_json_at(entry, "fieldsV1"), steps))
            return sl_sprintf(pass, "%s, which %s has set", field,
                              sl_or(sl_json_str(entry, "manager"), "another writer"));
        if (!sl_equal(sl_json_str(entry, "subresource"), "status") &&
            sl_json_time(entry, "time") >= sl_json_time(latest, "time"))
            latest = entry;
    }
    /* The server does not record who has removed a field. */
    return latest ? sl_sprintf(pass, "%s; the last other writer was %s", field,
                               sl_or(sl_json_str(latest, "manager"), "unknown"))
                  : sl_sprintf(pass, "%s, by a writer that the server has not recorded", field);
}
