#include "plan/appset/generate/generator.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/generate/row.h"

#define MAX_NESTING 2

static void check_entries(sl_field *entries, int depth);

static void check_list(sl_field *list, int depth)
{
    (void)depth;
    sl_field_only(list, SL_STRINGS("elements", "elementsYaml", "template"));
    sl_field_count(sl_field_at(list, "elements"));
    sl_field_str(list, "elementsYaml", NULL);
}

static void check_clusters(sl_field *clusters, int depth)
{
    (void)depth;
    sl_field_only(clusters, SL_STRINGS("selector", "values", "flatList", "template"));
    sl_field_selector(clusters, "selector");
    sl_field_string_map(clusters, "values");
    sl_field_bool(clusters, "flatList", false);
}

static size_t check_patterns(sl_field *patterns)
{
    size_t count = sl_field_count(patterns);
    for (size_t i = 0; i < count; i++) {
        sl_field *pattern = sl_field_item(patterns, i);
        sl_field_only(pattern, SL_STRINGS("path", "exclude"));
        sl_field_required(pattern, "path");
        sl_field_glob(pattern, "path");
        sl_field_bool(pattern, "exclude", false);
    }
    return count;
}

static void check_git(sl_field *git, int depth)
{
    (void)depth;
    sl_field_only(git, SL_STRINGS("repoURL", "revision", "directories", "files", "values",
                                  "pathParamPrefix", "requeueAfterSeconds", "template"));
    sl_field_required(git, "repoURL");
    sl_field_str(git, "revision", NULL);
    sl_field_str(git, "pathParamPrefix", NULL);
    sl_field_string_map(git, "values");
    sl_field_int(git, "requeueAfterSeconds", 0, 0, INT32_MAX);
    bool directories = check_patterns(sl_field_at(git, "directories")) > 0;
    bool files = check_patterns(sl_field_at(git, "files")) > 0;
    if (directories == files)
        sl_field_fail(git, "needs either directories or files");
}

static void check_matrix(sl_field *matrix, int depth)
{
    sl_field_only(matrix, SL_STRINGS("generators", "template"));
    sl_field *children = sl_field_at(matrix, "generators");
    if (sl_field_count(children) != 2)
        sl_field_fail(children, "must be exactly two");
    check_entries(children, depth + 1);
}

static void check_merge(sl_field *merge, int depth)
{
    sl_field_only(merge, SL_STRINGS("generators", "mergeKeys", "template"));
    sl_field *children = sl_field_at(merge, "generators");
    if (sl_field_count(children) < 2)
        sl_field_fail(children, "must be two or more");
    if (sl_field_strings(merge, "mergeKeys").count == 0)
        sl_field_fail(sl_field_at(merge, "mergeKeys"), "is required");
    check_entries(children, depth + 1);
}

typedef struct generator_type {
    const char *name;
    void (*check)(sl_field *generator, int depth);
    appset_generator_fn *generate;
} generator_type;

static const generator_type types[] = {
    {"list", check_list, appset_generate_list},
    {"clusters", check_clusters, appset_generate_clusters},
    {"git", check_git, appset_generate_git},
    {"pullRequest", appset_check_pull_request, appset_generate_pull_request},
    {"matrix", check_matrix, appset_generate_matrix},
    {"merge", check_merge, appset_generate_merge},
};

static const generator_type *type_of(const sl_field *generator)
{
    for (size_t i = 0; i < SL_COUNT(types); i++)
        if (sl_equal(generator->key, types[i].name))
            return &types[i];
    return NULL;
}

sl_field *appset_generator_of(sl_field *entry)
{
    sl_field *found = NULL;
    const char *key;
    json_t *value;
    json_object_foreach (entry->value, key, value) {
        if (sl_equal(key, "selector") || json_is_null(value))
            continue;
        if (found)
            sl_field_fail(entry, "has both %s and %s; give each its own entry", found->key, key);
        found = sl_field_at(entry, key);
    }
    return found;
}

static void check_entry(sl_field *entry, int depth)
{
    sl_field_selector(entry, "selector");
    sl_field *generator = appset_generator_of(entry);
    const generator_type *type = generator ? type_of(generator) : NULL;
    if (!generator) {
        sl_field_fail(entry, "needs one of list, clusters, git, pullRequest, matrix, merge");
    } else if (!type) {
        sl_field_fail(generator,
                      "is not supported; use list, clusters, git, pullRequest, matrix or merge");
    } else if (depth > MAX_NESTING) {
        sl_field_fail(generator, "matrix and merge can be nested only once");
    } else {
        type->check(generator, depth);
        appset_template_check(sl_field_at(generator, "template"));
    }
}

static void check_entries(sl_field *entries, int depth)
{
    for (size_t i = 0; i < sl_field_count(entries); i++)
        check_entry(sl_field_item(entries, i), depth);
}

void appset_generators_check(sl_field *generators)
{
    if (!generators->value)
        sl_field_fail(generators, "is required");
    check_entries(generators, 0);
}

void appset_template_check(sl_field *template)
{
    sl_field_only(template, SL_STRINGS("metadata", "spec"));
    sl_field *metadata = sl_field_at(template, "metadata");
    sl_field_only(metadata, SL_STRINGS("name", "namespace", "labels", "annotations", "finalizers"));
    sl_field_str(metadata, "name", NULL);
    sl_field_string_map(metadata, "labels");
    sl_field_string_map(metadata, "annotations");
    sl_field_strings(metadata, "finalizers");
    sl_field_str(sl_field_at(template, "spec"), "project", NULL);
}

int appset_generate(appset_generation *generation, sl_field *entry, json_t **ret, sl_error *err)
{
    sl_field *generator = appset_generator_of(entry);
    const generator_type *type = generator ? type_of(generator) : NULL;
    if (!type)
        return sl_error_set(err, -EINVAL, "%s: is not a generator", sl_field_path(entry));
    json_t *rows = sl_arena_json(generation->arena, json_array());
    int r = type->generate(generation, generator, rows, err);
    if (r < 0)
        return r;

    const json_t *selector = sl_json_at(entry->value, "selector");
    *ret = sl_arena_json(generation->arena, json_array());
    SL_JSON_EACH (row, rows)
        if (!selector || sl_selector_matches(selector, appset_row_flat(generation->arena, row)))
            json_array_append(*ret, row);
    return 0;
}

bool appset_inputs_unchanged(sl_pass *pass, const json_t *inputs)
{
    return appset_commits_unchanged(pass, inputs) && appset_clusters_unchanged(pass, inputs) &&
           appset_pulls_unchanged(pass, inputs);
}

bool appset_lists_pull_requests(sl_field *entry)
{
    sl_field *generator = appset_generator_of(entry);
    if (!generator)
        return false;
    sl_field *children = sl_field_at(generator, "generators");
    for (size_t i = 0; i < sl_field_count(children); i++)
        if (appset_lists_pull_requests(sl_field_item(children, i)))
            return true;
    return sl_equal(generator->key, "pullRequest");
}
