/* Which checks a document gets. */
#include <string.h>
#include <strings.h>

#include "api/meta.h"
#include "base/regex.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "domain/routed.h"

#define ARGO_GROUP "argoproj.io/"

static const struct {
    const sl_kind *kind;
    lint_check_fn *check;
} checks[] = {
    {&sl_kind_config_map, lint_config_map},
    {&sl_kind_rollout, lint_rollout},
    {&sl_kind_experiment, lint_experiment},
    {&sl_kind_analysis_run, lint_analysis},
    {&sl_kind_analysis_template, lint_analysis},
    {&sl_kind_cluster_analysis_template, lint_analysis},
    {&sl_kind_application, lint_application},
    {&sl_kind_app_project, lint_project},
    {&sl_kind_application_set, lint_application_set},
};

/* Argo's other projects and operators share its group. */
static const char others_kinds[] =
    "Workflow|^(EventBus|EventSource|Sensor|RolloutManager|NamespaceManagement)$|^ArgoCD|"
    "^NotificationsConfiguration$";

static bool same_group(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(b, "/") + 1) == 0;
}

/* Returns whether the kind is one of Sluice's. */
static bool check_own_kind(lint_subject *subject, const char *kind, const char *version)
{
    for (size_t i = 0; i < SL_COUNT(checks); i++) {
        const sl_kind *own = checks[i].kind;
        if (strcasecmp(kind, own->name) != 0 || !same_group(version, own->api_version))
            continue;
        subject->linter->checked++;
        if (!sl_equal(kind, own->name)) {
            lint_fault(subject, "kind: must be %s", own->name);
        } else if (!sl_equal(version, own->api_version)) {
            lint_fault(subject, "apiVersion: must be %s", own->api_version);
        } else {
            checks[i].check(subject);
            if (sl_skip_prefix(version, ARGO_GROUP))
                lint_metadata(subject);
        }
        return true;
    }
    return false;
}

static void check_other_kind(lint_subject *subject, const char *kind, const char *version)
{
    if (sl_equal(kind, "Secret") && sl_equal(version, "v1"))
        lint_secret(subject);
    if (subject->file && sl_is_routing_kind(version, kind)) {
        linter *l = subject->linter;
        *SL_PUSH(l->arena, l->routing_objects) = (lint_routing_object){
            sl_arena_json(l->arena, json_incref(subject->object)), subject->file};
    }
    if (!sl_skip_prefix(version, ARGO_GROUP) || sl_regex_test(others_kinds, kind, NULL) == 1)
        return;
    if (sl_equal(kind, "ConfigManagementPlugin"))
        lint_warn(subject, "kind: is ignored, as Sluice runs no config management plugin");
    else
        lint_warn(subject, "kind: is not one that Sluice knows in argoproj.io; check its spelling");
}

bool lint_is_generated(const lint_subject *subject)
{
    return subject->pass &&
           sl_equal(sl_json_str(sl_controller_of(subject->object), "kind"), "ApplicationSet");
}

void lint_object(lint_subject subject)
{
    SL_AUTO_ARENA arena = {0};
    subject.arena = &arena;
    subject.said = sl_arena_pack(&arena, "{}");
    json_t *object = subject.object;
    const char *kind = sl_json_str(object, "kind"), *version = sl_json_str(object, "apiVersion");

    if (sl_ends_with(kind, "List")) {
        SL_JSON_EACH (item, sl_json_at(object, "items")) {
            lint_subject inner = subject;
            inner.object = item;
            inner.prefix = sl_arena_format(&arena, "%sitems[%zu].", subject.prefix, item_index);
            lint_object(inner);
        }
    } else if (!kind || !version) {
        lint_fault(&subject, "%s: is required", kind ? "apiVersion" : "kind");
    } else if (sl_regex_test("^[A-Z][A-Za-z0-9]*$", kind, NULL) != 1) {
        lint_fault(&subject, "kind: must be a capitalised word, such as Rollout");
    } else {
        if (!check_own_kind(&subject, kind, version))
            check_other_kind(&subject, kind, version);
        if (!lint_is_generated(&subject))
            lint_annotations(&subject, object);
    }
}
