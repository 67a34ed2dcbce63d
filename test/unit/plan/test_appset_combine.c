/* Generators within matrix and merge, and patches. */
#include "base/text.h"
#include "plan/appset/appset.h"
#include "support/appset_stage.h"

#define GO "goTemplate: true, "
#define STRICT GO "goTemplateOptions: [missingkey=error], "
#define TO_X "spec: {destination: {namespace: x}}"
#define NAMED(name) "template: {metadata: {name: '" name "', labels: null}, " TO_X "}, "
#define GENERATOR(generator) "generators: [" generator "]"
#define LIST(elements) "{list: {elements: [" elements "]}}"
#define MATRIX(first, second) "{matrix: {generators: [" first ", " second "]}}"
#define MERGE(keys, first, second)                                                                 \
    "{merge: {mergeKeys: [" keys "], generators: [" first ", " second "]}}"
#define GIT(values)                                                                                \
    "{git: {repoURL: 'https://git.test/ops.git', files: [{path: '*'}], values: {" values "}}}"
#define PROD(values) "{clusters: {selector: {matchLabels: {tier: prod}}, values: {" values "}}}"

/* clang-format off */
static const struct row {
    const char *name, *members;
    const char *want; /* the Applications' names; or after a '!', part of the error */
    const char *listing;
} rows[] = {
    {"a merge key may be nested",
     GO NAMED("{{.values.id}}-{{.v}}") GENERATOR(MERGE("values.id",
         LIST("{values: {id: a}, v: old}, {values: {id: b}, v: old}"),
         LIST("{values: {id: b}, v: new}"))),
     "a-old b-new"},
    {"and name a label that has dots",
     GO NAMED("{{.nameNormalized}}-{{.v}}") GENERATOR(MERGE("metadata.labels.acme.io/zone", PROD(""),
         LIST("{metadata: {labels: {acme.io/zone: west}}, v: new},"
              " {metadata: {labels: {acme.io/zone: east}}, v: other}"))),
     "eu-new"},
    {"and an item of a list",
     GO NAMED("{{.v}}") GENERATOR(MERGE("ids.1",
         LIST("{ids: [p, a], v: one}, {ids: [p, b], v: two}"), LIST("{ids: [q, b], v: new}"))),
     "new one"},
    {"a key with a dot in it comes before a nested one",
     GO NAMED("{{.v}}") GENERATOR(MERGE("a.b",
         LIST("{a.b: same, a: {b: p}, v: old}"), LIST("{a.b: same, a: {b: q}, v: new}"))),
     "new"},
    {"rows without the key are not merged",
     GO NAMED("{{.who}}") GENERATOR(MERGE("id", LIST("{who: first}"), LIST("{who: second}"))),
     "first"},
    {"nor are they the same as each other",
     NAMED("{{who}}") GENERATOR(MERGE("id",
         LIST("{who: a}, {id: x, who: b}, {who: c}"), LIST("{who: d}, {who: e}, {id: x, who: f}"))),
     "a c f"},
    {"rows that lack the same one of two keys are merged",
     NAMED("{{who}}") GENERATOR(MERGE("id, zone", LIST("{id: x, who: a}"), LIST("{id: x, who: b}"))),
     "b"},
    {"an override reaches only its own row of a matrix",
     GO NAMED("{{.id}}-{{.conf.size}}-{{.values.tag}}") GENERATOR(MERGE("id",
         MATRIX(GIT("tag: old"), LIST("{id: east}, {id: west}")),
         LIST("{id: east, values: {tag: new}, conf: {size: large}}"))),
     "east-large-new west-small-old", "{base.yaml: 'conf: {size: small}'}"},
    {"an empty file is a row, and an empty list is none",
     GO NAMED("{{.path.basename}}") GENERATOR(GIT("")),
     "empty full", "{empty/p.yaml: \"\\n\", list/p.yaml: '[]', full/p.yaml: 'a: b'}"},

    {"a second generator's values may use the first's row",
     STRICT NAMED("{{.values.v}}") GENERATOR(MATRIX(GIT(""),
         PROD("v: '{{.path.basename}}-{{.nameNormalized}}'"))),
     "cart-eu", "{cart/p.yaml: ''}"},
    {"a selector sees a cluster's labels in Go's syntax",
     GO NAMED("{{.nameNormalized}}") GENERATOR("{clusters: {}, selector: {matchExpressions: "
         "[{key: metadata.labels.tier, operator: NotIn, values: [prod]}]}}"),
     "in-cluster"},
    {"a selector applies within a nested matrix",
     NAMED("{{a}}-{{b}}-{{c}}") GENERATOR(MATRIX(LIST("{a: p}"), MATRIX(
         "{list: {elements: [{b: q}, {b: r}]}, selector: {matchLabels: {b: r}}}", LIST("{c: s}")))),
     "p-r-s"},
    {"a nested matrix's second may use both rows before it",
     STRICT NAMED("{{.c}}") GENERATOR(MATRIX(LIST("{a: p}"),
         MATRIX(LIST("{b: 'q{{.a}}'}"), LIST("{c: '{{.a}}-{{.b}}'}")))),
     "p-qp"},
    {"also where a missing key is no error",
     GO NAMED("{{.c}}") GENERATOR(MATRIX(LIST("{a: p}"),
         MATRIX(LIST("{b: '{{.none | default \"q\"}}'}"), LIST("{c: '{{.a}}-{{.b}}'}")))),
     "p-q"},
    {"and where it has put its tag off by quoting it",
     STRICT NAMED("{{.c}}") GENERATOR(MATRIX(LIST("{a: p}"),
         MATRIX(LIST("{b: q}"), LIST("{c: '{{.a}}-{{`{{.b}}`}}'}")))),
     "p-q"},
    {"a key that no row has is still an error",
     STRICT NAMED("{{.c}}") GENERATOR(MATRIX(LIST("{a: p}"),
         MATRIX(LIST("{b: q}"), LIST("{c: '{{.none}}'}")))),
     "!none"},
    {"values in a merge in a matrix may be put off by quoting",
     STRICT NAMED("{{.a}}-{{.values.v}}") GENERATOR(MATRIX(LIST("{a: p}"),
         MERGE("name", PROD("v: '{{`{{index .metadata.labels \"tier\"}}`}}'"), LIST("")))),
     "p-prod"},
    {"and so may those of the second generator itself",
     STRICT NAMED("{{.values.v}}") GENERATOR(MATRIX(LIST("{a: p}"),
         PROD("v: '{{.a}}-{{`{{.nameNormalized}}`}}'"))),
     "p-eu"},
    {"but need not be",
     STRICT NAMED("{{.values.v}}") GENERATOR(MATRIX(LIST("{a: p}"),
         MERGE("path", GIT("v: '{{.a}}-{{.path.basename}}'"), LIST("")))),
     "p-cart", "{cart/p.yaml: ''}"},
};
/* clang-format on */

static void check_row(void **state)
{
    const struct row *row = *state;
    SCENE(s);
    scene_add(&s, &sl_kind_cluster_secret,
              "{metadata: {name: eu, labels: {argocd.argoproj.io/secret-type: cluster, tier: prod,"
              " acme.io/zone: west}}, data: {name: ZXU=, server: aHR0cHM6Ly9ldS50ZXN0}}");
    web_add(&s, row->members);
    web_settle(&s);
    if (row->listing) {
        assert_non_null(scene_find_call(&s, "git-listing"));
        scene_answer(&s, scene_find_call(&s, "git-listing"), row->listing);
        web_settle(&s);
    }

    sl_strings names = {0};
    sl_objects apps = sl_list(&s.pass, (sl_ref){NULL, &sl_kind_application, SCENE_NAMESPACE});
    SL_EACH (app, apps)
        *SL_PUSH(&s.arena, names) = app->ref.name;
    if (row->want[0] == '!')
        assert_contains(web_condition(&s, "ErrorOccurred"), row->want + 1);
    else
        assert_string_equal(sl_join(&s.arena, names, " "), row->want);
}

static void a_patch_whose_conditions_leave_only_headings_changes_nothing(scene *s)
{
    web_add(s, "templatePatch: \"metadata:\\nspec:\\n\"");
    web_settle(s);
    assert_json_has(web_app(s, "a1"),
                    "{metadata: {labels: {wave: a}}, spec: {source: {path: web}}}");
}

static void a_null_further_down_removes_its_field(scene *s)
{
    web_add(s, "templatePatch: 'spec: {source: {path: null}}'");
    web_settle(s);
    assert_json_has(web_app(s, "a1"), "{spec: {source: {path: null, targetRevision: main}}}");
}

static const web_story stories[] = {
    STORY(a_patch_whose_conditions_leave_only_headings_changes_nothing),
    STORY(a_null_further_down_removes_its_field),
};

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(stories, web_tell);
}
