#include "domain/experiment.h"

#include <string.h>

#include "api/meta.h"
#include "base/regex.h"
#include "base/text.h"
#include "domain/analysis.h"
#include "lang/outputs.h"
#include "lang/template.h"

#define MAX_ARGS 200

sl_analysis_phase sl_experiment_phase(const json_t *experiment)
{
    return sl_analysis_phase_of(sl_json_at(experiment, "status"));
}

/* Argo's controller does not store how an Experiment ended, so there the spec has to tell. */
bool sl_experiment_was_terminated(const json_t *experiment)
{
    const json_t *completed = sl_condition(experiment, SL_EXPERIMENT_COMPLETED);
    return sl_experiment_phase(experiment) == SL_ANALYSIS_SUCCESSFUL &&
           (completed ? sl_equal(sl_json_str(completed, "reason"), SL_EXPERIMENT_TERMINATED)
                      : sl_json_bool(experiment, "spec", "terminate"));
}

bool sl_experiment_is_open_ended(const json_t *experiment)
{
    SL_JSON_EACH (analysis, sl_json_at(experiment, "spec", "analyses"))
        if (sl_json_bool(analysis, "requiredForCompletion"))
            return false;
    return sl_empty(sl_json_str(experiment, "spec", "duration"));
}

json_t *sl_experiment_template_status(const json_t *experiment, const char *template)
{
    return sl_json_find(sl_json_at(experiment, "status", "templateStatuses"), "name", template);
}

/* ---- Tags. */

/* Whole seconds, since the queries that take these times seldom accept a fraction. */
static void set_time(json_t *tags, const char *tag, int64_t ms)
{
    sl_json_set_time(tags, tag, ms - ms % SL_SECOND);
}

json_t *sl_experiment_tags(sl_arena *arena, int64_t available_ms, int64_t duration_ms)
{
    json_t *tags = sl_arena_pack(arena, "{}");
    set_time(tags, "experiment.availableAt", available_ms);
    if (duration_ms >= 0)
        set_time(tags, "experiment.finishedAt", available_ms + duration_ms);
    return tags;
}

void sl_experiment_tags_add(sl_arena *arena, json_t *tags, const char *template, const char *hash,
                            const char *replica_set)
{
    sl_json_set_str(tags, sl_arena_format(arena, "templates.%s.podTemplateHash", template), hash);
    sl_json_set_str(tags, sl_arena_format(arena, "templates.%s.replicaset.name", template),
                    replica_set);
}

/* ---- Checking. */

/* The name becomes the end of an object's name. */
static const char *check_name(sl_field *item)
{
    const char *name = sl_field_required(item, "name");
    if (strlen(name) > 63 || !sl_is_valid_name(name))
        sl_field_fail(sl_field_at(item, "name"),
                      "must be at most 63 lower-case letters, digits, dots and dashes, with a "
                      "letter or digit at each end and on each side of a dot");
    if (sl_json_find(item->parent->value, "name", name) != item->value)
        sl_field_fail(sl_field_at(item, "name"), "\"%s\" is used twice", name);
    return name;
}

static void check_service(sl_field *service, sl_strings *taken)
{
    sl_field_only(service, SL_STRINGS("name"));
    const char *name = sl_field_str(service, "name", NULL);
    if (sl_empty(name))
        return;
    if (sl_regex_test("^[a-z]([-a-z0-9]{0,61}[a-z0-9])?\\z", name, NULL) <= 0)
        sl_field_fail(sl_field_at(service, "name"),
                      "must be at most 63 lower-case letters, digits and dashes, and begin with a "
                      "letter");
    if (sl_contains(*taken, name))
        sl_field_fail(sl_field_at(service, "name"), "\"%s\" is used twice", name);
    *SL_PUSH(service->arena, *taken) = name;
}

static void check_tags(sl_field *value, json_t *tags)
{
    const char *text = sl_field_str(value, NULL, "");
    char *filled = NULL;
    sl_error why;
    /* An output is filled in first, and the Experiment then checks the rest. */
    if (!sl_output_first_named(value->arena, value->value) &&
        sl_template_render(text, tags, (sl_template_options){.missing = SL_MISSING_ERROR}, &filled,
                           &why) < 0)
        sl_field_fail(value,
                      "%s. The tags are templates.NAME.podTemplateHash, "
                      "templates.NAME.replicaset.name, experiment.availableAt and, with a "
                      "duration, experiment.finishedAt",
                      why.text);
    sl_arena_own(value->arena, filled);
}

static void check_analysis(sl_field *analysis, json_t *tags)
{
    sl_field_only(analysis, SL_STRINGS("name", "templateName", "clusterScope", "args",
                                       "requiredForCompletion"));
    check_name(analysis);
    sl_field_required(analysis, "templateName");
    sl_field_bool(analysis, "clusterScope", false);
    sl_field_bool(analysis, "requiredForCompletion", false);
    sl_field *args = sl_field_at(analysis, "args");
    for (size_t i = 0; i < sl_field_count_at_most(args, MAX_ARGS); i++) {
        sl_field *arg = sl_field_item(args, i);
        sl_field_only(arg, SL_STRINGS("name", "value", "valueFrom"));
        sl_field_required(arg, "name");
        check_tags(sl_field_at(arg, "value"), tags);
    }
}

void sl_experiment_block_check(sl_field *block)
{
    sl_field *duration = sl_field_at(block, "duration");
    bool timed = !sl_empty(sl_field_str(duration, NULL, NULL));
    json_t *tags = sl_experiment_tags(block->arena, SL_SECOND,
                                      timed ? sl_field_duration(duration, NULL, 0) : -1);
    sl_field_int(block, "scaleDownDelaySeconds", 0, 0, INT32_MAX);

    sl_field *templates = sl_field_at(block, "templates");
    sl_strings services = {0};
    if (!sl_field_count(templates))
        sl_field_fail(templates, "must have at least one template");
    for (size_t i = 0; i < sl_field_count_at_most(templates, SL_EXPERIMENT_MAX_TEMPLATES); i++) {
        sl_field *template = sl_field_item(templates, i);
        sl_experiment_tags_add(block->arena, tags, check_name(template), "1", "1");
        sl_field_int(template, "replicas", 1, 0, INT32_MAX);
        check_service(sl_field_at(template, "service"), &services);
    }

    sl_field *analyses = sl_field_at(block, "analyses");
    for (size_t i = 0; i < sl_field_count_at_most(analyses, SL_EXPERIMENT_MAX_ANALYSES); i++)
        check_analysis(sl_field_item(analyses, i), tags);
    sl_analysis_rules_check(block);

    sl_field *metadata = sl_field_at(block, "analysisRunMetadata");
    sl_field_only(metadata, SL_STRINGS("labels", "annotations"));
    sl_field_string_map(metadata, "labels");
    sl_field_string_map(metadata, "annotations");
}
