/* Renders from a real Git repository, and time zones. The e2e tests add remote resources. */

#include <string.h>

#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "io/file.h"
#include "io/run.h"
#include "source/render/render.h"
#include "source/time_zone.h"
#include "support/check.h"

#define OBJECT(name) "{apiVersion: v1, kind: ConfigMap, metadata: {name: " name "}}"
#define SCHEMA(target) "{\"allOf\": [{\"$ref\": \"" target "\"}]}"
#define CHART(name, needs)                                                                         \
    "{apiVersion: v2, name: " name ", version: 1.0.0, dependencies: [" needs "]}"
#define URL "https://example.invalid/a"
#define ALLOWED "oci://example.invalid/team"
#define TEN(x) x x x x x x x x x x
/* 10 MB, once its aliases are expanded. */
#define BULKY                                                                                      \
    "{apiVersion: v1, kind: A, a: &a " TEN(TEN(TEN("x"))) ", b: &b [" TEN(                         \
        TEN("*a,")) "], c: [" TEN(TEN("*b,")) "]}"
#define TREE                                                                                       \
    {                                                                                              \
        "b.yml", OBJECT("b"), "a.yaml", OBJECT("a"), "sub/c.yaml", OBJECT("c"), "README.md", "# {" \
    }

static const struct row {
    const char *name;
    const char *files[9]; /* names and contents in turn */
    const char *spec, *names, *error;
} rows[] = {
    {"one folder, by name", TREE, "{}", "a b"},
    {"recursion", TREE, "directory: {recurse: true}", "a b c"},
    {"a choice of files", TREE, "directory: {recurse: true, include: '*.yaml', exclude: '{a,x}.*'}",
     "c"},
    {"a path", TREE, "path: ./sub/", "c"},
    {"only a ref", TREE, "ref: values", ""},
    {"overrides in the folder",
     {"a.yaml", OBJECT("a"), "b.yaml", OBJECT("b"), ".argocd-source-web.yaml",
      "directory: {exclude: a.yaml}"},
     "{}",
     "b"},
    {"as Windows saves it",
     {"a.yaml",
      "\xEF\xBB\xBF# one\r\n---\r\n---\r\n" OBJECT("a") "\r\n---\r\n" OBJECT("b") "\r\n...\r\n"},
     "{}",
     "a b"},
    {"JSON",
     {"a.json",
      "{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"A\",\n\t\"metadata\": {\"name\": \"a\"}\n}"},
     "{}",
     "a"},
    {"a List, with an anchor",
     {"a.yaml",
      "{apiVersion: v1, kind: List, items: [&a " OBJECT("a") ", {<<: *a, metadata: {name: b}}]}"},
     "{}",
     "a b"},
    {"files that are no manifests",
     {"values.yaml", "replicas: 2", "t.yaml", "# +argocd:skip-file-rendering\n{{ x"},
     "{}",
     ""},
    {"other programs' YAML",
     {"Chart.yaml", "{apiVersion: v2, name: a}", "values.yaml", "kind: DaemonSet", "t.yaml",
      "a: {{ x", "a.yaml", (OBJECT("a"))},
     "directory: {recurse: true}",
     "a"},
    {"JSON with a surrogate pair",
     {"a.json",
      "{\"apiVersion\": \"v1\", \"kind\": \"A\", \"metadata\": {\"name\": \"\\ud83d\\udc69\"}}"},
     "{}",
     "\xf0\x9f\x91\xa9"},
    {"broken JSON", {"a.json", "{\"a\": "}, "{}", .error = ": a.json: line "},
    {"a manifest that reads as one string",
     {"a.yaml", "apiVersion:\u00a0v1\nkind:\u00a0A\nmetadata:\u00a0{}"},
     "{}",
     .error = "a.yaml: it has a no-break space"},
    {"any extension",
     {"a.txt", OBJECT("a"), "README.md", "# {"},
     "directory: {disableExtensionFilter: true}",
     "a"},
    {"an empty `directory`, which chooses nothing",
     {"kustomization.yaml", "resources: [..]"},
     "directory: {recurse: false, jsonnet: {}, include: ''}",
     .error = "resources[0]: .. is outside"},
    {"an empty `helm` and `kustomize`", TREE, "{helm: {valueFiles: []}, kustomize: {images: []}}",
     "a b"},
    {"half a manifest",
     {"a.yaml", "{kind: Service, metadata: {name: a}}"},
     "{}",
     .error = ": a.yaml: the object \"a\" has no apiVersion"},
    {"a broken manifest",
     {"sub/a.yaml", "apiVersion: v1\n  kind: A\nmetadata:"},
     "path: sub",
     .error = ": sub/a.yaml: line 2: "},
    {"files that are each small enough",
     {"a.yaml", BULKY, "b.yaml", BULKY, "c.yaml", BULKY, "d.yaml", BULKY},
     "{}",
     .error = "d.yaml: the manifests are larger than 32 MiB"},
    {"a kustomization that is edited",
     {"kustomization.yaml", "resources: [..]"},
     "kustomize: {namePrefix: a}",
     .error = ": kustomization.yaml: resources[0]: .. is outside of the source"},
    {"a missing path", TREE, "path: typo", .error = "path: typo is not in the source"},
    {"a file as the path", TREE, "path: a.yaml", .error = "a.yaml is a file, not a folder"},
    {"a path that leaves", TREE, "path: sub/../..", .error = "is outside of the source"},
    {"a remote base with no pin",
     {"kustomization.yaml", "Resources: ['https://git.example.com/base?ref=v1']"},
     "{}",
     .error = "kustomization.yaml: Resources[0]: https://git.example.com/base is not pinned"},
    {"a base of a base that leaves",
     {"kustomization.yaml", "resources: [sub]", "sub/kustomization.yml", "components: [.., ../..]"},
     "{}",
     .error = "components[1]: ../.. is outside"},
    {"a patch at a URL with no pin",
     {"kustomization.yaml", "patches: [{path: 'https://example.com/p.yaml'}]"},
     "{}",
     .error = "patches[0].path: https://example.com/p.yaml is not pinned"},
    {"a key that only Go would know",
     {"kustomization.yaml", "re\u017fources: ['" URL "']"},
     "{}",
     .error = "is not a field of a kustomization"},
    {"a misspelt member of a chart",
     {"kustomization.yaml", "helmCharts: [{name: a, valueFile: b}]"},
     "{}",
     .error = "helmCharts[0]: valueFile is not a field of a chart"},
    {"a chart's home that leaves",
     {"kustomization.yaml", "{helmGlobals: {chartHome: ../..}, helmCharts: [{name: a}]}"},
     "{}",
     .error = "helmCharts[0]: ../../a is outside of the source"},
    {"a chart's values that leave",
     {"kustomization.yaml",
      "{helmGlobals: {chartHome: .}, helmCharts: [{name: sub, valuesFile: ../a}]}",
      "sub/Chart.yaml", "name: sub"},
     "{}",
     .error = "helmCharts[0]: ../a is outside of the source"},
    {"a transformer's patch at a URL",
     {"kustomization.yaml", "transformers: [t.yaml]", "t.yaml", "kind: A\n---\npaths: ['" URL "']"},
     "{}",
     .error =
         "kustomization.yaml: transformers[0]: a generator or transformer may not name a file"},
    {"a generator in place with a file at a URL",
     {"kustomization.yaml", "generators: [\"kind: A\\nfiles: ['a=" URL "']\"]"},
     "{}",
     .error = "generators[0]: a generator or transformer may not name a file"},
    {"a folder of transformers with a URL",
     {"kustomization.yaml", "{resources: [sub], transformers: [sub]}", "sub/kustomization.yaml",
      "resources: [t.yaml]", "sub/t.yaml", "path: https://example.invalid/a"},
     "{}",
     .error =
         "sub/kustomization.yaml: resources[0]: a generator or transformer may not name a file"},
    {"transformers that are themselves patched",
     {"kustomization.yaml", "transformers: [sub]", "sub/kustomization.yaml", "patches: []"},
     "{}",
     .error = "patches: a folder of generators or transformers may only list resources"},
    {"a base that leaves after a line break",
     {"kustomization.yaml", "resources: [\"a\\n/../../b\"]"},
     "{}",
     .error = "is outside of the source"},
    {"a schema that refers to a file, which helm does not follow",
     {"Chart.yaml", CHART("a", ""), "values.schema.json", "\xEF\xBB\xBF" SCHEMA("file:///absent")},
     "{}"},
    {"a schema in a dialect of its own",
     {"Chart.yaml", CHART("a", ""), "values.schema.json", "{\"$schema\": \"file:///absent\"}"},
     "{}"},
    {"a dependency's schema that refers to a file",
     {"Chart.yaml", CHART("a", "{name: b, repository: 'file://sub'}"), "values.schema.json", "{}",
      "sub/values.schema.json", SCHEMA("file:///absent"), "sub/Chart.yaml", CHART("b", "")},
     "{}"},
    {"a schema that refers to itself, which applies",
     {"Chart.yaml", CHART("a", ""), "values.schema.json",
      "{\"$ref\": \"#/$defs/a\", \"$defs\": {\"a\": {\"required\": [\"size\"]}}}"},
     "{}",
     .error = "size"},
    {"a dependency that the project does not allow",
     {"Chart.yaml", "dependencies: [{name: a, repository: '" URL "'}]"},
     "{}",
     .error = "dependency a: the AppProject's spec.sourceRepos does not allow"},
    {"one that climbs out of what it allows",
     {"Chart.yaml", "dependencies: [{name: a, repository: '" ALLOWED "/%2E%2E/b'}]"},
     "{}",
     .error = "spec.sourceRepos does not allow"},
    {"one whose name does",
     {"Chart.yaml", "dependencies: [{name: ../a, repository: '" ALLOWED "/b'}]"},
     "{}",
     .error = "not the name of a chart"},
    {"a key that a template wrote twice",
     {"a.yaml", "{apiVersion: v1, kind: A, metadata: {name: x, name: a}}"},
     "{}",
     "a"},
    {"values in a bucket", TREE, "helm: {valueFiles: ['s3://a/v.yaml']}",
     .error = "a URL must begin with https://"},
    {"a pattern that leaves", TREE, "helm: {valueFiles: ['../*.yaml']}",
     .error = "is outside of the source"},
    {"values at a URL with no pin", TREE, "helm: {valueFiles: ['https://example.com/v.yaml']}",
     .error = "helm.valueFiles[0]: https://example.com/v.yaml is not pinned"},
    {"an unknown ref", TREE, "helm: {valueFiles: [$ops/a.yaml]}",
     .error = "$ops/a.yaml: no source has that ref"},
    {"broken values", TREE, "helm: {values: 'a: ['}", .error = "helm.values: line "},
    {"a name that smuggles a path", TREE, "helm: {fileParameters: [{name: 'a=b,c', path: a.yaml}]}",
     .error = "no comma or equals sign"},
    {"a chart that needs itself",
     {"Chart.yaml", "dependencies: [{name: a, repository: 'file://.'}]"},
     "{}",
     .error = "dependency a: . holds the chart"},
};

static const char *sh(sl_arena *arena, const char *folder, const char *script)
{
    sl_process command = {SL_STRINGS("sh", "-ec", script),
                          SL_STRINGS("GIT_CONFIG_GLOBAL=/dev/null", "EMAIL=test@example.com"),
                          folder};
    sl_buf output = {0};
    assert_int_equal(sl_run(&command, &output, NULL), 0);
    return sl_trim(sl_arena_own(arena, sl_buf_take(&output)));
}

static const char *commit_files(sl_arena *arena, const char *origin, const char *const *files)
{
    assert_int_equal(sl_folder_make(sl_arena_format(arena, "%s/sub", origin), NULL), 0);
    for (; *files; files += 2)
        assert_int_equal(sl_file_write(sl_arena_format(arena, "%s/%s", origin, files[0]), files[1],
                                       strlen(files[1]), 0600, NULL),
                         0);
    return sh(arena, origin,
              "git init -q; git add -A; git -c user.name=test commit -qm all; git rev-parse HEAD");
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    SL_AUTO_FOLDER char *root = NULL;
    assert_int_equal(sl_folder_make_unique(sl_or(getenv("TMPDIR"), "/tmp"), &root, NULL), 0);
    const char *origin = sl_arena_format(&arena, "%s/origin", root);
    json_t *input =
        sl_arena_pack(&arena, "{s:s, s:[s], s:[{s:o, s:s, s:{s:s, s:s+}}]}", "name", "web",
                      "sourceRepos", ALLOWED "/**", "sources", "spec", yaml(row->spec), "revision",
                      commit_files(&arena, origin, row->files), "repository", "type", "git", "url",
                      "file://", origin);

    sh(&arena, root, "mkdir -p scratch/left-by-a-kill; touch -d '2 hours ago' scratch/*");

    json_auto_t *result = NULL;
    sl_error err = {""};
    int r = sl_render_job(&(sl_job_context){.cache_folder = root}, input, &result, &err);
    assert_contains(err.text, sl_or(row->error, ""));
    assert_string_equal(r < 0 && !row->error ? err.text : "", "");

    /* What other jobs share is as it was, and nothing else stays behind. */
    assert_string_equal(
        sh(&arena, root,
           "git -C origin --work-tree=\"$PWD\"/$(echo checkouts/*) status --short; ls scratch"),
        "");

    sl_strings names = {0};
    SL_JSON_EACH (manifest, sl_json_at(result, "manifests"))
        *SL_PUSH(&arena, names) = sl_name(manifest);
    assert_string_equal(sl_join(&arena, names, " "), sl_or(row->names, ""));
}

static const struct zone_row {
    const char *name;
    int least, greatest; /* of its offsets in minutes; both 0 if it is refused */
} zones[] = {
    {"Europe/Berlin", 60, 120},
    {"Asia/Kolkata", 330, 330},
    {"America/New_York", -300, -240},
    {"Mars/Olympus"},
    {"Europe"},
    {"../zoneinfo/UTC"},
};

static void check_zone(void **state)
{
    const struct zone_row *row = *state;
    json_auto_t *input = json_pack("{s:s}", "name", row->name), *zone = NULL;
    assert_int_equal(sl_time_zone_job(NULL, input, &zone, NULL), row->least ? 0 : -ENOENT);
    if (!zone)
        return;
    json_int_t least = INT32_MAX, greatest = INT32_MIN;
    SL_JSON_EACH (change, zone) {
        least = SL_MIN(least, json_integer_value(json_array_get(change, 1)) / 60);
        greatest = SL_MAX(greatest, json_integer_value(json_array_get(change, 1)) / 60);
    }
    assert_int_equal(least, row->least);
    assert_int_equal(greatest, row->greatest);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(zones, check_zone);
}
