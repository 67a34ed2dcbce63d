/* From a spec to Applications: generators, templates, refusals, and what the set leaves alone. */
#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/appset.h"
#include "support/appset_stage.h"

#define GO "goTemplate: true, "
#define NAMED(name)                                                                                \
    "template: {metadata: {name: '" name "', labels: null}, spec: {destination: {namespace: "      \
    "x}}}, "
#define LIST(elements) "{list: {elements: [" elements "]}}"
#define GIT(more) "{git: {repoURL: 'https://git.test/ops.git', " more "}}"
#define DIRECTORIES "directories: [{path: 'apps/*'}]"
#define FILES "files: [{path: '*.yaml'}]"
#define ONLY_A1 "generators: [" LIST("{name: a1, wave: a}") "]"

static const struct generation {
    const char *name, *members;
    const char *want; /* the Applications' names; or after a '!', part of the error */
    const char *listing;
} generations[] = {
    {"list, with values and YAML",
     NAMED("{{n}}-{{values.v}}") "generators: [{list: {elements: [{'n': a, values: {v: x}}],"
                                 " elementsYaml: '[{\"n\": b, values: {v: 2}}]'}}]",
     "a-x b-2"},
    {"a selector sees nested parameters",
     GO NAMED("{{.id}}") "generators: [{selector: {matchLabels: {env.tier: prod}},"
                         " list: {elements: [{id: a, env: {tier: prod}}, {id: b}]}}]",
     "a"},
    {"clusters, with the one that has no Secret",
     NAMED("{{nameNormalized}}") "generators: [{clusters: {}}]", "eu-west in-cluster"},
    {"clusters by label, with values",
     NAMED("{{values.id}}") "generators: [{clusters: {selector: {matchLabels: {tier: prod}},"
                            " values: {id: 'x-{{metadata.labels.tier}}'}}}]",
     "x-prod"},
    {"a cluster's credentials are no parameter",
     GO NAMED("n{{len .metadata.annotations}}") "generators: [{clusters: {selector: {matchLabels: "
                                                "{tier: prod}}}}]",
     "n1"},
    {"clusters as one row",
     GO NAMED("n{{len .clusters}}") "generators: [{clusters: {flatList: true}}]", "n2"},
    {"directories",
     NAMED("{{path[0]}}-{{path.basenameNormalized}}") "generators: [" GIT(DIRECTORIES) "]",
     "apps-cart apps-my-db", "{apps/My_DB: null, apps/cart: null}"},
    {"directories with a prefix",
     GO NAMED("{{index .p.path.segments 1}}") "generators: [" GIT(
         "pathParamPrefix: p, " DIRECTORIES) "]",
     "cart", "{apps/cart: null}"},
    {"files as Windows saves them",
     NAMED("{{path.basename}}-{{c.id}}") "generators: [" GIT(FILES) "]", "eu-1 eu-2",
     "{eu/c.yaml: \"\\uFEFF# two\\r\\n- c: {id: 1}\\r\\n- c: {id: 2}\\r\\n\"}"},
    {"a broken file is named", "generators: [" GIT(FILES) "]", "!git: eu/c.yaml: line",
     "{eu/c.yaml: 'a: ['}"},
    {"a matrix's second uses its first",
     GO NAMED("{{.a}}-{{.b}}") "generators: [{matrix: {generators: [" LIST(
         "{a: p, bs: [{b: 1}, {b: 2}]}") ", {list: {elementsYaml: '{{.bs | toJson}}'}}]}}]",
     "p-1 p-2"},
    {"a matrix's clash is an error in the flat syntax",
     "generators: [{matrix: {generators: [" LIST("{a: p}") ", " LIST("{a: q}") "]}}]",
     "!disagree on \"a\""},
    {"and the first wins in Go's",
     GO NAMED("{{.a}}") "generators: [{matrix: {generators: [" LIST("{a: p}") ", " LIST(
         "{a: q}") "]}}]",
     "p"},
    {"merge overrides rows and adds none",
     NAMED("{{k}}-{{v}}") "generators: [{merge: {mergeKeys: [k], generators: [" LIST(
         "{k: a, v: '1'}, {k: b, v: '1'}") ", " LIST("{k: b, v: '2'}, {k: c, v: '2'}") "]}}]",
     "a-1 b-2"},
    {"merge keys must be unique",
     "generators: [{merge: {mergeKeys: [k], generators: [" LIST("{k: a}, {k: a}") ", " LIST(
         "") "]}}]",
     "!same mergeKeys"},
    {"a generator's template overrides where it is not empty",
     "generators: [{list: {elements: [{name: a, wave: a}], template: {metadata: {name: "
     "'my-{{name}}'}, spec: {project: ''}}}}]",
     "my-a"},
    {"an unknown function is named", GO NAMED("{{shout .name}}"), "!shout"},
    {"a missing key may be an error", GO NAMED("{{.nome}}") "goTemplateOptions: [missingkey=error]",
     "!nome"},
    {"a name that Kubernetes would refuse", NAMED("{{nome}}"), "!\"{{nome}}\" is not a valid name"},
    {"a name with an empty part", NAMED("{{name}}..prod"), "!\"a1..prod\" is not a valid name"},
    {"a name that comes up twice", NAMED("{{wave}}"), "!is generated more than once"},
};

static const char *names(scene *s)
{
    sl_strings found = {0};
    sl_objects apps = sl_list(&s->pass, (sl_ref){NULL, &sl_kind_application, SCENE_NAMESPACE});
    SL_EACH (app, apps)
        *SL_PUSH(&s->arena, found) = app->ref.name;
    return sl_join(&s->arena, found, " ");
}

static void check_generation(void **state)
{
    const struct generation *row = *state;
    SCENE(s);
    scene_add(&s, &sl_kind_cluster_secret,
              "{metadata: {name: eu, labels: {argocd.argoproj.io/secret-type: cluster, tier: prod},"
              " annotations: {team: a, " SL_LAST_APPLIED ": token}},"
              " data: {name: RVVfV2VzdA==, server: aHR0cHM6Ly9ldS50ZXN0}}");
    web_add(&s, row->members);
    web_settle(&s);
    if (row->listing) {
        scene_answer(&s, scene_find_call(&s, "git-listing"), row->listing);
        web_settle(&s);
    }
    if (row->want[0] == '!')
        assert_contains(web_condition(&s, "ErrorOccurred"), row->want + 1);
    else
        assert_string_equal(names(&s), row->want);
}

static const struct refusal {
    const char *name, *members, *want;
} refusals[] = {
    {"no steps", "strategy: {type: RollingSync, rollingSync: {steps: []}}",
     "spec.strategy.rollingSync.steps: must have"},
    {"an unknown operator",
     "strategy: {type: RollingSync, rollingSync: {steps: [{matchExpressions: [{key: a, operator: "
     "Is}]}]}}",
     "spec.strategy.rollingSync.steps[0].matchExpressions[0].operator: \"Is\""},
    {"a bad maxUpdate", ROLLING_SYNC("", "", "maxUpdate: abc"), "steps[1].maxUpdate: \"abc\""},
    {"a misspelt member", ROLLING_SYNC("", "gate: []", ""), "steps[0].gate: is not supported"},
    {"a gate that is none", ROLLING_SYNC("", "gates: [{setWeight: 5}]", ""), "gates[0].setWeight"},
    {"steps without their type", "strategy: {rollingSync: {steps: [{}]}}",
     "rollingSync: would be ignored"},
    {"an unknown type", "strategy: {type: Rolling}", "spec.strategy.type"},
    {"rollback without waves", "strategy: {onFailure: Rollback}", "spec.strategy.onFailure"},
    {"another generator",
     "generators: [{matrix: {generators: [{clusters: {}}, {scmProvider: {}}]}}]",
     "spec.generators[0].matrix.generators[1].scmProvider: is not supported"},
    {"git without patterns", "generators: [" GIT("") "]", "needs either directories or files"},
    {"a bad jq path", "ignoreApplicationDifferences: [{jqPathExpressions: ['.. | length']}]",
     "jqPathExpressions[0]"},
};

static void check_refusal(void **state)
{
    const struct refusal *row = *state;
    SCENE(s);
    sl_error err;
    assert_int_equal(sl_appset_validate(&s.arena, web_set(&s, row->members), &err), -EINVAL);
    assert_contains(err.text, row->want);

    web_add(&s, row->members);
    web_settle(&s);
    assert_string_equal(web_condition(&s, "ErrorOccurred"), err.text);
    assert_string_equal(names(&s), "");
}

static void start(scene *s, const char *members)
{
    web_add(s, members);
    web_settle(s);
}

static void a_failing_generator_deletes_nothing(scene *s)
{
    start(s, "");
    web_edit(s, "generators: [" GIT(DIRECTORIES) "]");
    scene_refuse(s, scene_find_call(s, "git-listing"), -EIO, "no route");
    web_settle(s);
    assert_contains(web_condition(s, "ErrorOccurred"), "spec.generators[0].git: no route");
    assert_string_equal(names(s), "a1 a2 b1 b2");
}

#define NO_SOURCES "{metadata: {name: default}, spec: {}}"

static void a_generator_reads_only_what_the_project_allows(scene *s)
{
    scene_add(s, &sl_kind_app_project, NO_SOURCES);
    start(s, "generators: [" GIT(DIRECTORIES) "]");
    assert_null(scene_find_call(s, "git-"));
    assert_contains(web_condition(s, "ErrorOccurred"),
                    "spec.generators[0].git: AppProject default: spec.sourceRepos does not allow");
}

static void a_release_reads_only_what_the_project_allows(scene *s)
{
    scene_add(s, &sl_kind_app_project, NO_SOURCES);
    start(s, ROLLING_SYNC("", "", ""));
    assert_null(scene_find_call(s, "git-"));
    assert_contains(web_condition(s, "ErrorOccurred"), "a1: spec.source: AppProject default");
}

static void a_project_that_varies_is_no_way_out_except_at_home(scene *s)
{
    scene_add(s, &sl_kind_app_project, NO_SOURCES);
    start(s, "template: {spec: {project: '{{path}}'}}, generators: [" GIT(DIRECTORIES) "]");
    assert_non_null(scene_find_call(s, "git-listing"));

    s->settings.home_namespace = "sluice";
    scene_add(s, &sl_kind_app_project,
              "{metadata: {name: default, namespace: sluice}, spec: {sourceNamespaces: [shop]}}");
    web_settle(s);
    assert_null(scene_find_call(s, "git-"));
    assert_contains(web_condition(s, "ErrorOccurred"), "spec.sourceRepos does not allow");
}

static void a_mistake_in_the_name_deletes_nothing(scene *s)
{
    start(s, "");
    web_edit(s, NAMED("{{nome}}"));
    assert_string_equal(names(s), "a1 a2 b1 b2");
    web_edit(s, NAMED("{{name}}-.prod"));
    assert_string_equal(names(s), "a1 a2 b1 b2");
}

static void a_name_that_two_rows_claim_goes_to_neither(scene *s)
{
    start(s, "generators: [" LIST(
                 "{name: a1, wave: a}, {name: a1, wave: b}, {name: b1, wave: b}") "]");
    assert_string_equal(names(s), "b1");
}

static void a_new_commit_or_cluster_generates_again(scene *s)
{
    start(s, NAMED("{{nameNormalized}}-{{path}}") "generators: [{matrix: {generators: [{clusters: "
                                                  "{}}, " GIT(DIRECTORIES) "]}}]");
    scene_answer(s, scene_find_call(s, "git-listing"), "{x: null}");
    web_settle(s);
    web_push(s, 'b');
    scene_answer(s, scene_find_call(s, "git-listing"), "{z: null}");
    web_settle(s);
    assert_string_equal(names(s), "in-cluster-z");
    scene_add(s, &sl_kind_cluster_secret,
              "{metadata: {name: eu, labels: {argocd.argoproj.io/secret-type: cluster}},"
              " data: {name: ZXU=, server: aHR0cHM6Ly9ldS50ZXN0}}");
    web_settle(s);
    assert_string_equal(names(s), "eu-z in-cluster-z");
}

static void a_patch_cannot_change_the_project(scene *s)
{
    start(s, "templatePatch: 'spec: {project: root, source: {path: {{wave}}}}'");
    assert_json_has(web_app(s, "b1"),
                    "{spec: {project: default, source: {path: b, targetRevision: main}}}");
}

static void edits_are_undone_except_where_they_are_allowed(scene *s)
{
    start(s, "preservedFields: {labels: [mine]}, ignoreApplicationDifferences:"
             " [{name: a1, jsonPointers: [/spec/source/targetRevision]}]");
    const char *edit =
        "{metadata: {labels: {mine: a, other: b}}, spec: {source: {path: x, targetRevision: fix}}}";
    web_report(s, "a1", edit);
    web_report(s, "a2", edit);
    assert_json_has(web_app(s, "a1"), "{metadata: {labels: {mine: a, other: null}},"
                                      " spec: {source: {path: web, targetRevision: fix}}}");
    assert_json_has(web_app(s, "a2"), "{spec: {source: {targetRevision: main}}}");
}

static void what_go_drops_is_no_difference(scene *s)
{
    start(s, "template: {spec: {source: {directory: {recurse: false}}}}");
    web_report(s, "a1", "{spec: {source: {directory: null}}}");
    assert_json_has(web_app(s, "a1"), "{spec: {source: {directory: null}}}");
}

static void create_only_neither_updates_nor_deletes(scene *s)
{
    start(s, "syncPolicy: {applicationsSync: create-only, preserveResourcesOnDeletion: true}");
    web_edit(s, ONLY_A1 ", template: {spec: {project: other}}");
    assert_string_equal(names(s), "a1 a2 b1 b2");
    assert_json_has(web_app(s, "a1"), "{metadata: {finalizers: null}, spec: {project: default}}");
}

static void an_orphan_is_adopted_and_anothers_is_not(scene *s)
{
    scene_add(s, &sl_kind_application, "{metadata: {name: a1}, spec: {project: old}}");
    scene_add(s, &sl_kind_application,
              "{metadata: {name: a2, ownerReferences: [{kind: ApplicationSet, name: rival, uid: r,"
              " controller: true}]}, spec: {project: old}}");
    start(s, "");
    assert_json_has(web_app(s, "a1"),
                    "{metadata: {ownerReferences: [{name: web}]}, spec: {project: default}}");
    assert_json_has(web_app(s, "a2"), "{spec: {project: old}}");
    assert_contains(web_condition(s, "ErrorOccurred"), "a2 belongs to ApplicationSet rival");
}

static void reverse_deletion_takes_the_last_wave_first(scene *s)
{
    web_released(s, ROLLING_SYNC("deletionOrder: Reverse,", "", ""));
    scene_edit(s, &sl_kind_application_set, "web",
               "{metadata: {deletionTimestamp: '2026-01-05T14:00:00Z'}}");
    scene_plan(s, sl_appset_plan, &sl_kind_application_set, "web");
    scene_apply(s);
    assert_string_equal(names(s), "a1 a2");
    web_settle(s);
    assert_string_equal(names(s), "");
    assert_json_has(scene_get(s, &sl_kind_application_set, "web"),
                    "{metadata: {finalizers: null}}");
}

static void install_crd(scene *s, const char *schema)
{
    scene_add(s, &sl_kind_crd, "{metadata: {name: applicationsets.argoproj.io}}");
    web_settle(s);
    scene_answer(
        s, scene_find_call(s, "customresourcedefinitions"),
        sl_arena_format(&s->arena,
                        "{spec: {versions: [{name: v1alpha1, schema: {openAPIV3Schema: %s}}]}}",
                        schema));
    web_settle(s);
}

static void another_crd_stops_syncs_until_the_gates_are_back(scene *s)
{
    web_released(s, ROLLING_SYNC("", "gates: [{pause: {}}]", ""));
    install_crd(s, "{properties: {spec: {properties: {strategy: {properties: {type: {}}}}}}}");
    scene_edit(s, &sl_kind_application_set, "web",
               "{status: {release: null}, spec: {" ROLLING_SYNC("", "", "") "}}");
    web_push(s, 'b');
    assert_contains(web_condition(s, "ErrorOccurred"), "kubectl apply");
    install_crd(s, "{x-kubernetes-preserve-unknown-fields: true}");
    assert_contains(web_condition(s, "ErrorOccurred"), "take up the new CRD");
    web_wait(s, 10 * SL_SECOND);
    assert_contains(web_condition(s, "ErrorOccurred"), "Apply this set again");
    assert_syncing(s, "");
    web_edit(s, ROLLING_SYNC("", "gates: [{pause: {}}]", ""));
    assert_syncing(s, "a1:b a2:b");
}

static void a_snapshot_from_the_future_is_left_alone(scene *s)
{
    web_released(s, ROLLING_SYNC("", "", ""));
    scene_edit(s, &sl_kind_controller_revision,
               sl_arena_format(&s->arena, "web-%s-0", sl_json_str(web_status(s), "release", "id")),
               "{data: {format: 2}}");
    web_restart(s);
    web_push(s, 'b');
    assert_syncing(s, "");
    assert_contains(web_condition(s, "ErrorOccurred"), "a format that this version cannot read");
}

static void thousands_fit_in_the_api_and_are_parsed_once(scene *s)
{
    web_add_many(s, 3000);
    web_edit(s, ROLLING_SYNC("", "maxUpdate: 1", ""));
    assert_syncing(s, "a1:a");

    sl_objects parts =
        sl_list_unparsed(&s->pass, (sl_ref){NULL, &sl_kind_controller_revision, SCENE_NAMESPACE});
    assert_true(parts.count > 1);
    SL_EACH (part, parts)
        assert_true(strlen(part->text) < SL_MIB);
    assert_json_has(sl_json_at(web_status(s), "release", "steps"),
                    "[{applications: 2}, {applications: 3002}]");

    /* A change to the cached text that keeps its version shows only if b1 is parsed again. */
    sl_table *table =
        sl_store_table(&s->store, (sl_ref){NULL, &sl_kind_application, SCENE_NAMESPACE});
    strstr((char *)sl_table_get(table, SCENE_NAMESPACE, "b1")->text, "main")[0] = 'r';
    web_succeed(s, "a1");
    assert_syncing(s, "a2:a");
    assert_json_has(web_app(s, "b1"), "{spec: {source: {targetRevision: rain}}}");

    assert_null(web_command(s, (sl_command){SL_COMMAND_PAUSE}));
    size_t bytes = strlen(sl_arena_own(&s->arena, sl_json_dump(web_status(s))));
    assert_in_range(bytes, 400 * SL_KIB, SL_MIB);
}

static void the_preview_shows_waves_and_what_it_cannot(scene *s)
{
    SL_AUTO_BUF out = {0};
    json_t *set =
        web_set(s, "generators: [" LIST(
                       "{name: a1, wave: a}, {name: c1, wave: c}") ", {clusters: "
                                                                   "{}}], " ROLLING_SYNC(
                                                                       "", "gates: [{pause: {}}]",
                                                                       "maxUpdate: 10%"));
    assert_int_equal(sl_appset_preview(&s->arena, set, &out, NULL), 0);
    assert_string_equal(out.data, "wave 1\n"
                                  "  a1  to in-cluster, namespace a1  web at main\n"
                                  "  then gate 1 (pause)\n"
                                  "wave 2 (maxUpdate 10%)\n"
                                  "in no wave\n"
                                  "  c1  to in-cluster, namespace c1  web at main\n"
                                  "not shown: spec.generators[1].clusters: needs a cluster\n");
}

static void an_orphaning_deletion_keeps_the_applications_and_drops_the_snapshots(scene *s)
{
    web_released(s, ROLLING_SYNC("deletionOrder: Reverse,", "", ""));
    scene_edit(s, &sl_kind_application_set, "web",
               "{metadata: {deletionTimestamp: '2026-01-05T14:00:00Z',"
               " finalizers: [resources-finalizer.argocd.argoproj.io, orphan]}}");
    web_settle(s);
    assert_string_equal(names(s), "a1 a2 b1 b2");
    assert_int_equal(
        sl_list(&s->pass, (sl_ref){NULL, &sl_kind_controller_revision, SCENE_NAMESPACE}).count, 0);
    assert_json_has(scene_get(s, &sl_kind_application_set, "web"),
                    "{metadata: {finalizers: [orphan]}}");
}

static const web_story stories[] = {
    STORY(a_failing_generator_deletes_nothing),
    STORY(a_generator_reads_only_what_the_project_allows),
    STORY(a_release_reads_only_what_the_project_allows),
    STORY(a_project_that_varies_is_no_way_out_except_at_home),
    STORY(a_mistake_in_the_name_deletes_nothing),
    STORY(a_name_that_two_rows_claim_goes_to_neither),
    STORY(a_new_commit_or_cluster_generates_again),
    STORY(a_patch_cannot_change_the_project),
    STORY(edits_are_undone_except_where_they_are_allowed),
    STORY(what_go_drops_is_no_difference),
    STORY(create_only_neither_updates_nor_deletes),
    STORY(an_orphan_is_adopted_and_anothers_is_not),
    STORY(reverse_deletion_takes_the_last_wave_first),
    STORY(another_crd_stops_syncs_until_the_gates_are_back),
    STORY(a_snapshot_from_the_future_is_left_alone),
    STORY(thousands_fit_in_the_api_and_are_parsed_once),
    STORY(the_preview_shows_waves_and_what_it_cannot),
    STORY(an_orphaning_deletion_keeps_the_applications_and_drops_the_snapshots),
};

int main(void)
{
    return RUN_ROWS(generations, check_generation) + RUN_ROWS(refusals, check_refusal) +
           RUN_ROWS(stories, web_tell);
}
