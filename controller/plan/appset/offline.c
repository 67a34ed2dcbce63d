/* What can be said of a set without a cluster. */
#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/appset.h"
#include "plan/appset/generate/render.h"
#include "plan/source/source.h"

static int check_application(sl_arena *arena, const appset_strategy *strategy, json_t *application,
                             sl_error *err)
{
    const char *error = appset_application_error(arena, application);
    if (error)
        return sl_error_set(err, -EINVAL, "%s", error);

    sl_field *root =
        sl_field_root(arena, sl_arena_pack(arena, "{s:{s:O}}", "spec", "template", application));
    sl_field *spec = sl_field_at(sl_field_at(sl_field_at(root, "spec"), "template"), "spec");
    sl_sources_parse(spec);
    if (strategy->staging == APPSET_STAGES_SPECS && strategy->rolls_back &&
        appset_follows_moving_revision(arena, spec->value))
        sl_field_fail(root, APPSET_CANNOT_ROLL_BACK, sl_name(application));
    return sl_field_check(root, err);
}

static int render_offline(sl_arena *arena, json_t *object, appset_spec *spec,
                          appset_rendering *rendering, sl_error *err)
{
    appset_generation generation = {.arena = arena, .spec = spec};
    int r = appset_spec_parse(arena, object, spec, err);
    if (r >= 0)
        r = appset_render(&generation, rendering, err);
    if (r < 0)
        return r;

    const char *name;
    json_t *text;
    json_object_foreach (rendering->texts, name, text) {
        json_auto_t *application = sl_json_load_stored(json_string_value(text));
        if ((r = check_application(arena, &spec->strategy, application, err)) < 0)
            return r;
    }
    const char *duplicate = json_object_iter_key(json_object_iter(rendering->duplicates));
    return duplicate ? sl_error_set(err, -EINVAL, APPSET_DUPLICATE_NAME, duplicate) : 0;
}

/* Parses each Go template within the field. Errors stay in the field. */
static void check_syntax(sl_field *field)
{
    sl_error why;
    const char *key;
    json_t *member;
    if (json_is_string(field->value) &&
        sl_template_check(json_string_value(field->value), &why) < 0)
        sl_field_fail(field, "%s", why.text);
    for (size_t i = 0; i < json_array_size(field->value); i++)
        check_syntax(sl_field_item(field, i));
    json_object_foreach (field->value, key, member)
        check_syntax(sl_field_at(field, key));
}

int sl_appset_validate(sl_arena *arena, json_t *object, sl_error *err)
{
    appset_spec spec;
    appset_rendering rendering;
    int r = render_offline(arena, object, &spec, &rendering, err);
    if (r < 0 || spec.templating.syntax != SL_TEMPLATE_GO || rendering.skipped.count == 0)
        return r;

    sl_field *field = sl_field_at(sl_field_root(arena, object), "spec");
    check_syntax(sl_field_at(field, "template"));
    check_syntax(sl_field_at(field, "templatePatch"));
    return sl_field_check(field, err);
}

static void print_application(sl_arena *arena, json_t *application, sl_buf *out)
{
    json_t *spec = sl_json_at(application, "spec"), *to = sl_json_at(spec, "destination");
    const char *cluster = sl_or(sl_json_str(to, "name"), sl_or(sl_json_str(to, "server"), "?"));
    sl_buf_printf(out, "  %s  to %s, namespace %s", sl_name(application), cluster,
                  sl_or(sl_json_str(to, "namespace"), "(none)"));
    sl_sources sources = sl_sources_parse(sl_field_root(arena, spec));
    SL_EACH (source, sources)
        sl_buf_printf(out, "  %s at %s", sl_or(source->chart, sl_or(source->path, source->url)),
                      source->target_revision);
    sl_buf_putc(out, '\n');
}

static void print_wave(sl_arena *arena, const appset_strategy *strategy, size_t wave, json_t *texts,
                       sl_buf *out)
{
    bool any = false;
    const char *name;
    json_t *text;
    json_object_foreach (texts, name, text) {
        json_auto_t *application = sl_json_load_stored(json_string_value(text));
        if (appset_wave_of(strategy, sl_json_at(application, "metadata", "labels"), 0) != wave)
            continue;
        if (!any && wave == APPSET_NO_WAVE)
            sl_buf_puts(out, strategy->waves.count ? "in no wave\n" : "all at once\n");
        any = true;
        print_application(arena, application, out);
    }
}

int sl_appset_preview(sl_arena *arena, json_t *object, sl_buf *out, sl_error *err)
{
    appset_spec spec;
    appset_rendering rendering;
    int r = render_offline(arena, object, &spec, &rendering, err);
    if (r < 0)
        return r;

    for (size_t i = 0; i < spec.strategy.waves.count; i++) {
        const appset_wave *wave = &spec.strategy.waves.items[i];
        sl_buf_printf(out, "wave %zu", i + 1);
        if (wave->capped)
            sl_buf_printf(out, " (maxUpdate %d%s)", (int)wave->max_update.value,
                          wave->max_update.percent ? "%" : "");
        sl_buf_putc(out, '\n');
        print_wave(arena, &spec.strategy, i, rendering.texts, out);
        for (size_t gate = 0; gate < wave->gates.count; gate++)
            sl_buf_printf(out, "  then gate %zu (%s)\n", gate + 1,
                          appset_gate_name(&wave->gates.items[gate]));
    }
    print_wave(arena, &spec.strategy, APPSET_NO_WAVE, rendering.texts, out);
    SL_EACH (skipped, rendering.skipped)
        sl_buf_printf(out, "not shown: %s\n", *skipped);
    return 0;
}
