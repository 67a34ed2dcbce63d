#include "plan/appset/inspect.h"

#include <string.h>

#include "api/meta.h"
#include "base/regex.h"
#include "base/text.h"
#include "plan/appset/generate/render.h"
#include "plan/appset/inspect_pulls.h"

/* Argo CD's own tools write a template of empty members into every generator. */
static bool is_blank(json_t *value)
{
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (!is_blank(member))
            return false;
    return json_array_size(value) == 0 && sl_empty(json_string_value(value));
}

static void inspect_generators(sl_field *entries, bool nested, sl_strings *warnings)
{
    for (size_t i = 0; i < sl_field_count(entries); i++) {
        sl_field *generator = appset_generator_of(sl_field_item(entries, i));
        if (!generator)
            continue;
        if (nested && !is_blank(sl_field_at(generator, "template")->value))
            appset_warn(warnings, sl_field_at(generator, "template"),
                        "is ignored, as only a top-level generator can override the template");
        inspect_generators(sl_field_at(generator, "generators"), true, warnings);
    }
}

/* Only fields that never hold another program's template, as Helm's values may. */
static void inspect_flat_tags(sl_field *template, sl_strings *warnings)
{
    static const char *const paths[] = {
        "metadata.name",
        "spec.project",
        "spec.destination.name",
        "spec.destination.server",
        "spec.destination.namespace",
        "spec.source.repoURL",
        "spec.source.path",
        "spec.source.chart",
        "spec.source.targetRevision",
    };
    for (size_t i = 0; i < SL_COUNT(paths); i++) {
        sl_field *field = template;
        sl_strings keys = sl_split(template->arena, paths[i], '.');
        SL_EACH (key, keys)
            field = sl_field_at(field, *key);
        if (sl_regex_test("\\{\\{-?\\s*\\.\\w", sl_or(json_string_value(field->value), ""), NULL) ==
            1)
            appset_warn(warnings, field,
                        "has a Go template's tag, which needs spec.goTemplate: true");
    }
}

static void inspect_spec(sl_arena *arena, json_t *object, const appset_spec *spec,
                         sl_strings *warnings)
{
    sl_field *field = sl_field_at(sl_field_root(arena, object), "spec");
    sl_field *template = sl_field_at(field, "template"), *strategy = sl_field_at(field, "strategy");
    inspect_generators(sl_field_at(field, "generators"), false, warnings);
    appset_inspect_pull_requests(field, spec, warnings);
    if (spec->templating.syntax == SL_TEMPLATE_FLAT) {
        inspect_flat_tags(template, warnings);
        if (sl_field_count(sl_field_at(field, "goTemplateOptions")))
            appset_warn(warnings, sl_field_at(field, "goTemplateOptions"),
                        "is ignored without spec.goTemplate: true");
    }

    sl_field *namespace = sl_field_at(sl_field_at(template, "metadata"), "namespace");
    const char *wanted = json_string_value(namespace->value);
    if (!sl_empty(wanted) && sl_namespace(object) && !sl_equal(wanted, sl_namespace(object)))
        appset_warn(warnings, namespace,
                    "is ignored, as Applications are made in the set's namespace");

    if (!sl_equal(sl_json_str(strategy->value, "type"), "AllAtOnce"))
        return;
    for (const char *const *key = SL_STRINGS("rollingSync", "rollingUpdate"); *key; key++)
        if (sl_field_at(strategy, *key)->value)
            appset_warn(warnings, sl_field_at(strategy, *key),
                        "is ignored, as the type is AllAtOnce");
}

static void sample_templates(sl_arena *arena, const appset_spec *spec, sl_sample_fn *fn,
                             void *userdata)
{
    /* With no parameters, a patch shows at least the fields that depend on no condition. */
    appset_spec lenient = *spec;
    lenient.templating.missing = SL_MISSING_NO_VALUE;
    for (size_t i = 0; i < SL_MAX(sl_field_count(spec->generators), 1); i++) {
        json_t *template = appset_template_for(arena, spec, sl_field_item(spec->generators, i));
        if (!json_is_object(template))
            continue;
        if (spec->template_patch)
            appset_apply_patch(arena, &lenient, sl_arena_pack(arena, "{}"), &template, NULL);
        fn(template, spec->template_patch ? SL_SAMPLE_PATCHED : SL_SAMPLE_TEMPLATE, userdata);
    }
}

sl_strings sl_appset_inspect(sl_arena *arena, json_t *object, sl_sample_fn *fn, void *userdata)
{
    sl_strings warnings = {0};
    appset_spec spec;
    appset_generation generation = {.arena = arena, .spec = &spec, .warnings = &warnings};
    appset_rendering rendering = {0};
    if (appset_spec_parse(arena, object, &spec, NULL) >= 0)
        appset_render(&generation, &rendering, NULL);
    inspect_spec(arena, object, &spec, &warnings);

    const char *name;
    json_t *text;
    json_object_foreach (rendering.texts, name, text) {
        json_auto_t *application = sl_json_load_stored(json_string_value(text));
        fn(application, SL_SAMPLE_RENDERED, userdata);
    }
    if (rendering.skipped.count || json_object_size(rendering.texts) == 0)
        sample_templates(arena, &spec, fn, userdata);
    return warnings;
}
