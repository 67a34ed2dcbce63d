/* `sluice lint --cluster`: finds what there is to check in a cluster. It only lists and watches. */
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "cli/session.h"
#include "domain/analysis_status.h"
#include "domain/argocd_cm.h"
#include "domain/keyring.h"

#define ROLLOUTS_CONFIG "argo-rollouts-config"

static const sl_kind config_map_names = {"v1", "ConfigMap", "configmaps", .namespaced = true,
                                         .metadata_only = true};
static const sl_kind typed_secret = {"v1", "Secret", "secrets", .namespaced = true,
                                     .selector = SL_SECRET_TYPE_LABEL};

static const sl_kind *const kinds[] = {
    &sl_kind_app_project,  &sl_kind_application_set,   &sl_kind_application,
    &sl_kind_rollout,      &sl_kind_analysis_template, &sl_kind_cluster_analysis_template,
    &sl_kind_analysis_run, &sl_kind_experiment,
};

typedef struct cluster_check {
    linter *linter;
    linter before;    /* what each pass starts from, since a pass may be repeated */
    const char *home; /* from the flag, or NULL */
    bool complete;    /* every list so far could be read */
} cluster_check;

/* What cannot be read is a fault, since nothing is known of it. A kind that is not installed has no
 * objects. */
static sl_objects list(cluster_check *check, sl_pass *pass, const sl_kind *kind,
                       const char *namespace)
{
    sl_ref ref = {NULL, kind, namespace};
    const char *problem = sl_unwatchable(pass, ref);
    if (!problem)
        return sl_list_unparsed(pass, ref);
    if (!strstr(problem, "argoproj.io is not installed")) {
        lint_add(check->linter, true, sl_sprintf(pass, "%s were not checked", kind->plural),
                 problem);
        check->complete = false;
    }
    return (sl_objects){0};
}

static int find_home(const linter *l, sl_pass *pass, sl_objects config_maps, const char **ret,
                     sl_error *err)
{
    for (const char *const *name = SL_STRINGS(SL_ARGOCD_CM, l->config_map, ROLLOUTS_CONFIG); *name;
         name++) {
        sl_strings found = {0};
        SL_EACH (map, config_maps)
            if (sl_equal(map->ref.name, *name))
                *SL_PUSH(pass->arena, found) = map->ref.namespace;
        if (found.count > 1)
            return sl_error_set(
                err, -EINVAL, "%s is in several namespaces (%s): choose one with --home-namespace",
                *name, sl_join_some(pass->arena, found, 5));
        if (found.count == 1) {
            *ret = found.items[0];
            return 0;
        }
    }
    *ret = "sluice";
    return 0;
}

/* Argo Rollouts has a namespace of its own, and Sluice's home is Argo CD's. */
static sl_objects read_settings(cluster_check *check, sl_pass *pass, sl_objects names)
{
    const char *home = pass->settings->home_namespace;
    sl_objects found = {0}, at_home = list(check, pass, &sl_kind_config_map, home);
    SL_EACH (map, at_home)
        if (lint_reads_config_map(check->linter, map->ref.name))
            *SL_PUSH(pass->arena, found) = *map;
    SL_EACH (name, names) {
        sl_ref ref = {NULL, &sl_kind_config_map, name->ref.namespace, name->ref.name};
        if (sl_equal(ref.namespace, home) || !sl_skip_prefix(ref.name, "argo-rollouts-") ||
            !lint_reads_config_map(check->linter, ref.name))
            continue;
        const sl_object *map = sl_get(pass, ref);
        if (map)
            *SL_PUSH(pass->arena, found) = *map;
    }
    return found;
}

static void check_rollouts_config(linter *l, sl_pass *pass, const sl_object *map)
{
    const char *home = pass->settings->home_namespace;
    bool is_read = sl_equal(map->ref.namespace, home) && sl_equal(l->config_map, ROLLOUTS_CONFIG);
    if (!is_read && json_object_size(sl_json_at(map->json, "data")))
        lint_add(l, false, sl_ref_text(pass->arena, map->ref),
                 sl_sprintf(pass,
                            "data: is not read, and its plugins are taken here as if it were; copy "
                            "it to %s/%s",
                            home, l->config_map));
}

static void check_each(cluster_check *check, sl_pass *pass, sl_objects objects, bool references)
{
    SL_EACH (object, objects) {
        const sl_kind *kind = object->ref.kind;
        json_t *json = sl_parsed(pass, object);
        bool runs_once = kind == &sl_kind_analysis_run || kind == &sl_kind_experiment;
        if (runs_once && sl_analysis_phase_of(sl_json_at(json, "status")) != SL_ANALYSIS_RUNNING)
            continue;
        pass->self = object;
        lint_object((lint_subject){check->linter, .object = json, .pass = pass,
                                   .follows_references = references});
        pass->self = NULL;
        if (kind == &sl_kind_config_map && sl_equal(object->ref.name, ROLLOUTS_CONFIG))
            check_rollouts_config(check->linter, pass, object);
    }
}

/* Whether all that an Application may refer to can be read. */
static bool can_follow_references(sl_pass *pass)
{
    const sl_kind *const referred[] = {&sl_kind_app_project, &sl_kind_config_map,
                                       &sl_kind_cluster_secret, &sl_kind_repository_secret};
    bool all = true;
    for (size_t i = 0; i < SL_COUNT(referred); i++) {
        sl_ref ref = sl_ref_in_controller_namespace(pass, referred[i], NULL);
        if (sl_unwatchable(pass, ref))
            all = false;
        else
            sl_list_unparsed(pass, ref);
    }
    return all;
}

static int check_cluster(sl_pass *pass, void *userdata, sl_error *err)
{
    cluster_check *check = userdata;
    linter *l = check->linter;
    *l = check->before;
    check->complete = true;

    /* With no list at all, the cluster is out of reach or the login is wrong. */
    const char *problem = sl_unwatchable(pass, (sl_ref){NULL, &config_map_names});
    if (problem && !check->home)
        return sl_error_set(err, -EIO, "cannot look for " SL_ARGOCD_CM ": %s", problem);
    sl_objects names = list(check, pass, &config_map_names, NULL);
    sl_settings *settings = SL_NEW(pass->arena, sl_settings, 1);
    *settings = (sl_settings){.home_namespace = check->home, .config_map = l->config_map};
    int r = check->home ? 0 : find_home(l, pass, names, &settings->home_namespace, err);
    if (r < 0 || pass->missing)
        return r;
    pass->settings = settings;
    *SL_PUSH(l->arena, l->output) =
        sl_arena_format(l->arena, "home namespace: %s\n", settings->home_namespace);

    sl_objects lists[2 + SL_COUNT(kinds)] = {read_settings(check, pass, names)};
    l->knows_all_plugins |= check->complete;
    lists[1] = list(check, pass, &typed_secret, settings->home_namespace);
    for (size_t i = 0; i < SL_COUNT(kinds); i++)
        lists[2 + i] = list(check, pass, kinds[i], NULL);
    bool references = can_follow_references(pass);
    for (size_t i = 0; i < SL_COUNT(lists) && !pass->missing; i++)
        check_each(check, pass, lists[i], references);
    return 0;
}

int lint_cluster(linter *l, const sl_args *args)
{
    SL_AUTO_SESSION *session = NULL;
    cluster_check check = {l, *l, sl_or(sl_arg(args, "home-namespace"), NULL)};
    sl_error err;
    if (sl_session_open(args, &session, &err) < 0 ||
        sl_session_run(session, (sl_ref){0}, check_cluster, &check, &err) < 0)
        return sl_fail("%s", err.text);
    return SL_EXIT_OK;
}
