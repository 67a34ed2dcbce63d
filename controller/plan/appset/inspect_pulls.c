#include "plan/appset/inspect_pulls.h"

#include <string.h>

#include "base/alloc.h"
#include "base/regex.h"
#include "base/text.h"
#include "plan/appset/generate/pull_listing.h"
#include "plan/appset/generate/row.h"
#include "plan/appset/inspect.h"

/* Whether the text prints a title or a branch's name in a tag that does not quote it. */
static bool prints_foreign_text(const char *text)
{
    static const char tag[] = "\\{\\{(?!-?\\s*(if|else|with|range|\\$\\w+\\s*:?=)\\s)"
                              "(?![^}]*\\b(toJson|quote|slugify|normalize)\\b)"
                              "[^}]*(?<![\\w\"])(title|branch|target_branch)\\b(?!\\s+[.\"$])";
    return sl_regex_test(tag, sl_or(text, ""), NULL) == 1;
}

/* These fields are read as YAML after they are rendered. A templatePatch guards only what a tag
 * prints unchanged, and may hold one of the others. */
static void inspect_yaml_texts(sl_field *field, sl_strings *warnings)
{
    const char *key;
    json_t *member;
    if (sl_one_of(field->key, SL_STRINGS("templatePatch", "elementsYaml", "values", "patch")) &&
        prints_foreign_text(json_string_value(field->value)))
        appset_warn(
            warnings, field,
            "puts a pull request's title or branch into YAML, where its author could add fields; "
            "pass it through toJson in a Go template");
    for (size_t i = 0; i < json_array_size(field->value); i++)
        inspect_yaml_texts(sl_field_item(field, i), warnings);
    json_object_foreach (field->value, key, member)
        inspect_yaml_texts(sl_field_at(field, key), warnings);
}

/* A flat template leaves an unknown tag as it is, which may be meant for Helm. */
static void inspect_parameters(sl_field *field, json_t *row, sl_template_syntax syntax,
                               sl_strings *warnings)
{
    static const char unknown[] =
        "no entry for key|failed to resolve \\{\\{(?!end|else)\\w[\\w.]*\\}";
    const char *key, *text = json_string_value(field->value);
    json_t *member;
    SL_AUTO_FREE char *rendered = NULL;
    sl_error why;
    if (text &&
        sl_template_render(text, row, (sl_template_options){syntax, SL_MISSING_ERROR}, &rendered,
                           &why) < 0 &&
        sl_regex_test(unknown, why.text, NULL) == 1)
        appset_warn(warnings, field,
                    sl_arena_format(field->arena,
                                    "%s, which is no parameter of a pullRequest generator",
                                    why.text));
    for (size_t i = 0; i < json_array_size(field->value); i++)
        inspect_parameters(sl_field_item(field, i), row, syntax, warnings);
    json_object_foreach (field->value, key, member)
        inspect_parameters(sl_field_at(field, key), row, syntax, warnings);
}

void appset_inspect_pull_requests(sl_field *spec, const appset_spec *parsed, sl_strings *warnings)
{
    sl_field *entries = sl_field_at(spec, "generators");
    bool any = false;
    for (size_t i = 0; i < sl_field_count(entries); i++)
        any |= appset_lists_pull_requests(sl_field_item(entries, i));
    if (!any)
        return;
    inspect_yaml_texts(spec, warnings);
    sl_field *name = sl_field_at(sl_field_at(sl_field_at(spec, "template"), "metadata"), "name");
    if (sl_regex_test("\\{\\{-?\\s*\\.?(title|branch|target_branch)\\s*-?\\}\\}",
                      sl_or(json_string_value(name->value), ""), NULL) == 1)
        appset_warn(
            warnings, name,
            "has a title or a branch, and one such as feature/x makes an invalid name, which "
            "stops all deletions; use number or branch_slug");

    /* Beside other generators, the template may use their parameters. */
    sl_field *only =
        sl_field_count(entries) == 1 ? appset_generator_of(sl_field_item(entries, 0)) : NULL;
    appset_generation generation = {spec->arena, .spec = parsed, .steps = &(int64_t){0}};
    json_t *row = only && sl_equal(only->key, "pullRequest")
                      ? appset_sample_pull_row(&generation, only)
                      : NULL;
    for (const char *const *key = SL_STRINGS("template", "templatePatch"); row && *key; key++)
        inspect_parameters(sl_field_at(spec, *key), row, parsed->templating.syntax, warnings);
}

/* ---- In a cluster. */

static void check_token(const appset_generation *generation, sl_field *generator,
                        sl_strings *faults)
{
    sl_pass *pass = generation->pass;
    const sl_field *host = appset_pull_host(generator);
    const char *name = host ? sl_json_str(host->value, "tokenRef", "secretName") : NULL;
    sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_secret, name);
    if (!name || strstr(sl_arena_own(pass->arena, sl_json_dump(host->value)), "{{") ||
        sl_unwatchable(pass, ref))
        return;
    const sl_object *secret = sl_get(pass, ref);
    appset_pull_query query = {host->key, host->value, appset_project_for(generation, generator)};
    sl_error why;
    if (!secret)
        appset_warn(faults, host, sl_sprintf(pass, "tokenRef: Secret %s is not found", name));
    else if (appset_check_pull_token(pass, query, secret->json, &why) < 0)
        appset_warn(faults, host, why.text);
}

static void check_tokens(const appset_generation *generation, sl_field *entries, sl_strings *faults)
{
    for (size_t i = 0; i < sl_field_count(entries); i++) {
        sl_field *generator = appset_generator_of(sl_field_item(entries, i));
        if (generator && sl_equal(generator->key, "pullRequest"))
            check_token(generation, generator, faults);
        else if (generator)
            check_tokens(generation, sl_field_at(generator, "generators"), faults);
    }
}

sl_strings sl_appset_check_references(sl_pass *pass)
{
    sl_strings faults = {0};
    appset_spec spec;
    if (appset_spec_parse(pass->arena, pass->self->json, &spec, NULL) >= 0)
        check_tokens(&(appset_generation){pass->arena, pass, &spec}, spec.generators, &faults);
    return faults;
}
