#include "plan/appset/spec.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/apps/fingerprint.h"
#include "plan/appset/generate/generator.h"

#define MAX_WAVES 100

static sl_steps parse_gates(sl_field *list)
{
    sl_steps gates = {0};
    for (size_t i = 0; i < sl_field_count(list); i++) {
        sl_step gate =
            sl_step_parse(sl_field_item(list, i),
                          SL_STEP_TYPES(&sl_pause_step, &sl_analysis_step, &sl_plugin_step));
        *SL_PUSH(list->arena, gates) = gate;
    }
    return gates;
}

/* A step is a LabelSelector with more members, and only the selector's may be shown to its
 * parser. */
static json_t *parse_selector(sl_field *step)
{
    sl_field selector = *step;
    selector.value = sl_arena_pack(step->arena, "{s:O*}", "matchExpressions",
                                   sl_field_at(step, "matchExpressions")->value);
    return sl_field_selector(&selector, NULL);
}

static appset_wave parse_wave(sl_field *step)
{
    sl_field_only(step, SL_STRINGS("matchExpressions", "maxUpdate", "timeout", "gates"));
    appset_wave wave = {.selector = parse_selector(step)};
    wave.capped = sl_field_at(step, "maxUpdate")->value != NULL;
    wave.max_update = sl_field_int_or_percent(step, "maxUpdate", (sl_int_or_percent){0});
    wave.timeout_ms = sl_field_duration(step, "timeout", 0);
    wave.gates = parse_gates(sl_field_at(step, "gates"));
    return wave;
}

static void parse_waves(sl_field *holder, appset_strategy *strategy)
{
    sl_field_only(holder, SL_STRINGS("steps"));
    sl_field *steps = sl_field_at(holder, "steps");
    size_t count = sl_field_count(steps);
    if (count == 0 || count > MAX_WAVES)
        sl_field_fail(steps, "must have between 1 and %d steps", MAX_WAVES);

    json_t *shape = sl_arena_pack(steps->arena, "[i]", strategy->staging);
    for (size_t i = 0; i < SL_MIN(count, MAX_WAVES); i++) {
        sl_field *step = sl_field_item(steps, i);
        appset_wave wave = parse_wave(step);
        *SL_PUSH(steps->arena, strategy->waves) = wave;
        json_array_append_new(
            shape, json_pack("[O, O?]", wave.selector, sl_json_at(step->value, "gates")));
    }
    strategy->shape = appset_hash(shape);
}

appset_strategy appset_strategy_parse(sl_field *field)
{
    static const char *const types[] = {"AllAtOnce", "RollingSync", "RollingUpdate", NULL};
    static const char *const holders[] = {NULL, "rollingSync", "rollingUpdate"};

    sl_field_only(field,
                  SL_STRINGS("type", "rollingSync", "rollingUpdate", "onFailure", "deletionOrder"));
    appset_strategy strategy = {.json = field->value};
    strategy.staging = sl_field_choice(field, "type", APPSET_STAGES_NOTHING, types);
    strategy.rolls_back = sl_field_choice(field, "onFailure", 0, SL_STRINGS("Halt", "Rollback"));
    strategy.deletes_in_reverse =
        sl_field_choice(field, "deletionOrder", 0, SL_STRINGS("AllAtOnce", "Reverse"));

    for (size_t staging = APPSET_STAGES_SYNCS; staging < SL_COUNT(holders); staging++) {
        sl_field *holder = sl_field_at(field, holders[staging]);
        if (staging == strategy.staging)
            parse_waves(holder, &strategy);
        else if (holder->value && !sl_equal(sl_json_str(field->value, "type"), "AllAtOnce"))
            sl_field_fail(holder, "would be ignored, as the strategy's type is not %s",
                          types[staging]);
    }
    if (strategy.rolls_back && strategy.staging == APPSET_STAGES_NOTHING)
        sl_field_fail(sl_field_at(field, "onFailure"), "needs RollingSync or RollingUpdate");
    return strategy;
}

static void parse_templating(sl_field *field, appset_spec *spec)
{
    sl_field *template = sl_field_at(field, "template");
    if (!template->value)
        sl_field_fail(template, "is required");
    appset_template_check(template);
    spec->template = template->value;
    spec->template_patch = sl_field_str(field, "templatePatch", NULL);

    if (!sl_field_bool(field, "goTemplate", false))
        return;
    spec->templating.syntax = SL_TEMPLATE_GO;
    sl_field *options = sl_field_at(field, "goTemplateOptions");
    for (size_t i = 0; i < sl_field_count(options); i++) {
        sl_field *option = sl_field_item(options, i);
        sl_error why;
        if (sl_template_option(&spec->templating, sl_field_required(option, NULL), &why) < 0)
            sl_field_fail(option, "%s", why.text);
    }
}

static appset_ignore parse_ignore(sl_field *field)
{
    sl_field_only(field, SL_STRINGS("name", "jsonPointers", "jqPathExpressions"));
    appset_ignore ignore = {.name = sl_field_str(field, "name", NULL)};
    ignore.paths = sl_field_ignored_paths(field);
    return ignore;
}

static void parse_ownership(sl_field *field, appset_spec *spec)
{
    sl_field *policy = sl_field_at(field, "syncPolicy");
    sl_field_only(policy, SL_STRINGS("applicationsSync", "preserveResourcesOnDeletion"));
    static const char *const modes[] = {"sync", "create-update", "create-delete", "create-only",
                                        NULL};
    const char *mode = modes[sl_field_choice(policy, "applicationsSync", 0, modes)];
    spec->may_update = sl_one_of(mode, SL_STRINGS("sync", "create-update"));
    spec->may_delete = sl_one_of(mode, SL_STRINGS("sync", "create-delete"));
    spec->preserves_resources = sl_field_bool(policy, "preserveResourcesOnDeletion", false);

    sl_field *preserved = sl_field_at(field, "preservedFields");
    sl_field_only(preserved, SL_STRINGS("labels", "annotations"));
    spec->preserved_labels = sl_field_strings(preserved, "labels");
    spec->preserved_annotations = sl_field_strings(preserved, "annotations");

    sl_field *ignores = sl_field_at(field, "ignoreApplicationDifferences");
    for (size_t i = 0; i < sl_field_count(ignores); i++)
        *SL_PUSH(field->arena, spec->ignores) = parse_ignore(sl_field_item(ignores, i));
}

int appset_spec_parse(sl_arena *arena, json_t *object, appset_spec *ret, sl_error *err)
{
    sl_field *field = sl_field_at(sl_field_root(arena, object), "spec");
    /* applyNestedSelectors is obsolete: nested selectors always apply. */
    sl_field_only(field,
                  SL_STRINGS("generators", "template", "templatePatch", "goTemplate",
                             "goTemplateOptions", "strategy", "syncPolicy", "preservedFields",
                             "ignoreApplicationDifferences", "applyNestedSelectors"));
    *ret = (appset_spec){.generators = sl_field_at(field, "generators")};
    appset_generators_check(ret->generators);
    parse_templating(field, ret);
    ret->strategy = appset_strategy_parse(sl_field_at(field, "strategy"));
    parse_ownership(field, ret);
    return sl_field_check(field, err);
}

size_t appset_wave_of(const appset_strategy *strategy, const json_t *labels, size_t first)
{
    for (size_t i = first; i < strategy->waves.count; i++)
        if (sl_selector_matches(strategy->waves.items[i].selector, labels))
            return i;
    return APPSET_NO_WAVE;
}

size_t appset_wave_cap(const appset_strategy *strategy, size_t wave, size_t size)
{
    const appset_wave *limits = &strategy->waves.items[wave];
    if (!limits->capped)
        return SIZE_MAX;
    if (limits->max_update.value == 0)
        return strategy->staging == APPSET_STAGES_SPECS ? SIZE_MAX : 0;
    int64_t cap = sl_int_or_percent_of(limits->max_update, (int64_t)size, false);
    return (size_t)SL_MAX(cap, 1);
}

const char *appset_gate_name(const sl_step *gate)
{
    return gate->type == &sl_plugin_step ? gate->plugin : gate->type->key;
}
