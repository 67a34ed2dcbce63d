/* What an Application may say, and what its project, its cluster and its windows allow. */

#include "base/clock.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "domain/window.h"
#include "plan/application/application.h"
#include "support/application_stage.h"

static const struct spec_row {
    const char *name, *change, *error;
} specs[] = {
    {"a plain one", "{}"},
    {"what Argo CD's tools leave behind", "spec: {source: {directory: {jsonnet: {}}, helm: {}}}"},
    {"no source", "spec: {source: null}", "spec.source: is required"},
    {"both server and name", "spec: {destination: {server: x}}", "spec.destination: needs either"},
    {"a chart without a version", "spec: {source: {chart: web, targetRevision: null}}",
     "spec.source.targetRevision: is required"},
    {"a version that YAML took for a number", "spec: {source: {targetRevision: 1.2}}",
     "targetRevision: must be a string; put it in quotes"},
    {"a plugin", "spec: {source: {plugin: {name: x}}}", "spec.source.plugin: is not supported"},
    {"a Jsonnet argument with no name",
     "spec: {source: {directory: {jsonnet: {tlas: [{value: a}]}}}}",
     "spec.source.directory.jsonnet.tlas[0].name: is required"},
    {"two tools", "spec: {source: {helm: {skipCrds: true}, directory: {recurse: true}}}",
     "only one of"},
    {"a misspelt option of helm", "spec: {source: {helm: {valuesFiles: [a]}}}",
     "spec.source.helm.valuesFiles: is not supported"},
    {"a parameter without a name",
     "spec: {sources: [{repoURL: u, helm: {parameters: [{value: a}]}}]}",
     "spec.sources[0].helm.parameters[0].name: is required"},
    {"one ref twice", "spec: {sources: [{repoURL: u, ref: a}, {repoURL: v, ref: a}]}",
     "spec.sources: several have the ref \"a\""},
    {"an unknown option", "spec: {syncPolicy: {syncOptions: [Prune=flase]}}",
     "syncOptions[0]: \"Prune=flase\" is not supported"},
    {"a bad back-off", "spec: {syncPolicy: {retry: {backoff: {duration: 5x}}}}",
     "spec.syncPolicy.retry.backoff.duration: "},
    {"a retry that changes its revision", "spec: {syncPolicy: {retry: {refresh: true}}}",
     "spec.syncPolicy.retry.refresh: is not supported"},
    {"one that does not", "spec: {syncPolicy: {retry: {refresh: false}}}"},
    {"managers to ignore", "spec: {ignoreDifferences: [{kind: A, managedFieldsManagers: m}]}",
     "ignoreDifferences[0].managedFieldsManagers: must be a list"},
    {"a pointer without its slash", "spec: {ignoreDifferences: [{kind: A, jsonPointers: [spec]}]}",
     "jsonPointers[0]: \"spec\" is not a JSON pointer"},
    {"local manifests", "operation: {sync: {manifests: [a]}}",
     "operation.sync.manifests: is not supported"},
    {"too many revisions", "operation: {sync: {revisions: [a, b]}}",
     "operation.sync.revisions: must have one for each"},
};

static void check_spec(void **state)
{
    const struct spec_row *row = *state;
    STAGE(s, row->change);
    sl_error err = {""};
    int r = sl_application_validate(&s.scene.arena, stage_app(&s), &err);
    assert_contains(err.text, sl_or(row->error, ""));
    assert_int_equal(r, row->error ? -EINVAL : 0);
}

#define ANY_REPO "sourceRepos: ['*']"
#define ANYWHERE "destinations: [{server: '*', namespace: '*'}]"
#define OPEN ANY_REPO ", " ANYWHERE
#define NAMESPACE "{apiVersion: v1, kind: Namespace, metadata: {name: new}}"

static const struct project_row {
    const char *name, *project, *error, *manifest, *cluster;
} projects[] = {
    {"an open one", OPEN},
    {"an empty one", "", "spec.sourceRepos does not allow"},
    {"another spelling of the URL",
     "sourceRepos: ['https://GIT.example.com/team/ops/'], " ANYWHERE},
    {"a star stops at a slash", "sourceRepos: ['https://git.example.com/*'], " ANYWHERE,
     "sourceRepos"},
    {"a denial wins", "sourceRepos: ['*', '!https://*/team/**'], " ANYWHERE, "sourceRepos"},
    {"a denial that is no pattern", ANY_REPO ", destinations: [{server: '*', namespace: '!a{b,c'}]",
     "spec.destinations[0].namespace: \"!a{b,c\" is not a valid pattern"},
    {"a window with one",
     OPEN
     ", syncWindows: [{kind: deny, schedule: '0 0 * * *', duration: 1h, applications: ['[a']}]",
     "syncWindows[0].applications[0]"},
    {"a cluster by name", ANY_REPO ", destinations: [{name: in-*, namespace: shop}]"},
    {"another cluster", ANY_REPO ", destinations: [{name: east, namespace: '*'}]",
     "spec.destinations"},
    {"a denied namespace",
     ANY_REPO ", destinations: [{server: '*', namespace: '*'}, {server: '*', namespace: '!sh*'}]",
     "spec.destinations"},
    {"an object that names its own namespace",
     ANY_REPO ", destinations: [{server: '*', namespace: shop}]",
     "ConfigMap kube-system/a: AppProject default: spec.destinations does not allow",
     "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: kube-system}}"},
    {"no cluster-scoped objects by default", OPEN, "clusterResourceWhitelist", NAMESPACE},
    {"one by name", OPEN ", clusterResourceWhitelist: [{group: '', kind: Namespace, name: 'n*'}]",
     NULL, NAMESPACE},
    {"a blacklist wins",
     OPEN ", clusterResourceWhitelist: [{group: '*', kind: '*'}], clusterResourceBlacklist: "
          "[{kind: Namespace}]",
     "clusterResourceBlacklist", NAMESPACE},
    {"a whitelist of namespaced kinds",
     OPEN ", namespaceResourceWhitelist: [{group: apps, kind: '*'}]", "namespaceResourceWhitelist"},
    {"only its own clusters", OPEN ", permitOnlyProjectScopedClusters: true", "spec.destinations"},
    {"signatures", OPEN ", signatureKeys: [{keyID: a}]",
     "AppProject default: spec.signatureKeys: is not supported"},
    {"a bad window", OPEN ", syncWindows: [{kind: deny, schedule: daily, duration: 1h}]",
     "syncWindows[0].schedule"},
    /* In base64: "other", and "a,b". */
    {"another project's cluster", OPEN, "is for the project other alone",
     .cluster = "project: b3RoZXI="},
    {"a cluster that lists its namespaces", OPEN, "does not list the namespace shop",
     .cluster = "namespaces: YSxi"},
};

static void add_project(stage *s, const char *spec)
{
    scene_add(&s->scene, &sl_kind_app_project,
              sl_arena_format(&s->scene.arena, "{metadata: {name: default}, spec: {%s}}", spec));
}

static void check_project(void **state)
{
    const struct project_row *row = *state;
    STAGE(s, AUTOMATED);
    add_project(&s, row->project);
    if (row->cluster)
        scene_add(&s.scene, &sl_kind_cluster_secret,
                  sl_arena_format(&s.scene.arena,
                                  "{metadata: {name: c, labels: {argocd.argoproj.io/secret-type: "
                                  "cluster}}, data: {name: aW4tY2x1c3Rlcg==, server: "
                                  "aHR0cHM6Ly9rdWJlcm5ldGVzLmRlZmF1bHQuc3ZjLwo=, %s}}",
                                  row->cluster));
    stage_commit(&s, sl_or(row->manifest, CONFIG("a", "1")));
    stage_run(&s);

    const json_t *conditions = sl_json_at(stage_app(&s), "status", "conditions");
    assert_int_equal(json_array_size(conditions), row->error ? 1 : 0);
    assert_int_equal(sl_empty(stage_changes(&s)), row->error != NULL);
    if (row->error)
        assert_contains(sl_json_str(json_array_get(conditions, 0), "message"), row->error);
}

static void a_render_is_told_where_dependencies_may_come_from(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    add_project(&s, "sourceRepos: ['https://git.example.com/**'], " ANYWHERE);
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);

    const json_t *patterns = NULL;
    SL_EACH (call, s.scene.pass.calls)
        if (call->target == SL_CALL_JOB && sl_equal(call->job.name, SL_JOB_RENDER))
            patterns = sl_json_at(call->job.input, "sourceRepos");
    assert_string_equal(sl_or(json_string_value(json_array_get(patterns, 0)), ""),
                        "https://git.example.com/**");
}

/* The scene's clock is at noon. */
#define WINDOW(kind, hour, rest)                                                                   \
    "{kind: " kind ", schedule: '0 " hour " * * *', duration: 2h, " rest "}"
#define ALL "applications: ['*']"

static const struct window_row {
    const char *name, *windows, *denial;
    int wake_hours;
    sl_sync_request request;
} windows[] = {
    {"an open deny window", WINDOW("deny", "11", ALL ", description: lunch"),
     "the deny window \"0 11 * * *\" (2h, UTC: lunch) is in force", 1},
    {"one that has just ended", WINDOW("deny", "10", ALL), NULL, 22},
    {"one that has just begun", WINDOW("deny", "12", ALL), "is in force", 2},
    {"deny wins", WINDOW("allow", "12", ALL) "," WINDOW("deny", "11", ALL), "deny window", 1},
    {"a closed allow window", WINDOW("allow", "15", ALL), "is closed", 3},
    {"one open is enough", WINDOW("allow", "15", ALL) "," WINDOW("allow", "12", ALL), NULL, 2},
    {"a person is not exempt", WINDOW("deny", "11", ALL), "in force", 1, {.manual = true}},
    {"unless it says so",
     WINDOW("deny", "11", ALL ", manualSync: true"),
     NULL,
     1,
     {.manual = true}},
    {"an overrun", WINDOW("allow", "15", ALL ", syncOverrun: true"), NULL, 3, {.underway = true}},
    {"the cluster's other name", WINDOW("deny", "11", "clusters: ['https://kube*']"), "in force",
     1},
    {"any of its lists", WINDOW("deny", "11", "applications: [x], namespaces: [shop]"), "in force",
     1},
    {"all of its lists",
     WINDOW("deny", "11", "applications: [x], namespaces: [shop], andOperator: true")},
    {"a zone that is not known yet", WINDOW("deny", "3", ALL ", timeZone: Asia/Tokyo"),
     "time zone"},
};

static const struct window_row *window_row;
static const char *denial;

static void ask_windows(sl_pass *pass)
{
    denial = sl_windows_deny(pass, pass->self->json, window_row->request);
}

static void check_window(void **state)
{
    const struct window_row *row = window_row = *state;
    STAGE(s, "{}");
    add_project(&s, sl_arena_format(&s.scene.arena, "syncWindows: [%s]", row->windows));
    const sl_pass *pass = scene_plan(&s.scene, ask_windows, &sl_kind_application, "web");
    if (row->denial)
        assert_contains(denial, row->denial);
    else
        assert_null(denial);
    assert_int_equal(pass->wake_ms,
                     row->wake_hours ? s.scene.now_ms + row->wake_hours * SL_HOUR : 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_render_is_told_where_dependencies_may_come_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_ROWS(specs, check_spec) +
           RUN_ROWS(projects, check_project) + RUN_ROWS(windows, check_window);
}
