#include "source/render/kustomize_chart.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "io/file.h"
#include "source/render/inputs.h"
#include "source/render/kustomization.h"
#include "source/render/schema.h"

#define DEFAULT_HOME "charts"
#define DEFAULT_RELEASE "release-name" /* of `helm template` */

/* kustomize leaves the namespace of an object with this annotation to the chart, and removes the
 * annotation at the end. */
static const char base_kustomization[] =
    "resources: [objects.yaml]\n"
    "transformers:\n"
    "- |\n"
    "  apiVersion: builtin\n"
    "  kind: AnnotationsTransformer\n"
    "  metadata: {name: from-helm}\n"
    "  annotations: {internal.config.kubernetes.io/helm-generated: 'true'}\n"
    "  fieldSpecs: [{path: metadata/annotations, create: true}]\n";

/* ---- Entries. */

static const char *text_of(sl_arena *arena, const json_t *object, const char *key)
{
    const json_t *value = sl_kustomization_get(object, key);
    return value ? sl_or(sl_arena_strdup(arena, sl_json_plain(arena, value)), NULL) : NULL;
}

const char *sl_kustomize_chart_text(sl_arena *arena, const sl_kustomize_chart *chart,
                                    const char *key)
{
    return text_of(arena, chart->entry, key);
}

static void add_chart(sl_arena *arena, json_t *entry, const char *field, const json_t *globals,
                      sl_kustomize_charts *charts)
{
    *SL_PUSH(arena, *charts) =
        (sl_kustomize_chart){sl_arena_json(arena, json_incref(entry)), field,
                             sl_or(text_of(arena, globals, "chartHome"), DEFAULT_HOME),
                             text_of(arena, entry, "namespace")};
}

static json_t *from_old_form(sl_arena *arena, const json_t *old)
{
    static const char *const renamed[][2] = {
        {"chartName", "name"},           {"chartVersion", "version"},
        {"chartRepoUrl", "repo"},        {"values", "valuesFile"},
        {"valuesLocal", "valuesInline"}, {"valuesMerge", "valuesMerge"},
        {"releaseName", "releaseName"},
    };
    json_t *entry = sl_arena_json(arena, json_object());
    for (size_t i = 0; i < SL_COUNT(renamed); i++)
        sl_json_set(entry, renamed[i][1], sl_kustomization_get(old, renamed[i][0]));
    return entry;
}

/* kustomize would refuse a misspelt member, but never sees these. */
static int check_entry(const json_t *entry, sl_error *err)
{
    json_auto_t *unknown = json_copy((json_t *)entry);
    for (const char *const *key = SL_STRINGS(
             "name", "version", "repo", "releaseName", "nameTemplate", "namespace", "valuesFile",
             "valuesInline", "valuesMerge", "additionalValuesFiles", "includeCRDs", "skipHooks",
             "skipTests", "apiVersions", "kubeVersion", "debug", "devel");
         *key; key++)
        sl_kustomization_remove(unknown, *key);
    if (json_object_size(unknown) > 0)
        return sl_error_set(err, -EINVAL, "%.200s is not a field of a chart",
                            json_object_iter_key(json_object_iter(unknown)));
    const json_t *values = sl_kustomization_get(entry, "valuesInline");
    return !values || json_is_object(values)
               ? 0
               : sl_error_set(err, -EINVAL, "valuesInline: must be a mapping");
}

int sl_kustomize_charts_take(sl_arena *arena, json_t *kustomization, sl_kustomize_charts *ret,
                             sl_error *err)
{
    const json_t *globals = sl_kustomization_get(kustomization, "helmGlobals"),
                 *list = sl_kustomization_get(kustomization, "helmCharts");
    if (list && !json_is_array(list))
        return sl_error_set(err, -EINVAL, "helmCharts: must be a list");
    SL_JSON_EACH (entry, list) {
        const char *field = sl_arena_format(arena, "helmCharts[%zu]", entry_index);
        int r = check_entry(entry, err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s", field);
        add_chart(arena, entry, field, globals, ret);
    }
    SL_JSON_EACH (old, sl_kustomization_get(kustomization, "helmChartInflationGenerator"))
        add_chart(arena, from_old_form(arena, old),
                  sl_arena_format(arena, "helmChartInflationGenerator[%zu]", old_index),
                  globals ? globals : old, ret);
    if (ret->count > 0)
        for (const char *const *key =
                 SL_STRINGS("helmCharts", "helmGlobals", "helmChartInflationGenerator");
             *key; key++)
            sl_kustomization_remove(kustomization, *key);
    return 0;
}

bool sl_kustomize_charts_of_generator(sl_arena *arena, json_t *documents, const char *field,
                                      sl_kustomize_charts *ret)
{
    SL_JSON_EACH (document, documents)
        if (!sl_equal(sl_json_str(document, "kind"), "HelmChartInflationGenerator"))
            return false;
    SL_JSON_EACH (document, documents)
        add_chart(arena, document, field, document, ret);
    return json_array_size(documents) > 0;
}

const char *sl_kustomize_chart_path(sl_arena *arena, const sl_kustomize_chart *chart)
{
    const char *name = sl_or(text_of(arena, chart->entry, "name"), ""),
               *version = text_of(arena, chart->entry, "version");
    return version && text_of(arena, chart->entry, "repo")
               ? sl_arena_format(arena, "%s/%s-%s/%s", chart->home, name, version, name)
               : sl_arena_format(arena, "%s/%s", chart->home, name);
}

static bool is_on(const sl_kustomize_chart *chart, const char *key)
{
    return json_is_true(sl_kustomization_get(chart->entry, key));
}

bool sl_kustomize_chart_remote(sl_arena *arena, const sl_kustomize_chart *chart,
                               sl_remote_resource *ret)
{
    const char *repo = text_of(arena, chart->entry, "repo");
    *ret = (sl_remote_resource){.url = sl_or(sl_skip_prefix(repo, "oci://"), repo),
                                .revision = sl_or(text_of(arena, chart->entry, "version"),
                                                  is_on(chart, "devel") ? ">0.0.0-0" : "*"),
                                .chart = text_of(arena, chart->entry, "name")};
    return repo != NULL;
}

/* ---- Values. */

/* kustomize's merge, not helm's: a null takes the key out of these values, so that the chart's
 * default stands. Lists are replaced. */
static void merge(json_t *weaker, json_t *stronger)
{
    const char *key;
    json_t *value;
    json_object_foreach (stronger, key, value) {
        if (json_is_null(value)) {
            json_object_del(weaker, key);
        } else if (json_is_object(value)) {
            if (!json_is_object(json_object_get(weaker, key)))
                json_object_set_new(weaker, key, json_object());
            merge(json_object_get(weaker, key), value);
        } else {
            json_object_set_new(weaker, key, json_deep_copy(value));
        }
    }
}

static int merge_inline_values(const sl_tree *tree, const sl_kustomize_chart *chart, sl_buf *text,
                               sl_error *err)
{
    json_auto_t *values = json_deep_copy(sl_kustomization_get(chart->entry, "valuesInline"));
    const char *how = sl_or(text_of(tree->arena, chart->entry, "valuesMerge"), "override");
    if (!sl_one_of(how, SL_STRINGS("merge", "override", "replace")))
        return sl_error_set(err, -EINVAL, "valuesMerge: must be merge, override or replace");
    if (json_object_size(values) == 0)
        return 0;

    json_auto_t *from_file = NULL;
    int r = sl_equal(how, "replace")
                ? 0
                : sl_yaml_parse_as_kustomize(sl_buf_text(text), text->length, &from_file, err);
    if (r < 0)
        return sl_error_wrap(err, r, "valuesFile");
    bool overrides = sl_equal(how, "override") && json_is_object(from_file);
    merge(overrides ? from_file : values, overrides ? values : from_file);
    SL_AUTO_FREE char *merged = sl_json_dump(overrides ? from_file : values);
    sl_buf_truncate(text, 0);
    sl_buf_puts(text, merged);
    return 0;
}

/* helm gets a copy under a name of our own, since it gives meaning to characters in file names. */
static int add_values(const sl_tree *tree, const sl_kustomize_chart *chart, const sl_buf *text,
                      sl_strings *flags, sl_error *err)
{
    json_auto_t *documents = NULL;
    const char *path = sl_arena_format(tree->arena, "%s/values-%zu", chart->base, flags->count);
    *SL_PUSH(tree->arena, *flags) = sl_arena_format(tree->arena, "--values=%s", path);
    int r = sl_yaml_parse_all(sl_buf_text(text), text->length, &documents, NULL, err);
    return r < 0 ? r : sl_file_write(path, sl_buf_text(text), text->length, 0600, err);
}

static int add_all_values(const sl_tree *tree, const sl_kustomize_chart *chart, sl_strings *flags,
                          sl_error *err)
{
    SL_AUTO_BUF text = {0};
    int r = 0;
    if (chart->values_file || sl_tree_has(tree, chart->folder, "values.yaml"))
        r = sl_file_read(
            sl_or(chart->values_file, sl_tree_join(tree, chart->folder, "values.yaml")),
            SL_YAML_MAX_BYTES, &text, err);
    if (r == 0)
        r = merge_inline_values(tree, chart, &text, err);
    if (r < 0)
        return r;
    r = add_values(tree, chart, &text, flags, err);
    if (r < 0)
        return sl_error_wrap(err, r, "valuesFile");

    for (size_t i = 0; i < chart->more_values.count; i++) {
        sl_buf_truncate(&text, 0);
        r = sl_file_read(chart->more_values.items[i], SL_YAML_MAX_BYTES, &text, err);
        if (r == 0)
            r = add_values(tree, chart, &text, flags, err);
        if (r < 0)
            return sl_error_wrap(err, r, "additionalValuesFiles[%zu]", i);
    }
    return 0;
}

/* ---- helm. */

static int add_switches(const sl_tree *tree, const sl_kustomize_chart *chart, sl_strings *flags,
                        sl_error *err)
{
    static const char *const switches[][2] = {{"includeCRDs", "--include-crds"},
                                              {"skipTests", "--skip-tests"},
                                              {"skipHooks", "--no-hooks"}};
    sl_arena *arena = tree->arena;
    for (size_t i = 0; i < SL_COUNT(switches); i++)
        if (is_on(chart, switches[i][0]))
            *SL_PUSH(arena, *flags) = switches[i][1];
    *SL_PUSH(arena, *flags) =
        sl_arena_format(arena, "--namespace=%s", sl_or(chart->namespace, "default"));
    const char *name_template = text_of(arena, chart->entry, "nameTemplate");
    if (name_template)
        *SL_PUSH(arena, *flags) = sl_arena_format(arena, "--name-template=%s", name_template);

    int r = sl_tree_check_submodules(tree, chart->folder, err);
    if (r == 0)
        r = sl_schemas_lead_out(tree, err);
    if (r > 0)
        *SL_PUSH(arena, *flags) = "--skip-schema-validation";
    return SL_MIN(r, 0);
}

/* The entry's own come first, then the source's, then the destination's. */
static json_t *api_versions_for(const sl_tree *tree, const sl_kustomize_chart *chart,
                                sl_strings more)
{
    json_t *own = sl_kustomization_get(chart->entry, "apiVersions"),
           *given = sl_json_at(tree->spec, "kustomize", "apiVersions");
    if (json_array_size(own) > 0 || more.count == 0)
        return json_array_size(own) > 0 ? own : given;
    json_t *all = sl_arena_json(tree->arena, json_array());
    json_array_extend(all, given);
    sl_strings served = sl_split(
        tree->arena, json_array_size(given) ? NULL : sl_json_str(tree->input, "apiVersions"), ',');
    SL_EACH (name, served)
        json_array_append_new(all, json_string(*name));
    SL_EACH (name, more)
        json_array_append_new(all, json_string(*name));
    return all;
}

int sl_kustomize_chart_inflate(const sl_tree *tree, const sl_kustomize_chart *chart,
                               sl_strings more_api_versions, const char **ret_inputs, sl_error *err)
{
    sl_arena *arena = tree->arena;
    sl_tree_output output = {sl_arena_json(arena, json_array()), .lookups = tree->output->lookups};
    sl_tree own = *tree;
    own.folder = chart->folder;
    own.output = &output;

    /* kustomize gets helm's own text, since it types some scalars otherwise than kubectl does. */
    SL_AUTO_BUF objects = {0};
    sl_helm_run run = {sl_or(text_of(arena, chart->entry, "releaseName"),
                             text_of(arena, chart->entry, "nameTemplate") ? NULL : DEFAULT_RELEASE),
                       ".",
                       .kube_version = sl_or(text_of(arena, chart->entry, "kubeVersion"),
                                             sl_json_str(tree->spec, "kustomize", "kubeVersion")),
                       .api_versions = api_versions_for(tree, chart, more_api_versions),
                       .text = &objects};
    int r = sl_folder_make(chart->base, err);
    if (r == 0)
        r = add_all_values(&own, chart, &run.flags, err);
    if (r == 0)
        r = add_switches(&own, chart, &run.flags, err);
    if (r == 0)
        r = sl_helm_template(&own, run, err);
    tree->output->lookups = output.lookups;
    if (r == 0)
        r = sl_file_write(sl_tree_join(tree, chart->base, "objects.yaml"), sl_buf_text(&objects),
                          objects.length, 0600, err);
    if (r < 0)
        return r;
    *ret_inputs = sl_inputs_of_chart(&own, run);
    return sl_file_write(sl_tree_join(tree, chart->base, "kustomization.yaml"), base_kustomization,
                         strlen(base_kustomization), 0600, err);
}
