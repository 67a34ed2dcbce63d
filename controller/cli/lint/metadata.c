/* Names, labels, annotations and finalizers. */
#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "lang/glob.h"
#include "plan/application/inspect.h"
#include "plan/chart/policy.h"

#define UPDATER "argocd-image-updater.argoproj.io/"
#define NOT_SENT "is ignored; list receivers under `notifications` in Sluice's ConfigMap"

/* The first pattern that matches counts. With no cause, Sluice reads it or need not. */
static const struct {
    const char *pattern, *cause;
} annotations[] = {
    {"notifications.argoproj.io/*", NOT_SENT},
    {"*recipients.argocd-notifications.argoproj.io", NOT_SENT},
    {UPDATER "image-list",
     "is ignored, as Sluice follows chart versions and not images; keep Image Updater for it"},
    {SL_ARGOCD "manifest-generate-paths", "is ignored: every commit is rendered"},
    {SL_ARGOCD "hydrate", "is ignored, as Sluice has no source hydrator"},
    {SL_ARGOCD "{hook,hook-delete-policy,sync-wave,sync-options,compare-options}"},
    {SL_ARGOCD
     "{tracking-id,ignore-healthcheck,ignore-restart-policy,skip-reconcile,deletion-approved}"},
    {SL_ARGOCD "{refresh,application-set-refresh,*-timestamp,installation-id}"},
    {SL_ARGOCD "{client-side-apply-migration-manager,managed-by-url,ignore-default-links}"},
    {SL_ARGOCD "*", "is not an annotation that Sluice knows; check its spelling"},
};

static const char *cause_for(json_t *object, const char *key)
{
    for (size_t i = 0; i < SL_COUNT(annotations); i++)
        if (sl_glob_match(annotations[i].pattern, key))
            return annotations[i].cause;
    if (sl_skip_prefix(key, UPDATER) && !sl_chart_is_followed(object) &&
        !sl_annotation(object, UPDATER "image-list"))
        return "is ignored without " UPDATER "chart-version";
    return NULL;
}

static void check_words(lint_subject *subject, json_t *object, const char *key,
                        const char *const *known)
{
    sl_strings words = sl_split(subject->arena, sl_annotation(object, key), ',');
    SL_EACH (word, words)
        if (!sl_one_of(*word, known) && !strstr(*word, "{{"))
            lint_warn(subject, "metadata.annotations.%s: \"%.64s\" is ignored", key, *word);
}

void lint_annotations(lint_subject *subject, json_t *object)
{
    const char *key;
    json_t *value;
    bool has_tags = false;
    json_object_foreach (sl_json_at(object, "metadata", "annotations"), key, value) {
        const char *cause =
            strstr(key, "{{") && sl_skip_prefix(key, SL_ARGOCD) ? NULL : cause_for(object, key);
        if (cause)
            lint_warn(subject, "metadata.annotations.%s: %s", key, cause);
        if (!sl_skip_prefix(key, SL_ARGOCD))
            continue;
        has_tags |= strstr(sl_or(json_string_value(value), ""), "{{") != NULL;
        bool is_own = sl_skip_prefix(sl_json_str(object, "apiVersion"), "argoproj.io/");
        if (!json_is_string(value) && !json_is_null(value) && !is_own && !subject->under)
            lint_warn(subject, "metadata.annotations.%s: must be a string; put it in quotes", key);
    }

    /* Sluice's comparison is always the server's own, with its webhooks. */
    check_words(
        subject, object, SL_ARGOCD "compare-options",
        SL_STRINGS("IgnoreExtraneous", "ServerSideDiff=true", "IncludeMutationWebhook=true"));
    check_words(subject, object, SL_ARGOCD "hook-delete-policy",
                SL_STRINGS("HookSucceeded", "HookFailed", "BeforeHookCreation"));
    sl_error err;
    if (!has_tags && sl_application_check_manifest(subject->arena, object, &err) < 0)
        lint_warn(subject, "metadata.annotations: would fail an Application's sync: %s", err.text);
}

static int validate_metadata(sl_arena *arena, json_t *object, sl_error *err)
{
    sl_field *metadata = sl_field_at(sl_field_root(arena, object), "metadata");
    for (const char *const *map = SL_STRINGS("labels", "annotations"); *map; map++)
        sl_field_string_map(metadata, *map);
    sl_field_strings(metadata, "finalizers");
    sl_field_str(metadata, "namespace", NULL);
    if (!sl_field_str(metadata, "generateName", NULL))
        sl_field_required(metadata, "name");
    return sl_field_check(metadata, err);
}

static void check_members(lint_subject *subject, json_t *holder, const char *path,
                          const char *const *known)
{
    const char *key;
    json_t *value;
    json_object_foreach (holder, key, value)
        if (!json_is_null(value) && !sl_one_of(key, known))
            lint_warn(subject, "%s%s: is not a field here; check its spelling and indentation",
                      path, key);
}

void lint_metadata(lint_subject *subject)
{
    json_t *object = subject->object;
    lint_validate(subject, object, validate_metadata, LINT_ALL);
    check_members(subject, object, "",
                  SL_STRINGS("apiVersion", "kind", "metadata", "spec", "status", "operation"));
    check_members(subject, sl_json_at(object, "metadata"), "metadata.",
                  SL_STRINGS("name", "generateName", "namespace", "labels", "annotations",
                             "finalizers", "ownerReferences", "uid", "resourceVersion",
                             "generation", "creationTimestamp", "deletionTimestamp",
                             "deletionGracePeriodSeconds", "managedFields", "selfLink"));

    /* Only a warning, since a kustomization or envsubst may yet replace the name. */
    const char *name = sl_name(object);
    if (!sl_empty(name) && !sl_is_valid_name(name))
        lint_warn(subject,
                  "metadata.name: the API server takes only lower-case letters, digits, "
                  "'-' and '.', with a letter or digit at each end and on each side of a dot");

    static const char known[] = "{" SL_RESOURCES_FINALIZER "," SL_PRE_DELETE_FINALIZER
                                "," SL_POST_DELETE_FINALIZER "}{,/*}";
    SL_JSON_EACH (finalizer, sl_json_at(object, "metadata", "finalizers")) {
        const char *text = sl_or(json_string_value(finalizer), "");
        if (strstr(text, "argocd.argoproj.io") && !sl_glob_match(known, text))
            lint_warn(subject,
                      "metadata.finalizers[%zu]: is not one that Sluice knows, so a deletion would "
                      "wait for ever",
                      finalizer_index);
    }
}
