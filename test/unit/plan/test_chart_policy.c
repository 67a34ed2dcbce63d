#include "plan/chart/chart.h"
#include "support/check.h"

#define UPDATER "argocd-image-updater.argoproj.io/"
#define FOLLOW UPDATER "chart-version: '*', "
#define WEB "{repoURL: r.example/c, chart: web, targetRevision: 1.0.0}"
#define DB "{repoURL: 'oci://r.example/c/db', path: ., targetRevision: 1.0.0}"
#define GIT "{repoURL: 'https://g.example/ops', ref: values}"

static const struct row {
    const char *name, *annotations;
    const char *error; /* NULL if it is valid */
    const char *spec;  /* by default, WEB alone */
} rows[] = {
    {"no annotation, no checks", "sluice.dev/chart-min-age: x", NULL, "{}"},
    {"the one chart among sources", FOLLOW, NULL, "{sources: [" GIT "," WEB "]}"},
    {"one of two charts, by name", UPDATER "db.chart-version: '*'", NULL,
     "{sources: [" WEB "," DB "]}"},
    {"two charts and no name", FOLLOW, "name one, as in db.chart-version",
     "{sources: [" WEB "," DB "]}"},
    {"one chart twice", FOLLOW, "spec.sources[1]: is a second", "{sources: [" WEB "," WEB "]}"},
    {"a name that no chart has", UPDATER "wbe.chart-version: '*'", "Helm chart named wbe"},
    {"no chart at all", FOLLOW, "no source is a Helm chart", "{source: " GIT "}"},
    {"a bad constraint", UPDATER "chart-version: newest", "chart-version: \"newest\" is not a"},
    {"an empty constraint", UPDATER "chart-version: ''", "is not a version constraint"},
    {"a bad age", FOLLOW "sluice.dev/chart-min-age: 1 day", "chart-min-age: "},
    {"a misspelt age", FOLLOW "sluice.dev/chart-minage: 1h", "chart-minage: is not known"},
    {"a bad pattern", FOLLOW UPDATER "allow-tags: 'regexp:('", "allow-tags: "},
    {"a pattern without its prefix", FOLLOW UPDATER "allow-tags: ^1", "must be regexp:"},
    {"another strategy", FOLLOW UPDATER "update-strategy: digest", "only semver"},
    {"a Secret of its own", FOLLOW UPDATER "pull-secret: 'secret:shop/s#k'"},
    {"another namespace's Secret", FOLLOW UPDATER "pull-secret: 'pullsecret:kube-system/s'",
     "own namespace, shop"},
    {"another namespace's Git Secret", FOLLOW UPDATER "write-back-method: 'git:secret:x/s'",
     "own namespace, shop"},
    {"a variable", FOLLOW UPDATER "pull-secret: 'env:TOKEN'", "env: and ext: are refused"},
    {"a script", FOLLOW UPDATER "pull-secret: 'ext:/bin/sh'", "env: and ext: are refused"},
    {"a target for images",
     FOLLOW UPDATER "write-back-method: git, " UPDATER "write-back-target: kustomization",
     "must be manifest:PATH"},
    {"a templated version", FOLLOW, "spec.template.spec.source.targetRevision: is a template",
     "{template: {spec: {source: {repoURL: r.example, chart: web, targetRevision: '{{v}}'}}}}"},
    {"a tag that is no version", FOLLOW, "\"latest\" is not a version",
     "{source: {repoURL: r.example, chart: web, targetRevision: latest}}"},
    {"the annotation on a set's template", "", "belongs on the ApplicationSet itself",
     "{template: {metadata: {annotations: {" FOLLOW "}}}}"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *object =
        yaml(sl_arena_format(&arena, "{metadata: {namespace: shop, annotations: {%s}}, spec: %s}",
                             row->annotations, row->spec ? row->spec : "{source: " WEB "}"));
    sl_error err = {""};
    int r = sl_chart_validate(&arena, object, &err);
    if (row->error)
        assert_contains(err.text, row->error);
    else
        assert_string_equal(err.text, "");
    assert_int_equal(r < 0, row->error != NULL);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
